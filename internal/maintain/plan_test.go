package maintain

import (
	"math/bits"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
)

const megabyte = 1 << 20

func groupOf(bytes int64) *catalog.Part {
	return &catalog.Part{Group: &catalog.Group{Segments: []catalog.Segment{{Bytes: bytes}}}}
}

// settle merges until the policy is content, and returns the parts and the bytes that it wrote.
func (p policy) settle(parts []*catalog.Part) (_ []*catalog.Part, written int64) {
	for {
		tasks := p.merges(new(catalog.Options), parts, new(catalog.Options).MaxSegmentBytes()/3)
		if len(tasks) == 0 {
			return parts, written
		}
		for _, inputs := range tasks {
			at, size := slices.Index(parts, inputs[0]), totalBytes(inputs)
			parts, written = slices.Replace(parts, at, at+len(inputs), groupOf(size)), written+size
		}
	}
}

func TestBackgroundWorkIsLogarithmic(t *testing.T) {
	const loads = 1000
	var parts []*catalog.Part
	var written int64
	for range loads {
		settled, more := background.settle(append(parts, groupOf(megabyte)))
		if parts, written = settled, written+more; len(parts) > 2*bits.Len(loads) {
			t.Fatalf("there are %d groups", len(parts))
		}
	}
	if rewrites := written / (loads * megabyte); rewrites > int64(bits.Len(loads)) {
		t.Errorf("each row was rewritten %d times", rewrites)
	}
}

func TestWhatVacuumMerges(t *testing.T) {
	for _, c := range []struct {
		bytes  []int64
		groups int
	}{
		{[]int64{3 * megabyte, 100}, 1},
		{[]int64{20 * megabyte, 5 * megabyte}, 1},
		{[]int64{20 * megabyte, 100, 100}, 2},
		{[]int64{100, 100 * megabyte, 100, 100}, 3},
		{slices.Repeat([]int64{100}, 1000), 1},
		{slices.Repeat([]int64{2000 * megabyte}, 8), 8},
	} {
		var parts []*catalog.Part
		for _, bytes := range c.bytes {
			parts = append(parts, groupOf(bytes))
		}
		if parts, _ = thorough.settle(parts); len(parts) != c.groups {
			t.Errorf("groups of %v bytes became %d, want %d", c.bytes, len(parts), c.groups)
		}
	}
}

package encoding

import (
	"math"
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// sequence is delta coding where every delta is the same, as in generated keys and regular
// timestamps: row i is base + step*i.
type sequence struct {
	rows int
	base int64
	step uint64

	scratch []int64
}

var rowNumbers = func() (numbers [vector.BatchRows]int64) {
	for i := range numbers {
		numbers[i] = int64(i)
	}
	return numbers
}()

func (s *sequence) reset(r *field.Reader, rows int) {
	s.rows, s.base, s.step = rows, r.Varint(), r.Uvarint()
	if over, reach := bits.Mul64(s.step, uint64(rows-1)); s.step == 0 || over != 0 || reach > uint64(math.MaxInt64-s.base) {
		r.Fail("%d steps of %d from %d leave the range of integers", rows-1, s.step, s.base)
	}
}

func (s *sequence) decode(dst []int64, from, to int, keep vector.Mask) {
	for at := from; len(dst) > 0; at += len(rowNumbers) {
		numbers := rowNumbers[:min(to-at, len(rowNumbers))]
		if keep != nil {
			part := maskOf(keep, at-from, at-from+len(numbers))
			kept := dst[:part.Count()]
			kernel.Compress64(kept, numbers, part)
			numbers = kept
		}
		kernel.MulAdd(dst[:len(numbers)], numbers, int64(s.step), s.base+int64(s.step)*int64(at))
		dst = dst[len(numbers):]
	}
}

func (s *sequence) filterRange(keep vector.Mask, lo, hi int64) {
	if first, last, ok := quotients(s.base, s.step, uint64(s.rows-1), lo, hi); ok {
		keepBetween(keep, int(first), int(last))
	} else {
		clear(keep)
	}
}

func (s *sequence) filterSet(keep vector.Mask, set bitSet) {
	if s.step != 1 {
		filterDecoded(s, s.rows, keep, set, &s.scratch)
		return
	}
	near, _ := set.within(s.base, s.base+int64(s.rows-1))
	// The set is itself the answer, shifted.
	offset := int(s.base - near.base)
	first, shift := offset>>6, uint(offset&63)
	for i := range keep {
		keep[i] &= near.word(first+i)>>shift | near.word(first+i+1)<<(64-shift)
	}
}

package kernel

import "testing"

func TestExpandRuns(t *testing.T) {
	forSizes(t, func(c *trial) {
		starts, runs := c.mask(c.n), make([]int, c.n)
		last := 0
		for i := 1; i < c.n; i++ {
			last += int(boolBit(has(starts, i)))
			runs[i] = last
		}
		if c.n%64 != 0 {
			starts[c.n/64] |= c.Uint64() << (c.n % 64)
		}
		wide, values := output[int64](c, c.n), guarded(c, last+1, func(int) int64 { return c.Int64() })
		ExpandRuns64(wide, values, starts)
		expect(c, "ExpandRuns64", wide, func(i int) int64 { return values[runs[i]] })
		narrow, codes := output[uint32](c, c.n), guarded(c, last+1, func(int) uint32 { return c.Uint32() })
		ExpandRuns32(narrow, codes, starts)
		expect(c, "ExpandRuns32", narrow, func(i int) uint32 { return codes[runs[i]] })
	})
}

func TestMax32(t *testing.T) {
	forSizes(t, func(c *trial) {
		var want uint32
		codes := guarded(c, c.n, func(int) uint32 { return c.Uint32() })
		for _, code := range codes {
			want = max(want, code)
		}
		expectValue(c, "Max32", Max32(codes), want)
	})
}

func TestSpansFromLengths(t *testing.T) {
	forSizes(t, func(c *trial) {
		offset, union, want := int64(77), int64(0), make([]int64, c.n)
		spans := guarded(c, c.n, func(i int) int64 {
			length := int64(1) << c.IntN(20)
			want[i], offset, union = offset<<spanLengthBits|length, offset+length, union|length
			return length
		})
		gotEnd, gotUnion := SpansFromLengths(spans, 77)
		expect(c, "SpansFromLengths", spans, func(i int) int64 { return want[i] })
		expectValue(c, "end and union", [2]int64{gotEnd, gotUnion}, [2]int64{offset, union})

		size, ordered := MeasureSpans(view[uint64](spans))
		expectValue(c, "MeasureSpans", size, int(offset-77))
		expectValue(c, "ordered", ordered, true)
		if c.n > 1 {
			spans[c.IntN(c.n-1)]++
			_, ordered = MeasureSpans(view[uint64](spans))
			expectValue(c, "ordered despite an overlap", ordered, false)
		}
	})
}

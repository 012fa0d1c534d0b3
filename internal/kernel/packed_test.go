package kernel

import (
	"fmt"
	"slices"
	"testing"
)

// forWidths gives a test raw values of each width, packed one bit at a time.
func forWidths(t *testing.T, test func(c *trial, width int, raw []uint64, packed []byte)) {
	forGivenSizes(t, []int{0, 1, 7, 8, 9, 31, 63, 64, 65, 127, 128, 129, 200, 333, 448, 1100, 2048}, func(c *trial) {
		for width := range 65 {
			raw, stream := make([]uint64, c.n), make([]byte, PackedBytes(c.n, width)+Padding)
			for i := range raw {
				raw[i] = c.Uint64() & lowBits(width) >> (c.IntN(2) * c.IntN(width+1))
				for bit := range width {
					stream[(i*width+bit)/8] |= byte(raw[i]>>bit&1) << ((i*width + bit) % 8)
				}
			}
			for i := range Padding {
				stream[len(stream)-1-i] = 0xff
			}
			test(c, width, raw, guardedCopy(c, stream))
		}
	})
}

func TestPackAndUnpack(t *testing.T) {
	forWidths(t, func(c *trial, width int, raw []uint64, packed []byte) {
		name, base, wide, narrow := fmt.Sprint("width ", width), int64(c.Uint64()), output[int64](c, c.n), output[uint32](c, c.n)
		Unpack64(wide, packed, base, width)
		expect(c, "Unpack64 "+name, wide, func(i int) int64 { return base + int64(raw[i]) })
		if width <= 32 {
			Unpack32(narrow, packed, uint32(base), width)
			expect(c, "Unpack32 "+name, narrow, func(i int) uint32 { return uint32(wide[i]) })
		}
		for i := range wide {
			wide[i] += int64(c.Uint64() << width) // Bits past the width must not spill.
		}
		again := output[byte](c, PackedBytes(c.n, width))
		Pack(again, wide, base, width)
		expect(c, "Pack "+name, again, func(i int) byte { return packed[i] })
	})
}

func TestUnpackKept(t *testing.T) {
	forWidths(t, func(c *trial, width int, raw []uint64, packed []byte) {
		for range 2 {
			keep, base := c.mask(c.n), int64(c.Uint64())
			rows := rowsOf(keep)
			wide, narrow := output[int64](c, len(rows)), output[uint32](c, len(rows))
			UnpackKept64(wide, packed, base, width, keep)
			expect(c, fmt.Sprint("UnpackKept64 width ", width), wide, func(i int) int64 { return base + int64(raw[rows[i]]) })
			if width <= 32 {
				UnpackKept32(narrow, packed, uint32(base), width, keep)
				expect(c, fmt.Sprint("UnpackKept32 width ", width), narrow, func(i int) uint32 { return uint32(wide[i]) })
			}
		}
	})
}

func TestFilterPacked(t *testing.T) {
	forWidths(t, func(c *trial, width int, raw []uint64, packed []byte) {
		bounds := slices.Concat(raw[:min(c.n, 4)], []uint64{0, lowBits(width), lowBits(width) + 1, allRows})
		for range 6 {
			lo, hi := bounds[c.IntN(len(bounds))], bounds[c.IntN(len(bounds))]
			expectFilter(c, fmt.Sprint("FilterPacked width ", width), func(k []uint64) { FilterPacked(k, packed, width, lo, hi) },
				func(i int) bool { return lo <= raw[i] && raw[i] <= hi })
		}
	})
}

func TestFilterPackedSet(t *testing.T) {
	forWidths(t, func(c *trial, width int, raw []uint64, packed []byte) {
		for _, words := range []int{0, 1, 5, 16, 300} {
			set := c.set(words)
			for _, offset := range []int64{0, c.Int64N(400) - 200, -int64(lowBits(width)), -1 << 31, 1<<31 - 1, 1 << 32, -1 << 32} {
				expectFilter(c, fmt.Sprint("FilterPackedSet width ", width), func(k []uint64) { FilterPackedSet(k, packed, width, offset, set) },
					func(i int) bool { return member(set, int64(raw[i])+offset) })
			}
		}
	})
}

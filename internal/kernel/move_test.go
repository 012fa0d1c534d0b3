package kernel

import (
	"slices"
	"testing"
	"unsafe"
)

func TestCompress(t *testing.T) {
	forSizes(t, func(c *trial) {
		for range 4 {
			keep, wide, narrow := c.mask(c.n), c.ints(), guarded(c, c.n, func(int) uint32 { return c.Uint32() })
			rows := rowsOf(keep)
			dst64, dst32 := output[int64](c, len(rows)), output[uint32](c, len(rows))
			expectValue(c, "count", MaskRows(dst32, keep), len(rows))
			expect(c, "MaskRows", dst32, func(i int) uint32 { return uint32(rows[i]) })
			Compress64(dst64, wide, keep)
			expect(c, "Compress64", dst64, func(i int) int64 { return wide[rows[i]] })
			Compress32(dst32, narrow, keep)
			expect(c, "Compress32", dst32, func(i int) uint32 { return narrow[rows[i]] })
			Compress64(wide[:len(rows)], wide, keep)
			Compress32(narrow[:len(rows)], narrow, keep)
			expectValue(c, "in place", slices.Equal(wide[:len(rows)], dst64) && slices.Equal(narrow[:len(rows)], dst32), true)
		}
	})
}

func TestMasks(t *testing.T) {
	forSizes(t, func(c *trial) {
		keep, src, bools, values := c.mask(c.n), c.set((c.n+63)/64), output[int64](c, c.n), c.ints()
		MaskToBools(bools, keep)
		expect(c, "MaskToBools", bools, func(i int) int64 { return int64(boolBit(has(keep, i))) })
		Blend(bools, values, keep)
		expect(c, "Blend", bools, func(i int) int64 { return int64(boolBit(has(keep, i))) * values[i] })

		rows, before, dense := rowsOf(keep), slices.Clone(keep), output[uint64](c, (count(keep)+63)/64)
		CompressBits(dense, src, keep)
		expectMask(c, "CompressBits", dense, func(i int) bool { return i < len(rows) && has(src, rows[i]) })
		DepositBits(keep, dense)
		expect(c, "DepositBits", keep, func(i int) uint64 { return before[i] & src[i] })
	})
}

func TestGather(t *testing.T) {
	forSizes(t, func(c *trial) {
		for _, size := range []int{1, 4, 5, 8, 9, 16, 17, 32, 33, 1000} {
			wide, narrow := guarded(c, size, func(int) int64 { return c.Int64() }), guarded(c, size, func(int) uint32 { return c.Uint32() })
			rows, dst := guarded(c, c.n, func(int) uint32 { return c.Uint32N(uint32(size)) }), output[int64](c, c.n)
			Prefetch(unsafe.Pointer(&wide[0]), rows, 3)
			Gather64(dst, wide, rows)
			expect(c, "Gather64", dst, func(i int) int64 { return wide[rows[i]] })
			codes := guardedCopy(c, rows)
			Gather32(codes, narrow, codes)
			expect(c, "Gather32", codes, func(i int) uint32 { return narrow[rows[i]] })
		}
	})
}

func TestRank(t *testing.T) {
	forSizes(t, func(c *trial) {
		set, base := c.set(9), int64(c.Uint64())
		before, members := guarded(c, len(set), func(i int) uint32 { return uint32(count(set[:i])) }), rowsOf(set)
		v, dst := guarded(c, c.n, func(int) int64 { return base + c.Int64N(9*64) }), output[uint32](c, c.n)
		Rank(dst, v, base, set, before)
		expect(c, "Rank", dst, func(i int) uint32 {
			rank, _ := slices.BinarySearch(members, int(v[i]-base))
			return uint32(rank)
		})
	})
}

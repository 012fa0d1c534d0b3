package kernel

import (
	"slices"
	"testing"
)

func TestComparisons(t *testing.T) {
	forSizes(t, func(c *trial) {
		a, b := c.ints(), c.ints()
		expectFilter(c, "FilterLess", func(k []uint64) { FilterLess(k, a, b) }, func(i int) bool { return a[i] < b[i] })
		expectFilter(c, "FilterLessEq", func(k []uint64) { FilterLessEq(k, a, b) }, func(i int) bool { return a[i] <= b[i] })
		expectFilter(c, "FilterEq", func(k []uint64) { FilterEq(k, a, b) }, func(i int) bool { return a[i] == b[i] })
		expectFilter(c, "FilterNotEq", func(k []uint64) { FilterNotEq(k, a, b) }, func(i int) bool { return a[i] != b[i] })
		for range min(c.n, 4) {
			lo, hi := a[c.IntN(c.n)], a[c.IntN(c.n)]
			expectFilter(c, "FilterRange", func(k []uint64) { FilterRange(k, a, lo, hi) }, func(i int) bool { return lo <= a[i] && a[i] <= hi })
		}
	})
}

func (c *trial) set(words int) []uint64 {
	return guarded(c, words, func(int) uint64 { return c.Uint64() })
}

func member(set []uint64, k int64) bool { return k >= 0 && k < 64*int64(len(set)) && has(set, int(k)) }

func TestSets(t *testing.T) {
	forSizes(t, func(c *trial) {
		for _, words := range []int{1, 3, 16, 17, 900} {
			set, base, clustered := c.set(words), int64(c.Uint64()), c.IntN(2) == 0
			codes := guarded(c, c.n, func(i int) uint32 {
				if clustered {
					return uint32(min(64*words-1, max(0, 64*words-3*(c.n-i)+c.IntN(9))))
				}
				return c.Uint32N(uint32(64 * words))
			})
			v := guarded(c, c.n, func(i int) int64 {
				return base + int64(codes[i]) + []int64{0, 0, 0, 0, 70, -70, 1 << 32, -1 << 32, 1 << 31}[c.IntN(9)]
			})
			expectFilter(c, "FilterCodes", func(k []uint64) { FilterCodes(k, codes, set) }, func(i int) bool { return has(set, int(codes[i])) })
			expectFilter(c, "FilterSet", func(k []uint64) { FilterSet(k, v, base, set) }, func(i int) bool { return member(set, v[i]-base) })
			expectFilter(c, "empty set", func(k []uint64) { FilterSet(k, v, base, nil) }, func(int) bool { return false })
		}
	})
}

func TestMatchCodesAndBoundaries(t *testing.T) {
	forSizes(t, func(c *trial) {
		codes, dst := guarded(c, c.n, func(int) uint32 { return c.Uint32N(3) << 30 }), output[uint64](c, (c.n+63)/64)
		MatchCodes(dst, codes, 1<<31)
		expectMask(c, "MatchCodes", dst, func(i int) bool { return codes[i] == 1<<31 })

		v := c.ints()
		slices.Sort(v)
		for range min(c.n, 2) {
			expectValue(c, "ascending", Boundaries(dst, v), slices.IsSorted(v))
			expectMask(c, "Boundaries", dst, func(i int) bool { return i > 0 && v[i] != v[i-1] })
			v[c.IntN(c.n)] = 0
		}
	})
}

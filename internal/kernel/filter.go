package kernel

// FilterRange keeps the rows where lo <= v[i] <= hi.
func FilterRange(keep []uint64, v []int64, lo, hi int64) {
	filterRows(keep, func(i int) bool { return lo <= v[i] && v[i] <= hi })
}

// FilterLess keeps the rows where a[i] < b[i].
func FilterLess(keep []uint64, a, b []int64) {
	filterRows(keep, func(i int) bool { return a[i] < b[i] })
}

// FilterLessEq keeps the rows where a[i] <= b[i].
func FilterLessEq(keep []uint64, a, b []int64) {
	filterRows(keep, func(i int) bool { return a[i] <= b[i] })
}

// FilterEq keeps the rows where a[i] == b[i].
func FilterEq(keep []uint64, a, b []int64) {
	filterRows(keep, func(i int) bool { return a[i] == b[i] })
}

// FilterNotEq keeps the rows where a[i] != b[i].
func FilterNotEq(keep []uint64, a, b []int64) {
	filterRows(keep, func(i int) bool { return a[i] != b[i] })
}

// FilterSet keeps the rows where set has bit v[i]-base. Bits out of its range are zero.
func FilterSet(keep []uint64, v []int64, base int64, set []uint64) {
	filterRows(keep, func(i int) bool { return inSet(set, uint64(v[i]-base)) })
}

// FilterCodes keeps the rows where set has bit codes[i]. The codes of kept rows are in range.
func FilterCodes(keep []uint64, codes []uint32, set []uint64) {
	filterRows(keep, func(i int) bool { return inSet(set, uint64(codes[i])) })
}

// MatchCodes overwrites dst with the mask of the rows where codes[i] == code.
func MatchCodes(dst []uint64, codes []uint32, code uint32) {
	clear(dst)
	for i, c := range codes {
		dst[i>>6] |= boolBit(c == code) << (i & 63)
	}
}

// Boundaries overwrites dst with the mask of the rows that differ from the row before, and
// reports whether no row is less than the row before.
func Boundaries(dst []uint64, v []int64) (ascending bool) {
	clear(dst)
	ascending = true
	for i := 1; i < len(v); i++ {
		dst[i>>6] |= boolBit(v[i] != v[i-1]) << (i & 63)
		ascending = ascending && v[i-1] <= v[i]
	}
	return ascending
}

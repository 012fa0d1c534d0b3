package kernel

// FilterRange keeps the rows where lo <= v[i] <= hi.
func FilterRange(keep []uint64, v []int64, lo, hi int64) {
	if lo > hi {
		clear(keep)
	} else if !filterRangeSIMD(keep, v, lo, hi) {
		filterRows(keep, func(i int) bool { return uint64(v[i]-lo) <= uint64(hi-lo) })
	}
}

// FilterLess keeps the rows where a[i] < b[i].
func FilterLess(keep []uint64, a, b []int64) {
	if !filterGreaterSIMD(keep, b, a, 0) {
		filterRows(keep, func(i int) bool { return a[i] < b[i] })
	}
}

// FilterLessEq keeps the rows where a[i] <= b[i].
func FilterLessEq(keep []uint64, a, b []int64) {
	if !filterGreaterSIMD(keep, a, b, allRows) {
		filterRows(keep, func(i int) bool { return a[i] <= b[i] })
	}
}

// FilterEq keeps the rows where a[i] == b[i].
func FilterEq(keep []uint64, a, b []int64) {
	if !filterEqSIMD(keep, a, b, 0) {
		filterRows(keep, func(i int) bool { return a[i] == b[i] })
	}
}

// FilterNotEq keeps the rows where a[i] != b[i].
func FilterNotEq(keep []uint64, a, b []int64) {
	if !filterEqSIMD(keep, a, b, allRows) {
		filterRows(keep, func(i int) bool { return a[i] != b[i] })
	}
}

// setWindow is the least set that assembly takes, since it loads that much at once.
type setWindow [16]uint64

// pad returns set, or a copy in w if it is shorter than that.
func (w *setWindow) pad(set []uint64) []uint64 { return atLeast(set, w[:]) }

// maxSetWords keeps the number of every bit of a set, and one past it, within 31 bits.
const maxSetWords = 1 << 24

// worthCompressing reports whether to bring the rows of keep together before looking them up in set.
func worthCompressing(keep, set []uint64) bool { return len(set) > len(setWindow{}) && scattered(keep) }

// FilterSet keeps the rows where set has bit v[i]-base. Bits out of its range are zero.
func FilterSet(keep []uint64, v []int64, base int64, set []uint64) {
	if !worthCompressing(keep, set) {
		filterSet(keep, v, base, set)
		return
	}
	filterDensely(keep, func(dst []int64, row int, part []uint64) { Compress64(dst, v[row:], part) },
		func(passed []uint64, values []int64) { filterSet(passed, values, base, set) })
}

func filterSet(keep []uint64, v []int64, base int64, set []uint64) {
	var small setWindow
	if len(set) > maxSetWords || !filterSetSIMD(keep, v, base, small.pad(set)) {
		filterRows(keep, func(i int) bool { return inSet(set, uint64(v[i]-base)) })
	}
}

// FilterCodes keeps the rows where set has bit codes[i]. The codes of kept rows are in range.
func FilterCodes(keep []uint64, codes []uint32, set []uint64) {
	if !worthCompressing(keep, set) {
		filterCodes(keep, codes, set)
		return
	}
	filterDensely(keep, func(dst []uint32, row int, part []uint64) { Compress32(dst, codes[row:], part) },
		func(passed []uint64, codes []uint32) { filterCodes(passed, codes, set) })
}

func filterCodes(keep []uint64, codes []uint32, set []uint64) {
	var small setWindow
	if len(set) > maxSetWords || !filterCodesSIMD(keep, codes, small.pad(set)) {
		filterRows(keep, func(i int) bool { return inSet(set, uint64(codes[i])) })
	}
}

// MatchCodes overwrites dst with the mask of the rows where codes[i] == code.
func MatchCodes(dst []uint64, codes []uint32, code uint32) {
	if keepFirst(dst, len(codes)); !matchCodesSIMD(dst, codes, uint64(code)) {
		filterRows(dst, func(i int) bool { return codes[i] == code })
	}
}

// Boundaries overwrites dst with the mask of the rows that differ from the row before, and
// reports whether no row is less than the row before.
func Boundaries(dst []uint64, v []int64) (ascending bool) {
	if len(v) < 2 {
		clear(dst)
		return true
	}
	keepFirst(dst, len(v)-1)
	descents, done := filterChangesSIMD(dst, v, v[1:])
	if !done {
		filterRows(dst, func(i int) bool {
			descents |= boolBit(v[i] > v[i+1])
			return v[i] != v[i+1]
		})
	}
	var carry uint64
	for i, word := range dst {
		dst[i], carry = word<<1|carry, word>>63
	}
	return descents == 0
}

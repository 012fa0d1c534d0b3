package kernel

// ExpandRuns64 repeats each of values over a run of dst. Row 0 is in the run of values[0], and each
// later row of starts begins the next. The last word of starts may have bits past dst's rows.
func ExpandRuns64(dst, values []int64, starts []uint64) {
	var few [8]int64
	done, run := expandRuns64SIMD(dst, atLeast(values, few[:]), starts)
	expandRuns(dst, values, starts, done, run)
}

// ExpandRuns32 is ExpandRuns64 for codes.
func ExpandRuns32(dst, values []uint32, starts []uint64) {
	var few [16]uint32
	done, run := expandRuns32SIMD(dst, atLeast(values, few[:]), starts)
	expandRuns(dst, values, starts, done, run)
}

// expandRuns fills the rows from a multiple of 64, the row before which is in the given run.
func expandRuns[T any](dst, values []T, starts []uint64, from, run int) {
	for ; from < len(dst); from += 64 {
		word, rows := starts[from>>6]&^boolBit(from == 0), dst[from:min(from+64, len(dst))]
		for i := range rows {
			run += int(word & 1)
			rows[i], word = values[run], word>>1
		}
	}
}

// Max32 returns the greatest code, or zero if there are none.
func Max32(codes []uint32) (most uint32) {
	pair, done := max32SIMD(codes)
	most = max(uint32(pair), uint32(pair>>32))
	for _, code := range codes[done:] {
		most = max(most, code)
	}
	return most
}

// SpansFromLengths replaces lengths with the spans of strings that lie end to end from offset.
// It returns where the last one ends, and the OR of the lengths, by which they can be checked.
func SpansFromLengths(lengths []int64, offset int64) (end, union int64) {
	total, union, done := spansFromLengthsSIMD(lengths, offset)
	lengths, offset = lengths[done:], offset+total
	for i, length := range lengths {
		lengths[i] = offset<<spanLengthBits | length
		offset, union = offset+length, union|length
	}
	return offset, union
}

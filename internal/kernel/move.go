package kernel

import (
	"math/bits"
	"unsafe"
)

// sparse reports whether count rows of keep are some, but fewer than perWord for each word. It is
// then cheaper to list the rows and fetch each than to pass over them all.
func sparse(count int, keep []uint64, perWord int) bool {
	return level > levelPortable && count > 0 && count < perWord*len(keep)
}

// rowsIn lists the rows of keep in the memory of dst, which has an element for each, and returns
// the list.
func rowsIn[T any](dst []T, keep []uint64) []uint32 {
	rows := lastPart[uint32](dst)
	return rows[:MaskRows(rows, keep)]
}

// Compress64 copies the rows of keep densely to dst, which may start where src does.
func Compress64(dst, src []int64, keep []uint64) {
	if sparse(len(dst), keep, 10) && &dst[0] != &src[0] {
		Gather64(dst, src, rowsIn(dst, keep))
		return
	}
	n, words := compress64SIMD(dst, src, keep)
	eachKept(keep, words, func(i int) { dst[n] = src[i]; n++ })
}

// Compress32 is Compress64 for codes.
func Compress32(dst, src []uint32, keep []uint64) {
	if sparse(len(dst), keep, 6) && &dst[0] != &src[0] {
		Gather32(dst, src, rowsIn(dst, keep))
		return
	}
	n, words := compress32SIMD(dst, src, keep)
	eachKept(keep, words, func(i int) { dst[n] = src[i]; n++ })
}

// CompressBits overwrites dst with the bits of src at the rows of keep. They do not overlap.
func CompressBits(dst, src, keep []uint64) {
	clear(dst)
	if !compressBitsSIMD(dst, src, keep) {
		n := 0
		eachKept(keep, 0, func(i int) { dst[n>>6] |= src[i>>6] >> (i & 63) & 1 << (n & 63); n++ })
	}
}

// DepositBits undoes a compression: the k-th row of keep stays only if passed has bit k.
func DepositBits(keep, passed []uint64) {
	if len(passed) == 0 || !depositBitsSIMD(keep, passed) {
		n := -1
		filterRows(keep, func(int) bool { n++; return passed[n>>6]>>(n&63)&1 != 0 })
	}
}

// MaskRows writes the numbers of the rows of keep to the start of dst, and returns how many there
// are. It may overwrite the rest of dst.
func MaskRows(dst []uint32, keep []uint64) int {
	n, words := maskRowsSIMD(dst, keep)
	eachKept(keep, words, func(i int) { dst[n] = uint32(i); n++ })
	return n
}

// MaskToBools sets dst[i] to 1 for the rows of keep, and to 0 for the others.
func MaskToBools(dst []int64, keep []uint64) {
	for i := 64 * maskToBoolsSIMD(dst, keep); i < len(dst); i++ {
		dst[i] = int64(keep[i>>6] >> (i & 63) & 1)
	}
}

// Blend sets dst[i] to src[i] for the rows of keep.
func Blend(dst, src []int64, keep []uint64) {
	eachKept(keep, blendSIMD(dst, src, keep), func(i int) { dst[i] = src[i] })
}

// permutedBytes is the largest source that a gather holds in registers.
var permutedBytes = [...]int{levelAVX2: 32, levelAVX512: 128}

// Gather64 sets dst[i] to src[rows[i]]. The rows are in range.
func Gather64(dst, src []int64, rows []uint32) {
	var i int
	if len(src) <= permutedBytes[level]/8 {
		var table [16]int64
		copy(table[:], src)
		i = gatherTiny64SIMD(dst, &table, rows)
	} else {
		i = gather64SIMD(dst, src, rows)
	}
	for ; i < len(rows); i++ {
		dst[i] = src[rows[i]]
	}
}

// Gather32 is Gather64 for codes. The slices dst and rows may be the same.
func Gather32(dst, src, rows []uint32) {
	var i int
	if len(src) <= permutedBytes[level]/4 {
		var table [32]uint32
		copy(table[:], src)
		i = gatherTiny32SIMD(dst, &table, rows)
	} else {
		i = gather32SIMD(dst, src, rows)
	}
	for ; i < len(rows); i++ {
		dst[i] = src[rows[i]]
	}
}

// Rank sets dst[i] to the number of set's bits below bit v[i]-base, which is in range.
// The count for the words of set below word w is before[w].
func Rank(dst []uint32, v []int64, base int64, set []uint64, before []uint32) {
	for i := rankSIMD(dst, v, base, set, before); i < len(v); i++ {
		k := uint64(v[i] - base)
		dst[i] = before[k>>6] + uint32(bits.OnesCount64(set[k>>6]&(1<<(k&63)-1)))
	}
}

// Prefetch asks the processor to start loading each base + index[i]<<shift. It is only a hint.
func Prefetch(base unsafe.Pointer, index []uint32, shift int) {
	prefetchSIMD((*byte)(base), index, shift)
}

package kernel

import (
	"math/bits"
	"unsafe"
)

// Compress64 copies the rows of keep densely to dst, which may start where src does.
func Compress64(dst, src []int64, keep []uint64) {
	n := 0
	eachKept(keep, func(i int) { dst[n] = src[i]; n++ })
}

// Compress32 is Compress64 for codes.
func Compress32(dst, src []uint32, keep []uint64) {
	n := 0
	eachKept(keep, func(i int) { dst[n] = src[i]; n++ })
}

// CompressBits overwrites dst with the bits of src at the rows of keep. They do not overlap.
func CompressBits(dst, src, keep []uint64) {
	clear(dst)
	n := 0
	eachKept(keep, func(i int) { dst[n>>6] |= src[i>>6] >> (i & 63) & 1 << (n & 63); n++ })
}

// DepositBits undoes a compression: the k-th row of keep stays only if passed has bit k.
func DepositBits(keep, passed []uint64) {
	n := -1
	filterRows(keep, func(int) bool { n++; return passed[n>>6]>>(n&63)&1 != 0 })
}

// MaskRows writes the numbers of the rows of keep to the start of dst, and returns how many there
// are. It may overwrite the rest of dst.
func MaskRows(dst []uint32, keep []uint64) int {
	n := 0
	eachKept(keep, func(i int) { dst[n] = uint32(i); n++ })
	return n
}

// MaskToBools sets dst[i] to 1 for the rows of keep, and to 0 for the others.
func MaskToBools(dst []int64, keep []uint64) {
	for i := range dst {
		dst[i] = int64(keep[i>>6] >> (i & 63) & 1)
	}
}

// Blend sets dst[i] to src[i] for the rows of keep.
func Blend(dst, src []int64, keep []uint64) {
	eachKept(keep, func(i int) { dst[i] = src[i] })
}

// Gather64 sets dst[i] to src[rows[i]]. The rows are in range.
func Gather64(dst, src []int64, rows []uint32) {
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Gather32 is Gather64 for codes. The slices dst and rows may be the same.
func Gather32(dst, src, rows []uint32) {
	for i, row := range rows {
		dst[i] = src[row]
	}
}

// Rank sets dst[i] to the number of set's bits below bit v[i]-base, which is in range.
// The count for the words of set below word w is before[w].
func Rank(dst []uint32, v []int64, base int64, set []uint64, before []uint32) {
	for i, value := range v {
		k := uint64(value - base)
		dst[i] = before[k>>6] + uint32(bits.OnesCount64(set[k>>6]&(1<<(k&63)-1)))
	}
}

// Prefetch asks the processor to start loading each base + index[i]<<shift. It is only a hint.
func Prefetch(base unsafe.Pointer, index []uint32, shift int) {}

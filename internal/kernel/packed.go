package kernel

import "encoding/binary"

// Padding is how many bytes after the last value of packed data must be readable.
const Padding = 64

// PackedBytes is the size of n packed values, without padding.
func PackedBytes(n, width int) int { return (n*width + 7) >> 3 }

// Pack writes the low width bits of each src[i]-base to dst[:PackedBytes(len(src), width)].
func Pack(dst []byte, src []int64, base int64, width int) {
	if width == 0 {
		return
	}
	if dst = dst[:PackedBytes(len(src), width)]; width <= maxLoadWidth {
		done := packSIMD(dst, src, base, width, packPlans[width].address())
		dst, src = dst[done/8*width:], src[done:]
	}
	var pending uint64
	mask, filled := lowBits(width), 0
	for _, v := range src {
		raw := uint64(v-base) & mask
		pending |= raw << (filled & 63)
		if filled += width; filled >= 64 {
			binary.LittleEndian.PutUint64(dst, pending)
			dst, filled = dst[8:], filled-64
			pending = raw >> (width - filled)
		}
	}
	for i := range (filled + 7) >> 3 {
		dst[i] = byte(pending >> (8 * i))
	}
}

func lowBits(n int) uint64 { return 1<<uint(n) - 1 }

// PackedAt returns one raw value of packed data.
func PackedAt(src []byte, width, row int) uint64 {
	bit := row * width
	b := src[bit>>3:][:9]
	return (binary.LittleEndian.Uint64(b)>>(bit&7) | uint64(b[8])<<1<<(63-bit&7)) & lowBits(width)
}

// Unpack64 sets dst[i] to base plus the i-th packed value.
func Unpack64(dst []int64, src []byte, base int64, width int) {
	i := 0
	if plan := narrowestPlan(width, 64, 64); plan != nil {
		i = unpack64SIMD(dst, padded(src, len(dst), width), plan.address(), uint64(base))
	}
	unpackFrom(dst, src, base, width, i)
}

// Unpack32 is Unpack64 for a width of at most 32.
func Unpack32(dst []uint32, src []byte, base uint32, width int) {
	i := 0
	if plan := narrowestPlan(width, 32, 32); plan != nil {
		i = unpack32SIMD(dst, padded(src, len(dst), width), plan.address(), uint64(base))
	}
	unpackFrom(dst, src, base, width, i)
}

func unpackFrom[T int64 | uint32](dst []T, src []byte, base T, width, from int) {
	if width == 0 && len(dst) > 0 {
		dst[0] = base
		for n := 1; n < len(dst); n *= 2 {
			copy(dst[n:], dst[:n])
		}
		return
	}
	if width <= maxLoadWidth {
		mask, bit := lowBits(width), uint(from*width)
		for i := from; i < len(dst); i++ {
			dst[i] = base + T(binary.LittleEndian.Uint64(src[bit>>3:bit>>3+8])>>(bit&7)&mask)
			bit += uint(width)
		}
		return
	}
	for i := from; i < len(dst); i++ {
		dst[i] = base + T(PackedAt(src, width, i))
	}
}

// padded panics unless src holds n values and the padding, which assembly takes on trust.
func padded(src []byte, n, width int) []byte {
	if n > 0 {
		_ = src[PackedBytes(n, width)+Padding-1]
	}
	return src
}

// readableWords is the number of words of keep for which src has all 64 values.
func readableWords(keep []uint64, src []byte, width int) int {
	if room := len(src) - Padding; room < len(keep)*8*width {
		return max(room, 0) / (8 * width)
	}
	return len(keep)
}

// narrowestCompressed is the narrowest lane that an instruction set can compress. The narrower, the
// fewer steps a word of rows takes, and only the kept values are then widened.
var narrowestCompressed = [...]int{levelPortable: 64, levelAVX2: 32, levelAVX512: 8}

// sparsePackedRows is the count of rows a word below which it is cheaper to unpack them one by one.
func sparsePackedRows(width int) int { return 2 + max(width, narrowestCompressed[level])/5 }

// UnpackKept64 is Unpack64 of only the rows of keep, which it writes densely.
func UnpackKept64(dst []int64, src []byte, base int64, width int, keep []uint64) {
	if width <= maxLoadWidth && sparse(len(dst), keep, sparsePackedRows(width)) {
		rows := rowsIn(dst, keep)
		unpackRows64SIMD(dst, padded(src, int(rows[len(rows)-1])+1, width), width, uint64(base), rows)
		return
	}
	n, words := 0, 0
	if plan := narrowestPlan(width, narrowestCompressed[level], 64); plan != nil {
		whole := keep[:readableWords(keep, src, width)]
		if plan.lane == 64 {
			n, words = unpackKeptSIMD(view[byte](dst), src, plan.address(), uint64(base), whole)
		} else {
			narrow := view[byte](dst)[len(dst)*(64-plan.lane)/8:]
			n, words = unpackKeptSIMD(narrow, src, plan.address(), 0, whole)
			widen64SIMD(dst[:n], narrow, plan.lane, uint64(base))
		}
	}
	eachKept(keep, words, func(row int) { dst[n] = base + int64(PackedAt(src, width, row)); n++ })
}

// UnpackKept32 is UnpackKept64 for a width of at most 32.
func UnpackKept32(dst []uint32, src []byte, base uint32, width int, keep []uint64) {
	if width <= maxLoadWidth && sparse(len(dst), keep, sparsePackedRows(width)) {
		rows := rowsIn(dst, keep)
		unpackRows32SIMD(dst, padded(src, int(rows[len(rows)-1])+1, width), width, uint64(base), rows)
		return
	}
	n, words := 0, 0
	if plan := narrowestPlan(width, narrowestCompressed[level], 32); plan != nil {
		whole := keep[:readableWords(keep, src, width)]
		if plan.lane == 32 {
			n, words = unpackKeptSIMD(view[byte](dst), src, plan.address(), uint64(base), whole)
		} else {
			narrow := view[byte](dst)[len(dst)*(32-plan.lane)/8:]
			n, words = unpackKeptSIMD(narrow, src, plan.address(), 0, whole)
			widen32SIMD(dst[:n], narrow, plan.lane, uint64(base))
		}
	}
	eachKept(keep, words, func(row int) { dst[n] = base + uint32(PackedAt(src, width, row)); n++ })
}

package kernel

import "encoding/binary"

// Padding is how many bytes after the last value of packed data must be readable.
const Padding = 64

// PackedBytes is the size of n packed values, without padding.
func PackedBytes(n, width int) int { return (n*width + 7) >> 3 }

// Pack writes the low width bits of each src[i]-base to dst[:PackedBytes(len(src), width)].
func Pack(dst []byte, src []int64, base int64, width int) {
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
	for i := range dst {
		dst[i] = base + int64(PackedAt(src, width, i))
	}
}

// Unpack32 is Unpack64 for a width of at most 32.
func Unpack32(dst []uint32, src []byte, base uint32, width int) {
	for i := range dst {
		dst[i] = base + uint32(PackedAt(src, width, i))
	}
}

// UnpackKept64 is Unpack64 of only the rows of keep, which it writes densely.
func UnpackKept64(dst []int64, src []byte, base int64, width int, keep []uint64) {
	n := 0
	eachKept(keep, func(row int) { dst[n] = base + int64(PackedAt(src, width, row)); n++ })
}

// UnpackKept32 is UnpackKept64 for a width of at most 32.
func UnpackKept32(dst []uint32, src []byte, base uint32, width int, keep []uint64) {
	n := 0
	eachKept(keep, func(row int) { dst[n] = base + uint32(PackedAt(src, width, row)); n++ })
}

// FilterPacked keeps the rows whose raw packed value is within [lo, hi].
func FilterPacked(keep []uint64, src []byte, width int, lo, hi uint64) {
	filterRows(keep, func(row int) bool { v := PackedAt(src, width, row); return lo <= v && v <= hi })
}

// FilterPackedSet keeps the rows where set has bit raw+offset. Bits out of its range are zero.
func FilterPackedSet(keep []uint64, src []byte, width int, offset int64, set []uint64) {
	filterRows(keep, func(row int) bool { return inSet(set, PackedAt(src, width, row)+uint64(offset)) })
}

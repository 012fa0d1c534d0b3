package kernel

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

const (
	spanLengthBits = 30
	spanLengthMask = 1<<spanLengthBits - 1
)

func spanIn(data []byte, span uint64) []byte {
	return data[span>>spanLengthBits:][:span&spanLengthMask]
}

// HashStrings sets dst[i] to a hash of the i-th string, the same on every processor.
func HashStrings(dst []int64, spans []uint64, data []byte) {
	for i, span := range spans {
		s := spanIn(data, span)
		h := uint64(len(s))
		for len(s) > 0 {
			var block [16]byte
			s = s[copy(block[:], s):]
			hi, lo := bits.Mul64(binary.LittleEndian.Uint64(block[:])^mixFactor, binary.LittleEndian.Uint64(block[8:])^combineFactor^h)
			h = hi ^ lo
		}
		dst[i] = int64(mix(h))
	}
}

// CopyStrings copies strings end to end to dst[at:], and points their spans at the copies.
// It may overwrite the rest of dst.
func CopyStrings(dst []byte, at int, spans []uint64, data []byte) {
	for i, span := range spans {
		s := spanIn(data, span)
		spans[i] = uint64(at)<<spanLengthBits | uint64(len(s))
		at += copy(dst[at:at+len(s)], s)
	}
}

// FilterStringsEq keeps the rows whose two strings are equal.
func FilterStringsEq(keep, aSpans []uint64, aData []byte, bSpans []uint64, bData []byte) {
	filterRows(keep, func(i int) bool { return bytes.Equal(spanIn(aData, aSpans[i]), spanIn(bData, bSpans[i])) })
}

// MeasureSpans adds up the lengths of strings, and reports whether each starts at or after the end
// of the one before.
func MeasureSpans(spans []uint64) (size int, ordered bool) {
	var end, gaps int
	for _, span := range spans {
		offset, length := int(span>>spanLengthBits), int(span&spanLengthMask)
		gaps |= offset - end
		end = offset + length
		size += length
	}
	return size, gaps >= 0
}

// FlipCase copies src to dst, which may be the same, giving the other case to the alphabet that
// starts at first: 'A' or 'a'.
func FlipCase(dst, src []byte, first byte) {
	const ones, letters, caseBit = 0x0101010101010101, 26, 0x20
	fromFirst, pastLast := ones*uint64(0x80-first), ones*uint64(0x80-letters-first)
	i := 0
	for ; i+8 <= len(src); i += 8 {
		word := binary.LittleEndian.Uint64(src[i:])
		low := word & (ones * 0x7f)
		binary.LittleEndian.PutUint64(dst[i:], word^((low+fromFirst)&^(low+pastLast)&^word>>2&(ones*caseBit)))
	}
	for ; i < len(src); i++ {
		dst[i] = src[i] ^ byte(boolBit(src[i]-first < letters)*caseBit)
	}
}

// Index is bytes.Index.
func Index(text, needle []byte) int { return bytes.Index(text, needle) }

// IsASCII reports whether every byte is below 128.
func IsASCII(text []byte) bool {
	var all byte
	for _, b := range text {
		all |= b
	}
	return all < 0x80
}

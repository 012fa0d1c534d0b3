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
	for i := foldStringsSIMD(dst, spans, data); i < len(spans); i++ {
		dst[i] = int64(foldString(spanIn(data, spans[i])))
	}
	Hash(dst, dst)
}

// foldString reduces a string to a word, 16 bytes at a time.
func foldString(s []byte) uint64 {
	h := uint64(len(s)) * combineFactor
	fold := func(block []byte) {
		hi, lo := bits.Mul64(binary.LittleEndian.Uint64(block)^mixFactor, binary.LittleEndian.Uint64(block[8:])^h)
		h = hi ^ lo + combineFactor
	}
	for ; len(s) > 16; s = s[16:] {
		fold(s)
	}
	var last [16]byte
	copy(last[:], s)
	fold(last[:])
	return h
}

// CopyStrings copies strings end to end to dst[at:], and points their spans at the copies.
// It may overwrite the rest of dst.
func CopyStrings(dst []byte, at int, spans []uint64, data []byte) {
	end, i := copyStringsSIMD(dst, at, spans, data)
	for at = max(at, end); i < len(spans); i++ {
		s := spanIn(data, spans[i])
		spans[i] = uint64(at)<<spanLengthBits | uint64(len(s))
		at += copy(dst[at:at+len(s)], s)
	}
}

// FilterStringsEq keeps the rows whose two strings are equal.
func FilterStringsEq(keep, aSpans []uint64, aData []byte, bSpans []uint64, bData []byte) {
	if !filterStringsEqSIMD(keep, aSpans, aData, bSpans, bData) {
		filterRows(keep, func(i int) bool { return bytes.Equal(spanIn(aData, aSpans[i]), spanIn(bData, bSpans[i])) })
	}
}

// Index is bytes.Index, and several times faster for the needles that queries have.
func Index(text, needle []byte) int {
	// A false candidate costs up to the needle's length, which bytes.Index guards against.
	const longestNeedle = 64
	if len(needle) == 1 {
		return bytes.IndexByte(text, needle[0])
	}
	if len(needle) == 0 || len(needle) > min(len(text), longestNeedle) {
		return bytes.Index(text, needle)
	}
	at, found := searchSIMD(text, needle)
	if found {
		return at
	}
	if at < len(text) {
		if i := bytes.Index(text[at:], needle); i >= 0 {
			return at + i
		}
	}
	return -1
}

// IsASCII reports whether every byte is below 128.
func IsASCII(text []byte) bool {
	const highBits = 0x8080808080808080
	for text = text[asciiPrefixSIMD(text):]; len(text) >= 8; text = text[8:] {
		if binary.LittleEndian.Uint64(text)&highBits != 0 {
			return false
		}
	}
	var all byte
	for _, b := range text {
		all |= b
	}
	return all < 0x80
}

// MeasureSpans adds up the lengths of strings, and reports whether each starts at or after the end
// of the one before.
func MeasureSpans(spans []uint64) (size int, ordered bool) {
	size, gaps, done := measureSpansSIMD(spans)
	end := 0
	for _, span := range spans[done:] {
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
	i := flipCaseSIMD(dst, src, int(first))
	for ; i+8 <= len(src); i += 8 {
		word := binary.LittleEndian.Uint64(src[i:])
		low := word & (ones * 0x7f)
		binary.LittleEndian.PutUint64(dst[i:], word^((low+fromFirst)&^(low+pastLast)&^word>>2&(ones*caseBit)))
	}
	for ; i < len(src); i++ {
		dst[i] = src[i] ^ byte(boolBit(src[i]-first < letters)*caseBit)
	}
}

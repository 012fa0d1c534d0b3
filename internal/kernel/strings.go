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

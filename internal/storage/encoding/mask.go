package encoding

import (
	"math/bits"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// maskOf is the part of m for rows [from, to), where from is a multiple of 64.
func maskOf(m vector.Mask, from, to int) vector.Mask { return m[from>>6 : vector.MaskWords(to)] }

// maskBounds returns the first and last set rows. If there are none, first is greater.
func maskBounds(m vector.Mask) (first, last int) {
	lo, hi := 0, len(m)-1
	for lo <= hi && m[lo] == 0 {
		lo++
	}
	if lo > hi {
		return 1, 0
	}
	for m[hi] == 0 {
		hi--
	}
	return lo<<6 + bits.TrailingZeros64(m[lo]), hi<<6 + bits.Len64(m[hi]) - 1
}

// keepBetween clears the rows outside [first, last], which are rows of m.
func keepBetween(m vector.Mask, first, last int) {
	clear(m[:first>>6])
	m[first>>6] &= ^uint64(0) << (first & 63)
	m[last>>6] &= ^uint64(0) >> (63 - last&63)
	clear(m[last>>6+1:])
}

// spareBits is the bits of a mask's last word that lie past its rows.
func spareBits(rows int) uint64 { return ^uint64(1) << ((rows - 1) & 63) }

func appendWords[T any](dst []byte, words []T) []byte {
	return append(dst, memory.View[byte](words)...)
}

func readWords[T int64 | uint64](r *field.Reader, n int) []T { return memory.View[T](r.Bytes(8 * n)) }

func readMask(r *field.Reader, rows int) vector.Mask {
	m := readWords[uint64](r, vector.MaskWords(rows))
	if len(m) > 0 && m[len(m)-1]&spareBits(rows) != 0 {
		r.Fail("a bitmap has bits past its %d rows", rows)
	}
	return m
}

// bitSet is a set of integers: v is in it if bit v-base of words is set.
type bitSet struct {
	base  int64
	words vector.Mask
}

// within narrows the set to the words that values in [lo, hi] can reach, and reports whether
// they reach no further.
func (s bitSet) within(lo, hi int64) (part bitSet, covers bool) {
	size := uint64(len(s.words)) << 6
	first := uint64(max(lo, s.base) - s.base)
	if hi < s.base || first >= size {
		return bitSet{}, false
	}
	last := uint64(hi - s.base)
	part = bitSet{s.base + int64(first&^63), s.words[first>>6 : min(last, size-1)>>6+1]}
	return part, lo >= s.base && last < size
}

// hasAll reports whether the set has every value of [lo, hi], which lie in its first and last words.
func (s bitSet) hasAll(lo, hi int64) bool {
	for i, word := range s.words {
		if i == 0 {
			word |= 1<<((lo-s.base)&63) - 1
		}
		if i == len(s.words)-1 {
			word |= ^uint64(1) << ((hi - s.base) & 63)
		}
		if word != ^uint64(0) {
			return false
		}
	}
	return true
}

// word is the set's word i, which is empty if out of range.
func (s bitSet) word(i int) uint64 {
	if uint(i) < uint(len(s.words)) {
		return s.words[i]
	}
	return 0
}

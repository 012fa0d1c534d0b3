package vector

import (
	"iter"
	"math/bits"

	"github.com/basalt/basalt/internal/memory"
)

// Mask is one bit a row, lowest bit first. Bits past the last row are zero.
type Mask []uint64

// MaskWords is the length of a mask of n rows.
func MaskWords(n int) int { return (n + 63) >> 6 }

// Has reports whether row i is set.
func (m Mask) Has(i int) bool { return m[i>>6]>>(uint(i)&63)&1 != 0 }

// Set sets row i.
func (m Mask) Set(i int) { m[i>>6] |= 1 << (uint(i) & 63) }

// Clear clears row i.
func (m Mask) Clear(i int) { m[i>>6] &^= 1 << (uint(i) & 63) }

// None returns a mask of n clear rows, reusing m's memory.
func (m Mask) None(n int) Mask {
	m = memory.Resize(nil, m, MaskWords(n))
	clear(m)
	return m
}

// All returns a mask of n set rows, reusing m's memory.
func (m Mask) All(n int) Mask {
	m = memory.Resize(nil, m, MaskWords(n))
	for i := range m {
		m[i] = ^uint64(0)
	}
	if n&63 != 0 {
		m[len(m)-1] = 1<<(n&63) - 1
	}
	return m
}

// CopyOf returns a copy of other, reusing m's memory.
func (m Mask) CopyOf(other Mask) Mask { return append(m[:0], other...) }

// And keeps the rows that other has too.
func (m Mask) And(other Mask) {
	for i := range m {
		m[i] &= other[i]
	}
}

// Or adds the rows of other, which may be nil.
func (m Mask) Or(other Mask) {
	for i, word := range other {
		m[i] |= word
	}
}

// AndNot removes the rows of other, which may be nil.
func (m Mask) AndNot(other Mask) {
	for i, word := range other {
		m[i] &^= word
	}
}

// Count is the number of set rows.
func (m Mask) Count() int {
	n := 0
	for _, word := range m {
		n += bits.OnesCount64(word)
	}
	return n
}

// Any reports whether a row is set.
func (m Mask) Any() bool {
	for _, word := range m {
		if word != 0 {
			return true
		}
	}
	return false
}

// Rows yields the set rows in order. The loop may clear the row that it is given.
func (m Mask) Rows() iter.Seq[int] {
	return func(yield func(int) bool) {
		for i, word := range m {
			for ; word != 0; word &= word - 1 {
				if !yield(i<<6 | bits.TrailingZeros64(word)) {
					return
				}
			}
		}
	}
}

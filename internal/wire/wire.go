// Package wire is the form in which batches travel between nodes. It is never stored.
//
//	frame:    rows, then each column
//	column:   form (1 byte; hasNulls if a bitmap of NULLs follows), then by form:
//	            flat        the values of every row
//	            constant    one value
//	            dictionary  a count of entries, their values, then the rows' codes as integers
//	values:   integers; two streams of them for 128 bits; for strings, lengths and then bytes
//	integers: the least (zigzag varint), a width (1 byte), then the excess of each, bit-packed
//
// Both ends know the columns' types.
package wire

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	formFlat = iota
	formConstant
	formDictionary
	hasNulls = 1 << 7
)

// Encoder writes frames. The zero Encoder is ready for use by one goroutine.
type Encoder struct {
	scratch vector.Vector
	words   []int64
}

// Append appends the frame of a batch.
func Append(dst []byte, b *vector.Batch) []byte { return new(Encoder).Append(dst, b) }

// Append appends the frame of a batch.
func (e *Encoder) Append(dst []byte, b *vector.Batch) []byte {
	dst = field.AppendCount(dst, b.Len)
	for _, v := range b.Columns {
		at := len(dst)
		if dst = append(dst, formFlat); v.Nulls.Any() {
			dst = append(dst, memory.View[byte](v.Nulls)...)
			dst[at] = hasNulls
		}
		switch {
		case v.Const && v.Len > 1:
			dst[at] |= formConstant
			e.scratch.Slice(v, 0, 1)
			dst = e.appendValues(dst, &e.scratch)
		case v.Dict != nil && v.Dict.Len <= v.Len && v.Type.Layout() == types.LayoutBytes:
			dst[at] |= formDictionary
			dst = e.appendValues(field.AppendCount(dst, v.Dict.Len), v.Dict)
			e.words = memory.Resize(nil, e.words, v.Len)
			for i, code := range v.Codes {
				e.words[i] = int64(code)
			}
			dst = appendIntegers(dst, e.words)
		default:
			dst = e.appendValues(dst, v.Flat(&e.scratch))
		}
	}
	return dst
}

func (e *Encoder) appendValues(dst []byte, v *vector.Vector) []byte {
	e.words = memory.Resize(nil, e.words, v.Len)
	switch v.Type.Layout() {
	case types.LayoutInt128:
		for half := range 2 {
			for i := range e.words {
				e.words[i] = v.Words[2*i+half]
			}
			dst = appendIntegers(dst, e.words)
		}
		return dst
	case types.LayoutBytes:
		for i, span := range v.Spans() {
			e.words[i] = int64(span.Len())
		}
		for row := range v.Nulls.Rows() {
			e.words[row] = 0
		}
		dst = appendIntegers(dst, e.words)
		start, size := len(dst), int(kernel.Sum(e.words))
		copy(e.words, v.Words)
		for row := range v.Nulls.Rows() {
			e.words[row] = 0
		}
		dst = slices.Grow(dst, size)[:start+size]
		kernel.CopyStrings(dst[start:], 0, memory.View[uint64](e.words), v.Data)
		return dst
	}
	return appendIntegers(dst, v.Words)
}

func appendIntegers(dst []byte, values []int64) []byte {
	if len(values) == 0 {
		return append(dst, 0, 0)
	}
	lo, hi := kernel.MinMax(values)
	width := bits.Len64(uint64(hi - lo))
	dst = append(binary.AppendVarint(dst, lo), byte(width))
	start, size := len(dst), kernel.PackedBytes(len(values), width)
	dst = slices.Grow(dst, size)[:start+size]
	kernel.Pack(dst[start:], values, lo, width)
	return dst
}

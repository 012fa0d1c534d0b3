// Package vector holds the columns of values that flow between operators.
package vector

import (
	"sync/atomic"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
)

// Span locates a string in a vector's Data. Being one word, strings are filtered, gathered and
// cut without touching their bytes.
type Span uint64

const spanLengthBits = 30

// MaxStringBytes is the longest value: PostgreSQL's own limit.
const MaxStringBytes = 1<<spanLengthBits - 1

// MaxDataBytes is the most that the strings of one vector can take.
const MaxDataBytes = 1 << (64 - spanLengthBits)

// NewSpan locates length bytes at offset.
func NewSpan(offset, length int) Span { return Span(offset)<<spanLengthBits | Span(length) }

// Offset is where the string starts.
func (s Span) Offset() int { return int(s >> spanLengthBits) }

// Len is the string's length in bytes.
func (s Span) Len() int { return int(s & MaxStringBytes) }

// In returns the string's bytes.
func (s Span) In(data []byte) []byte { return data[s.Offset() : s.Offset()+s.Len()] }

// Vector is a run of values of one type, either flat or as codes into a dictionary.
//
// Invariants:
//   - Nulls is nil or has MaskWords(Len) words, and alone says which rows are NULL.
//   - A NULL row holds an arbitrary value, but its span or code is within bounds.
//   - Dict is flat, not empty, and has no NULLs. It may hold entries that no row uses.
//
// The exported slices may be borrowed from anywhere, so only a vector's producer writes to them.
// Reset and its kin point them at buffers that the vector owns and reuses; to copy a Vector by
// assignment would share those, so use Borrow. The zero Vector is ready for Reset.
type Vector struct {
	Type types.Type
	Len  int
	// Words holds a flat vector's values, Type.Words() words each.
	Words []int64
	// Data holds the bytes that a flat vector's spans point into, in any order.
	Data  []byte
	Nulls Mask
	// Const promises that a flat vector's rows all equal the first. They are all still there,
	// so code with nothing to gain can ignore it.
	Const bool

	// Dict, if not nil, makes row i the entry Codes[i] of Dict.
	Dict  *Vector
	Codes []uint32
	// ID, if not zero, names a dictionary's contents, so that work on its entries can be cached.
	ID uint64

	// Arena supplies the vector's own buffers; nil means the Go heap.
	Arena *memory.Arena
	own   struct {
		words []int64
		data  []byte
		nulls Mask
		codes []uint32
	}
}

var lastID atomic.Uint64

// NewID returns a value for Vector.ID that was never used before.
func NewID() uint64 { return lastID.Add(1) }

// New returns a flat vector of n rows, as Reset leaves them.
func New(t types.Type, n int) *Vector {
	v := new(Vector)
	v.Reset(t, n)
	return v
}

// Of returns a flat vector of the given values.
func Of(t types.Type, values ...types.Value) *Vector {
	v := New(t, len(values))
	for i, value := range values {
		v.Set(i, value)
	}
	return v
}

// Reset makes v a flat vector of n rows, none NULL. Strings are empty, and other values arbitrary.
func (v *Vector) Reset(t types.Type, n int) {
	v.ResetRaw(t, n)
	if t.Layout() == types.LayoutBytes {
		clear(v.Words)
	}
}

// ResetRaw is Reset for a caller that will write every row's span, NULL or not.
func (v *Vector) ResetRaw(t types.Type, n int) {
	v.own.words = memory.Resize(v.Arena, v.own.words[:0], n*t.Words())
	v.own.data = v.own.data[:0]
	v.Type, v.Len, v.Words, v.Data = t, n, v.own.words, v.own.data
	v.Nulls, v.Const, v.Dict, v.Codes, v.ID = nil, false, nil, nil, 0
}

// ResetCodes makes v a vector of n rows, none NULL, over dict. The caller writes every code.
func (v *Vector) ResetCodes(dict *Vector, n int) {
	v.ResetRaw(dict.Type, 0)
	v.own.codes = memory.Resize(v.Arena, v.own.codes[:0], n)
	v.Len, v.Dict, v.Codes = n, dict, v.own.codes
}

// Borrow makes v read as src does, without copying.
func (v *Vector) Borrow(src *Vector) {
	arena, own := v.Arena, v.own
	*v = *src
	v.Arena, v.own = arena, own
}

// Release returns the vector's buffers to its arena, and leaves it empty.
func (v *Vector) Release() {
	memory.Free(v.Arena, v.own.words)
	memory.Free(v.Arena, v.own.data)
	memory.Free(v.Arena, v.own.nulls)
	memory.Free(v.Arena, v.own.codes)
	*v = Vector{Type: v.Type, Arena: v.Arena}
}

// Floats views a flat vector of layout Float64.
func (v *Vector) Floats() []float64 { return memory.View[float64](v.Words) }

// Wides views a flat vector of layout Int128.
func (v *Vector) Wides() []types.Int128 { return memory.View[types.Int128](v.Words) }

// Spans views a flat vector of layout Bytes.
func (v *Vector) Spans() []Span { return memory.View[Span](v.Words) }

// Bytes is row i of a flat vector of layout Bytes.
func (v *Vector) Bytes(i int) []byte { return Span(v.Words[i]).In(v.Data) }

// IsNull reports whether row i is NULL.
func (v *Vector) IsNull(i int) bool { return v.Nulls != nil && v.Nulls.Has(i) }

// Value reads row i of any vector. It allocates for strings, so hot loops read the slices.
func (v *Vector) Value(i int) types.Value {
	switch {
	case v.IsNull(i):
		return types.Null
	case v.Dict != nil:
		return v.Dict.Value(int(v.Codes[i]))
	}
	switch v.Type.Layout() {
	case types.LayoutInt128:
		return types.WideValue(v.Wides()[i])
	case types.LayoutBytes:
		return types.BytesValue(string(v.Bytes(i)))
	}
	return types.IntValue(v.Words[i])
}

// Set writes row i, which is not yet NULL, of a vector that was Reset.
func (v *Vector) Set(i int, value types.Value) {
	if value.Null {
		v.SetNull(i)
	}
	switch v.Type.Layout() {
	case types.LayoutInt128:
		v.Wides()[i] = value.Wide()
	case types.LayoutBytes:
		copy(v.AllocBytes(i, len(value.Bytes)), value.Bytes)
	default:
		v.Words[i] = value.Word
	}
}

// SetBytes copies b into row i of a vector that was Reset.
func (v *Vector) SetBytes(i int, b []byte) { copy(v.AllocBytes(i, len(b)), b) }

// AllocBytes makes row i a string of n bytes, and returns them for the caller to fill.
func (v *Vector) AllocBytes(i, n int) []byte {
	if n > MaxStringBytes {
		panic(errStringTooLong)
	}
	v.Words[i] = int64(NewSpan(len(v.own.data), n))
	return v.GrowData(n)
}

// GrowData adds n bytes to the vector's own Data, and returns them for the caller to fill.
func (v *Vector) GrowData(n int) []byte {
	start := len(v.own.data)
	if start+n >= MaxDataBytes {
		panic(errTooMuchText)
	}
	v.own.data = memory.Resize(v.Arena, v.own.data, start+n)
	v.Data = v.own.data
	return v.Data[start:]
}

// TruncateData gives back the bytes past n that GrowData added and the caller did not need.
func (v *Vector) TruncateData(n int) {
	v.own.data = v.own.data[:n]
	v.Data = v.own.data
}

// SetNull makes row i NULL.
func (v *Vector) SetNull(i int) { v.OwnNulls().Set(i) }

// AddNulls makes the rows of nulls, which may be nil, NULL.
func (v *Vector) AddNulls(nulls Mask) {
	if nulls != nil {
		v.OwnNulls().Or(nulls)
	}
}

// OwnNulls returns v.Nulls for writing, creating it or copying a borrowed one first.
func (v *Vector) OwnNulls() Mask {
	if len(v.Nulls) > 0 && len(v.own.nulls) > 0 && &v.Nulls[0] == &v.own.nulls[0] {
		return v.Nulls
	}
	v.own.nulls = memory.Resize(v.Arena, v.own.nulls[:0], MaskWords(v.Len))
	clear(v.own.nulls[copy(v.own.nulls, v.Nulls):])
	v.Nulls = v.own.nulls
	return v.Nulls
}

// Fill makes v a constant vector of n rows.
func (v *Vector) Fill(t types.Type, value types.Value, n int) {
	v.ResetRaw(t, n)
	if n == 0 {
		return
	}
	v.Set(0, value)
	if t.Words() == 2 {
		memory.Fill(v.Wides(), v.Wides()[0])
	} else {
		memory.Fill(v.Words, v.Words[0])
	}
	if value.Null {
		v.OwnNulls().All(n)
	}
	v.Const = true
}

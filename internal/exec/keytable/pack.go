package keytable

import (
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Bounds limits the values of a column of layout Int64.
type Bounds struct {
	Lo, Hi   int64
	Nullable bool
}

// maxPackedBits leaves room to count a packed key's values in an int.
const maxPackedBits = 62

// Packing lays several bounded integer keys side by side in one word, which is cheaper to hash,
// compare and store, and may be small enough to index an array. The zero Packing is empty.
type Packing struct {
	fields []field
	bits   int
}

// field holds a value less Lo, or the code after Hi's for NULL.
type field struct {
	Bounds
	shift, bits int
	top         int64 // the greatest code
}

// Add appends a field, and reports whether it fitted.
func (p *Packing) Add(b Bounds) bool {
	top := uint64(b.Hi - b.Lo)
	if b.Lo > b.Hi || top >= 1<<maxPackedBits {
		return false
	}
	if b.Nullable {
		top++
	}
	f := field{Bounds: b, shift: p.bits, bits: bits.Len64(top), top: int64(top)}
	if p.bits+f.bits > maxPackedBits {
		return false
	}
	p.fields, p.bits = append(p.fields, f), p.bits+f.bits
	return true
}

// Span is above every packed key.
func (p *Packing) Span() int {
	if len(p.fields) == 0 {
		return 1
	}
	last := p.fields[len(p.fields)-1]
	return int(last.top+1) << last.shift
}

// Pack resets out to the n rows of flat vectors, one for each field.
func (p *Packing) Pack(out *vector.Vector, columns []*vector.Vector, n int) {
	out.ResetRaw(types.Int8, n)
	if len(p.fields) == 0 {
		clear(out.Words)
	}
	for i, f := range p.fields {
		v := columns[i]
		if i == 0 {
			kernel.MulAdd(out.Words, v.Words, 1, -f.Lo)
		} else {
			kernel.AddKey64(out.Words, v.Words, f.Lo, 1<<f.shift)
		}
		for row := range v.Nulls.Rows() {
			out.Words[row] += (f.top - (v.Words[row] - f.Lo)) << f.shift
		}
	}
}

// Unpack resets out to field i of packed keys.
func (p *Packing) Unpack(out *vector.Vector, t types.Type, i int, packed []int64) {
	f := p.fields[i]
	out.ResetRaw(t, len(packed))
	if len(p.fields) == 1 {
		kernel.MulAdd(out.Words, packed, 1, f.Lo)
	} else {
		words, shift, mask := out.Words[:len(packed)], uint(f.shift)&63, int64(1)<<f.bits-1
		for row, word := range packed {
			words[row] = word>>shift&mask + f.Lo
		}
	}
	if f.Nullable {
		nulls := out.OwnNulls().All(len(packed))
		kernel.FilterRange(nulls, out.Words, f.Lo+f.top, f.Lo+f.top)
	}
}

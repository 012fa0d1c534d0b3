package order

import (
	"encoding/binary"

	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Encoder gives rows byte strings that compare as the rows sort, for merging sorted runs.
// It is for one goroutine.
type Encoder struct {
	keys    []Key
	columns []*vector.Vector
	scratch []vector.Vector
	buf     []byte
}

// NewEncoder returns an encoder for a sort order.
func NewEncoder(keys []Key) *Encoder {
	return &Encoder{keys: keys, columns: make([]*vector.Vector, len(keys)), scratch: make([]vector.Vector, len(keys))}
}

// Encode resets out to the string of each row of b.
func (e *Encoder) Encode(b *vector.Batch, out *vector.Vector) {
	for i, k := range e.keys {
		e.columns[i] = key.Of(b.Columns[k.Column], &e.scratch[i])
	}
	out.ResetRaw(types.Bytea, b.Len)
	for row := range b.Len {
		e.buf = e.buf[:0]
		for i, k := range e.keys {
			e.buf = appendTerm(e.buf, e.columns[i], row, k)
		}
		out.SetBytes(row, e.buf)
	}
}

func appendTerm(dst []byte, v *vector.Vector, row int, k Key) []byte {
	const nullFirst, present, nullLast = 0, 1, 2
	const signBit = 1 << 63
	if v.IsNull(row) {
		if k.NullsFirst {
			return append(dst, nullFirst)
		}
		return append(dst, nullLast)
	}
	dst = append(dst, present)
	start := len(dst)
	switch v.Type.Layout() {
	case types.LayoutBytes:
		// Two zeros end the string, so a zero inside it is followed by something greater.
		for _, c := range v.Bytes(row) {
			if dst = append(dst, c); c == 0 {
				dst = append(dst, 1)
			}
		}
		dst = append(dst, 0, 0)
	case types.LayoutInt128:
		w := v.Wides()[row]
		dst = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(w.Hi)^signBit), w.Lo)
	default:
		dst = binary.BigEndian.AppendUint64(dst, uint64(v.Words[row])^signBit)
	}
	if k.Descending {
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// Package packed turns rows into byte strings that compare in a given order, so that the least
// string of a group is its first row.
//
//	| sort key | field 0 | field 1 | ... | offset of each field, and of their end (4 bytes each) |
//
// A field is its bytes in a vector. The offset of a NULL field has nullBit set.
package packed

import (
	"encoding/binary"
	"encoding/json"
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	offsetBytes = 4
	nullBit     = 1 << 31
)

// Row packs fields in the order of keys, whose columns are indexes of fields.
func Row(fields []*expr.Expr, keys []order.Key) *expr.Expr {
	encoded, _ := json.Marshal(keys) // Numbers and booleans always encode.
	return expr.Call(pack, types.Bytea, append(slices.Clone(fields), expr.Const(types.Text, types.BytesValue(string(encoded))))...)
}

// pack takes the sort keys as a last argument, so that a call means the same on every node.
var pack = function.Identify("pack", &function.Func{Name: "pack", CalledOnNull: true, Kernel: func(call *function.Call) (function.Kernel, error) {
	var keys []order.Key
	fields := len(call.Args) - 1
	err := json.Unmarshal([]byte(call.Consts[fields].Bytes), &keys)
	p := &packer{encoder: order.NewEncoder(keys)}
	return func(args []*vector.Vector, out *vector.Vector) error { return p.pack(args[:fields], out) }, err
}})

type packer struct {
	encoder      *order.Encoder
	sortKeys     vector.Vector
	buf, offsets []byte
}

func (p *packer) pack(fields []*vector.Vector, out *vector.Vector) error {
	p.encoder.Encode(&vector.Batch{Columns: fields, Len: out.Len}, &p.sortKeys)
	for row := range out.Len {
		p.buf, p.offsets = append(p.buf[:0], p.sortKeys.Bytes(row)...), p.offsets[:0]
		for _, v := range fields {
			offset := uint32(len(p.buf))
			switch {
			case v.IsNull(row):
				offset |= nullBit
			case v.Type.Layout() == types.LayoutBytes:
				p.buf = append(p.buf, v.Bytes(row)...)
			default:
				p.buf = append(p.buf, wordsOf(v, row)...)
			}
			p.offsets = binary.LittleEndian.AppendUint32(p.offsets, offset)
		}
		p.offsets = binary.LittleEndian.AppendUint32(p.offsets, uint32(len(p.buf)))
		if p.buf = append(p.buf, p.offsets...); len(p.buf) > vector.MaxStringBytes {
			return sqlerr.New(sqlerr.ProgramLimitExceeded, "row is longer than %d bytes", vector.MaxStringBytes)
		}
		out.SetBytes(row, p.buf)
	}
	return nil
}

func wordsOf(v *vector.Vector, row int) []byte {
	words := v.Type.Words()
	return memory.View[byte](v.Words[row*words : (row+1)*words])
}

// Field reads the field at an index from a row that was packed from fields.
func Field(row *expr.Expr, fields []*expr.Expr, index int) *expr.Expr {
	offsetsAfter := expr.Const(types.Int4, types.IntValue(int64(len(fields)-index)))
	return expr.Call(unpack, fields[index].Type, row, offsetsAfter)
}

var unpack = function.Identify("unpack", &function.Func{Name: "unpack", Kernel: function.Stateless(function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
	packed := args[0].Bytes(row)
	offsets := packed[len(packed)-offsetBytes*int(args[1].Words[row]+1):]
	start, end := binary.LittleEndian.Uint32(offsets), binary.LittleEndian.Uint32(offsets[offsetBytes:])&^nullBit
	switch {
	case start&nullBit != 0:
		out.SetNull(row)
	case out.Type.Layout() == types.LayoutBytes:
		out.SetBytes(row, packed[start:end])
	default:
		copy(wordsOf(out, row), packed[start:end])
	}
	return nil
}))})

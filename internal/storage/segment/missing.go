package segment

import (
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Constant is a value in a form that survives JSON. A nil one is NULL.
type Constant struct {
	Word, High int64  `json:",omitempty"`
	Bytes      []byte `json:",omitempty"`
}

// ConstantOf returns nil for NULL.
func ConstantOf(v types.Value) *Constant {
	if v.Null {
		return nil
	}
	return &Constant{v.Word, v.High, []byte(v.Bytes)}
}

// Value is the inverse of ConstantOf.
func (c *Constant) Value() types.Value {
	if c == nil {
		return types.Null
	}
	return types.Value{Word: c.Word, High: c.High, Bytes: string(c.Bytes)}
}

// FillMissing makes out the column's values in rows that were stored without it.
func (c Column) FillMissing(out *vector.Vector, rows int) {
	out.Fill(c.Type, c.Missing.Value(), rows)
	out.Const = false
}

// missingKey is all that decides a missingChunk, so that slabs of equal length share one.
type missingKey struct {
	typ   types.Type
	value types.Value
	rows  int
}

// missingChunk stands for a column that a slab lacks.
type missingChunk struct {
	data  []byte
	stats encoding.Stats
}

func (r *Reader) missingChunk(c Column, rows int) *missingChunk {
	key := missingKey{c.Type, c.Missing.Value(), rows}
	if made, ok := r.missing.Load(key); ok {
		return made.(*missingChunk)
	}
	var values vector.Vector
	c.FillMissing(&values, rows)
	data, stats := encoding.NewEncoder(nil).Append(nil, &values, 0, nil)
	made := &missingChunk{slices.Grow(slices.Clone(data), kernel.Padding), stats}
	r.missing.Store(key, made)
	return made
}

package codec

import (
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// AppendItem appends a row, which is not NULL, of a flat vector in the form that a container
// holds it: that of its type without modifiers.
func AppendItem(dst []byte, v *vector.Vector, row int) []byte {
	switch t := &v.Type; {
	case t.IsFixed():
		return NumberAt(v, row).Append(dst)
	case t.Kind == types.KindChar:
		return stringPrinter(*t)(dst, v, row)
	}
	switch v.Type.Layout() {
	case types.LayoutBytes:
		return append(dst, v.Bytes(row)...)
	case types.LayoutInt128:
		return nested.AppendWide(dst, v.Wides()[row])
	}
	return nested.AppendWord(dst, v.Words[row])
}

// AddItem adds a row of a flat vector to the open list.
func AddItem(b *nested.Builder, v *vector.Vector, row int) {
	if v.IsNull(row) {
		b.Add(nil)
		return
	}
	b.Buf = AppendItem(b.Buf, v, row)
	b.End()
}

// SetItem writes a row of a vector that was Reset to a type without modifiers. Nil is NULL.
func SetItem(out *vector.Vector, row int, item []byte) {
	switch layout := out.Type.Layout(); {
	case item == nil:
		out.SetNull(row)
	case layout == types.LayoutBytes:
		out.SetBytes(row, item)
	case layout == types.LayoutInt128:
		out.Wides()[row] = nested.Wide(item)
	default:
		out.Words[row] = nested.Word(item)
	}
}

// SetBuilt writes a row with what a builder holds.
func SetBuilt(out *vector.Vector, row int, b *nested.Builder) error {
	value, err := b.Result()
	out.SetBytes(row, value)
	return err
}

// Unpack resets out to the elements of an array, or the values of a map, of type t.
func Unpack(out *vector.Vector, t types.Type, container []byte) {
	list, stride := nested.Open(container), 1
	if t.Kind.IsMap() {
		stride = 2
	}
	out.Reset(t.Element(), list.Len()/stride)
	for i := range out.Len {
		SetItem(out, i, list.At((i+1)*stride-1))
	}
}

// Pack undoes Unpack into a row of out. A map takes its keys from the sorted pairs of keyed.
func Pack(out *vector.Vector, row int, b *nested.Builder, elements *vector.Vector, keyed []byte) error {
	mark, keys := b.Start(), nested.Open(keyed)
	for i := range elements.Len {
		if out.Type.Kind.IsMap() {
			b.Add(keys.At(2 * i))
		}
		AddItem(b, elements, i)
	}
	b.Close(mark)
	return SetBuilt(out, row, b)
}

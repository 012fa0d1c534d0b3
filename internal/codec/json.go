package codec

import (
	"bytes"
	"slices"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/jsonb"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// JSONWriter appends a row of a flat vector as to_jsonb does, and NULL as null. It serves one goroutine.
type JSONWriter func(b *nested.Builder, v *vector.Vector, row int) error

// NewJSONWriter writes values of a type.
func NewJSONWriter(t types.Type, env *types.Env) JSONWriter {
	write := valueWriter(t, env)
	return func(b *nested.Builder, v *vector.Vector, row int) error {
		if v.IsNull(row) {
			jsonb.Null.Begin(b)
			return nil
		}
		return write(b, v, row)
	}
}

func valueWriter(t types.Type, env *types.Env) JSONWriter {
	switch {
	case t.Kind.IsContainer():
		return containerWriter(t, env)
	case t.Kind == types.KindJSON:
		var p jsonb.Parser
		return func(b *nested.Builder, v *vector.Vector, row int) error { return p.Parse(b, v.Bytes(row)) }
	case t.Kind == types.KindJSONB:
		return func(b *nested.Builder, v *vector.Vector, row int) error {
			b.Buf = append(b.Buf, v.Bytes(row)...)
			return nil
		}
	case t.Kind == types.KindBool:
		return func(b *nested.Builder, v *vector.Vector, row int) error {
			jsonb.AppendBool(b, v.Words[row] != 0)
			return nil
		}
	}
	var text []byte
	printer, isNumber := TextPrinter(t, env), t.Kind >= types.KindInt2 && t.Kind <= types.KindNumeric
	return func(b *nested.Builder, v *vector.Vector, row int) error {
		text = printer(text[:0], v, row)
		switch {
		case isNumber && text[len(text)-1] <= '9': // NaN and Infinity are strings.
			return jsonb.AppendNumber(b, text)
		case t.Kind == types.KindTimestamp || t.Kind == types.KindTimestampTZ:
			text = respellAsISO(text)
		}
		jsonb.String.Begin(b)
		b.Buf = append(b.Buf, text...)
		return nil
	}
}

// respellAsISO gives a printed timestamp its T, and its zone minutes.
func respellAsISO(text []byte) []byte {
	space := bytes.IndexByte(text, ' ')
	if space < 0 {
		return text
	}
	text[space] = 'T'
	end := len(bytes.TrimSuffix(text, []byte(" BC")))
	if sign := text[end-len("+00")]; sign == '+' || sign == '-' {
		return slices.Insert(text, end, ':', '0', '0')
	}
	return text
}

func containerWriter(t types.Type, env *types.Env) JSONWriter {
	var elements vector.Vector
	write, kind := NewJSONWriter(t.Element(), env), jsonb.Array
	if t.Kind.IsMap() {
		kind = jsonb.Object
	}
	return func(b *nested.Builder, v *vector.Vector, row int) error {
		Unpack(&elements, t, v.Bytes(row))
		mark, pairs := kind.Begin(b), nested.Open(v.Bytes(row))
		for i := range elements.Len {
			if kind == jsonb.Object {
				b.Add(pairs.At(2 * i))
			}
			if err := write(b, &elements, i); err != nil {
				return err
			}
			b.End()
		}
		b.Close(mark)
		return nil
	}
}

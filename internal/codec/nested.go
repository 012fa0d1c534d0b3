package codec

import (
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/jsonb"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// jsonbWireVersion precedes the text in the binary format of jsonb. Maps travel as jsonb.
const jsonbWireVersion = 1

// nestedParser reads arrays, maps, json and jsonb.
type nestedParser struct {
	env  *types.Env
	json jsonb.Parser
	// built is the result, and parts what it is made from: the text or bytes of each element.
	built, parts    nested.Builder
	texts, elements vector.Vector
}

func parseNested(in, out *vector.Vector, env *types.Env, binary bool) (badRow int, err error) {
	p := &nestedParser{env: env}
	parse := p.text
	if binary {
		parse = p.binary
	}
	for row := range in.Len {
		if in.IsNull(row) {
			continue
		}
		if err := parse(in.Bytes(row), out, row); err != nil {
			return row, err
		}
	}
	return 0, nil
}

func (p *nestedParser) text(text []byte, out *vector.Vector, row int) error {
	switch kind := out.Type.Kind; {
	case len(text) > nested.MaxBytes:
		return nested.ErrTooLarge
	case kind == types.KindJSON:
		out.SetBytes(row, text)
		return p.json.Validate(text)
	case kind.IsArray():
		if err := splitArray(&p.parts, text); err != nil {
			return err
		}
		return p.fromParts(ParseText, out, row)
	}
	p.parts.Reset()
	if err := p.json.Parse(&p.parts, text); err != nil {
		return err
	}
	if out.Type.Kind == types.KindJSONB {
		return SetBuilt(out, row, &p.parts)
	}
	object, err := p.parts.Result()
	if err != nil {
		return err
	}
	return p.mapOf(object, out, row)
}

func (p *nestedParser) binary(b []byte, out *vector.Vector, row int) error {
	switch kind := out.Type.Kind; {
	case kind.IsArray():
		if err := splitBinaryArray(&p.parts, b, kind.Scalar()); err != nil {
			return err
		}
		return p.fromParts(ParseBinary, out, row)
	case kind == types.KindJSON:
	case len(b) == 0:
		return errBinaryShort
	case b[0] != jsonbWireVersion:
		return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "unsupported jsonb version number %d", b[0])
	default:
		b = b[1:]
	}
	if _, err := CheckUTF8(b); err != nil {
		return err
	}
	return p.text(b, out, row)
}

type vectorParser func(in, out *vector.Vector, env *types.Env) (int, error)

func (p *nestedParser) fromParts(parse vectorParser, out *vector.Vector, row int) error {
	parts, err := p.parts.Result()
	if err != nil {
		return err
	}
	Unpack(&p.texts, types.ArrayOf(types.Text), parts)
	return p.fromTexts(parse, nil, out, row)
}

func (p *nestedParser) fromTexts(parse vectorParser, keyed []byte, out *vector.Vector, row int) error {
	p.elements.Reset(out.Type.DeclaredElement(), p.texts.Len)
	if _, err := parse(&p.texts, &p.elements, p.env); err != nil {
		return err
	}
	return Pack(out, row, &p.built, &p.elements, keyed)
}

// mapOf reads each value of an object from the text that ->> gives.
func (p *nestedParser) mapOf(object jsonb.Value, out *vector.Vector, row int) error {
	if object.Kind() != jsonb.Object {
		return sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", object.Kind(), out.Type)
	}
	pairs := object.Items()
	p.texts.Reset(types.Text, pairs.Len()/2)
	for i := range p.texts.Len {
		if value := jsonb.Value(pairs.At(2*i + 1)); value.Kind() == jsonb.Null {
			p.texts.SetNull(i)
		} else {
			p.built.Buf = value.AppendUnquoted(p.built.Buf[:0])
			p.texts.SetBytes(i, p.built.Buf)
		}
	}
	return p.fromTexts(ParseText, object.Body(), out, row)
}

// MapParser returns a function that writes a row of a vector of maps from a jsonb object.
func MapParser(env *types.Env) func(object jsonb.Value, out *vector.Vector, row int) error {
	return (&nestedParser{env: env}).mapOf
}

func nestedTextPrinter(t types.Type, env *types.Env) Printer {
	switch {
	case t.Kind == types.KindJSON:
		return stringPrinter(t)
	case t.Kind == types.KindJSONB:
		return func(dst []byte, v *vector.Vector, row int) []byte { return jsonb.Value(v.Bytes(row)).AppendText(dst) }
	case t.Kind.IsArray():
		return arrayTextPrinter(t, env)
	}
	var b nested.Builder
	write := NewJSONWriter(t, env)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		b.Reset()
		err := write(&b, v, row)
		if err == nil {
			_, err = b.Result()
		}
		if err != nil {
			panic(err)
		}
		return jsonb.Value(b.Buf).AppendText(dst)
	}
}

func nestedBinaryPrinter(t types.Type, env *types.Env) Printer {
	if t.Kind.IsArray() {
		return arrayBinaryPrinter(t, env)
	}
	text := nestedTextPrinter(t, env)
	if t.Kind == types.KindJSON {
		return text
	}
	return func(dst []byte, v *vector.Vector, row int) []byte { return text(append(dst, jsonbWireVersion), v, row) }
}

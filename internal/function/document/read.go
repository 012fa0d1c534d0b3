// Package document has the functions and operators of json and jsonb.
package document

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/jsonb"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

type (
	vectors = []*vector.Vector
	prepare = func(*function.Call) (function.Kernel, error)
)

var textArray = types.ArrayOf(types.Text)

// form is json or jsonb, and how a part of such a value is found. Nil is a part that is absent.
type form interface {
	field(v, key []byte) []byte
	element(v []byte, i int) []byte
	step(v, step []byte) []byte
	kind(v []byte) jsonb.Kind
	length(array []byte) int
	appendUnquoted(dst, v []byte) []byte
	// root is a whole value as a part. It refuses one of which no part can be taken.
	root(v []byte) ([]byte, error)
}

type stored struct{}

func (stored) field(v, key []byte) []byte          { return jsonb.Value(v).Field(key) }
func (stored) step(v, step []byte) []byte          { return jsonb.Value(v).Step(step) }
func (stored) kind(v []byte) jsonb.Kind            { return jsonb.Value(v).Kind() }
func (stored) appendUnquoted(dst, v []byte) []byte { return jsonb.Value(v).AppendUnquoted(dst) }
func (stored) root(v []byte) ([]byte, error)       { return v, nil }

func (stored) element(v []byte, i int) []byte {
	if jsonb.Value(v).Kind() < jsonb.Array && (i == 0 || i == -1) { // PostgreSQL stores a scalar as an array of one.
		return v
	}
	return jsonb.Value(v).Element(i)
}

func (stored) length(array []byte) int {
	items := jsonb.Value(array).Items()
	return items.Len()
}

func formOf(t types.Type) form {
	if t.Kind == types.KindJSON {
		return new(written)
	}
	return stored{}
}

func init() {
	for _, t := range []types.Type{types.JSON, types.JSONB} {
		prefix, total := t.Kind.CatalogName(), t == types.JSONB
		for _, r := range []struct {
			arrow, suffix, doc string
			result             types.Type
		}{{">", "", ".", t}, {">>", "_text", ", as text.", types.Text}} {
			const docPart, docPath = "An object's field, or an array's element from 0 or from the end", "The part at a path of keys and indexes"
			function.Define("-"+r.arrow, docPart+r.doc, extract(byKey), r.result, t, types.Text).Total = total
			function.Define("-"+r.arrow, docPart+r.doc, extract(byIndex), r.result, t, types.Int4).Total = total
			function.Define("#"+r.arrow, docPath+r.doc, extract(byPath), r.result, t, textArray).Total = total
			f := function.Define(prefix+"_extract_path"+r.suffix, docPath+r.doc, extract(bySteps), r.result, t, types.Text)
			f.Variadic, f.Total = true, total
		}
		function.Define(prefix+"_typeof", "The name of the outermost value's JSON type.", typeOf, types.Text, t).Total = true
		function.Define(prefix+"_array_length", "The number of an array's elements.", arrayLength, types.Int4, t)
	}

	test("@>", "Whether the first value contains the second.", types.JSONB, jsonbContains)
	test("<@", "Whether the second value contains the first.", types.JSONB, func(a, b []byte) bool { return jsonbContains(b, a) })
	test("?", "Whether a string is a key or an element at the top.", types.Text, func(v, s []byte) bool { return jsonb.Value(v).Has(s) })
	test("?|", "Whether any of the strings is a key or an element at the top.", textArray, func(v, keys []byte) bool { return someKey(v, keys, true) })
	test("?&", "Whether all of the strings are keys or elements at the top.", textArray, func(v, keys []byte) bool { return !someKey(v, keys, false) })

	defineRows("jsonb_array_elements", "A row for each element of an array.", "value", jsonb.Array, types.JSONB)
	defineRows("jsonb_array_elements_text", "A row for each element of an array, as text.", "value", jsonb.Array, types.Text)
	defineRows("jsonb_object_keys", "A row for each key of an object.", "", jsonb.Object, types.Text)
}

type finder func(f form, v []byte, args vectors, row int) []byte

func byKey(f form, v []byte, args vectors, row int) []byte { return f.field(v, args[1].Bytes(row)) }

func byIndex(f form, v []byte, args vectors, row int) []byte {
	return f.element(v, int(args[1].Words[row]))
}

func byPath(f form, v []byte, args vectors, row int) []byte {
	for path, i := nested.Open(args[1].Bytes(row)), 0; i < path.Len() && v != nil; i++ {
		if path.At(i) == nil {
			return nil
		}
		v = f.step(v, path.At(i))
	}
	return v
}

func bySteps(f form, v []byte, args vectors, row int) []byte {
	for i := 1; i < len(args) && v != nil; i++ {
		v = f.step(v, args[i].Bytes(row))
	}
	return v
}

func extract(find finder) prepare {
	return func(call *function.Call) (function.Kernel, error) {
		var text []byte
		f, asText := formOf(call.Args[0]), call.Result.Kind == types.KindText
		return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
			v, err := f.root(args[0].Bytes(row))
			if err != nil {
				return err
			}
			switch part := find(f, v, args, row); {
			case part == nil || asText && f.kind(part) == jsonb.Null:
				out.SetNull(row)
			case asText:
				text = f.appendUnquoted(text[:0], part)
				out.SetBytes(row, text)
			default:
				out.SetBytes(row, part)
			}
			return nil
		}), nil
	}
}

func typeOf(call *function.Call) (function.Kernel, error) {
	f := formOf(call.Args[0])
	return function.Appending(func(dst []byte, args vectors, row int) ([]byte, error) {
		return append(dst, f.kind(args[0].Bytes(row)).String()...), nil
	}), nil
}

func arrayLength(call *function.Call) (function.Kernel, error) {
	f := formOf(call.Args[0])
	return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
		v := args[0].Bytes(row)
		if kind := f.kind(v); kind != jsonb.Array {
			return invalid("cannot get array length of %s", describe(kind))
		}
		out.Words[row] = int64(f.length(v))
		return nil
	}), nil
}

func invalid(format string, args ...any) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func describe(kind jsonb.Kind) string {
	if kind < jsonb.Array {
		return "a scalar"
	}
	return "an " + kind.String()
}

func test(name, doc string, right types.Type, holds func(v, right []byte) bool) {
	function.Define(name, doc, function.Stateless(function.EachRow(func(args vectors, out *vector.Vector, row int) error {
		out.Words[row] = types.BoolValue(holds(args[0].Bytes(row), args[1].Bytes(row))).Word
		return nil
	})), types.Bool, types.JSONB, right).Total = true
}

func jsonbContains(whole, part []byte) bool { return jsonb.Value(whole).Contains(part) }

// someKey reports whether one of an array's strings is present in v or, if not present, absent.
func someKey(v jsonb.Value, array []byte, present bool) bool {
	for keys, i := nested.Open(array), 0; i < keys.Len(); i++ {
		if key := keys.At(i); key != nil && v.Has(key) == present {
			return true
		}
	}
	return false
}

// parts is the set of an array's elements or an object's keys.
type parts struct {
	items nested.List
	keys  bool
}

func defineRows(name, doc, column string, kind jsonb.Kind, result types.Type) {
	function.Register(&function.Func{
		Name: name, Doc: doc, Column: column, Args: []types.Type{types.JSONB}, Result: result,
		Rows: func(_ *function.Call, args []types.Value) (function.Set, error) {
			v := jsonb.Value(args[0].Bytes)
			if v.Kind() != kind {
				return nil, invalid("cannot call %s on %s", name, describe(v.Kind()))
			}
			return &parts{v.Items(), kind == jsonb.Object}, nil
		},
	})
}

func (p *parts) Len() int64 {
	if p.keys {
		return int64(p.items.Len() / 2)
	}
	return int64(p.items.Len())
}

func (p *parts) Fill(from int64, out *vector.Vector) error {
	var text []byte
	for row := range out.Len {
		i := int(from) + row
		switch v := jsonb.Value(p.items.At(i)); {
		case p.keys:
			out.SetBytes(row, p.items.At(2*i))
		case out.Type.Kind == types.KindJSONB:
			out.SetBytes(row, v)
		case v.Kind() == jsonb.Null:
			out.SetNull(row)
		default:
			text = v.AppendUnquoted(text[:0])
			out.SetBytes(row, text)
		}
	}
	return nil
}

package document

import (
	"bytes"
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/jsonb"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	function.Define("to_jsonb", "A value as jsonb.", func(call *function.Call) (function.Kernel, error) {
		return cast.ToJSONB(call.Args[0], call.Env), nil
	}, types.JSONB, types.Unknown)
	for kind, doc := range map[jsonb.Kind]string{jsonb.Array: "An array of the values.", jsonb.Object: "An object of keys and values in turn."} {
		function.Define("jsonb_build_"+kind.String(), doc, construct(kind), types.JSONB)
		f := function.Define("jsonb_build_"+kind.String(), doc, construct(kind), types.JSONB, types.Unknown)
		f.Variadic, f.CalledOnNull = true, true
	}
	function.Define("||", "Two objects merged, or else the values as arrays end to end.", building(concatenate), types.JSONB, types.JSONB, types.JSONB)
	const docWithout = "The value without the keys, or the strings of an array, that are given."
	function.Define("-", docWithout, building(withoutKeys), types.JSONB, types.JSONB, types.Text)
	function.Define("-", docWithout, building(withoutKeys), types.JSONB, types.JSONB, textArray)
	function.Define("-", "An array without the element at an index.", building(withoutElement), types.JSONB, types.JSONB, types.Int4)
	const docSet = "The value with the part at a path replaced or, unless the last argument is false, added."
	function.Define("jsonb_set", docSet, building(set), types.JSONB, types.JSONB, textArray, types.JSONB)
	function.Define("jsonb_set", docSet, building(set), types.JSONB, types.JSONB, textArray, types.JSONB, types.Bool)
}

// building makes each row the value that f appends.
func building(f func(b *nested.Builder, args vectors, row int) error) prepare {
	return func(*function.Call) (function.Kernel, error) {
		var b nested.Builder
		return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
			b.Reset()
			if err := f(&b, args, row); err != nil {
				return err
			}
			if err := codec.SetBuilt(out, row, &b); err != nil {
				return err
			}
			return jsonb.Value(b.Buf).CheckDepth()
		}), nil
	}
}

func finish(b *nested.Builder, kind jsonb.Kind, mark nested.Mark) {
	if kind == jsonb.Object {
		b.ClosePairs(mark)
	} else {
		b.Close(mark)
	}
}

func construct(kind jsonb.Kind) prepare {
	return func(call *function.Call) (function.Kernel, error) {
		writers := make([]codec.JSONWriter, len(call.Args))
		for i, t := range call.Args {
			writers[i] = codec.NewJSONWriter(t, call.Env)
		}
		var key nested.Builder
		return building(func(b *nested.Builder, args vectors, row int) (err error) {
			if kind == jsonb.Object && len(args)%2 != 0 {
				return invalid("argument list must have even number of elements")
			}
			mark := kind.Begin(b)
			for i, arg := range args {
				switch {
				case kind == jsonb.Array || i%2 == 1:
					err = writers[i](b, arg, row)
				case arg.IsNull(row):
					err = invalid("argument %d: key must not be null", i+1)
				case arg.Type.Kind.IsNested():
					err = invalid("key value must be scalar, not array, composite, or json")
				case arg.Type.Layout() == types.LayoutFloat64: // As a key a float keeps its exponent.
					b.Buf = codec.TextPrinter(arg.Type, call.Env)(b.Buf, arg, row)
				default:
					key.Reset()
					err = writers[i](&key, arg, row)
					b.Buf = jsonb.Value(key.Buf).AppendUnquoted(b.Buf)
				}
				if err != nil {
					return err
				}
				b.End()
			}
			finish(b, kind, mark)
			return nil
		})(call)
	}
}

func concatenate(b *nested.Builder, args vectors, row int) error {
	values, kind := [...]jsonb.Value{args[0].Bytes(row), args[1].Bytes(row)}, jsonb.Array
	if values[0].Kind() == jsonb.Object && values[1].Kind() == jsonb.Object {
		kind = jsonb.Object
	}
	mark := kind.Begin(b)
	for _, v := range values {
		if v.Kind() != kind {
			b.Add(v)
			continue
		}
		items := v.Items()
		b.AddRange(&items, 0, items.Len())
	}
	finish(b, kind, mark)
	return nil
}

func withoutKeys(b *nested.Builder, args vectors, row int) error {
	v, keys := jsonb.Value(args[0].Bytes(row)), [][]byte{args[1].Bytes(row)}
	if v.Kind() < jsonb.Array {
		return invalid("cannot delete from scalar")
	}
	if args[1].Type.Kind.IsArray() {
		list := nested.Open(keys[0])
		keys = keys[:0]
		for i := range list.Len() {
			if list.At(i) != nil {
				keys = append(keys, list.At(i))
			}
		}
		slices.SortFunc(keys, bytes.Compare)
	}
	kept := func(s []byte) bool {
		_, found := slices.BinarySearchFunc(keys, s, bytes.Compare)
		return !found
	}
	mark, items := v.Kind().Begin(b), v.Items()
	for i := 0; i < items.Len(); i++ {
		if item := jsonb.Value(items.At(i)); v.Kind() == jsonb.Object {
			if i++; kept(item) {
				b.AddRange(&items, i-1, i+1)
			}
		} else if item.Kind() != jsonb.String || kept(item.Body()) {
			b.Add(item)
		}
	}
	b.Close(mark)
	return nil
}

func withoutElement(b *nested.Builder, args vectors, row int) error {
	v, index := jsonb.Value(args[0].Bytes(row)), int(args[1].Words[row])
	if v.Kind() != jsonb.Array {
		return invalid("cannot delete from %s using integer index", describe(v.Kind()))
	}
	mark, items := jsonb.Array.Begin(b), v.Items()
	for i := range items.Len() {
		if i != index && i != index+items.Len() {
			b.Add(items.At(i))
		}
	}
	b.Close(mark)
	return nil
}

func set(b *nested.Builder, args vectors, row int) error {
	v := jsonb.Value(args[0].Bytes(row))
	s := setter{b: b, path: nested.Open(args[1].Bytes(row)), value: args[2].Bytes(row), create: len(args) < 4 || args[3].Words[row] != 0}
	if v.Kind() < jsonb.Array {
		return invalid("cannot set path in scalar")
	}
	if items := v.Items(); s.path.Len() == 0 || items.Len() == 0 && !s.create {
		b.Buf = append(b.Buf, v...)
		return nil
	}
	return s.within(v, 0)
}

type setter struct {
	b      *nested.Builder
	path   nested.List
	value  jsonb.Value
	create bool
}

// within appends v, changed at the steps of the path from level on.
func (s *setter) within(v jsonb.Value, level int) error {
	b := s.b
	if level == s.path.Len() {
		b.Buf = append(b.Buf, s.value...)
		return nil
	}
	step, kind := s.path.At(level), v.Kind()
	if step == nil {
		return sqlerr.New(sqlerr.NullValueNotAllowed, "path element at position %d is null", level+1)
	}
	if kind < jsonb.Array {
		b.Buf = append(b.Buf, v...)
		return nil
	}
	// The items [from, to) give way to the changed part. An object's new pair wins by coming last.
	mark, items, old := kind.Begin(b), v.Items(), v.Step(step)
	from, to := items.Len(), items.Len()
	if kind == jsonb.Array {
		index, ok := jsonb.Index(step)
		if !ok {
			return sqlerr.New(sqlerr.InvalidTextRepresentation, `path element at position %d is not an integer: "%s"`, level+1, step)
		}
		if index < 0 {
			index += items.Len()
		}
		from, to = min(max(index, 0), from), min(max(index+1, 0), to)
	}
	b.AddRange(&items, 0, from)
	if old != nil || s.create && level+1 == s.path.Len() {
		if kind == jsonb.Object {
			b.Add(step)
		}
		if err := s.within(old, level+1); err != nil {
			return err
		}
		b.End()
	}
	b.AddRange(&items, to, items.Len())
	finish(b, kind, mark)
	return nil
}

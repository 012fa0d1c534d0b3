package container

import (
	"bytes"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// Construct is ARRAY[a, b], Subscript is a[i], and Slice is a[i:j].
var (
	Construct = syntax("array", building(func(b *nested.Builder, args vectors, _ *vector.Vector, row int) error {
		for _, arg := range args {
			codec.AddItem(b, arg, row)
		}
		return nil
	}), true, false)

	Subscript = syntax("array_element", eachRow(func(args vectors, out *vector.Vector, row int) {
		if list, i := nested.Open(args[0].Bytes(row)), int(args[1].Words[row]); i >= 1 && i <= list.Len() {
			lend(out, args[0], row, list.At(i-1))
		} else {
			out.SetNull(row)
		}
	}), false, true)

	Slice = syntax("array_slice", building(func(b *nested.Builder, args vectors, _ *vector.Vector, row int) error {
		list := listAt(args[0], row)
		b.AddRange(&list, max(int(args[1].Words[row]), 1)-1, min(int(args[2].Words[row]), list.Len()))
		return nil
	}), false, true)
)

func init() {
	function.Define("cardinality", "The number of elements.", eachRow(func(args vectors, out *vector.Vector, row int) {
		list := listAt(args[0], row)
		out.Words[row] = int64(list.Len())
	}), types.Int4, anyArray).Total = true
	const docEmpty = " NULL for an empty array."
	function.Define("array_length", "The length of a dimension."+docEmpty, dimension(true), types.Int4, anyArray, types.Int4).Total = true
	function.Define("array_upper", "The last subscript of a dimension."+docEmpty, dimension(true), types.Int4, anyArray, types.Int4).Total = true
	function.Define("array_lower", "The first subscript of a dimension."+docEmpty, dimension(false), types.Int4, anyArray, types.Int4).Total = true
	function.Define("array_ndims", "The number of dimensions."+docEmpty, dimension(false), types.Int4, anyArray).Total = true

	for name, args := range map[string][]types.Type{
		"array_cat": {anyArray, anyArray}, "array_append": {anyArray, anyElement}, "array_prepend": {anyElement, anyArray},
	} {
		defineJoin(name, args...)
	}
	defineJoin("||", anyArray, anyArray)
	defineJoin("||", anyArray, anyElement)
	defineJoin("||", anyElement, anyArray)

	const docText = "The elements with a separator between them. NULLs are left out, or spelled as the third argument."
	function.Define("array_to_string", docText, toString, types.Text, anyArray, types.Text).CalledOnNull = true
	function.Define("array_to_string", docText, toString, types.Text, anyArray, types.Text, types.Text).CalledOnNull = true
	const docSplit = "The parts between separators, or for a NULL separator the characters. Parts that equal the third argument are NULL."
	function.Define("string_to_array", docSplit, building(split), textArray, types.Text, types.Text).CalledOnNull = true
	function.Define("string_to_array", docSplit, building(split), textArray, types.Text, types.Text, types.Text).CalledOnNull = true

	function.Register(&function.Func{
		Name: "unnest", Doc: "A row for each element.", Args: []types.Type{anyArray}, Result: anyElement,
		Rows: func(_ *function.Call, args []types.Value) (function.Set, error) {
			return &elements{nested.Open([]byte(args[0].Bytes))}, nil
		},
	})
}

func dimension(length bool) prepare {
	return eachRow(func(args vectors, out *vector.Vector, row int) {
		switch list := listAt(args[0], row); {
		case list.Len() == 0 || len(args) > 1 && args[1].Words[row] != 1:
			out.SetNull(row)
		case length:
			out.Words[row] = int64(list.Len())
		default:
			out.Words[row] = 1
		}
	})
}

func defineJoin(name string, args ...types.Type) {
	f := function.Define(name, "Arrays or elements end to end. A NULL array adds nothing.", building(join), anyArray, args...)
	f.Compatible, f.CalledOnNull = true, true
}

func join(b *nested.Builder, args vectors, out *vector.Vector, row int) error {
	null := true
	for _, arg := range args {
		if !arg.Type.Kind.IsArray() {
			codec.AddItem(b, arg, row)
			null = false
			continue
		}
		list := listAt(arg, row)
		b.AddRange(&list, 0, list.Len())
		null = null && arg.IsNull(row)
	}
	if null {
		out.SetNull(row)
	}
	return nil
}

func toString(call *function.Call) (function.Kernel, error) {
	var items vector.Vector
	printer := codec.TextPrinter(call.Args[0].Element(), call.Env)
	write := function.Appending(func(dst []byte, args vectors, row int) ([]byte, error) {
		codec.Unpack(&items, call.Args[0], args[0].Bytes(row))
		var separator []byte
		for i := range items.Len {
			switch {
			case len(dst) > vector.MaxStringBytes:
				return dst, nil // Storing it fails.
			case !items.IsNull(i):
				dst = printer(append(dst, separator...), &items, i)
			case len(args) > 2 && !args[2].IsNull(row):
				dst = append(append(dst, separator...), args[2].Bytes(row)...)
			default:
				continue
			}
			separator = args[1].Bytes(row)
		}
		return dst, nil
	})
	return func(args vectors, out *vector.Vector) error {
		out.AddNulls(args[0].Nulls)
		out.AddNulls(args[1].Nulls)
		return write(args, out)
	}, nil
}

func split(b *nested.Builder, args vectors, out *vector.Vector, row int) error {
	if args[0].IsNull(row) {
		out.SetNull(row)
		return nil
	}
	add := func(part []byte) {
		if len(args) > 2 && !args[2].IsNull(row) && bytes.Equal(part, args[2].Bytes(row)) {
			part = nil
		}
		b.Add(part)
	}
	var separator []byte
	switch text := args[0].Bytes(row); {
	case len(text) == 0:
	case !args[1].IsNull(row) && len(args[1].Bytes(row)) == 0:
		add(text)
	default:
		if !args[1].IsNull(row) {
			separator = args[1].Bytes(row)
		}
		for part := range bytes.SplitSeq(text, separator) {
			add(part)
		}
	}
	return nil
}

type elements struct{ nested.List }

func (e *elements) Len() int64 { return int64(e.List.Len()) }

func (e *elements) Fill(from int64, out *vector.Vector) error {
	for row := range out.Len {
		codec.SetItem(out, row, e.At(int(from)+row))
	}
	return nil
}

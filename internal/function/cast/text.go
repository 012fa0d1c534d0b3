package cast

import (
	"bytes"
	"strconv"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func fromString(from types.Type, env *types.Env) function.Kernel {
	pad, in := toString(from, env, false), new(vector.Vector)
	return func(args []*vector.Vector, out *vector.Vector) error {
		// The rows to skip are out's NULLs, which include those that a CASE hides.
		in.Borrow(args[0])
		in.Nulls = out.Nulls
		// The padding of a char(n) is part of what is parsed.
		if from.Kind == types.KindChar && from.Width != 0 {
			in.Reset(types.Char, out.Len)
			in.Nulls = out.Nulls
			if err := pad(args, in); err != nil {
				return err
			}
		}
		_, err := codec.ParseText(in, out, env)
		return err
	}
}

func toString(from types.Type, env *types.Env, truncate bool) function.Kernel {
	printer := codec.TextPrinter(from, env)
	printRows := function.Appending(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
		if from == types.Bool {
			return strconv.AppendBool(dst, args[0].Words[row] != 0), nil
		}
		return printer(dst, args[0], row), nil
	})
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		switch {
		case from == types.Char:
			err = unpad(args, out)
		case isText(from) && (from.Kind != types.KindChar || out.Type != types.Char):
			err = relabel(args, out)
		default:
			err = printRows(args, out)
		}
		if err == nil {
			_, err = codec.FitStrings(out, out, truncate)
		}
		return err
	}
}

func unpad(args []*vector.Vector, out *vector.Vector) error {
	out.Data = args[0].Data
	for row, span := range args[0].Spans() {
		out.Spans()[row] = vector.NewSpan(span.Offset(), len(bytes.TrimRight(span.In(out.Data), " ")))
	}
	return nil
}

func integerToBytes(from types.Type, env *types.Env) function.Kernel {
	printer := codec.BinaryPrinter(from, env)
	return function.Appending(func(dst []byte, args []*vector.Vector, row int) ([]byte, error) {
		return printer(dst, args[0], row), nil
	})
}

var bytesToInteger = function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
	raw, size := args[0].Bytes(row), int(out.Type.Kind.Size())
	if len(raw) > size {
		return ErrOutOfRange(out.Type)
	}
	var word int64
	for _, b := range raw {
		word = word<<8 | int64(b)
	}
	out.Words[row] = word << (64 - 8*size) >> (64 - 8*size)
	return nil
})

package text

import (
	"strconv"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	const docJoin = "Two strings end to end. One of them may be a value of any type, which is cast to text."
	for _, t := range stringTypes {
		total("||", docJoin, function.Stateless(join), t, t, t)
	}
	total("||", docJoin, joinValues, types.Text, types.Text, types.Unknown).NoArrays = true
	total("||", docJoin, joinValues, types.Text, types.Unknown, types.Text).NoArrays = true
	for _, f := range []*function.Func{
		total("concat", "The values that are not NULL, end to end.", concat(false), types.Text, types.Unknown),
		total("concat_ws", "The values that are not NULL, with a separator between them.", concat(true), types.Text, types.Text, types.Unknown),
	} {
		f.Variadic, f.CalledOnNull = true, true
	}
}

func join(args vectors, out *vector.Vector) error {
	lefts, rights, results := args[0].Spans(), args[1].Spans(), out.Spans()
	size := 0
	for row := range results {
		if out.IsNull(row) {
			continue
		}
		n := lefts[row].Len() + rights[row].Len()
		if n > maxResultBytes {
			return errTooLong
		}
		results[row] = vector.NewSpan(size, n)
		size += n
	}
	data, leftData, rightData := out.GrowData(size), args[0].Data, args[1].Data
	for row, span := range results {
		if span.Len() > 0 {
			result := data[span.Offset():]
			copyAhead(result[copyAhead(result, leftData, lefts[row]):], rightData, rights[row])
		}
	}
	return nil
}

// copyAhead copies a string to the start of dst, and may overwrite what follows it there, because
// a move of fixed size needs no call.
func copyAhead(dst, data []byte, span vector.Span) int {
	const block = 16
	src := data[span.Offset():]
	if span.Len() > block || len(src) < block || len(dst) < block {
		return copy(dst, src[:span.Len()])
	}
	moved := [block]byte(src)
	*(*[block]byte)(dst) = moved
	return span.Len()
}

// castPrinter prints a value as its cast to text does.
func castPrinter(t types.Type, env *types.Env) codec.Printer {
	if t.Kind == types.KindBool {
		return func(dst []byte, v *vector.Vector, row int) []byte { return strconv.AppendBool(dst, v.Words[row] != 0) }
	}
	return codec.TextPrinter(t, env)
}

func joinValues(call *function.Call) (function.Kernel, error) {
	first, second := castPrinter(call.Args[0], call.Env), castPrinter(call.Args[1], call.Env)
	return function.Appending(func(dst []byte, args vectors, row int) ([]byte, error) {
		return second(first(dst, args[0], row), args[1], row), nil
	}), nil
}

func printersOf(call *function.Call) []codec.Printer {
	printers := make([]codec.Printer, len(call.Args))
	for i, t := range call.Args {
		printers[i] = codec.TextPrinter(t, call.Env)
	}
	return printers
}

// nullWithFirst makes a kernel that sees NULLs strict in its first argument.
func nullWithFirst(k function.Kernel) function.Kernel {
	return func(args vectors, out *vector.Vector) error {
		out.AddNulls(args[0].Nulls)
		return k(args, out)
	}
}

func concat(separated bool) preparer {
	return func(call *function.Call) (function.Kernel, error) {
		printers := printersOf(call)
		k := function.Appending(func(dst []byte, args vectors, row int) ([]byte, error) {
			var separator []byte
			for i, arg := range args {
				if separated && i == 0 || arg.IsNull(row) {
					continue
				}
				if dst = printers[i](append(dst, separator...), arg, row); len(dst) > maxResultBytes {
					return nil, errTooLong
				}
				if separated {
					separator = args[0].Bytes(row)
				}
			}
			return dst, nil
		})
		if separated {
			k = nullWithFirst(k)
		}
		return k, nil
	}
}

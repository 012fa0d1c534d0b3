package text

import (
	"bytes"
	"slices"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// The functions here return a part of their first argument, and copy nothing.
func init() {
	const docSubstring = "The part of a string that starts at a position, counting from 1, and may have a length."
	for _, t := range stringTypes {
		for _, name := range []string{"substring", "substr"} {
			total(name, docSubstring, substring(unitOf(t)), t, t, types.Int4)
			function.Define(name, docSubstring, substring(unitOf(t)), t, t, types.Int4, types.Int4).TotalFor = hasValidLength
		}
	}
	total("left", "The first n characters, or all but the last -n.", slicing(left), types.Text, types.Text, types.Int4)
	total("right", "The last n characters, or all but the first -n.", slicing(right), types.Text, types.Text, types.Int4)
	function.Define("split_part", "The nth field between separators, counting from the end if n is negative.",
		slicing(splitPart), types.Text, types.Text, types.Text, types.Int4)

	for _, f := range []struct {
		name, where string
		start, end  bool
	}{{"btrim", "both ends", true, true}, {"ltrim", "its start", true, false}, {"rtrim", "its end", false, true}} {
		doc := "A string without the given characters, or else spaces, at " + f.where + "."
		total(f.name, doc, trim(inChars, f.start, f.end), types.Text, types.Text)
		for _, t := range stringTypes {
			total(f.name, doc, trim(unitOf(t), f.start, f.end), t, t, t)
		}
	}
}

var (
	errNegativeLength = sqlerr.New(sqlerr.SubstringError, "negative substring length not allowed")
	errFieldZero      = sqlerr.New(sqlerr.InvalidParameterValue, "field position must not be zero")
)

func hasValidLength(call *function.Call) bool {
	return call.Consts[2] != nil && call.Consts[2].Word >= 0
}

func substring(u unit) preparer {
	return func(call *function.Call) (function.Kernel, error) {
		general, err := substringOfRows(u)(call)
		return func(args vectors, out *vector.Vector) error {
			last := args[len(args)-1]
			if out.Len == 0 || !args[1].Const || !last.Const || args[1].IsNull(0) || last.IsNull(0) ||
				last.Words[0] < 0 || u == inChars && !isDenseASCII(args[0]) {
				return general(args, out)
			}
			from, to := intAt(args[1], 0)-1, vector.MaxStringBytes
			if len(args) > 2 {
				to = max(from+intAt(last, 0), 0)
			}
			from, out.Data = max(from, 0), args[0].Data
			results := out.Spans()
			for row, span := range args[0].Spans() {
				start := min(from, span.Len())
				results[row] = vector.NewSpan(span.Offset()+start, min(to, span.Len())-start)
			}
			return nil
		}, err
	}
}

func substringOfRows(u unit) preparer {
	return slicing(func(s []byte, args vectors, row int) (from, to int, err error) {
		skipped := intAt(args[1], row) - 1
		from = u.head(s, skipped)
		if len(args) == 2 {
			return from, len(s), nil
		}
		length := intAt(args[2], row)
		if length < 0 {
			return 0, 0, errNegativeLength
		}
		return from, from + u.head(s[from:], length+min(skipped, 0)), nil
	})
}

func left(s []byte, args vectors, row int) (from, to int, err error) {
	n := intAt(args[1], row)
	if n < 0 {
		return 0, max(inChars.tail(s, -n), 0), nil
	}
	return 0, inChars.head(s, n), nil
}

func right(s []byte, args vectors, row int) (from, to int, err error) {
	n := intAt(args[1], row)
	if n < 0 {
		return inChars.head(s, -n), len(s), nil
	}
	return max(inChars.tail(s, n), 0), len(s), nil
}

func splitPart(s []byte, args vectors, row int) (from, to int, err error) {
	separator, n := args[1].Bytes(row), intAt(args[2], row)
	switch {
	case n == 0:
		return 0, 0, errFieldZero
	case len(separator) == 0 && (n == 1 || n == -1):
		return 0, len(s), nil
	case len(separator) == 0:
		return 0, 0, nil
	case n < 0: // Separators may overlap, so they are always found from the start.
		n += bytes.Count(s, separator) + 2
	}
	for ; n > 0; n-- {
		at := kernel.Index(s[from:], separator)
		switch {
		case n == 1 && at < 0:
			return from, len(s), nil
		case n == 1:
			return from, from + at, nil
		case at < 0:
			return 0, 0, nil
		}
		from += at + len(separator)
	}
	return 0, 0, nil
}

func trim(u unit, start, end bool) preparer {
	return slicing(func(s []byte, args vectors, row int) (from, to int, err error) {
		set := []byte{' '}
		if len(args) > 1 {
			set = args[1].Bytes(row)
		}
		if to = len(s); u == inBytes || len(set) == 1 {
			for end && to > 0 && slices.Contains(set, s[to-1]) {
				to--
			}
			for start && from < to && slices.Contains(set, s[from]) {
				from++
			}
			return from, to, nil
		}
		if end {
			to = len(bytes.TrimRight(s, string(set)))
		}
		if start {
			from = to - len(bytes.TrimLeft(s[:to], string(set)))
		}
		return from, to, nil
	})
}

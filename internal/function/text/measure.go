package text

import (
	"bytes"
	"math"
	"math/bits"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	const docLength, docBytes = "The number of characters in text.", "The number of bytes in a string."
	for _, name := range []string{"length", "char_length", "character_length"} {
		total(name, docLength, function.Stateless(charLength), types.Int4, types.Text)
		total(name, docLength, measuring(func(s []byte, _ vectors, _ int) int {
			return inChars.count(bytes.TrimRight(s, " "))
		}), types.Int4, types.Char)
	}
	total("length", docBytes, function.Stateless(byteLength), types.Int4, types.Bytea)
	total("octet_length", docBytes, measuring(func(s []byte, args vectors, _ int) int {
		return len(s) + padding(args[0].Type, s)
	}), types.Int4, types.Char)
	for _, t := range stringTypes {
		total("octet_length", docBytes, function.Stateless(byteLength), types.Int4, t)
		function.Define("bit_length", "The number of bits in a string.", eachRow(bitLength), types.Int4, t)
		total("position", docPosition, position(unitOf(t)), types.Int4, t, t)
	}
	total("strpos", docPosition, position(inChars), types.Int4, types.Text, types.Text)
	total("ascii", "The code point of the first character, or zero.", measuring(firstCodePoint), types.Int4, types.Text)
	total("bit_count", "The number of bits that are set.", measuring(bitCount), types.Int8, types.Bytea)
}

const docPosition = "Where a string first has another, counting from 1, or zero."

func byteLength(args vectors, out *vector.Vector) error {
	for row, span := range args[0].Spans() {
		out.Words[row] = int64(span.Len())
	}
	return nil
}

func charLength(args vectors, out *vector.Vector) error {
	spans, data := args[0].Spans(), args[0].Data
	if isDenseASCII(args[0]) {
		return byteLength(args, out)
	}
	for row, span := range spans {
		const worthACall = 32
		if s := span.In(data); len(s) >= worthACall && kernel.IsASCII(s) {
			out.Words[row] = int64(len(s))
		} else {
			out.Words[row] = int64(inChars.count(s))
		}
	}
	return nil
}

func bitLength(args vectors, out *vector.Vector, row int) error {
	if out.Words[row] = 8 * int64(len(args[0].Bytes(row))); out.Words[row] > math.MaxInt32 {
		return cast.ErrOutOfRange(types.Int4)
	}
	return nil
}

func position(u unit) preparer {
	return measuring(func(s []byte, args vectors, row int) int {
		at := kernel.Index(s, args[1].Bytes(row))
		if at < 0 {
			return 0
		}
		return u.count(s[:at]) + 1
	})
}

func firstCodePoint(s []byte, _ vectors, _ int) int {
	if len(s) == 0 {
		return 0
	}
	r, _ := utf8.DecodeRune(s)
	return int(r)
}

func bitCount(s []byte, _ vectors, _ int) (n int) {
	for _, b := range s {
		n += bits.OnesCount8(b)
	}
	return n
}

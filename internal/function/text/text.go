// Package text holds the functions and operators of text and bytea.
//
// The collation is C, so only ASCII letters have a case. Text is valid UTF-8, and its positions
// count characters; those of bytea count bytes. A char(n) is stored without its padding, which
// the few functions that PostgreSQL shows it to put back.
package text

import (
	"encoding/binary"
	"math/bits"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

type (
	vectors = []*vector.Vector
	// preparer makes one worker's kernel.
	preparer = func(*function.Call) (function.Kernel, error)
)

// maxResultBytes is PostgreSQL's limit on a value, less its header.
const maxResultBytes = vector.MaxStringBytes - 4

var errTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "requested length too large")

// stringTypes are the types that most functions have a signature for.
var stringTypes = []types.Type{types.Text, types.Bytea}

// total registers a function that fails only where memory, or the limit on a value, runs out.
func total(name, doc string, kernel preparer, result types.Type, args ...types.Type) *function.Func {
	f := function.Define(name, doc, kernel, result, args...)
	f.Total = true
	return f
}

func defineTest(name, doc string, test func(*function.Call) (function.Test, error), args ...types.Type) *function.Func {
	f := &function.Func{Name: name, Doc: doc, Test: test, Result: types.Bool, Args: args}
	function.Register(f)
	return f
}

func eachRow(f func(args vectors, out *vector.Vector, row int) error) preparer {
	return function.Stateless(function.EachRow(f))
}

// appending builds each result in scratch space.
func appending(f func(dst []byte, args vectors, row int) ([]byte, error)) preparer {
	return func(*function.Call) (function.Kernel, error) { return function.Appending(f), nil }
}

// slicing makes each result a range of the bytes of the first argument s, without copying them.
func slicing(f func(s []byte, args vectors, row int) (from, to int, err error)) preparer {
	return function.Stateless(func(args vectors, out *vector.Vector) error {
		out.Data = args[0].Data
		data, results := out.Data, out.Spans()
		for row, span := range args[0].Spans() {
			if out.IsNull(row) {
				continue
			}
			from, to, err := f(span.In(data), args, row)
			if err != nil {
				return err
			}
			results[row] = vector.NewSpan(span.Offset()+from, to-from)
		}
		return nil
	})
}

// measuring makes each result an integer that depends on the first argument s.
func measuring(f func(s []byte, args vectors, row int) int) preparer {
	return eachRow(func(args vectors, out *vector.Vector, row int) error {
		out.Words[row] = int64(f(args[0].Bytes(row), args, row))
		return nil
	})
}

func intAt(v *vector.Vector, row int) int { return int(v.Words[row]) }

// unit is what a string's positions count.
type unit bool

const inChars, inBytes unit = true, false

func unitOf(t types.Type) unit { return t.Kind != types.KindBytea }

const highBits = 0x8080808080808080

// charStarts counts the bytes of a word that begin a character.
func charStarts(word uint64) int { return 8 - bits.OnesCount64(word&^(word<<1)&highBits) }

// count is the length of s.
func (u unit) count(s []byte) (n int) {
	if u == inBytes {
		return len(s)
	}
	for ; len(s) >= 8; s = s[8:] {
		n += charStarts(binary.LittleEndian.Uint64(s))
	}
	for _, b := range s {
		if utf8.RuneStart(b) {
			n++
		}
	}
	return n
}

// head is the size in bytes of the first n units of s, or of all where it has fewer.
func (u unit) head(s []byte, n int) (at int) {
	if u == inBytes || n <= 0 || n >= len(s) {
		return max(min(n, len(s)), 0)
	}
	for ; n >= 8 && at+8 <= len(s); at += 8 {
		n -= charStarts(binary.LittleEndian.Uint64(s[at:]))
	}
	for ; at < len(s); at++ {
		if utf8.RuneStart(s[at]) {
			if n--; n < 0 {
				break
			}
		}
	}
	return at
}

// tail is the offset of the last n units of s, or -1 where it has fewer.
func (u unit) tail(s []byte, n int) int {
	if u == inBytes || n > len(s) {
		return max(len(s)-n, -1)
	}
	at := len(s)
	for n > 0 {
		if at--; at < 0 {
			break
		}
		if utf8.RuneStart(s[at]) {
			n--
		}
	}
	return at
}

// padding is the number of spaces that a value of type t is stored without.
func padding(t types.Type, s []byte) int {
	if t.Kind != types.KindChar || t.Width == 0 {
		return 0
	}
	return max(int(t.Width)-inChars.count(s), 0)
}

func appendSpaces(dst []byte, n int) []byte {
	const spaces = "                                "
	for ; n > 0; n -= len(spaces) {
		dst = append(dst, spaces[:min(n, len(spaces))]...)
	}
	return dst
}

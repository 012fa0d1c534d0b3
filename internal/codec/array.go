package codec

import (
	"bytes"
	"encoding/binary"
	"regexp"
	"strconv"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// Arrays have one dimension, which starts at 1.
var (
	ErrDimensions = sqlerr.Unsupported("an array of more than one dimension")
	errLowerBound = sqlerr.Unsupported("an array whose lower bound is not 1")
)

func trimSpaces(s []byte) []byte {
	for len(s) > 0 && isSpace(s[0]) {
		s = s[1:]
	}
	return s
}

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func isNullWord(s []byte) bool { return len(s) == 4 && bytes.EqualFold(s, []byte("null")) }

// boundsPattern matches what may precede an array's braces, such as [1:3]=.
var boundsPattern = regexp.MustCompile(`^\[(?:([-+]?\d+):)?([-+]?\d+)\][` + numeric.Spaces + `]*([=\[])`)

// splitArray builds the list of the texts of an array's elements.
func splitArray(b *nested.Builder, text []byte) error {
	malformed := func(detail string) error {
		return sqlerr.New(sqlerr.InvalidTextRepresentation, `malformed array literal: "%.200s"`, text).WithDetail("%s", detail)
	}
	s, declared := trimSpaces(text), -1
	if len(s) > 0 && s[0] == '[' {
		bounds := boundsPattern.FindSubmatch(s)
		switch {
		case bounds == nil:
			return malformed("The array's dimensions are not valid.")
		case bounds[3][0] == '[':
			return ErrDimensions
		case bounds[1] != nil && string(bounds[1]) != "1":
			return errLowerBound
		}
		if declared, _ = strconv.Atoi(string(bounds[2])); declared < 1 {
			return sqlerr.New(sqlerr.ArraySubscriptError, "upper bound cannot be less than lower bound")
		}
		s = trimSpaces(s[len(bounds[0]):])
	}
	if len(s) == 0 || s[0] != '{' {
		return malformed(`Array value must start with "{" or dimension information.`)
	}
	mark, count := b.Start(), 0
	if s = trimSpaces(s[1:]); len(s) > 0 && s[0] == '{' {
		return ErrDimensions
	}
	for more := len(s) == 0 || s[0] != '}'; more; count++ {
		var ok bool
		if s, ok = cutElement(b, s); !ok || len(s) == 0 || s[0] != ',' && s[0] != '}' {
			return malformed("Element " + strconv.Itoa(count+1) + " is missing, unfinished or incorrectly quoted.")
		}
		if more = s[0] == ','; more {
			s = trimSpaces(s[1:])
		}
	}
	switch {
	case len(trimSpaces(s[1:])) > 0:
		return malformed("Junk after closing right brace.")
	case declared >= 0 && declared != count:
		return malformed("Specified array dimensions do not match array contents.")
	}
	b.Close(mark)
	return nil
}

// cutElement adds the element at the start of s, and returns what follows it and its spaces.
func cutElement(b *nested.Builder, s []byte) (rest []byte, ok bool) {
	quoted, escaped, start := len(s) > 0 && s[0] == '"', false, len(b.Buf)
	if quoted {
		s = s[1:]
	}
	end := start // of the element without the spaces after it
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == '\\' && i+1 < len(s):
			i++
			b.Buf, end, escaped = append(b.Buf, s[i]), len(b.Buf)+1, true
		case c == '"' && quoted:
			b.End()
			return trimSpaces(s[i+1:]), true
		case !quoted && (c == ',' || c == '}' || c == '{' || c == '"'):
			if b.Buf = b.Buf[:end]; !escaped && isNullWord(b.Buf[start:]) {
				b.Buf = b.Buf[:start]
				b.Add(nil)
			} else {
				b.End()
			}
			return s[i:], end > start
		default:
			if b.Buf = append(b.Buf, c); !isSpace(c) {
				end = len(b.Buf)
			}
		}
	}
	return nil, false
}

func arrayTextPrinter(t types.Type, env *types.Env) Printer {
	var elements vector.Vector
	var text []byte
	printer := TextPrinter(t.Element(), env)
	return func(dst []byte, v *vector.Vector, row int) []byte {
		Unpack(&elements, t, v.Bytes(row))
		dst = append(dst, '{')
		for i := range elements.Len {
			if i > 0 {
				dst = append(dst, ',')
			}
			if elements.IsNull(i) {
				dst = append(dst, "NULL"...)
				continue
			}
			text = printer(text[:0], &elements, i)
			dst = appendQuotedElement(dst, text)
		}
		return append(dst, '}')
	}
}

func appendQuotedElement(dst, text []byte) []byte {
	plain := len(text) > 0 && !isNullWord(text)
	for _, c := range text {
		plain = plain && c != '"' && c != '\\' && c != '{' && c != '}' && c != ',' && !isSpace(c)
	}
	if plain {
		return append(dst, text...)
	}
	dst = append(dst, '"')
	for _, c := range text {
		if c == '"' || c == '\\' {
			dst = append(dst, '\\')
		}
		dst = append(dst, c)
	}
	return append(dst, '"')
}

// splitBinaryArray builds the list of an array's elements, each still in the binary format.
func splitBinaryArray(b *nested.Builder, s []byte, element types.Kind) error {
	short := false
	next := func() (n int) {
		if short = short || len(s) < 4; !short {
			n, s = int(int32(binary.BigEndian.Uint32(s))), s[4:]
		}
		return n
	}
	dimensions, flags, oid := next(), next(), next()
	count, lower := 0, 1
	if dimensions == 1 {
		count, lower = next(), next()
	}
	switch {
	case short:
		return errBinaryShort
	case dimensions < 0 || flags&^1 != 0 || count < 0:
		return errBinaryLong
	case uint32(oid) != element.OID():
		return sqlerr.New(sqlerr.DatatypeMismatch, "binary data has array element type %d instead of expected %d (%s)", oid, element.OID(), element)
	case dimensions > 1:
		return ErrDimensions
	case lower != 1 && count > 0:
		return errLowerBound
	}
	mark := b.Start()
	for range count {
		switch size := next(); {
		case short:
			return errBinaryShort
		case size < -1 || size > len(s):
			return errBinaryLong
		case size == -1:
			b.Add(nil)
		default:
			b.Add(s[:size])
			s = s[size:]
		}
	}
	b.Close(mark)
	return checkLength(s, 0)
}

func arrayBinaryPrinter(t types.Type, env *types.Env) Printer {
	var elements vector.Vector
	printer, put := BinaryPrinter(t.Element(), env), binary.BigEndian.AppendUint32
	return func(dst []byte, v *vector.Vector, row int) []byte {
		Unpack(&elements, t, v.Bytes(row))
		dst = put(put(put(dst, uint32(min(elements.Len, 1))), uint32(min(elements.Nulls.Count(), 1))), t.Kind.Scalar().OID())
		if elements.Len > 0 {
			dst = put(put(dst, uint32(elements.Len)), 1)
		}
		for i := range elements.Len {
			if dst = put(dst, ^uint32(0)); !elements.IsNull(i) {
				start := len(dst)
				dst = printer(dst, &elements, i)
				binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
			}
		}
		return dst
	}
}

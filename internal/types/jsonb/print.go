package jsonb

import (
	"fmt"
	"strings"

	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/types/numeric"
)

// AppendText appends the value as PostgreSQL prints it.
func (v Value) AppendText(dst []byte) []byte { return v.appendText(dst, len(dst)+maxTextBytes) }

// maxTextBytes stops the printing of a small value of huge numbers, such as many of 1e100000.
const maxTextBytes = 1 << 30

func (v Value) appendText(dst []byte, limit int) []byte {
	if len(dst) > limit {
		panic(nested.ErrTooLarge)
	}
	kind := v.Kind()
	switch kind {
	case Null:
		return append(dst, "null"...)
	case False:
		return append(dst, "false"...)
	case True:
		return append(dst, "true"...)
	case String:
		return appendQuoted(dst, v.Body())
	case Number:
		return numeric.Decode(v.Body()).AppendText(dst)
	}
	items := v.Items()
	dst = append(dst, "[{"[kind-Array])
	for i := 0; i < items.Len(); i++ {
		if i > 0 {
			dst = append(dst, ", "...)
		}
		if kind == Object {
			dst = append(appendQuoted(dst, items.At(i)), ": "...)
			i++
		}
		dst = Value(items.At(i)).appendText(dst, limit)
	}
	return append(dst, "]}"[kind-Array])
}

// AppendUnquoted is AppendText, but gives a string as it is.
func (v Value) AppendUnquoted(dst []byte) []byte {
	if v.Kind() == String {
		return append(dst, v.Body()...)
	}
	return v.AppendText(dst)
}

// appendQuoted escapes exactly what PostgreSQL does, and in its spelling.
func appendQuoted(dst, s []byte) []byte {
	dst = append(dst, '"')
	for _, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			dst = append(dst, c)
		} else if i := strings.IndexByte("\"\\\b\f\n\r\t", c); i >= 0 {
			dst = append(dst, '\\', `"\bfnrt`[i])
		} else {
			dst = fmt.Appendf(dst, `\u%04x`, c)
		}
	}
	return append(dst, '"')
}

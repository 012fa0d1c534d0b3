// Package codec reads and writes PostgreSQL's text and binary forms. It is the one parser and
// the one printer of each type: casts, loads, parameters and results all come here.
package codec

import (
	"bytes"
	"fmt"
	"math/bits"
	"unicode/utf8"
	"unsafe"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// Parse reads one value's text.
func Parse(t types.Type, text string, env *types.Env) (types.Value, error) {
	in, out := vector.Of(types.Text, types.BytesValue(text)), vector.New(t, 1)
	if _, err := CheckUTF8(in.Data); err != nil {
		return types.Null, err
	}
	if _, err := ParseText(in, out, env); err != nil {
		return types.Null, err
	}
	return out.Value(0), nil
}

// Format returns one value's text, or NULL.
func Format(t types.Type, v types.Value, env *types.Env) string {
	if v.Null {
		return "NULL"
	}
	return string(TextPrinter(t, env)(nil, vector.Of(t, v), 0))
}

// CheckUTF8 finds the first bytes that text cannot hold: invalid UTF-8, or NUL.
func CheckUTF8(b []byte) (badOffset int, err error) {
	if utf8.Valid(b) && bytes.IndexByte(b, 0) < 0 {
		return 0, nil
	}
	for {
		r, size := utf8.DecodeRune(b[badOffset:])
		if r == 0 || r == utf8.RuneError && size == 1 {
			break
		}
		badOffset += size
	}
	// The message shows as many bytes as the first one promises.
	promised := bits.LeadingZeros8(^b[badOffset])
	if promised < 2 || promised > utf8.UTFMax {
		promised = 1
	}
	shown := fmt.Sprintf("% #x", b[badOffset:min(badOffset+promised, len(b))])
	return badOffset, sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": %s`, shown)
}

// NumberAt reads a row of a flat vector of any numeric or integer type.
func NumberAt(v *vector.Vector, row int) numeric.Number {
	switch {
	case v.Type.Digits > types.MaxDigitsInt64:
		return numeric.New(v.Wides()[row], int(v.Type.Scale))
	case v.Type.Digits == 0 && v.Type.Kind == types.KindNumeric:
		return numeric.Decode(v.Bytes(row))
	}
	return numeric.New(types.Widen(v.Words[row]), int(v.Type.Scale))
}

// SetNumber writes a row of a numeric vector that was Reset, rounding and checking as its type asks.
func SetNumber(out *vector.Vector, row int, n numeric.Number) (err error) {
	if out.Type != types.Numeric {
		if n, err = n.Fit(out.Type); err != nil {
			return err
		}
	}
	switch {
	case out.Type.Digits > types.MaxDigitsInt64:
		out.Wides()[row] = n.Coefficient()
	case out.Type.Digits > 0:
		out.Words[row] = int64(n.Coefficient().Lo)
	default:
		var buf [24]byte
		out.SetBytes(row, n.Append(buf[:0]))
	}
	return nil
}

// NumberWriter writes rows of an unconstrained numeric vector, much faster than SetNumber.
// Nothing else may write to the vector until Close.
type NumberWriter struct {
	out   *vector.Vector
	spans []vector.Span
	data  []byte
	end   int
}

// NewNumberWriter makes room for every row of out.
func NewNumberWriter(out *vector.Vector) NumberWriter {
	end := len(out.Data)
	out.GrowData(out.Len * numeric.MaxFixedBytes)
	return NumberWriter{out, out.Spans(), out.Data, end}
}

// Put sets a row to coefficient / 10^scale, for a scale from 0 to 255.
func (w *NumberWriter) Put(row int, coefficient types.Int128, scale int) {
	size := numeric.PutFixed((*[numeric.MaxFixedBytes]byte)(w.data[w.end:]), coefficient, scale)
	w.spans[row] = vector.NewSpan(w.end, size)
	w.end += size
}

// Close gives back the room that was not needed.
func (w *NumberWriter) Close() { w.out.TruncateData(w.end) }

// borrowString views bytes as a string, for a callee that does not keep it.
func borrowString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

func errSyntax(k types.Kind, text []byte) error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, k, text)
}

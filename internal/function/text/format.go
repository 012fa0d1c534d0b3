package text

import (
	"bytes"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func init() {
	const doc = "A template with values in place of %s, %I (a quoted name) and %L (a quoted literal)."
	function.Define("format", doc, format, types.Text, types.Text).CalledOnNull = true
	f := function.Define("format", doc, format, types.Text, types.Text, types.Unknown)
	f.Variadic, f.CalledOnNull = true, true
}

const hintPercent = `For a single "%" use "%%".`

var (
	errUnterminated   = sqlerr.New(sqlerr.InvalidParameterValue, "unterminated format() type specifier").WithHint("%s", hintPercent)
	errTooFew         = sqlerr.New(sqlerr.InvalidParameterValue, "too few arguments for format()")
	errArgumentZero   = sqlerr.New(sqlerr.InvalidParameterValue, "format specifies argument 0, but arguments are numbered from 1")
	errWidthPosition  = sqlerr.New(sqlerr.InvalidParameterValue, `width argument position must be ended by "$"`)
	errNumberRange    = sqlerr.New(sqlerr.NumericValueOutOfRange, "number is out of range")
	errNullIdentifier = sqlerr.New(sqlerr.NullValueNotAllowed, "null values cannot be formatted as an SQL identifier")
)

// specifier is %[position$][-][width | *[widthPosition$]]verb. A position of zero is the next.
type specifier struct {
	position, width, widthPosition int
	leftAligned, widthIsArgument   bool
	verb                           rune
}

// scanNumber reads any digits at the start of a template, which must go on after them.
func scanNumber(template []byte) (n int, found bool, rest []byte, err error) {
	for ; len(template) > 0 && isDigit(template[0]); template = template[1:] {
		if n, found = n*10+int(template[0]-'0'), true; n > math.MaxInt32 {
			return 0, false, nil, errNumberRange
		}
	}
	if len(template) == 0 {
		err = errUnterminated
	}
	return n, found, template, err
}

// scanSpecifier reads what follows a %.
func scanSpecifier(template []byte) (s specifier, rest []byte, err error) {
	n, found, rest, err := scanNumber(template)
	if err != nil {
		return s, nil, err
	}
	if found && rest[0] == '$' {
		if n == 0 {
			return s, nil, errArgumentZero
		}
		s.position, rest, found = n, rest[1:], false
	}
	if !found {
		flagless := bytes.TrimLeft(rest, "-")
		s.leftAligned = len(flagless) < len(rest)
		rest, s.widthIsArgument = bytes.CutPrefix(flagless, []byte("*"))
		if n, found, rest, err = scanNumber(rest); err != nil {
			return s, nil, err
		}
	}
	switch {
	case !s.widthIsArgument || !found:
		s.width = n
	case rest[0] != '$':
		return s, nil, errWidthPosition
	case n == 0:
		return s, nil, errArgumentZero
	case len(rest) == 1:
		return s, nil, errUnterminated
	default:
		s.widthPosition, rest = n, rest[1:]
	}
	if s.verb, _ = utf8.DecodeRune(rest); s.verb != 's' && s.verb != 'I' && s.verb != 'L' {
		return s, nil, sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized format() type specifier "%c"`, s.verb).WithHint("%s", hintPercent)
	}
	return s, rest[1:], nil
}

// formatter is one worker's format().
type formatter struct {
	env           *types.Env
	printers      []codec.Printer
	value, quoted []byte
	// last is the argument that was used last.
	last int
}

func format(call *function.Call) (function.Kernel, error) {
	f := &formatter{env: call.Env, printers: printersOf(call)}
	return nullWithFirst(function.Appending(f.appendRow)), nil
}

func (f *formatter) appendRow(dst []byte, args vectors, row int) ([]byte, error) {
	f.last = 0
	for template := args[0].Bytes(row); ; {
		plain, rest, found := bytes.Cut(template, []byte("%"))
		if dst = append(dst, plain...); !found {
			return dst, nil
		}
		if template, found = bytes.CutPrefix(rest, []byte("%")); found {
			dst = append(dst, '%')
			continue
		}
		s, rest, err := scanSpecifier(template)
		if err != nil {
			return nil, err
		}
		if dst, err = f.appendField(dst, s, args, row); err != nil {
			return nil, err
		}
		template = rest
	}
}

// take prints an argument into f.value.
func (f *formatter) take(position int, args vectors, row int) (null bool, err error) {
	if f.last++; position > 0 {
		f.last = position
	}
	if f.last >= len(args) {
		return false, errTooFew
	}
	if f.value, null = f.value[:0], args[f.last].IsNull(row); !null {
		f.value = f.printers[f.last](f.value, args[f.last], row)
	}
	return null, nil
}

func (f *formatter) takeWidth(position int, args vectors, row int) (int, error) {
	if null, err := f.take(position, args, row); null || err != nil {
		return 0, err
	}
	width, err := strconv.ParseInt(string(f.value), 10, 32)
	if err != nil { // It may yet be an integer to SQL, which also words the error.
		var v types.Value
		v, err = codec.Parse(types.Int4, string(f.value), f.env)
		width = v.Word
	}
	return int(width), err
}

func (f *formatter) appendField(dst []byte, s specifier, args vectors, row int) (_ []byte, err error) {
	if s.widthIsArgument {
		if s.width, err = f.takeWidth(s.widthPosition, args, row); err != nil {
			return nil, err
		}
	}
	null, err := f.take(s.position, args, row)
	field := f.value
	switch {
	case err != nil:
		return nil, err
	case s.verb == 'I' && null:
		return nil, errNullIdentifier
	case s.width == math.MinInt32:
		return nil, errNumberRange
	case s.verb == 'I':
		f.quoted = appendIdentifier(f.quoted[:0], field)
		field = f.quoted
	case s.verb == 'L' && null:
		field = []byte("NULL")
	case s.verb == 'L':
		f.quoted = appendLiteral(f.quoted[:0], field)
		field = f.quoted
	}
	spaces := max(max(s.width, -s.width)-inChars.count(field), 0)
	if len(dst)+len(field)+spaces > maxResultBytes {
		return nil, errTooLong
	}
	if s.leftAligned || s.width < 0 {
		return appendSpaces(append(dst, field...), spaces), nil
	}
	return append(appendSpaces(dst, spaces), field...), nil
}

package codec

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// FitStrings makes out borrow the strings of in, which may be out itself, under the length of
// its type. A longer string is an error unless only spaces are too many or truncate is set.
func FitStrings(in, out *vector.Vector, truncate bool) (badRow int, err error) {
	copy(out.Words, in.Words)
	out.Data = in.Data
	width, padded := int(out.Type.Width), out.Type.Kind == types.KindChar
	if width == 0 {
		return 0, nil
	}
	spans, data := out.Spans(), out.Data
	for row, span := range spans {
		at, n := span.Offset(), span.Len()
		if n > width {
			s := span.In(data)
			n = 0
			for count := 0; count < width && n < len(s); count++ {
				_, size := utf8.DecodeRune(s[n:])
				n += size
			}
			if !truncate && len(bytes.TrimLeft(s[n:], " ")) > 0 && !out.IsNull(row) {
				return row, sqlerr.New(sqlerr.StringDataRightTruncation, "value too long for type %s", out.Type)
			}
		}
		for padded && n > 0 && data[at+n-1] == ' ' {
			n--
		}
		spans[row] = vector.NewSpan(at, n)
	}
	return 0, nil
}

// parseBytea reads the hex or the escape format.
func parseBytea(text []byte, out *vector.Vector, row int) (err error) {
	start := len(out.Data)
	value := out.GrowData(len(text))[:0]
	if digits, ok := bytes.CutPrefix(text, []byte(`\x`)); ok {
		value, err = AppendUnhexed(value, digits)
	} else {
		value, err = AppendUnescaped(value, text)
	}
	out.TruncateData(start + len(value))
	out.Spans()[row] = vector.NewSpan(start, len(value))
	return err
}

// AppendUnhexed reads pairs of digits, which white space may part.
func AppendUnhexed(dst, digits []byte) ([]byte, error) {
	for {
		before := len(dst)
		dst, _ = hex.AppendDecode(dst, digits) // What stopped it is examined next.
		digits = digits[2*(len(dst)-before):]
		if len(digits) == 0 {
			return dst, nil
		}
		if rest := bytes.TrimLeft(digits, " \t\r\n"); len(rest) < len(digits) {
			digits = rest
			continue
		}
		if bytes.ContainsAny(digits[:1], "0123456789abcdefABCDEF") {
			digits = digits[1:]
		}
		if len(digits) == 0 {
			return dst, sqlerr.New(sqlerr.InvalidParameterValue, "invalid hexadecimal data: odd number of digits")
		}
		bad, _ := utf8.DecodeRune(digits)
		return dst, sqlerr.New(sqlerr.InvalidParameterValue, `invalid hexadecimal digit: "%c"`, bad)
	}
}

// AppendUnescaped reads the escape format of bytea.
func AppendUnescaped(dst, text []byte) ([]byte, error) {
	for {
		plain, rest, escaped := bytes.Cut(text, []byte(`\`))
		if dst = append(dst, plain...); !escaped {
			return dst, nil
		}
		if len(rest) > 0 && rest[0] == '\\' {
			dst, text = append(dst, '\\'), rest[1:]
			continue
		}
		octal, err := strconv.ParseUint(borrowString(rest[:min(3, len(rest))]), 8, 8)
		if err != nil || len(rest) < 3 {
			return dst, sqlerr.New(sqlerr.InvalidTextRepresentation, "invalid input syntax for type bytea")
		}
		dst, text = append(dst, byte(octal)), rest[3:]
	}
}

// stringPrinter prints a string, which is the same in text and in binary.
func stringPrinter(t types.Type) Printer {
	if t.Kind != types.KindChar || t.Width == 0 {
		return func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, v.Bytes(row)...) }
	}
	return func(dst []byte, v *vector.Vector, row int) []byte {
		s := v.Bytes(row)
		dst = append(dst, s...)
		for range int(t.Width) - utf8.RuneCount(s) {
			dst = append(dst, ' ')
		}
		return dst
	}
}

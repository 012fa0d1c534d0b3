package text

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	function.Define("encode", "Bytes as text, in the format base64, hex or escape.", appending(encode), types.Text, types.Bytea, types.Text)
	function.Define("decode", "The bytes that text spells in the format base64, hex or escape.", appending(decode), types.Bytea, types.Text, types.Text)
	function.Define("convert_to", "The bytes of text in UTF-8.", slicing(convert), types.Bytea, types.Text, types.Text)
	function.Define("convert_from", "The text that bytes are in UTF-8.", slicing(convert), types.Text, types.Bytea, types.Text)
	for name, base := range map[string]int{"to_bin": 2, "to_oct": 8, "to_hex": 16} {
		for _, t := range []types.Type{types.Int4, types.Int8} {
			unused := 64 - 8*t.Kind.Size()
			total(name, "An integer's two's complement in base "+strconv.Itoa(base)+".", appending(func(dst []byte, args vectors, row int) ([]byte, error) {
				return strconv.AppendUint(dst, uint64(args[0].Words[row])<<unused>>unused, base), nil
			}), types.Text, t)
		}
	}
	function.Define("get_byte", "The byte at an offset.", eachRow(getBits(8)), types.Int4, types.Bytea, types.Int4)
	function.Define("get_bit", "The bit at an offset.", eachRow(getBits(1)), types.Int4, types.Bytea, types.Int8)
	function.Define("set_byte", "Bytes with the one at an offset changed.", eachRow(setBits(8)), types.Bytea, types.Bytea, types.Int4, types.Int4)
	function.Define("set_bit", "Bytes with the bit at an offset changed.", eachRow(setBits(1)), types.Bytea, types.Bytea, types.Int8, types.Int4)
}

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

func isNamed(name []byte, want string) bool {
	return len(name) == len(want) && bytes.EqualFold(name, []byte(want))
}

func encode(dst []byte, args vectors, row int) ([]byte, error) {
	switch s, name := args[0].Bytes(row), args[1].Bytes(row); {
	case isNamed(name, "hex"):
		return hex.AppendEncode(dst, s), nil
	case isNamed(name, "base64"):
		const lineBytes = 57 // MIME's 76 characters
		for ; len(s) >= lineBytes; s = s[lineBytes:] {
			dst = append(base64.StdEncoding.AppendEncode(dst, s[:lineBytes]), '\n')
		}
		return base64.StdEncoding.AppendEncode(dst, s), nil
	case isNamed(name, "escape"):
		for _, b := range s {
			switch {
			case b == 0 || b >= utf8.RuneSelf:
				dst = append(dst, '\\', '0'+b>>6, '0'+b>>3&7, '0'+b&7)
			case b == '\\':
				dst = append(dst, b, b)
			default:
				dst = append(dst, b)
			}
		}
		return dst, nil
	default:
		return nil, invalid(`unrecognized encoding: "%s"`, name)
	}
}

func decode(dst []byte, args vectors, row int) ([]byte, error) {
	switch s, name := args[0].Bytes(row), args[1].Bytes(row); {
	case isNamed(name, "hex"):
		return codec.AppendUnhexed(dst, s)
	case isNamed(name, "base64"):
		if decoded, err := base64.StdEncoding.AppendDecode(dst, s); err == nil {
			return decoded, nil
		}
		return appendFromLooseBase64(dst, s)
	case isNamed(name, "escape"):
		return codec.AppendUnescaped(dst, s)
	default:
		return nil, invalid(`unrecognized encoding: "%s"`, name)
	}
}

// appendFromLooseBase64 reads what the standard decoder refuses. PostgreSQL skips blanks, and
// reads on after padding, cutting each later group as short as the padded one.
func appendFromLooseBase64(dst, s []byte) ([]byte, error) {
	const alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"
	group, digits, groupBytes := 0, 0, 3
	for _, r := range string(s) {
		digit := strings.IndexRune(alphabet, r)
		switch {
		case strings.ContainsRune(" \t\r\n", r):
			continue
		case r == '=' && groupBytes == 3 && digits < 2:
			return nil, invalid(`unexpected "=" while decoding base64 sequence`)
		case r == '=' && groupBytes == 3:
			groupBytes = digits - 1
		case r != '=' && digit < 0:
			return nil, invalid(`invalid symbol "%c" found while decoding base64 sequence`, r)
		}
		group = group<<6 | max(digit, 0)
		if digits++; digits == 4 {
			dst = append(dst, []byte{byte(group >> 16), byte(group >> 8), byte(group)}[:groupBytes]...)
			group, digits = 0, 0
		}
	}
	if digits != 0 {
		return nil, invalid("invalid base64 end sequence").WithHint("Input data is missing padding, is truncated, or is otherwise corrupted.")
	}
	return dst, nil
}

func convert(s []byte, args vectors, row int) (from, to int, err error) {
	if name := args[1].Bytes(row); !isNamed(name, "utf8") && !isNamed(name, "utf-8") && !isNamed(name, "unicode") {
		return 0, 0, sqlerr.Unsupported(`encoding "%s"`, name)
	}
	_, err = codec.CheckUTF8(s)
	return 0, len(s), err
}

// locateBits finds a field of width bits, of which the first two arguments give the string and the
// number.
func locateBits(args vectors, row, width int) (offset, shift int, err error) {
	fields, n := 8*len(args[0].Bytes(row))/width, intAt(args[1], row)
	if n < 0 || n >= fields {
		return 0, 0, sqlerr.New(sqlerr.ArraySubscriptError, "index %d out of valid range, 0..%d", n, fields-1)
	}
	return n * width / 8, n * width % 8, nil
}

func getBits(width int) func(args vectors, out *vector.Vector, row int) error {
	return func(args vectors, out *vector.Vector, row int) error {
		offset, shift, err := locateBits(args, row, width)
		if err == nil {
			out.Words[row] = int64(args[0].Bytes(row)[offset]) >> shift & (1<<width - 1)
		}
		return err
	}
}

func setBits(width int) func(args vectors, out *vector.Vector, row int) error {
	return func(args vectors, out *vector.Vector, row int) error {
		offset, shift, err := locateBits(args, row, width)
		value := intAt(args[2], row)
		if err != nil {
			return err
		}
		if width == 1 && value&^1 != 0 {
			return invalid("new bit must be 0 or 1")
		}
		out.SetBytes(row, args[0].Bytes(row))
		changed := &out.Bytes(row)[offset]
		*changed = *changed&^byte((1<<width-1)<<shift) | byte(value<<shift)
		return nil
	}
}

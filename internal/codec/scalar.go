package codec

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
)

// parseBool reads any prefix of a truth word that no other has.
func parseBool(text []byte) (int64, error) {
	switch string(text) {
	case "t", "true":
		return 1, nil
	case "f", "false":
		return 0, nil
	}
	if s := borrowString(bytes.Trim(text, numeric.Spaces)); s != "" && s != "o" && s != "O" {
		for i, word := range [...]string{"false", "true", "0", "1", "no", "yes", "off", "on"} {
			if len(s) <= len(word) && strings.EqualFold(s, word[:len(s)]) {
				return int64(i & 1), nil
			}
		}
	}
	return 0, errSyntax(types.KindBool, text)
}

func parseInteger(text []byte, k types.Kind) (int64, error) {
	s, negative := numeric.CutSign(bytes.Trim(text, numeric.Spaces))
	s, base := numeric.CutBase(s)
	var buf [24]byte
	digits, rest := numeric.CutDigits(buf[:0], s, base)
	magnitude, err := strconv.ParseUint(borrowString(digits), base, 64)
	value, limit := int64(magnitude), uint64(MaxInteger(k))
	if negative {
		value, limit = -value, limit+1
	}
	switch {
	case len(digits) == 0 || len(rest) > 0 && magnitude/uint64(base) <= limit/uint64(base):
		return 0, errSyntax(k, text)
	case err != nil || magnitude > limit:
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type %s`, text, k)
	}
	return value, nil
}

func parseFloat(text []byte, k types.Kind) (float64, error) {
	trimmed := bytes.Trim(text, numeric.Spaces)
	unsigned, _ := numeric.CutSign(trimmed)
	s, exponentMarks := borrowString(trimmed), "eE"
	// C, whose syntax this is, lets a hexadecimal float omit its exponent and NaN have a sign.
	if len(unsigned) > 2 && unsigned[1]|0x20 == 'x' {
		if exponentMarks = "pP"; !strings.ContainsAny(s, exponentMarks) {
			s += "p0"
		}
	} else if len(unsigned) == 3 && bytes.EqualFold(unsigned, []byte("nan")) {
		return math.NaN(), nil
	}
	f, err := strconv.ParseFloat(s, 8*int(k.Size()))
	if errors.Is(err, strconv.ErrSyntax) || strings.IndexByte(s, '_') >= 0 {
		return 0, errSyntax(k, text)
	}
	if f == 0 {
		if mark := strings.IndexAny(s, exponentMarks); mark >= 0 {
			s = s[:mark]
		}
	}
	if err != nil || f == 0 && strings.Trim(s, "+-.0xX") != "" {
		return 0, sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, trimmed, k)
	}
	return f, nil
}

// parseUUID reads 32 hexadecimal digits, perhaps in braces, with a hyphen after any four.
func parseUUID(text []byte) (types.Int128, error) {
	s := text
	if len(s) > 1 && s[0] == '{' && s[len(s)-1] == '}' {
		s = s[1 : len(s)-1]
	}
	var raw [16]byte
	for at := 0; at < len(raw); at += 2 {
		if at > 0 && len(s) > 0 && s[0] == '-' {
			s = s[1:]
		}
		if n, _ := hex.Decode(raw[at:], s[:min(4, len(s))]); n != 2 {
			return types.Int128{}, errSyntax(types.KindUUID, text)
		}
		s = s[4:]
	}
	if len(s) > 0 {
		return types.Int128{}, errSyntax(types.KindUUID, text)
	}
	return UUIDOf(raw[:]), nil
}

// UUIDOf gives a uuid's 16 bytes the form that they have in a vector.
func UUIDOf(raw []byte) types.Int128 {
	return types.Int128{Hi: int64(binary.BigEndian.Uint64(raw)) ^ math.MinInt64, Lo: binary.BigEndian.Uint64(raw[8:])}
}

func appendRawUUID(dst []byte, u types.Int128) []byte {
	return binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(dst, uint64(u.Hi^math.MinInt64)), u.Lo)
}

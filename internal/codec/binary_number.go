package codec

import (
	"bytes"
	"encoding/binary"
	"strconv"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types/numeric"
)

// A numeric's binary form is 16-bit big-endian words:
//
//	| count of groups | weight | sign | scale | groups ... |
//
// Each group is a digit in base 10000, and the first counts 10000^weight.
const (
	numberHeaderBytes = 8
	groupDigits       = 4

	signPositive         = 0x0000
	signNegative         = 0x4000
	signNaN              = 0xc000
	signPositiveInfinity = 0xd000
	signNegativeInfinity = 0xf000
)

func errBinaryNumber(part string) error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, `invalid %s in external "numeric" value`, part)
}

func parseBinaryNumber(b []byte) (n numeric.Number, err error) {
	if len(b) < numberHeaderBytes {
		return n, errBinaryShort
	}
	word := func(i int) int { return int(binary.BigEndian.Uint16(b[2*i:])) }
	count, weight, sign, scale := word(0), int(int16(word(1))), word(2), word(3)
	if err := checkLength(b, numberHeaderBytes+2*count); err != nil {
		return n, err
	}
	var buf [64]byte
	text := append(buf[:0], "+0"...)
	switch sign {
	case signNaN:
		return numeric.NaN(), nil
	case signPositiveInfinity:
		return numeric.Infinity(1), nil
	case signNegativeInfinity:
		return numeric.Infinity(-1), nil
	case signNegative:
		text[0] = '-'
	case signPositive:
	default:
		return n, errBinaryNumber("sign")
	}
	if scale > numeric.MaxScale {
		return n, errBinaryNumber("scale")
	}
	for i := range count {
		g := word(numberHeaderBytes/2 + i)
		if g > 9999 {
			return n, errBinaryNumber("digit")
		}
		text = append(text, '0'+byte(g/1000), '0'+byte(g/100%10), '0'+byte(g/10%10), '0'+byte(g%10))
	}
	// Digits past the scale are cut, not rounded.
	exponent := groupDigits * (weight + 1 - count)
	if excess := -exponent - scale; excess > 0 {
		text, exponent = text[:max(len(text)-excess, len("+0"))], -scale
	}
	if n, err = numeric.Parse(strconv.AppendInt(append(text, 'e'), int64(exponent), 10)); err != nil {
		return n, err
	}
	return n.Round(scale, numeric.TowardZero)
}

// appendBinaryNumber appends n, given its text without a sign or leading zeros.
func appendBinaryNumber(dst []byte, n numeric.Number, text []byte) []byte {
	sign := signPositive
	switch {
	case n.IsNaN():
		sign, text = signNaN, nil
	case !n.IsFinite() && n.Sign() < 0:
		sign, text = signNegativeInfinity, nil
	case !n.IsFinite():
		sign, text = signPositiveInfinity, nil
	case n.Sign() < 0:
		sign = signNegative
	}
	whole, fraction, _ := bytes.Cut(text, []byte("."))
	digit := func(i int) uint16 {
		switch {
		case i < 0 || i >= len(whole)+len(fraction):
			return 0
		case i < len(whole):
			return uint16(whole[i] - '0')
		}
		return uint16(fraction[i-len(whole)] - '0')
	}
	header := len(dst)
	dst = append(dst, make([]byte, numberHeaderBytes)...)
	groups, end := len(dst), len(dst)
	weight := (len(whole)+groupDigits-1)/groupDigits - 1
	for i := len(whole) - groupDigits*(weight+1); i < len(whole)+len(fraction); i += groupDigits {
		group := digit(i)*1000 + digit(i+1)*100 + digit(i+2)*10 + digit(i+3)
		if group == 0 && len(dst) == groups {
			weight--
		} else if dst = binary.BigEndian.AppendUint16(dst, group); group != 0 {
			end = len(dst)
		}
	}
	if end == groups {
		weight = 0
	}
	for i, word := range [...]int{(end - groups) / 2, weight, sign, n.Scale()} {
		binary.BigEndian.PutUint16(dst[header+2*i:], uint16(word))
	}
	return dst[:end]
}

package numeric

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"strconv"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// Spaces are the characters that PostgreSQL ignores around a value.
const Spaces = " \t\n\r\v\f"

// Parse reads any of PostgreSQL's spellings of a numeric.
func Parse(text []byte) (Number, error) {
	s, negative := CutSign(bytes.Trim(text, Spaces))
	n, ok, err := parseUnsigned(s)
	switch {
	case ok:
	case bytes.EqualFold(s, []byte("infinity")) || bytes.EqualFold(s, []byte("inf")):
		n = Infinity(1)
	case bytes.EqualFold(bytes.Trim(text, Spaces), []byte("nan")):
		n = NaN()
	default:
		return n, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type numeric: "%s"`, string(text))
	}
	if negative {
		n = n.Neg()
	}
	return n, err
}

// CutSign removes a leading plus or minus.
func CutSign(s []byte) (rest []byte, negative bool) {
	if len(s) > 0 && (s[0] == '-' || s[0] == '+') {
		return s[1:], s[0] == '-'
	}
	return s, false
}

// CutBase removes a leading 0x, 0o or 0b, and the underscore that may follow it.
func CutBase(s []byte) (rest []byte, base int) {
	if len(s) > 2 && s[0] == '0' {
		if i := bytes.IndexByte([]byte("box"), s[1]|0x20); i >= 0 {
			return bytes.TrimPrefix(s[2:], []byte("_")), [...]int{2, 8, 16}[i]
		}
	}
	return s, 10
}

// CutDigits moves the leading digits of s to dst. Single underscores may part them.
func CutDigits(dst, s []byte, base int) (digits, rest []byte) {
	isDigit := func(i int) bool {
		return i < len(s) && (int(s[i]-'0') < min(base, 10) || base == 16 && s[i]|0x20-'a' < 6)
	}
	i := 0
	for ; isDigit(i); i++ {
		dst = append(dst, s[i])
		if isDigit(i+2) && s[i+1] == '_' {
			i++
		}
	}
	return dst, s[i:]
}

func parseUnsigned(s []byte) (n Number, wellFormed bool, err error) {
	var buf [48]byte
	s, base := CutBase(s)
	digits, s := CutDigits(buf[:0], s, base)
	scale := 0
	if base == 10 && len(s) > 0 && s[0] == '.' {
		whole := len(digits)
		digits, s = CutDigits(digits, s[1:], base)
		scale = len(digits) - whole
	}
	if base == 10 && len(digits) > 0 && len(s) > 0 && s[0]|0x20 == 'e' {
		rest, negative := CutSign(s[1:])
		var power []byte
		if power, s = CutDigits(nil, rest, base); len(power) == 0 {
			return n, false, nil
		}
		exponent, err := strconv.ParseInt(string(power), 10, 31)
		if err != nil {
			return n, true, ErrOverflow
		}
		if negative {
			exponent = -exponent
		}
		scale -= int(exponent)
	}
	if len(digits) == 0 || len(s) > 0 {
		return n, false, nil
	}
	n, err = fromDigits(digits, base, scale)
	return n, true, err
}

func fromDigits(digits []byte, base, scale int) (Number, error) {
	digits = bytes.TrimLeft(digits, "0")
	if len(digits) == 0 {
		return New(types.Int128{}, max(scale, 0)).checked()
	}
	// Refuse before converting, which takes more than linear time.
	if scale > MaxScale || float64(len(digits)-1-scale)*math.Log10(float64(base)) > MaxWholeDigits {
		return Number{}, ErrOverflow
	}
	if base == 10 && len(digits) <= types.MaxDigitsInt128 && scale >= 0 {
		var c types.Int128
		for _, digit := range digits {
			c = c.Mul(powers[1]).Add(types.Int128{Lo: uint64(digit - '0')})
		}
		return New(c, scale), nil
	}
	c, _ := new(big.Int).SetString(string(digits), base)
	return FromBig(c, scale).checked()
}

// appendDigits appends the magnitude of the coefficient.
func (n Number) appendDigits(dst []byte) []byte {
	if n.large != nil {
		return append(dst, n.Abs().large.String()...)
	}
	m := Magnitude(n.small)
	if m.Hi == 0 {
		return strconv.AppendUint(dst, m.Lo, 10)
	}
	// The low half is printed with a leading 1 to keep its zeros, which is then removed.
	const lowDigits = maxPow10Word - 1
	high, low := divWord(m, powers[lowDigits].Lo)
	dst = New(high, 0).appendDigits(dst)
	at := len(dst)
	return slices.Delete(strconv.AppendUint(dst, low+powers[lowDigits].Lo, 10), at, at+1)
}

// AppendText appends the number as PostgreSQL prints it.
func (n Number) AppendText(dst []byte) []byte {
	switch {
	case n.IsNaN():
		return append(dst, "NaN"...)
	case n.form == finite && n.large == nil && n.small.IsInt64() && n.scale <= MaxWordScale:
		return Word{int64(n.small.Lo), n.Scale()}.AppendText(dst)
	}
	if n.Sign() < 0 {
		dst = append(dst, '-')
	}
	if n.form != finite {
		return append(dst, "Infinity"...)
	}
	for range n.Scale() + 1 - n.digits() {
		dst = append(dst, '0')
	}
	if dst = n.appendDigits(dst); n.scale == 0 {
		return dst
	}
	return slices.Insert(dst, len(dst)-n.Scale(), '.')
}

func (n Number) String() string { return string(n.AppendText(nil)) }

// FromFloat converts a float, keeping the given count of significant digits.
func FromFloat(f float64, digits int) Number {
	var buf [32]byte
	n, _ := Parse(strconv.AppendFloat(buf[:0], f, 'g', digits, 64)) // Every float's text is in range.
	return n
}

// Float returns the nearest float of 32 or 64 bits, and reports whether n is within its range.
func (n Number) Float(bits int) (float64, bool) {
	// Both operands are exact, so the division rounds once.
	const exactCoefficient, exactScale = 1 << 53, 22
	if m := Magnitude(n.small); bits == 64 && n.form == finite && n.large == nil && m.Hi == 0 && m.Lo <= exactCoefficient && n.scale <= exactScale {
		return float64(int64(n.small.Lo)) / math.Pow10(n.Scale()), true
	}
	var buf [48]byte
	f, err := strconv.ParseFloat(string(n.AppendText(buf[:0])), bits)
	return f, err == nil && (f != 0 || n.Sign() == 0)
}

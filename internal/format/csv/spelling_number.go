package csv

import (
	"bytes"
	"math"
	"strconv"
	"strings"
)

// This file reads the ways in which people spell numbers, dates and times, so far as to tell
// them apart and to rewrite them in the form that package codec parses.

// decimalMarks are the two styles of number: 1,234.5 and 1.234,5.
var decimalMarks = [2]struct{ point, group byte }{{'.', ','}, {',', '.'}}

const (
	decimalPoint = iota
	decimalComma

	typographicMinus = "\u2212"
	// floatDigits is how many significant digits always survive a float64.
	floatDigits = 15
	// maxSignedDigits tells +15 from a telephone number.
	maxSignedDigits = 6
	// maxNumberBytes keeps long runs of digits, which are codes, as text.
	maxNumberBytes = 200
)

// numberTraits is what one style of number finds in a value.
type numberTraits uint8

const (
	notNumber numberTraits = 1 << iota
	// fractional has a decimal mark or an exponent, or is not finite.
	fractional
	// pastBigint is an integer that a bigint cannot hold.
	pastBigint
	// pastFloat would lose digits as a float64.
	pastFloat
	// respelt differs from the form that codec parses.
	respelt
	// spaced has spaces between thousands, which without decimals is as likely a code.
	spaced
)

func isDigit(b byte) bool { return b-'0' < 10 }

// cutDigits splits b after its leading digits.
func cutDigits(b []byte) (digits, rest []byte) {
	n := 0
	for n < len(b) && isDigit(b[n]) {
		n++
	}
	return b[:n], b[n:]
}

// readNumber appends the plain form of b, which is not empty, as read in the given style.
func readNumber(dst, b []byte, style int) ([]byte, numberTraits) {
	var traits numberTraits
	start, plus := len(dst), b[0] == '+'
	accounting := false // (2.50) and 2.50- are negative, but (2) and 2- could be anything.
	switch {
	case len(b) > maxNumberBytes:
		return dst, notNumber
	case plus || b[0] == '-':
		dst, b = append(dst, b[0]), b[1:]
	case b[0] == typographicMinus[0] && bytes.HasPrefix(b, []byte(typographicMinus)):
		dst, b, traits = append(dst, '-'), b[len(typographicMinus):], respelt
	case b[0] == '(' && b[len(b)-1] == ')':
		dst, b, traits, accounting = append(dst, '-'), b[1:len(b)-1], respelt, true
	case b[len(b)-1] == '-':
		dst, b, traits, accounting = append(dst, '-'), b[:len(b)-1], respelt, true
	}
	whole, rest := cutDigits(b)
	if len(whole) > 1 && whole[0] == '0' {
		return dst, notNumber // a code, such as 00501
	}
	if len(whole) == 0 && isNonFinite(b) {
		return append(dst, b...), traits | fractional
	}
	dst = append(dst, whole...)
	digits := len(whole)
	for grouped := digits > 0 && digits <= 3 && whole[0] != '0'; grouped && len(rest) > 3; {
		after, trait := cutGroupMark(rest, style)
		group, after := cutDigits(after)
		if grouped = trait != 0 && len(group) == 3; grouped {
			dst, rest, digits, traits = append(dst, group...), after, digits+3, traits|trait
		}
	}
	if plus && digits > maxSignedDigits {
		return dst, notNumber
	}
	if len(rest) > 1 && rest[0] == decimalMarks[style].point && isDigit(rest[1]) {
		var decimals []byte
		decimals, rest = cutDigits(rest[1:])
		dst, digits, traits = append(append(dst, '.'), decimals...), digits+len(decimals), traits|fractional
		if style == decimalComma {
			traits |= respelt
		}
	}
	if digits == 0 || accounting && traits&fractional == 0 || len(rest) > 0 && !isExponent(rest) {
		return dst, notNumber
	}
	if len(rest) > 0 {
		dst, traits = append(dst, rest...), traits|fractional
	}
	if digits > floatDigits || len(rest) > len("e-9") {
		traits |= rangeTraits(string(dst[start:]), traits&fractional != 0)
	}
	return dst, traits
}

func cutGroupMark(b []byte, style int) ([]byte, numberTraits) {
	if b[0] == decimalMarks[style].group {
		return b[1:], respelt
	}
	if b[0] != decimalMarks[style].point {
		for _, mark := range [...]string{" ", "\u00a0", "\u202f", "'", "\u2019"} {
			if rest, found := bytes.CutPrefix(b, []byte(mark)); found {
				return rest, respelt | spaced
			}
		}
	}
	return b, 0
}

func isNonFinite(b []byte) bool {
	return bytes.EqualFold(b, []byte("nan")) || bytes.EqualFold(b, []byte("inf")) || bytes.EqualFold(b, []byte("infinity"))
}

func isExponent(b []byte) bool {
	if len(b) < 2 || b[0]|0x20 != 'e' {
		return false
	}
	if b = b[1:]; b[0] == '+' || b[0] == '-' {
		b = b[1:]
	}
	digits, rest := cutDigits(b)
	return len(digits) > 0 && len(digits) <= 3 && len(rest) == 0
}

// rangeTraits says which types would damage a long number in plain form.
func rangeTraits(number string, hasFraction bool) numberTraits {
	if !hasFraction {
		n, err := strconv.ParseInt(number, 10, 64)
		if err != nil {
			return pastBigint | pastFloat
		} else if n > 1<<53 || n < -1<<53 {
			return pastFloat
		}
		return 0
	}
	f, _ := strconv.ParseFloat(number, 64)
	written := significantDigits(number)
	if math.IsInf(f, 0) || f == 0 && written != "" {
		return notNumber // a code, such as 12E456
	}
	// A float printed to any precision is still that float.
	if written != significantDigits(strconv.FormatFloat(f, 'e', -1, 64)) &&
		(len(written) > 17 || written != significantDigits(strconv.FormatFloat(f, 'e', len(written)-1, 64))) {
		return pastFloat
	}
	return 0
}

func significantDigits(number string) string {
	if e := strings.IndexAny(number, "eE"); e >= 0 {
		number = number[:e]
	}
	return strings.Trim(strings.Replace(number, ".", "", 1), "+-0")
}

package numeric

import "math/bits"

// Divisor divides by a constant with a multiplication, which is several times faster.
type Divisor struct {
	reciprocal uint64
	shift      uint
}

// NewDivisor prepares to divide by d, which is from 2 to 2^63.
func NewDivisor(d uint64) Divisor {
	// The reciprocal is 2^(64+shift) / d, rounded up. Its error is too small to show in a
	// dividend of up to 2^63.
	shift := uint(bits.Len64(d-1) - 1)
	reciprocal, remainder := bits.Div64(1<<shift, 0, d)
	return Divisor{reciprocal + min(remainder, 1), shift}
}

func (d Divisor) unsigned(n int64) int64 {
	high, _ := bits.Mul64(d.reciprocal, uint64(n))
	return int64(high >> (d.shift & 63))
}

// Truncated returns n / d, rounded toward zero.
func (d Divisor) Truncated(n int64) int64 {
	sign := n >> 63
	return d.unsigned(n^sign-sign) ^ sign - sign
}

// Floored returns n / d, rounded down.
func (d Divisor) Floored(n int64) int64 {
	sign := n >> 63
	return d.unsigned(n^sign) ^ sign
}

// DropWordDigits is DropDigits over coefficients of up to 18 digits, for n from 1 to 18.
func DropWordDigits(dst, src []int64, n int, mode Rounding) {
	unit := int64(powers[n].Lo)
	// Each mode is truncation after a push away from zero.
	var up, down int64
	switch mode {
	case Nearest:
		up, down = unit/2, -unit/2
	case Floor:
		down = 1 - unit
	case Ceiling:
		up = unit - 1
	}
	d := tens[n]
	for i, c := range src {
		dst[i] = d.Truncated(c + up + (down-up)&(c>>63))
	}
}

package numeric

import (
	"math/bits"

	"github.com/basalt/basalt/internal/types"
)

// maxPow10Word is the greatest power of ten that fits a uint64.
const maxPow10Word = 19

var powers = func() (p [types.MaxDigitsInt128 + 1]types.Int128) {
	p[0] = types.Widen(1)
	for i := 1; i < len(p); i++ {
		p[i] = p[i-1].Mul(types.Widen(10))
	}
	return p
}()

// Pow10 returns 10^n, for n from 0 to 38.
func Pow10(n int) types.Int128 { return powers[n] }

// Digits counts the decimal digits of a's magnitude. Zero has one.
func Digits(a types.Int128) int {
	a = Magnitude(a)
	if a.Hi < 0 {
		return len(powers)
	}
	a.Lo |= 1
	n := bitLen(a) * 1233 >> 12 // 1233/4096 is just under log10(2).
	if a.Less(powers[n]) {
		return n
	}
	return n + 1
}

// Magnitude returns |a|.
func Magnitude(a types.Int128) types.Int128 { return withSign(a, a.Hi < 0) }

func withSign(a types.Int128, negative bool) types.Int128 {
	if negative {
		return a.Neg()
	}
	return a
}

func bitLen(m types.Int128) int {
	if m.Hi != 0 {
		return 64 + bits.Len64(uint64(m.Hi))
	}
	return bits.Len64(m.Lo)
}

// mulWord multiplies a magnitude, and reports whether the product is below 2^127.
func mulWord(m types.Int128, w uint64) (types.Int128, bool) {
	carry, lo := bits.Mul64(m.Lo, w)
	over, hi := bits.Mul64(uint64(m.Hi), w)
	hi, spill := bits.Add64(hi, carry, 0)
	return types.Int128{Lo: lo, Hi: int64(hi)}, over|spill|hi>>63 == 0
}

// mulWide multiplies, and reports whether the product's magnitude is below 2^127.
func mulWide(a, b types.Int128) (types.Int128, bool) {
	x, y := Magnitude(a), Magnitude(b)
	if y.Hi != 0 {
		x, y = y, x
	}
	product, ok := mulWord(x, y.Lo)
	return withSign(product, a.Hi^b.Hi < 0), ok && y.Hi == 0
}

// shiftWide returns a * 10^n, and reports whether that fits.
func shiftWide(a types.Int128, n int) (types.Int128, bool) {
	switch {
	case n == 0:
		return a, true
	case n >= len(powers):
		return a, a == types.Int128{}
	}
	return mulWide(a, powers[n])
}

// divWord divides a magnitude.
func divWord(m types.Int128, w uint64) (quotient types.Int128, remainder uint64) {
	hi := uint64(m.Hi)
	if hi >= w {
		quotient.Hi, hi = int64(hi/w), hi%w
	}
	quotient.Lo, remainder = bits.Div64(hi, m.Lo, w)
	return quotient, remainder
}

// divRounded divides a by a magnitude of one word.
func divRounded(a types.Int128, w uint64, mode Rounding) types.Int128 {
	quotient, remainder := divWord(Magnitude(a), w)
	if mode.away(a.Hi < 0, remainder != 0, remainder >= w-remainder) {
		quotient = quotient.Add(types.Int128{Lo: 1})
	}
	return withSign(quotient, a.Hi < 0)
}

// DropDigits returns a / 10^n.
func DropDigits(a types.Int128, n int, mode Rounding) types.Int128 {
	// The directed modes can round in steps. Only the last digit dropped decides the nearest.
	early := mode
	if mode == Nearest {
		early = TowardZero
	}
	for n = min(n, 3*maxPow10Word); n > maxPow10Word; n -= maxPow10Word {
		a = divRounded(a, powers[maxPow10Word].Lo, early)
	}
	return divRounded(a, powers[n].Lo, mode)
}

// Rounding says which way an inexact result goes.
type Rounding uint8

// The modes. Nearest takes halves away from zero.
const (
	Nearest Rounding = iota
	TowardZero
	Floor
	Ceiling
)

// away reports whether a truncated magnitude must grow by one.
func (r Rounding) away(negative, inexact, halfOrMore bool) bool {
	switch r {
	case Nearest:
		return halfOrMore
	case TowardZero:
		return false
	}
	return inexact && negative == (r == Floor)
}

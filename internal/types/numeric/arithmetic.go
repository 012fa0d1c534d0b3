package numeric

import (
	"math"
	"math/big"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// An inexact result has at least significantDigits digits, within maxResultScale decimals.
const (
	significantDigits = 16
	maxResultScale    = 1000
)

// alignSmall returns two coefficients at the greater scale, if both are small there.
func alignSmall(n, m Number) (a, b types.Int128, ok bool) {
	a, b, ok = n.small, m.small, true
	if n.scale < m.scale {
		a, ok = shiftWide(a, int(m.scale-n.scale))
	} else if n.scale > m.scale {
		b, ok = shiftWide(b, int(n.scale-m.scale))
	}
	return a, b, ok && n.large == nil && m.large == nil
}

func alignBig(n, m Number) (a, b *big.Int) {
	scale := max(n.Scale(), m.Scale())
	return shiftBig(n.Big(), scale-n.Scale()), shiftBig(m.Big(), scale-m.Scale())
}

// Neg returns -n.
func (n Number) Neg() Number {
	switch {
	case n.large != nil:
		n.large = new(big.Int).Neg(n.large)
	case n.form == finite:
		n.small = n.small.Neg()
	case n.form != notANumber:
		n.form = -n.form
	}
	return n
}

// Abs returns |n|.
func (n Number) Abs() Number {
	if n.Sign() < 0 {
		return n.Neg()
	}
	return n
}

// Add returns n + m.
func (n Number) Add(m Number) (Number, error) { return n.add(m).checked() }

// Sub returns n - m.
func (n Number) Sub(m Number) (Number, error) { return n.add(m.Neg()).checked() }

func (n Number) add(m Number) Number {
	if n.form|m.form != finite {
		switch {
		case m.form == finite || n.form == m.form:
			return n
		case n.form == finite:
			return m
		}
		return NaN()
	}
	scale := int(max(n.scale, m.scale))
	if a, b, ok := alignSmall(n, m); ok {
		if sum := a.Add(b); (a.Hi^sum.Hi)&(b.Hi^sum.Hi) >= 0 && sum.Hi != math.MinInt64 {
			return New(sum, scale)
		}
	}
	return FromBig(new(big.Int).Add(alignBig(n, m)), scale)
}

// Mul returns n * m.
func (n Number) Mul(m Number) (Number, error) {
	if n.form|m.form != finite {
		if sign := n.Sign() * m.Sign(); sign != 0 && !n.IsNaN() && !m.IsNaN() {
			return Infinity(sign), nil
		}
		return NaN(), nil
	}
	scale := n.Scale() + m.Scale()
	if product, ok := mulWide(n.small, m.small); ok && n.large == nil && m.large == nil && scale <= MaxScale {
		return New(product, scale), nil
	}
	return FromBig(new(big.Int).Mul(n.Big(), m.Big()), scale).rescale(min(scale, MaxScale), Nearest).checked()
}

// Div returns n / m, to a scale that depends on their sizes.
func (n Number) Div(m Number) (Number, error) {
	nWeight, nLead := n.leadingGroup()
	mWeight, mLead := m.leadingGroup()
	return n.divide(m, quotientScale(nWeight-mWeight, nLead, mLead, max(n.Scale(), m.Scale())), Nearest)
}

// quotientScale takes the distance between the operands' leading groups, and their values.
func quotientScale(weight int, dividendLead, divisorLead uint64, operandScale int) int {
	if dividendLead <= divisorLead {
		weight--
	}
	return resultScale(4*weight, operandScale)
}

// resultScale is the scale of an inexact result of about 10^exponent.
func resultScale(exponent, operandScale int) int {
	return min(max(significantDigits-exponent, operandScale), maxResultScale)
}

// Quotient returns the integer part of n / m.
func (n Number) Quotient(m Number) (Number, error) { return n.divide(m, 0, TowardZero) }

// leadingGroup returns the place and value of the first digit in base 10000. PostgreSQL
// computes in that base, and its choice of scales shows it.
func (n Number) leadingGroup() (weight int, lead uint64) {
	if n.large == nil && n.small == (types.Int128{}) {
		return 0, 0
	}
	weight = (n.digits() - 1 - n.Scale()) >> 2
	switch drop := n.Scale() + 4*weight; {
	case n.large != nil:
		lead = new(big.Int).Quo(n.Abs().large, bigPow10(drop)).Uint64()
	case drop <= 0:
		lead = Magnitude(n.small).Lo * powers[-drop].Lo
	case n.small.IsInt64():
		lead = Magnitude(n.small).Lo / powers[drop].Lo
	default:
		lead = DropDigits(Magnitude(n.small), drop, TowardZero).Lo
	}
	return weight, lead
}

func (n Number) divide(m Number, scale int, mode Rounding) (Number, error) {
	switch {
	case n.IsNaN() || m.IsNaN() || n.form != finite && m.form != finite:
		return NaN(), nil
	case m.form != finite:
		return Number{}, nil
	case m.large == nil && m.small == types.Int128{}:
		return Number{}, ErrDivisionByZero
	case n.form != finite:
		return Infinity(n.Sign() * m.Sign()), nil
	}
	shift := scale - n.Scale() + m.Scale()
	if divisor := Magnitude(m.small); n.large == nil && m.large == nil && divisor.Hi == 0 && shift >= 0 {
		if dividend, ok := shiftWide(n.small, shift); ok {
			return New(divRounded(withSign(dividend, m.small.Hi < 0), divisor.Lo, mode), scale), nil
		}
	}
	return FromBig(divBig(shiftBig(n.Big(), max(shift, 0)), shiftBig(m.Big(), max(-shift, 0)), mode), scale).checked()
}

func divBig(a, b *big.Int, mode Rounding) *big.Int {
	quotient, remainder := new(big.Int).QuoRem(a, b, new(big.Int))
	sign := a.Sign() * b.Sign()
	if mode.away(sign < 0, remainder.Sign() != 0, remainder.Lsh(remainder, 1).CmpAbs(b) >= 0) {
		quotient.Add(quotient, big.NewInt(int64(sign)))
	}
	return quotient
}

// Mod returns the remainder of n / m, which has the sign of n.
func (n Number) Mod(m Number) (Number, error) {
	switch {
	case n.IsNaN() || m.IsNaN():
		return NaN(), nil
	case m.Sign() == 0:
		return Number{}, ErrDivisionByZero
	case n.form != finite:
		return NaN(), nil
	case m.form != finite:
		return n, nil
	}
	scale := max(n.Scale(), m.Scale())
	if a, b, ok := alignSmall(n, m); ok && Magnitude(b).Hi == 0 {
		_, remainder := divWord(Magnitude(a), Magnitude(b).Lo)
		return New(withSign(types.Int128{Lo: remainder}, a.Hi < 0), scale), nil
	}
	return FromBig(new(big.Int).Rem(alignBig(n, m)), scale), nil
}

// GCD returns the greatest common divisor.
func (n Number) GCD(m Number) (Number, error) {
	if n.form|m.form != finite {
		return NaN(), nil
	}
	a, b := alignBig(n, m)
	return FromBig(new(big.Int).GCD(nil, nil, a, b), max(n.Scale(), m.Scale())), nil
}

// LCM returns the least common multiple.
func (n Number) LCM(m Number) (Number, error) {
	divisor, _ := n.GCD(m)
	if divisor.IsNaN() || divisor.Sign() == 0 {
		return divisor, nil
	}
	a, b := alignBig(n, m)
	multiple := new(big.Int).Quo(a, divisor.Big())
	return FromBig(multiple.Abs(multiple.Mul(multiple, b)), divisor.Scale()).checked()
}

// Round gives n the given scale. A negative one rounds to tens, hundreds and so on.
func (n Number) Round(scale int, mode Rounding) (Number, error) {
	return n.rescale(min(max(scale, -MaxWholeDigits-1), MaxScale), mode).checked()
}

func (n Number) rescale(scale int, mode Rounding) Number {
	drop := n.Scale() - scale
	if drop == 0 || n.form != finite {
		return n
	}
	kept := max(scale, 0)
	if n.large == nil {
		c, shift := n.small, -drop
		if drop > 0 {
			c, shift = DropDigits(c, drop, mode), kept-scale
		}
		if c, ok := shiftWide(c, shift); ok {
			return New(c, kept)
		}
	}
	if drop < 0 {
		return FromBig(shiftBig(n.Big(), -drop), scale)
	}
	return FromBig(divBig(n.Big(), bigPow10(drop), mode), scale)
}

// maxFactorial is the greatest integer whose factorial a numeric holds.
const maxFactorial = 32177

// Factorial returns the product of the integers from 1 to n.
func Factorial(n int64) (Number, error) {
	switch {
	case n < 0:
		return Number{}, sqlerr.New(sqlerr.NumericValueOutOfRange, "factorial of a negative number is undefined")
	case n > maxFactorial:
		return Number{}, ErrOverflow
	}
	return FromBig(new(big.Int).MulRange(1, n), 0), nil
}

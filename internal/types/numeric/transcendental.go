package numeric

import (
	"math"
	"math/big"
	"strconv"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// These functions choose a scale by PostgreSQL's estimates of the result's size, compute in
// binary floats with digits to spare, and round.

// The errors of arguments outside a function's domain.
var (
	ErrNegativeRoot      = sqlerr.New(sqlerr.InvalidArgumentForPower, "cannot take square root of a negative number")
	ErrZeroToNegative    = sqlerr.New(sqlerr.InvalidArgumentForPower, "zero raised to a negative power is undefined")
	ErrComplexPower      = sqlerr.New(sqlerr.InvalidArgumentForPower, "a negative number raised to a non-integer power yields a complex result")
	ErrZeroLogarithm     = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of zero")
	ErrNegativeLogarithm = sqlerr.New(sqlerr.InvalidArgumentForLogarithm, "cannot take logarithm of a negative number")
)

const (
	guardDigits = 20
	// maxExpArgument is where PostgreSQL's exp overflows.
	maxExpArgument = 6000
	// log10E is PostgreSQL's constant, which is a little above the true one.
	log10E = 0.434294481903252
)

var one = FromInt(1)

// precision is the bits in which to compute a result of so many decimal digits.
func precision(digits int) uint { return uint(max(digits, 0)+2*guardDigits) * 10 / 3 }

func (n Number) bigFloat(bits uint) *big.Float {
	f := new(big.Float).SetPrec(bits).SetInt(n.Big())
	return f.Quo(f, new(big.Float).SetInt(bigPow10(n.Scale())))
}

// fromBigFloat rounds twice, so that an exact half that the float just missed still rounds up.
func fromBigFloat(f *big.Float, scale int) (Number, error) {
	c, _ := f.Mul(f, new(big.Float).SetInt(bigPow10(scale+guardDigits+1))).Int(nil)
	return FromBig(c, scale+guardDigits+1).rescale(scale+guardDigits, Nearest).rescale(scale, Nearest).checked()
}

// bigExp halves x until the series is short, and squares the sum as often.
func bigExp(x *big.Float) *big.Float {
	halvings := max(x.MantExp(nil), 0) + int(math.Sqrt(float64(x.Prec())))
	bits := x.Prec() + uint(halvings)
	x = new(big.Float).SetMantExp(x, -halvings)
	sum, term := big.NewFloat(1).SetPrec(bits), big.NewFloat(1).SetPrec(bits)
	for i := 1.0; term.Sign() != 0 && term.MantExp(nil) > -int(bits); i++ {
		sum.Add(sum, term.Quo(term.Mul(term, x), big.NewFloat(i)))
	}
	for range halvings {
		sum.Mul(sum, sum)
	}
	return sum
}

// bigLn takes square roots until x is near 1, where ln x = 2 atanh((x-1) / (x+1)) converges quickly.
func bigLn(x *big.Float) *big.Float {
	unit, z, roots := big.NewFloat(1), new(big.Float), 0
	for near := -int(math.Sqrt(float64(x.Prec())) / 4); z.Sub(x, unit).Sign() != 0 && z.MantExp(nil) > near; roots++ {
		x.Sqrt(x)
	}
	z.Quo(z, x.Add(x, unit))
	square, sum, term := new(big.Float).Mul(z, z), new(big.Float).Set(z), new(big.Float)
	for i := 3.0; z.Sign() != 0 && z.MantExp(nil) > sum.MantExp(nil)-int(x.Prec()); i += 2 {
		sum.Add(sum, term.Quo(z.Mul(z, square), big.NewFloat(i)))
	}
	return sum.SetMantExp(sum, roots+1)
}

// exponent is the power of ten of a number's first digit.
func (n Number) exponent() int { return n.digits() - 1 - n.Scale() }

// roughLog10 estimates the logarithm of the magnitude from its first four digits in base 10000.
// It is exact for a power of ten.
func (n Number) roughLog10() float64 {
	digits, places := n.appendDigits(nil), n.exponent()&3+3*4
	mantissa, _ := strconv.ParseFloat(string(digits[:1])+"."+string(digits[1:min(len(digits), places+1)]), 64)
	// The sum rounds twice, as PostgreSQL's does, which decides just below a power of ten.
	return math.Log10(mantissa) + float64(places) + float64(n.exponent()-places)
}

// lnExponent estimates the exponent of a positive number's natural logarithm.
func (n Number) lnExponent() int {
	switch distance := n.add(one.Neg()).Abs(); {
	case distance.Sign() == 0:
		return 0
	case distance.Compare(New(types.Widen(1), 1)) <= 0:
		return distance.exponent()
	}
	return int(math.Log10(math.Abs(n.roughLog10() * math.Ln10)))
}

// Sqrt returns the square root.
func (n Number) Sqrt() (Number, error) {
	switch {
	case n.Sign() < 0:
		return n, ErrNegativeRoot
	case n.form != finite:
		return n, nil
	}
	weight, _ := n.leadingGroup()
	scale := resultScale(2*weight+1, n.Scale())
	root := new(big.Int).Sqrt(n.rescale(2*(scale+1), TowardZero).Big())
	return FromBig(root, scale+1).rescale(scale, Nearest), nil
}

// Exp returns e^n.
func (n Number) Exp() (Number, error) {
	switch {
	case n.form == negativeInfinity:
		return Number{}, nil
	case n.form != finite:
		return n, nil
	}
	rough, _ := n.Float(64)
	switch {
	case rough >= maxExpArgument:
		return n, ErrOverflow
	case rough <= -maxExpArgument:
		return New(types.Int128{}, maxResultScale), nil
	}
	exponent := int(rough * log10E)
	scale := resultScale(exponent, n.Scale())
	return fromBigFloat(bigExp(n.bigFloat(precision(scale+exponent))), scale)
}

func (n Number) checkLogarithm() error {
	switch n.Sign() {
	case -1:
		return ErrNegativeLogarithm
	case 0:
		return ErrZeroLogarithm
	}
	return nil
}

// Ln returns the natural logarithm.
func (n Number) Ln() (Number, error) {
	if err := n.checkLogarithm(); err != nil || n.form != finite {
		return n, err
	}
	return n.ln(resultScale(n.lnExponent(), n.Scale()))
}

func (n Number) ln(scale int) (Number, error) {
	return fromBigFloat(bigLn(n.bigFloat(precision(scale))), scale)
}

// Log returns the logarithm of m to base n.
func (n Number) Log(m Number) (Number, error) {
	switch {
	case n.IsNaN() || m.IsNaN():
		return NaN(), nil
	case n.form|m.form != finite && m.Sign() < 0:
		return n, ErrNegativeLogarithm
	case n.Sign() <= 0:
		return n, n.checkLogarithm()
	case m.Sign() <= 0:
		return n, m.checkLogarithm()
	case n.form|m.form != finite:
		return m.Div(n)
	case n.Compare(one) == 0:
		return n, ErrDivisionByZero
	}
	exponent := m.lnExponent() - n.lnExponent()
	scale := resultScale(exponent, max(n.Scale(), m.Scale()))
	bits := precision(scale + max(exponent, 0) - min(n.lnExponent(), 0))
	quotient := bigLn(m.bigFloat(bits))
	return fromBigFloat(quotient.Quo(quotient, bigLn(n.bigFloat(bits))), scale)
}

// Pow returns n^m.
func (n Number) Pow(m Number) (Number, error) {
	whole := m.rescale(0, TowardZero)
	switch {
	case n.IsNaN() || m.IsNaN():
		if n.Compare(one) == 0 || m.Sign() == 0 {
			return one, nil
		}
		return NaN(), nil
	case n.Sign() == 0 && m.Sign() < 0:
		return n, ErrZeroToNegative
	case n.Sign() < 0 && whole.Compare(m) != 0:
		return n, ErrComplexPower
	}
	result, err := n.Abs().positivePow(m)
	if n.Sign() < 0 && whole.Big().Bit(0) == 1 {
		result = result.Neg()
	}
	return result, err
}

func (n Number) positivePow(m Number) (Number, error) {
	if n.form|m.form != finite {
		switch growth := n.Compare(one) * m.Sign(); {
		case growth > 0:
			return Infinity(1), nil
		case growth < 0:
			return Number{}, nil
		}
		return one, nil
	}
	if i, ok := m.Int64(); ok && i == int64(int32(i)) && FromInt(i).Compare(m) == 0 {
		return n.integerPow(i, m.Scale())
	}
	if n.Sign() == 0 {
		return New(types.Int128{}, significantDigits), nil
	}
	// PostgreSQL sizes the result from a logarithm of eight digits, which decides at powers of ten.
	roughScale := min(max(8-n.lnExponent(), 0), MaxScale)
	logarithm, _ := n.ln(roughScale) // A logarithm is small.
	rough, _ := FromBig(new(big.Int).Mul(logarithm.Big(), m.Big()), roughScale+m.Scale()).rescale(roughScale, Nearest).Float(64)
	exponent := int(min(max(rough, -maxExpArgument), maxExpArgument) * log10E)
	switch {
	case rough >= maxExpArgument:
		return n, ErrOverflow
	case rough <= -maxExpArgument:
		return New(types.Int128{}, maxResultScale), nil
	}
	scale := resultScale(exponent, max(n.Scale(), m.Scale()))
	bits := precision(scale + exponent - min(n.lnExponent(), 0))
	product := bigLn(n.bigFloat(bits))
	return fromBigFloat(bigExp(product.Mul(product, m.bigFloat(bits))), scale)
}

func (n Number) integerPow(power int64, powerScale int) (Number, error) {
	var size float64
	if n.Sign() != 0 {
		size = float64(power) * n.roughLog10()
	}
	switch {
	case size > MaxWholeDigits:
		return n, ErrOverflow
	case size+1 < -maxResultScale:
		return New(types.Int128{}, maxResultScale), nil
	}
	scale := resultScale(int(size), max(n.Scale(), powerScale))
	bits := precision(scale + int(size) + Digits(types.Widen(power)))
	result, base := big.NewFloat(1).SetPrec(bits), n.bigFloat(bits)
	if power < 0 {
		power = -power
		base.Quo(result, base)
	}
	for ; power > 0; power >>= 1 {
		if power&1 != 0 {
			result.Mul(result, base)
		}
		base.Mul(base, base)
	}
	return fromBigFloat(result, scale)
}

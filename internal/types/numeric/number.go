// Package numeric is PostgreSQL's numeric: decimals of any precision, with its rules for the
// scale of each result. Coefficients below 2^127 never allocate; math/big does the rest.
//
// A numeric that is not fixed-point lies in vectors and files as a tag and what follows it:
//
//	| 0 | scale (1) | coefficient (8, little-endian)  |
//	| 1 | scale (1) | coefficient (16, little-endian) |
//	| 2 positive, 3 negative | scale (2, little-endian) | magnitude (big-endian) ... |
//	| 4 -Infinity, 5 Infinity, 6 NaN |
//
// The value is coefficient / 10^scale. The scale is what prints, so 1.0 and 1.00 differ here;
// AppendKey gives the form in which they are equal.
package numeric

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"math/big"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// PostgreSQL's limits on the digits before and after the point.
const (
	MaxWholeDigits = 131072
	MaxScale       = 16383
)

// The errors of arithmetic.
var (
	ErrOverflow       = sqlerr.New(sqlerr.NumericValueOutOfRange, "value overflows numeric format")
	ErrDivisionByZero = sqlerr.New(sqlerr.DivisionByZero, "division by zero")
)

// form orders the classes of values as they sort.
type form int8

const (
	negativeInfinity form = iota - 1
	finite
	positiveInfinity
	notANumber
)

// Number is an immutable numeric. The zero Number is 0.
type Number struct {
	// The coefficient is small exactly when its magnitude is below 2^127, and then large is nil.
	small types.Int128
	large *big.Int
	scale int32
	form  form
}

// NaN returns the value that equals itself and sorts after all others.
func NaN() Number { return Number{form: notANumber} }

// Infinity returns the infinity of a sign, which is 1 or -1.
func Infinity(sign int) Number { return Number{form: form(sign)} }

// New returns coefficient / 10^scale, for a scale that is not negative.
func New(coefficient types.Int128, scale int) Number {
	return Number{small: coefficient, scale: int32(scale)}
}

// FromInt returns an integer.
func FromInt(i int64) Number { return Number{small: types.Widen(i)} }

// FromBig returns coefficient / 10^scale, for any scale. It keeps coefficient.
func FromBig(coefficient *big.Int, scale int) Number {
	if scale < 0 {
		coefficient, scale = shiftBig(coefficient, -scale), 0
	}
	if coefficient.BitLen() > 127 {
		return Number{large: coefficient, scale: int32(scale)}
	}
	var buf [16]byte
	coefficient.FillBytes(buf[:])
	m := types.Int128{Hi: int64(binary.BigEndian.Uint64(buf[:])), Lo: binary.BigEndian.Uint64(buf[8:])}
	return New(withSign(m, coefficient.Sign() < 0), scale)
}

// Big returns a finite number's coefficient, which the caller must not change.
func (n Number) Big() *big.Int {
	if n.large != nil {
		return n.large
	}
	c := big.NewInt(n.small.Hi)
	return c.Add(c.Lsh(c, 64), new(big.Int).SetUint64(n.small.Lo))
}

func bigPow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

func shiftBig(c *big.Int, n int) *big.Int {
	if n == 0 || c.Sign() == 0 {
		return c
	}
	return new(big.Int).Mul(c, bigPow10(n))
}

// Scale is the count of decimals that print.
func (n Number) Scale() int { return int(n.scale) }

// LeastScale is the scale without trailing zeros.
func (n Number) LeastScale() int {
	if n.Sign() == 0 {
		return 0
	}
	digits := n.appendDigits(nil)
	return max(n.Scale()-(len(digits)-len(bytes.TrimRight(digits, "0"))), 0)
}

// IsFinite reports whether n is neither NaN nor an infinity.
func (n Number) IsFinite() bool { return n.form == finite }

// IsNaN reports whether n is NaN.
func (n Number) IsNaN() bool { return n.form == notANumber }

// Sign is -1, 0 or 1. NaN counts as positive.
func (n Number) Sign() int {
	switch {
	case n.form != finite:
		return min(int(n.form), 1)
	case n.large != nil:
		return n.large.Sign()
	}
	return n.small.Compare(types.Int128{})
}

// digits counts the digits of the coefficient.
func (n Number) digits() int {
	if n.large == nil {
		return Digits(n.small)
	}
	d := int(float64(n.large.BitLen()) * (math.Ln2 / math.Ln10))
	if n.large.CmpAbs(bigPow10(d)) >= 0 {
		d++
	}
	return d
}

// checked refuses a number past PostgreSQL's limits.
func (n Number) checked() (Number, error) {
	// Three bits never make a digit, so most numbers need no counting.
	if n.scale > MaxScale || n.large != nil && n.large.BitLen() > 3*MaxWholeDigits && n.digits()-n.Scale() > MaxWholeDigits {
		return Number{}, ErrOverflow
	}
	return n, nil
}

// Compare returns -1, 0 or 1.
func (n Number) Compare(m Number) int {
	if n.form != finite || m.form != finite {
		return cmp.Compare(n.form, m.form)
	}
	if a, b, ok := alignSmall(n, m); ok {
		return a.Compare(b)
	}
	a, b := alignBig(n, m)
	return a.Cmp(b)
}

// Int64 rounds to an integer, and reports whether there is one that fits.
func (n Number) Int64() (int64, bool) {
	n = n.rescale(0, Nearest)
	return int64(n.small.Lo), n.form == finite && n.large == nil && n.small.IsInt64()
}

// Coefficient is the value times 10^Scale, for a number that Fit gave a fixed-point type.
func (n Number) Coefficient() types.Int128 { return n.small }

// Fit rounds to the scale of a numeric type, and checks that the type holds the result.
func (n Number) Fit(t types.Type) (Number, error) {
	precision := int(t.Digits)
	if precision == 0 {
		precision = int(t.Width)
	}
	switch {
	case precision == 0 || n.IsNaN() && !t.IsFixed():
		return n, nil
	case n.IsNaN():
		return n, sqlerr.Unsupported("NaN in type %s", types.NumericOf(precision, int(t.Scale))).
			WithHint("Use numeric without a precision, or double precision.")
	case n.form != finite:
		return n, errFieldOverflow.WithDetail("A field with precision %d, scale %d cannot hold an infinite value.", precision, t.Scale)
	}
	n = n.rescale(int(t.Scale), Nearest)
	if whole := precision - int(t.Scale); n.digits()-n.Scale() > whole && n.Sign() != 0 {
		const detail = "A field with precision %d, scale %d must round to an absolute value less than "
		if whole == 0 {
			return n, errFieldOverflow.WithDetail(detail+"1.", precision, t.Scale)
		}
		return n, errFieldOverflow.WithDetail(detail+"10^%d.", precision, t.Scale, whole)
	}
	return n, nil
}

var errFieldOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "numeric field overflow")

// Of reads a value of a numeric or integer type that is not NULL.
func Of(t types.Type, v types.Value) Number {
	switch t.Layout() {
	case types.LayoutInt64:
		return New(types.Widen(v.Word), int(t.Scale))
	case types.LayoutInt128:
		return New(v.Wide(), int(t.Scale))
	}
	return Decode([]byte(v.Bytes))
}

// Type is the fixed-point type with the fewest digits that holds n, or else plain Numeric.
func (n Number) Type() types.Type {
	if n.form != finite {
		return types.Numeric
	}
	return types.Fixed(n.digits(), n.Scale())
}

// Literal reads a numeric constant, in the layout of its Type.
func Literal(text string) (types.Type, types.Value, error) {
	n, err := Parse([]byte(text))
	if err != nil {
		return types.Numeric, types.Null, err
	}
	t := n.Type()
	switch t.Layout() {
	case types.LayoutInt64:
		return t, types.IntValue(int64(n.small.Lo)), nil
	case types.LayoutInt128:
		return t, types.WideValue(n.small), nil
	}
	return t, types.BytesValue(string(n.Append(nil))), nil
}

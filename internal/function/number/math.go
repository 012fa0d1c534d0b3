package number

import (
	"math"
	"math/rand/v2"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

var errInputRange = sqlerr.New(sqlerr.NumericValueOutOfRange, "input is out of range")

func init() {
	registerPowers()
	registerTrigonometry()

	function.Define("pi", "The ratio of a circle's circumference to its diameter.", generate(func() float64 { return math.Pi }), types.Float8).Total = true
	random := function.Define("random", "A random number from 0 up to 1.", generate(rand.Float64), types.Float8)
	random.Volatile, random.Total = true, true
	for _, t := range integers[1:] {
		function.Define("random", "A random integer between two, inclusive.", function.Stateless(function.Binary(randomBetween)), t, t, t).Volatile = true
	}
}

func registerPowers() {
	const docSqrt, docCbrt, docExp, docLn = "The square root.", "The cube root.", "e raised to a power.", "The natural logarithm."
	const docPower, docLog10 = "Raises to a power.", "The logarithm to base 10."
	for _, name := range []string{"sqrt", "|/"} {
		defineFloat(name, docSqrt, func(x float64) (float64, error) {
			if x < 0 {
				return 0, numeric.ErrNegativeRoot
			}
			return math.Sqrt(x), nil
		})
	}
	defineTotalFloat("cbrt", docCbrt, math.Cbrt)
	defineTotalFloat("||/", docCbrt, math.Cbrt)
	defineFloat("exp", docExp, func(x float64) (float64, error) { return inRange(preciseExp(x), !isInf(x)) })
	defineFloat("ln", docLn, logarithm(preciseLn))
	defineUnaryNumeric("sqrt", docSqrt, numeric.Number.Sqrt)
	defineUnaryNumeric("exp", docExp, numeric.Number.Exp)
	defineUnaryNumeric("ln", docLn, numeric.Number.Ln)
	defineBinaryNumeric("log", "The logarithm of the second number to the base of the first.", numeric.Number.Log)
	for _, name := range []string{"log", "log10"} {
		defineFloat(name, docLog10, logarithm(preciseLog10))
		defineUnaryNumeric(name, docLog10, numeric.FromInt(10).Log)
	}
	for _, name := range []string{"^", "power", "pow"} {
		function.Define(name, docPower, function.Stateless(function.Binary(power)), types.Float8, types.Float8, types.Float8)
		defineBinaryNumeric(name, docPower, numeric.Number.Pow)
	}
}

func registerTrigonometry() {
	const radiansPerDegree = math.Pi / 180
	defineFloat("degrees", "Converts radians to degrees.", func(x float64) (float64, error) { return inRange(x/radiansPerDegree, isOrdinary(math.Abs(x))) })
	defineFloat("radians", "Converts degrees to radians.", func(x float64) (float64, error) { return inRange(x*radiansPerDegree, isOrdinary(math.Abs(x))) })
	const finite = math.MaxFloat64
	defineFloat("sin", "The sine of an angle in radians.", within(-finite, finite, preciseSin))
	defineFloat("cos", "The cosine of an angle in radians.", within(-finite, finite, preciseCos))
	defineFloat("tan", "The tangent of an angle in radians.", within(-finite, finite, preciseTan))
	defineFloat("cot", "The cotangent of an angle in radians.", within(-finite, finite, func(x float64) float64 { return 1 / preciseTan(x) }))
	defineFloat("asin", "The inverse sine, in radians.", within(-1, 1, preciseAsin))
	defineFloat("acos", "The inverse cosine, in radians.", within(-1, 1, preciseAcos))
	defineTotalFloat("atan", "The inverse tangent, in radians.", preciseAtan)
	function.Define("atan2", "The inverse tangent of y/x, in radians.", function.Stateless(function.Binary(func(y, x float64) (float64, error) {
		return preciseAtan2(y, x), nil
	})), types.Float8, types.Float8, types.Float8).Total = true
	defineTotalFloat("sinh", "The hyperbolic sine.", math.Sinh)
	defineTotalFloat("cosh", "The hyperbolic cosine.", math.Cosh)
	defineTotalFloat("tanh", "The hyperbolic tangent.", math.Tanh)
	defineTotalFloat("asinh", "The inverse hyperbolic sine.", math.Asinh)
	defineFloat("acosh", "The inverse hyperbolic cosine.", within(1, math.Inf(1), math.Acosh))
	defineFloat("atanh", "The inverse hyperbolic tangent.", within(-1, 1, math.Atanh))
}

func defineFloat(name, doc string, f func(float64) (float64, error)) {
	function.Define(name, doc, function.Stateless(function.Unary(f)), types.Float8, types.Float8)
}

func defineTotalFloat(name, doc string, f func(float64) float64) {
	function.Define(name, doc, mapFloats(f), types.Float8, types.Float8).Total = true
}

func generate(f func() float64) func(*function.Call) (function.Kernel, error) {
	return function.Stateless(func(_ []*vector.Vector, out *vector.Vector) error {
		results := out.Floats()
		for row := range results {
			results[row] = f()
		}
		return nil
	})
}

// inRange refuses zero and infinity as the result of ordinary arguments.
func inRange(result float64, ordinary bool) (float64, error) {
	switch {
	case ordinary && isInf(result):
		return 0, cast.ErrFloatOverflow
	case ordinary && result == 0:
		return 0, cast.ErrFloatUnderflow
	}
	return result, nil
}

func within(lo, hi float64, f func(float64) float64) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		if x < lo || x > hi {
			return 0, errInputRange
		}
		return f(x), nil
	}
}

func logarithm(f func(float64) float64) func(float64) (float64, error) {
	return func(x float64) (float64, error) {
		switch {
		case x == 0:
			return 0, numeric.ErrZeroLogarithm
		case x < 0:
			return 0, numeric.ErrNegativeLogarithm
		}
		return f(x), nil
	}
}

func power(x, y float64) (float64, error) {
	switch {
	case x == 0 && y < 0:
		return 0, numeric.ErrZeroToNegative
	case x < 0 && math.Floor(y) < y:
		return 0, numeric.ErrComplexPower
	}
	return inRange(precisePow(x, y), isOrdinary(math.Abs(x)) && !isInf(y))
}

func randomBetween(lo, hi int64) (int64, error) {
	switch count := uint64(hi-lo) + 1; {
	case lo > hi:
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, "lower bound must be less than or equal to upper bound")
	case count == 0:
		return int64(rand.Uint64()), nil
	default:
		return lo + int64(rand.Uint64N(count)), nil
	}
}

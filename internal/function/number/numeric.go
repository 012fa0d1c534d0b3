package number

import (
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	n := types.Numeric
	// These can fail only past numeric's limit of 131072 digits, which is why they count as total.
	for _, op := range ringOps {
		f := function.Define(op.symbol, op.doc, op.numericKernel, n, n, n)
		f.Resolve, f.Bounds, f.Total = op.resolve, op.bounds, true
	}
	function.Define("/", docDivide, func(*function.Call) (function.Kernel, error) {
		return wordsFirst(numeric.Word.Div, numeric.Number.Div), nil
	}, n, n, n)
	defineBinaryNumeric("div", "The quotient, truncated to an integer.", numeric.Number.Quotient)
	defineBinaryNumeric("gcd", docGCD, numeric.Number.GCD)
	defineBinaryNumeric("lcm", docLCM, numeric.Number.LCM)
	for _, name := range []string{"%", "mod"} {
		f := function.Define(name, docRemainder, numericRemainder, n, n, n)
		f.Resolve, f.Bounds = resolveRemainder, remainderBounds
	}

	defineSignChange("-", docNegate, negateWords, numeric.Number.Neg).Bounds = negationBounds
	defineSignChange("@", docAbs, absWords, numeric.Number.Abs).Bounds = absBounds
	defineSignChange("abs", docAbs, absWords, numeric.Number.Abs).Bounds = absBounds
	defineSignChange("+", docIdentity, func(dst, src []int64) { copy(dst, src) }, func(n numeric.Number) numeric.Number { return n })

	sign := defineUnaryNumeric("sign", docSign, func(n numeric.Number) (numeric.Number, error) {
		if n.IsNaN() {
			return n, nil
		}
		return numeric.FromInt(int64(n.Sign())), nil
	})
	sign.Total, sign.Resolve = true, func(call *function.Call) {
		if call.Result = n; call.Args[0].IsFixed() {
			call.Result = types.Fixed(1, 0)
		}
	}
	defineUnaryNumeric("trim_scale", "The number without trailing zeros after the point.",
		func(n numeric.Number) (numeric.Number, error) { return n.Round(n.LeastScale(), numeric.TowardZero) }).Total = true
	function.Define("factorial", "The product of the integers from 1 to a number.", function.Stateless(eachNumber(func(n numeric.Number) (numeric.Number, error) {
		i, _ := n.Int64() // The argument is a bigint.
		return numeric.Factorial(i)
	})), n, types.Int8)
	defineScale("scale", "The count of digits after the point.", numeric.Number.Scale)
	defineScale("min_scale", "The fewest digits after the point that keep the value.", numeric.Number.LeastScale)
}

func defineUnaryNumeric(name, doc string, f func(numeric.Number) (numeric.Number, error)) *function.Func {
	return function.Define(name, doc, function.Stateless(eachNumber(f)), types.Numeric, types.Numeric)
}

func defineBinaryNumeric(name, doc string, f func(a, b numeric.Number) (numeric.Number, error)) {
	function.Define(name, doc, function.Stateless(eachPair(f)), types.Numeric, types.Numeric, types.Numeric)
}

// eachNumber makes a kernel for numerics in any representation.
func eachNumber(f func(numeric.Number) (numeric.Number, error)) function.Kernel {
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		n, err := f(codec.NumberAt(args[0], row))
		if err != nil {
			return err
		}
		return codec.SetNumber(out, row, n)
	})
}

// eachPair is eachNumber for two arguments.
func eachPair(f func(a, b numeric.Number) (numeric.Number, error)) function.Kernel {
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error { return computePair(f, args, out, row) })
}

func computePair(f func(a, b numeric.Number) (numeric.Number, error), args []*vector.Vector, out *vector.Vector, row int) error {
	n, err := f(codec.NumberAt(args[0], row), codec.NumberAt(args[1], row))
	if err != nil {
		return err
	}
	return codec.SetNumber(out, row, n)
}

func resolveRemainder(call *function.Call) {
	if call.Result = types.Numeric; !allFixed(call) {
		return
	}
	scale := int(max(call.Args[0].Scale, call.Args[1].Scale))
	whole := func(arg int) int { t := magnitude(call, arg).Type(); return int(t.Digits) - int(t.Scale) }
	call.Result = types.Fixed(min(whole(0), whole(1))+scale, scale)
}

func numericRemainder(call *function.Call) (function.Kernel, error) {
	if allWords(call) && call.Args[0].Scale == call.Args[1].Scale {
		return remainderOfIntegers, nil
	}
	return eachPair(numeric.Number.Mod), nil
}

func defineSignChange(name, doc string, words func(dst, src []int64), general func(numeric.Number) numeric.Number) *function.Func {
	f := function.Define(name, doc, func(call *function.Call) (function.Kernel, error) {
		if !allWords(call) {
			return eachNumber(func(n numeric.Number) (numeric.Number, error) { return general(n), nil }), nil
		}
		return func(args []*vector.Vector, out *vector.Vector) error {
			words(out.Words, args[0].Words)
			return nil
		}, nil
	}, types.Numeric, types.Numeric)
	f.Total, f.Resolve = true, func(call *function.Call) {
		if call.Result = types.Numeric; call.Args[0].IsFixed() {
			call.Result = types.Fixed(int(call.Args[0].Digits), int(call.Args[0].Scale))
		}
	}
	return f
}

func defineScale(name, doc string, scale func(numeric.Number) int) {
	function.Define(name, doc, function.Stateless(function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		n := codec.NumberAt(args[0], row)
		if out.Words[row] = int64(scale(n)); !n.IsFinite() {
			out.SetNull(row)
		}
		return nil
	})), types.Int4, types.Numeric).Total = true
}

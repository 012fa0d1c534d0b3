// Package number has the operators and functions of integers, floats and numerics, and
// generate_series.
package number

import (
	"math"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

var integers = []types.Type{types.Int2, types.Int4, types.Int8}

// The descriptions that several types share.
const (
	docDivide    = "Divides; the quotient of integers is truncated."
	docRemainder = "The remainder of a division, with the sign of the dividend."
	docNegate    = "Negates."
	docIdentity  = "The number itself."
	docAbs       = "The absolute value."
	docGCD       = "The greatest common divisor."
	docLCM       = "The least common multiple."
)

func init() {
	for i, a := range integers {
		for j, b := range integers {
			result := integers[max(i, j)]
			for _, op := range ringOps {
				function.Define(op.symbol, op.doc, op.integerKernel, result, a, b).Bounds = op.bounds
			}
			function.Define("/", docDivide, function.Stateless(divideIntegers), result, a, b).Bounds = quotientBounds
		}
		for _, name := range []string{"%", "mod"} {
			function.Define(name, docRemainder, function.Stateless(remainderOfIntegers), a, a, a).Bounds = remainderBounds
		}
		for _, name := range []string{"@", "abs"} {
			function.Define(name, docAbs, checkedSign(absWords), a, a).Bounds = absBounds
		}
		function.Define("-", docNegate, checkedSign(negateWords), a, a).Bounds = negationBounds
		function.Define("+", docIdentity, identity, a, a).Total = true
	}
	for _, t := range integers[1:] {
		function.Define("gcd", docGCD, viaNumeric(numeric.Number.GCD), t, t, t)
		function.Define("lcm", docLCM, viaNumeric(numeric.Number.LCM), t, t, t)
	}
}

var identity = function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
	copy(out.Words, args[0].Words)
	out.Data = args[0].Data
	return nil
})

// fits reports whether an integer type holds lo and hi.
func fits(t types.Type, lo, hi types.Int128) bool {
	limit := codec.MaxInteger(t.Kind)
	return !lo.Less(types.Widen(^limit)) && !types.Widen(limit).Less(hi)
}

// integerKernel computes with wrapping kernels, and proves from a batch's extremes that nothing
// wrapped. Only where that fails, perhaps through the arbitrary values of NULLs, does it check rows.
func (op *ringOp) integerKernel(call *function.Call) (function.Kernel, error) {
	t := call.Result
	checkRows := function.Binary(func(a, b int64) (int64, error) {
		exact := op.wide(types.Widen(a), types.Widen(b))
		if !fits(t, exact, exact) {
			return 0, cast.ErrOutOfRange(t)
		}
		return int64(exact.Lo), nil
	})
	return func(args []*vector.Vector, out *vector.Vector) error {
		op.words(out.Words, args[0].Words, args[1].Words)
		var lo, hi types.Int128
		if t.Kind == types.KindInt8 {
			lo, hi = op.corners(extremes(args[0]), extremes(args[1]))
		} else {
			// Narrow operands cannot wrap in 64 bits.
			ends := extremes(out)
			lo, hi = ends[0], ends[1]
		}
		if fits(t, lo, hi) {
			return nil
		}
		return checkRows(args, out)
	}, nil
}

func extremes(v *vector.Vector) [2]types.Int128 {
	words := v.Words
	if v.Const {
		words = words[:min(len(words), 1)]
	}
	lo, hi := kernel.MinMax(words)
	return [2]types.Int128{types.Widen(lo), types.Widen(hi)}
}

func negateWords(dst, src []int64) { kernel.MulAdd(dst, src, -1, 0) }

func absWords(dst, src []int64) {
	for i, x := range src {
		dst[i] = max(x, -x)
	}
}

// checkedSign makes a kernel of a change of sign, which only a type's least value overflows.
func checkedSign(change func(dst, src []int64)) func(*function.Call) (function.Kernel, error) {
	return function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
		change(out.Words, args[0].Words)
		least := ^codec.MaxInteger(out.Type.Kind)
		if lo, _ := kernel.MinMax(args[0].Words); lo > least {
			return nil
		}
		for row, x := range args[0].Words {
			if x == least && !out.IsNull(row) {
				return cast.ErrOutOfRange(out.Type)
			}
		}
		return nil
	})
}

// constantDivisor returns a divisor of 2 or more that every row shares.
func constantDivisor(v *vector.Vector) (d numeric.Divisor, value int64, ok bool) {
	if !v.Const || v.Len == 0 || v.Words[0] < 2 {
		return d, 0, false
	}
	return numeric.NewDivisor(uint64(v.Words[0])), v.Words[0], true
}

func divideIntegers(args []*vector.Vector, out *vector.Vector) error {
	dividends, divisors, results := args[0].Words, args[1].Words, out.Words
	if d, _, ok := constantDivisor(args[1]); ok {
		for row, a := range dividends {
			results[row] = d.Truncated(a)
		}
		return nil
	}
	least := ^codec.MaxInteger(out.Type.Kind)
	for row, a := range dividends {
		switch b := divisors[row]; {
		case b != 0 && (b != -1 || a != least):
			results[row] = a / b
		case out.IsNull(row):
		case b == 0:
			return numeric.ErrDivisionByZero
		default:
			return cast.ErrOutOfRange(out.Type)
		}
	}
	return nil
}

func remainderOfIntegers(args []*vector.Vector, out *vector.Vector) error {
	dividends, divisors, results := args[0].Words, args[1].Words, out.Words
	if d, b, ok := constantDivisor(args[1]); ok {
		for row, a := range dividends {
			results[row] = a - d.Truncated(a)*b
		}
		return nil
	}
	for row, a := range dividends {
		if b := divisors[row]; b != 0 {
			results[row] = a % b
		} else if !out.IsNull(row) {
			return numeric.ErrDivisionByZero
		}
	}
	return nil
}

// viaNumeric computes a function of two integers as that of numerics.
func viaNumeric(f func(a, b numeric.Number) (numeric.Number, error)) func(*function.Call) (function.Kernel, error) {
	return func(call *function.Call) (function.Kernel, error) {
		return function.Binary(func(a, b int64) (int64, error) {
			n, err := f(numeric.FromInt(a), numeric.FromInt(b))
			if i, ok := n.Int64(); ok && i <= codec.MaxInteger(call.Result.Kind) {
				return i, err
			}
			return 0, cast.ErrOutOfRange(call.Result)
		}), nil
	}
}

// allWords reports whether a call's arguments and result all have layout Int64.
func allWords(call *function.Call) bool {
	for _, t := range call.Args {
		if t.Layout() != types.LayoutInt64 {
			return false
		}
	}
	return call.Result.Layout() == types.LayoutInt64
}

func quotientBounds(_ *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	if lo[1] <= 0 {
		return 0, 0, false
	}
	return min(lo[0]/lo[1], lo[0]/hi[1]), max(hi[0]/lo[1], hi[0]/hi[1]), true
}

func remainderBounds(call *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	if !allWords(call) || call.Args[0].Scale != call.Args[1].Scale || lo[1] == math.MinInt64 {
		return 0, 0, false
	}
	limit := max(hi[1], -lo[1], 1) - 1
	return max(min(lo[0], 0), -limit), min(max(hi[0], 0), limit), true
}

func negationBounds(call *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	return -hi[0], -lo[0], allWords(call) && lo[0] != math.MinInt64
}

func absBounds(call *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	return max(lo[0], -hi[0], 0), max(hi[0], -lo[0]), allWords(call) && lo[0] != math.MinInt64
}

package number

import (
	"math"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

const docSign = "The sign: -1, 0 or 1."

// floatOp is an operator's kernel, and the judge of a result that is zero or infinite.
type floatOp struct {
	symbol, doc string
	floats      func(dst, a, b []float64) (suspect bool)
	judge       func(a, b, result float64) error
}

func init() {
	floats := []types.Type{types.Float4, types.Float8}
	for i, a := range floats {
		for j, b := range floats {
			for _, op := range []floatOp{
				{"+", ringOps[0].doc, kernel.AddFloat, judgeSum},
				{"-", ringOps[1].doc, kernel.SubFloat, judgeSum},
				{"*", ringOps[2].doc, kernel.MulFloat, judgeProduct},
				{"/", docDivide, kernel.DivFloat, judgeQuotient},
			} {
				function.Define(op.symbol, op.doc, function.Stateless(op.run), floats[max(i, j)], a, b)
			}
		}
		function.Define("+", docIdentity, identity, a, a).Total = true
		function.Define("-", docNegate, mapFloats(func(f float64) float64 { return -f }), a, a).Total = true
		function.Define("@", docAbs, mapFloats(math.Abs), a, a).Total = true
		function.Define("abs", docAbs, mapFloats(math.Abs), a, a).Total = true
	}
	function.Define("sign", docSign, mapFloats(func(f float64) float64 {
		if f == 0 || math.IsNaN(f) {
			return 0
		}
		return math.Copysign(1, f)
	}), types.Float8, types.Float8).Total = true
}

// mapFloats makes a kernel from a function that cannot fail.
func mapFloats(f func(float64) float64) func(*function.Call) (function.Kernel, error) {
	return function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
		results := out.Floats()
		for row, x := range args[0].Floats() {
			results[row] = f(x)
		}
		return nil
	})
}

func (op floatOp) run(args []*vector.Vector, out *vector.Vector) error {
	a, b, results := args[0].Floats(), args[1].Floats(), out.Floats()
	suspect := op.floats(results, a, b)
	// Doubles are so much wider that rounding twice gives what single arithmetic would.
	single := out.Type.Kind == types.KindFloat4
	if !suspect && !single {
		return nil
	}
	for row, result := range results {
		if single {
			result = float64(float32(result))
			results[row] = result
		}
		if m := math.Abs(result); m > 0 && m <= math.MaxFloat64 || out.IsNull(row) {
			continue
		}
		if err := op.judge(a[row], b[row], result); err != nil {
			return err
		}
	}
	return nil
}

func isInf(f float64) bool { return math.IsInf(f, 0) }

func judgeSum(a, b, result float64) error {
	if isInf(result) && !isInf(a) && !isInf(b) {
		return cast.ErrFloatOverflow
	}
	return nil
}

func judgeProduct(a, b, result float64) error {
	if result == 0 && a != 0 && b != 0 {
		return cast.ErrFloatUnderflow
	}
	return judgeSum(a, b, result)
}

func judgeQuotient(a, b, result float64) error {
	switch {
	case b == 0 && !math.IsNaN(a):
		return numeric.ErrDivisionByZero
	case isInf(b):
		return nil
	}
	return judgeProduct(a, b, result)
}

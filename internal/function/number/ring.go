package number

import (
	"slices"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// ringOp is addition, subtraction or multiplication: the operators whose wrapping forms give
// the exact result whenever it fits, whatever happens on the way.
type ringOp struct {
	symbol, doc string
	// sign is 1 for a sum and -1 for a difference. A product, whose scales need no aligning, has 0.
	sign    int64
	words   func(dst, a, b []int64)
	wide    func(a, b types.Int128) types.Int128
	small   wordOp
	general func(a, b numeric.Number) (numeric.Number, error)
}

var ringOps = []*ringOp{
	{"+", "Adds.", 1, kernel.Add, types.Int128.Add, numeric.Word.Add, numeric.Number.Add},
	{"-", "Subtracts.", -1, kernel.Sub, types.Int128.Sub, numeric.Word.Sub, numeric.Number.Sub},
	{"*", "Multiplies.", 0, kernel.Mul, types.Int128.Mul, numeric.Word.Mul, numeric.Number.Mul},
}

// corners returns the range of results, given the operands' ranges.
func (op *ringOp) corners(a, b [2]types.Int128) (lo, hi types.Int128) {
	results := []types.Int128{op.wide(a[0], b[0]), op.wide(a[0], b[1]), op.wide(a[1], b[0]), op.wide(a[1], b[1])}
	return slices.MinFunc(results, types.Int128.Compare), slices.MaxFunc(results, types.Int128.Compare)
}

// factor is what brings an argument to the scale that the operator needs.
func (op *ringOp) factor(call *function.Call, arg int) types.Int128 {
	if op.sign == 0 {
		return types.Widen(1)
	}
	return numeric.Pow10(int(call.Result.Scale - call.Args[arg].Scale))
}

func (op *ringOp) bounds(call *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	if !allWords(call) {
		return 0, 0, false
	}
	var ends [2][2]types.Int128
	for i := range ends {
		factor := op.factor(call, i)
		ends[i] = [2]types.Int128{types.Widen(lo[i]).Mul(factor), types.Widen(hi[i]).Mul(factor)}
	}
	least, greatest := op.corners(ends[0], ends[1])
	return int64(least.Lo), int64(greatest.Lo), least.IsInt64() && greatest.IsInt64()
}

// magnitude bounds a fixed-point argument.
func magnitude(call *function.Call, arg int) numeric.Number {
	t := call.Args[arg]
	if v := call.Consts[arg]; v != nil && !v.Null {
		return numeric.Of(t, *v).Abs()
	}
	return numeric.New(numeric.Pow10(int(t.Digits)).Sub(types.Widen(1)), int(t.Scale))
}

func allFixed(call *function.Call) bool { return call.Args[0].IsFixed() && call.Args[1].IsFixed() }

// resolve makes the result of fixed-point arguments fixed-point, with digits that hold the largest.
func (op *ringOp) resolve(call *function.Call) {
	if call.Result = types.Numeric; !allFixed(call) {
		return
	}
	a, b := magnitude(call, 0), magnitude(call, 1)
	if op.sign < 0 {
		b = b.Neg()
	}
	largest, _ := op.general(a, b) // Fixed-point values are far from numeric's limits.
	call.Result = largest.Type()
}

func (op *ringOp) numericKernel(call *function.Call) (function.Kernel, error) {
	switch {
	case !call.Result.IsFixed():
		return wordsFirst(op.small, op.general), nil
	case call.Result.Layout() == types.LayoutInt64 && !allWords(call):
		return eachPair(op.general), nil
	case call.Result.Layout() == types.LayoutInt128:
		return op.wideKernel(call), nil
	case op.sign == 0:
		return multiplyWords, nil
	}
	aFactor, bFactor := int64(op.factor(call, 0).Lo), int64(op.factor(call, 1).Lo)
	return func(args []*vector.Vector, out *vector.Vector) error {
		a, b, dst := args[0].Words, args[1].Words, out.Words
		switch {
		case out.Len == 0:
		case args[1].Const:
			kernel.MulAdd(dst, a, aFactor, op.sign*b[0]*bFactor)
		case args[0].Const:
			kernel.MulAdd(dst, b, op.sign*bFactor, a[0]*aFactor)
		case aFactor != 1:
			kernel.MulAdd(dst, a, aFactor, 0)
			op.words(dst, dst, b)
		case bFactor != 1:
			kernel.MulAdd(dst, b, bFactor, 0)
			op.words(dst, a, dst)
		default:
			op.words(dst, a, b)
		}
		return nil
	}, nil
}

func multiplyWords(args []*vector.Vector, out *vector.Vector) error {
	kernel.Mul(out.Words, args[0].Words, args[1].Words)
	return nil
}

func (op *ringOp) wideKernel(call *function.Call) function.Kernel {
	aFactor, bFactor := op.factor(call, 0), op.factor(call, 1)
	if op.sign < 0 {
		bFactor = bFactor.Neg()
	}
	var scratch []types.Int128
	return func(args []*vector.Vector, out *vector.Vector) error {
		dst := out.Wides()
		if op.sign == 0 && args[0].Type.Words() == 1 && args[1].Type.Words() == 1 {
			b := args[1].Words
			for row, a := range args[0].Words {
				dst[row] = types.Widen(a).Mul(types.Widen(b[row]))
			}
			return nil
		}
		scratch = memory.Resize(nil, scratch[:0], out.Len)
		a, b := scaledWides(dst, args[0], aFactor), scaledWides(scratch, args[1], bFactor)
		if op.sign == 0 {
			for row := range dst {
				dst[row] = a[row].Mul(b[row])
			}
			return nil
		}
		for row := range dst {
			dst[row] = a[row].Add(b[row])
		}
		return nil
	}
}

// scaledWides returns a fixed-point vector's coefficients times a factor, in scratch if need be.
func scaledWides(scratch []types.Int128, v *vector.Vector, factor types.Int128) []types.Int128 {
	switch {
	case v.Type.Words() == 1:
		for row, c := range v.Words {
			scratch[row] = types.Widen(c).Mul(factor)
		}
	case factor == types.Widen(1):
		return v.Wides()
	default:
		for row, c := range v.Wides() {
			scratch[row] = c.Mul(factor)
		}
	}
	return scratch
}

package cast

import (
	"math"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// The errors of a float that is too large or too small.
var (
	ErrFloatOverflow  = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	ErrFloatUnderflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: underflow")
)

// ErrOutOfRange is the error of a value that an integer type cannot hold.
func ErrOutOfRange(t types.Type) error {
	return sqlerr.New(sqlerr.NumericValueOutOfRange, "%s out of range", t.Kind)
}

// extremes returns the least and greatest value of an integer or fixed-point type.
func extremes(t types.Type) (lo, hi numeric.Number) {
	if t.IsInteger() {
		return numeric.FromInt(^codec.MaxInteger(t.Kind)), numeric.FromInt(codec.MaxInteger(t.Kind))
	}
	hi = numeric.New(numeric.Pow10(int(t.Digits)).Sub(types.Widen(1)), int(t.Scale))
	return hi.Neg(), hi
}

// holds reports whether an integer or fixed-point type holds every value from lo to hi, once rounded.
func holds(t types.Type, lo, hi numeric.Number) bool {
	least, greatest := extremes(t)
	lo, _ = lo.Round(int(t.Scale), numeric.Nearest) // Fixed-point values are far from numeric's limits.
	hi, _ = hi.Round(int(t.Scale), numeric.Nearest)
	return least.Compare(lo) <= 0 && hi.Compare(greatest) <= 0
}

func cannotOverflow(from, to types.Type) bool {
	lo, hi := extremes(from)
	return holds(to, lo, hi)
}

func numberKernel(from, to types.Type) function.Kernel {
	switch {
	case from.Layout() == types.LayoutFloat64:
		return fromFloat(from, to)
	case to.Layout() == types.LayoutFloat64:
		return toFloat(from, to)
	case isExact(from) && isExact(to):
		return rescale(from, to)
	case isExact(from) && to == types.Numeric:
		return toGeneral
	}
	return convertEach
}

// convertEach converts between any integer and numeric types.
var convertEach = function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) (err error) {
	n := codec.NumberAt(args[0], row)
	if !out.Type.IsInteger() {
		return codec.SetNumber(out, row, n)
	}
	i, ok := n.Int64()
	switch limit := codec.MaxInteger(out.Type.Kind); {
	case n.IsNaN():
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert NaN to %s", out.Type)
	case !n.IsFinite():
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot convert infinity to %s", out.Type)
	case !ok || i > limit || i < ^limit:
		return ErrOutOfRange(out.Type)
	}
	out.Words[row] = i
	return nil
})

// rescale converts between integer and fixed-point types. It checks a batch by its extremes,
// and looks at each row only where those leave a doubt.
func rescale(from, to types.Type) function.Kernel {
	shift, safe := int(to.Scale-from.Scale), cannotOverflow(from, to)
	wideIn, wideOut := from.Layout() == types.LayoutInt128, to.Layout() == types.LayoutInt128
	if wideIn && !safe || shift < 0 && (wideIn || wideOut || shift < -types.MaxDigitsInt64) {
		return convertEach
	}
	factor, scale := numeric.Pow10(max(shift, 0)), int(from.Scale)
	return func(args []*vector.Vector, out *vector.Vector) error {
		in := args[0]
		if !safe {
			if lo, hi := kernel.MinMax(in.Words); !holds(to, numeric.New(types.Widen(lo), scale), numeric.New(types.Widen(hi), scale)) {
				return convertEach(args, out)
			}
		}
		switch {
		case wideIn:
			wides := out.Wides()
			for row, c := range in.Wides() {
				wides[row] = c.Mul(factor)
			}
		case wideOut:
			wides := out.Wides()
			for row, c := range in.Words {
				wides[row] = types.Widen(c).Mul(factor)
			}
		case shift < 0:
			numeric.DropWordDigits(out.Words, in.Words, -shift, numeric.Nearest)
		default:
			kernel.MulAdd(out.Words, in.Words, int64(factor.Lo), 0)
		}
		return nil
	}
}

func toGeneral(args []*vector.Vector, out *vector.Vector) error {
	in, scale, w := args[0], int(args[0].Type.Scale), codec.NewNumberWriter(out)
	if in.Type.Layout() == types.LayoutInt128 {
		for row, c := range in.Wides() {
			w.Put(row, c, scale)
		}
	} else {
		for row, c := range in.Words {
			w.Put(row, types.Widen(c), scale)
		}
	}
	w.Close()
	return nil
}

func toFloat(from, to types.Type) function.Kernel {
	each := function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		n := codec.NumberAt(args[0], row)
		f, ok := n.Float(8 * int(to.Kind.Size()))
		if out.Floats()[row] = f; !ok {
			return sqlerr.New(sqlerr.NumericValueOutOfRange, `"%s" is out of range for type %s`, n, to)
		}
		return nil
	})
	switch {
	case from.IsInteger() && to == types.Float4:
		return function.Unary(func(i int64) (float64, error) { return float64(float32(i)), nil })
	case from.Layout() != types.LayoutInt64 || to == types.Float4 || from.Scale > types.MaxDigitsInt64:
		return each
	}
	divisor := math.Pow10(int(from.Scale))
	return func(args []*vector.Vector, out *vector.Vector) error {
		floats := out.Floats()
		if kernel.IntToFloat(floats, args[0].Words); from.Scale == 0 {
			return nil
		}
		// A coefficient that the conversion rounded would be rounded twice.
		if lo, hi := kernel.MinMax(args[0].Words); lo < -1<<53 || hi > 1<<53 {
			return each(args, out)
		}
		for row := range floats {
			floats[row] /= divisor
		}
		return nil
	}
}

func fromFloat(from, to types.Type) function.Kernel {
	switch {
	case to == types.Float4:
		return function.Unary(ToReal)
	case to.IsInteger():
		least := float64(^codec.MaxInteger(to.Kind))
		return function.Unary(func(f float64) (int64, error) {
			if f = math.RoundToEven(f); f >= least && f < -least {
				return int64(f), nil
			}
			return 0, ErrOutOfRange(to)
		})
	}
	digits := codec.FloatDigits(8 * int(from.Kind.Size()))
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		return codec.SetNumber(out, row, numeric.FromFloat(args[0].Floats()[row], digits))
	})
}

// ToReal rounds to the precision of type real.
func ToReal(f float64) (float64, error) {
	rounded := float64(float32(f))
	switch {
	case math.IsInf(rounded, 0) && !math.IsInf(f, 0):
		return 0, ErrFloatOverflow
	case rounded == 0 && f != 0:
		return 0, ErrFloatUnderflow
	}
	return rounded, nil
}

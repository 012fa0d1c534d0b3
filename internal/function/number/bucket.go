package number

import (
	"cmp"
	"math"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// axis is what width_bucket needs of a kind of number.
type axis[T any] struct {
	at              func(v *vector.Vector, row int) T
	isNaN, isFinite func(T) bool
	compare         func(a, b T) int
	// bucket counts from zero, for an x from the first bound up to the second.
	bucket func(x, from, to T, count int64) (int64, error)
}

func init() {
	axis[float64]{
		at:    func(v *vector.Vector, row int) float64 { return v.Floats()[row] },
		isNaN: math.IsNaN, isFinite: func(f float64) bool { return !isInf(f) }, compare: cmp.Compare[float64],
		bucket: func(x, from, to float64, count int64) (int64, error) {
			if isInf(to - from) {
				x, from, to = x/2, from/2, to/2
			}
			return min(int64(float64(count)*((x-from)/(to-from))), count-1), nil
		},
	}.define(types.Float8)
	axis[numeric.Number]{
		at: codec.NumberAt, isNaN: numeric.Number.IsNaN, isFinite: numeric.Number.IsFinite, compare: numeric.Number.Compare,
		bucket: func(x, from, to numeric.Number, count int64) (int64, error) {
			offset, offsetErr := x.Sub(from)
			width, widthErr := to.Sub(from)
			scaled, scaledErr := offset.Mul(numeric.FromInt(count))
			quotient, err := scaled.Quotient(width)
			bucket, _ := quotient.Int64()
			return bucket, cmp.Or(offsetErr, widthErr, scaledErr, err)
		},
	}.define(types.Numeric)
}

func (a axis[T]) define(t types.Type) {
	function.Define("width_bucket", "Which of a count of equal buckets between two bounds holds a number.",
		function.Stateless(function.EachRow(a.row)), types.Int4, t, t, t, types.Int4,
	).Bounds = func(call *function.Call, _, _ []int64) (_, _ int64, ok bool) {
		if count := call.Consts[3]; count != nil {
			return 0, count.Word + 1, count.Word > 0
		}
		return 0, 0, false
	}
}

func (a axis[T]) row(args []*vector.Vector, out *vector.Vector, row int) (err error) {
	refuse := func(message string) error { return sqlerr.New(sqlerr.InvalidArgumentForWidthBucket, "%s", message) }
	x, from, to, count := a.at(args[0], row), a.at(args[1], row), a.at(args[2], row), args[3].Words[row]
	bucket := count
	switch direction := a.compare(to, from); {
	case count <= 0:
		return refuse("count must be greater than zero")
	case a.isNaN(x) || a.isNaN(from) || a.isNaN(to):
		return refuse("operand, lower bound, and upper bound cannot be NaN")
	case !a.isFinite(from) || !a.isFinite(to):
		return refuse("lower and upper bounds must be finite")
	case direction == 0:
		return refuse("lower bound cannot equal upper bound")
	case a.compare(from, x) == direction:
		bucket = -1
	case a.compare(to, x) == direction:
		bucket, err = a.bucket(x, from, to, count)
	}
	if out.Words[row] = bucket + 1; bucket == math.MaxInt32 {
		return cast.ErrOutOfRange(types.Int4)
	}
	return err
}

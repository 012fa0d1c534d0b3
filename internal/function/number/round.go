package number

import (
	"math"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

type rounding struct {
	name, doc  string
	mode       numeric.Rounding
	float      func(float64) float64
	takesScale bool
}

func init() {
	for _, r := range []rounding{
		{"round", "Rounds to the nearest integer, or to the given count of decimals.", numeric.Nearest, math.RoundToEven, true},
		{"trunc", "Rounds toward zero, to an integer or to the given count of decimals.", numeric.TowardZero, math.Trunc, true},
		{"floor", "Rounds down to an integer.", numeric.Floor, math.Floor, false},
		{"ceil", "Rounds up to an integer.", numeric.Ceiling, math.Ceil, false},
		{"ceiling", "Rounds up to an integer.", numeric.Ceiling, math.Ceil, false},
	} {
		function.Define(r.name, r.doc, mapFloats(r.float), types.Float8, types.Float8).Total = true
		r.define(types.Numeric)
		if r.takesScale {
			r.define(types.Numeric, types.Int4)
		}
	}
}

func (r rounding) define(args ...types.Type) {
	f := function.Define(r.name, r.doc, r.kernel, types.Numeric, args...)
	f.Resolve, f.Bounds, f.Total = r.resolve, r.bounds, true
}

// constantScale returns the decimals that a call rounds to, if every row has the same.
func constantScale(call *function.Call) (scale int, ok bool) {
	if len(call.Args) == 1 {
		return 0, true
	}
	if v := call.Consts[1]; v != nil && !v.Null {
		return int(v.Word), true
	}
	return 0, false
}

func (r rounding) resolve(call *function.Call) {
	scale, ok := constantScale(call)
	if call.Result = types.Numeric; !ok || !call.Args[0].IsFixed() || scale > types.MaxDigitsInt128 {
		return
	}
	// Toward either infinity, the magnitude can grow as it does when a positive number is rounded up.
	mode := r.mode
	if mode == numeric.Floor {
		mode = numeric.Ceiling
	}
	largest, _ := magnitude(call, 0).Round(scale, mode) // Fixed-point values are far from numeric's limits.
	call.Result = largest.Type()
}

// wordLoop returns the loop for a call whose values all have layout Int64, or nil.
func (r rounding) wordLoop(call *function.Call) func(dst, src []int64) {
	scale, ok := constantScale(call)
	drop := int(call.Args[0].Scale) - scale
	if !ok || !allWords(call) || drop > types.MaxDigitsInt64 {
		return nil
	}
	factor := int64(numeric.Pow10(max(-drop, -scale, 0)).Lo)
	return func(dst, src []int64) {
		if drop > 0 {
			numeric.DropWordDigits(dst, src, drop, r.mode)
			src = dst
		}
		kernel.MulAdd(dst, src, factor, 0)
	}
}

func (r rounding) kernel(call *function.Call) (function.Kernel, error) {
	if loop := r.wordLoop(call); loop != nil {
		return func(args []*vector.Vector, out *vector.Vector) error {
			loop(out.Words, args[0].Words)
			return nil
		}, nil
	}
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		scale := 0
		if len(args) > 1 {
			scale = int(args[1].Words[row])
		}
		n, err := codec.NumberAt(args[0], row).Round(scale, r.mode)
		if err != nil {
			return err
		}
		return codec.SetNumber(out, row, n)
	}), nil
}

func (r rounding) bounds(call *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	loop := r.wordLoop(call)
	if loop == nil {
		return 0, 0, false
	}
	limit := int64(magnitude(call, 0).Coefficient().Lo)
	ends := []int64{max(lo[0], -limit), min(hi[0], limit)}
	loop(ends, ends)
	return ends[0], ends[1], true
}

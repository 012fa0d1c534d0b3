package number

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	for _, t := range integers {
		defineBitwise("&", "Bitwise AND.", t, t, func(a, b int64) int64 { return a & b }).Bounds = andBounds
		defineBitwise("|", "Bitwise OR.", t, t, func(a, b int64) int64 { return a | b })
		defineBitwise("#", "Bitwise exclusive OR.", t, t, func(a, b int64) int64 { return a ^ b })
		// As in PostgreSQL on common processors, a shift's count wraps at 32 or 64.
		spare, countMask := 64-8*t.Kind.Size(), int64(max(8*t.Kind.Size(), 32)-1)
		defineBitwise("<<", "Shifts left.", t, types.Int4, func(a, n int64) int64 { return a << (n & countMask) << spare >> spare })
		defineBitwise(">>", "Shifts right, keeping the sign.", t, types.Int4, func(a, n int64) int64 { return a >> (n & countMask) })
		function.Define("~", "Bitwise NOT.", function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
			kernel.MulAdd(out.Words, args[0].Words, -1, -1)
			return nil
		}), t, t).Total = true
	}
}

func defineBitwise(symbol, doc string, left, right types.Type, op func(a, b int64) int64) *function.Func {
	f := function.Define(symbol, doc, function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
		b, results := args[1].Words, out.Words
		for row, a := range args[0].Words {
			results[row] = op(a, b[row])
		}
		return nil
	}), left, left, right)
	f.Total = true
	return f
}

func andBounds(_ *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	switch {
	case lo[0] < 0:
		return 0, hi[1], lo[1] >= 0
	case lo[1] < 0:
		return 0, hi[0], true
	}
	return 0, min(hi[0], hi[1]), true
}

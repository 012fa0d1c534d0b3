package bind

import (
	"math"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
)

// This file keeps numerics in fixed point wherever their bounds allow it.

var integerDigits = map[types.Kind]int{types.KindInt2: 5, types.KindInt4: 10, types.KindInt8: 19}

// digitsOf counts the digits of an integer or of a fixed-point coefficient.
func digitsOf(t types.Type, v types.Value) int {
	if t.Layout() == types.LayoutInt128 {
		return numeric.Digits(v.Wide())
	}
	return numeric.Digits(types.Widen(v.Word))
}

// fixedType is the tightest numeric type that is known to hold an integer or numeric expression.
func (b *binder) fixedType(e *expr.Expr) types.Type {
	switch {
	case !e.Type.IsInteger() && !e.Type.IsFixed():
		return e.Type
	case e.Op == expr.OpConst:
		return types.Fixed(digitsOf(e.Type, e.Value), int(e.Type.Scale))
	case e.Type.IsFixed():
		return e.Type
	case e.Op == expr.OpColumn && b.factsOf(e.Column).digits != 0:
		return types.Fixed(b.factsOf(e.Column).digits, 0)
	}
	return types.Fixed(integerDigits[e.Type.Kind], 0)
}

// tightened makes a numeric constant fixed-point if it fits, and leaves any other expression.
func (b *binder) tightened(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpConst || e.Type != types.Numeric || e.Value.Null {
		return e
	}
	return numericConst(codec.Format(e.Type, e.Value, b.Env))
}

// numericConst reads back a number that was printed.
func numericConst(text string) *expr.Expr {
	t, value, err := numeric.Literal(text)
	return expr.Const(t, must(value, err))
}

// alignNumerics brings integers and numerics that will be compared to one layout and scale. Where
// it can, it converts only constants, so that a column is compared as it is stored.
func (b *binder) alignNumerics(values []*expr.Expr) {
	if !slices.ContainsFunc(values, func(e *expr.Expr) bool {
		return e.Type.Layout() != values[0].Type.Layout() || e.Type.Scale != values[0].Type.Scale
	}) {
		return
	}
	var scale int16
	for i, e := range values {
		if values[i] = b.folded(e); values[i].Op != expr.OpConst {
			scale = max(scale, e.Type.Scale)
		}
	}
	for i, e := range values {
		if e.Op == expr.OpConst && !e.Value.Null && (e.Type.Scale > scale || e.Type.Layout() == types.LayoutBytes) {
			text := codec.Format(e.Type, e.Value, b.Env)
			if strings.Contains(text, ".") { // Trailing zeros make no difference to a comparison.
				text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
			}
			values[i] = numericConst(text)
			scale = max(scale, values[i].Type.Scale)
		}
	}
	digits := 0
	for _, e := range values {
		switch t := b.fixedType(e); {
		case isNull(e):
		case !t.IsFixed():
			digits = math.MaxInt
		default:
			digits = max(digits, int(t.Digits)+int(scale-t.Scale))
		}
	}
	common := types.Fixed(digits, int(scale))
	if scale == 0 && !slices.ContainsFunc(values, func(e *expr.Expr) bool { return !isNull(e) && e.Type.Layout() != types.LayoutInt64 }) {
		common = types.Int8
	}
	for i, e := range values {
		if e.Type.Layout() != common.Layout() || common != types.Numeric && e.Type.Scale != scale {
			values[i] = b.convert(e, common)
		}
	}
}

// splitByScale takes apart a CASE or COALESCE whose branches are fixed-point but differ in scale.
// Each part is NULL except where the whole takes a branch of that part's scale. It returns nil for
// any other expression.
func (b *binder) splitByScale(e *expr.Expr) (parts []*expr.Expr) {
	const maxArgs = 64 // Each part repeats the conditions.
	if e.Op != expr.OpCase && e.Op != expr.OpCoalesce || e.Type != types.Numeric || len(e.Args) > maxArgs ||
		e.Any(func(e *expr.Expr) bool { return isVolatile(e) || e.Subquery != nil }) {
		return nil
	}
	var conditions, branches []*expr.Expr
	var scales []int16
	for i, arg := range e.Args {
		last := i == len(e.Args)-1
		if e.Op == expr.OpCase && i%2 == 0 && !last {
			conditions = append(conditions, arg)
			continue
		}
		if arg = b.tightened(arg); arg.Type == types.Numeric && arg.Op == expr.OpCall && arg.Func.Name == "cast" {
			arg = arg.Args[0]
		}
		if !isNull(arg) {
			if !arg.Type.IsFixed() {
				return nil
			}
			scales = append(scales, arg.Type.Scale)
		}
		if branches = append(branches, arg); e.Op == expr.OpCoalesce && !last {
			conditions = append(conditions, expr.Not(expr.Predicate(expr.OpIsNull, arg)))
		}
	}
	slices.Sort(scales)
	for _, scale := range slices.Compact(scales) {
		chosen := make([]operand, len(branches))
		for i, branch := range branches {
			if chosen[i].Expr = branch; isNull(branch) || branch.Type.Scale != scale {
				chosen[i].Expr = expr.Const(types.Unknown, types.Null)
			}
		}
		results, t := b.unify("CASE", chosen)
		parts = append(parts, caseOf(conditions, results, t))
	}
	return parts
}

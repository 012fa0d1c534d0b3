package expr

import (
	"slices"

	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
)

// IsVolatile reports whether evaluating e twice may give two results.
func (e *Expr) IsVolatile() bool {
	return e.Any(func(e *Expr) bool { return e.Op == OpCall && e.Func.Volatile })
}

// IsTotal reports whether e may be evaluated on any rows, any number of times, without anybody
// noticing: it cannot fail, and is not volatile.
func (e *Expr) IsTotal() bool {
	return !e.Any(func(e *Expr) bool {
		return e.Op == OpCall && (!e.Func.IsTotal(Describe(e.Args, e.Type, nil)) || e.Func.Volatile)
	})
}

// RejectsNulls reports whether a condition cannot be true when the given columns are all NULL.
func (e *Expr) RejectsNulls(isNull func(ColumnID) bool) bool {
	n := nullAnalysis{column: isNull}
	return n.rejects(e)
}

type nullAnalysis struct {
	column           func(ColumnID) bool
	nulls, rejecting memo[bool]
}

func (n *nullAnalysis) rejects(e *Expr) bool {
	result, ok := n.rejecting.get(e)
	if ok {
		return result
	}
	switch {
	case e.Op == OpAnd:
		result = slices.ContainsFunc(e.Args, n.rejects)
	case e.Op == OpOr:
		result = !slices.ContainsFunc(e.Args, func(arg *Expr) bool { return !n.rejects(arg) })
	case e.Op == OpNot && e.Args[0].Op == OpIsNull:
		result = n.isNull(e.Args[0].Args[0])
	default:
		result = n.isNull(e)
	}
	n.rejecting.put(e, result)
	return result
}

// isNull reports whether e is certain to be NULL.
func (n *nullAnalysis) isNull(e *Expr) bool {
	result, ok := n.nulls.get(e)
	if ok {
		return result
	}
	switch {
	case e.Op == OpColumn:
		return n.column(e.Column)
	case e.Op == OpConst:
		return e.Value.Null
	case e.Op == OpIn || e.Op == OpNot:
		result = n.isNull(e.Args[0])
	case e.Op.IsComparison() || e.Op == OpCall && !e.Func.CalledOnNull:
		result = slices.ContainsFunc(e.Args, n.isNull)
	}
	n.nulls.put(e, result)
	return result
}

// ColumnBounds returns inclusive bounds on the values that pass a comparison or IN between a
// column and constants. A bound that the condition does not give is NULL.
func (e *Expr) ColumnBounds() (lo, hi types.Value) {
	lo, hi = types.Null, types.Null
	if e.Op != OpIn && (!e.Op.IsComparison() || e.Op == OpNe) || e.Args[0].Op != OpColumn ||
		slices.ContainsFunc(e.Args[1:], func(arg *Expr) bool { return arg.Op != OpConst || arg.Value.Null }) {
		return lo, hi
	}
	// A constant of another kind, such as a padded char, may order otherwise than the column does.
	t := e.Args[0].Type
	if t.Plain() != e.Args[1].Type.Plain() {
		return lo, hi
	}
	order := func(a, b *Expr) int { return key.Compare(t, a.Value, b.Value) }
	if e.Op != OpLt && e.Op != OpLe {
		lo = slices.MinFunc(e.Args[1:], order).Value
	}
	if e.Op != OpGt && e.Op != OpGe {
		hi = slices.MaxFunc(e.Args[1:], order).Value
	}
	return lo, hi
}

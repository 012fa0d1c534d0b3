package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
)

func (o *optimizer) simplifyTree(root plan.Node) plan.Node {
	return plan.Rewrite(root, func(node plan.Node) plan.Node {
		o.check()
		plan.MapExprs(node, func(e *expr.Expr) *expr.Expr { return Simplify(e, o.env) })
		switch n := node.(type) {
		case *plan.Filter:
			return filter(n.Input, conjuncts(n.Conditions...))
		case *plan.Join:
			n.Conditions = conjuncts(n.Conditions...)
		case *plan.Aggregate:
			lowerFoldFilters(n)
		case *plan.Limit:
			return sinkLimit(n)
		}
		return node
	})
}

// sinkLimit moves a limit under projections, which then compute less, and next to its sort.
func sinkLimit(n *plan.Limit) plan.Node {
	project, ok := n.Input.(*plan.Project)
	if !ok {
		return n
	}
	n.Input = project.Input
	project.Input = sinkLimit(n)
	return project
}

// Simplify computes what is constant in e, and brings comparisons into the form that scans
// recognise. A constant that fails is left to fail if a row reaches it.
func Simplify(e *expr.Expr, env *types.Env) *expr.Expr {
	return e.Rewrite(func(e *expr.Expr) *expr.Expr {
		if isFoldable(e) {
			if value, err := expr.FoldSmall(e, env); err == nil {
				return expr.Const(e.Type, value)
			}
		}
		switch {
		case e.Op == expr.OpAnd || e.Op == expr.OpOr:
			return simplifyConnective(e)
		case e.Op == expr.OpNot:
			return negate(e.Args[0])
		case e.Op.IsComparison() || e.Op == expr.OpSame || e.Op == expr.OpIn:
			return simplifyComparison(e)
		}
		return e
	})
}

func isConst(e *expr.Expr) bool { return e.Op == expr.OpConst }

func isFoldable(e *expr.Expr) bool {
	if e.Op == expr.OpCall && (e.Func.Volatile || e.Func.Rows != nil) || e.Op != expr.OpCall && len(e.Args) == 0 {
		return false
	}
	return !slices.ContainsFunc(e.Args, func(arg *expr.Expr) bool { return !isConst(arg) })
}

// maxFlatTerms stops shared nodes from being flattened into exponentially many terms.
const maxFlatTerms = 1 << 12

func simplifyConnective(e *expr.Expr) *expr.Expr {
	decisive := types.BoolValue(e.Op == expr.OpOr)
	var terms []*expr.Expr
	for _, arg := range e.Args {
		switch {
		case isConst(arg) && arg.Value == decisive:
			return arg
		case isConst(arg) && !arg.Value.Null:
		case arg.Op == e.Op && len(terms)+len(arg.Args) <= maxFlatTerms:
			terms = append(terms, arg.Args...)
		default:
			terms = append(terms, arg)
		}
	}
	if e.Op == expr.OpAnd {
		return expr.And(terms...)
	}
	return disjunction(terms)
}

// disjunction is expr.Or, but makes "x = 1 OR x = 2" into "x IN (1, 2)", which scans and estimates know.
func disjunction(terms []*expr.Expr) *expr.Expr {
	if len(terms) < 2 {
		return expr.Or(terms...)
	}
	var args []*expr.Expr
	for _, term := range terms {
		if term.Op != expr.OpEq && term.Op != expr.OpIn || term.Args[0].Op != expr.OpColumn || term.Args[0].Column != terms[0].Args[0].Column {
			return expr.Or(terms...)
		}
		for _, item := range term.Args[1:] {
			if !isConst(item) || item.Type.Plain() != terms[0].Args[1].Type.Plain() || len(args) == maxFlatTerms {
				return expr.Or(terms...)
			}
			args = append(args, item)
		}
	}
	return expr.Predicate(expr.OpIn, slices.Insert(args, 0, terms[0].Args[0])...)
}

func negate(e *expr.Expr) *expr.Expr {
	switch {
	case e.Op == expr.OpNot:
		return e.Args[0]
	case e.Op.IsComparison():
		return expr.Predicate(e.Op.Opposite(), e.Args...)
	}
	return expr.Not(e)
}

func simplifyComparison(e *expr.Expr) *expr.Expr {
	e = e.MapArgs((*expr.Expr).Unlabelled)
	if !e.Op.IsComparison() {
		return e
	}
	if isConst(e.Args[0]) {
		e = expr.Predicate(e.Op.Mirror(), e.Args[1], e.Args[0])
	}
	switch c := e.Args[1]; {
	case !isConst(c):
		return e
	case c.Value.Null:
		return expr.Const(types.Bool, types.Null)
	}
	return compareUnwidened(e)
}

// compareUnwidened turns "x::numeric > 1.234", for x in hundredths, into "x > 1.23".
func compareUnwidened(e *expr.Expr) *expr.Expr {
	widened := e.Args[0]
	if widened.Op != expr.OpCall || widened.Func.Name != "cast" || !widened.Func.Total || widened.Type.Kind != types.KindNumeric {
		return e
	}
	x := widened.Args[0]
	if !x.Type.IsInteger() && !x.Type.IsFixed() || widened.Type != types.Numeric && widened.Type.Scale < x.Type.Scale {
		return e
	}
	exact, rounding := numeric.Of(e.Args[1].Type, e.Args[1].Value), numeric.Floor
	if e.Op == expr.OpLt || e.Op == expr.OpGe {
		rounding = numeric.Ceiling
	}
	t := types.Fixed(types.MaxDigitsInt64, int(x.Type.Scale))
	if x.Type.Words() == 2 {
		t.Digits = types.MaxDigitsInt128
	}
	rounded, err := exact.Round(int(t.Scale), rounding)
	if err != nil || !exact.IsFinite() || (e.Op == expr.OpEq || e.Op == expr.OpNe) && rounded.Compare(exact) != 0 {
		return e
	}
	if rounded, err = rounded.Fit(types.NumericOf(int(t.Digits), int(t.Scale))); err != nil {
		return e
	}
	value := types.WideValue(rounded.Coefficient())
	if t.Words() == 1 {
		value = types.IntValue(value.Word)
	}
	return e.WithArgs(x, expr.Const(t, value))
}

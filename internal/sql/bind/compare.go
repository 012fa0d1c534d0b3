package bind

import (
	"cmp"
	"slices"
	"time"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

var comparisons = map[string]expr.Op{"=": expr.OpEq, "<>": expr.OpNe, "<": expr.OpLt, "<=": expr.OpLe, ">": expr.OpGt, ">=": expr.OpGe}

// compare binds one of the comparisons.
func (b *binder) compare(operator string, left, right operand, location int32) *expr.Expr {
	left, right = b.refreshed(left), b.refreshed(right)
	kind := comparisonKind(operator, left.Type.Kind, right.Type.Kind, location)
	return expr.Predicate(comparisons[operator], b.align(kind, []operand{left, right})...)
}

// comparisonKind is the kind in which PostgreSQL's choice of operator compares two others.
func comparisonKind(operator string, left, right types.Kind, location int32) types.Kind {
	l, r := cmp.Or(left, right, types.KindText), cmp.Or(right, left, types.KindText)
	either := func(k types.Kind) bool { return l == k || r == k }
	switch sameCategory := categories[l] == categories[r]; {
	case !l.IsComparable() || l != r && (l.IsNested() || r.IsNested()):
	case sameCategory && categories[l] == categoryString:
		if either(types.KindChar) && !either(types.KindText) {
			return types.KindChar
		}
		return types.KindText
	case sameCategory && l != r && either(types.KindFloat4):
		return types.KindFloat8
	case castsImplicitly(l, r):
		return r
	case castsImplicitly(r, l):
		return l
	}
	panic(noSuchOperator(operator, []types.Kind{left, right}).At(int(location)))
}

// checkComparable refuses to sort or group a type that lacks the "ordering" or "equality" needed.
func checkComparable(t types.Type, needed string, location int32) {
	if !t.Kind.IsComparable() {
		failf(location, sqlerr.UndefinedFunction, "could not identify an %s operator for type %s", needed, t.Kind)
	}
}

// align prepares operands to be compared in a kind: they get one layout and scale, by as few
// casts of anything but constants as will do.
func (b *binder) align(kind types.Kind, operands []operand) []*expr.Expr {
	values := make([]*expr.Expr, len(operands))
	for i, o := range operands {
		if values[i] = o.Expr; o.isUnknown() {
			values[i] = b.coerceKind(o, kind, cast.Implicit)
		}
	}
	switch {
	case kind == types.KindNumeric:
		b.alignNumerics(values)
	case kind == types.KindTimestamp && b.narrowToDates(values):
	case kind == types.KindChar:
		// Padding makes no difference, and as text a char has none.
		for i, e := range values {
			values[i] = b.represent(b.convertKind(e, kind), types.Text)
		}
	default:
		for i, e := range values {
			if e.Type.Kind != kind {
				values[i] = b.represent(e, types.Type{Kind: kind})
			}
		}
	}
	return values
}

// narrowToDates makes dates of the timestamps among values, if all of those are constant midnights.
func (b *binder) narrowToDates(values []*expr.Expr) bool {
	const microsPerDay = int64(24 * time.Hour / time.Microsecond)
	if !slices.ContainsFunc(values, func(e *expr.Expr) bool { return e.Type.Kind == types.KindDate }) {
		return false
	}
	dates := slices.Clone(values)
	for i, e := range values {
		if e.Type.Kind == types.KindDate {
			continue
		}
		if e = b.folded(e); e.Op != expr.OpConst || e.Value.Word%microsPerDay != 0 {
			return false
		}
		dates[i] = b.convert(e, types.Date)
	}
	copy(values, dates)
	return true
}

// bindRow binds the fields of a row constructor, or any other expression as a row of one field.
func (b *binder) bindRow(node *ast.Node) []operand {
	if row := node.GetRowExpr(); row != nil {
		refuseIf(len(row.Args) == 0, row.Location, "a row of no fields")
		checkOutputCount(len(row.Args))
		return b.bindExprs(row.Args)
	}
	return []operand{b.bindExpr(node)}
}

func checkRowLengths(left, right []operand, location int32) {
	if len(left) != len(right) {
		failf(location, sqlerr.SyntaxError, "unequal number of entries in row expressions")
	}
}

// applyToRows applies an operator to two values, or a comparison to two rows.
func (b *binder) applyToRows(operator string, left, right []operand, location int32) *expr.Expr {
	checkRowLengths(left, right, location)
	last := len(left) - 1
	if _, ok := comparisons[operator]; !ok {
		refuseIf(last > 0, location, "operator "+operator+" on rows")
		return b.applyOperator(operator, []operand{left[0], right[0]}, location)
	}
	if operator == "=" || operator == "<>" {
		tests := make([]*expr.Expr, len(left))
		for i := range tests {
			tests[i] = b.compare(operator, left[i], right[i], location)
		}
		if operator == "=" {
			return expr.And(tests...)
		}
		return expr.Or(tests...)
	}
	// The first pair that is not equal decides.
	b.reach(b.depth + 2*last)
	result := b.compare(operator, left[last], right[last], location)
	for i := last - 1; i >= 0; i-- {
		decides := b.compare(operator[:1], left[i], right[i], location)
		result = expr.Or(decides, expr.And(expr.Predicate(expr.OpEq, decides.Args...), result))
	}
	return result
}

// bindSame binds IS NOT DISTINCT FROM.
func (b *binder) bindSame(n *ast.A_Expr) *expr.Expr {
	left, right := b.bindRow(n.Lexpr), b.bindRow(n.Rexpr)
	checkRowLengths(left, right, n.Location)
	tests := make([]*expr.Expr, len(left))
	for i := range tests {
		tests[i] = expr.Predicate(expr.OpSame, b.compare("=", left[i], right[i], n.Location).Args...)
	}
	return expr.And(tests...)
}

func (b *binder) bindBetween(n *ast.A_Expr, symmetric bool) *expr.Expr {
	bounds := n.Rexpr.GetList().Items
	value, low, high := b.bindRow(n.Lexpr), b.bindRow(bounds[0]), b.bindRow(bounds[1])
	between := func(low, high []operand) *expr.Expr {
		return expr.And(b.applyToRows(">=", value, low, n.Location), b.applyToRows("<=", value, high, n.Location))
	}
	if symmetric {
		return expr.Or(between(low, high), between(high, low))
	}
	return between(low, high)
}

// bindIn binds IN with a list. As in PostgreSQL, the items that read no columns take a common type
// if there are several and they have one; the others are compared one by one.
func (b *binder) bindIn(n *ast.A_Expr) *expr.Expr {
	value := b.bindRow(n.Lexpr)
	constants := []operand{value[0]}
	var others [][]operand
	for _, node := range n.Rexpr.GetList().Items {
		if item := b.bindRow(node); len(item) == 1 && len(value) == 1 && !item[0].Any(readsRows) {
			constants = append(constants, item[0])
		} else {
			others = append(others, item)
		}
	}
	var tests []*expr.Expr
	kind, misfit := findCommonKind(constants)
	if len(constants) > 2 && misfit == nil && !kind.IsContainer() && !slices.ContainsFunc(constants, func(o operand) bool { return !castsImplicitly(o.Type.Kind, kind) }) {
		for i, o := range constants[1:] {
			if kind != types.KindNumeric || o.isUnknown() { // An integer is aligned in one step.
				constants[i+1].Expr = b.coerceKind(o, kind, cast.Implicit)
			}
		}
		kind = comparisonKind("=", value[0].Type.Kind, kind, n.Location)
		tests = append(tests, expr.Predicate(expr.OpIn, b.align(kind, constants)...))
	} else {
		for _, o := range constants[1:] {
			tests = append(tests, b.compare("=", value[0], o, n.Location))
		}
	}
	for _, item := range others {
		tests = append(tests, b.applyToRows("=", value, item, n.Location))
	}
	return negateIf(builtinName(n.Name) == "<>", expr.Or(tests...))
}

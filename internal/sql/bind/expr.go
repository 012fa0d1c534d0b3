package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
)

// operand is a bound expression. A string literal, NULL or parameter is a constant of type
// Unknown until its context settles its type.
type operand struct {
	*expr.Expr
	// node places errors, and tells a parameter from a literal. It may be nil.
	node *ast.Node
	provenance
}

func (o operand) isUnknown() bool { return o.Type.Kind == types.KindUnknown }

// declared is the type that PostgreSQL would describe.
func (o operand) declared() types.Type { return cmp.Or(o.modified, types.Type{Kind: o.Type.Kind}) }

// modifiersOf is the provenance.modified of a value declared to have type t.
func modifiersOf(t types.Type) types.Type {
	if t.Width == 0 {
		return types.Type{}
	}
	return t.Declared()
}

func (b *binder) bindExprs(nodes []*ast.Node) []operand {
	operands := make([]operand, len(nodes))
	for i, node := range nodes {
		operands[i] = b.bindExpr(node)
	}
	return operands
}

func (b *binder) bindExpr(node *ast.Node) (o operand) {
	b.descend()
	switch n := node.Node.(type) {
	case *ast.Node_AConst:
		o.Expr = bindConst(n.AConst)
	case *ast.Node_ParamRef:
		o.Expr = b.bindParam(n.ParamRef)
	case *ast.Node_ColumnRef:
		refuseIf(b.scope.level.clause == clauseDefault, n.ColumnRef.Location, "a column reference in a DEFAULT expression")
		o = b.bindColumnRef(node)
	case *ast.Node_TypeCast:
		o = b.bindCast(n.TypeCast)
	case *ast.Node_CollateClause:
		o = b.bindCollate(n.CollateClause)
	case *ast.Node_AExpr:
		o = b.bindOperator(n.AExpr)
	case *ast.Node_BoolExpr:
		o.Expr = b.bindConnective(n.BoolExpr)
	case *ast.Node_NullTest:
		o.Expr = b.bindNullTest(n.NullTest)
	case *ast.Node_BooleanTest:
		o.Expr = b.bindBooleanTest(n.BooleanTest)
	case *ast.Node_CaseExpr:
		o = b.bindCase(n.CaseExpr)
	case *ast.Node_CoalesceExpr:
		o = b.bindCoalesce(n.CoalesceExpr)
	case *ast.Node_MinMaxExpr:
		o = b.bindMinMax(n.MinMaxExpr)
	case *ast.Node_FuncCall:
		o.Expr = b.bindCall(n.FuncCall)
	case *ast.Node_SqlvalueFunction:
		o = b.bindKeywordFunction(n.SqlvalueFunction)
	case *ast.Node_SubLink:
		o = b.bindSubLink(n.SubLink)
	case *ast.Node_MergeSupportFunc:
		o = b.bindMergeAction(n.MergeSupportFunc)
	case *ast.Node_AArrayExpr:
		o = b.bindArray(n.AArrayExpr, types.Unknown)
	case *ast.Node_AIndirection:
		o = b.bindSubscripts(n.AIndirection)
	case *ast.Node_SetToDefault:
		failf(n.SetToDefault.Location, sqlerr.SyntaxError, "DEFAULT is not allowed in this context")
	default:
		refuseIf(true, locationOf(node), describeMissing(node))
	}
	o.node = node
	b.ascend()
	return o
}

func describeMissing(node *ast.Node) string {
	switch node.Node.(type) {
	case *ast.Node_RowExpr:
		return "a row as a value"
	case *ast.Node_GroupingSet, *ast.Node_GroupingFunc:
		return "GROUPING SETS, ROLLUP, CUBE or GROUPING"
	case *ast.Node_NamedArgExpr:
		return "a named argument"
	}
	return "this kind of expression"
}

func bindConst(c *ast.A_Const) *expr.Expr {
	switch v := c.Val.(type) {
	case *ast.A_Const_Ival:
		return intConst(int64(v.Ival.Ival))
	case *ast.A_Const_Fval:
		t, value, err := numeric.Literal(v.Fval.Fval)
		if err != nil {
			fail(c.Location, sqlerr.From(err))
		}
		// The scanner leaves here the integers that are too large for it.
		if text := v.Fval.Fval; !strings.ContainsAny(text, ".eE") || strings.ContainsAny(text, "xX") {
			if i, ok := numeric.Of(t, value).Int64(); ok {
				return intConst(i)
			}
		}
		return expr.Const(t, value)
	case *ast.A_Const_Boolval:
		return expr.Bool(v.Boolval.Boolval)
	case *ast.A_Const_Sval:
		return expr.Const(types.Unknown, types.BytesValue(v.Sval.Sval))
	case *ast.A_Const_Bsval:
		refuseIf(true, c.Location, "a bit string")
	}
	return expr.Const(types.Unknown, types.Null)
}

func intConst(i int64) *expr.Expr {
	if i == int64(int32(i)) {
		return expr.Const(types.Int4, types.IntValue(i))
	}
	return expr.Const(types.Int8, types.IntValue(i))
}

func (b *binder) bindCollate(c *ast.CollateClause) operand {
	o := b.known(b.bindExpr(c.Arg))
	if !o.Type.IsString() {
		failf(c.Location, sqlerr.DatatypeMismatch, "collations are not supported by type %s", o.Type.Kind)
	}
	if name := builtinName(c.Collname); !slices.Contains([]string{"C", "POSIX", "default", "ucs_basic"}, name) {
		fail(c.Location, sqlerr.Unsupported(`collation "%s"`, name))
	}
	return operand{Expr: o.Expr, provenance: provenance{modified: o.modified}}
}

// bindCondition binds the boolean argument of a clause or construct.
func (b *binder) bindCondition(node *ast.Node, construct string) *expr.Expr {
	return b.argumentOf(construct, b.bindExpr(node), types.Bool)
}

func (b *binder) argumentOf(construct string, o operand, t types.Type) *expr.Expr {
	e := b.coerce(o, t, cast.Assignment)
	if e == nil {
		failf(locationOf(o.node), sqlerr.DatatypeMismatch, "argument of %s must be type %s, not type %s", construct, t, o.Type.Kind)
	}
	return e
}

func (b *binder) bindConnective(n *ast.BoolExpr) *expr.Expr {
	if n.Boolop == ast.BoolExprType_NOT_EXPR {
		return expr.Not(b.bindCondition(n.Args[0], "NOT"))
	}
	op, name := expr.OpAnd, "AND"
	if n.Boolop == ast.BoolExprType_OR_EXPR {
		op, name = expr.OpOr, "OR"
	}
	args := make([]*expr.Expr, len(n.Args))
	for i, arg := range n.Args {
		args[i] = b.bindCondition(arg, name)
	}
	return expr.Predicate(op, args...)
}

// bindNullTest also tests rows, which are NULL or NOT NULL only if all their fields are.
func (b *binder) bindNullTest(n *ast.NullTest) *expr.Expr {
	var tests []*expr.Expr
	for _, o := range b.bindRow(n.Arg) {
		e := o.Expr
		if o.isUnknown() { // This test gives a parameter no type.
			e = expr.Const(types.Text, e.Value)
		}
		tests = append(tests, negateIf(n.Nulltesttype == ast.NullTestType_IS_NOT_NULL, expr.Predicate(expr.OpIsNull, e)))
	}
	return expr.And(tests...)
}

func (b *binder) bindBooleanTest(n *ast.BooleanTest) *expr.Expr {
	name := strings.ReplaceAll(n.Booltesttype.String(), "_", " ")
	arg := b.bindCondition(n.Arg, name)
	test := expr.Predicate(expr.OpIsNull, arg)
	if !strings.HasSuffix(name, "UNKNOWN") {
		test = expr.Predicate(expr.OpSame, arg, expr.Bool(strings.HasSuffix(name, "TRUE")))
	}
	return negateIf(strings.HasPrefix(name, "IS NOT"), test)
}

func negateIf(negate bool, e *expr.Expr) *expr.Expr {
	if negate {
		return expr.Not(e)
	}
	return e
}

func readsRows(e *expr.Expr) bool  { return e.Op == expr.OpColumn || e.Subquery != nil }
func isVolatile(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Func.Volatile }
func isNull(e *expr.Expr) bool     { return e.Op == expr.OpConst && e.Value.Null }

// evaluate computes an expression that reads no rows.
func (b *binder) evaluate(e *expr.Expr) types.Value {
	if e.Op == expr.OpConst {
		return e.Value
	}
	return must(expr.Fold(e, b.Env))
}

// folded returns e as a constant if it can be one. An error is left to be raised when, and if,
// the query evaluates e.
func (b *binder) folded(e *expr.Expr) *expr.Expr {
	if e.Op == expr.OpConst || e.Any(func(e *expr.Expr) bool { b.spend(1); return readsRows(e) || isVolatile(e) }) {
		return e
	}
	value, err := expr.FoldSmall(e, b.Env)
	if err != nil {
		return e
	}
	return expr.Const(e.Type, value)
}

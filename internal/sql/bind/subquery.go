package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func (b *binder) bindSubLink(link *ast.SubLink) operand {
	q := b.bindSubquery(link)
	switch link.SubLinkType {
	case ast.SubLinkType_EXISTS_SUBLINK:
		return operand{Expr: &expr.Expr{Op: expr.OpExists, Type: types.Bool, Subquery: q.root}}
	case ast.SubLinkType_ARRAY_SUBLINK:
		o := operand{Expr: b.arrayOfRows(q, link.Location)}
		if modified := q.outputs[0].modified; modified.Width != 0 {
			o.modified = types.ArrayOf(modified)
		}
		return o
	case ast.SubLinkType_EXPR_SUBLINK:
		if len(q.outputs) != 1 {
			failf(link.Location, sqlerr.SyntaxError, "subquery must return only one column")
		}
		o := q.outputs[0]
		b.factsOf(o.Column).name = o.name
		return operand{Expr: scalarSubquery(q.root, o.Expr), provenance: provenance{modified: o.modified}}
	}
	operator := "="
	if len(link.OperName) > 0 {
		operator = builtinName(link.OperName)
	}
	// ALL holds if it fails for no row.
	all := link.SubLinkType == ast.SubLinkType_ALL_SUBLINK
	test := b.testRows(operator, b.bindRow(link.Testexpr), q, link.Location)
	if all && test.Op == expr.OpNe { // Equality can be hashed.
		test = expr.Predicate(expr.OpEq, test.Args...)
	} else if all {
		test = expr.Not(test)
	}
	return operand{Expr: negateIf(all, &expr.Expr{Op: expr.OpAny, Type: types.Bool, Args: []*expr.Expr{test}, Subquery: q.root})}
}

func (b *binder) bindSubquery(link *ast.SubLink) *query {
	refuseIf(b.scope.level.clause == clauseDefault, link.Location, "a subquery in a DEFAULT expression")
	refuseIf(b.scope.level.clause == clauseCheck, link.Location, "a subquery in a check constraint")
	b.spend(relationWork)
	return b.bindQuery(link.Subselect.GetSelectStmt(), false)
}

func scalarSubquery(root plan.Node, result *expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.OpScalar, Type: result.Type, Column: result.Column, Subquery: root}
}

// testRows applies an operator to a row and a subquery's columns.
func (b *binder) testRows(operator string, row []operand, q *query, location int32) *expr.Expr {
	if len(q.outputs) > len(row) {
		failf(location, sqlerr.SyntaxError, "subquery has too many columns")
	}
	if len(q.outputs) < len(row) {
		failf(location, sqlerr.SyntaxError, "subquery has too few columns")
	}
	columns := make([]operand, len(row))
	for i, o := range q.outputs {
		columns[i] = o.operand
	}
	test := b.applyToRows(operator, row, columns, location)
	if test.Type.Kind != types.KindBool {
		failf(location, sqlerr.DatatypeMismatch, "row comparison operator must yield type boolean, not type %s", test.Type.Kind)
	}
	return test
}

// compareWithSubquery binds (a, b) = (SELECT x, y ...) as a scalar subquery that makes the
// comparison, and so reads a and b as outer columns.
func (b *binder) compareWithSubquery(n *ast.A_Expr) *expr.Expr {
	q := b.bindSubquery(n.Rexpr.GetSubLink())
	b.enterLevel("a row that is compared with a subquery")
	row := b.bindRow(n.Lexpr)
	b.leaveLevel()
	p := projection{b: b}
	result := p.add("?column?", b.testRows(builtinName(n.Name), row, q, n.Location))
	return scalarSubquery(p.over(q.root), result)
}

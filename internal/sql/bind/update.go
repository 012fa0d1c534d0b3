package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

func (b *binder) bindUpdate(s *ast.UpdateStmt) *Change {
	outerCTEs := b.openWith(s.WithClause)
	c := &Change{Command: "UPDATE"}
	b.enterLevel("FROM")
	t := b.chooseRows(c, s.Relation, s.FromClause, s.WhereClause)
	b.planClauses(c, t, []changeClause{b.bindAssignments(t, s.TargetList, nil)}, s.ReturningClause)
	b.leaveLevel()
	b.closeWith(outerCTEs)
	return c
}

func (b *binder) bindDelete(s *ast.DeleteStmt) *Change {
	outerCTEs := b.openWith(s.WithClause)
	c := &Change{Command: "DELETE"}
	b.enterLevel("FROM")
	t := b.chooseRows(c, s.Relation, s.UsingClause, s.WhereClause)
	b.planClauses(c, t, []changeClause{{action: Deletes}}, s.ReturningClause)
	b.leaveLevel()
	b.closeWith(outerCTEs)
	return c
}

// chooseRows joins a table to the items of FROM or USING, filters that, and makes it the scope.
func (b *binder) chooseRows(c *Change, rv *ast.RangeVar, from []*ast.Node, where *ast.Node) *changeTarget {
	t := b.readTarget(rv)
	if len(from) > 0 {
		t.root, c.Repeats = &plan.Join{Left: t.root, Right: b.bindFrom(from)}, SkipRepeats
		t.after = b.scope.sources
		for _, src := range t.after {
			checkDistinctNames(t.old.tables, src.tables)
		}
	}
	b.see(append([]*source{t.old}, t.after...)...)
	if where != nil {
		b.scope.level.clause = "WHERE"
		t.root = filter(t.root, b.bindCondition(where, "WHERE"))
	}
	return t
}

// bindAssignments binds a SET list, for the rows where a condition, which may be nil, is true.
func (b *binder) bindAssignments(t *changeTarget, list []*ast.Node, condition *expr.Expr) changeClause {
	b.scope.level.clause = "UPDATE"
	values := make([]*expr.Expr, len(t.relation.Columns))
	var selected []output
	var joins []*plan.Join
	for _, node := range list {
		ordinal := targetOrdinals(t.relation, []*ast.Node{node})[0]
		column, value := t.relation.Columns[ordinal], node.GetResTarget().Val
		if values[ordinal] != nil {
			failf(noLocation, sqlerr.SyntaxError, `multiple assignments to same column "%s"`, column.Name)
		}
		switch multi := value.GetMultiAssignRef(); {
		case multi == nil:
			values[ordinal] = b.valueFor(value, column)
		case multi.Source.GetRowExpr() != nil:
			row := multi.Source.GetRowExpr().Args
			checkAssignedCount(multi, len(row))
			values[ordinal] = b.valueFor(row[multi.Colno-1], column)
		default:
			if multi.Colno == 1 {
				var join *plan.Join
				join, selected = b.bindAssignedRow(multi)
				joins = append(joins, join)
			}
			values[ordinal] = b.assign(selected[multi.Colno-1].operand, column, "expression")
		}
	}
	return changeClause{condition: condition, action: Updates, values: values, joins: joins}
}

// valueFor binds an expression or DEFAULT that is assigned to a column.
func (b *binder) valueFor(node *ast.Node, column catalog.Column) *expr.Expr {
	if node.GetSetToDefault() != nil {
		return b.defaultOf(column)
	}
	return b.assign(b.bindExpr(node), column, "expression")
}

// bindAssignedRow makes a join of SET (a, b) = (SELECT ...), so that all the values come from one row.
func (b *binder) bindAssignedRow(multi *ast.MultiAssignRef) (*plan.Join, []output) {
	link := multi.Source.GetSubLink()
	if link.GetSubLinkType() != ast.SubLinkType_EXPR_SUBLINK {
		failf(locationOf(multi.Source), sqlerr.FeatureNotSupported, "source for a multiple-column UPDATE item must be a sub-SELECT or ROW() expression")
	}
	reads := b.scope.reads()
	q := b.bindSubquery(link)
	checkAssignedCount(multi, len(q.outputs))
	return &plan.Join{Kind: plan.Single, Right: q.root, Lateral: b.scope.reads() != reads}, q.outputs
}

func checkAssignedCount(multi *ast.MultiAssignRef, count int) {
	if count != int(multi.Ncolumns) {
		failf(locationOf(multi.Source), sqlerr.SyntaxError, "number of columns does not match number of values")
	}
}

package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// bindFrom joins the items of a FROM clause, and makes them the current scope.
func (b *binder) bindFrom(items []*ast.Node) plan.Node {
	if len(items) == 0 {
		return plan.OneRow()
	}
	var root plan.Node
	var sources []*source
	for _, item := range items {
		reads := readsOf(sources)
		src := b.bindFromItem(item, sources)
		for _, earlier := range sources {
			checkDistinctNames(earlier.tables, src.tables)
		}
		if root == nil {
			root = src.node
		} else {
			root = joinNodes(&plan.Join{Left: root, Right: src.node, Lateral: readsOf(sources) != reads})
		}
		sources = append(sources, src)
	}
	b.see(sources...)
	return root
}

func readsOf(sources []*source) (count int) {
	for _, src := range sources {
		count += src.reads
	}
	return count
}

// checkDistinctNames lets two tables have one name only if their schemas tell them apart.
func checkDistinctNames(left, right []*rangeTable) {
	for _, l := range left {
		for _, r := range right {
			if l.name == r.name && (l.schema == "" || r.schema == "" || l.schema == r.schema) {
				failf(noLocation, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, l.name)
			}
		}
	}
}

// bindFromItem binds one item. If it is lateral, it sees the sources before it.
func (b *binder) bindFromItem(node *ast.Node, before []*source) (src *source) {
	b.descend()
	l := b.scope.level
	l.clause = "FROM clause of their own query level"
	b.see()
	if node.GetJoinExpr() == nil {
		b.spend(relationWork)
		if l.relations++; l.relations > maxJoined {
			failf(locationOf(node), sqlerr.StatementTooComplex, "FROM clause has more than %d relations", maxJoined)
		}
	}
	switch n := node.Node.(type) {
	case *ast.Node_RangeVar:
		src = b.bindRelation(n.RangeVar)
	case *ast.Node_JoinExpr:
		src = b.bindJoin(n.JoinExpr, before)
	case *ast.Node_RangeSubselect:
		if n.RangeSubselect.Lateral {
			b.see(before...)
		}
		src = sourceOf(b.bindQuery(n.RangeSubselect.Subquery.GetSelectStmt(), false))
		if alias := n.RangeSubselect.Alias; alias != nil {
			src.name("", alias)
		}
	case *ast.Node_RangeFunction:
		b.see(before...)
		l.clause = "functions in FROM"
		src = b.bindRangeFunction(n.RangeFunction)
	case *ast.Node_RangeTableSample:
		refuseIf(true, n.RangeTableSample.Location, "TABLESAMPLE")
	default:
		refuseIf(true, locationOf(node), "XMLTABLE or JSON_TABLE")
	}
	b.ascend()
	return src
}

// sourceOf offers a query's outputs as columns. The source has no name yet.
func sourceOf(q *query) *source {
	src := &source{node: q.root, columns: make([]*column, len(q.outputs))}
	for i, o := range q.outputs {
		src.columns[i] = &column{name: o.name, table: "unnamed_subquery", value: o.Expr, provenance: o.provenance}
	}
	return src
}

// name makes the source one table, called by the alias if there is one.
func (src *source) name(name string, alias *ast.Alias) *rangeTable {
	t := &rangeTable{name: name, columns: src.columns}
	if alias != nil {
		t.name, t.hidden = alias.Aliasname, name
		if len(alias.Colnames) > len(src.columns) {
			failf(noLocation, sqlerr.InvalidColumnReference, `table "%s" has %d columns available but %d columns specified`,
				t.name, len(src.columns), len(alias.Colnames))
		}
		for i, columnName := range stringsOf(alias.Colnames) {
			src.columns[i].name = columnName
		}
	}
	for _, c := range src.columns {
		c.table = t.name
	}
	src.tables = []*rangeTable{t}
	return t
}

package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// InsertFrom inserts a plan's rows: source.Output[i] is assigned to the table's column
// ordinals[i], and the other columns get their defaults.
func InsertFrom(c *Context, relation *catalog.Relation, ordinals []int, source *plan.Query) (insert *Change, err error) {
	defer sqlerr.Recover(&err)
	b := &binder{Context: c, columns: source.Columns}
	return b.insertFrom(relation, ordinals, source), nil
}

func (b *binder) insertFrom(relation *catalog.Relation, ordinals []int, source *plan.Query) *Change {
	b.overriding = ast.OverridingKind_OVERRIDING_SYSTEM_VALUE
	q := &query{root: source.Root}
	for _, c := range source.Output {
		q.outputs = append(q.outputs, output{operand: operand{Expr: c.Expr()}})
	}
	return b.appendRows(&changeTarget{relation: relation}, b.insertQuery(relation, ordinals, q), nil)
}

func (b *binder) bindInsert(s *ast.InsertStmt) *Change {
	outerCTEs := b.openWith(s.WithClause)
	insert := &Change{Relation: b.targetTable(s.Relation)}
	ordinals := targetOrdinals(insert.Relation, s.Cols)
	source := s.SelectStmt.GetSelectStmt()
	b.overriding = s.Override
	switch {
	case source == nil: // DEFAULT VALUES
		insert.Query = b.insertQuery(insert.Relation, nil, &query{root: plan.OneRow()})
	case isPlainValues(source):
		first := source.ValuesLists[0].GetList().Items
		ordinals = matchTargets(s.Cols, ordinals, len(first), func(i int) *ast.Node { return first[i] })
		insert.Query = b.insertValues(insert.Relation, ordinals, source.ValuesLists)
	default:
		q := b.bindQuery(source, true)
		ordinals = matchTargets(s.Cols, ordinals, len(q.outputs), func(i int) *ast.Node { return q.outputs[i].node })
		insert.Query = b.insertQuery(insert.Relation, ordinals, q)
	}
	b.overriding = ast.OverridingKind_OVERRIDING_NOT_SET
	t := &changeTarget{relation: insert.Relation, name: s.Relation}
	if s.OnConflictClause != nil {
		return b.bindUpsert(s, t, insert.Query, outerCTEs)
	}
	insert = b.appendRows(t, insert.Query, s.ReturningClause)
	b.closeWith(outerCTEs)
	return insert
}

// appendRows inserts the rows of a query that yields every column of the table.
func (b *binder) appendRows(t *changeTarget, rows *plan.Query, returning *ast.ReturningClause) *Change {
	c := &Change{Command: "INSERT", Relation: t.relation, Actions: Inserts}
	t.root = rows.Root
	values := make([]*expr.Expr, len(rows.Output))
	for i, column := range rows.Output {
		values[i] = column.Expr()
	}
	b.enterLevel(clauseReturning)
	b.finishChange(c, t, values, actionValue(Inserts), returning)
	b.leaveLevel()
	return c
}

// isPlainValues reports whether each value is assigned to its column on its own, with no common
// type among the rows.
func isPlainValues(s *ast.SelectStmt) bool {
	return len(s.ValuesLists) > 0 && len(s.SortClause) == 0 && s.LimitCount == nil && s.LimitOffset == nil &&
		len(s.LockingClause) == 0 && s.WithClause == nil
}

// targetTable finds a table to write to.
func (b *binder) targetTable(rv *ast.RangeVar) *catalog.Relation {
	relation := b.lookup(rv).Relation
	if relation == nil {
		failf(rv.Location, sqlerr.InsufficientPrivilege, `permission denied: "%s" is a system relation`, rv.Relname)
	}
	refuseIf(relation.IsView(), rv.Location, "writing to a view")
	return relation
}

// targetOrdinals resolves a list of column names. An empty list means all columns.
func targetOrdinals(relation *catalog.Relation, columns []*ast.Node) []int {
	ordinals := make([]int, 0, len(relation.Columns))
	if len(columns) == 0 {
		for ordinal := range relation.Columns {
			ordinals = append(ordinals, ordinal)
		}
	}
	for _, node := range columns {
		name, location := node.GetString_().GetSval(), int32(noLocation)
		if t := node.GetResTarget(); t != nil {
			name, location = t.Name, t.Location
			refuseIf(len(t.Indirection) > 0, location, "assigning to a field or element")
		}
		ordinal := slices.IndexFunc(relation.Columns, func(c catalog.Column) bool { return c.Name == name })
		if ordinal < 0 {
			failf(location, sqlerr.UndefinedColumn, `column "%s" of relation "%s" does not exist`, name, relation.Name)
		}
		if slices.Contains(ordinals, ordinal) {
			failf(location, sqlerr.DuplicateColumn, `column "%s" specified more than once`, name)
		}
		ordinals = append(ordinals, ordinal)
	}
	return ordinals
}

// matchTargets returns the ordinals that a row of the given width fills.
func matchTargets(columns []*ast.Node, ordinals []int, width int, value func(int) *ast.Node) []int {
	if width > len(ordinals) {
		failf(locationOf(value(len(ordinals))), sqlerr.SyntaxError, "INSERT has more expressions than target columns")
	}
	if width < len(columns) {
		failf(locationOf(columns[width]), sqlerr.SyntaxError, "INSERT has more target columns than expressions")
	}
	return ordinals[:width]
}

func (b *binder) insertValues(relation *catalog.Relation, ordinals []int, lists []*ast.Node) *plan.Query {
	columns := make([]plan.Column, len(relation.Columns))
	for i, c := range relation.Columns {
		columns[i] = b.columns.New(c.Name, c.Type)
	}
	const cellsPerWork = 4 // A default that is shared costs only a pointer.
	b.spend(len(lists) * len(columns) / cellsPerWork)
	rows := newRows(len(lists), len(columns))
	b.enterLevel("VALUES")
	for r, list := range lists {
		for i, item := range rowItems(list, len(ordinals)) {
			if item.GetSetToDefault() == nil {
				rows[r][ordinals[i]] = b.assign(b.bindExpr(item), relation.Columns[ordinals[i]], "expression")
			}
		}
	}
	b.leaveLevel()
	for i, c := range relation.Columns {
		var value *expr.Expr
		for _, row := range rows {
			if row[i] != nil {
				continue
			}
			if value == nil {
				value = b.defaultOf(c)
			}
			row[i] = value
		}
	}
	return &plan.Query{Root: b.planRows(columns, rows), Output: columns, Columns: b.columns}
}

func (b *binder) insertQuery(relation *catalog.Relation, ordinals []int, q *query) *plan.Query {
	values := make([]*expr.Expr, len(relation.Columns))
	for i, ordinal := range ordinals {
		values[ordinal] = b.assign(q.outputs[i].operand, relation.Columns[ordinal], "expression")
	}
	result := &plan.Query{Columns: b.columns}
	p := projection{b: b}
	for i, c := range relation.Columns {
		if values[i] == nil {
			values[i] = b.defaultOf(c)
		}
		result.Output = append(result.Output, p.column(c.Name, values[i]))
	}
	result.Root = p.over(q.root)
	return result
}

func (b *binder) convertFor(o operand, to catalog.Column, what string) *expr.Expr {
	e := b.coerce(o, to.Type, cast.Assignment)
	if e == nil {
		fail(locationOf(o.node), sqlerr.New(sqlerr.DatatypeMismatch, `column "%s" is of type %s but %s is of type %s`, to.Name, to.Type.Kind, what, o.Type.Kind).
			WithHint("You will need to rewrite or cast the expression."))
	}
	return e
}

package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
)

// Action is what a statement does with a row, or a set of such.
type Action uint8

// The actions. Zero leaves the row alone.
const (
	Inserts Action = 1 << iota
	Updates
	Deletes
)

// Repeats says what it means when a statement comes to a row of its table again.
type Repeats uint8

// The meanings.
const (
	NoRepeats   Repeats = iota // it cannot happen
	SkipRepeats                // the first change stands
	FailRepeats                // it is an error
)

// Change is INSERT, UPDATE, DELETE or MERGE: a query, and what to do with each of its rows.
type Change struct {
	Command  string
	Relation *catalog.Relation
	// View is what the row IDs refer to. It is nil if rows are only inserted.
	View *table.View
	// Query yields the new values of the table's columns Ordinals, in the table's types, and then
	// the columns that the positions below refer to.
	Query    *plan.Query
	Ordinals []int
	// Assigned lists the ordinals that an update may change. If it Moves the row, it is done by
	// deleting and inserting. Ordinals has every column if any row is inserted.
	Assigned []int
	Moves    bool

	// Actions has all that the statement may do. If it is Mixed, each row's is at ActionAt.
	Actions           Action
	Mixed             bool
	ActionAt, RowIDAt int
	Repeats           Repeats

	Checks []Check
	// Keys lists those that the statement may break.
	Keys []Key
	// Fields is nil without RETURNING. They describe the last of the query's columns.
	Fields []Field
	// Conflict is set by ON CONFLICT. Query then reads its Input.
	Conflict *Conflict
}

// NeedsLock reports whether what the statement writes depends on the table's other rows.
func (c *Change) NeedsLock() bool { return c.View != nil || len(c.Keys) > 0 }

// Check is a CHECK constraint, and the position of a column that is true where it is violated.
type Check struct {
	Name string
	At   int
}

// Key is a PRIMARY KEY or UNIQUE constraint.
type Key struct {
	*catalog.Constraint
	// Ordinals has its columns' places in the table, and At in the statement's query.
	Ordinals, At []int
	// BrokenBy has the actions that can make a duplicate.
	BrokenBy Action
}

// changeTarget is the table that a statement changes, and the plan so far.
type changeTarget struct {
	relation *catalog.Relation
	name     *ast.RangeVar
	// old is the table's rows before the statement. It is nil if they are not read.
	old  *source
	scan *plan.Scan
	root plan.Node
	// RETURNING also sees these sources, before and after the table.
	before, after []*source
}

// changeClause is an action, and the rows to which it applies unless an earlier clause does.
type changeClause struct {
	condition *expr.Expr
	action    Action
	// values has the new value of each column, or nil if it stays.
	values []*expr.Expr
	// joins, which still lack their left sides, bring in columns that the values read.
	joins []*plan.Join
}

// readTarget starts a scan of the table, which a WITH query of the same name does not hide.
func (b *binder) readTarget(rv *ast.RangeVar) *changeTarget {
	t := &changeTarget{relation: b.targetTable(rv), name: rv}
	t.old = b.scanTable(t.relation)
	t.scan, t.root = t.old.node.(*plan.Scan), t.old.node
	b.nameAsTarget(t.old, rv)
	return t
}

func (b *binder) nameAsTarget(src *source, rv *ast.RangeVar) {
	if named := src.name(rv.Relname, rv.Alias); rv.Alias == nil {
		named.schema = b.lookup(rv).Schema
	}
}

// oldValue reads a column in the table's own type.
func (b *binder) oldValue(t *changeTarget, ordinal int) *expr.Expr {
	return b.convert(b.valueOf(t.old.columns[ordinal], b.scope.level), t.relation.Columns[ordinal].Type)
}

func actionValue(a Action) *expr.Expr { return expr.Const(types.Int4, types.IntValue(int64(a))) }

func isAction(action *expr.Expr, a Action) *expr.Expr {
	if action.Op == expr.OpConst {
		return expr.Bool(action.Value.Word == int64(a))
	}
	return expr.Predicate(expr.OpEq, action, actionValue(a))
}

// valueIf is NULL, and does not evaluate the value, unless the condition is true.
func valueIf(condition, value *expr.Expr) *expr.Expr {
	null := expr.Const(value.Type, types.Null)
	switch {
	case condition.Op != expr.OpConst:
		return caseOf([]*expr.Expr{condition}, []*expr.Expr{value, null}, value.Type)
	case condition.Value.Word != 0:
		return value
	}
	return null
}

// compute adds a column to the target's plan.
func (b *binder) compute(t *changeTarget, name string, e *expr.Expr) *expr.Expr {
	p := projection{b: b}
	column := p.add(name, e)
	t.root = p.over(t.root)
	return column
}

// planClauses gives each row of the target's plan to the first clause that applies. A lone clause
// may have no condition.
func (b *binder) planClauses(c *Change, t *changeTarget, clauses []changeClause, returning *ast.ReturningClause) {
	c.Relation, c.View, c.Mixed = t.relation, t.scan.View, clauses[0].condition != nil
	action, chosen := actionValue(clauses[0].action), []*expr.Expr(nil)
	if c.Mixed {
		action, chosen = b.chooseClause(c, t, clauses)
	}
	for i, clause := range clauses {
		c.Actions |= clause.action
		for _, join := range clause.joins {
			if join.Left, t.root = t.root, join; c.Mixed {
				join.Conditions = []*expr.Expr{chosen[i]}
			}
		}
	}
	for ordinal := range t.relation.Columns {
		if slices.ContainsFunc(clauses, func(k changeClause) bool { return k.action == Updates && k.values[ordinal] != nil }) {
			c.Assigned, c.Moves = append(c.Assigned, ordinal), c.Moves || table.MovesRow(t.relation, ordinal)
		}
	}
	values, p := make([]*expr.Expr, len(t.relation.Columns)), projection{b: b}
	keys := keysAtRisk(c)
	for ordinal, column := range t.relation.Columns {
		inKey := slices.ContainsFunc(keys, func(k Key) bool { return slices.Contains(k.Ordinals, ordinal) })
		if c.Actions&Inserts == 0 && !c.Moves && !inKey && !slices.Contains(c.Assigned, ordinal) {
			continue
		}
		var conditions, results []*expr.Expr
		for i, clause := range clauses {
			if clause.values != nil && clause.values[ordinal] != nil {
				if results = append(results, clause.values[ordinal]); c.Mixed {
					conditions = append(conditions, chosen[i])
				}
			}
		}
		if len(results) == len(conditions) {
			results = append(results, b.oldValue(t, ordinal))
		}
		value := results[0]
		if len(conditions) > 0 {
			value = caseOf(conditions, results, column.Type)
		}
		values[ordinal] = p.column(column.Name, value).Expr()
	}
	t.root = p.over(t.root)
	b.finishChange(c, t, values, action, returning)
}

// chooseClause returns each row's action, and for each clause a test of whether it is the row's.
func (b *binder) chooseClause(c *Change, t *changeTarget, clauses []changeClause) (action *expr.Expr, chosen []*expr.Expr) {
	number := func(i int) *expr.Expr { return expr.Const(types.Int4, types.IntValue(int64(i))) }
	var conditions, numbers, actions []*expr.Expr
	for i, clause := range clauses {
		conditions, numbers, actions = append(conditions, clause.condition), append(numbers, number(i)), append(actions, actionValue(clause.action))
	}
	which := b.compute(t, "clause", caseOf(conditions, append(numbers, number(-1)), types.Int4))
	for i := range clauses {
		chosen = append(chosen, expr.Predicate(expr.OpEq, which, number(i)))
	}
	action = b.compute(t, "action", caseOf(chosen, append(actions, actionValue(0)), types.Int4))
	if c.Conflict == nil { // A second conflict with a row is an error even where nothing would be done.
		t.root = filter(t.root, expr.Predicate(expr.OpNe, action, actionValue(0)))
	}
	return action, chosen
}

// keysAtRisk lists the keys that the statement's inserts and assignments may break.
func keysAtRisk(c *Change) (keys []Key) {
	for i := range c.Relation.Constraints {
		if constraint := &c.Relation.Constraints[i]; constraint.IsKey() && c.actionsBreaking(constraint) != 0 {
			k := Key{Constraint: constraint, BrokenBy: c.actionsBreaking(constraint)}
			for _, id := range constraint.Columns {
				k.Ordinals = append(k.Ordinals, c.Relation.Ordinal(id))
			}
			keys = append(keys, k)
		}
	}
	return keys
}

func (c *Change) actionsBreaking(constraint *catalog.Constraint) Action {
	if slices.ContainsFunc(c.Assigned, func(ordinal int) bool { return slices.Contains(constraint.Columns, c.Relation.Columns[ordinal].ID) }) {
		return c.Actions & (Inserts | Updates)
	}
	return c.Actions & Inserts
}

// finishChange makes the statement's query. Values has the column of the target's plan that holds
// each new value, or nil for one that is not needed.
func (b *binder) finishChange(c *Change, t *changeTarget, values []*expr.Expr, action *expr.Expr, returning *ast.ReturningClause) {
	c.Query = &plan.Query{Columns: b.columns, Output: make([]plan.Column, 0, len(values))}
	yield := func(column plan.Column) int {
		c.Query.Output = append(c.Query.Output, column)
		return len(c.Query.Output) - 1
	}
	for ordinal, value := range values {
		if value != nil {
			c.Ordinals = append(c.Ordinals, ordinal)
			yield(plan.ColumnOf(value))
		}
	}
	if t.scan != nil {
		rowID := b.columns.New("row", types.Int8)
		t.scan.Columns, t.scan.Ordinals = append(t.scan.Columns, rowID), append(t.scan.Ordinals, table.RowID)
		c.RowIDAt = yield(rowID)
	}
	if c.Mixed {
		c.ActionAt = yield(plan.ColumnOf(action))
	}
	c.Keys = keysAtRisk(c)
	for i, k := range c.Keys {
		for _, ordinal := range k.Ordinals {
			c.Keys[i].At = append(c.Keys[i].At, slices.Index(c.Ordinals, ordinal))
		}
	}
	p := projection{b: b}
	for i := range t.relation.Constraints {
		if check := &t.relation.Constraints[i]; check.Kind == catalog.Check && c.actionsBreaking(check) != 0 {
			violated := expr.Not(b.checkOf(check, t.relation, t.newRow(values)))
			if c.Mixed {
				violated = valueIf(expr.Or(isAction(action, Inserts), isAction(action, Updates)), violated)
			}
			c.Checks = append(c.Checks, Check{check.Name, yield(p.column(check.Name, violated))})
		}
	}
	if returning != nil {
		for _, o := range b.bindReturning(c, t, values, action, returning) {
			yield(p.column(o.name, o.Expr))
			c.Fields = append(c.Fields, Field{Name: o.name, Type: o.declared(), Table: o.relation, Column: o.number})
		}
	}
	c.Query.Root = p.over(t.root)
}

// newRow offers the table's columns with some values. The others are as they were.
func (t *changeTarget) newRow(values []*expr.Expr) *source {
	src := &source{columns: make([]*column, len(values))}
	for i, c := range t.relation.Columns {
		src.columns[i] = &column{name: c.Name, value: values[i], provenance: provenance{modifiersOf(c.Type), t.relation.ID, i + 1}}
		if values[i] == nil {
			src.columns[i].renames = t.old.columns[i]
		}
	}
	return src
}

package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
)

// Conflict is ON CONFLICT. The proposed rows are gathered first, and the statement then reads
// them, or for DO NOTHING those that conflict with no other row.
type Conflict struct {
	Proposed *Change
	Arbiters []Key
	// Skips is set for DO NOTHING.
	Skips bool
	// Input has every column of the table, and then a bigint that ascends.
	Input *plan.External
}

func (b *binder) bindUpsert(s *ast.InsertStmt, t *changeTarget, rows *plan.Query, outerCTEs *cteList) *Change {
	clause := s.OnConflictClause
	conflict := &Conflict{
		Proposed: b.appendRows(t, rows, nil), Skips: clause.Action == ast.OnConflictAction_ONCONFLICT_NOTHING,
		Input: &plan.External{Name: "excluded"},
	}
	conflict.Arbiters = chooseArbiters(conflict, clause)

	// The two queries are planned apart, so each has its own copy of the WITH clause.
	first := b.ctes
	b.closeWith(outerCTEs)
	b.openWith(s.WithClause)
	excluded := b.external(conflict.Input, t.relation.Columns)
	position := b.columns.New("position", types.Int8)
	var c *Change
	if conflict.Skips {
		c = b.appendRows(t, &plan.Query{Root: conflict.Input, Output: conflict.Input.Columns}, s.ReturningClause)
		c.Conflict = conflict
	} else {
		c = b.updateOnConflict(s, conflict, excluded, position)
	}
	conflict.Input.Columns = append(conflict.Input.Columns, position)
	for i := range s.WithClause.GetCtes() {
		refuseIf(first.ctes[i].volatile && len(first.ctes[i].uses) > 0 && len(b.ctes.ctes[i].uses) > 0, clause.Location,
			"reading a WITH query that has volatile functions both before and after ON CONFLICT")
	}
	b.closeWith(outerCTEs)
	return c
}

func (b *binder) updateOnConflict(s *ast.InsertStmt, conflict *Conflict, excluded *source, position plan.Column) *Change {
	l := b.enterLevel("WHERE")
	t := b.readTarget(s.Relation)
	excluded.name("excluded", nil)
	b.see(t.old, excluded)
	join := &plan.Join{Kind: plan.Left, Left: excluded.node}
	arbiter := conflict.Arbiters[0]
	for _, ordinal := range arbiter.Ordinals {
		join.Conditions = append(join.Conditions, arbiter.equal(excluded.columns[ordinal].value, b.oldValue(t, ordinal)))
	}
	var absent *expr.Expr
	join.Right, absent = b.markAbsence(t.root)
	t.root = join

	insert := changeClause{condition: absent, action: Inserts}
	for _, column := range excluded.columns {
		insert.values = append(insert.values, column.value)
	}
	update := b.bindAssignments(t, s.OnConflictClause.TargetList, expr.Bool(true))
	if where := s.OnConflictClause.WhereClause; where != nil {
		l.clause = "WHERE"
		update.condition = b.bindCondition(where, l.clause)
	}
	c := &Change{Command: "INSERT", Repeats: FailRepeats, Conflict: conflict}
	b.planClauses(c, t, []changeClause{insert, update}, s.ReturningClause)
	c.Query.Root = &plan.Sort{Input: c.Query.Root, Keys: []plan.SortKey{{Column: position}}}
	b.leaveLevel()
	return c
}

// chooseArbiters finds the keys whose conflicts the clause handles.
func chooseArbiters(conflict *Conflict, clause *ast.OnConflictClause) []Key {
	keys, relation, infer := conflict.Proposed.Keys, conflict.Proposed.Relation, clause.Infer
	switch {
	case infer == nil && conflict.Skips:
		return keys
	case infer == nil:
		fail(clause.Location, sqlerr.New(sqlerr.SyntaxError, "ON CONFLICT DO UPDATE requires inference specification or constraint name").
			WithHint("For example, ON CONFLICT (column_name)."))
	case infer.Conname != "":
		if i := slices.IndexFunc(keys, func(k Key) bool { return k.Name == infer.Conname }); i >= 0 {
			return keys[i : i+1]
		}
		if slices.ContainsFunc(relation.Constraints, func(c catalog.Constraint) bool { return c.Name == infer.Conname }) {
			failf(noLocation, sqlerr.WrongObjectType, "constraint in ON CONFLICT clause has no associated index")
		}
		failf(noLocation, sqlerr.UndefinedObject, `constraint "%s" for table "%s" does not exist`, infer.Conname, relation.Name)
	}
	refuseIf(infer.WhereClause != nil, infer.Location, "a conflict target with WHERE")
	var named []int
	for _, node := range infer.IndexElems {
		e := node.GetIndexElem()
		refuseIf(e.Name == "" || len(e.Collation)+len(e.Opclass) > 0 || e.Ordering > ast.SortByDir_SORTBY_DEFAULT ||
			e.NullsOrdering > ast.SortByNulls_SORTBY_NULLS_DEFAULT, infer.Location, "a conflict target that is more than a list of columns")
		ordinal := slices.IndexFunc(relation.Columns, func(c catalog.Column) bool { return c.Name == e.Name })
		if ordinal < 0 {
			failf(infer.Location, sqlerr.UndefinedColumn, `column "%s" does not exist`, e.Name)
		}
		named = append(named, ordinal)
	}
	slices.Sort(named)
	named = slices.Compact(named)
	var arbiters []Key
	for _, k := range keys {
		// Of two keys on the same columns, the one whose NULLs are equal has all the conflicts.
		if slices.Equal(slices.Sorted(slices.Values(k.Ordinals)), named) && (arbiters == nil || k.NullsEqual) {
			arbiters = []Key{k}
		}
	}
	if arbiters == nil {
		failf(noLocation, sqlerr.InvalidColumnReference, "there is no unique or exclusion constraint matching the ON CONFLICT specification")
	}
	return arbiters
}

func (k Key) equal(a, b *expr.Expr) *expr.Expr {
	if k.NullsEqual {
		return expr.Predicate(expr.OpSame, a, b)
	}
	return expr.Predicate(expr.OpEq, a, b)
}

// Probe is a query for the key's columns in the rows of a view that have one of some values.
// It gives the values their columns.
func (k Key) Probe(view *table.View, values *plan.External) *plan.Query {
	columns, relation := new(plan.Columns), view.Relation()
	scan := &plan.Scan{Name: relation.Name, View: view}
	join := &plan.Join{Kind: plan.Semi, Left: scan, Right: values}
	for _, id := range k.Columns {
		ordinal := relation.Ordinal(id)
		c := relation.Columns[ordinal]
		stored, wanted := columns.New(c.Name, c.Type), columns.New(c.Name, c.Type)
		scan.Columns, scan.Ordinals, values.Columns = append(scan.Columns, stored), append(scan.Ordinals, ordinal), append(values.Columns, wanted)
		join.Conditions = append(join.Conditions, k.equal(stored.Expr(), wanted.Expr()))
	}
	return &plan.Query{Root: join, Output: slices.Clone(scan.Columns), Columns: columns}
}

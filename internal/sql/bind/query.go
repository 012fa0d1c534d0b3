package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// query is a bound SELECT, VALUES list or set operation.
type query struct {
	root plan.Node
	// Each output is a column of root, or an unknown literal that the consumer will give a type.
	outputs []output
	// withDuplicates, for a UNION, is the UNION ALL beneath it.
	withDuplicates *query
}

type output struct {
	name string
	operand
}

func (b *binder) bindSelect(node *ast.Node) *Select {
	return b.selectOf(b.bindQuery(node.GetSelectStmt(), false))
}

// selectColumns reads the named columns of a relation, or all of them.
func (b *binder) selectColumns(rv *ast.RangeVar, columns []*ast.Node) *Select {
	l := b.enterLevel("FROM")
	src := b.bindRelation(rv)
	names := &catalog.Relation{Name: rv.Relname}
	for _, c := range src.columns {
		names.Columns = append(names.Columns, catalog.Column{Name: c.name})
	}
	q := &query{root: src.node}
	for _, ordinal := range targetOrdinals(names, columns) {
		c := src.columns[ordinal]
		q.outputs = append(q.outputs, output{c.name, b.read(reference{c, src, l}, nil)})
	}
	b.leaveLevel()
	return b.selectOf(q)
}

func (b *binder) selectOf(q *query) *Select {
	s := &Select{Query: &plan.Query{Root: q.root, Output: q.columns(), Columns: b.columns}}
	for _, o := range q.outputs {
		s.Fields = append(s.Fields, Field{Name: o.name, Type: o.declared(), Table: o.relation, Column: o.number})
	}
	return s
}

func (q *query) columns() []plan.Column {
	columns := make([]plan.Column, len(q.outputs))
	for i, o := range q.outputs {
		columns[i] = plan.ColumnOf(o.Expr)
	}
	return columns
}

// bindQuery binds a query within the current scope. Unknown literals in its select list become
// text unless keepUnknown is set.
func (b *binder) bindQuery(s *ast.SelectStmt, keepUnknown bool) (q *query) {
	refuseIf(s.IntoClause != nil, noLocation, "SELECT INTO")
	refuseIf(len(s.LockingClause) > 0, noLocation, "a locking clause such as FOR UPDATE")
	refuseIf(len(s.WindowClause) > 0, noLocation, "WINDOW")
	refuseIf(s.LimitOption == ast.LimitOption_LIMIT_OPTION_WITH_TIES, noLocation, "FETCH WITH TIES")
	b.descend()
	outerCTEs := b.openWith(s.WithClause)
	switch {
	case s.Larg != nil:
		q = b.orderAndLimit(s, b.bindSetOperation(s))
	case len(s.ValuesLists) > 0:
		q = b.orderAndLimit(s, b.bindValues(s.ValuesLists))
	default:
		q = b.bindSimpleSelect(s, keepUnknown)
	}
	b.closeWith(outerCTEs)
	b.ascend()
	return q
}

// target is an item of the select list, or a further expression to sort by.
type target struct {
	// The output's Expr is nil until it is bound, from its node or else from star.
	output
	star reference
}

// selectList is what a level computes, and how it picks and orders the rows.
type selectList struct {
	// The first visible targets are the result. ORDER BY and DISTINCT ON add the others.
	targets []*target
	visible int
	order   []sortTerm
	// distinctOn has indexes of targets.
	distinctOn []int
}

func (b *binder) bindSimpleSelect(s *ast.SelectStmt, keepUnknown bool) *query {
	l := b.enterLevel("FROM")
	root := b.bindFrom(s.FromClause)
	if s.WhereClause != nil {
		l.clause = "WHERE"
		root = filter(root, b.bindCondition(s.WhereClause, l.clause))
	}
	targets := b.listTargets(s.TargetList)
	b.bindGroupBy(s, targets)
	l.clause = clauseSelect
	for _, t := range targets {
		b.bindTarget(t)
	}
	var having *expr.Expr
	if s.HavingClause != nil {
		l.clause = clauseHaving
		having = b.bindCondition(s.HavingClause, l.clause)
	}
	list := &selectList{targets: targets, visible: len(targets)}
	b.bindOrderBy(s.SortClause, list)
	b.bindDistinct(s.DistinctClause, list)
	if !keepUnknown || len(s.DistinctClause) > 0 {
		for _, t := range targets {
			t.operand = b.known(t.operand)
		}
	}
	if len(l.keys) > 0 || len(l.folds) > 0 || having != nil {
		root = b.group(root, list.targets, having)
	}
	if l.expand != nil {
		l.expand.Input, root = root, l.expand
	}
	return b.finishLevel(s, root, list)
}

// orderAndLimit applies the clauses that follow a VALUES list or set operation.
func (b *binder) orderAndLimit(s *ast.SelectStmt, q *query) *query {
	if len(s.SortClause) == 0 && s.LimitCount == nil && s.LimitOffset == nil {
		return q
	}
	l := b.enterLevel(clauseSelect)
	src := sourceOf(q)
	b.see(src)
	targets := make([]*target, len(src.columns))
	for i, c := range src.columns {
		targets[i] = &target{output: output{c.name, b.read(reference{c, src, l}, nil)}}
	}
	list := &selectList{targets: targets, visible: len(targets)}
	b.bindOrderBy(s.SortClause, list)
	if len(list.targets) > list.visible && (s.Larg != nil || len(l.folds) > 0 || l.expand != nil) {
		fail(locationOf(list.targets[list.visible].node), sqlerr.New(sqlerr.FeatureNotSupported, "invalid UNION/INTERSECT/EXCEPT ORDER BY clause").
			WithDetail("Only result column names can be used, not expressions or functions."))
	}
	return b.finishLevel(s, q.root, list)
}

// finishLevel computes the targets, then applies DISTINCT, ORDER BY and LIMIT, and leaves the level.
func (b *binder) finishLevel(s *ast.SelectStmt, root plan.Node, list *selectList) *query {
	q := &query{outputs: make([]output, len(list.targets))}
	p := projection{b: b}
	for i, t := range list.targets {
		q.outputs[i] = t.output
		local := t.Op == expr.OpColumn && b.factsOf(t.Column).level == b.scope.level
		if !local && !t.isUnknown() {
			q.outputs[i].Expr = p.add(t.name, t.Expr)
		}
	}
	q.root = p.over(root)
	if len(s.DistinctClause) > 0 {
		q = b.distinctOn(q, list)
	}
	if len(list.order) > 0 {
		sorted := &plan.Sort{Input: q.root}
		for _, term := range list.order {
			term.Column = plan.ColumnOf(q.outputs[term.target].Expr)
			sorted.Keys = append(sorted.Keys, term.SortKey)
		}
		q.root = sorted
	}
	q.root, q.outputs = b.bindLimit(q.root, s), q.outputs[:list.visible]
	b.leaveLevel()
	return q
}

func (b *binder) listTargets(list []*ast.Node) (targets []*target) {
	for _, item := range list {
		t := item.GetResTarget()
		refs, isStar := b.expandStar(t.Val)
		for _, r := range refs {
			targets = append(targets, &target{output: output{r.column.name, operand{node: t.Val}}, star: r})
		}
		if !isStar {
			targets = append(targets, &target{output: output{targetName(t), operand{node: t.Val}}})
		}
		checkOutputCount(len(targets))
	}
	return targets
}

func checkOutputCount(count int) {
	if count > maxOutputs {
		failf(noLocation, sqlerr.TooManyColumns, "target lists can have at most %d entries", maxOutputs)
	}
}

func (b *binder) bindTarget(t *target) {
	switch {
	case t.Expr != nil:
	case t.star.column != nil:
		t.operand = b.read(t.star, t.node)
	default:
		t.operand = b.bindExpr(t.node)
		if t.name == "*" && t.Op == expr.OpScalar {
			t.name = b.factsOf(t.Column).name
		}
	}
}

func filter(input plan.Node, condition *expr.Expr) plan.Node {
	return &plan.Filter{Input: input, Conditions: conjuncts(condition)}
}

func conjuncts(condition *expr.Expr) []*expr.Expr {
	if condition.Op == expr.OpAnd {
		return slices.Clone(condition.Args)
	}
	return []*expr.Expr{condition}
}

// projection gathers the columns of one plan.Project.
type projection struct {
	b        *binder
	computed []plan.Computed
}

// add returns a new column that holds e.
func (p *projection) add(name string, e *expr.Expr) *expr.Expr {
	c := p.b.columns.New(name, e.Type)
	p.computed = append(p.computed, plan.Computed{Column: c, Expr: e})
	return c.Expr()
}

// column returns a column that holds e, which reads only the projection's input.
func (p *projection) column(name string, e *expr.Expr) plan.Column {
	if e.Op != expr.OpColumn {
		e = p.add(name, e)
	}
	return plan.ColumnOf(e)
}

func (p *projection) over(input plan.Node) plan.Node {
	if len(p.computed) == 0 {
		return input
	}
	return &plan.Project{Input: input, Computed: p.computed}
}

package optimize

import (
	"cmp"
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/analysis"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// hoister joins the subqueries of one node's expressions to its input.
type hoister struct {
	*unnester
	input   plan.Node
	joined  int
	parents map[*expr.Expr]int
	done    map[*expr.Expr]*expr.Expr
	values  map[plan.Node]*expr.Expr
	// tested has the columns of ANY subqueries, which only their own tests can read.
	tested plan.Set
	// summaries has, for some guards, a column that says whether it and those before it all hold.
	summaries map[*expr.Expr]*expr.Expr
}

func (u *unnester) newHoister(node, input plan.Node) *hoister {
	h := &hoister{unnester: u, input: input, parents: map[*expr.Expr]int{}, done: map[*expr.Expr]*expr.Expr{}, values: map[plan.Node]*expr.Expr{}}
	h.summaries = map[*expr.Expr]*expr.Expr{}
	// Rewriting may have copied a shared subquery, so its copies are counted together.
	copies := map[any][]*expr.Expr{}
	var count func(e *expr.Expr)
	count = func(e *expr.Expr) {
		if h.parents[e]++; h.parents[e] > 1 {
			return
		}
		if isSubquery(e) {
			copies[e.Subquery] = append(copies[e.Subquery], e)
		}
		if e.Op == expr.OpAny {
			h.tested = h.tested.Union(plan.OutputSet(u.rootOf(e)))
		}
		for _, arg := range e.Args {
			count(arg)
		}
	}
	plan.EachExpr(node, count)
	for _, list := range copies {
		for _, e := range list {
			h.parents[e] += len(list) - 1
		}
	}
	return h
}

func (h *hoister) hoist(e *expr.Expr) *expr.Expr { return h.hoistUnder(e, nil) }

// hoistUnder takes the conditions under which a CASE or the like reaches e. A subquery must not
// fail for the rows that do not reach it.
func (h *hoister) hoistUnder(e *expr.Expr, guards []*expr.Expr) *expr.Expr {
	if result := h.done[e]; result != nil || len(e.Args) == 0 && !isSubquery(e) {
		return cmp.Or(result, e)
	}
	if h.parents[e] > 1 {
		guards = nil
	}
	i, reached := 0, slices.Clip(guards)
	var condition *expr.Expr
	result := e.MapArgs(func(arg *expr.Expr) *expr.Expr {
		defer func() { i++ }()
		switch {
		case e.Op == expr.OpCoalesce:
			arg = h.hoistUnder(arg, reached)
			reached = append(reached, expr.Predicate(expr.OpIsNull, arg))
		case e.Op == expr.OpCase && i%2 == 1:
			arg = h.hoistUnder(arg, append(reached, expr.Predicate(expr.OpAnd, condition))) // a node of its own, for summaries
			reached = append(reached, isNot(condition, true))
		case e.Op == expr.OpOr || e.Op == expr.OpAnd:
			arg = h.hoistUnder(arg, reached)
			reached = append(reached, isNot(arg, e.Op == expr.OpOr))
		default:
			arg = h.hoistUnder(arg, reached)
			condition = arg
		}
		return arg
	})
	if isSubquery(e) {
		root := h.rootOf(e)
		if h.values[root] == nil {
			h.values[root] = h.valueOf(result, guards)
		}
		result = h.values[root]
	}
	h.done[e] = result
	return result
}

func isNot(e *expr.Expr, truth bool) *expr.Expr {
	return expr.Not(expr.Predicate(expr.OpSame, e, expr.Bool(truth)))
}

// hide makes the outer columns of a subquery NULL where a guard fails, if they could make it fail.
func (h *hoister) hide(e, guard *expr.Expr) *expr.Expr {
	root := h.rootOf(e)
	whole := &plan.Filter{Input: root, Conditions: slices.Clone(e.Args)}
	outer, fallible := outerColumns(whole), false
	outerSet := plan.SetOf(outer...)
	plan.Walk(whole, func(node plan.Node) {
		plan.EachExpr(node, func(e *expr.Expr) { fallible = fallible || !e.IsTotal() && plan.Reads(e).Overlaps(outerSet) })
	})
	if !fallible {
		return e
	}
	hidden, s := &plan.Project{Input: h.input}, substitution{}
	for _, c := range outer {
		twin := h.query.Columns.Twin(c)
		value := &expr.Expr{Op: expr.OpCase, Type: c.Type, Args: []*expr.Expr{guard, c.Expr(), expr.Const(c.Type, types.Null)}}
		hidden.Computed, s[c.ID] = append(hidden.Computed, plan.Computed{Column: twin, Expr: value}), twin.Expr()
	}
	plan.Walk(whole, func(node plan.Node) { plan.MapExprs(node, s.apply) })
	h.input = hidden
	return e.WithArgs(whole.Conditions...)
}

// maxGuards is how many guards a subquery repeats. More are computed once, as a column, or else
// a long CASE or OR would take work that grows as the square of its length.
const maxGuards = 8

// guardOf returns the condition that the guards all hold, or nil if there is none that can be tested.
func (h *hoister) guardOf(guards []*expr.Expr) *expr.Expr {
	var terms []*expr.Expr
	for _, guard := range slices.Backward(guards) {
		if summary := h.summaries[guard]; summary != nil {
			terms = append(terms, summary)
			break
		}
		if guard.IsVolatile() {
			return nil
		}
		if !plan.Reads(guard).Overlaps(h.tested) {
			terms = append(terms, guard)
		}
	}
	if slices.Reverse(terms); terms == nil {
		return nil
	}
	if len(terms) <= maxGuards {
		return expr.And(terms...)
	}
	// The last guard may be a THEN's own, which no later subquery shares.
	summary, last := h.query.Columns.New("reached", types.Bool), len(terms)-1
	value := &expr.Expr{Op: expr.OpCase, Type: types.Bool, Args: []*expr.Expr{expr.And(terms[:last]...), expr.Bool(true), expr.Bool(false)}}
	h.input = &plan.Project{Input: h.input, Computed: []plan.Computed{{Column: summary, Expr: value}}}
	h.summaries[terms[last-1]] = summary.Expr()
	return expr.And(summary.Expr(), terms[last])
}

func (h *hoister) valueOf(e *expr.Expr, guards []*expr.Expr) *expr.Expr {
	guard := h.guardOf(guards)
	if guard != nil {
		e = h.hide(e, guard)
	}
	if e.Op != expr.OpScalar {
		join := h.attach(plan.Mark, e)
		join.Mark = h.query.Columns.New("matched", types.Bool)
		return join.Mark.Expr()
	}
	// What is computed from a row that is always there can be computed in place, and so lazily.
	root, value := h.rootOf(e), plan.ColumnOf(e).Expr()
	for project, ok := root.(*plan.Project); ok; project, ok = root.(*plan.Project) {
		restated := definitions(project.Computed).apply(value)
		if value.Op != expr.OpColumn && outgrows(restated, value) {
			break
		}
		root, value = project.Input, restated
	}
	switch n := root.(type) {
	case *plan.Values:
		if len(n.Rows) == 1 && len(n.Columns) == 0 {
			return value
		}
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			h.join(plan.Inner, root)
			return value
		}
	}
	join := h.attach(plan.Single, e)
	if guard != nil {
		join.Right = filter(join.Right, []*expr.Expr{guard})
	}
	return plan.ColumnOf(e).Expr()
}

// attach joins a subquery to the input.
func (h *hoister) attach(kind plan.JoinKind, e *expr.Expr) *plan.Join {
	join := h.join(kind, h.rootOf(e))
	if e.Op == expr.OpAny {
		join.Test = e.Args[0]
	}
	return join
}

// maxJoinedSubqueries bounds those of one clause, each of which carries the results of those before.
const maxJoinedSubqueries = 2000

func (h *hoister) join(kind plan.JoinKind, right plan.Node) *plan.Join {
	if h.joined++; h.joined > maxJoinedSubqueries {
		panic(analysis.ErrTooComplex.WithDetail("A clause may have %d subqueries that are correlated or follow IN.", maxJoinedSubqueries))
	}
	join := &plan.Join{Kind: kind, Left: h.input, Right: right, Lateral: true}
	h.input = join
	return join
}

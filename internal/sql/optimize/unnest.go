package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// unnester turns subqueries into joins, which are lateral for now, or into parameters.
type unnester struct {
	*optimizer
	listed map[*plan.Shared]bool
	// params has the expression that stands for each subquery that reads no outer columns.
	params map[plan.Node]*expr.Expr
	// roots has the unnested form of each subquery.
	roots map[plan.Node]plan.Node
}

// unnestAll also lists the subplans.
func (o *optimizer) unnestAll() {
	u := &unnester{optimizer: o, listed: map[*plan.Shared]bool{}, params: map[plan.Node]*expr.Expr{}, roots: map[plan.Node]plan.Node{}}
	o.query.Root = u.unnest(o.query.Root)
}

func isSubquery(e *expr.Expr) bool { return e.Subquery != nil }

func hasSubquery(e *expr.Expr) bool { return e.Any(isSubquery) }

func (u *unnester) unnest(root plan.Node) plan.Node { return plan.Rewrite(root, u.unnestNode) }

func (u *unnester) unnestNode(node plan.Node) plan.Node {
	if scan, ok := node.(*plan.SharedScan); ok && !u.listed[scan.Shared] {
		u.listed[scan.Shared] = true
		scan.Shared.Root = u.unnest(scan.Shared.Root)
		u.query.Subplans = append(u.query.Subplans, scan.Shared)
	}
	found := false
	plan.MapExprs(node, func(e *expr.Expr) *expr.Expr {
		if hasSubquery(e) {
			e = e.Rewrite(u.asParam)
			found = found || hasSubquery(e)
		}
		return e
	})
	if !found {
		return node
	}
	switch n := node.(type) {
	case *plan.Filter:
		return u.unnestFilter(n)
	case *plan.Join:
		return u.unnestJoin(n)
	}
	h := u.newHoister(node, *plan.Inputs(node)[0])
	plan.MapExprs(node, h.hoist)
	*plan.Inputs(node)[0] = h.input
	return node
}

// rootOf returns a subquery's plan, unnested.
func (u *unnester) rootOf(e *expr.Expr) plan.Node {
	written := e.Subquery.(plan.Node)
	if u.roots[written] == nil {
		u.check()
		root := written
		if e.Op == expr.OpExists {
			root = existence(root)
		}
		u.roots[written] = u.unnest(root)
	}
	return u.roots[written]
}

// existence drops the top of a plan that makes no difference to whether it has rows.
func existence(node plan.Node) plan.Node {
	switch n := node.(type) {
	case *plan.Project:
		return existence(n.Input)
	case *plan.Sort:
		return existence(n.Input)
	case *plan.Limit:
		if n.Offset == 0 && n.Count != 0 {
			return existence(n.Input)
		}
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return existence(n.Input)
		}
	}
	return node
}

// asParam replaces a scalar or EXISTS subquery that can run before the rest.
func (u *unnester) asParam(e *expr.Expr) *expr.Expr {
	if e.Op != expr.OpScalar && e.Op != expr.OpExists {
		return e
	}
	root := u.rootOf(e)
	if u.params[root] != nil || len(outerColumns(root)) > 0 {
		return firstOf(u.params[root], e)
	}
	s := &plan.Shared{Root: root, Output: []plan.Column{columnOf(e)}, Param: true}
	if e.Op == expr.OpExists {
		s.Output[0] = u.query.Columns.New("exists", types.Int8)
		s.Root = &plan.Aggregate{Input: &plan.Limit{Input: root, Count: 1}, Folds: []plan.Fold{{Column: s.Output[0], Func: function.CountRows}}}
	}
	// The parameter gets a column of its own, which no renaming touches.
	value := u.twin(s.Output[0])
	s.Root = &plan.Project{Input: s.Root, Computed: []plan.Computed{{Column: value, Expr: s.Output[0].Expr()}}}
	s.Name, s.Output[0] = "$"+u.query.Columns.Name(value.ID), value
	u.query.Subplans = append(u.query.Subplans, s)
	param := &expr.Expr{Op: expr.OpParam, Type: value.Type, Column: value.ID}
	if e.Op == expr.OpExists {
		param = expr.Predicate(expr.OpGt, param, expr.Const(types.Int8, types.IntValue(0)))
	}
	u.params[root] = param
	return param
}

func firstOf(a, b *expr.Expr) *expr.Expr {
	if a != nil {
		return a
	}
	return b
}

func (u *unnester) unnestFilter(n *plan.Filter) plan.Node {
	var terms []*expr.Expr
	for _, condition := range n.Conditions {
		terms = append(terms, termsOf(condition)...)
	}
	nested, plain := partition(terms, hasSubquery)
	n.Conditions = nested
	h := u.newHoister(n, filter(n.Input, plain))
	for _, condition := range nested {
		e, kind := condition, plan.Semi
		if e.Op == expr.OpNot {
			e, kind = e.Args[0], plan.Anti
		}
		if e.Op != expr.OpExists && e.Op != expr.OpAny || h.parents[e] > 1 || h.parents[condition] > 1 {
			condition = h.hoist(condition)
			h.input = filter(h.input, []*expr.Expr{condition})
			continue
		}
		if join := h.attach(kind, e.MapArgs(h.hoist)); kind == plan.Semi && join.Test != nil {
			join.Conditions, join.Test = []*expr.Expr{join.Test}, nil
		}
	}
	return h.input
}

func (u *unnester) unnestJoin(n *plan.Join) plan.Node {
	switch n.Kind {
	case plan.Inner:
		nested, plain := partition(n.Conditions, hasSubquery)
		n.Conditions = plain
		return u.unnestFilter(&plan.Filter{Input: n, Conditions: nested})
	case plan.Left:
		// The plain conditions go along, so that the subqueries see only the pairs that pass them.
		n.Right, n.Conditions, n.Lateral = u.unnestFilter(&plan.Filter{Input: n.Right, Conditions: n.Conditions}), nil, true
		return n
	}
	// Each subquery of a full join's condition becomes a column of the side that it reads.
	left, right := u.newHoister(n, n.Left), u.newHoister(n, n.Right)
	plan.MapExprs(n, func(e *expr.Expr) *expr.Expr {
		return e.Rewrite(func(e *expr.Expr) *expr.Expr {
			if !isSubquery(e) {
				return e
			}
			switch reads := plan.SetOf(outerColumns(u.rootOf(e))...).Union(plan.Reads(e)); {
			case !reads.Overlaps(plan.OutputSet(right.input)):
				return left.hoist(e)
			case !reads.Overlaps(plan.OutputSet(left.input)):
				return right.hoist(e)
			}
			panic(sqlerr.Unsupported("a subquery that reads both sides of a FULL JOIN in its condition"))
		})
	})
	n.Left, n.Right = left.input, right.input
	return n
}

// hoister joins the subqueries of one node's expressions to its input.
type hoister struct {
	*unnester
	input   plan.Node
	parents map[*expr.Expr]int
	done    map[*expr.Expr]*expr.Expr
	values  map[plan.Node]*expr.Expr
}

func (u *unnester) newHoister(node, input plan.Node) *hoister {
	h := &hoister{unnester: u, input: input, parents: map[*expr.Expr]int{}, done: map[*expr.Expr]*expr.Expr{}, values: map[plan.Node]*expr.Expr{}}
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

// hoistUnder takes the conditions under which a CASE reaches e. A subquery that other rows do not
// reach must not complain of having several rows for them.
func (h *hoister) hoistUnder(e *expr.Expr, guards []*expr.Expr) *expr.Expr {
	if result := h.done[e]; result != nil || len(e.Args) == 0 && !isSubquery(e) {
		return firstOf(result, e)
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
			arg = h.hoistUnder(arg, append(reached, condition))
			reached = append(reached, expr.Not(expr.Predicate(expr.OpSame, condition, expr.Bool(true))))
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

func (h *hoister) valueOf(e *expr.Expr, guards []*expr.Expr) *expr.Expr {
	if e.Op != expr.OpScalar {
		join := h.attach(plan.Mark, e)
		join.Mark = h.query.Columns.New("matched", types.Bool)
		return join.Mark.Expr()
	}
	// What is computed from a row that is always there can be computed in place, and so lazily.
	root, value := h.rootOf(e), columnOf(e).Expr()
	for project, ok := root.(*plan.Project); ok; project, ok = root.(*plan.Project) {
		root, value = project.Input, definitions(project.Computed).apply(value)
	}
	switch n := root.(type) {
	case *plan.Values:
		if len(n.Rows) == 1 && len(n.Columns) == 0 {
			return value
		}
	case *plan.Aggregate:
		if len(n.Keys) == 0 {
			h.input = &plan.Join{Left: h.input, Right: root, Lateral: true}
			return value
		}
	}
	join := h.attach(plan.Single, e)
	if len(guards) > 0 && !slices.ContainsFunc(guards, (*expr.Expr).IsVolatile) {
		join.Right = filter(join.Right, []*expr.Expr{expr.And(slices.Clone(guards)...)})
	}
	return columnOf(e).Expr()
}

// attach joins a subquery to the input.
func (h *hoister) attach(kind plan.JoinKind, e *expr.Expr) *plan.Join {
	join := &plan.Join{Kind: kind, Left: h.input, Right: h.rootOf(e), Lateral: true}
	if e.Op == expr.OpAny {
		join.Test = e.Args[0]
	}
	h.input = join
	return join
}

// outerColumns lists the columns that a tree without subqueries reads but does not define.
func outerColumns(root plan.Node) (outer []plan.Column) {
	var known plan.Set
	plan.Walk(root, func(node plan.Node) {
		plan.EachExpr(node, func(e *expr.Expr) {
			e.Walk(func(e *expr.Expr) {
				if e.Op == expr.OpColumn && !known.Has(e.Column) {
					known.Add(e.Column)
					outer = append(outer, columnOf(e))
				}
			})
		})
		for _, c := range plan.Defines(node) {
			known.Add(c.ID)
		}
	})
	return outer
}

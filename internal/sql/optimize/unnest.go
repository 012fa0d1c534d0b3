package optimize

import (
	"cmp"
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
	if n, ok := node.(*plan.Aggregate); ok {
		for i, f := range n.Folds {
			if f.Filter != nil && f.Arg != nil {
				n.Folds[i].Arg = h.hoistUnder(f.Arg, []*expr.Expr{h.hoist(f.Filter)})
			}
		}
	}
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
		return cmp.Or(u.params[root], e)
	}
	s := &plan.Shared{Root: root, Output: []plan.Column{plan.ColumnOf(e)}, Param: true}
	if e.Op == expr.OpExists {
		s.Output[0] = u.query.Columns.New("exists", types.Int8)
		s.Root = &plan.Aggregate{Input: &plan.Limit{Input: root, Count: 1}, Folds: []plan.Fold{{Column: s.Output[0], Func: function.CountRows}}}
	}
	// The parameter gets a column of its own, which no renaming touches.
	value := u.query.Columns.Twin(s.Output[0])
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

// outerColumns lists the columns that a tree without subqueries reads but does not define.
func outerColumns(root plan.Node) (outer []plan.Column) {
	var known plan.Set
	plan.Walk(root, func(node plan.Node) {
		plan.EachExpr(node, func(e *expr.Expr) {
			e.Walk(func(e *expr.Expr) {
				if e.Op == expr.OpColumn && !known.Has(e.Column) {
					known.Add(e.Column)
					outer = append(outer, plan.ColumnOf(e))
				}
			})
		})
		for _, c := range plan.Defines(node) {
			known.Add(c.ID)
		}
	})
	return outer
}

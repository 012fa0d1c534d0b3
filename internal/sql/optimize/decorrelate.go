package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// decorrelator makes lateral joins ordinary ones, outermost first, so that the left side of the
// join at hand never reads outer columns itself. Most need only have their conditions lifted into
// the join; any other is computed for a domain of outer values (domain.go).
type decorrelator struct {
	*optimizer
	subplans []*plan.Shared
	changed  bool
}

// decorrelateAll reports whether any join was lateral.
func (o *optimizer) decorrelateAll() bool {
	d := &decorrelator{optimizer: o}
	for _, s := range o.query.Subplans {
		s.Root = d.decorrelate(s.Root)
		d.subplans = append(d.subplans, s)
	}
	o.query.Root = d.decorrelate(o.query.Root)
	o.query.Subplans = d.subplans
	return d.changed
}

func (d *decorrelator) decorrelate(node plan.Node) plan.Node {
	if join, ok := node.(*plan.Join); ok && join.Lateral {
		d.check()
		join.Lateral, d.changed = false, true
		if outer := outerColumns(join.Right); len(outer) > 0 {
			node = d.unbind(join, outer)
		}
	}
	for _, input := range plan.Inputs(node) {
		*input = d.decorrelate(*input)
	}
	return node
}

func (d *decorrelator) unbind(join *plan.Join, outer []plan.Column) plan.Node {
	l := lifter{d.optimizer, plan.SetOf(outer...)}
	if total, ok := join.Right.(*plan.Aggregate); ok && len(total.Keys) == 0 && (join.Kind == plan.Inner || join.Kind == plan.Left && join.Conditions == nil) {
		if grouped, conditions, ok := l.liftAggregate(total); ok {
			return filter(d.joinTotals(join.Left, grouped, conditions), join.Conditions)
		}
	} else if right, conditions, ok := l.lift(join.Right); ok {
		join.Right, join.Conditions = right, append(conditions, join.Conditions...)
		return join
	}
	d.joinDomain(join, outer)
	return join
}

// joinTotals gives each left row its group, or else what the folds make of no rows.
func (o *optimizer) joinTotals(left plan.Node, grouped *plan.Aggregate, conditions []*expr.Expr) plan.Node {
	join := &plan.Join{Kind: plan.Left, Left: left, Right: grouped, Conditions: conditions}
	counts := &plan.Project{Input: join}
	for i, f := range grouped.Folds {
		if f.Func == function.Count || f.Func == function.CountRows {
			grouped.Folds[i].Column = o.query.Columns.Twin(f.Column)
			args := []*expr.Expr{grouped.Folds[i].Column.Expr(), expr.Const(types.Int8, types.IntValue(0))}
			counts.Computed = append(counts.Computed, plan.Computed{Column: f.Column, Expr: &expr.Expr{Op: expr.OpCoalesce, Type: types.Int8, Args: args}})
		}
	}
	if counts.Computed == nil {
		return join
	}
	return counts
}

// lifter takes the conditions that read outer columns out of a plan.
type lifter struct {
	*optimizer
	outer plan.Set
}

func (l lifter) readsOuter(e *expr.Expr) bool { return plan.Reads(e).Overlaps(l.outer) }

// commutes reports whether a node's expressions may be computed before the lifted conditions
// have dropped any rows.
func (l lifter) commutes(node plan.Node) bool {
	ok := true
	plan.EachExpr(node, func(e *expr.Expr) { ok = ok && e.IsTotal() && !l.readsOuter(e) })
	return ok
}

// lift returns a plan that gives node's rows once it is filtered by the conditions. It leaves
// node as it is.
func (l lifter) lift(node plan.Node) (_ plan.Node, conditions []*expr.Expr, ok bool) {
	if !plan.SetOf(outerColumns(node)...).Overlaps(l.outer) {
		return node, nil, true
	}
	switch n := node.(type) {
	case *plan.Filter:
		input, conditions, ok := l.lift(n.Input)
		lifted, kept := partition(n.Conditions, func(e *expr.Expr) bool { return l.readsOuter(e) || conditions != nil && !e.IsTotal() })
		return filter(input, kept), append(conditions, lifted...), ok
	case *plan.Project:
		input, conditions, ok := l.lift(n.Input)
		return &plan.Project{Input: input, Computed: n.Computed}, conditions, ok && l.commutes(n)
	case *plan.Sort:
		return l.lift(n.Input)
	case *plan.Aggregate:
		if len(n.Keys) > 0 {
			return l.liftAggregate(n)
		}
	case *plan.Join:
		return l.liftJoin(n)
	}
	return nil, nil, false
}

func (l lifter) liftJoin(n *plan.Join) (_ plan.Node, conditions []*expr.Expr, ok bool) {
	join := *n
	if join.Left, conditions, ok = l.lift(n.Left); !ok || n.Kind == plan.Full || n.Kind == plan.Single {
		return nil, nil, false
	}
	if n.Kind != plan.Inner || n.Lateral {
		return &join, conditions, l.commutes(n) && !plan.SetOf(outerColumns(n.Right)...).Overlaps(l.outer)
	}
	var more, own []*expr.Expr
	join.Right, more, ok = l.lift(n.Right)
	own, join.Conditions = partition(n.Conditions, l.readsOuter)
	return &join, slices.Concat(conditions, more, own), ok
}

// liftAggregate groups by whatever the conditions equate with outer values.
func (l lifter) liftAggregate(n *plan.Aggregate) (_ *plan.Aggregate, conditions []*expr.Expr, ok bool) {
	input, conditions, ok := l.lift(n.Input)
	if !ok || !l.commutes(n) {
		return nil, nil, false
	}
	grouped := &plan.Aggregate{Input: input, Keys: slices.Clone(n.Keys), Folds: slices.Clone(n.Folds)}
	for i, condition := range conditions {
		if plan.Reads(condition).Within(l.outer) && !condition.IsVolatile() {
			continue
		}
		outer, inner, ok := plan.Equality(condition, l.outer)
		if !ok {
			return nil, nil, false
		}
		name := "key"
		if inner.Op == expr.OpColumn {
			name = l.query.Columns.Name(inner.Column)
		}
		key := l.query.Columns.New(name, inner.Type)
		grouped.Keys, conditions[i] = append(grouped.Keys, plan.Computed{Column: key, Expr: inner}), condition.WithArgs(outer, key.Expr())
	}
	return grouped, conditions, true
}

package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

// pushFilters moves each condition as near to the scans as it can go. Conditions that meet keep
// their order, the inner first, so that one can guard another against errors.
func (o *optimizer) pushFilters(root plan.Node) plan.Node { return o.push(root, nil) }

// push returns node's rows that pass some conditions, none of which is volatile.
func (o *optimizer) push(node plan.Node, conditions []*expr.Expr) plan.Node {
	o.check()
	var stay []*expr.Expr
	switch n := node.(type) {
	case *plan.Filter:
		volatile, steady := partition(n.Conditions, (*expr.Expr).IsVolatile)
		if volatile == nil {
			return o.push(n.Input, addNew(steady, conditions...))
		}
		return filter(o.push(n.Input, steady), append(volatile, conditions...))
	case *plan.Join:
		return o.pushJoin(n, conditions)
	case *plan.Project:
		conditions, stay = o.through(conditions, n.Computed, nil)
	case *plan.Aggregate:
		if stay = conditions; len(n.Keys) > 0 {
			conditions, stay = o.through(conditions, n.Keys, plan.Defines(n)[len(n.Keys):])
		} else {
			conditions = nil
		}
	case *plan.Expand:
		conditions, stay = o.through(conditions, nil, plan.Defines(n))
	case *plan.Union:
		for k, input := range n.Inputs {
			sources, below := make(substitution, len(n.Columns)), make([]*expr.Expr, len(conditions))
			for i, c := range n.Columns {
				sources[c.ID] = n.From[k][i].Expr()
			}
			for i, condition := range conditions {
				below[i] = sources.apply(condition)
			}
			o.spend(len(conditions) * conditionWork)
			n.Inputs[k] = o.push(input, below)
		}
		return n
	case *plan.Sort:
	default:
		conditions, stay = nil, conditions
	}
	for _, input := range plan.Inputs(node) {
		*input = o.push(*input, conditions)
	}
	return filter(node, stay)
}

// through restates conditions for the input of a node that computes some columns and defines
// others, and returns apart those that it cannot restate.
func (o *optimizer) through(conditions []*expr.Expr, computed []plan.Computed, opaque []plan.Column) (below, stay []*expr.Expr) {
	if len(conditions) == 0 {
		return nil, nil
	}
	o.spend(len(conditions) * conditionWork)
	s, barred := definitions(computed), plan.SetOf(opaque...)
	heldGuard := false // whether a condition stays that a later one may count on
	for _, condition := range conditions {
		switch restated := s.apply(condition); {
		case restated.IsVolatile() || plan.Reads(condition).Overlaps(barred):
			stay = append(stay, condition)
		case restated != condition && outgrows(restated, condition), heldGuard && !restated.IsTotal():
			stay, heldGuard = append(stay, condition), true
		case restated == condition:
			below = append(below, condition)
		default:
			below = addNew(below, conjuncts(Simplify(restated, o.env))...)
		}
	}
	return below, stay
}

func (o *optimizer) pushJoin(n *plan.Join, above []*expr.Expr) plan.Node {
	// Whatever a condition reads beyond the two sides is an outer column, which counts as neither.
	left, right := plan.OutputSet(n.Left), plan.OutputSet(n.Right)
	o.spend(left.Len() + right.Len() + len(above)*conditionWork)
	if n.Kind == plan.Mark {
		right.Add(n.Mark.ID)
	}
	tighten(n, above, &left, &right)
	onlyLeft := func(e *expr.Expr) bool { return !plan.Reads(e).Overlaps(right) && !e.IsVolatile() }
	onlyRight := func(e *expr.Expr) bool { return !plan.Reads(e).Overlaps(left) && !e.IsVolatile() }

	var toLeft, toRight, stay []*expr.Expr
	switch n.Kind {
	case plan.Full:
		stay = above
	case plan.Inner, plan.Semi:
		toLeft, n.Conditions = partition(addNew(n.Conditions, above...), onlyLeft)
		toRight, n.Conditions = partition(n.Conditions, onlyRight)
		toLeft = addImplied(toLeft, n.Conditions, left)
		toLeft = addNew(toLeft, carryOver(toRight, n.Conditions, left)...)
	default:
		toLeft, stay = partition(above, onlyLeft)
		toRight, n.Conditions = partition(n.Conditions, onlyRight)
		toLeft = addImplied(toLeft, stay, left)
	}
	if n.Kind != plan.Full {
		toRight = addImplied(toRight, n.Conditions, right)
		toRight = addNew(toRight, carryOver(toLeft, n.Conditions, right)...)
	}
	if n.Lateral && n.Kind == plan.Inner {
		// A filter on top of the right side would hide a plain aggregate from decorrelation.
		n.Conditions, toRight = append(toRight, n.Conditions...), nil
	}
	n.Left, n.Right = o.push(n.Left, toLeft), o.push(n.Right, toRight)
	return filter(n, stay)
}

// tighten changes an outer join's kind if the conditions above drop its padded rows anyway.
func tighten(n *plan.Join, above []*expr.Expr, left, right *plan.Set) {
	rejects := func(side plan.Set) bool {
		return slices.ContainsFunc(above, func(e *expr.Expr) bool { return e.RejectsNulls(side.Has) })
	}
	if n.Kind == plan.Full && rejects(*right) {
		n.Left, n.Right, *left, *right = n.Right, n.Left, *right, *left
	}
	if n.Kind == plan.Full && rejects(*left) {
		n.Kind = plan.Left
	}
	if n.Kind == plan.Left && rejects(*right) {
		n.Kind = plan.Inner
	}
}

func addImplied(list, conditions []*expr.Expr, columns plan.Set) []*expr.Expr {
	for _, condition := range conditions {
		if e := implied(condition, columns); e != nil {
			list = addNew(list, e)
		}
	}
	return list
}

// carryOver restates each comparison of a column with constants for the columns of a side that
// it is joined to.
func carryOver(conditions, joins []*expr.Expr, side plan.Set) (carried []*expr.Expr) {
	if len(conditions) > maxComparedTerms {
		return nil
	}
	for _, condition := range conditions {
		if lo, hi := condition.ColumnBounds(); lo.Null && hi.Null {
			continue
		}
		for _, join := range joins {
			for i := 0; i < 2 && equatesColumns(join); i++ {
				if join.Args[i].Column == condition.Args[0].Column && side.Has(join.Args[1-i].Column) {
					carried = append(carried, condition.WithArgs(append([]*expr.Expr{join.Args[1-i]}, condition.Args[1:]...)...))
				}
			}
		}
	}
	return carried
}

package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// domain computes the right side of a lateral join once for all the distinct values of the outer
// columns that it reads, by joining those values to its leaves and carrying them to its root
// (Neumann and Kemper, "Unnesting Arbitrary Queries", 2015).
type domain struct {
	*optimizer
	left  *plan.Shared
	outer []plan.Column
}

func (d *decorrelator) joinDomain(join *plan.Join, outer []plan.Column) {
	// Values that are equal yet print differently, as 1.0 and 1.00 do, must stay apart.
	spelled := &plan.Project{Input: d.decorrelate(join.Left)}
	for _, c := range outer {
		if !c.Type.Plain() {
			f, _ := cast.Find(c.Type, types.Text, cast.Explicit)
			text := d.query.Columns.New(d.query.Columns.Name(c.ID), types.Text)
			spelled.Computed, outer = append(spelled.Computed, plan.Computed{Column: text, Expr: expr.Call(f, types.Text, c.Expr())}), append(outer, text)
		}
	}
	left := &plan.Shared{Name: "outer rows", Root: spelled, Output: plan.Outputs(spelled)}
	d.subplans = append(d.subplans, left)

	// The scan takes over the columns' IDs, which the rest of the plan reads.
	join.Left = &plan.SharedScan{Shared: left, Columns: slices.Clone(left.Output)}
	var carried []plan.Column
	join.Right, carried = domain{d.optimizer, left, outer}.push(join.Right)
	join.Conditions = append(same(outer, carried), join.Conditions...)
}

func same(a, b []plan.Column) (conditions []*expr.Expr) {
	for i := range a {
		conditions = append(conditions, expr.Predicate(expr.OpSame, a[i].Expr(), b[i].Expr()))
	}
	return conditions
}

// values returns a new plan for the domain, and its columns.
func (d domain) values() (plan.Node, []plan.Column) {
	d.spend(len(d.left.Output) * sharedColumnWork)
	// The other columns go under one ID that nothing reads, since each ID widens every plan.Set.
	scan, unread := &plan.SharedScan{Shared: d.left, Columns: slices.Clone(d.left.Output)}, d.query.Columns.New("", types.Unknown)
	for i := range scan.Columns {
		scan.Columns[i].ID = unread.ID
	}
	read := make([]plan.Column, len(d.outer))
	for i, c := range d.outer {
		at := slices.IndexFunc(d.left.Output, func(o plan.Column) bool { return o.ID == c.ID })
		read[i] = d.query.Columns.Twin(d.left.Output[at])
		scan.Columns[at] = read[i]
	}
	distinct := &plan.Aggregate{Input: scan}
	return distinct, d.groupBy(distinct, read)
}

func (d domain) twins(columns []plan.Column) []plan.Column {
	twins := make([]plan.Column, len(columns))
	for i, c := range columns {
		twins[i] = d.query.Columns.Twin(c)
	}
	return twins
}

// groupBy adds keys to an aggregate, and returns their columns.
func (d domain) groupBy(n *plan.Aggregate, columns []plan.Column) []plan.Column {
	keys := d.twins(columns)
	for i, c := range columns {
		n.Keys = append(n.Keys, plan.Computed{Column: keys[i], Expr: c.Expr()})
	}
	return keys
}

// rebind makes a node's expressions read the carried columns in place of the outer ones.
func (d domain) rebind(node plan.Node, carried []plan.Column) {
	s := substitution{}
	for i, c := range d.outer {
		s[c.ID] = carried[i].Expr()
	}
	plan.MapExprs(node, s.apply)
}

func (d domain) isCorrelated(node plan.Node) bool {
	return plan.SetOf(outerColumns(node)...).Overlaps(plan.SetOf(d.outer...))
}

// push returns node's rows for every value of the domain, and the columns that carry the value.
func (d domain) push(node plan.Node) (_ plan.Node, carried []plan.Column) {
	d.check()
	if _, sorts := node.(*plan.Sort); !sorts && !d.isCorrelated(node) {
		values, carried := d.values()
		return &plan.Join{Left: node, Right: values}, carried
	}
	switch n := node.(type) {
	case *plan.Join:
		return d.pushJoin(n)
	case *plan.Union:
		for k := range n.Inputs {
			n.Inputs[k], carried = d.push(n.Inputs[k])
			n.From[k] = slices.Concat(n.From[k], carried)
		}
		carried = d.twins(carried)
		n.Columns = slices.Concat(n.Columns, carried)
		return n, carried
	}
	input := plan.Inputs(node)[0]
	*input, carried = d.push(*input)
	d.rebind(node, carried)
	switch n := node.(type) {
	case *plan.Sort:
		n.Keys = append(ascending(carried), n.Keys...)
	case *plan.Limit:
		if !isSortedBy(n.Input, carried[0]) {
			n.Input = &plan.Sort{Input: n.Input, Keys: ascending(carried)}
		}
		n.Partition = append(n.Partition, carried...)
	case *plan.Aggregate:
		total := len(n.Keys) == 0
		if carried = d.groupBy(n, carried); total {
			values, all := d.values()
			return d.joinTotals(values, n, same(all, carried)), all
		}
	}
	return node, carried
}

func ascending(columns []plan.Column) (keys []plan.SortKey) {
	for _, c := range columns {
		keys = append(keys, plan.SortKey{Column: c})
	}
	return keys
}

// isSortedBy reports whether node's rows come from a sort whose first key is the given column.
func isSortedBy(node plan.Node, first plan.Column) bool {
	switch n := node.(type) {
	case *plan.Sort:
		return n.Keys[0].Column == first
	case *plan.Filter, *plan.Project, *plan.Expand, *plan.Limit:
		return isSortedBy(*plan.Inputs(n)[0], first)
	}
	return false
}

func (d domain) pushJoin(n *plan.Join) (_ plan.Node, carried []plan.Column) {
	switch {
	case n.Kind == plan.Full:
		return d.pushFullJoin(n)
	case n.Kind == plan.Inner && !n.Lateral && !d.isCorrelated(n.Left):
		n.Right, carried = d.push(n.Right)
	default:
		// The right side now depends on the left one, and gets its own turn.
		n.Left, carried = d.push(n.Left)
		plan.Walk(n.Right, func(node plan.Node) { d.rebind(node, carried) })
		n.Lateral = true
	}
	d.rebind(n, carried)
	return n, carried
}

func (d domain) pushFullJoin(n *plan.Join) (plan.Node, []plan.Column) {
	var left, right []plan.Column
	n.Left, left = d.push(n.Left)
	n.Right, right = d.push(n.Right)
	d.rebind(n, left)
	n.Conditions = append(same(left, right), n.Conditions...)
	either, carried := &plan.Project{Input: n}, d.twins(left)
	for i, c := range carried {
		value := &expr.Expr{Op: expr.OpCoalesce, Type: c.Type, Args: []*expr.Expr{left[i].Expr(), right[i].Expr()}}
		either.Computed = append(either.Computed, plan.Computed{Column: c, Expr: value})
	}
	return either, carried
}

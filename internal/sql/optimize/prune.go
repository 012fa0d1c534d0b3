package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

// dropAliases removes the columns that merely rename others, as views and subqueries in FROM make.
func (o *optimizer) dropAliases() {
	aliases := substitution{}
	rename := func(c *plan.Column) {
		if e := aliases[c.ID]; e != nil {
			*c = plan.ColumnOf(e)
		}
	}
	drop := func(node plan.Node) plan.Node {
		if len(aliases) > 0 {
			plan.MapExprs(node, aliases.apply)
			for _, c := range plan.NamedInputs(node) {
				rename(c)
			}
		}
		n, ok := node.(*plan.Project)
		if !ok {
			return node
		}
		// A copy of an outer column is no alias: an outer join may make the copy NULL.
		var inputs plan.Set
		n.Computed = slices.DeleteFunc(n.Computed, func(c plan.Computed) bool {
			if c.Expr.Op != expr.OpColumn || c.Expr.Type != c.Column.Type {
				return false
			}
			if inputs == nil {
				inputs = plan.OutputSet(n.Input)
			}
			if inputs.Has(c.Expr.Column) {
				aliases[c.Column.ID] = c.Expr
			}
			return inputs.Has(c.Expr.Column)
		})
		if len(n.Computed) == 0 {
			return n.Input
		}
		return n
	}
	finish := func(root *plan.Node, output []plan.Column) {
		*root = plan.Rewrite(*root, drop)
		for i := range output {
			rename(&output[i])
		}
	}
	for _, s := range o.query.Subplans {
		if s.Param {
			finish(plan.Inputs(s.Root)[0], nil)
			plan.MapExprs(s.Root, aliases.apply)
		} else {
			finish(&s.Root, s.Output)
		}
	}
	finish(&o.query.Root, o.query.Output)
}

// prune drops the columns, joins and subplans that nothing reads.
func (o *optimizer) prune() {
	p := pruner{needed: plan.SetOf(o.query.Output...), read: map[*plan.Shared]bool{}}
	o.query.Root = p.prune(o.query.Root)
	var kept []*plan.Shared
	for _, s := range slices.Backward(o.query.Subplans) {
		if s.Param && p.needed.Has(s.Output[0].ID) {
			s.Read = plan.SetOf(s.Output...)
		} else if !p.read[s] {
			continue
		}
		p.needed = p.needed.Union(s.Read)
		s.Root, kept = p.prune(s.Root), append(kept, s)
	}
	slices.Reverse(kept)
	o.query.Subplans = kept
}

type pruner struct {
	needed plan.Set
	read   map[*plan.Shared]bool
}

func (p *pruner) prune(node plan.Node) plan.Node {
	unread := func(c plan.Column) bool { return !p.needed.Has(c.ID) }
	switch n := node.(type) {
	case *plan.Scan:
		n.Ordinals, n.Columns = pick(n.Ordinals, n.Columns, p.needed), pick(n.Columns, n.Columns, p.needed)
	case *plan.SharedScan:
		p.read[n.Shared] = true
		n.Shared.Read = n.Shared.Read.Union(plan.SetOf(pick(n.Shared.Output, n.Columns, p.needed)...))
	case *plan.Union:
		for k, from := range n.From {
			n.From[k] = pick(from, n.Columns, p.needed)
		}
		n.Columns = pick(n.Columns, n.Columns, p.needed)
	case *plan.Project:
		if n.Computed = slices.DeleteFunc(n.Computed, func(c plan.Computed) bool { return unread(c.Column) }); len(n.Computed) == 0 {
			return p.prune(n.Input)
		}
	case *plan.Aggregate:
		n.Folds = slices.DeleteFunc(n.Folds, func(f plan.Fold) bool { return unread(f.Column) })
	case *plan.Join:
		if n.Kind == plan.Mark && unread(n.Mark) || n.Kind == plan.Single && !plan.OutputSet(n.Right).Overlaps(p.needed) {
			return p.prune(n.Left)
		}
	}
	plan.EachExpr(node, func(e *expr.Expr) {
		e.Walk(func(e *expr.Expr) {
			if e.Op == expr.OpColumn || e.Op == expr.OpParam {
				p.needed.Add(e.Column)
			}
		})
	})
	for _, c := range plan.NamedInputs(node) {
		p.needed.Add(c.ID)
	}
	for _, input := range plan.Inputs(node) {
		*input = p.prune(*input)
	}
	return node
}

// pick returns the items that are beside needed columns.
func pick[T any](items []T, columns []plan.Column, needed plan.Set) (picked []T) {
	for i, c := range columns {
		if needed.Has(c.ID) {
			picked = append(picked, items[i])
		}
	}
	return picked
}

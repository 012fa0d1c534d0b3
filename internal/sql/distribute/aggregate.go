package distribute

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// minRowsPerGroup is the least reduction that repays dropping repeated values before they are sent.
const minRowsPerGroup = 2

func (p *planner) aggregate(n *plan.Aggregate) placed {
	in := p.place(n.Input)
	if in.nodes == 0 {
		return p.finish(n, in)
	}
	groups := p.analyzer.Of(n).Rows
	few := len(n.Keys) == 0 || groups*float64(in.nodes) <= 2*p.FewRows
	keys := p.keyColumns(n, &in)
	if in.dividedBy(keys) != nil {
		return p.finish(n, in)
	}
	for _, k := range keys {
		if ranges := in.homes[k.ID]; ranges != nil && !few {
			return p.finish(n, shuffle(in, []plan.Column{k}, ranges))
		}
	}

	switch distinct := distinctArguments(n); {
	case len(distinct) == 1 && few:
		// Once equal values are on one node, the nodes' results for distinct ones can be merged.
		arg := p.column(&in, distinct[0])
		if in.dividedBy([]plan.Column{arg}) == nil {
			in, arg = p.combineDistinct(n, in, arg)
			in = shuffle(in, []plan.Column{arg}, in.homes[arg.ID])
		}
		for i := range n.Folds {
			if n.Folds[i].Distinct {
				n.Folds[i].Arg = arg.Expr()
			}
		}
		in = p.combine(n, in)
	case len(distinct) > 0:
		few = len(keys) == 0
	default:
		// Estimates of groups run high, and an aggregate that reduces little soon stops trying.
		in = p.combine(n, in)
	}
	if few {
		return p.finish(n, gather(in))
	}
	return p.finish(n, shuffle(in, p.keyColumns(n, &in), nil))
}

// keyColumns makes an aggregate's keys columns of its input.
func (p *planner) keyColumns(n *plan.Aggregate, in *placed) []plan.Column {
	columns := make([]plan.Column, len(n.Keys))
	for i, k := range n.Keys {
		columns[i] = p.column(in, k.Expr)
		n.Keys[i].Expr = columns[i].Expr()
	}
	return columns
}

func distinctArguments(n *plan.Aggregate) (args []*expr.Expr) {
	for _, f := range n.Folds {
		if f.Distinct && !slices.ContainsFunc(args, func(e *expr.Expr) bool { return expr.Equal(e, f.Arg) && !e.IsVolatile() }) {
			args = append(args, f.Arg)
		}
	}
	return args
}

// finish puts an aggregate on an input that has each group's rows on one node.
func (p *planner) finish(n *plan.Aggregate, in placed) placed {
	n.Input = in.node
	out := placed{node: n, nodes: in.nodes, ranges: in.ranges, moved: in.moved, waits: in.waits}
	for _, equal := range in.keys {
		var grouped plan.Set
		for _, k := range n.Keys {
			if k.Expr.Op == expr.OpColumn && equal.Has(k.Expr.Column) {
				grouped.Add(k.Column.ID)
			}
		}
		out.keys = append(out.keys, grouped)
	}
	return out
}

// combine aggregates each node's rows, and makes n the aggregate that merges the results.
func (p *planner) combine(n *plan.Aggregate, in placed) placed {
	partial := p.split(n, in, func(plan.Fold) bool { return true })
	return placed{node: partial, nodes: in.nodes, moved: in.moved, waits: in.waits}
}

// combineDistinct drops each node's repetitions of the DISTINCT folds' argument, if there are many.
// It returns the argument's column afterwards.
func (p *planner) combineDistinct(n *plan.Aggregate, in placed, arg plan.Column) (placed, plan.Column) {
	facts := p.analyzer.Of(in.node)
	if in.homes[arg.ID] != nil || facts.Distinct(facts.Columns[arg.ID])*minRowsPerGroup > facts.Rows {
		return in, arg
	}
	partial, key := p.split(n, in, func(f plan.Fold) bool { return !f.Distinct }), p.query.Columns.Twin(arg)
	partial.Keys = append(partial.Keys, plan.Computed{Column: key, Expr: arg.Expr()})
	return placed{node: partial, nodes: in.nodes, moved: in.moved, waits: in.waits}, key
}

// split returns an aggregate with n's keys and the chosen folds, and makes n read its results.
func (p *planner) split(n *plan.Aggregate, in placed, chosen func(plan.Fold) bool) *plan.Aggregate {
	partial := &plan.Aggregate{Input: in.node}
	for i, k := range n.Keys {
		k.Column = p.query.Columns.Twin(k.Column)
		partial.Keys, n.Keys[i].Expr = append(partial.Keys, k), k.Column.Expr()
	}
	for i, f := range n.Folds {
		if !chosen(f) {
			continue
		}
		merge := plan.Fold{Column: f.Column, Func: f.Func}
		switch f.Column = p.query.Columns.Twin(f.Column); {
		case f.Func == function.Count || f.Func == function.CountRows:
			merge.Func = function.Sum
		case f.Func == function.Deviance:
			f.Column.Type = types.Bytea
		case f.Func == function.Sum && f.Column.Type == types.Float4:
			f.Column.Type = types.Float8
		}
		merge.Arg = f.Column.Expr()
		partial.Folds, n.Folds[i] = append(partial.Folds, f), merge
	}
	return partial
}

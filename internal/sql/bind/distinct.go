package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/expr/packed"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// bindDistinct finds the targets by which DISTINCT or DISTINCT ON tells rows apart.
func (b *binder) bindDistinct(clause []*ast.Node, list *selectList) {
	if len(clause) == 0 {
		return
	}
	if clause[0].GetNode() == nil {
		if len(list.targets) > list.visible {
			failf(locationOf(list.targets[list.visible].node), sqlerr.InvalidColumnReference,
				"for SELECT DISTINCT, ORDER BY expressions must appear in select list")
		}
		for i := range list.targets {
			list.distinctOn = append(list.distinctOn, i)
		}
		return
	}
	var nodes []*ast.Node
	for _, node := range clause {
		if i := b.findOrAddTarget(node, list, clauseDistinctOn); !slices.Contains(list.distinctOn, i) {
			list.distinctOn, nodes = append(list.distinctOn, i), append(nodes, node)
		}
	}
	leading := slices.IndexFunc(list.order, func(term sortTerm) bool { return !slices.Contains(list.distinctOn, term.target) })
	if leading < 0 {
		return
	}
	for k, i := range list.distinctOn {
		if !slices.ContainsFunc(list.order[:leading], func(term sortTerm) bool { return term.target == i }) {
			failf(locationOf(nodes[k]), sqlerr.InvalidColumnReference, "SELECT DISTINCT ON expressions must match initial ORDER BY expressions")
		}
	}
}

// distinct drops a query's duplicate rows.
func (b *binder) distinct(q *query) *query {
	refuseIf(len(q.outputs) == 0, noLocation, "removing duplicates from rows of no columns")
	aggregate := &plan.Aggregate{Input: q.root}
	result := &query{root: aggregate, outputs: slices.Clone(q.outputs)}
	for i, o := range q.outputs {
		result.outputs[i].Expr = b.addKey(aggregate, o)
	}
	return result
}

func (b *binder) addKey(aggregate *plan.Aggregate, o output) *expr.Expr {
	checkComparable(o.Type, "equality", locationOf(o.node))
	key := b.columns.New(o.name, o.Type)
	aggregate.Keys = append(aggregate.Keys, plan.Computed{Column: key, Expr: o.Expr})
	return key.Expr()
}

// distinctOn keeps the first row, in the list's order, for each value of its distinctOn targets.
// That row is the least of its group once packed, so the input needs no sorting.
func (b *binder) distinctOn(q *query, list *selectList) *query {
	if len(list.distinctOn) == len(q.outputs) {
		return b.distinct(q)
	}
	aggregate := &plan.Aggregate{Input: q.root}
	result := &query{outputs: slices.Clone(q.outputs)}
	var fields []*expr.Expr
	var packedTargets []int
	for i, o := range q.outputs {
		isKey := slices.Contains(list.distinctOn, i)
		if isKey {
			result.outputs[i].Expr = b.addKey(aggregate, o)
		}
		if !isKey || !o.Type.Plain() { // Equal keys, such as 1.0 and 1.00, may print differently.
			fields, packedTargets = append(fields, o.Expr), append(packedTargets, i)
		}
	}
	var keys []order.Key
	for _, term := range list.order {
		if !slices.Contains(list.distinctOn, term.target) {
			keys = append(keys, order.Key{Column: slices.Index(packedTargets, term.target), Descending: term.Descending, NullsFirst: term.NullsFirst})
		}
	}
	first := b.columns.New("first_row", types.Bytea)
	aggregate.Folds = []plan.Fold{{Column: first, Func: function.Min, Arg: packed.Row(fields, keys)}}
	p := projection{b: b}
	for field, i := range packedTargets {
		result.outputs[i].Expr = p.add(q.outputs[i].name, packed.Field(first.Expr(), fields, field))
	}
	result.root = p.over(aggregate)
	return result
}

package bind

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

var setOperationNames = map[ast.SetOperation]string{
	ast.SetOperation_SETOP_UNION:     "UNION",
	ast.SetOperation_SETOP_INTERSECT: "INTERSECT",
	ast.SetOperation_SETOP_EXCEPT:    "EXCEPT",
}

func (b *binder) bindSetOperation(s *ast.SelectStmt) *query {
	left, right := b.bindQuery(s.Larg, true), b.bindQuery(s.Rarg, true)
	if !s.All { // The duplicates will go in any case.
		left, right = cmp.Or(left.withDuplicates, left), cmp.Or(right.withDuplicates, right)
	}
	left, right, result := b.matchOutputs(setOperationNames[s.Op], left, right)
	switch {
	case s.Op == ast.SetOperation_SETOP_UNION:
		all := b.union(result, left, right)
		if s.All {
			return all
		}
		q := b.distinct(all)
		q.withDuplicates = all
		return q
	case s.All:
		return b.countMatches(s.Op, result, left, right)
	}
	q := b.distinct(left)
	join := &plan.Join{Kind: plan.Semi, Left: q.root, Right: right.root}
	if s.Op == ast.SetOperation_SETOP_EXCEPT {
		join.Kind = plan.Anti
	}
	for i, o := range q.outputs {
		join.Conditions = append(join.Conditions, expr.Predicate(expr.OpSame, o.Expr, right.outputs[i].Expr))
		q.outputs[i].provenance = result[i].provenance
	}
	q.root = join
	return q
}

// matchOutputs brings both sides' columns to common types. The result's outputs have names and
// types, but no columns yet.
func (b *binder) matchOutputs(operation string, left, right *query) (_, _ *query, result []output) {
	if len(left.outputs) != len(right.outputs) {
		var first *ast.Node
		if len(right.outputs) > 0 {
			first = right.outputs[0].node
		}
		failf(locationOf(first), sqlerr.SyntaxError, "each %s query must have the same number of columns", operation)
	}
	b.spend(len(left.outputs))
	sides := [2]*query{{}, {}}
	projections := [2]projection{{b: b}, {b: b}}
	for i, l := range left.outputs {
		pair := []operand{l.operand, right.outputs[i].operand}
		values, t := b.unify(operation, pair)
		if operation != "UNION" {
			checkComparable(t, "equality", locationOf(l.node))
		}
		for k, side := range sides {
			side.outputs = append(side.outputs, output{l.name, operand{Expr: projections[k].column(l.name, values[k]).Expr(), node: l.node}})
		}
		result = append(result, output{l.name, operand{Expr: &expr.Expr{Type: t}, node: l.node, provenance: provenance{modified: commonModifiers(pair)}}})
	}
	sides[0].root, sides[1].root = projections[0].over(left.root), projections[1].over(right.root)
	return sides[0], sides[1], result
}

// union concatenates queries whose columns have the layouts of result. A chain becomes one node.
func (b *binder) union(result []output, inputs ...*query) *query {
	union := new(plan.Union)
	for k, input := range inputs {
		columns := input.columns()
		if chain, ok := input.root.(*plan.Union); ok && k == 0 && slices.Equal(chain.Columns, columns) {
			union.Inputs, union.From = chain.Inputs, chain.From
			continue
		}
		union.Inputs, union.From = append(union.Inputs, input.root), append(union.From, columns)
	}
	for i, o := range result {
		c := b.columns.New(o.name, o.Type)
		union.Columns, result[i].Expr = append(union.Columns, c), c.Expr()
	}
	return &query{root: union, outputs: result}
}

// countMatches plans INTERSECT ALL and EXCEPT ALL: it counts each distinct row on both sides, and
// repeats it as often as the counts say.
func (b *binder) countMatches(op ast.SetOperation, result []output, left, right *query) *query {
	for _, side := range []*query{left, right} {
		p := projection{b: b}
		side.outputs = append(side.outputs, output{operand: operand{Expr: p.add("is_left", expr.Bool(side == left))}})
		side.root = p.over(side.root)
	}
	width := len(result)
	all := b.union(append(result, output{"is_left", operand{Expr: expr.Bool(true)}}), left, right)
	isLeft := all.outputs[width].Expr
	all.outputs = all.outputs[:width]

	q := b.distinct(all)
	counted := q.root.(*plan.Aggregate)
	var counts []*expr.Expr
	for _, side := range []*expr.Expr{isLeft, expr.Not(isLeft)} {
		count := b.columns.New("count", types.Int8)
		counted.Folds = append(counted.Folds, plan.Fold{Column: count, Func: function.CountRows, Filter: side})
		counts = append(counts, count.Expr())
	}
	copies := &expr.Expr{Op: expr.OpLeast, Type: types.Int8, Args: counts}
	if op == ast.SetOperation_SETOP_EXCEPT {
		copies = b.apply("-", counts...)
	}
	series := b.apply("generate_series", intConst(1), copies)
	q.root = &plan.Expand{Input: counted, Call: series, Column: b.columns.New("copy", series.Type)}
	return q
}

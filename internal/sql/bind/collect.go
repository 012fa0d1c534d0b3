package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/container"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func init() {
	declare := func(name, doc string, build func(aggregateCall) *expr.Expr) {
		signature := &function.Func{Name: name, Args: []types.Type{types.Unknown}, Doc: doc + ", NULLs too, in the order of the call's `ORDER BY`."}
		aggregates[name] = aggregate{signatures: []*function.Func{signature}, build: build, ordered: true}
	}
	declare("array_agg", "An array of the values", func(c aggregateCall) *expr.Expr {
		refuseIf(c.arg.Type.Kind.IsContainer(), c.call.Location, "array_agg of arrays or maps")
		return c.collect(c.arg)
	})
	declare("jsonb_agg", "A JSON array of the values", func(c aggregateCall) *expr.Expr {
		return c.b.apply("to_jsonb", c.collect(c.b.apply("to_jsonb", c.arg)))
	})
}

// bindAggregateOrder returns the sort keys of a call, each followed by its flags.
func (b *binder) bindAggregateOrder(call *ast.FuncCall) (keys []*expr.Expr) {
	for _, item := range call.AggOrder {
		by := item.GetSortBy()
		o, direction := b.known(b.bindExpr(by.Node)), sortDirection(by)
		checkComparable(o.Type, "ordering", locationOf(by.Node))
		keys = append(keys, o.Expr, sortFlags(direction))
	}
	return keys
}

func sortFlags(direction plan.SortKey) *expr.Expr {
	var flags int64
	if direction.Descending {
		flags |= container.Descending
	}
	if direction.NullsFirst {
		flags |= container.NullsFirst
	}
	return intConst(flags)
}

// collect makes an array of an element for each row, or NULL if there are no rows.
func (c aggregateCall) collect(element *expr.Expr) *expr.Expr {
	keys := c.order
	if c.call.AggDistinct {
		for i := 0; i < len(keys); i += 2 {
			if !expr.Equal(keys[i], c.arg) {
				failf(locationOf(c.call.AggOrder[i/2].GetSortBy().Node), sqlerr.InvalidColumnReference,
					"in an aggregate with DISTINCT, ORDER BY expressions must appear in argument list")
			}
		}
		keys = append(keys, c.arg, sortFlags(plan.SortKey{}))
	}
	entry := entryOf(element, keys)
	return expr.Call(container.Assemble, types.ArrayOf(element.Type.Element()), c.fold(function.Concatenate, entry), expr.Bool(c.call.AggDistinct))
}

// inheritOrder gives the calls without ORDER BY that of a sorted subquery which they read.
// PostgreSQL's aggregates see rows in that order, but parallel workers do not.
func inheritOrder(input plan.Node, folds []plan.Fold) {
	for i, f := range folds {
		if f.Func == function.Concatenate && len(f.Arg.Args) == 1 {
			folds[i].Arg = entryOf(f.Arg.Args[0], orderOf(input))
		}
	}
}

// orderOf returns the sort keys of a plan's rows, each followed by its flags, if they have any.
func orderOf(node plan.Node) (keys []*expr.Expr) {
	switch n := node.(type) {
	case *plan.Sort:
		for _, key := range n.Keys {
			keys = append(keys, key.Column.Expr(), sortFlags(key))
		}
	case *plan.Project:
		return orderOf(n.Input)
	case *plan.Filter:
		return orderOf(n.Input)
	case *plan.Limit:
		return orderOf(n.Input)
	case *plan.Expand:
		refuseIf(orderOf(n.Input) != nil, noLocation, "collecting the sorted rows of a set-returning call without ORDER BY in the aggregate")
	case *plan.SharedScan:
		refuseIf(orderOf(n.Shared.Root) != nil, noLocation, "collecting the rows of a sorted WITH query without ORDER BY in the aggregate")
	}
	return keys
}

func entryOf(element *expr.Expr, keys []*expr.Expr) *expr.Expr {
	return expr.Call(container.Entry, types.Bytea, append([]*expr.Expr{element}, keys...)...)
}

// arrayOfRows binds ARRAY(subquery), which for no rows is empty.
func (b *binder) arrayOfRows(q *query, location int32) *expr.Expr {
	if len(q.outputs) != 1 {
		failf(location, sqlerr.SyntaxError, "subquery must return only one column")
	}
	element := q.outputs[0].Expr
	refuseIf(element.Type.Kind.IsContainer(), location, "an array of more than one dimension, or of maps")
	entries := b.columns.New("entries", types.Bytea)
	fold := plan.Fold{Column: entries, Func: function.Concatenate, Arg: entryOf(element, orderOf(q.root))}
	all := coalesceOf(scalarSubquery(&plan.Aggregate{Input: q.root, Folds: []plan.Fold{fold}}, entries.Expr()), expr.Const(types.Bytea, types.Value{}))
	return expr.Call(container.Assemble, types.ArrayOf(element.Type.Element()), all, expr.Bool(false))
}

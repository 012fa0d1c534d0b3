package bind

import (
	"slices"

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
	entry := expr.Call(container.Entry, types.Bytea, append([]*expr.Expr{element}, keys...)...)
	return expr.Call(container.Assemble, types.ArrayOf(element.Type.Element()), c.fold(function.Concatenate, entry), expr.Bool(c.call.AggDistinct))
}

// refuseInheritedOrder stops a query that counts on an aggregate seeing a subquery's rows in their
// order. PostgreSQL mostly keeps that order, but parallel workers do not.
func refuseInheritedOrder(input plan.Node, folds []plan.Fold) {
	unordered := func(f plan.Fold) bool { return f.Func == function.Concatenate && len(f.Arg.Args) == 1 }
	if slices.ContainsFunc(folds, unordered) && endsInSort(input) {
		panic(sqlerr.Unsupported("collecting the rows of a sorted subquery without ORDER BY in the call").WithHint("Write array_agg(x ORDER BY y)."))
	}
}

func endsInSort(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Sort:
		return true
	case *plan.Project:
		return endsInSort(n.Input)
	case *plan.Filter:
		return endsInSort(n.Input)
	case *plan.Limit:
		return endsInSort(n.Input)
	}
	return false
}

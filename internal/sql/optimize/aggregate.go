package optimize

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// lowerFoldFilters makes a fold's argument NULL in the rows that its FILTER rejects.
func lowerFoldFilters(n *plan.Aggregate) {
	for i := range n.Folds {
		f := &n.Folds[i]
		if f.Filter == nil {
			continue
		}
		if f.Func == function.CountRows {
			f.Func, f.Arg = function.Count, expr.Bool(true)
		}
		args := []*expr.Expr{f.Filter, f.Arg, expr.Const(f.Arg.Type, types.Null)}
		f.Arg, f.Filter = &expr.Expr{Op: expr.OpCase, Type: f.Arg.Type, Args: args}, nil
	}
}

// trimAggregate spares an aggregate, whose input is final, the work that its facts make needless.
func (o *optimizer) trimAggregate(n *plan.Aggregate) plan.Node {
	in, derived := o.analyzer.Of(n.Input), &plan.Project{Input: n}
	var folds []plan.Fold
	for _, f := range n.Folds {
		if f.Func == function.Count && !f.Distinct && f.Arg.IsTotal() && o.analyzer.Expr(in, f.Arg).NotNull {
			f.Func, f.Arg = function.CountRows, nil
		}
		value := answerFromStats(n, f)
		if f.Func == function.CountRows {
			if i := slices.IndexFunc(folds, func(f plan.Fold) bool { return f.Func == function.CountRows }); i >= 0 {
				value = folds[i].Column.Expr()
			}
		}
		if value != nil {
			derived.Computed = append(derived.Computed, plan.Computed{Column: f.Column, Expr: value})
		} else {
			folds = append(folds, f)
		}
	}
	if n.Folds = folds; len(n.Keys)+len(n.Folds) == 0 {
		derived.Input = plan.OneRow()
	}
	if derived.Computed == nil {
		return derived.Input
	}
	return derived
}

// answerFromStats returns a fold over a whole table if its exact statistics hold that, or else nil.
func answerFromStats(n *plan.Aggregate, f plan.Fold) *expr.Expr {
	scan, ok := n.Input.(*plan.Scan)
	if !ok || len(n.Keys) > 0 || f.Distinct {
		return nil
	}
	if f.Func == function.CountRows {
		return expr.Const(types.Int8, types.IntValue(scan.View.Rows()))
	}
	if f.Arg.Op != expr.OpColumn || !scan.View.Exact() {
		return nil
	}
	stats := scan.View.Stats(scan.Ordinals[slices.IndexFunc(scan.Columns, func(c plan.Column) bool { return c.ID == f.Arg.Column })])
	exact := f.Arg.Type.Layout() == types.LayoutInt64 && !stats.Min.Null && !stats.Max.Null
	switch {
	case f.Func == function.Count:
		return expr.Const(types.Int8, types.IntValue(int64(stats.Rows-stats.Nulls)))
	case f.Func == function.Min && exact:
		return expr.Const(f.Column.Type, types.IntValue(stats.Min.Word))
	case f.Func == function.Max && exact:
		return expr.Const(f.Column.Type, types.IntValue(stats.Max.Word))
	}
	return nil
}

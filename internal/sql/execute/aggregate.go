package execute

import (
	"fmt"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/exec/aggregate"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

func (c *compiler) aggregate(n *plan.Aggregate, sieves []sieve) stream {
	facts := c.analyzer.Of(n.Input)
	op := &aggregate.Aggregate{Rows: facts.Rows, Groups: c.analyzer.Of(n).Rows}
	var operands []plan.Computed
	var reads plan.Set
	operand := func(e *expr.Expr) aggregate.Operand {
		i := slices.IndexFunc(operands, func(o plan.Computed) bool { return o.Expr == e || expr.Equal(o.Expr, e) && !e.IsVolatile() })
		if i < 0 {
			i, operands = len(operands), append(operands, plan.Computed{Column: c.query.Columns.New("", e.Type), Expr: e})
			reads.AddReads(e)
		}
		known := c.analyzer.Expr(facts, e)
		return aggregate.Operand{
			Column: i, Type: e.Type, Bounds: keytable.Bounds{Lo: known.Lo, Hi: known.Hi, Nullable: !known.NotNull},
			Bounded: known.Bounded, Sorted: known.Sorted, Distinct: facts.Distinct(known),
		}
	}
	var keys []*expr.Expr
	for _, k := range n.Keys {
		op.Keys, keys = append(op.Keys, operand(k.Expr)), append(keys, k.Expr)
	}
	for _, f := range n.Folds {
		fold := aggregate.Fold{Func: f.Func, Distinct: f.Distinct, Result: f.Column.Type}
		if f.Arg != nil {
			fold.Arg = operand(f.Arg)
		}
		op.Folds = append(op.Folds, fold)
	}
	in := c.compile(n.Input, reads, follow(settled(sieves), n.Keys))
	op.Input, op.Rows = arrange(in, nil, operands).Input, op.Rows*c.share()
	op.Groups = min(op.Groups, op.Rows)

	s := c.describe(newStream(op, plan.Defines(n)), n, "Aggregate", in)
	if c.detail(s, "Keys", keys...); c.describing && len(n.Folds) > 0 {
		s.description.details = append(s.description.details, "Folds: "+c.formatFolds(n.Folds))
	}
	return s
}

func (c *compiler) formatFolds(folds []plan.Fold) string {
	texts := make([]string, len(folds))
	for i, f := range folds {
		arg := "*"
		if f.Arg != nil {
			arg = c.format(f.Arg)
		}
		if f.Distinct {
			arg = "DISTINCT " + arg
		}
		texts[i] = fmt.Sprintf("%s(%s)", f.Func, arg)
	}
	return strings.Join(texts, ", ")
}

package bind

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// aggregate is a SQL aggregate: an expression over the executor's folds.
type aggregate struct {
	// signatures have one argument each; only Name, Args and Doc are set.
	signatures []*function.Func
	build      func(c aggregateCall) *expr.Expr
	// ordered is set if a call may have ORDER BY.
	ordered bool
}

var aggregates = map[string]aggregate{}

func init() {
	declare := func(name, doc string, args []types.Type, build func(aggregateCall) *expr.Expr) {
		a := aggregate{build: build}
		for _, arg := range args {
			a.signatures = append(a.signatures, &function.Func{Name: name, Args: []types.Type{arg}, Doc: doc})
		}
		aggregates[name] = a
	}
	foldOf := func(f function.Aggregate) func(aggregateCall) *expr.Expr {
		return func(c aggregateCall) *expr.Expr { return c.fold(f, c.arg) }
	}
	var (
		anything = []types.Type{types.Unknown}
		boolean  = []types.Type{types.Bool}
		numbers  = []types.Type{types.Int2, types.Int4, types.Int8, types.Numeric, types.Float4, types.Float8}
		summable = append(slices.Clone(numbers), types.Interval)
		ordered  = append(slices.Clone(summable), types.Text, types.Char, types.Bytea, types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.AnyArray)
	)
	declare("count", "Counts values that are not NULL, or with `*`, rows.", anything, aggregateCall.count)
	declare("sum", "Adds the values.", summable, aggregateCall.sum)
	declare("avg", "The mean of the values.", summable, aggregateCall.average)
	declare("min", "The least value.", ordered, foldOf(function.Min))
	declare("max", "The greatest value.", ordered, foldOf(function.Max))
	declare("any_value", "Some value that is not NULL.", anything, foldOf(function.AnyRow))
	declare("bool_and", "Whether all values are true.", boolean, foldOf(function.Min))
	declare("every", "The same as `bool_and`.", boolean, foldOf(function.Min))
	declare("bool_or", "Whether some value is true.", boolean, foldOf(function.Max))
	for _, s := range []struct {
		name, doc    string
		sample, root bool
	}{
		{"var_pop", "The population variance", false, false},
		{"var_samp", "The sample variance", true, false},
		{"variance", "The sample variance", true, false},
		{"stddev_pop", "The population standard deviation", false, true},
		{"stddev_samp", "The sample standard deviation", true, true},
		{"stddev", "The sample standard deviation", true, true},
	} {
		declare(s.name, s.doc+".", numbers, func(c aggregateCall) *expr.Expr { return c.spread(s.sample, s.root) })
	}
}

// missingAggregates are PostgreSQL's other aggregates, which are refused rather than called unknown.
var missingAggregates = strings.Fields(`bit_and bit_or bit_xor corr covar_pop covar_samp json_agg json_object_agg
	jsonb_object_agg range_agg range_intersect_agg regr_avgx regr_avgy regr_count regr_intercept regr_r2
	regr_slope regr_sxx regr_sxy regr_syy string_agg xmlagg`)

// aggregateCall is one use of an aggregate.
type aggregateCall struct {
	b     *binder
	level *level
	call  *ast.FuncCall
	// arg is nil for count(*).
	arg, filter *expr.Expr
	// order has the sort keys, each followed by its flags.
	order []*expr.Expr
}

// bindAggregate gives a call to the innermost level whose columns it reads.
func (b *binder) bindAggregate(call *ast.FuncCall, name string, a aggregate) *expr.Expr {
	refuseIf(len(call.AggOrder) > 0 && !a.ordered, call.Location, "ORDER BY in a call of "+name)
	if name == "count" && len(call.Args) == 0 && !call.AggStar {
		failf(call.Location, sqlerr.WrongObjectType, "count(*) must be used to call a parameterless aggregate function")
	}
	type mark struct{ reads, subqueryUses int }
	var marks []mark
	here := b.scope
	for s := here; s != nil; s = s.outer {
		marks = append(marks, mark{s.level.reads, len(s.level.subqueryUses)})
	}
	b.spend(len(marks))
	args, filter, order := b.bindAggregateInputs(call)
	for i, s := 0, here; s != nil; i, s = i+1, s.outer {
		if s.level.reads == marks[i].reads {
			continue
		}
		if s != here { // Bind again, so that the arguments see that level's rows and not its groups.
			b.scope, s.level.subqueryUses = s, s.level.subqueryUses[:marks[i].subqueryUses]
			args, filter, order = b.bindAggregateInputs(call)
		}
		break
	}
	c := aggregateCall{b: b, level: b.scope.level, call: call, filter: filter, order: order}
	b.scope = here

	if !call.AggStar || name != "count" {
		signature := chooseFunction(name, a.signatures, args, call.Location)
		c.arg = b.passArgument(args[0], signature.Args[0].Kind.Instance(args[0].Type.Kind.Scalar()))
		if call.AggDistinct || signature.Args[0] == types.AnyArray {
			checkComparable(c.arg.Type, "equality", locationOf(call.Args[0]))
		}
	}
	if c.level.inAggregate {
		failf(call.Location, sqlerr.GroupingError, "aggregate function calls cannot be nested")
	}
	if !c.level.afterGrouping() {
		failf(call.Location, sqlerr.GroupingError, "aggregate functions are not allowed in %s", c.level.clause)
	}
	return a.build(c)
}

func (b *binder) bindAggregateInputs(call *ast.FuncCall) (args []operand, filter *expr.Expr, order []*expr.Expr) {
	l := b.scope.level
	inAggregate, barsSets := l.inAggregate, l.barsSets
	l.inAggregate, l.barsSets = true, "aggregate function calls"
	args, order = b.bindExprs(call.Args), b.bindAggregateOrder(call)
	if call.AggFilter != nil {
		filter = b.bindCondition(call.AggFilter, "FILTER")
	}
	l.inAggregate, l.barsSets = inAggregate, barsSets
	return args, filter, order
}

func (c aggregateCall) fold(f function.Aggregate, arg *expr.Expr) *expr.Expr {
	distinct := c.call.AggDistinct && f != function.Min && f != function.Max && f != function.AnyRow
	return c.b.fold(c.level, plan.Fold{Func: f, Arg: arg, Distinct: distinct, Filter: c.filter})
}

func (c aggregateCall) count() *expr.Expr {
	if c.arg == nil || c.arg.Op == expr.OpConst && !c.arg.Value.Null && !c.call.AggDistinct {
		return c.fold(function.CountRows, nil)
	}
	return c.fold(function.Count, c.arg)
}

// sum keeps the common sum(CASE WHEN ... THEN price ELSE 0 END) in fixed point, although its terms
// differ in scale: it sums the terms of each scale apart, and adds up the sums that are not NULL.
func (c aggregateCall) sum() *expr.Expr {
	parts := c.b.splitByScale(c.arg)
	if parts == nil || c.call.AggDistinct {
		return c.fold(function.Sum, c.arg)
	}
	total := c.b.convert(c.fold(function.Sum, parts[0]), types.Numeric)
	for _, part := range parts[1:] {
		total = c.b.addSums(total, c.fold(function.Sum, part))
	}
	return total
}

func (c aggregateCall) average() *expr.Expr {
	divisor := types.KindFloat8
	switch c.arg.Type.Kind {
	case types.KindFloat4:
		c.arg = c.b.convert(c.arg, types.Float8)
	case types.KindInt2, types.KindInt4, types.KindInt8, types.KindNumeric:
		divisor = types.KindNumeric
	}
	sum := c.sum()                         // NULL where the count is zero
	if sum.Type.Kind == types.KindFloat8 { // A mean starts from zero, so it is never minus zero as a sum can be.
		sum = c.b.apply("+", sum, expr.Const(types.Float8, types.FloatValue(0)))
	}
	return c.b.apply("/", sum, c.b.convertKind(c.count(), divisor))
}

// spread is the variance or its root, which is NULL if there are too few values.
func (c aggregateCall) spread(sample, root bool) *expr.Expr {
	b, freedom := c.b, c.count()
	if sample {
		freedom = b.apply("-", freedom, intConst(1))
	}
	var result *expr.Expr
	if c.arg.Type.Layout() != types.LayoutFloat64 {
		result = c.exactSpread(freedom, root)
	} else if result = b.apply("/", c.fold(function.Deviance, c.arg), freedom); root {
		result = b.apply("sqrt", result)
	}
	return caseOf([]*expr.Expr{b.compareWithZero(">", freedom)}, []*expr.Expr{result, expr.Const(result.Type, types.Null)}, result.Type)
}

// exactSpread computes the variance as (n*Σx² - (Σx)²) / (n*freedom), to PostgreSQL's digits.
func (c aggregateCall) exactSpread(freedom *expr.Expr, root bool) *expr.Expr {
	b := c.b
	x, n := b.convertKind(c.arg, types.KindNumeric), b.convertKind(c.count(), types.KindNumeric)
	sum := c.fold(function.Sum, x)
	numerator := b.convert(b.apply("-", b.apply("*", n, c.sumOfSquares(x)), b.apply("*", sum, sum)), types.Numeric)
	result := b.convert(b.apply("/", numerator, b.apply("*", n, freedom)), types.Numeric)
	if root {
		// The root has the variance's scale. Taken to only a few more digits, it would be rounded twice.
		const guardDigits = 24
		scale := b.apply("scale", result)
		precise := b.apply("sqrt", b.apply("round", result, b.apply("+", scale, intConst(guardDigits))))
		result = coalesceOf(b.apply("round", precise, scale), numerator) // NaN has no scale.
	}
	return caseOf([]*expr.Expr{b.compareWithZero("=", numerator)}, []*expr.Expr{b.convert(intConst(0), types.Numeric), result}, types.Numeric)
}

func (c aggregateCall) sumOfSquares(x *expr.Expr) *expr.Expr {
	squares := c.b.apply("*", x, x)
	if !c.call.AggDistinct {
		return c.fold(function.Sum, squares)
	}
	// Distinct values of opposite signs may have the same square.
	negative := c.b.compareWithZero("<", x)
	return c.b.addSums(c.where(negative).fold(function.Sum, squares), c.where(expr.Not(negative)).fold(function.Sum, squares))
}

// where is the call with a further filter.
func (c aggregateCall) where(condition *expr.Expr) aggregateCall {
	if c.filter != nil { // The condition must not see the rows that the filter hides.
		condition = caseOf([]*expr.Expr{c.filter}, []*expr.Expr{condition, expr.Bool(false)}, types.Bool)
	}
	c.filter = condition
	return c
}

// addSums adds those of two numerics that are not NULL.
func (b *binder) addSums(x, y *expr.Expr) *expr.Expr {
	x, y = b.convert(x, types.Numeric), b.convert(y, types.Numeric)
	return coalesceOf(b.apply("+", x, y), x, y)
}

func (b *binder) compareWithZero(operator string, e *expr.Expr) *expr.Expr {
	return b.compare(operator, operand{Expr: e}, operand{Expr: intConst(0)}, noLocation)
}

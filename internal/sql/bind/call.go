package bind

import (
	"cmp"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// maxArguments is PostgreSQL's bound on a call.
const maxArguments = 100

func (b *binder) bindCall(call *ast.FuncCall) *expr.Expr {
	e := b.resolveCall(call)
	if returnsSet(e) {
		return b.expandInSelectList(e, call.Location)
	}
	return e
}

func returnsSet(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Func.Rows != nil }

func (b *binder) resolveCall(call *ast.FuncCall) *expr.Expr {
	name := builtinName(call.Funcname)
	refuseIf(call.Over != nil, call.Location, "a window function")
	refuseIf(call.AggWithinGroup, call.Location, "WITHIN GROUP")
	refuseIf(call.FuncVariadic, call.Location, "VARIADIC")
	if len(call.Args) > maxArguments {
		failf(call.Location, sqlerr.TooManyArguments, "cannot pass more than %d arguments to a function", maxArguments)
	}
	if a, ok := aggregates[name]; ok {
		return b.bindAggregate(call, name, a)
	}
	if slices.Contains(missingAggregates, name) {
		fail(call.Location, sqlerr.Unsupported("aggregate function %s", name))
	}
	if _, ok := tableFunctions[name]; ok {
		fail(call.Location, sqlerr.Unsupported("%s outside FROM", name))
	}

	args := b.bindExprs(call.Args)
	signatures := function.Lookup(name)
	var e *expr.Expr
	if kind, _ := types.KindByName(name); kind != types.KindUnknown && len(args) == 1 && len(exactMatches(signatures, kindsOf(args))) == 0 {
		e = b.coerceKind(args[0], kind, cast.Explicit) // A cast may be written like date(ts).
	}
	if e == nil {
		e = b.call(chooseFunction(name, signatures, args, call.Location), args)
	}
	if call.AggStar || call.AggDistinct || len(call.AggOrder) > 0 || call.AggFilter != nil {
		failf(call.Location, sqlerr.WrongObjectType, "*, DISTINCT, ORDER BY or FILTER specified, but %s is not an aggregate function", name)
	}
	return e
}

// call applies a signature that accepts the operands.
func (b *binder) call(f *function.Func, operands []operand) *expr.Expr {
	args := make([]*expr.Expr, len(operands))
	element, _ := elementKind(f, kindsOf(operands))
	for i, o := range operands {
		if kind := parameterKind(f, i).Instance(element); kind == types.KindText && o.Type.Kind == types.KindVarchar {
			args[i] = b.represent(o.Expr, types.Text)
		} else {
			args[i] = b.passArgument(o, kind)
		}
	}
	result := f.Result
	result.Kind = result.Kind.Instance(element)
	if f.Resolve != nil {
		call := expr.Describe(args, result, b.Env)
		f.Resolve(call)
		for i, t := range call.Args {
			args[i] = b.convert(args[i], t)
		}
		result = call.Result
	}
	if f.Volatile {
		b.volatileCalls++
	}
	return expr.Call(f, result, args...)
}

func (b *binder) passArgument(o operand, parameter types.Kind) *expr.Expr {
	if parameter == types.KindUnknown {
		return b.known(o).Expr
	}
	return b.coerceKind(o, parameter, cast.Implicit)
}

// apply calls a function or operator on behalf of a rewrite.
func (b *binder) apply(name string, args ...*expr.Expr) *expr.Expr {
	operands := make([]operand, len(args))
	for i, arg := range args {
		operands[i].Expr = arg
	}
	return b.call(chooseFunction(name, function.Lookup(name), operands, noLocation), operands)
}

// expandInSelectList returns the column that holds a set-returning call's rows.
func (b *binder) expandInSelectList(call *expr.Expr, location int32) *expr.Expr {
	l := b.scope.level
	if l.barsSets != "" || !l.afterGrouping() || l.clause == clauseHaving {
		failf(location, sqlerr.FeatureNotSupported, "set-returning functions are not allowed in %s", cmp.Or(l.barsSets, l.clause))
	}
	if l.expand == nil {
		l.expand = &plan.Expand{Call: call, Column: b.newGrouped(l, call.Func.Name, call.Type)}
	}
	refuseIf(!expr.Equal(l.expand.Call, call), location, "more than one set-returning call in a select list")
	return l.expand.Column.Expr()
}

// keywordFunctions are those that SQL writes without parentheses: each is a function in the
// registry, cast to a kind.
var keywordFunctions = map[ast.SQLValueFunctionOp]struct {
	column, function string
	kind             types.Kind
}{
	ast.SQLValueFunctionOp_SVFOP_CURRENT_DATE:        {"current_date", "now", types.KindDate},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP:   {"current_timestamp", "now", types.KindTimestampTZ},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_TIMESTAMP_N: {"current_timestamp", "now", types.KindTimestampTZ},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIME:           {"localtime", "now", types.KindTime},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIME_N:         {"localtime", "now", types.KindTime},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP:      {"localtimestamp", "now", types.KindTimestamp},
	ast.SQLValueFunctionOp_SVFOP_LOCALTIMESTAMP_N:    {"localtimestamp", "now", types.KindTimestamp},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_ROLE:        {"current_role", "current_user", types.KindText},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_USER:        {"current_user", "current_user", types.KindText},
	ast.SQLValueFunctionOp_SVFOP_USER:                {"user", "current_user", types.KindText},
	ast.SQLValueFunctionOp_SVFOP_SESSION_USER:        {"session_user", "session_user", types.KindText},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_CATALOG:     {"current_catalog", "current_database", types.KindText},
	ast.SQLValueFunctionOp_SVFOP_CURRENT_SCHEMA:      {"current_schema", "current_schema", types.KindText},
}

func (b *binder) bindKeywordFunction(n *ast.SQLValueFunction) operand {
	f, ok := keywordFunctions[n.Op]
	refuseIf(!ok, n.Location, "type time with time zone")
	t := types.Type{Kind: f.kind}
	if n.Typmod >= 0 {
		t.Width = min(n.Typmod, maxFractionalDigits) + 1
	}
	return operand{Expr: b.convert(b.apply(f.function), t), provenance: provenance{modified: modifiersOf(t)}}
}

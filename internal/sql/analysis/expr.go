package analysis

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
)

// neverNull names the functions that are known to give NULL only for a NULL argument.
var neverNull = []string{"+", "-", "*", "/", "%", "cast"}

// Expr describes an expression over rows with the given facts.
func (a *Analyzer) Expr(f *Facts, e *expr.Expr) Column {
	if e.Op == expr.OpColumn {
		return f.Columns[e.Column]
	}
	done := map[*expr.Expr]Column{}
	var visit func(e *expr.Expr) Column
	visit = func(e *expr.Expr) Column {
		c, ok := done[e]
		if !ok {
			args := make([]Column, len(e.Args))
			for i, arg := range e.Args {
				args[i] = visit(arg)
			}
			c = a.combine(f, e, args)
			done[e] = c
		}
		return c
	}
	return visit(e)
}

func (a *Analyzer) combine(f *Facts, e *expr.Expr, args []Column) Column {
	allNotNull := !slices.ContainsFunc(args, func(c Column) bool { return !c.NotNull })
	switch e.Op {
	case expr.OpColumn:
		return f.Columns[e.Column]
	case expr.OpParam:
		return Column{Domain: 1}
	case expr.OpConst:
		c := Column{NotNull: !e.Value.Null, Domain: 1}
		if e.Type.Layout() == types.LayoutInt64 {
			c.bound(e.Value.Word, e.Value.Word)
		}
		return c
	case expr.OpCall:
		return a.call(f, e, args, allNotNull)
	case expr.OpCase:
		c := args[len(args)-1]
		for i := 1; i < len(args); i += 2 {
			c = either(c, args[i])
		}
		return c
	case expr.OpCoalesce, expr.OpGreatest, expr.OpLeast:
		c := args[0]
		for _, arg := range args[1:] {
			notNull := c.NotNull || arg.NotNull
			c = either(c, arg)
			c.NotNull = notNull
		}
		return c
	}
	c := Column{NotNull: allNotNull || e.Op == expr.OpIsNull || e.Op == expr.OpSame}
	c.bound(0, 1)
	return c
}

func (a *Analyzer) call(f *Facts, e *expr.Expr, args []Column, allNotNull bool) Column {
	if e.IsRelabel() {
		return args[0]
	}
	c := Column{NotNull: allNotNull && slices.Contains(neverNull, e.Func.Name), Domain: 1}
	lo, hi, bounded := make([]int64, len(args)), make([]int64, len(args)), e.Func.Bounds != nil
	for i, arg := range args {
		c.Domain = min(c.Domain*f.Domain(arg), f.Source)
		lo[i], hi[i] = arg.Lo, arg.Hi
		bounded = bounded && (arg.Bounded || e.Args[i].Op == expr.OpConst) && !e.Args[i].Value.Null
	}
	if e.Func.Volatile {
		c.Domain = f.Source
	}
	if e.Type.Kind == types.KindBool {
		c.bound(0, 1)
	} else if bounded && e.Type.Layout() == types.LayoutInt64 {
		if lo, hi, ok := e.Func.Bounds(expr.Describe(e.Args, e.Type, a.env), lo, hi); ok {
			c.bound(lo, hi)
		}
	}
	return c
}

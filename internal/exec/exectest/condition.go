package exectest

import (
	"math/rand/v2"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
)

// Eval computes an expression for one row, whose columns' IDs are their positions. It knows no
// functions, and returns values from Plain.
func Eval(e *expr.Expr, row Row) types.Value {
	arg := func(i int) types.Value { return Eval(e.Args[i], row) }
	switch e.Op {
	case expr.OpColumn:
		return Plain(e.Type, row[e.Column])
	case expr.OpConst:
		return Plain(e.Type, e.Value)
	case expr.OpIsNull:
		return types.BoolValue(arg(0).Null)
	case expr.OpSame:
		return types.BoolValue(arg(0) == arg(1))
	case expr.OpNot:
		return compare(expr.OpEq, types.Bool, arg(0), types.BoolValue(false))
	case expr.OpAnd, expr.OpOr:
		return connect(e.Op == expr.OpOr, len(e.Args), arg)
	case expr.OpIn:
		operand := arg(0)
		return connect(true, len(e.Args)-1, func(i int) types.Value { return compare(expr.OpEq, e.Args[0].Type, operand, arg(i+1)) })
	case expr.OpCase:
		for i := 1; i < len(e.Args); i += 2 {
			if arg(i-1) == types.BoolValue(true) {
				return arg(i)
			}
		}
		return arg(len(e.Args) - 1)
	case expr.OpCoalesce, expr.OpGreatest, expr.OpLeast:
		best := types.Null
		for i := range e.Args {
			v := arg(i)
			if c := Compare(e.Type, v, best); best.Null || !v.Null && (e.Op == expr.OpGreatest && c > 0 || e.Op == expr.OpLeast && c < 0) {
				best = v
			}
		}
		return best
	}
	return compare(e.Op, e.Args[0].Type, arg(0), arg(1))
}

func compare(op expr.Op, t types.Type, a, b types.Value) types.Value {
	if a.Null || b.Null {
		return types.Null
	}
	c := Compare(t, a, b)
	return types.BoolValue([...]bool{expr.OpEq: c == 0, expr.OpNe: c != 0, expr.OpLt: c < 0, expr.OpLe: c <= 0, expr.OpGt: c > 0, expr.OpGe: c >= 0}[op])
}

// connect is OR if decisive is true, and otherwise AND.
func connect(decisive bool, count int, term func(i int) types.Value) types.Value {
	result := types.BoolValue(!decisive)
	for i := range count {
		if v := term(i); v == types.BoolValue(decisive) {
			return v
		} else if v.Null {
			result = v
		}
	}
	return result
}

// Exprs makes random expressions that Eval knows.
type Exprs struct {
	Rand    *rand.Rand
	Columns []Column
	made    []*expr.Expr
}

// Value returns an expression whose values are like those of a column.
func (g *Exprs) Value(column, depth int) *expr.Expr {
	t := g.Columns[column].Type
	operand := func() *expr.Expr {
		if g.Rand.IntN(2) == 0 {
			return g.constant(column)
		}
		return g.Value(column, depth-1)
	}
	switch op := Pick(g.Rand, expr.OpColumn, expr.OpCase, expr.OpCoalesce, expr.OpGreatest, expr.OpLeast); {
	case depth <= 0 || op == expr.OpColumn:
		return expr.Column(expr.ColumnID(column), t)
	case op == expr.OpCase:
		return &expr.Expr{Op: op, Type: t, Args: []*expr.Expr{g.Condition(depth - 1), operand(), g.Condition(depth - 1), operand(), operand()}}
	default:
		return &expr.Expr{Op: op, Type: t, Args: []*expr.Expr{operand(), operand(), operand()}}
	}
}

func (g *Exprs) constant(column int) *expr.Expr {
	c := g.Columns[column]
	c.NullShare = 0.05
	return expr.Const(c.Type, c.Draw(g.Rand))
}

// Condition returns a boolean expression, which may be one that it has returned before.
func (g *Exprs) Condition(depth int) (e *expr.Expr) {
	if depth > 0 && len(g.made) > 0 && g.Rand.IntN(6) == 0 {
		return Pick(g.Rand, g.made...)
	}
	column := g.Rand.IntN(len(g.Columns))
	operand := g.Value(column, depth-1)
	switch op := expr.OpEq + expr.Op(g.Rand.IntN(int(expr.OpOr-expr.OpEq)+1)); {
	case operand.Type == types.Bool:
		e = operand
	case op == expr.OpIsNull:
		e = expr.Predicate(op, operand)
	case op >= expr.OpNot && depth > 0:
		e = expr.Predicate(Pick(g.Rand, expr.OpAnd, expr.OpOr), g.Condition(depth-1), g.Condition(depth-1), g.Condition(depth-1))
	case op >= expr.OpIn:
		e = expr.Predicate(expr.OpIn, operand, g.constant(column), g.constant(column), g.constant(column))
	case depth > 0 && g.Rand.IntN(2) == 0:
		e = expr.Predicate(op, Pick(g.Rand, g.constant(column), g.Value(column, depth)), operand)
	default:
		e = expr.Predicate(op, operand, g.constant(column))
	}
	if g.Rand.IntN(4) == 0 {
		e = expr.Not(e)
	}
	g.made = append(g.made, e)
	return e
}

// Passing returns the rows for which every condition is true.
func (t *Table) Passing(conditions ...*expr.Expr) (rows []Row) {
	all := expr.And(conditions...)
	for _, row := range t.Rows {
		if Eval(all, row) == types.BoolValue(true) {
			rows = append(rows, row)
		}
	}
	return rows
}

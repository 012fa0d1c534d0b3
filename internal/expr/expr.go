// Package expr holds typed scalar expressions and evaluates them over batches.
package expr

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
)

// ColumnID names a column throughout one statement's plan.
type ColumnID int32

// Op is the kind of an expression.
type Op uint8

// The kinds. Where arguments are compared or chosen between, they have the same layout and
// scale, as do the result and the choices; the binder casts them so.
const (
	OpColumn   Op = iota // Column
	OpConst              // Value
	OpCall               // Func(Args...); casts are calls too
	OpEq                 // Args[0] = Args[1], and so on
	OpNe                 //
	OpLt                 //
	OpLe                 //
	OpGt                 //
	OpGe                 //
	OpSame               // Args[0] IS NOT DISTINCT FROM Args[1]
	OpIn                 // Args[0] IN (Args[1:]...)
	OpIsNull             // Args[0] IS NULL
	OpNot                // NOT Args[0]
	OpAnd                // all of Args
	OpOr                 // any of Args
	OpCase               // WHEN Args[0] THEN Args[1] ... ELSE the last
	OpCoalesce           // the first of Args that is not NULL
	OpGreatest           // the greatest of Args that is not NULL
	OpLeast              // the least of Args that is not NULL
	OpScalar             // the one value of Subquery, or NULL
	OpExists             // whether Subquery has rows
	OpAny                // whether Args[0], which also reads Subquery's columns, holds for any of its rows
	OpParam              // Column of a subquery that runs first, and becomes a constant before evaluation
)

// Expr is a node of an expression. Nodes are immutable once built, so trees may share them;
// a volatile node that is shared is still computed once for each row.
type Expr struct {
	Op     Op
	Type   types.Type
	Args   []*Expr
	Column ColumnID
	Value  types.Value
	Func   *function.Func
	// Subquery is a plan.Node. The optimiser turns every subquery into a join.
	Subquery any
}

// Column reads a column.
func Column(id ColumnID, t types.Type) *Expr { return &Expr{Op: OpColumn, Type: t, Column: id} }

// Const is a constant.
func Const(t types.Type, v types.Value) *Expr { return &Expr{Op: OpConst, Type: t, Value: v} }

// Bool is a constant boolean.
func Bool(b bool) *Expr { return Const(types.Bool, types.BoolValue(b)) }

// Call applies a resolved function.
func Call(f *function.Func, result types.Type, args ...*Expr) *Expr {
	return &Expr{Op: OpCall, Type: result, Func: f, Args: args}
}

// Predicate is a boolean operator, from OpEq to OpOr.
func Predicate(op Op, args ...*Expr) *Expr { return &Expr{Op: op, Type: types.Bool, Args: args} }

// Not negates e.
func Not(e *Expr) *Expr { return Predicate(OpNot, e) }

// And is the conjunction of any number of predicates.
func And(args ...*Expr) *Expr { return connect(OpAnd, args) }

// Or is the disjunction of any number of predicates.
func Or(args ...*Expr) *Expr { return connect(OpOr, args) }

func connect(op Op, args []*Expr) *Expr {
	switch len(args) {
	case 0:
		return Bool(op == OpAnd)
	case 1:
		return args[0]
	}
	return Predicate(op, args...)
}

// Describe tells a function about a call with these arguments.
func Describe(args []*Expr, result types.Type, env *types.Env) *function.Call {
	call := &function.Call{Args: make([]types.Type, len(args)), Consts: make([]*types.Value, len(args)), Result: result, Env: env}
	for i, arg := range args {
		call.Args[i] = arg.Type
		if arg.Op == OpConst {
			call.Consts[i] = &arg.Value
		}
	}
	return call
}

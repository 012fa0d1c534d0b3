package expr

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Evaluator computes expressions over batches, on one goroutine. Add the expressions with Value
// and Condition; then, for each batch, call Load and ask for the results. Equal subexpressions
// are computed once.
//
// Evaluation is deeply recursive and sits in operators' inner loops, so, like allocation, it
// fails by a panic with a *sqlerr.Error, which sqlerr.Recover turns into an error.
type Evaluator struct {
	env    *types.Env
	arena  *memory.Arena
	layout []ColumnID

	scope       *scope
	byPointer   map[*Expr]*Value
	bySignature map[signature]*Value
	valueCount  uint32
	operations  int

	batch *vector.Batch
	epoch uint64
}

// scope is a part of an expression that only some rows reach, such as a branch of a CASE.
// The other rows must not raise its errors.
type scope struct {
	active vector.Mask // nil for all rows
	closed bool        // once compiled, its values are of no use elsewhere
}

// signature identifies an expression by its own fields and its arguments' values.
type signature struct {
	op     Op
	t      types.Type
	column ColumnID
	value  types.Value
	f      *function.Func
	args   string
}

// Value is a compiled expression.
type Value struct {
	ev      *Evaluator
	id      uint32
	scope   *scope
	compute func() *vector.Vector
	epoch   uint64
	result  *vector.Vector
}

// NewEvaluator returns an evaluator for batches whose columns are those of layout.
func NewEvaluator(env *types.Env, arena *memory.Arena, layout []ColumnID) *Evaluator {
	return &Evaluator{
		env: env, arena: arena, layout: layout, scope: new(scope),
		byPointer: map[*Expr]*Value{}, bySignature: map[signature]*Value{},
	}
}

// Load makes b the current batch.
func (ev *Evaluator) Load(b *vector.Batch) {
	ev.batch = b
	ev.epoch++
}

// Eval returns the expression's result for the current batch, valid until the next Load.
func (v *Value) Eval() *vector.Vector {
	if v.epoch != v.ev.epoch {
		v.result, v.epoch = v.compute(), v.ev.epoch
	}
	return v.result
}

// Values compiles several expressions.
func (ev *Evaluator) Values(exprs []*Expr) []*Value {
	values := make([]*Value, len(exprs))
	for i, e := range exprs {
		values[i] = ev.Value(e)
	}
	return values
}

// Value compiles an expression.
func (ev *Evaluator) Value(e *Expr) *Value {
	if v := ev.byPointer[e]; v != nil && !v.scope.closed {
		return v
	}
	// Only nodes that always evaluate all their arguments can be known by them.
	shareable := e.Op == OpColumn || e.Op == OpConst || e.Op == OpCall && !e.Func.Volatile
	var sig signature
	if shareable {
		var args []byte
		for _, arg := range e.Args {
			args = binary.LittleEndian.AppendUint32(args, ev.Value(arg).id)
		}
		sig = signature{e.Op, e.Type, e.Column, e.Value, e.Func, string(args)}
		if v := ev.bySignature[sig]; v != nil && !v.scope.closed {
			ev.byPointer[e] = v
			return v
		}
	}
	ev.valueCount++
	v := &Value{ev: ev, id: ev.valueCount, scope: ev.scope}
	v.compute = ev.compile(e)
	ev.byPointer[e] = v
	if shareable {
		ev.bySignature[sig] = v
	}
	return v
}

// maxOperations bounds what one evaluator compiles. A node that is shared by several branches is
// compiled for each, so nesting such nodes, as BETWEEN SYMMETRIC does, doubles the work.
const maxOperations = 1 << 19

func (ev *Evaluator) spend() {
	if ev.operations++; ev.operations > maxOperations {
		panic(sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
			WithDetail("An expression expands to more than %d operations.", maxOperations))
	}
}

func (ev *Evaluator) compile(e *Expr) func() *vector.Vector {
	if len(e.Args) > 0 {
		ev.spend()
	}
	switch e.Op {
	case OpColumn:
		i := slices.Index(ev.layout, e.Column)
		if i < 0 {
			panic(fmt.Sprintf("column %d is not among %v", e.Column, ev.layout))
		}
		return func() *vector.Vector { return ev.batch.Columns[i] }
	case OpConst:
		return ev.constant(e)
	case OpCall:
		if e.Func.Test == nil {
			return ev.call(e)
		}
	case OpCase:
		return ev.choice(e)
	case OpCoalesce:
		return ev.choice(coalesceAsCase(e))
	case OpGreatest, OpLeast:
		return ev.extreme(e).Eval
	}
	return ev.truth(e)
}

// constant fills a vector once for the longest batch so far.
func (ev *Evaluator) constant(e *Expr) func() *vector.Vector {
	filled, out := ev.newVector(), ev.newVector()
	return func() *vector.Vector {
		n := ev.batch.Len
		if n > filled.Len {
			filled.Fill(e.Type, e.Value, max(n, min(2*filled.Len, vector.BatchRows)))
		}
		if n != out.Len {
			out.Slice(filled, 0, n)
		}
		return out
	}
}

func (ev *Evaluator) newVector() *vector.Vector { return &vector.Vector{Arena: ev.arena} }

// enter opens a scope inside the current one, for leave to close.
func (ev *Evaluator) enter() (inner *scope, leave func()) {
	outer := ev.scope
	inner = new(scope)
	ev.scope = inner
	return inner, func() { inner.closed, ev.scope = true, outer }
}

// rows returns the rows that reach s, in buf's memory.
func (s *scope) rows(buf vector.Mask, n int) vector.Mask {
	if s.active == nil {
		return buf.All(n)
	}
	return buf.CopyOf(s.active)
}

// Fold evaluates an expression that reads no columns.
func Fold(e *Expr, env *types.Env) (types.Value, error) { return fold(e, env, nil) }

// FoldSmall is Fold for planning, whose memory is outside the budget. It fails rather than make
// values of megabytes, which are left to the executor.
func FoldSmall(e *Expr, env *types.Env) (types.Value, error) {
	const maxBytes = 4 << 20
	return fold(e, env, memory.NewHeapArena(maxBytes))
}

func fold(e *Expr, env *types.Env, arena *memory.Arena) (value types.Value, err error) {
	if e.Op == OpConst {
		return e.Value, nil
	}
	defer sqlerr.Recover(&err)
	ev := NewEvaluator(env, arena, nil)
	v := ev.Value(e)
	ev.Load(&vector.Batch{Len: 1})
	return v.Eval().Value(0), nil
}

func check(err error) {
	if err != nil {
		panic(sqlerr.From(err))
	}
}

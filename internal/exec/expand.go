package exec

import (
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// SetOf starts a set-returning call with the arguments that arg gives. A NULL among them makes
// the set nil.
func SetOf(call *expr.Expr, env *types.Env, arg func(i int) (types.Value, error)) (function.Set, error) {
	args := make([]types.Value, len(call.Args))
	for i := range args {
		var err error
		if args[i], err = arg(i); err != nil || args[i].Null {
			return nil, err
		}
	}
	return call.Func.Rows(expr.Describe(call.Args, call.Type, env), args)
}

// Generate returns the rows of a set-returning call that reads no columns.
type Generate struct{ Call *expr.Expr }

// Run implements Operator.
func (g *Generate) Run(q *Query, out Sink) {
	set, err := SetOf(g.Call, q.Env, func(i int) (types.Value, error) { return expr.Fold(g.Call.Args[i], q.Env) })
	if Must(err); set == nil {
		return
	}
	const maxRows = 1 << 62 // more than can ever be read, and safe to round up
	count := min(set.Len(), maxRows)
	q.Progress.Expect(count)
	q.Ranges(int(count), func(w *Worker) func(from, to int) {
		push, b := out(w), w.Batch(1)
		return func(from, to int) {
			b.Len = to - from
			b.Columns[0].Reset(g.Call.Type, b.Len)
			Must(set.Fill(int64(from), b.Columns[0]))
			push(b)
			q.Progress.Advance(int64(b.Len))
		}
	})
}

// Expand repeats each input row for each row of a set-returning call, which is the last column.
type Expand struct {
	Input Input
	Call  *expr.Expr
}

// Run implements Operator.
func (e *Expand) Run(q *Query, out Sink) {
	e.Input.Run(q, func(w *Worker) Consumer {
		push, ev := out(w), w.Evaluator(e.Input.Layout)
		args := ev.Values(e.Call.Args)
		repeated, piece, values := w.Batch(len(e.Input.Types)), w.Vector(), w.Vector()
		result := &vector.Batch{Columns: append(repeated.Columns, values)}
		values.Reset(e.Call.Type, 0)
		var parents []uint32
		flush := func(b *vector.Batch) {
			if result.Len = len(parents); result.Len > 0 {
				w.Check()
				repeated.Gather(b, parents)
				push(result)
				parents = parents[:0]
				values.Reset(e.Call.Type, 0)
			}
		}
		return func(b *vector.Batch) {
			ev.Load(b)
			for row := range b.Len {
				set, err := SetOf(e.Call, q.Env, func(i int) (types.Value, error) { return args[i].Eval().Value(row), nil })
				Must(err)
				for from := int64(0); set != nil && from < set.Len(); from += int64(piece.Len) {
					piece.Reset(e.Call.Type, int(min(set.Len()-from, int64(vector.BatchRows-len(parents)))))
					Must(set.Fill(from, piece))
					values.Append(piece)
					for range piece.Len {
						parents = append(parents, uint32(row))
					}
					if len(parents) == vector.BatchRows {
						flush(b)
					}
				}
			}
			flush(b)
		}
	})
}

package exec

import (
	"context"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Values lists rows of expressions that read no columns.
type Values struct {
	Types []types.Type
	Rows  [][]*expr.Expr
}

// Run implements Operator.
func (v *Values) Run(q *Query, out Sink) {
	q.Ranges(len(v.Rows), func(w *Worker) func(from, to int) {
		push, b := out(w), w.Batch(len(v.Types))
		return func(from, to int) {
			for i, column := range b.Columns {
				column.Reset(v.Types[i], to-from)
				for row, exprs := range v.Rows[from:to] {
					value, err := expr.Fold(exprs[i], q.Env)
					Must(err)
					column.Set(row, value)
				}
			}
			b.Len = to - from
			push(b)
		}
	})
}

// External reads a vector.Source.
type External struct {
	Open func(ctx context.Context) (vector.Source, error)
}

// Run implements Operator.
func (e *External) Run(q *Query, out Sink) {
	source, err := e.Open(q.Context)
	Must(err)
	defer func() { _ = source.Close() }() // A source is only read, and reports faults as it is.
	q.drive(q.Workers, func(w *Worker) task {
		push, reader := out(w), source.NewReader(w.Arena)
		return task{claim: reader.Claim, run: func(int) {
			for {
				b, err := reader.Next()
				if Must(err); b == nil {
					return
				}
				q.Progress.Advance(int64(b.Len))
				push(b)
				w.Check()
			}
		}}
	})
}

// Shared runs its input once, and replays the rows each time that it is run itself.
type Shared struct {
	Input Input
	rows  *vector.Batch
}

// Run implements Operator.
func (s *Shared) Run(q *Query, out Sink) {
	if s.rows == nil {
		rows := vector.NewBatch(q.Arena, s.Input.Types)
		s.Input.Run(q, InOrder(s.Input.Types, rows.Append))
		s.rows = rows
	}
	Replay(q, s.rows, out)
}

// Package sort orders rows, all of them or just the first few.
package sort

import (
	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/vector"
)

// Sort returns its input in order.
type Sort struct {
	Input exec.Input
	Keys  []order.Key
}

// Run implements exec.Operator.
func (s *Sort) Run(q *exec.Query, out exec.Sink) {
	arena := q.Pool.NewArena()
	defer arena.Close()
	rows := exec.Collect(q, s.Input, arena)
	emitSorted(q, rows, s.Keys, rows.Len, arena, out)
}

// emitSorted pushes the first limit rows in order.
func emitSorted(q *exec.Query, rows *vector.Batch, keys []order.Key, limit int, arena *memory.Arena, out exec.Sink) {
	sorted := order.RowsParallel(q.Context, arena, rows, keys, q.Workers)
	q.Ranges(min(limit, rows.Len), func(w *exec.Worker) func(from, to int) {
		push, part := out(w), w.Batch(len(rows.Columns))
		return func(from, to int) {
			part.Gather(rows, sorted[from:to])
			push(part)
		}
	})
}

package exec

import (
	"math"
	"slices"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// maxHeldBytes is how much a worker holds back before it waits for its turn.
const maxHeldBytes = 8 << 20

// InOrder passes batches to consume one at a time, in row order. A worker that is ahead of its
// turn holds its rows back.
func InOrder(columns []types.Type, consume Consumer) Sink {
	return func(w *Worker) Consumer {
		var held, part *vector.Batch
		release := func() {
			if held == nil || held.Len == 0 {
				return
			}
			w.awaitTurn()
			for from := 0; from < held.Len; from += vector.BatchRows {
				part.Slice(held, from, min(from+vector.BatchRows, held.Len))
				consume(part)
			}
			held.Reset()
		}
		w.AfterMorsel(release)
		return func(b *vector.Batch) {
			if w.hasTurn() {
				release()
				consume(b)
				return
			}
			if held == nil {
				held, part = vector.NewBatch(w.Arena, columns), w.Batch(len(columns))
			}
			if held.Append(b); held.SizeBytes()+held.Len > maxHeldBytes {
				release()
			}
		}
	}
}

// Collect runs an input, and returns all its rows, in no order, as one flat batch in arena.
func Collect(q *Query, in Input, arena *memory.Arena) *vector.Batch {
	parts := make([]*vector.Batch, q.Workers)
	for i := range parts {
		parts[i] = vector.NewBatch(arena, in.Types)
	}
	in.Run(q, func(w *Worker) Consumer { return parts[w.ID].Append })
	return Concat(q, parts)
}

// Concat moves the rows of batches from vector.NewBatch into one of them, and returns it.
// Their rows can be numbered by uint32.
func Concat(q *Query, parts []*vector.Batch) *vector.Batch {
	slices.SortFunc(parts, func(a, b *vector.Batch) int { return b.Len - a.Len })
	all, moved := parts[0], 0
	for _, part := range parts[1:] {
		moved += part.Len
	}
	if all.Len += moved; all.Len >= math.MaxUint32 {
		panic(sqlerr.New(sqlerr.ProgramLimitExceeded, "a sort or the smaller side of a join has 2^32 rows or more"))
	}
	q.Each(len(all.Columns), moved, func(column int) {
		for _, part := range parts[1:] {
			all.Columns[column].Append(part.Columns[column])
			part.Columns[column].Release()
		}
	})
	return all
}

// Replay pushes the rows of a batch of any length.
func Replay(q *Query, rows *vector.Batch, out Sink) {
	q.Ranges(rows.Len, func(w *Worker) func(from, to int) {
		push, part := out(w), w.Batch(len(rows.Columns))
		return func(from, to int) {
			part.Slice(rows, from, to)
			push(part)
		}
	})
}

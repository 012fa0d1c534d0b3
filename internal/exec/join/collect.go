package join

import (
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// collect returns the build side's rows. Repetitive columns come as codes into one small
// dictionary, which saves copying their strings and lets later operators work on the codes.
func collect(q *exec.Query, j *Join, arena *memory.Arena) *vector.Batch {
	stored := slices.Clone(j.Build.Types)
	interners := make([]*keytable.Interner, len(j.Repetitive))
	for i, column := range j.Repetitive {
		stored[column], interners[i] = types.Int8, keytable.NewInterner(arena, stored[column])
	}
	parts := make([]*vector.Batch, q.Workers)
	for id := range parts {
		parts[id] = vector.NewBatch(arena, stored)
	}
	j.Build.Run(q, func(w *exec.Worker) exec.Consumer {
		var coded vector.Batch
		coders := make([]*keytable.Coder, len(interners))
		for i, interner := range interners {
			coders[i] = interner.NewCoder()
		}
		return func(b *vector.Batch) {
			coded.Columns, coded.Len = append(coded.Columns[:0], b.Columns...), b.Len
			for i, column := range j.Repetitive {
				coded.Columns[column] = coders[i].Encode(b.Columns[column])
			}
			parts[w.ID].Append(&coded)
		}
	})
	rows := exec.Concat(q, parts)
	for i, column := range j.Repetitive {
		numbers, strings := rows.Columns[column], &vector.Vector{Type: j.Build.Types[column], Arena: arena}
		if rows.Len > 0 {
			interners[i].Decode(strings, numbers)
		}
		numbers.Release()
		rows.Columns[column] = strings
	}
	return rows
}

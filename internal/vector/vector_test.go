package vector_test

import (
	"math/rand/v2"
	"testing"

	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/vector"
)

// The scratch batches are reused throughout, as operators reuse theirs.
func TestMovesKeepValuesAndInvariants(t *testing.T) {
	exectest.Seeds(t, 12, func(t *testing.T, rng *rand.Rand, _ int) {
		var columns []exectest.Column
		for _, columnType := range exectest.Types {
			columns = append(columns, exectest.RandomColumn(rng, columnType, 50))
		}
		table := exectest.NewTable(rng, 4000, columns...)
		expect := func(b *vector.Batch, want []exectest.Row) {
			t.Helper()
			for i, v := range b.Columns {
				if err := exectest.CheckVector(v, table.Types[i], b.Len); err != nil {
					t.Fatal(err)
				}
			}
			got := &exectest.Table{Types: table.Types}
			got.Add(b)
			got.ExpectInOrder(t, want)
		}
		moved, all, rest := vector.NewBatch(nil, table.Types), vector.NewBatch(nil, table.Types), table.Rows
		var appended []exectest.Row
		for _, b := range table.Batches(rng) {
			rows := rest[:b.Len]
			rest = rest[b.Len:]

			to := rng.IntN(b.Len + 1)
			from := rng.IntN(to + 1)
			moved.Slice(b, from, to)
			expect(moved, rows[from:to])
			all.Append(moved)

			var kept, gathered []exectest.Row
			var positions []uint32
			keep, share := vector.Mask(nil).None(b.Len), rng.Float64()
			for i, row := range rows {
				if other := rng.IntN(b.Len); rng.Float64() < share {
					keep.Set(i)
					kept, gathered, positions = append(kept, row), append(gathered, rows[other]), append(positions, uint32(other))
				}
			}
			moved.Compress(b, keep, len(kept))
			expect(moved, kept)
			moved.Gather(b, positions)
			expect(moved, gathered)
			all.Append(moved)
			appended = append(append(appended, rows[from:to]...), gathered...)
		}
		expect(all, appended)
	})
}

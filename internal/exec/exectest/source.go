package exectest

import (
	"math/rand/v2"
	"runtime"
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Batches returns the rows in batches of mixed lengths. A column is flat, constant, or codes into
// a dictionary that lasts for a few batches, and its NULL rows hide other values.
func (t *Table) Batches(rng *rand.Rand) (batches []*vector.Batch) {
	for rows := t.Rows; len(rows) > 0; {
		stretch := rows[:min(len(rows), Pick(rng, 3, 700, 5000, 20_000))]
		rows = rows[len(stretch):]
		whole := (&Table{t.Types, stretch}).Batch(0, len(stretch))
		for i, v := range whole.Columns {
			hideValues(v)
			if v.Type.Layout() == types.LayoutBytes && rng.IntN(3) > 0 || rng.IntN(4) == 0 {
				whole.Columns[i] = coded(v)
			}
		}
		for from := 0; from < whole.Len; {
			b := vector.NewBatch(nil, t.Types)
			b.Slice(whole, from, min(whole.Len, from+Pick(rng, 1, 65, 1+rng.IntN(vector.BatchRows), vector.BatchRows, vector.BatchRows)))
			for i, v := range b.Columns {
				first := stretch[from][i]
				if !slices.ContainsFunc(stretch[from:from+b.Len], func(row Row) bool { return row[i] != first }) && rng.IntN(2) == 0 {
					v.Fill(v.Type, first, b.Len)
				}
			}
			batches, from = append(batches, b), from+b.Len
		}
	}
	return batches
}

// hideValues gives each NULL row the bits of the row before, or else bits that no test expects.
func hideValues(v *vector.Vector) {
	words := v.Type.Words()
	for row := range v.Nulls.Rows() {
		if row > 0 {
			copy(v.Words[row*words:][:words], v.Words[(row-1)*words:])
		} else if v.Type.Layout() != types.LayoutBytes {
			v.Words[0] = 0x5a5a5a5a5a5a5a5a
		}
	}
}

// coded returns v with a dictionary, unless it has only NULLs.
func coded(v *vector.Vector) *vector.Vector {
	var entries []types.Value
	numbers, codes := map[types.Value]uint32{}, make([]uint32, v.Len)
	for row := range v.Len {
		if value := v.Value(row); !value.Null {
			number, ok := numbers[value]
			if !ok {
				number, entries = uint32(len(entries)), append(entries, value)
				numbers[value] = number
			}
			codes[row] = number
		}
	}
	if entries == nil {
		return v
	}
	dict := vector.Of(v.Type, entries...)
	dict.ID = vector.NewID()
	return &vector.Vector{Type: v.Type, Len: v.Len, Dict: dict, Codes: codes, Nulls: v.Nulls}
}

// Source is an operator that pushes some batches, and may run many times.
type Source struct {
	Batches []*vector.Batch
	// Before, if set, is called before each batch.
	Before func(batch int)

	// cancel, if set, is called halfway, and the source then waits until its query has noticed.
	cancel func()
}

// Run implements exec.Operator.
func (s *Source) Run(q *exec.Query, out exec.Sink) {
	const perMorsel = 3
	q.Parallel((len(s.Batches)+perMorsel-1)/perMorsel, func(w *exec.Worker) func(int) {
		push := out(w)
		return func(morsel int) {
			for i := morsel * perMorsel; i < min((morsel+1)*perMorsel, len(s.Batches)); i++ {
				if s.Before != nil {
					s.Before(i)
				}
				for s.cancel != nil && i == len(s.Batches)/2 {
					s.cancel()
					runtime.Gosched()
					w.Check()
				}
				w.Check()
				push(s.Batches[i])
			}
		}
	})
}

// Input returns a Source of the table's rows, whose columns have the IDs from first on.
func (t *Table) Input(rng *rand.Rand, first expr.ColumnID) exec.Input {
	in := exec.Input{Operator: &Source{Batches: t.Batches(rng)}, Types: t.Types}
	for i := range t.Types {
		in.Layout = append(in.Layout, first+expr.ColumnID(i))
	}
	return in
}

package exec_test

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func numberedTable(rng *rand.Rand, rows int) *exectest.Table {
	other := exectest.RandomColumn(rng, exectest.Pick(rng, exectest.Types...), 100)
	return exectest.NewTable(rng, rows, exectest.Column{Type: types.Int8, Distinct: 1}, other).Number(0)
}

// randomStream stacks limits, unions and shared results on a table, and returns their rows.
func randomStream(rng *rand.Rand, in exec.Input, rows []exectest.Row, depth int) (exec.Input, []exectest.Row) {
	if depth == 0 {
		return in, rows
	}
	below, belowRows := randomStream(rng, in, rows, depth-1)
	switch rng.IntN(4) {
	case 0:
		other, otherRows := randomStream(rng, in, rows, depth-1)
		in.Operator = &exec.Union{Inputs: []exec.Input{below, other}}
		return in, slices.Concat(belowRows, otherRows)
	case 1:
		below.Operator = &exec.Shared{Input: below}
		in.Operator = &exec.Union{Inputs: []exec.Input{below, below}}
		return in, slices.Concat(belowRows, belowRows)
	}
	offset, count := exectest.Pick(rng, 0, 0, 1, 2048, 5000, 1<<62), exectest.Pick(rng, -1, -1, 0, 1, 2048, 7000, 1<<62)
	in.Operator = &exec.Limit{Input: below, Offset: int64(offset), Count: int64(count)}
	if belowRows = belowRows[min(offset, len(belowRows)):]; count >= 0 {
		belowRows = belowRows[:min(count, len(belowRows))]
	}
	return in, belowRows
}

func TestStreamsKeepTheirOrder(t *testing.T) {
	exectest.Seeds(t, 120, func(t *testing.T, rng *rand.Rand, workers int) {
		table := numberedTable(rng, exectest.Pick(rng, 0, 10, 10_000, 10_000))
		in, want := randomStream(rng, table.Input(rng, 0), table.Rows, rng.IntN(4))
		exectest.Job{Operator: in, Types: in.Types, Workers: workers}.Rows(t).ExpectInOrder(t, want)
	})
}

func TestTheFirstErrorInRowOrderWins(t *testing.T) {
	exectest.Seeds(t, 30, func(t *testing.T, rng *rand.Rand, workers int) {
		table, first := numberedTable(rng, 10), rng.IntN(50)
		source := &exectest.Source{Batches: slices.Repeat([]*vector.Batch{table.Batch(0, 10)}, 100), Before: func(batch int) {
			if batch == first {
				panic(sqlerr.New(sqlerr.DivisionByZero, "the first"))
			} else if batch > first {
				panic(sqlerr.New(sqlerr.Internal, "a later one"))
			}
		}}
		if err := (exectest.Job{Operator: source, Types: table.Types, Workers: workers}).Run(t.Context(), t, func(*vector.Batch) {}); !sqlerr.Is(err, sqlerr.DivisionByZero) {
			t.Errorf("got %v", err)
		}
		// A limit that is reached before the error hides it, however far other workers have come.
		limit := &exec.Limit{Input: exec.Input{Operator: source, Types: table.Types}, Count: int64(10 * (first - first%3))}
		if got := (exectest.Job{Operator: limit, Types: table.Types, Workers: workers}).Rows(t); int64(len(got.Rows)) != limit.Count {
			t.Errorf("got %d rows, want %d", len(got.Rows), limit.Count)
		}
	})
}

// endless pushes a batch for as long as it is wanted, in one morsel for each worker.
type endless struct{ batch *vector.Batch }

func (e endless) Run(q *exec.Query, out exec.Sink) {
	q.Parallel(q.Workers, func(w *exec.Worker) func(int) {
		push := out(w)
		return func(int) {
			for ; ; w.Check() {
				push(e.batch)
			}
		}
	})
}

func TestWorkersAheadOfTheirTurnHoldLittle(t *testing.T) {
	table := exectest.NewTable(rand.New(rand.NewPCG(1, 0)), vector.BatchRows, exectest.Column{Type: types.Int8, Distinct: 1})
	limit := &exec.Limit{Input: exec.Input{Operator: endless{table.Batch(0, vector.BatchRows)}, Types: table.Types}, Offset: 1 << 30, Count: 1}
	exectest.Job{Operator: limit, Types: table.Types, Workers: 3, MemoryBytes: 48 << 20}.Rows(t).ExpectInOrder(t, table.Rows[:1])
}

func TestFailuresLeaveNoMemoryInUse(t *testing.T) {
	exectest.Seeds(t, 3, func(t *testing.T, rng *rand.Rand, workers int) {
		in := numberedTable(rng, 20_000).Input(rng, 0)
		exectest.Disturb(t, func() exectest.Job {
			shared := exec.Input{Operator: &exec.Shared{Input: in}, Types: in.Types}
			return exectest.Job{Operator: &exec.Limit{Input: shared, Count: 10}, Types: in.Types, Workers: workers}
		}, in)
	})
}

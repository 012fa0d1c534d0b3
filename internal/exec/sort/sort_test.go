package sort_test

import (
	"math/rand/v2"
	"testing"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/exec/sort"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/types"
)

// randomOrder returns rows, and keys of which the last is the row's position, so that none tie.
func randomOrder(rng *rand.Rand, rows int) (table *exectest.Table, keys []order.Key) {
	var columns []exectest.Column
	for range 1 + rng.IntN(3) {
		columns = append(columns, exectest.RandomColumn(rng, exectest.Pick(rng, exectest.Types...), 1000))
	}
	columns = append(columns, exectest.Column{Type: types.Int8, Distinct: 1})
	for i := range columns {
		keys = append(keys, order.Key{Column: i, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0})
	}
	return exectest.NewTable(rng, rows, columns...).Number(len(columns) - 1), keys
}

func TestSortAndTopAgreeWithJudge(t *testing.T) {
	exectest.Seeds(t, 90, func(t *testing.T, rng *rand.Rand, workers int) {
		table, keys := randomOrder(rng, exectest.Pick(rng, 0, 1, 50, 3000, 3000, 3000, 3000, 18_000))
		in, want := table.Input(rng, 0), table.Sorted(keys...)
		exectest.Job{Operator: &sort.Sort{Input: in, Keys: keys}, Types: in.Types, Workers: workers}.Rows(t).ExpectInOrder(t, want)
		for _, count := range []int{1, 7, 700, 17_000} {
			top := &sort.Top{Input: in, Keys: keys, Count: count, Sieve: new(exec.Sieve)}
			exectest.Job{Operator: top, Types: in.Types, Workers: workers}.Rows(t).ExpectInOrder(t, want[:min(count, len(want))])
		}
	})
}

func TestTopHoldsLittleWhenEveryRowWins(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	table := exectest.NewTable(rng, 200_000, exectest.Column{Type: types.Int8, Distinct: 1}).Number(0)
	top := &sort.Top{Input: table.Input(rng, 0), Keys: []order.Key{{Descending: true}}, Count: 1, Sieve: new(exec.Sieve)}
	exectest.Job{Operator: top, Types: table.Types, Workers: 2, MemoryBytes: 1 << 20}.Rows(t).ExpectInOrder(t, table.Rows[len(table.Rows)-1:])
}

func TestPerGroupAgreesWithJudge(t *testing.T) {
	exectest.Seeds(t, 30, func(t *testing.T, rng *rand.Rand, workers int) {
		table, keys := randomOrder(rng, 5000)
		table.Rows, keys = table.Sorted(keys...), keys[:len(keys)-1]
		op := &sort.PerGroup{Input: table.Input(rng, 0), Keys: keys, Offset: rng.Int64N(3), Count: exectest.Pick[int64](rng, -1, 0, 1, 2500)}
		var want []exectest.Row
		seen := map[string]int64{}
		for _, row := range table.Rows {
			key := table.Key(row, exectest.Positions(len(keys))...)
			if seen[key]++; seen[key] > op.Offset && (op.Count < 0 || seen[key] <= op.Offset+op.Count) {
				want = append(want, row)
			}
		}
		exectest.Job{Operator: op, Types: table.Types, Workers: workers}.Rows(t).ExpectInOrder(t, want)
	})
}

func TestFailuresLeaveNoMemoryInUse(t *testing.T) {
	exectest.Seeds(t, 3, func(t *testing.T, rng *rand.Rand, workers int) {
		table, keys := randomOrder(rng, 10_000)
		in := table.Input(rng, 0)
		for _, op := range []exec.Operator{&sort.Sort{Input: in, Keys: keys}, &sort.Top{Input: in, Keys: keys, Count: 1000, Sieve: new(exec.Sieve)}} {
			exectest.Disturb(t, func() exectest.Job { return exectest.Job{Operator: op, Types: in.Types, Workers: workers} }, in)
		}
	})
}

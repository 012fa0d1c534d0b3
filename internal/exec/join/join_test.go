package join_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/exec/join"
	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// kinds are the joins that plans compile to.
var kinds = map[string]join.Join{
	"inner":         {Pairs: true},
	"left":          {Pairs: true, Probe: join.Side{Rows: join.Unmatched}},
	"reversed left": {Pairs: true, Build: join.Side{Rows: join.Unmatched}},
	"full":          {Pairs: true, Probe: join.Side{Rows: join.Unmatched}, Build: join.Side{Rows: join.Unmatched}},
	"single":        {Pairs: true, Single: true, Probe: join.Side{Rows: join.Unmatched}},
	"semi":          {Probe: join.Side{Rows: join.Matched}},
	"reversed semi": {Build: join.Side{Rows: join.Matched}},
	"anti":          {Probe: join.Side{Rows: join.Unmatched}},
	"reversed anti": {Build: join.Side{Rows: join.Unmatched}},
	"mark":          {Probe: join.Side{Rows: join.Marked}},
	"reversed mark": {Build: join.Side{Rows: join.Marked}},
	"in":            {Probe: join.Side{Rows: join.Marked}, KeyIsTest: true},
	"any":           {Probe: join.Side{Rows: join.Marked}, Test: compare(expr.OpEq, tested)},
}

// The columns of each side, after which come its keys.
const (
	position = iota
	residual
	tested
	payload
	firstKey

	firstBuildID = 100
)

// compare is a condition between a column of the probe side and the same of the build side.
func compare(op expr.Op, column expr.ColumnID) *expr.Expr {
	return expr.Predicate(op, expr.Column(column, types.Int8), expr.Column(firstBuildID+column, types.Int8))
}

// trial is a join and its rows.
type trial struct {
	join.Join
	probe, build *exectest.Table
	types        []types.Type
}

func newTrial(rng *rand.Rand, kind join.Join, probeRows, buildRows int, keys ...exectest.Column) *trial {
	tr := &trial{Join: kind}
	small := exectest.Column{Type: types.Int8, Step: 1, Distinct: 5, NullShare: 0.1}
	fill := func(side *join.Side, rows int, first expr.ColumnID) *exectest.Table {
		carried := exectest.RandomColumn(rng, exectest.Pick(rng, exectest.Types...), 100)
		table := exectest.NewTable(rng, rows, append([]exectest.Column{small, small, small, carried}, keys...)...).Number(position)
		side.Input, side.Keys = table.Input(rng, first), exectest.Positions(len(table.Types))[firstKey:]
		if tr.Pairs || side.Rows != join.None {
			side.Output = exectest.Pick(rng, nil, []int{position, payload}, []int{position, payload}, exectest.Positions(len(table.Types)))
		}
		for _, column := range side.Output {
			tr.types = append(tr.types, table.Types[column])
		}
		return table
	}
	tr.probe = fill(&tr.Probe, probeRows, 0)
	for i := range keys { // The sides overlap only in part.
		keys[i].Distinct, keys[i].NullShare = (keys[i].Distinct*3+3)/4, exectest.Pick(rng, 0, 0, keys[i].NullShare)
		tr.NullsMatch, tr.Sieves = append(tr.NullsMatch, !tr.KeyIsTest && rng.IntN(4) == 0), append(tr.Sieves, new(exec.Sieve))
	}
	tr.build = fill(&tr.Build, buildRows, firstBuildID)
	if rng.IntN(2) == 0 {
		seen := map[string]bool{}
		tr.build.Rows = slices.DeleteFunc(tr.build.Rows, func(row exectest.Row) bool {
			key := tr.build.Key(row, tr.Build.Keys...)
			defer func() { seen[key] = true }()
			return seen[key]
		})
		tr.Build.Input = tr.build.Input(rng, firstBuildID)
	}
	for column, t := range tr.build.Types {
		if t.Layout() == types.LayoutBytes && rng.IntN(2) == 0 {
			tr.Repetitive = append(tr.Repetitive, column)
		}
	}
	if !tr.KeyIsTest && rng.IntN(3) == 0 {
		tr.Residual = compare(expr.OpLt, residual)
	}
	if tr.Probe.Rows == join.Marked || tr.Build.Rows == join.Marked {
		tr.types = append(tr.types, types.Bool)
	}
	return tr
}

// sieve makes the probe side a scan that applies the join's sieves, where the join allows that.
func (tr *trial) sieve(rng *rand.Rand) {
	s := tr.probe.ScanOf(tr.probe.Slabs(rng))
	for i, sieve := range tr.Sieves {
		if sieve.Used = !tr.NullsMatch[i] && (tr.Probe.Rows == join.None || tr.Probe.Rows == join.Matched); sieve.Used {
			s.Sieves = append(s.Sieves, scan.Sieve{Sieve: sieve, Column: tr.Probe.Keys[i]})
		}
	}
	tr.Probe.Operator = s
}

// matchable reports whether a row has no NULL key that would match nothing.
func (tr *trial) matchable(row exectest.Row) bool {
	for i, nullsMatch := range tr.NullsMatch {
		if row[firstKey+i].Null && !nullsMatch {
			return false
		}
	}
	return true
}

// judge returns the join's rows, or false if a Single join has a second match.
func (tr *trial) judge() (result []exectest.Row, ok bool) {
	emit := func(probe, build exectest.Row, mark ...types.Value) {
		row := make(exectest.Row, 0, len(tr.types))
		for _, side := range []struct {
			columns []int
			row     exectest.Row
		}{{tr.Probe.Output, probe}, {tr.Build.Output, build}} {
			for _, column := range side.columns {
				if row = append(row, types.Null); side.row != nil {
					row[len(row)-1] = side.row[column]
				}
			}
		}
		result = append(result, append(row, mark...))
	}
	emitLone := func(rows join.Rows, probe, build exectest.Row, matched, unknown bool) {
		switch {
		case rows == join.Marked && unknown && !matched:
			emit(probe, build, types.Null)
		case rows == join.Marked:
			emit(probe, build, types.BoolValue(matched))
		case rows == join.Matched && matched, rows == join.Unmatched && !matched:
			emit(probe, build)
		}
	}
	byKey, buildMatched, nullKey := map[string][]exectest.Row{}, map[types.Value]bool{}, false
	for _, row := range tr.build.Rows {
		if key := tr.build.Key(row, tr.Build.Keys...); tr.matchable(row) {
			byKey[key] = append(byKey[key], row)
		} else {
			nullKey = true
		}
	}
	for _, p := range tr.probe.Rows {
		matched, unknown := false, tr.KeyIsTest && len(tr.build.Rows) > 0 && (nullKey || p[firstKey].Null)
		for _, b := range byKey[tr.probe.Key(p, tr.Probe.Keys...)] {
			switch {
			case tr.Residual != nil && (p[residual].Null || b[residual].Null || p[residual].Word >= b[residual].Word):
			case tr.Test != nil && (p[tested].Null || b[tested].Null):
				unknown = true
			case tr.Test != nil && p[tested] != b[tested]:
			case tr.Single && matched:
				return nil, false
			default:
				if matched, buildMatched[b[position]] = true, true; tr.Pairs {
					emit(p, b)
				}
			}
		}
		emitLone(tr.Probe.Rows, p, nil, matched, unknown)
	}
	for _, b := range tr.build.Rows {
		emitLone(tr.Build.Rows, nil, b, buildMatched[b[position]], false)
	}
	return result, true
}

func (tr *trial) job(workers int) exectest.Job {
	return exectest.Job{Operator: &tr.Join, Types: tr.types, Workers: workers}
}

func (tr *trial) check(t *testing.T, workers int) {
	want, ok := tr.judge()
	if !ok {
		if err := tr.job(workers).Run(t.Context(), t, func(*vector.Batch) {}); !sqlerr.Is(err, sqlerr.CardinalityViolation) {
			t.Fatalf("a second match gave %v", err)
		}
		return
	}
	got := tr.job(workers).Rows(t)
	got.Expect(t, want)
	// Package analysis promises that these joins keep the probe side's order.
	keepsOrder := tr.Build.Rows == join.None && (!tr.Pairs || tr.Single || tr.Probe.Rows == join.None)
	byPosition := func(a, b exectest.Row) int { return int(a[position].Word - b[position].Word) }
	if keepsOrder && tr.Probe.Output != nil && !slices.IsSortedFunc(got.Rows, byPosition) {
		t.Fatal("the probe side's rows are out of order")
	}
}

func randomKeys(rng *rand.Rand, count, maxDistinct int) (keys []exectest.Column) {
	for range count {
		keys = append(keys, exectest.RandomColumn(rng, exectest.Pick(rng, types.Int8, exectest.Pick(rng, exectest.Types...)), maxDistinct))
	}
	return keys
}

func TestJoinsAgreeWithJudge(t *testing.T) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			exectest.Seeds(t, 27, func(t *testing.T, rng *rand.Rand, workers int) {
				rng = rand.New(rand.NewPCG(rng.Uint64(), uint64(len(name))))
				keys := randomKeys(rng, exectest.Pick(rng, 0, 1, 1, 1, 2, 3), 2000)
				if kind.KeyIsTest {
					keys = randomKeys(rng, 1, 2000)
				}
				// One side is small where keys repeat, so that the pairs stay few.
				sizes := exectest.Pick(rng, [2]int{0, 9}, [2]int{9, 0}, [2]int{2500, 1}, [2]int{2500, 6}, [2]int{6, 2500}, [2]int{100, 100}, [2]int{100, 100})
				if len(keys) > 0 && keys[0].Distinct > 300 && keys[0].NullShare < 0.1 {
					sizes = [2]int{3000, 1500}
				}
				tr := newTrial(rng, kind, sizes[0], sizes[1], keys...)
				if rng.IntN(2) == 0 {
					tr.sieve(rng)
				}
				tr.check(t, workers)
			})
		})
	}
}

// With this many rows the index is built in parallel, and the build side leaves in several morsels.
func TestLargeBuildSides(t *testing.T) {
	exectest.Seeds(t, 6, func(t *testing.T, rng *rand.Rand, workers int) {
		keys := []exectest.Column{{Type: types.Int8, Step: exectest.Pick[int64](rng, 1, 100, 1<<40), Distinct: 60_000, NullShare: 0.01}}
		tr := newTrial(rng, kinds[exectest.Pick(rng, "inner", "reversed left", "reversed anti")], 10_000, 25_000, append(keys, randomKeys(rng, rng.IntN(2), 2)...)...)
		tr.sieve(rng)
		tr.check(t, workers)
	})
}

func TestAJoinThatReturnsNothingCanBeCancelled(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	table := exectest.NewTable(rng, vector.BatchRows, exectest.Column{Type: types.Int8, Distinct: 1})
	build := table.Input(rng, firstBuildID)
	build.Operator = &exectest.Source{Batches: slices.Repeat([]*vector.Batch{table.Batch(0, vector.BatchRows)}, 100)}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// The source has looked for the last time when it pushes its one batch, of 400 million pairs.
	probe := table.Input(rng, 0)
	probe.Operator = cancelling{table.Batch(0, vector.BatchRows), cancel}
	j := &join.Join{Pairs: true, Probe: join.Side{Input: probe}, Build: join.Side{Input: build}, Residual: compare(expr.OpLt, 0)}
	if err := (exectest.Job{Operator: j, Workers: 2}).Run(ctx, t, func(*vector.Batch) {}); !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Fatalf("got %v", err)
	}
}

// cancelling cancels its query and then pushes a batch.
type cancelling struct {
	batch  *vector.Batch
	cancel func()
}

func (c cancelling) Run(q *exec.Query, out exec.Sink) {
	q.Parallel(1, func(w *exec.Worker) func(int) {
		return func(int) { c.cancel(); out(w)(c.batch) }
	})
}

func TestFailuresLeaveNoMemoryInUse(t *testing.T) {
	exectest.Seeds(t, 6, func(t *testing.T, rng *rand.Rand, workers int) {
		key := exectest.Column{Type: exectest.Pick(rng, types.Int8, types.Text), Step: 3, Distinct: 5000}
		tr := newTrial(rng, kinds["full"], 5000, 5000, key)
		exectest.Disturb(t, func() exectest.Job { return tr.job(workers) }, tr.Probe.Input, tr.Build.Input)
	})
}

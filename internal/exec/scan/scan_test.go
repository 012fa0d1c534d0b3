package scan_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/exec/sort"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// clusteredTable has each row's position, a column of type t by which the rows are sorted, so
// that statistics and zone maps have something to skip, and some other columns.
func clusteredTable(rng *rand.Rand, rows int, t types.Type) (*exectest.Table, []exectest.Column) {
	columns := []exectest.Column{
		{Type: types.Int8, Step: 1, Distinct: rows},
		exectest.RandomColumn(rng, t, 5000),
		exectest.RandomColumn(rng, t, 300),
		exectest.RandomColumn(rng, types.Int8, 300),
		{Type: types.Bool, Step: 1, Distinct: 2, NullShare: exectest.Pick(rng, 0, 0.1)},
	}
	columns[1].NullShare /= 4
	table := exectest.NewTable(rng, rows, columns...)
	table.Rows = table.Sorted(order.Key{Column: 1, Descending: rng.IntN(2) == 0})
	return table.Number(0), columns
}

func TestConditionsAgreeWithJudge(t *testing.T) {
	var skipped int64
	for i, columnType := range exectest.Types {
		rng := rand.New(rand.NewPCG(uint64(i), 0))
		table, columns := clusteredTable(rng, 20_000, columnType)
		slabs := table.Slabs(rng)
		exectest.Seeds(t, 24, func(t *testing.T, rng *rand.Rand, workers int) {
			s, exprs := table.ScanOf(slabs), exectest.Exprs{Rand: rand.New(rand.NewPCG(rng.Uint64(), uint64(i))), Columns: columns}
			for range 1 + rng.IntN(3) {
				s.Conditions = append(s.Conditions, exprs.Condition(rng.IntN(5)/4))
			}
			exectest.Job{Operator: s, Types: table.Types, Workers: workers}.Rows(t).ExpectInOrder(t, table.Passing(s.Conditions...))
			if skipped += s.Skipped.Load(); s.Skipped.Load() > s.Blocks.Load() {
				t.Errorf("skipped %d blocks of %d", s.Skipped.Load(), s.Blocks.Load())
			}
		})
	}
	if skipped == 0 {
		t.Error("no block was skipped")
	}
}

func TestAConditionThatCanFailSeesOnlyTheRowsThatOthersPass(t *testing.T) {
	exectest.Seeds(t, 6, func(t *testing.T, rng *rand.Rand, workers int) {
		table := exectest.NewTable(rng, 20_000, exectest.Column{Type: types.Text, Step: 1, Distinct: 5, NullShare: 0.1})
		x, empty := expr.Column(0, types.Text), expr.Const(types.Text, types.BytesValue(""))
		fails := &function.Func{Name: "f", Kernel: function.Stateless(function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
			if out.Words[row] = 1; len(args[0].Bytes(row)) == 0 {
				return errUnreadable
			}
			return nil
		}))}
		s, guard := table.ScanOf(table.Slabs(rng)), expr.Predicate(expr.OpNe, x, empty)
		s.Conditions = []*expr.Expr{guard, expr.Call(fails, types.Bool, x), expr.Bool(true)}
		exectest.Job{Operator: s, Types: table.Types, Workers: workers}.Rows(t).ExpectInOrder(t, table.Passing(guard))
	})
}

// top returns a Top over a scan that applies its sieve.
func top(s *scan.Scan, columns []types.Type, count int, keys ...order.Key) *sort.Top {
	sieve := &exec.Sieve{Used: true, Prefers: exec.Least}
	if keys[0].Descending {
		sieve.Prefers = exec.Greatest
	}
	s.Sieves = []scan.Sieve{{Sieve: sieve, Column: keys[0].Column}}
	in := exec.Input{Operator: s, Types: columns}
	for _, c := range s.Columns {
		in.Layout = append(in.Layout, c.ID)
	}
	return &sort.Top{Input: in, Keys: keys, Count: count, Sieve: sieve}
}

func TestTopSievesDropNoWinner(t *testing.T) {
	exectest.Seeds(t, 12, func(t *testing.T, rng *rand.Rand, workers int) {
		table, _ := clusteredTable(rng, 12_000, exectest.Pick(rng, types.Int8, types.Float8))
		slabs := table.Slabs(rng)
		for choice := range 4 {
			keys := []order.Key{{Column: 1 + rng.IntN(2), Descending: choice&1 != 0, NullsFirst: choice&2 != 0}, {Descending: rng.IntN(2) == 0}}
			want := table.Sorted(keys...)
			for _, count := range []int{1, 100, 4000} {
				op := top(table.ScanOf(slabs), table.Types, count, keys...)
				exectest.Job{Operator: op, Types: table.Types, Workers: workers}.Rows(t).ExpectInOrder(t, want[:count])
			}
		}
	})
}

// watched counts the chunks that are fetched and not yet released, and fails the fetch at failAt.
type watched struct {
	segment.Slab
	fetched, held *atomic.Int64
	failAt        int64
}

var errUnreadable = sqlerr.New(sqlerr.DataCorrupted, "a planned fault")

func (w *watched) Chunk(ctx context.Context, ordinal int) ([]byte, func(), error) {
	if w.fetched.Add(1) == w.failAt {
		return nil, nil, errUnreadable
	}
	w.held.Add(1)
	data, _, err := w.Slab.Chunk(ctx, ordinal)
	return data, func() { w.held.Add(-1) }, err
}

// ascending has three slabs of five zones, in which one column of type t counts the rows.
func ascending(t types.Type) (*exectest.Table, []segment.Slab) {
	const slabRows = 5 * encoding.ZoneRows
	var slabs []segment.Slab
	for from := 0; from < 3*slabRows; from += slabRows {
		v := vector.New(t, slabRows)
		for row := range slabRows {
			v.Set(row, numbered(t, from+row))
		}
		slabs = append(slabs, new(segment.Encoder).EncodeSlab(&vector.Batch{Columns: []*vector.Vector{v}, Len: slabRows}))
	}
	return &exectest.Table{Types: []types.Type{t}}, slabs
}

func numbered(t types.Type, n int) types.Value {
	if t == types.Float8 {
		return types.FloatValue(float64(n))
	}
	return types.IntValue(int64(n))
}

func watch(slabs []segment.Slab, failAt int64) (_ []segment.Slab, fetched, held *atomic.Int64) {
	fetched, held, slabs = new(atomic.Int64), new(atomic.Int64), slices.Clone(slabs)
	for i, slab := range slabs {
		slabs[i] = &watched{slab, fetched, held, failAt}
	}
	return slabs, fetched, held
}

func TestStatisticsAndZonesSkipAllThatTheyCan(t *testing.T) {
	for _, columnType := range []types.Type{types.Int8, types.Float8} {
		table, slabs := ascending(columnType)
		for _, workers := range []int{1, 2, 7} {
			counted, fetched, _ := watch(slabs, 0)
			s, wanted := table.ScanOf(counted), numbered(columnType, 7*encoding.ZoneRows)
			s.Conditions = []*expr.Expr{expr.Predicate(expr.OpEq, expr.Column(0, columnType), expr.Const(columnType, wanted))}
			exectest.Job{Operator: s, Types: table.Types, Workers: workers}.Rows(t).ExpectInOrder(t, []exectest.Row{{wanted}})
			if s.Blocks.Load() != 15 || s.Skipped.Load() != 14 || fetched.Load() > int64(min(workers, 2)) {
				t.Errorf("%v on %d workers: skipped %d blocks of %d, and fetched %d chunks", columnType, workers, s.Skipped.Load(), s.Blocks.Load(), fetched.Load())
			}
		}
	}
}

func TestTopReadsOnlyTheBestSlab(t *testing.T) {
	for _, columnType := range []types.Type{types.Int8, types.Float8} {
		table, slabs := ascending(columnType)
		for descending, best := range map[bool]int{false: 0, true: 15*encoding.ZoneRows - 1} {
			counted, fetched, _ := watch(slabs, 0)
			op := top(table.ScanOf(counted), table.Types, 1, order.Key{Descending: descending, NullsFirst: descending})
			exectest.Job{Operator: op, Types: table.Types, Workers: 1}.Rows(t).ExpectInOrder(t, []exectest.Row{{numbered(columnType, best)}})
			if fetched.Load() != 1 {
				t.Errorf("%v, descending %v: fetched %d chunks", columnType, descending, fetched.Load())
			}
		}
	}
}

func TestChunksAreReleasedHoweverAScanEnds(t *testing.T) {
	table, slabs := ascending(types.Int8)
	for _, workers := range []int{1, 2, 7} {
		for failAt := range int64(4) {
			counted, _, held := watch(slabs, failAt)
			err := exectest.Job{Operator: table.ScanOf(counted), Types: table.Types, Workers: workers}.Run(t.Context(), t, func(*vector.Batch) {})
			if errors.Is(err, errUnreadable) != (failAt > 0) || held.Load() != 0 {
				t.Errorf("failing fetch %d on %d workers: got %v, with %d chunks held", failAt, workers, err, held.Load())
			}
		}
		counted, _, held := watch(slabs, 0)
		exectest.Disturb(t, func() exectest.Job {
			return exectest.Job{Operator: table.ScanOf(counted), Types: table.Types, Workers: workers}
		})
		if held.Load() != 0 {
			t.Errorf("%d chunks are held", held.Load())
		}
	}
}

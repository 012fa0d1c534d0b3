package aggregate

import (
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// judge groups rows with a map, and folds each group's values one by one.
func judge(table *exectest.Table, a *Aggregate) (result []exectest.Row) {
	var columns []int
	for _, k := range a.Keys {
		columns = append(columns, k.Column)
	}
	groups := map[string][]exectest.Row{}
	if len(a.Keys) == 0 {
		groups[""] = nil
	}
	for _, row := range table.Rows {
		key := table.Key(row, columns...)
		groups[key] = append(groups[key], row)
	}
	for _, rows := range groups {
		out := make(exectest.Row, 0, len(columns)+len(a.Folds))
		for _, column := range columns {
			out = append(out, rows[0][column])
		}
		for _, f := range a.Folds {
			out = append(out, judgeFold(f, rows))
		}
		result = append(result, out)
	}
	return result
}

func judgeFold(f Fold, rows []exectest.Row) types.Value {
	if f.Func == function.CountRows {
		return types.IntValue(int64(len(rows)))
	}
	t, seen := f.Arg.Type, map[types.Value]bool{}
	var values []types.Value
	for _, row := range rows {
		if v := row[f.Arg.Column]; !v.Null && !f.Distinct {
			values = append(values, v)
		} else if plain := exectest.Plain(t, v); !v.Null && !seen[plain] {
			values, seen[plain] = append(values, v), true
		}
	}
	compare := func(a, b types.Value) int { return exectest.Compare(t, exectest.Plain(t, a), exectest.Plain(t, b)) }
	switch {
	case f.Func == function.Count:
		return types.IntValue(int64(len(values)))
	case values == nil:
		return types.Null
	case f.Func == function.Min:
		return slices.MinFunc(values, compare)
	case f.Func == function.Max:
		return slices.MaxFunc(values, compare)
	}
	var float float64 // The terms are quarters with few digits, so any order gives the same sum.
	var sum types.Int128
	for _, v := range values {
		if float += v.Float(); t == exectest.Wide {
			sum = sum.Add(v.Wide())
		} else {
			sum = sum.Add(types.Widen(exectest.Plain(t, v).Word))
		}
	}
	switch t {
	case types.Float8:
		return types.FloatValue(float)
	case types.Int8, exectest.Wide:
		return types.WideValue(sum)
	}
	return exectest.Spell(rand.New(rand.NewPCG(0, 0)), t, int64(sum.Lo))
}

// describe makes true promises about a column, though not always all that it could.
func describe(rng *rand.Rand, table *exectest.Table, column int, c exectest.Column) Operand {
	o := Operand{Column: column, Type: c.Type, Distinct: exectest.Pick(rng, 1, float64(c.Distinct), float64(c.Distinct), 1e9)}
	o.Nullable = rng.IntN(4) == 0 || slices.ContainsFunc(table.Rows, func(row exectest.Row) bool { return row[column].Null })
	if o.Bounded = c.Type.Layout() == types.LayoutInt64 && rng.IntN(4) > 0; o.Bounded {
		o.Lo, o.Hi = c.From, c.From+c.Step*int64(c.Distinct-1)
	}
	return o
}

func randomFold(rng *rand.Rand, arg Operand) Fold {
	f := Fold{Func: exectest.Pick(rng, function.CountRows, function.Count, function.Sum, function.Sum, function.Min, function.Max), Arg: arg}
	if f.Func == function.Sum && arg.Type.IsString() {
		f.Func = function.Min
	}
	f.Distinct, f.Result = f.Func != function.CountRows && rng.IntN(5) == 0, f.Func.Result(arg.Type)
	return f
}

func newJob(a *Aggregate, workers int) exectest.Job {
	job := exectest.Job{Operator: a, Workers: workers}
	for _, k := range a.Keys {
		job.Types = append(job.Types, k.Type)
	}
	for _, f := range a.Folds {
		job.Types = append(job.Types, f.Result)
	}
	return job
}

// randomAggregate groups n rows by the given keys, with a few folds of any types.
func randomAggregate(rng *rand.Rand, n int, keys ...exectest.Column) (*exectest.Table, *Aggregate) {
	columns := slices.Clone(keys)
	for range 1 + rng.IntN(3) {
		columns = append(columns, exectest.RandomColumn(rng, exectest.Pick(rng, exectest.Types...), 50))
	}
	table := exectest.NewTable(rng, n, columns...)
	a := &Aggregate{Input: table.Input(rng, 0), Rows: exectest.Pick(rng, 1, float64(n), 1e7), Groups: exectest.Pick(rng, 1, float64(n), 1e6)}
	for i, c := range columns {
		if o := describe(rng, table, i, c); i < len(keys) {
			a.Keys = append(a.Keys, o)
		} else {
			a.Folds = append(a.Folds, randomFold(rng, o), randomFold(rng, o))
		}
	}
	return table, a
}

func randomKeys(rng *rand.Rand, count, maxDistinct int) (keys []exectest.Column) {
	for range count {
		keys = append(keys, exectest.RandomColumn(rng, exectest.Pick(rng, exectest.Pick(rng, exectest.Types...), types.Int8, types.Text), maxDistinct))
	}
	return keys
}

// setLimit changes a limit until the test ends.
func setLimit(t *testing.T, limit *int, value int) {
	old := *limit
	*limit = value
	t.Cleanup(func() { *limit = old })
}

// shrinkTables makes thousands of rows take the paths of millions.
func shrinkTables(t *testing.T) {
	setLimit(t, &shareGroups, 500)
	setLimit(t, &skippedGroups, 100)
	setLimit(t, &skippedTables, 2)
	setLimit(t, &mergeGroups, 64)
	setLimit(t, &looseGroups, 1000)
}

func TestGroupsAgreeWithJudge(t *testing.T) {
	exectest.Seeds(t, 240, func(t *testing.T, rng *rand.Rand, workers int) {
		table, a := randomAggregate(rng, exectest.Pick(rng, 0, 1, 100, 3000, 3000), randomKeys(rng, rng.IntN(4), 300)...)
		if len(a.Keys) > 0 && rng.IntN(8) == 0 {
			a.Folds = nil
		}
		newJob(a, workers).Rows(t).Expect(t, judge(table, a))
	})
}

func TestGroupsThatOutgrowTheirTables(t *testing.T) {
	shrinkTables(t)
	exectest.Seeds(t, 18, func(t *testing.T, rng *rand.Rand, workers int) {
		many := exectest.Column{Type: exectest.Pick(rng, exectest.Types...), Step: 1 << 20, Distinct: exectest.Pick(rng, 600, 2000, 100_000), NullShare: 0.01}
		table, a := randomAggregate(rng, 10_000, append(randomKeys(rng, rng.IntN(2), 2), many)...)
		newJob(a, workers).Rows(t).Expect(t, judge(table, a))
	})
}

func TestDirectGroupsOverSeveralMorsels(t *testing.T) {
	exectest.Seeds(t, 6, func(t *testing.T, rng *rand.Rand, workers int) {
		table, a := randomAggregate(rng, 20_000, exectest.Column{Type: types.Int8, From: -5, Step: 1, Distinct: 150_000, NullShare: 0.01})
		a.Rows, a.Keys[0].Bounded, a.Keys[0].Bounds = 1e7, true, keytable.Bounds{Lo: -5, Hi: 150_000, Nullable: true}
		newJob(a, workers).Rows(t).Expect(t, judge(table, a))
	})
}

func TestRunsOfASortedKey(t *testing.T) {
	shrinkTables(t)
	exectest.Seeds(t, 24, func(t *testing.T, rng *rand.Rand, workers int) {
		key := exectest.RandomColumn(rng, types.Int8, 20_000)
		key.NullShare = 0
		table, a := randomAggregate(rng, 10_000, key)
		slices.SortFunc(table.Rows, func(a, b exectest.Row) int { return exectest.Compare(types.Int8, a[0], b[0]) })
		a.Input, a.Groups, a.Keys[0].Sorted = table.Input(rng, 0), minRunGroups, true
		for i := range a.Folds {
			a.Folds[i].Distinct = a.Folds[i].Distinct && workers == 7
		}
		newJob(a, workers).Rows(t).Expect(t, judge(table, a))
	})
}

// foldOf folds a list of values, without keys.
func foldOf(t *testing.T, rng *rand.Rand, workers int, f function.Aggregate, arg types.Type, values []types.Value) (result types.Value, err error) {
	table := &exectest.Table{Types: []types.Type{arg}}
	for _, v := range values {
		table.Rows = append(table.Rows, exectest.Row{v})
	}
	a := &Aggregate{Input: table.Input(rng, 0), Folds: []Fold{{Func: f, Arg: Operand{Type: arg}, Result: f.Result(arg)}}}
	err = newJob(a, workers).Run(t.Context(), t, func(b *vector.Batch) { result = b.Columns[0].Value(0) })
	return result, err
}

func TestSumsAtTheEndsOfTheirTypes(t *testing.T) {
	exectest.Seeds(t, 3, func(t *testing.T, rng *rand.Rand, workers int) {
		for arg, term := range map[types.Type]types.Value{
			types.Float8: types.FloatValue(math.MaxFloat64 / 9000), types.Float4: types.FloatValue(math.MaxFloat32), types.Int4: types.IntValue(1 << 50),
		} {
			if _, err := foldOf(t, rng, workers, function.Sum, arg, slices.Repeat([]types.Value{term}, 10_000)); !sqlerr.Is(err, sqlerr.NumericValueOutOfRange) {
				t.Errorf("a sum of %v that overflows gave %v", arg, err)
			}
		}
	})
}

func TestSumsOfNumericsOutgrowTwoWords(t *testing.T) {
	exectest.Seeds(t, 3, func(t *testing.T, rng *rand.Rand, workers int) {
		env, arg, nines := types.DefaultEnv(), types.NumericOf(38, 2), strings.Repeat("9", 36)
		term, err := codec.Parse(arg, nines+".99", env)
		if err != nil {
			t.Fatal(err)
		}
		got, err := foldOf(t, rng, workers, function.Sum, arg, slices.Repeat([]types.Value{term}, 10_000))
		if err != nil {
			t.Fatal(err)
		}
		if text := codec.Format(types.Numeric, got, env); text != nines+"9900.00" {
			t.Errorf("got %s", text)
		}
	})
}

func TestDevianceLosesNoDigitsToALargeMean(t *testing.T) {
	exectest.Seeds(t, 3, func(t *testing.T, rng *rand.Rand, workers int) {
		values := slices.Repeat([]types.Value{types.FloatValue(1e9 + 1), types.FloatValue(1e9 - 1)}, 10_000)
		if got, err := foldOf(t, rng, workers, function.Deviance, types.Float8, values); err != nil || math.Abs(got.Float()-20_000) > 1e-3 {
			t.Errorf("got %v, %v", got.Float(), err)
		}
	})
}

func TestMemoryGrowsWithGroupsAndNotWithRows(t *testing.T) {
	shrinkTables(t)
	const groups, rounds = 4000, 250
	rng := rand.New(rand.NewPCG(1, 0))
	table := exectest.NewTable(rng, groups, exectest.Column{Type: types.Int8, Distinct: 1}).Number(0)
	in := exec.Input{Operator: &exectest.Source{Batches: slices.Repeat([]*vector.Batch{table.Batch(0, 2000), table.Batch(2000, groups)}, rounds)}}
	job := newJob(&Aggregate{Input: in, Keys: []Operand{{Type: types.Int8}}, Folds: []Fold{{Func: function.CountRows, Result: types.Int8}}}, 2)
	job.MemoryBytes = 4 << 20 // a quarter of what the rows take
	var want []exectest.Row
	for _, row := range table.Rows {
		want = append(want, exectest.Row{row[0], types.IntValue(rounds)})
	}
	job.Rows(t).Expect(t, want)
}

func TestBrokenPromisesAreErrors(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 0))
	table := exectest.NewTable(rng, 5000, exectest.Column{Type: types.Int8, Step: 1, Distinct: 100, NullShare: 0.1})
	for name, key := range map[string]Operand{
		"not null": {},
		"bounds":   {Bounded: true, Bounds: keytable.Bounds{Hi: 50, Nullable: true}},
		"sorted":   {Sorted: true, Bounds: keytable.Bounds{Nullable: true}},
	} {
		key.Type = types.Int8
		job := newJob(&Aggregate{Input: table.Input(rng, 0), Keys: []Operand{key}, Groups: minRunGroups}, 1)
		if err := job.Run(t.Context(), t, func(*vector.Batch) {}); !sqlerr.Is(err, sqlerr.Internal) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestFailuresLeaveNoMemoryInUse(t *testing.T) {
	shrinkTables(t)
	exectest.Seeds(t, 6, func(t *testing.T, rng *rand.Rand, workers int) {
		_, a := randomAggregate(rng, 6000, randomKeys(rng, 2, 2000)...)
		exectest.Disturb(t, func() exectest.Job { return newJob(a, workers) }, a.Input)
	})
}

package expr_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func randomRows(rng *rand.Rand, rows int) (*exectest.Table, *exectest.Exprs) {
	columns := []exectest.Column{{Type: types.Bool, Step: 1, Distinct: 2, NullShare: 0.2}}
	for range 3 {
		columns = append(columns, exectest.RandomColumn(rng, exectest.Pick(rng, exectest.Types...), 20))
	}
	return exectest.NewTable(rng, rows, columns...), &exectest.Exprs{Rand: rng, Columns: columns}
}

// project returns a job that computes expressions over a table.
func project(rng *rand.Rand, table *exectest.Table, exprs ...*expr.Expr) exectest.Job {
	job := exectest.Job{Operator: &exec.Project{Input: table.Input(rng, 0), Exprs: exprs}, Workers: 1}
	for _, e := range exprs {
		job.Types = append(job.Types, e.Type)
	}
	return job
}

func TestValuesAndConditionsAgreeWithJudge(t *testing.T) {
	exectest.Seeds(t, 200, func(t *testing.T, rng *rand.Rand, workers int) {
		table, g := randomRows(rng, exectest.Pick(rng, 100, 100, 900))
		exprs := []*expr.Expr{g.Condition(3), g.Value(1, 2), g.Condition(2), g.Value(2, 1)}
		got := project(rng, table, exprs...).Rows(t)
		for i, row := range table.Rows {
			for column, e := range exprs {
				if want := exectest.Eval(e, row); exectest.Plain(e.Type, got.Rows[i][column]) != want {
					t.Fatalf("row %d of expression %d is %+v, want %+v", i, column, got.Rows[i][column], want)
				}
			}
		}
		filter := &exec.Filter{Input: table.Input(rng, 0), Condition: exprs[0], Output: exectest.Positions(len(table.Types))}
		exectest.Job{Operator: filter, Types: table.Types, Workers: workers}.Rows(t).ExpectInOrder(t, table.Passing(exprs[0]))
	})
}

func TestPropertiesOfConditionsHold(t *testing.T) {
	exectest.Seeds(t, 500, func(t *testing.T, rng *rand.Rand, _ int) {
		table, g := randomRows(rng, 50)
		e := g.Condition(rng.IntN(3))
		lo, hi := e.ColumnBounds()
		for _, row := range table.Passing(e) {
			if e.RejectsNulls(func(id expr.ColumnID) bool { return row[id].Null }) {
				t.Fatalf("%v passes, though its NULLs are rejected", row)
			}
			for op, bound := range map[expr.Op]types.Value{expr.OpGe: lo, expr.OpLe: hi} {
				if !bound.Null && exectest.Eval(expr.Predicate(op, e.Args[0], expr.Const(e.Args[0].Type, bound)), row) != types.BoolValue(true) {
					t.Fatalf("%v passes outside the bounds %v and %v", row, lo, hi)
				}
			}
		}
	})
}

// rowFunc is a function of one argument that is computed a row at a time.
func rowFunc(f function.Func, compute func(types.Value) (types.Value, error)) *function.Func {
	f.Name, f.Kernel = "f", function.Stateless(function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		value, err := compute(args[0].Value(row))
		out.Set(row, value)
		return err
	}))
	return &f
}

func TestGuardedRowsAndUnusedEntriesRaiseNoErrors(t *testing.T) {
	exectest.Seeds(t, 60, func(t *testing.T, rng *rand.Rand, _ int) {
		table := exectest.NewTable(rng, 3000, exectest.Column{Type: types.Int8, Step: 1, Distinct: 9, NullShare: exectest.Pick(rng, 0, 0.1)})
		x, zero, null := expr.Column(0, types.Int8), expr.Const(types.Int8, types.IntValue(0)), expr.Const(types.Int8, types.Null)
		// The function returns its argument, but fails for zero and gives NULL for one.
		call := expr.Call(rowFunc(function.Func{CalledOnNull: rng.IntN(2) == 0}, func(v types.Value) (types.Value, error) {
			if v == zero.Value {
				return v, sqlerr.New(sqlerr.DivisionByZero, "a zero")
			}
			return types.Value{Word: v.Word, Null: v.Null || v.Word == 1}, nil
		}), types.Int8, x)
		isZero := expr.Predicate(expr.OpEq, x, zero)
		choose := func(args ...*expr.Expr) *expr.Expr { return &expr.Expr{Op: expr.OpCase, Type: types.Int8, Args: args} }
		guarded := func(f *expr.Expr) []*expr.Expr {
			positive := expr.Predicate(expr.OpGt, f, zero)
			return []*expr.Expr{
				choose(isZero, x, f), choose(expr.Not(isZero), f, x), choose(isZero, x, positive, f, zero), expr.Or(isZero, positive), expr.And(expr.Not(isZero), positive),
				{Op: expr.OpCoalesce, Type: types.Int8, Args: []*expr.Expr{choose(isZero, x, null), f}},
			}
		}
		meaning := choose(expr.Predicate(expr.OpEq, x, expr.Const(types.Int8, types.IntValue(1))), null, x)
		want := make([]exectest.Row, len(table.Rows))
		for _, e := range guarded(meaning) {
			for i, row := range table.Rows {
				want[i] = append(want[i], exectest.Eval(e, row))
			}
		}
		project(rng, table, guarded(call)...).Rows(t).ExpectInOrder(t, want)
		if err := project(rng, table, append(guarded(call), call)...).Run(t.Context(), t, func(*vector.Batch) {}); !sqlerr.Is(err, sqlerr.DivisionByZero) {
			t.Errorf("without a guard: %v", err)
		}
	})
}

func TestASharedVolatileCallRunsOnceForEachRow(t *testing.T) {
	rng, calls := rand.New(rand.NewPCG(1, 0)), int64(0)
	table := exectest.NewTable(rng, 5000, exectest.Column{Type: types.Text, Step: 1, Distinct: 3})
	next := expr.Call(rowFunc(function.Func{Volatile: true}, func(types.Value) (types.Value, error) {
		calls++
		return types.IntValue(calls), nil
	}), types.Int8, expr.Column(0, types.Text))
	passed := project(rng, table, expr.And(expr.Predicate(expr.OpGe, next, next), expr.Predicate(expr.OpLe, next, next))).Rows(t).Passing(expr.Column(0, types.Bool))
	if len(passed) != 5000 || calls != 5000 {
		t.Errorf("%d rows passed, after %d calls", len(passed), calls)
	}
}

func TestSharedNodesCostTheirSizeOrAreRefused(t *testing.T) {
	doubled := func() *expr.Expr {
		e := expr.Column(0, types.Bool)
		for range 100 {
			e = expr.Or(e, e)
		}
		return e
	}
	e, nodes := doubled(), 0
	e.Rewrite(func(e *expr.Expr) *expr.Expr { return e.WithArgs(e.Args...) }).Walk(func(*expr.Expr) { nodes++ })
	text := e.Format(func(expr.ColumnID) string { return "x" }, types.DefaultEnv())
	if nodes != 102 || !expr.Equal(e, doubled()) || !e.RejectsNulls(func(expr.ColumnID) bool { return true }) || !strings.HasSuffix(text, "...") {
		t.Errorf("walked %d nodes of %.50s", nodes, text)
	}
	rng := rand.New(rand.NewPCG(1, 0))
	table := exectest.NewTable(rng, 1, exectest.Column{Type: types.Bool, Distinct: 1})
	if err := project(rng, table, e).Run(t.Context(), t, func(*vector.Batch) {}); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
		t.Errorf("got %v", err)
	}
}

package exectest

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Job is an operator and what it runs with.
type Job struct {
	Operator exec.Operator
	Types    []types.Type
	Workers  int
	// MemoryBytes is the budget, or zero for plenty.
	MemoryBytes int64
}

// Rows runs a job that must succeed.
func (j Job) Rows(t testing.TB) *Table {
	t.Helper()
	result := &Table{Types: j.Types}
	if err := j.Run(t.Context(), t, result.Add); err != nil {
		t.Fatal(err)
	}
	return result
}

// Run fails the test if a batch breaks the rules of package vector, or if memory is left in use.
func (j Job) Run(ctx context.Context, t testing.TB, emit func(*vector.Batch)) error {
	t.Helper()
	if j.MemoryBytes == 0 {
		j.MemoryBytes = 1 << 30
	}
	pool, err := memory.NewPool(j.MemoryBytes)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = pool.Close() }()
	// Fresh pages are zero, which would hide a read of what was never written.
	if dirty, err := pool.Alloc(int(min(j.MemoryBytes, 1<<20))); err == nil {
		memory.Fill(dirty, 0xa5)
		pool.Free(dirty)
	}
	q := &exec.Query{Context: ctx, Env: types.DefaultEnv(), Pool: pool, Workers: j.Workers}
	err = q.Run(exec.Input{Operator: checked{j}, Types: j.Types}, func(b *vector.Batch) error { emit(b); return nil })
	if used := pool.Used(); used != 0 {
		t.Errorf("%d bytes are in use after a run that ended with %v", used, err)
	}
	return err
}

// checked looks at batches as the operator pushes them, before any is copied.
type checked struct{ Job }

func (c checked) Run(q *exec.Query, out exec.Sink) {
	c.Operator.Run(q, func(w *exec.Worker) exec.Consumer {
		push := out(w)
		return func(b *vector.Batch) {
			if b.Len < 1 || b.Len > vector.BatchRows || len(b.Columns) != len(c.Types) {
				exec.Must(fmt.Errorf("a batch has %d rows of %d columns", b.Len, len(b.Columns)))
			}
			for i, v := range b.Columns {
				exec.Must(CheckVector(v, c.Types[i], b.Len))
			}
			push(b)
		}
	})
}

// CheckVector says which invariant of a vector of n rows is broken, if any.
func CheckVector(v *vector.Vector, t types.Type, n int) error {
	switch {
	case v.Type != t || v.Len != n:
		return fmt.Errorf("a vector has %d rows of %v, want %d of %v", v.Len, v.Type, n, t)
	case v.Nulls != nil && (len(v.Nulls) != vector.MaskWords(n) || n&63 != 0 && v.Nulls[n>>6]>>(n&63) != 0):
		return errors.New("a vector's NULLs do not end with its rows")
	case v.Dict != nil && (v.Dict.Dict != nil || v.Dict.Len == 0 || v.Dict.Nulls.Any() || len(v.Codes) != n):
		return errors.New("a dictionary is nested, empty or has NULLs, or codes are missing")
	case v.Dict == nil && len(v.Words) != n*t.Words():
		return errors.New("a vector's words do not end with its rows")
	}
	for row := range n {
		switch {
		case v.Dict != nil:
			if int(v.Codes[row]) >= v.Dict.Len {
				return errors.New("a code is past its dictionary")
			}
		case t.Layout() == types.LayoutBytes && v.Spans()[row].Offset()+v.Spans()[row].Len() > len(v.Data):
			return errors.New("a span is past its data")
		case v.Const && v.Value(row) != v.Value(0):
			return errors.New("a constant vector has two values")
		}
	}
	return nil
}

// Disturb makes jobs fail in each way at several points: by an error or a cancellation in one of
// their sources or in their consumer, and under ever larger budgets until one is enough. Each must
// end with the right error, and free its memory. The sources must have several batches.
func Disturb(t *testing.T, newJob func() Job, sources ...exec.Input) {
	t.Helper()
	fault := sqlerr.New(sqlerr.DivisionByZero, "a planned fault")
	ignore := func(*vector.Batch) {}
	if err := newJob().Run(t.Context(), t, func(*vector.Batch) { panic(fault) }); !errors.Is(err, fault) {
		t.Errorf("a fault in the consumer gave %v", err)
	}
	for _, in := range sources {
		s := in.Operator.(*Source)
		for _, at := range []int{0, len(s.Batches) / 2, len(s.Batches) - 1} {
			s.Before = func(batch int) {
				if batch == at {
					panic(fault)
				}
			}
			if err := newJob().Run(t.Context(), t, ignore); !errors.Is(err, fault) {
				t.Errorf("a fault at batch %d gave %v", at, err)
			}
		}
		s.Before = nil
		ctx, cancel := context.WithCancel(t.Context())
		s.cancel = cancel
		if err := newJob().Run(ctx, t, ignore); !sqlerr.Is(err, sqlerr.QueryCanceled) {
			t.Errorf("cancelling gave %v", err)
		}
		s.cancel = nil
		cancel()
	}
	for budget := int64(1024); ; budget *= 3 {
		job := newJob()
		job.MemoryBytes = budget
		if err := job.Run(t.Context(), t, ignore); err == nil && budget > 1024 {
			return
		} else if !sqlerr.Is(err, sqlerr.OutOfMemory) {
			t.Fatalf("a budget of %d bytes gave %v", budget, err)
		}
	}
}

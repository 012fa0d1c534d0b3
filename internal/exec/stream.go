package exec

import (
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

// Project computes a list of expressions.
type Project struct {
	Input Input
	Exprs []*expr.Expr
}

// Run implements Operator.
func (p *Project) Run(q *Query, out Sink) {
	p.Input.Run(q, func(w *Worker) Consumer {
		push, ev := out(w), w.Evaluator(p.Input.Layout)
		values := ev.Values(p.Exprs)
		result := &vector.Batch{Columns: make([]*vector.Vector, len(values))}
		return func(b *vector.Batch) {
			ev.Load(b)
			for i, v := range values {
				result.Columns[i] = v.Eval()
			}
			result.Len = b.Len
			push(result)
		}
	})
}

// Filter returns the input's columns at Output, for the rows where Condition is true.
type Filter struct {
	Input     Input
	Condition *expr.Expr
	Output    []int
}

// Run implements Operator.
func (f *Filter) Run(q *Query, out Sink) {
	f.Input.Run(q, func(w *Worker) Consumer {
		push, ev := Kept(w, len(f.Output), out(w)), w.Evaluator(f.Input.Layout)
		condition := ev.Condition(f.Condition)
		var keep vector.Mask
		var wanted vector.Batch
		return func(b *vector.Batch) {
			ev.Load(b)
			keep = keep.All(b.Len)
			condition(keep, nil)
			wanted.Pick(b, f.Output)
			push(&wanted, keep)
		}
	})
}

// Kept returns a function that pushes the rows of a batch that a mask keeps.
func Kept(w *Worker, columns int, push Consumer) func(b *vector.Batch, keep vector.Mask) {
	kept := w.Batch(columns)
	return func(b *vector.Batch, keep vector.Mask) {
		switch count := keep.Count(); count {
		case 0:
		case b.Len:
			push(b)
		default:
			kept.Compress(b, keep, count)
			push(kept)
		}
	}
}

// Union returns the rows of each input in turn.
type Union struct{ Inputs []Input }

// Run implements Operator.
func (u *Union) Run(q *Query, out Sink) {
	for _, in := range u.Inputs {
		in.Run(q, out)
	}
}

// Limit skips Offset rows and returns the next Count, or all if that is negative.
type Limit struct {
	Input         Input
	Offset, Count int64
}

// Run implements Operator.
func (l *Limit) Run(q *Query, out Sink) {
	if l.Count == 0 {
		return
	}
	// The rows leave as one morsel, whichever of the input's workers has the turn.
	q.Parallel(1, func(w *Worker) func(int) {
		return func(int) { Must(l.take(q, w, out(w))) }
	})
}

func (l *Limit) take(q *Query, w *Worker, push Consumer) (err error) {
	enough := sqlerr.New(sqlerr.Internal, "the limit is reached")
	defer func() {
		if err == error(enough) { //nolint:errorlint // Only this very value stops this limit.
			err = nil
		}
	}()
	defer sqlerr.Recover(&err)
	skip, wanted, part := l.Offset, l.Count, w.Batch(len(l.Input.Types))
	l.Input.Run(q, InOrder(l.Input.Types, func(b *vector.Batch) {
		from, to := min(skip, int64(b.Len)), int64(b.Len)
		skip -= from
		if l.Count > 0 {
			to = from + min(to-from, wanted)
			wanted -= to - from
		}
		if from < to {
			part.Slice(b, int(from), int(to))
			push(part)
		}
		if wanted == 0 {
			panic(enough)
		}
	}))
	return nil
}

package sort

import (
	"math"
	"sync"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Top returns the first Count rows of its input in order. Each worker keeps its best rows, and
// lets in only those that come before the last of them.
type Top struct {
	Input exec.Input
	Keys  []order.Key
	Count int
	// Sieve, if it is used, is told which values of the first key can still get in.
	Sieve *exec.Sieve

	mu sync.Mutex // orders updates of the sieve
}

// Run implements exec.Operator.
func (t *Top) Run(q *exec.Query, out exec.Sink) {
	arena := q.Pool.NewArena()
	defer arena.Close()
	leaders := make([]*leaders, q.Workers)
	for id := range leaders {
		leaders[id] = newLeaders(t, q, arena)
	}
	t.Input.Run(q, func(w *exec.Worker) exec.Consumer {
		l := leaders[w.ID]
		admit := exec.Kept(w, len(t.Input.Types), l.add)
		var keep vector.Mask
		return func(b *vector.Batch) {
			if keep = keep.All(b.Len); l.beatsLast != nil {
				l.ev.Load(b)
				l.beatsLast(keep, nil)
			}
			admit(b, keep)
		}
	})
	var parts []*vector.Batch
	for _, l := range leaders {
		parts = append(parts, l.rows)
	}
	emitSorted(q, exec.Concat(q, parts), t.Keys, t.Count, arena, out)
}

// leaders is one worker's candidates.
type leaders struct {
	top   *Top
	query *exec.Query
	arena *memory.Arena

	rows, spare, picked *vector.Batch
	// trimAt is the number of candidates at which the losers are dropped.
	trimAt    int
	ev        *expr.Evaluator
	beatsLast expr.Condition
}

func newLeaders(t *Top, q *exec.Query, arena *memory.Arena) *leaders {
	batch := func() *vector.Batch { return vector.NewBatch(arena, t.Input.Types) }
	return &leaders{top: t, query: q, arena: arena, rows: batch(), spare: batch(), picked: batch(), trimAt: 2 * t.Count}
}

func (l *leaders) add(b *vector.Batch) {
	if l.rows.Append(b); l.rows.Len < l.trimAt {
		return
	}
	t := l.top
	sorted := order.Rows(l.arena, l.rows, t.Keys)
	l.picked.Gather(l.rows, sorted[:t.Count])
	l.spare.Reset()
	l.spare.Append(l.picked)
	l.rows, l.spare = l.spare, l.rows
	memory.Free(l.arena, sorted)

	const minTrimRows = 256 // enough to repay compiling a new condition
	l.trimAt = 2*t.Count + minTrimRows
	l.ev = expr.NewEvaluator(l.query.Env, nil, t.Input.Layout)
	l.beatsLast = l.ev.Condition(t.before(l.rows, t.Count-1))
	if t.Sieve.Used {
		first := l.rows.Columns[t.Keys[0].Column]
		t.tighten(key.Value(first.Type, first.Value(t.Count-1)))
	}
}

// before is the condition that a row sorts before the given one.
func (t *Top) before(b *vector.Batch, row int) *expr.Expr {
	var condition *expr.Expr
	for i := len(t.Keys) - 1; i >= 0; i-- {
		k := t.Keys[i]
		column := expr.Column(t.Input.Layout[k.Column], t.Input.Types[k.Column])
		bound := expr.Const(column.Type, b.Columns[k.Column].Value(row))
		isNull := expr.Predicate(expr.OpIsNull, column)
		op := expr.OpLt
		if k.Descending {
			op = expr.OpGt
		}
		earlier, tied := expr.Predicate(op, column, bound), expr.Predicate(expr.OpEq, column, bound)
		switch {
		case bound.Value.Null && k.NullsFirst:
			earlier, tied = expr.Bool(false), isNull
		case bound.Value.Null:
			earlier, tied = expr.Not(isNull), isNull
		case k.NullsFirst:
			earlier = expr.Or(earlier, isNull)
		}
		if i == len(t.Keys)-1 {
			condition = earlier
		} else {
			condition = expr.Or(earlier, expr.And(tied, condition))
		}
	}
	return condition
}

// tighten tells the scans that no row after one with this first key can get in.
func (t *Top) tighten(last types.Value) {
	if last.Null {
		return
	}
	m := &exec.Mesh{Lo: math.MinInt64, Hi: last.Word, KeepNulls: t.Keys[0].NullsFirst}
	if t.Keys[0].Descending {
		m.Lo, m.Hi = last.Word, math.MaxInt64
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if old := t.Sieve.Mesh(); old == nil || m.Lo > old.Lo || m.Hi < old.Hi {
		t.Sieve.Set(m)
	}
}

// Package aggregate groups rows and folds their values.
//
// Each worker numbers the groups of its rows and keeps, for each fold, an array of states by that
// number. What is known of the keys chooses how groups are numbered:
//
//   - keys within a small range are their own number (direct.go);
//   - a key that arrives in order numbers its runs, which are complete at once (sorted.go);
//   - other keys go through a hash table, which is cut into partitions when it outgrows the
//     cache (hashed.go).
//
// A state reads out as a partial value, which another state can take in. That is how the workers'
// results meet.
package aggregate

import (
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Operand is a column of the input, with what the plan knows of it.
type Operand struct {
	Column int
	Type   types.Type
	// Bounds.Nullable is always a promise; Lo and Hi are if Bounded is set.
	keytable.Bounds
	Bounded bool
	// Sorted promises that a column of layout Int64 ascends in row order, and has no NULLs.
	Sorted bool
	// Distinct estimates the number of different values.
	Distinct float64
}

// Fold is one aggregate call.
type Fold struct {
	Func function.Aggregate
	// Arg means nothing to CountRows.
	Arg      Operand
	Distinct bool
	Result   types.Type
}

// Aggregate returns the keys and then the folds of each group. Without keys it returns one row.
type Aggregate struct {
	Input exec.Input
	Keys  []Operand
	Folds []Fold
	// Rows and Groups are estimates.
	Rows, Groups float64
}

// Run implements exec.Operator.
func (a *Aggregate) Run(q *exec.Query, out exec.Sink) {
	arena := q.Pool.NewArena()
	defer arena.Close()
	main := newGrouping(q, arena, a)

	// DISTINCT folds take their rows from a grouping by the keys and the argument.
	var plain []feed
	var uniques []*unique
	for i, f := range a.Folds {
		if !f.Distinct {
			plain = append(plain, feed{fold: i, column: f.Arg.Column})
			continue
		}
		at := slices.IndexFunc(uniques, func(u *unique) bool { return u.column == f.Arg.Column })
		if at < 0 {
			keys := append(slices.Clone(a.Keys), f.Arg)
			pairs := &Aggregate{Keys: keys, Rows: a.Rows, Groups: min(a.Rows, a.Groups*f.Arg.Distinct)}
			at, uniques = len(uniques), append(uniques, &unique{column: f.Arg.Column, grouping: newGrouping(q, arena, pairs)})
		}
		uniques[at].feeds = append(uniques[at].feeds, feed{fold: i, column: len(a.Keys)})
	}

	a.Input.Run(q, func(w *exec.Worker) exec.Consumer {
		if uniques == nil {
			return main.open(w, main.keys.columns, plain, out)
		}
		var consumers []exec.Consumer
		if plain != nil {
			consumers = append(consumers, main.open(w, main.keys.columns, plain, nil))
		}
		for _, u := range uniques {
			consumers = append(consumers, u.open(w, u.keys.columns, nil, nil))
		}
		return func(b *vector.Batch) {
			for _, consume := range consumers {
				consume(b)
			}
		}
	})
	for _, u := range uniques {
		u.emit(func(w *exec.Worker) exec.Consumer { return main.open(w, sequence[int](len(a.Keys)), u.feeds, nil) })
	}
	main.emit(out)
}

// unique finds the distinct values of one column in each group, for the folds that it feeds.
type unique struct {
	*grouping
	column int
	feeds  []feed
}

func sequence[T int | uint32](n int) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = T(i)
	}
	return s
}

// Package join pairs the rows of two inputs.
//
// The build side is collected and indexed by its keys; the probe side streams past it. One
// operator serves every kind of join, and a join without keys is one whose rows all share a key.
package join

import (
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Rows says which rows of one side a join returns by themselves, beside or instead of pairs.
// The other side's columns are NULL in them.
type Rows uint8

// The choices.
const (
	None Rows = iota
	Unmatched
	Matched
	// Marked is every row, with a last column that says whether it matched.
	Marked
)

// Side is one input of a join.
type Side struct {
	exec.Input
	// Keys and Output are positions in the input.
	Keys, Output []int
	Rows         Rows
}

// Join returns the probe side's output columns and then the build side's.
type Join struct {
	Probe, Build Side
	// Pairs says whether to return the matching pairs.
	Pairs bool
	// Single makes a second match for a probe row an error.
	Single bool
	// NullsMatch says, for each key, whether NULL matches NULL.
	NullsMatch []bool
	// Residual, if not nil, must also be true for a pair to match.
	Residual *expr.Expr

	// Test, if not nil, is a second residual for marking probe rows. Where it is only ever NULL
	// or false, and once NULL, the mark is NULL.
	Test *expr.Expr
	// KeyIsTest says that the equality of the one key is such a test, as it is for IN.
	KeyIsTest bool

	// Sieves has an entry for each key, which is given the build side's values if it is used.
	Sieves []*exec.Sieve
	// Repetitive lists the build side's string columns that have few distinct values.
	Repetitive []int

	// Collective says that other nodes wait for the probe side, which must then always run.
	Collective bool
	// Shared lists sieves that describe the build sides of all nodes.
	Shared []SharedSieve
}

// SharedSieve is given the values that one of the keys has on any node.
type SharedSieve struct {
	Key   int
	Sieve *exec.Sieve
	Pool  KeyPool
}

// KeyPool returns the values that all nodes give it.
type KeyPool interface {
	All(q *exec.Query, own *vector.Vector, arena *memory.Arena) *vector.Vector
}

// Run implements exec.Operator.
func (j *Join) Run(q *exec.Query, out exec.Sink) {
	arena := q.Pool.NewArena()
	defer arena.Close()
	rows := collect(q, j, arena)
	if rows.Len == 0 && !j.Collective && (j.Probe.Rows == None || j.Probe.Rows == Matched) {
		return
	}
	ix := newIndex(q, j, rows, arena)
	matched := make([]vector.Mask, q.Workers)
	j.Probe.Run(q, func(w *exec.Worker) exec.Consumer {
		if j.Build.Rows != None && matched[w.ID] == nil {
			matched[w.ID] = memory.Make[uint64](arena, vector.MaskWords(rows.Len))
		}
		return newProber(j, ix, rows, matched[w.ID], w, out(w)).probe
	})
	if j.Build.Rows != None {
		all := vector.Mask(memory.Make[uint64](arena, vector.MaskWords(rows.Len)))
		for _, m := range matched {
			all.Or(m)
		}
		j.emitBuildRows(q, rows, all, out)
	}
}

func (j *Join) emitBuildRows(q *exec.Query, rows *vector.Batch, matched vector.Mask, out exec.Sink) {
	var wanted vector.Batch
	wanted.Pick(rows, j.Build.Output)
	q.Ranges(rows.Len, func(w *exec.Worker) func(from, to int) {
		lone, part := newLoneRows(w, &j.Build, &j.Probe, false, out(w)), w.Batch(len(wanted.Columns))
		return func(from, to int) {
			part.Slice(&wanted, from, to)
			lone.emit(part, matched[from>>6:vector.MaskWords(to)], nil)
		}
	})
}

// loneRows returns the rows of one side that its Rows asks for.
type loneRows struct {
	rows    Rows
	first   bool // whether the side's columns come first
	padding []types.Type
	push    func(*vector.Batch, vector.Mask)

	nulls  *vector.Batch
	mark   *vector.Vector
	result vector.Batch
	keep   vector.Mask
}

func newLoneRows(w *exec.Worker, side, other *Side, first bool, push exec.Consumer) *loneRows {
	l := &loneRows{rows: side.Rows, first: first, nulls: w.Batch(len(other.Output)), mark: w.Vector()}
	for _, column := range other.Output {
		l.padding = append(l.padding, other.Types[column])
	}
	l.push = exec.Kept(w, len(side.Output), func(b *vector.Batch) {
		for i, t := range l.padding {
			l.nulls.Columns[i].Fill(t, types.Null, b.Len)
		}
		left, right := b.Columns, l.nulls.Columns
		if !l.first {
			left, right = right, left
		}
		l.result.Columns, l.result.Len = append(append(l.result.Columns[:0], left...), right...), b.Len
		if l.rows == Marked {
			l.result.Columns = append(l.result.Columns, l.mark)
		}
		push(&l.result)
	})
	return l
}

// emit takes the side's output columns, the rows that matched, and those whose mark is NULL.
func (l *loneRows) emit(b *vector.Batch, matched, unknown vector.Mask) {
	l.keep = l.keep.All(b.Len)
	switch l.rows {
	case Unmatched:
		l.keep.AndNot(matched)
	case Matched:
		l.keep.And(matched)
	case Marked:
		l.mark.Reset(types.Bool, b.Len)
		kernel.MaskToBools(l.mark.Words, matched)
		if unknown.Any() {
			l.mark.AddNulls(unknown)
			l.mark.Nulls.AndNot(matched)
		}
	}
	l.push(b, l.keep)
}

// reads returns the positions of the columns of a side that the expressions read.
func (s *Side) reads(exprs ...*expr.Expr) (columns []int) {
	for _, e := range exprs {
		if e == nil {
			continue
		}
		e.Walk(func(e *expr.Expr) {
			if i := slices.Index(s.Layout, e.Column); e.Op == expr.OpColumn && i >= 0 && !slices.Contains(columns, i) {
				columns = append(columns, i)
			}
		})
	}
	return columns
}

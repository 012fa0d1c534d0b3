// Package exec runs trees of vectorised operators.
//
// Execution is push-based and morsel-driven. An operator's Run blocks until it has pushed all
// its rows into a Sink. A source cuts its rows into morsels and deals them to workers; each
// worker pushes batches up through its own chain of consumers until one of them keeps the rows,
// as a join's build side or an aggregate does. That operator later becomes a source itself.
//
// Operators fail by a panic with a *sqlerr.Error, which crosses workers and ends at Run.
package exec

import (
	"context"
	"sync/atomic"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Consumer takes one worker's batches. A batch has 1 to vector.BatchRows rows, is valid only
// during the call, and must not be changed.
type Consumer func(b *vector.Batch)

// Sink opens a consumer for a worker. It is called on the worker's goroutine, and again for the
// same Worker.ID if the rows come in several phases, which never overlap.
type Sink func(w *Worker) Consumer

// Operator produces rows. It runs at most once.
type Operator interface {
	Run(q *Query, out Sink)
}

// Input is an operator with the names and types of its columns.
type Input struct {
	Operator
	Layout []expr.ColumnID
	Types  []types.Type
}

// Query is what the operators of one statement share.
type Query struct {
	Context context.Context
	Env     *types.Env
	Pool    *memory.Pool
	// Workers is the most goroutines that work at once.
	Workers  int
	Progress *Progress

	// Arena holds what lives as long as the query.
	Arena    *memory.Arena
	canceled atomic.Bool
}

// Run executes root, and calls emit with its batches one at a time, in row order.
func (q *Query) Run(root Input, emit func(*vector.Batch) error) error {
	return q.Push(root, InOrder(root.Types, func(b *vector.Batch) { Must(emit(b)) }))
}

// Push executes root into a sink.
func (q *Query) Push(root Input, out Sink) (err error) {
	defer sqlerr.Recover(&err)
	q.Arena = q.Pool.NewArena()
	defer q.Arena.Close()
	if q.Progress == nil {
		q.Progress = new(Progress)
	}
	defer context.AfterFunc(q.Context, func() { q.canceled.Store(true) })()
	q.canceled.CompareAndSwap(false, q.Context.Err() != nil)
	root.Run(q, out)
	return nil
}

// Must fails the query if err is not nil.
func Must(err error) {
	if err != nil {
		panic(sqlerr.From(err))
	}
}

// Progress counts the rows that a query's sources have yet to read.
type Progress struct{ total, done atomic.Int64 }

// Expect adds rows to read.
func (p *Progress) Expect(rows int64) { p.total.Add(rows) }

// Advance counts rows as read.
func (p *Progress) Advance(rows int64) { p.done.Add(rows) }

// Done is the count of rows that have been read.
func (p *Progress) Done() int64 { return p.done.Load() }

// Fraction is how far the query is, from 0 to 1.
func (p *Progress) Fraction() float64 {
	return min(float64(p.done.Load())/float64(max(p.total.Load(), 1)), 1)
}

package exec

import (
	"context"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

// errAbandoned unwinds a worker after an earlier morsel has failed.
var errAbandoned = sqlerr.New(sqlerr.Internal, "an earlier morsel failed")

// Worker is one goroutine's part in a phase.
type Worker struct {
	// ID is below Query.Workers.
	ID int
	// Arena holds scratch space until the phase ends.
	Arena *memory.Arena

	phase    *phase
	morsel   int
	flushers []func()
}

// phase is one source's morsels on their way through the workers.
type phase struct {
	query *Query
	// head is the first unfinished morsel, and failed the first that failed.
	head, failed atomic.Int64

	mu       sync.Mutex
	turn     sync.Cond
	finished []int // morsels past the head, in order
	err      error
}

func newPhase(q *Query) *phase {
	p := &phase{query: q}
	p.turn.L = &p.mu
	p.failed.Store(math.MaxInt64)
	return p
}

// Evaluator returns an evaluator for this worker.
func (w *Worker) Evaluator(layout []expr.ColumnID) *expr.Evaluator {
	return expr.NewEvaluator(w.phase.query.Env, w.Arena, layout)
}

// Morsel is the number of the morsel at hand.
func (w *Worker) Morsel() int { return w.morsel }

// Vector returns a scratch vector.
func (w *Worker) Vector() *vector.Vector { return &vector.Vector{Arena: w.Arena} }

// Batch returns a batch of scratch vectors.
func (w *Worker) Batch(columns int) *vector.Batch {
	b := &vector.Batch{Columns: make([]*vector.Vector, columns)}
	for i := range b.Columns {
		b.Columns[i] = w.Vector()
	}
	return b
}

// Check unwinds if the query is cancelled. A long loop that has no Worker calls it.
func (q *Query) Check() {
	if q.canceled.Load() {
		Must(context.Cause(q.Context))
	}
}

// Check unwinds if the work is no longer wanted. Every loop that makes batches calls it.
func (w *Worker) Check() {
	w.phase.query.Check()
	if w.phase.failed.Load() < int64(w.morsel) {
		panic(errAbandoned)
	}
}

// AfterMorsel registers a function that passes on the rows which a consumer holds back.
func (w *Worker) AfterMorsel(flush func()) { w.flushers = append(w.flushers, flush) }

// flush starts nearest the source, whose consumer was opened last.
func (w *Worker) flush() {
	for _, flush := range slices.Backward(w.flushers) {
		flush()
	}
}

// hasTurn reports whether every earlier morsel is finished.
func (w *Worker) hasTurn() bool { return w.phase.head.Load() == int64(w.morsel) }

func (w *Worker) awaitTurn() {
	p := w.phase
	p.mu.Lock()
	for !w.hasTurn() && p.failed.Load() >= int64(w.morsel) {
		p.turn.Wait()
	}
	p.mu.Unlock()
	w.Check()
}

func (p *phase) finish(morsel int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	at, _ := slices.BinarySearch(p.finished, morsel)
	p.finished = slices.Insert(p.finished, at, morsel)
	for len(p.finished) > 0 && p.finished[0] == int(p.head.Load()) {
		p.finished = p.finished[1:]
		p.head.Add(1)
	}
	p.turn.Broadcast()
}

// fail records an error. Earlier morsels go on, so that the first error in row order wins.
func (p *phase) fail(morsel int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if int64(morsel) < p.failed.Load() {
		p.failed.Store(int64(morsel))
		p.err = err
	}
	p.turn.Broadcast()
}

// task is one worker's side of a source: claim takes the next morsel, and run processes it.
type task struct {
	claim func() (morsel int, ok bool)
	run   func(morsel int)
}

// drive runs a phase on the calling goroutine and workers-1 others.
func (q *Query) drive(workers int, open func(w *Worker) task) {
	p := newPhase(q)
	arena := q.Pool.NewArena()
	defer arena.Close()
	work := func(id int) {
		w := &Worker{ID: id, Arena: arena, phase: p, morsel: -1}
		if err := w.work(open); err != nil {
			p.fail(w.morsel, err)
		}
	}
	var group sync.WaitGroup
	for id := 1; id < workers; id++ {
		group.Go(func() { work(id) })
	}
	work(0)
	group.Wait()
	Must(p.err)
}

func (w *Worker) work(open func(w *Worker) task) (err error) {
	defer sqlerr.Recover(&err)
	t := open(w)
	for morsel, ok := t.claim(); ok; morsel, ok = t.claim() {
		w.morsel = morsel
		w.Check()
		t.run(morsel)
		w.flush()
		w.phase.finish(morsel)
	}
	return nil
}

// Parallel processes count morsels. Each worker that gets any calls open for its function.
func (q *Query) Parallel(count int, open func(w *Worker) func(morsel int)) {
	var next atomic.Int64
	q.drive(min(q.Workers, count), func(w *Worker) task {
		var run func(int)
		return task{
			claim: func() (int, bool) {
				morsel := int(next.Add(1) - 1)
				return morsel, morsel < count
			},
			run: func(morsel int) {
				if run == nil {
					run = open(w)
				}
				run(morsel)
			},
		}
	})
}

// Each runs count jobs over some rows: side by side if there are enough rows to repay that.
func (q *Query) Each(count, rows int, job func(i int)) {
	if rows > morselRows {
		q.Parallel(count, func(*Worker) func(int) { return job })
		return
	}
	for i := range count {
		job(i)
	}
}

// morselRows is the morsel of a source that is in memory: tens of microseconds of work.
const morselRows = 8 * vector.BatchRows

// Ranges processes rows [0, count) in parallel, at most vector.BatchRows in each call.
func (q *Query) Ranges(count int, open func(w *Worker) func(from, to int)) {
	q.Parallel((count+morselRows-1)/morselRows, func(w *Worker) func(int) {
		run := open(w)
		return func(morsel int) {
			end := min((morsel+1)*morselRows, count)
			for from := morsel * morselRows; from < end; from += vector.BatchRows {
				run(from, min(from+vector.BatchRows, end))
			}
		}
	})
}

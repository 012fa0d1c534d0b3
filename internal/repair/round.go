package repair

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair/plan"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// movesPerNode is how many files a node is sent at once: one streams while another syncs.
	movesPerNode = 2
	// roundTime is how long a round starts jobs, so that the end of a grace period is noticed.
	roundTime = 30 * time.Second
	// maxRetryShift bounds the doubling of the wait after a failure.
	maxRetryShift = 7
)

// outcome is what a round did.
type outcome struct {
	surveys  map[catalog.ID]*survey
	planning time.Duration
	// again is set if the next round should follow at once.
	again bool
}

type job struct {
	plan.Job
	survey *survey
}

// lives has the contexts of a round's jobs. Each ends no later than the one before.
type lives struct {
	// throttled ends when a REBUILD CLUSTER begins, and current when the plan is out of date.
	urgent, throttled, current context.Context
}

func (l lives) of(j job) context.Context {
	switch {
	case j.Reason > plan.Drain:
		return l.current
	case j.survey.urgent:
		return l.urgent
	}
	return l.throttled
}

// round plans the work on all storage spaces, and does it, the most urgent first. It stops
// after planning if enough, which may be nil, is content with the plans.
func (t *term) round(ctx context.Context, enough func(map[catalog.ID]*survey) bool) (o outcome, err error) {
	defer sqlerr.Recover(&err)
	if err := t.turn.Acquire(ctx, 1); err != nil {
		return o, err
	}
	defer t.turn.Release(1)
	l := lives{urgent: ctx}
	t.mu.Lock()
	l.throttled, t.hurry = context.WithCancel(ctx)
	l.current, t.yield = context.WithCancel(l.throttled)
	defer t.hurry()
	t.mu.Unlock()

	snapshot := t.Store.Catalog()
	if err := t.probeIfDue(ctx, snapshot); err != nil {
		return o, err
	}
	start := time.Now()
	o.surveys = t.survey(snapshot)
	if o.planning = time.Since(start); enough != nil && enough(o.surveys) {
		return o, nil
	}

	var jobs []job
	for _, s := range o.surveys {
		for _, j := range s.plan.Jobs {
			jobs = append(jobs, job{j, s})
		}
		t.convertPages(s.stalePages)
	}
	// Only other spaces' endangered groups may keep a REBUILD CLUSTER waiting.
	if slices.ContainsFunc(jobs, func(j job) bool { return j.survey.urgent }) {
		jobs = slices.DeleteFunc(jobs, func(j job) bool { return !j.survey.urgent && j.Reason != plan.Restore })
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return plan.CompareUrgency(a.Job, b.Job) })
	if o.again = len(jobs) > 0; o.again {
		t.work(l, jobs, time.Now().Add(max(roundTime, restFactor*o.planning)))
	}
	return o, ctx.Err()
}

// convertPages starts a conversion, unless one is running or has lately failed.
func (t *term) convertPages(tables []catalog.ID) {
	if len(tables) == 0 || !t.converting.CompareAndSwap(false, true) {
		return
	}
	t.tasks.Go(func() {
		defer t.converting.Store(false)
		if err := t.Maintainer.Convert(t.ctx, tables...); err != nil && t.ctx.Err() == nil {
			slog.Warn("could not convert pages that have lost a copy", "error", err)
			sleep(t.ctx, probeInterval)
		}
	})
}

// work starts jobs in order, while their plan is current and until a deadline. The first few
// always start, so that a stream of news cannot starve them.
func (t *term) work(l lives, jobs []job, deadline time.Time) {
	slots := map[string]*semaphore.Weighted{}
	for _, j := range jobs {
		for _, move := range j.Moves {
			if slots[move.To] == nil {
				slots[move.To] = semaphore.NewWeighted(movesPerNode)
			}
		}
	}
	var workers sync.WaitGroup
	var taken, files, bytes atomic.Int64
	width := min(len(jobs), movesPerNode*len(slots))
	for range width {
		workers.Go(func() {
			for i := int(taken.Add(1) - 1); i < len(jobs); i = int(taken.Add(1) - 1) {
				if i >= width && (l.current.Err() != nil || time.Now().After(deadline)) {
					return
				}
				j := jobs[i]
				for _, move := range j.Moves {
					if t.attempt(l.of(j), j, move, slots[move.To]) {
						files.Add(1)
						bytes.Add(j.survey.sets[j.Group][move.Member].Bytes)
					}
				}
			}
		})
	}
	workers.Wait()
	if files.Load() > 0 {
		slog.Info("wrote segments again", "first_reason", jobs[0].Reason, "segments", files.Load(), "bytes", bytes.Load())
	}
}

// attempt makes one move, and records how it went.
func (t *term) attempt(ctx context.Context, j job, move plan.Move, slot *semaphore.Weighted) (moved bool) {
	set := j.survey.sets[j.Group]
	h := set[move.Member]
	if slot.Acquire(ctx, 1) != nil {
		return false
	}
	defer slot.Release(1)
	rate := max(t.Settings().RepairRate/movesPerNode, 1)
	if j.survey.urgent {
		rate = 0
	}
	t.mu.Lock()
	t.moving[h.id()] = j.Reason == plan.Restore
	t.mu.Unlock()
	start := time.Now()
	err := t.move(ctx, h, move.To, rate)

	t.mu.Lock()
	delete(t.moving, h.id())
	switch r := t.records[keyOf(set[0])]; {
	case err == nil:
		*r = record{firstSeen: r.firstSeen}
		t.written[j.survey.space.ID] = t.written[j.survey.space.ID].plus(h.Bytes)
	case ctx.Err() == nil && !errors.Is(err, catalog.ErrMemberChanged):
		slog.Warn("could not write a segment again", "reason", j.Reason, "file", h.File, "from", h.Node, "to", move.To, "error", err)
		r.err, r.retryAt = err, time.Now().Add(firstRetry<<min(r.failures, maxRetryShift))
		r.failures++
		r.shunned = append(slices.DeleteFunc(slices.Clone(r.shunned), func(node string) bool { return node == move.To }), move.To)
	}
	t.mu.Unlock()
	if _, unreachable := rpc.Unreachable(err); unreachable {
		t.lookAgain()
	}
	keepRate(ctx, start, h.Bytes, rate)
	return err == nil
}

// move copies or rebuilds a member, reads it back, and commits it. The old files are left to the
// collector, so that readers of older snapshots still find them.
func (t *term) move(ctx context.Context, h holding, to string, bytesPerSecond int64) (err error) {
	defer sqlerr.Recover(&err)
	txn := t.Store.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(ctx)
	if err != nil {
		return err
	}
	part := statement.Catalog().Holding(h.part.Table, h.part.Position, h.Member)
	if part == nil {
		return catalog.ErrMemberChanged
	}
	moved, err := txn.RestoreMember(ctx, part.Group, h.Member, to, bytesPerSecond)
	if err != nil {
		return err
	}
	if err := t.Store.VerifyMember(ctx, part.Group.With(moved), moved, 0); err != nil {
		return err
	}
	if err := statement.Alter(func(e *catalog.Edit) error { return e.MoveMember(part.Table, part.Position, h.Member, moved) }); err != nil {
		return err
	}
	return txn.Commit(ctx)
}

// keepRate waits until work that began at a time has taken as long as a rate demands. A node
// keeps the rate within a file; this keeps it over many small ones, each of which costs a seek.
func keepRate(ctx context.Context, start time.Time, bytes, bytesPerSecond int64) {
	const leastBytes = 64 << 10
	if bytesPerSecond > 0 {
		sleep(ctx, time.Duration(float64(max(bytes, leastBytes))/float64(bytesPerSecond)*float64(time.Second))-time.Since(start))
	}
}

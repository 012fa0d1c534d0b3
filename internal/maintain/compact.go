package maintain

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

const (
	// Small rewrites spend their time waiting for fsync, so up to rewriteSlots run together
	// for each Loader. Each slotBytes of input takes another slot, so a large one has a Loader to itself.
	rewriteSlots = 8
	slotBytes    = 1 << 20
)

// compaction is the work on one table.
type compaction struct {
	store  *table.Store
	slots  *semaphore.Weighted
	id     catalog.ID
	policy policy
	survey *table.Survey
	board  *board
	// throttle, if set, paces the rewrites for that many Loaders.
	throttle *throttle
	loaders  int
	// putOff is the first task that was throttled or that failed.
	putOff *Task
	// horizon is the table's last block at the start. Later rows are left for another time.
	horizon catalog.BlockID
	// moved is set once groups have been moved. One round of that is all, since a group may come
	// out as narrow as it was.
	moved bool
	// contended is set once a race is lost. Deletes and updates then wait for each round, since they
	// could win every time.
	contended bool
}

// compactAll compacts some tables, as many at a time as there are Loaders, and returns the outcome
// of each. A table that fails does not hold up the others.
func (m *Maintainer) compactAll(ctx context.Context, survey *table.Survey, tables []catalog.ID, p policy, pace *throttle) []error {
	loaders := max(1, len(member.Up(m.store.Roster(), member.Loader)))
	slots, failures := semaphore.NewWeighted(int64(loaders)*rewriteSlots), make([]error, len(tables))
	var running errgroup.Group
	running.SetLimit(loaders)
	for i, id := range tables {
		running.Go(func() error {
			c := &compaction{store: m.store, id: id, policy: p, survey: survey, slots: slots, board: &m.board, throttle: pace, loaders: loaders}
			if failures[i] = c.run(ctx); p != pagesOnly {
				m.board.notePutOff(id, c.putOff)
			}
			return nil
		})
	}
	_ = running.Wait()
	return failures
}

// run converts the table's sealed pages, merges its groups and moves those that are out of
// place, until the policy is content with the rows that the table had at the start.
func (c *compaction) run(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	for part := range c.store.Catalog().Contents(c.id).Parts() {
		c.horizon = max(c.horizon, part.LastBlock)
	}
	for {
		worked := false
		if err = c.expire(ctx); err == nil {
			worked, err = c.round(ctx)
		}
		if errors.Is(err, table.ErrBusy) && c.policy != thorough {
			return nil
		} else if err != nil {
			return err
		} else if !worked {
			return c.fitIndexes(ctx)
		}
	}
}

func (c *compaction) plan(snapshot *catalog.Snapshot) (tasks []task, moving bool) {
	relation := snapshot.RelationByID(c.id)
	if relation == nil {
		return nil, false
	}
	parts := slices.Collect(snapshot.Contents(c.id).Parts())
	if later := slices.IndexFunc(parts, func(part *catalog.Part) bool { return part.FirstBlock > c.horizon }); later >= 0 {
		parts = parts[:later]
	}
	if tasks = conversions(&relation.Options, parts, c.survey.Sealed); len(tasks) > 0 || c.policy == pagesOnly {
		return tasks, false
	}
	if tasks = c.policy.relayouts(&relation.Options, parts); len(tasks) > 0 {
		return tasks, false
	}
	if tasks = c.policy.merges(&relation.Options, parts, c.store.FullGroupBytes(snapshot, relation)); len(tasks) > 0 || c.moved {
		return tasks, false
	}
	space := snapshot.SpaceOf(relation)
	return c.policy.moves(parts, space, len(c.store.Eligible(space))), true
}

// round plans on one snapshot, and reports whether there was anything to do.
func (c *compaction) round(ctx context.Context) (bool, error) {
	// Most tables need nothing, and should cost the other nodes nothing.
	known := c.store.Catalog()
	if tasks, _ := c.plan(known); len(tasks) == 0 {
		return false, nil
	}
	txn := c.store.Begin()
	defer txn.Rollback()
	still := c.contended || c.store.BeingChanged(c.id)
	if still {
		if err := txn.Still(ctx, known.RelationByID(c.id)); err != nil {
			return false, err
		}
	}
	statement, err := txn.Statement(ctx)
	if err != nil {
		return false, err
	}
	if survey, err := c.store.Survey(ctx); err != nil || survey.Truncating(c.id) {
		return false, err
	}
	relation := statement.Catalog().RelationByID(c.id)
	tasks, moving := c.plan(statement.Catalog())
	c.moved = c.moved || moving
	var (
		running  sync.WaitGroup
		failures = make([]error, len(tasks))
	)
	for i, inputs := range tasks {
		if c.throttle != nil && inputs[0].Group != nil && !c.throttle.admit(time.Now(), totalBytes(inputs), rateOf(known)*float64(c.loaders)) {
			failures[i] = errThrottled
			break
		}
		weight := min(1+totalBytes(inputs)/slotBytes, rewriteSlots)
		if failures[i] = c.slots.Acquire(ctx, weight); failures[i] != nil {
			break
		}
		running.Go(func() {
			defer c.slots.Release(weight)
			failures[i] = c.board.run(inputs, func() error { return statement.Rewrite(ctx, relation, inputs) })
		})
	}
	running.Wait()
	for i, err := range failures {
		// A lost race is planned again in the next round.
		if errors.Is(err, catalog.ErrInputsChanged) {
			c.contended, c.moved = true, c.moved && still
		} else if err != nil {
			c.putOff = putOff(tasks[i], err)
			return false, err
		}
	}
	return len(tasks) > 0, nil
}

package maintain

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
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
	*Maintainer
	id     catalog.ID
	policy policy
	survey *table.Survey
	// horizon is the table's last block at the start. Later rows are left for another time.
	horizon catalog.BlockID
	// moved is set once groups have been moved. One round of that is all, since a group may come
	// out as narrow as it was.
	moved bool
}

// compact converts a table's sealed pages, merges its groups and moves those that are out of
// place, until the policy is content with the rows that the table had at the start.
func (m *Maintainer) compact(ctx context.Context, survey *table.Survey, id catalog.ID, p policy) error {
	c := compaction{Maintainer: m, id: id, policy: p, survey: survey}
	for part := range m.store.Catalog().Contents(id).Parts() {
		c.horizon = max(c.horizon, part.LastBlock)
	}
	for {
		if worked, err := c.round(ctx); err != nil || !worked {
			return err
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
	if tasks = conversions(&relation.Options, parts, c.survey.Sealed); len(tasks) > 0 {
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
	if tasks, _ := c.plan(c.store.Catalog()); len(tasks) == 0 {
		return false, nil
	}
	txn := c.store.Begin()
	defer txn.Rollback()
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
	loaders := max(1, len(member.Up(c.store.Roster(), member.Loader)))
	var (
		slots    = semaphore.NewWeighted(int64(loaders) * rewriteSlots)
		running  sync.WaitGroup
		failures = make([]error, len(tasks))
	)
	for i, inputs := range tasks {
		weight := min(1+totalBytes(inputs)/slotBytes, rewriteSlots)
		if failures[i] = slots.Acquire(ctx, weight); failures[i] != nil {
			break
		}
		running.Go(func() {
			defer slots.Release(weight)
			failures[i] = statement.Rewrite(ctx, relation, inputs)
		})
	}
	running.Wait()
	for _, err := range failures {
		// A lost race is planned again in the next round.
		if err != nil && !errors.Is(err, catalog.ErrInputsChanged) {
			return false, err
		}
	}
	return len(tasks) > 0, nil
}

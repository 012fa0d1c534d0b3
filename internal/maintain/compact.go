package maintain

import (
	"context"
	"errors"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
)

const (
	// Small rewrites spend their time waiting for fsync, so up to rewriteSlots run together.
	// Each slotBytes of input takes another slot, so a large one runs alone.
	rewriteSlots = 8
	slotBytes    = 1 << 20
)

// compact converts a table's sealed pages and merges its groups, until the policy is content
// with the rows that the table had at the start.
func (m *Maintainer) compact(ctx context.Context, id catalog.ID, p policy) error {
	var horizon catalog.BlockID
	for part := range m.store.Catalog().Contents(id).Parts() {
		horizon = max(horizon, part.LastBlock)
	}
	for {
		if worked, err := m.round(ctx, id, p, horizon); err != nil || !worked {
			return err
		}
	}
}

// round plans on one snapshot, and reports whether there was anything to do.
func (m *Maintainer) round(ctx context.Context, id catalog.ID, p policy, horizon catalog.BlockID) (bool, error) {
	txn := m.store.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(ctx)
	if err != nil {
		return false, err
	}
	relation := statement.Catalog().RelationByID(id)
	if relation == nil || m.store.Truncating(id) {
		return false, nil
	}
	parts := slices.Collect(statement.Catalog().Contents(id).Parts())
	if later := slices.IndexFunc(parts, func(part *catalog.Part) bool { return part.FirstBlock > horizon }); later >= 0 {
		parts = parts[:later]
	}
	tasks := conversions(&relation.Options, parts, m.store.Sealed)
	if len(tasks) == 0 {
		tasks = p.merges(&relation.Options, parts)
	}
	var (
		slots    = semaphore.NewWeighted(rewriteSlots)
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

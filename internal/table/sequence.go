package table

import (
	"context"
	"math"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
)

// A node reserves as many values of a sequence as it has used, within these bounds. So a load makes
// few commits, and a restart leaves a gap no larger than the run before it.
const (
	leastReserved = 32
	mostReserved  = 1 << 20
)

// counter is the values of a sequence that a node or a transaction may give out.
type counter struct {
	sequence *catalog.Sequence

	mu              sync.Mutex
	next, end, used uint64
}

// Sequence returns a function that gives a sequence's next values, on any goroutine. No rollback
// takes them back.
func (s *Statement) Sequence(ctx context.Context, sequence *catalog.Sequence) func(out []int64) error {
	t, c := s.txn, &counter{sequence: sequence}
	if s.base.RelationByID(sequence.Table).HasSequence(sequence.Key) {
		c = t.store.opened.counters.add(sequence.Key, c)
	} else { // Nobody else can see it yet.
		c.end = math.MaxUint64
		c = t.counters.add(sequence.Key, c)
	}
	return func(out []int64) error { return c.draw(ctx, t.store, sequence, out) }
}

func (c *counter) draw(ctx context.Context, store *Store, sequence *catalog.Sequence, out []int64) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(out) > 0 {
		if c.next == c.end {
			if err := c.reserve(ctx, store, max(uint64(len(out)), min(max(c.used, leastReserved), mostReserved))); err != nil {
				return err
			}
		}
		count := min(uint64(len(out)), c.end-c.next)
		if err := sequence.Values(out[:count], c.next); err != nil {
			return err
		}
		out, c.next, c.used = out[count:], c.next+count, c.used+count
	}
	return nil
}

func (c *counter) reserve(ctx context.Context, store *Store, count uint64) error {
	var first uint64
	err := store.Alter(ctx, func(e *catalog.Edit) (err error) {
		first, err = e.Draw(c.sequence, count)
		return err
	})
	if sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
		return sqlerr.New(sqlerr.IOError, "could not reserve values of sequence %q: the metadata cannot be reached", c.sequence.Name)
	} else if err == nil {
		c.next, c.end = first, first+count
	}
	return err
}

// recordDraws has the commit say how far the transaction's own sequences have come.
func (t *Txn) recordDraws() {
	for _, c := range t.counters.entries {
		t.changes = append(t.changes, func(e *catalog.Edit) (err error) {
			if e.RelationByID(c.sequence.Table).HasSequence(c.sequence.Key) {
				_, err = e.Draw(c.sequence, c.next)
			}
			return err
		})
	}
}

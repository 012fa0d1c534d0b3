package catalog

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// queueLength is how many changes can wait for the next round trip before Submit blocks.
	queueLength = 1024
	// maxLostWrites is how many of a commit's requests may be lost before it fails.
	maxLostWrites = 4
)

type request struct {
	change Change
	done   func(error)
	err    error
}

// Submit queues a change. A node's changes apply in the order of submission. When this one is
// durable and visible, or has failed, done is called on the catalog's goroutine, and must not
// block. A nil change only waits for those before it.
func (c *Catalog) Submit(change Change, done func(error)) {
	c.queue <- request{change: change, done: done}
}

// Commit submits a change and waits. Once submitted, a change cannot be cancelled.
func (c *Catalog) Commit(ctx context.Context, change Change) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	done := make(chan error, 1)
	c.Submit(change, func(err error) { done <- err })
	return <-done
}

func (c *Catalog) run() {
	defer close(c.stopped)
	var group []request
	for first := range c.queue {
		group = append(group[:0], first)
		for range len(c.queue) {
			group = append(group, <-c.queue)
		}
		err := c.commitGroup(group)
		for _, r := range group {
			r.done(r.err)
		}
		clear(group)
		if err == nil {
			if err := c.tidy(); err != nil {
				slog.Warn("could not tidy the metadata after a commit", "error", err)
			}
		}
	}
}

// tidy does what a commit need not wait for.
func (c *Catalog) tidy() (err error) {
	defer sqlerr.Recover(&err)
	j := &c.journal
	if h := j.current.Load().head; h.Pieces > 0 && h.Writer == j.writer {
		// A node that overtakes us has taken the work over.
		if _, err := j.settle(); err != nil && !errors.Is(err, errOvertaken) && !errors.Is(err, errLost) {
			return err
		}
	}
	return j.withdraw()
}

// commitNow is Commit for the goroutine that writes.
func (c *Catalog) commitNow(change Change) error {
	group := []request{{change: change}}
	_ = c.commitGroup(group)
	return group[0].err
}

// commitGroup commits the changes that apply, and leaves each its outcome. It returns the
// error that all of them share, if any.
func (c *Catalog) commitGroup(group []request) error {
	err := c.race(group)
	for i := range group {
		if group[i].err == nil {
			group[i].err = err
		}
	}
	return err
}

// race tries a group again for as long as other nodes come first.
func (c *Catalog) race(group []request) error {
	j := &c.journal
	j.ticket = ticket{Since: j.current.Load().head.Version, Patience: leastPatience}
	confirmed := !j.shared || !slices.ContainsFunc(group, func(r request) bool { return r.change != nil })
	for lost := 0; ; {
		if err := j.awaitTurn(); err != nil {
			return err
		}
		began := time.Now()
		switch wrote, err := c.try(group); {
		case errors.Is(err, errOvertaken):
			j.ticket.Patience = max(j.ticket.Patience, 2*time.Since(began))
		case errors.Is(err, errLost) && lost < maxLostWrites:
			lost++
		case err != nil || wrote || confirmed:
			return err
		default:
			// Only a write shows that the changes ran on a current snapshot.
			if err := j.confirm(context.Background()); err != nil {
				return err
			}
			confirmed = true
		}
	}
}

// try runs the changes on the newest snapshot, and writes what they did.
func (c *Catalog) try(group []request) (wrote bool, err error) {
	defer sqlerr.Recover(&err)
	for i := range group {
		group[i].err = nil
	}
	j := &c.journal
	base, err := j.settle()
	if err != nil {
		return false, err
	}
	if c.claimed && base.snapshot.Node(c.node).Writer != j.writer {
		return false, errSuperseded
	}
	// A reservation overtakes this try, and the next finds the objects with their IDs.
	e := &Edit{Snapshot: *base.snapshot, newID: func() (ID, error) { return c.ids.next(c.commitNow) }}
	for i := range group {
		before := *e
		if group[i].err = attempt(group[i].change, e); group[i].err != nil {
			*e = before
		}
	}
	if len(e.written) == 0 && e.Counters == base.snapshot.Counters {
		return false, nil
	}
	return true, j.commit(base, e)
}

func attempt(change Change, e *Edit) (err error) {
	defer sqlerr.Recover(&err)
	if change == nil {
		return nil
	}
	return change(e)
}

package catalog

import (
	"context"
	"crypto/rand"
	"log/slog"
	"maps"
	mathrand "math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// queueLength is how many changes can wait for the next round trip before Submit blocks.
const queueLength = 1024

// Catalog is the one writer of a Backend, and the source of snapshots. It is safe for
// concurrent use. Since it alone commits, its newest snapshot is current without a read.
type Catalog struct {
	cluster string
	epoch   uint32
	lastID  atomic.Uint32

	journal journal // owned by run
	queue   chan request
	stopped chan struct{}

	mu      sync.Mutex
	current *Snapshot
	pins    map[*Snapshot]int
}

type request struct {
	change Change
	done   func(error)
	err    error
}

// Open loads the catalog and takes it over under a new epoch, which ends any earlier writer's
// commits. It first shows the stamp of the metadata to accept, which may refuse it; the stamp of
// a new backend is zero.
func Open(backend Backend, accept func(foundation.Stamp) error) (*Catalog, error) {
	j := journal{backend: backend}
	if err := j.load(); err != nil {
		return nil, err
	}
	if err := accept(foundation.Stamp{Cluster: j.head.Cluster, Version: j.head.Version}); err != nil {
		return nil, err
	}
	if j.rawHead == nil {
		j.head = head{Format: format, Cluster: rand.Text(), LastID: uint32(FirstID) - 1}
	}
	claim := j.head
	claim.Epoch, claim.Writer = claim.Epoch+1, mathrand.Uint32()
	if err := j.swap(claim, nil); err != nil {
		return nil, err
	}
	c := &Catalog{
		cluster: claim.Cluster, epoch: claim.Epoch, journal: j,
		queue: make(chan request, queueLength), stopped: make(chan struct{}), pins: map[*Snapshot]int{},
	}
	c.lastID.Store(claim.LastID)
	c.publish(j.snapshot)
	go c.run()
	return c, nil
}

// Close finishes the submitted changes. None may be submitted afterwards.
func (c *Catalog) Close() {
	close(c.queue)
	<-c.stopped
}

// Cluster is the random name that the metadata was given when it was made.
func (c *Catalog) Cluster() string { return c.cluster }

// Epoch is a number that no other writer of this catalog has had.
func (c *Catalog) Epoch() uint32 { return c.epoch }

// Snapshot returns the newest snapshot. Its files may be collected at any time.
func (c *Catalog) Snapshot() *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.current
}

// Pin returns a snapshot, or the newest if s is nil, whose files stay until a matching Unpin.
// A snapshot that is given must be pinned already.
func (c *Catalog) Pin(s *Snapshot) *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s == nil {
		s = c.current
	}
	c.pins[s]++
	return s
}

// Unpin undoes one Pin.
func (c *Catalog) Unpin(s *Snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pins[s]--; c.pins[s] == 0 {
		delete(c.pins, s)
	}
}

// Roots returns the snapshots whose files must stay: the newest, then the pinned ones. It first
// settles any commit whose outcome is unknown, and fails if it cannot.
func (c *Catalog) Roots(ctx context.Context) ([]*Snapshot, error) {
	if err := c.Commit(ctx, func(*Edit) error { return nil }); err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.AppendSeq([]*Snapshot{c.current}, maps.Keys(c.pins)), nil
}

// Preview returns a snapshot with changes that are not committed.
func (c *Catalog) Preview(base *Snapshot, changes ...Change) (*Snapshot, error) {
	e := &Edit{Snapshot: *base, lastID: &c.lastID}
	for _, change := range changes {
		if err := change(e); err != nil {
			return nil, err
		}
	}
	preview := e.Snapshot
	return &preview, nil
}

// Submit queues a change. Changes apply in the order of submission. When this one is durable
// and visible, or has failed, done is called on the catalog's goroutine, and must not block.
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
			if r.err == nil {
				r.err = err
			}
			r.done(r.err)
		}
		clear(group)
		if err == nil {
			if err := c.settle(); err != nil {
				slog.Warn("could not tidy the metadata after a large commit", "error", err)
			}
		}
	}
}

func (c *Catalog) settle() (err error) {
	defer sqlerr.Recover(&err)
	before := c.journal.snapshot
	err = c.journal.settle()
	if c.journal.snapshot != before {
		c.publish(c.journal.snapshot)
	}
	return err
}

// commitGroup commits the changes that apply, and leaves the errors of the others with them.
func (c *Catalog) commitGroup(group []request) (err error) {
	defer sqlerr.Recover(&err)
	if err := c.settle(); err != nil {
		return err
	}
	e := &Edit{Snapshot: c.journal.snapshot, lastID: &c.lastID}
	for i := range group {
		before := *e
		if group[i].err = attempt(group[i].change, e); group[i].err != nil {
			*e = before
		}
	}
	if len(e.written) == 0 {
		return nil
	}
	next := c.journal.head
	next.LastID, next.LastBlock = c.lastID.Load(), e.block
	if err := c.journal.commit(next, encodeWrites(e.written)); err != nil {
		return err
	}
	c.publish(e.Snapshot)
	return nil
}

func attempt(change Change, e *Edit) (err error) {
	defer sqlerr.Recover(&err)
	return change(e)
}

func (c *Catalog) publish(s Snapshot) {
	s.version = c.journal.head.Version
	c.journal.snapshot = s
	c.mu.Lock()
	defer c.mu.Unlock()
	c.current = &s
}

package catalog

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/storage/foundation"
)

// Config says who opens a catalog.
type Config struct {
	// Node is the name that the process takes over. An earlier process of that name commits no more.
	Node string
	// Shared says that other processes may use the backend. If none does, the newest snapshot is
	// current without a read.
	Shared bool
	// Accept, if set, may refuse the metadata before anything is written. It is shown the highest
	// stamp that the node's disk may bear, which in a new backend is zero.
	Accept func(foundation.Stamp) error
}

// Catalog is one node's way to commit to a Backend, and its source of snapshots. It is safe for
// concurrent use.
type Catalog struct {
	node    string
	journal journal
	ids     ids
	queue   chan request
	stopped chan struct{}
	// claimed is set once the node's name is ours.
	claimed bool

	mu   sync.Mutex
	pins map[*Snapshot]int
}

// Open loads the catalog, and gives the node a new epoch.
func Open(ctx context.Context, backend Backend, cfg Config) (*Catalog, error) {
	c := &Catalog{node: cfg.Node, queue: make(chan request, queueLength), stopped: make(chan struct{}), pins: map[*Snapshot]int{}}
	j := &c.journal
	j.backend, j.reading, j.shared, j.writer = backend, make(chan struct{}, 1), cfg.Shared, rand.Uint64()|1
	if err := j.load(ctx); err != nil {
		return nil, err
	}
	if cfg.Accept != nil {
		if err := cfg.Accept(foundation.Stamp{Cluster: c.Cluster(), Version: c.Snapshot().Node(c.node).Stamped}); err != nil {
			return nil, err
		}
	}
	if err := c.commitNow(c.claim); err != nil {
		return nil, err
	}
	c.claimed = true
	go c.run()
	return c, nil
}

func (c *Catalog) claim(e *Edit) error { return e.claim(c.node, c.journal.writer) }

// Close finishes the submitted changes. None may be submitted afterwards.
func (c *Catalog) Close() {
	close(c.queue)
	<-c.stopped
}

// Cluster is the random name that the metadata was given when it was made.
func (c *Catalog) Cluster() string { return c.journal.current.Load().head.Cluster }

// Snapshot returns the newest snapshot that the node knows. Its files may be collected at any time.
func (c *Catalog) Snapshot() *Snapshot { return c.journal.current.Load().snapshot }

// Confirm returns a snapshot with every commit, by any node, that was acknowledged before the call.
func (c *Catalog) Confirm(ctx context.Context) (*Snapshot, error) {
	if c.journal.shared {
		if err := c.journal.confirm(ctx); err != nil {
			return nil, err
		}
	}
	return c.Snapshot(), nil
}

// Reach returns a snapshot of at least a version that another node has seen.
func (c *Catalog) Reach(ctx context.Context, version uint64) (*Snapshot, error) {
	if s := c.Snapshot(); s.version >= version {
		return s, nil
	}
	return c.Confirm(ctx)
}

// Epoch returns the node's epoch, as far as it knows. If it has been fenced, it takes a new one.
func (c *Catalog) Epoch(ctx context.Context) (uint32, error) {
	for {
		switch node := c.Snapshot().Node(c.node); {
		case node.Writer != c.journal.writer:
			return 0, errSuperseded
		case node.Epoch != 0:
			return node.Epoch, nil
		}
		if err := c.Commit(ctx, c.claim); err != nil {
			return 0, err
		}
	}
}

// Pin returns a snapshot, or the newest that the node knows if s is nil, which is among Pinned
// until a matching Unpin. A snapshot that is given must be pinned already.
func (c *Catalog) Pin(s *Snapshot) *Snapshot {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s == nil {
		s = c.Snapshot()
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

// Pinned returns the snapshots in use. No later pin is of another that is older than newest.
func (c *Catalog) Pinned() (pinned []*Snapshot, newest *Snapshot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Collect(maps.Keys(c.pins)), c.Snapshot()
}

// Settle decides any commit of this node whose outcome was reported as unknown.
func (c *Catalog) Settle(ctx context.Context) error {
	if !c.journal.inDoubt() {
		return nil
	}
	return c.Commit(ctx, nil)
}

// Preview returns a snapshot with changes that are not committed.
func (c *Catalog) Preview(base *Snapshot, changes ...Change) (*Snapshot, error) {
	e := &Edit{Snapshot: *base, newID: func() (ID, error) {
		return c.ids.next(func(reserve Change) error { return c.Commit(context.Background(), reserve) })
	}}
	for _, change := range changes {
		if err := change(e); err != nil {
			return nil, err
		}
	}
	preview := e.Snapshot
	return &preview, nil
}

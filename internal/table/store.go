package table

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// followInterval is how often a node with no statements catches up with the metadata.
const followInterval = time.Second

var errStopping = sqlerr.New(sqlerr.AdminShutdown, "the node is stopping")

// ClusterConfig describes a node of a cluster.
type ClusterConfig struct {
	Backend  catalog.Backend
	Endpoint *rpc.Endpoint
	Roster   member.Roster
	// Disk is nil unless the node is a Foundation node. It has the endpoint's name.
	Disk foundation.Node
	Pool *memory.Pool
	// Alone promises that no other process can reach the backend, which spares statements a read.
	Alone bool
}

// Store is the tables of a cluster, as one node uses them. Every node has one, whatever its
// roles. It is safe for concurrent use.
type Store struct {
	pool     *memory.Pool
	cache    *blob.Cache
	catalog  *catalog.Catalog
	source   string // of the metadata, for messages
	alone    bool
	endpoint *rpc.Endpoint
	roster   member.Roster
	node     foundation.Node // this node's disk, or nil
	files    files
	log      *pageLog
	loaders  loaders
	locks    locks
	opened   opened
	groups   groupStore
	stamped  sharedMap[string, *catalog.Snapshot]
	// sorters and outputs count those that share the memory for sorting, and for encoding.
	sorters, outputs atomic.Int64

	// life ends at Close, which then waits for the work that runs on behalf of other nodes.
	life    context.Context
	stop    context.CancelFunc
	working sync.WaitGroup

	mu         sync.Mutex
	truncating map[catalog.ID]int
}

// Join starts a node's store. It refuses metadata that does not describe the node's disk.
func Join(ctx context.Context, cfg ClusterConfig) (_ *Store, err error) {
	opening := catalog.Config{Node: cfg.Endpoint.Name(), Shared: !cfg.Alone}
	if cfg.Disk != nil {
		disk, err := Examine(ctx, cfg.Disk)
		if err != nil {
			return nil, err
		}
		opening.Accept = func(allowed foundation.Stamp) error { return disk.check(allowed, cfg.Backend.Name()) }
	}
	s := &Store{
		pool: cfg.Pool, source: cfg.Backend.Name(), alone: cfg.Alone, endpoint: cfg.Endpoint, roster: cfg.Roster, node: cfg.Disk,
		truncating: map[catalog.ID]int{}, locks: locks{wanted: map[catalog.Claim]bool{}, released: make(chan struct{})},
	}
	if s.catalog, err = catalog.Open(ctx, cfg.Backend, opening); err != nil {
		return nil, err
	}
	s.files.cluster, s.files.held = s.catalog.Cluster(), map[uint64]bool{}
	if _, err = s.epoch(ctx); err == nil && s.node != nil {
		err = s.Stamp(ctx, s.node)
	}
	if err != nil {
		s.catalog.Close()
		return nil, err
	}
	s.life, s.stop = context.WithCancel(context.Background())
	s.startGroups()
	s.cache, s.log = blob.NewCache(s.pool), startPageLog(s)
	if s.node != nil {
		foundation.Serve(s.endpoint, s.node)
	}
	s.endpoint.Handle(rpc.Data, loadMethod, func(ctx context.Context, stream *rpc.Stream) error {
		return s.work(ctx, func(ctx context.Context) error { return s.serveLoad(ctx, stream) })
	})
	handle(s, sealMethod, s.sealOwn)
	handle(s, usageMethod, s.usage)
	handle(s, forgetMethod, s.forget)
	handle(s, reportMethod, s.report)
	if !s.alone {
		s.working.Go(s.follow)
	}
	return s, nil
}

// work runs something for another node, unless the store has closed. Close cancels and awaits it.
func (s *Store) work(ctx context.Context, run func(context.Context) error) error {
	s.mu.Lock()
	if s.life.Err() != nil {
		s.mu.Unlock()
		return errStopping
	}
	s.working.Add(1)
	s.mu.Unlock()
	defer s.working.Done()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.life, cancel)()
	err := run(ctx)
	if err != nil && s.life.Err() != nil {
		return errStopping
	}
	return err
}

func handle[Req, Reply any](s *Store, method rpc.Method[Req, Reply], serve func(context.Context, Req) (Reply, error)) {
	method.Handle(s.endpoint, func(ctx context.Context, request Req) (reply Reply, err error) {
		err = s.work(ctx, func(ctx context.Context) (err error) {
			reply, err = serve(ctx, request)
			return err
		})
		return reply, err
	})
}

// follow keeps the node within reach of the newest commits, and takes a new epoch after a fence.
func (s *Store) follow() {
	for failing := false; ; {
		select {
		case <-s.life.Done():
			return
		case <-time.After(followInterval):
		}
		_, err := s.catalog.Confirm(s.life)
		if err == nil && s.roster.Self().Up {
			_, err = s.epoch(s.life)
			s.dropLeftoverClaims()
		}
		if err != nil && !failing && s.life.Err() == nil {
			slog.Warn("could not follow the metadata", "error", err)
		}
		failing = err != nil
	}
}

// epoch returns the node's epoch, which is a new one if the node was fenced.
func (s *Store) epoch(ctx context.Context) (uint32, error) {
	epoch, err := s.catalog.Epoch(ctx)
	s.files.renew(epoch)
	return epoch, err
}

// Close stops the store. Every transaction must have ended.
func (s *Store) Close() (err error) {
	s.mu.Lock()
	s.stop()
	s.mu.Unlock()
	s.working.Wait()
	s.log.close()
	if s.alone && s.node != nil {
		err = s.Stamp(context.Background(), s.node)
	}
	s.catalog.Close()
	return err
}

// Catalog returns the newest committed definitions that the node knows. They may lack what other
// nodes committed in the last second.
func (s *Store) Catalog() *catalog.Snapshot { return s.catalog.Snapshot() }

// Confirm returns definitions with every commit that any node has acknowledged.
func (s *Store) Confirm(ctx context.Context) (*catalog.Snapshot, error) {
	return s.catalog.Confirm(ctx)
}

// Alter commits one change to the definitions.
func (s *Store) Alter(ctx context.Context, change catalog.Change) error {
	return s.catalog.Commit(ctx, change)
}

// Endpoint is how the node calls the others.
func (s *Store) Endpoint() *rpc.Endpoint { return s.endpoint }

// Roster is the node's picture of the cluster.
func (s *Store) Roster() member.Roster { return s.roster }

// Disk returns the disk of a Foundation node, which may be this one.
func (s *Store) Disk(name string) foundation.Node {
	if s.node != nil && name == s.node.Name() {
		return s.node
	}
	return foundation.NewRemote(s.endpoint, name)
}

// Eligible lists the Foundation nodes that are up and may be given a space's files.
func (s *Store) Eligible(space catalog.Space) (nodes []member.Member) {
	for _, m := range s.roster.Members() {
		if m.Up && m.Roles.Has(member.Foundation) && space.Admits(m.Name) {
			nodes = append(nodes, m)
		}
	}
	return nodes
}

func (s *Store) countTruncation(table catalog.ID, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.truncating[table] += change; s.truncating[table] == 0 {
		delete(s.truncating, table)
	}
}

package table

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/gofrs/flock"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
)

// localNode is the name of the Foundation node in a cluster of one.
const localNode = "foundation-1"

// Config describes a cluster of one.
type Config struct {
	// Dir holds the metadata in meta, and the rows in data.
	Dir  string
	Pool *memory.Pool
}

// Store is the tables of a cluster. It is safe for concurrent use.
type Store struct {
	pool    *memory.Pool
	cache   *blob.Cache
	catalog *catalog.Catalog
	node    foundation.Node
	files   files
	log     *pageLog
	opened  opened
	// sorters and outputs count those that share the memory for sorting, and for encoding.
	sorters, outputs atomic.Int64
	// release undoes what Open did before it called New.
	release func() error

	mu         sync.Mutex
	truncating map[catalog.ID]int

	stampMu sync.Mutex
	stamped uint64
}

// Open starts a cluster of one in a folder, which it creates if need be, and locks.
func Open(ctx context.Context, cfg Config) (_ *Store, err error) {
	data, err := vfs.OpenDir(filepath.Join(cfg.Dir, "data"))
	if err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not open the data folder: %w", err)
	}
	lock := flock.New(filepath.Join(cfg.Dir, "lock"))
	if locked, err := lock.TryLock(); err != nil {
		return nil, sqlerr.New(sqlerr.IOError, "could not lock the data folder: %w", err)
	} else if !locked {
		return nil, sqlerr.New(sqlerr.ObjectInUse, "data folder %q is in use by another process", cfg.Dir)
	}
	etcd, err := catalog.StartEmbedded(ctx, filepath.Join(cfg.Dir, "meta"))
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	release := func() error {
		etcd.Close()
		return lock.Unlock()
	}
	s, err := New(ctx, etcd, foundation.NewLocal(localNode, data), cfg.Pool)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	s.release = release
	return s, nil
}

// New starts a store on the given metadata and node. It refuses metadata that does not describe
// the node's files, since the collector would then take them for garbage.
func New(ctx context.Context, backend catalog.Backend, node foundation.Node, pool *memory.Pool) (*Store, error) {
	c, err := catalog.Open(backend, func(metadata foundation.Stamp) error {
		return checkStamp(ctx, node, metadata, backend.Name())
	})
	if err != nil {
		return nil, err
	}
	s := &Store{pool: pool, cache: blob.NewCache(pool), catalog: c, node: node, truncating: map[catalog.ID]int{}}
	s.files = files{cluster: c.Cluster(), epoch: c.Epoch(), held: map[foundation.FileID]struct{}{}}
	if err := s.stamp(ctx); err != nil {
		c.Close()
		return nil, err
	}
	s.log = startPageLog(s)
	return s, nil
}

func checkStamp(ctx context.Context, node foundation.Node, metadata foundation.Stamp, source string) error {
	disk, err := node.Stamp(ctx)
	if err != nil {
		return err
	}
	files, err := node.List(ctx)
	if err != nil {
		return err
	}
	var fault string
	switch {
	case disk.Cluster == "" && len(files) == 0:
		return nil
	case metadata.Cluster == "":
		fault = "is missing"
	case disk.Cluster == "":
		fault = "cannot be matched to the data files, whose stamp.json is missing"
	case disk.Cluster != metadata.Cluster:
		fault = "belongs to another cluster than the data files"
	case disk.Version > metadata.Version:
		fault = "is older than the data files"
	default:
		return nil
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the metadata in %q %s", source, fault).
		WithHint("Nothing was deleted. Restore the metadata and the data files from the same copy.")
}

// stamp records on the node how far the metadata has come.
func (s *Store) stamp(ctx context.Context) error {
	s.stampMu.Lock()
	defer s.stampMu.Unlock()
	version := s.catalog.Snapshot().Version()
	if version == s.stamped {
		return nil
	}
	err := s.node.SetStamp(ctx, foundation.Stamp{Cluster: s.catalog.Cluster(), Version: version})
	if err == nil {
		s.stamped = version
	}
	return err
}

// Close stops the store. Every transaction must have ended.
func (s *Store) Close() error {
	s.log.close()
	s.catalog.Close()
	err := s.stamp(context.Background())
	if s.release != nil {
		err = errors.Join(err, s.release())
	}
	return err
}

// Catalog returns the newest committed definitions.
func (s *Store) Catalog() *catalog.Snapshot { return s.catalog.Snapshot() }

// Alter commits one change to the definitions.
func (s *Store) Alter(ctx context.Context, change catalog.Change) error {
	return s.catalog.Commit(ctx, change)
}

// Node is where the files are.
func (s *Store) Node() foundation.Node { return s.node }

// Truncating reports whether an open transaction has truncated a table. Compaction asks after
// it takes its snapshot, and then leaves the table alone, so that it never mixes the rows that
// are to go with those that are to stay.
func (s *Store) Truncating(table catalog.ID) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.truncating[table] > 0
}

func (s *Store) countTruncation(table catalog.ID, change int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.truncating[table] += change; s.truncating[table] == 0 {
		delete(s.truncating, table)
	}
}

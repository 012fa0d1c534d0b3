package table

import (
	"context"
	"errors"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/etcd"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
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
	meta, err := etcd.Start(ctx, filepath.Join(cfg.Dir, "meta"), nil)
	if err != nil {
		return nil, errors.Join(err, lock.Unlock())
	}
	release := func() error {
		meta.Close()
		return lock.Unlock()
	}
	s, err := New(ctx, catalog.NewEtcd(meta.KV, meta.Name), foundation.NewLocal(localNode, data), cfg.Pool)
	if err != nil {
		return nil, errors.Join(err, release())
	}
	s.release = release
	return s, nil
}

// New starts a cluster of one on the given metadata and disk.
func New(ctx context.Context, backend catalog.Backend, disk foundation.Node, pool *memory.Pool) (*Store, error) {
	return Join(ctx, ClusterConfig{
		Backend: backend, Endpoint: rpc.New(disk.Name(), nil), Roster: member.Alone(disk.Name()), Disk: disk, Pool: pool, Alone: true,
	})
}

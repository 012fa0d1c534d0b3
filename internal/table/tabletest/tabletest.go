// Package tabletest gives tests a store in a temporary folder.
package tabletest

import (
	"context"
	"errors"
	"path/filepath"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/etcd"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/vector"
)

// The database and schema that Open makes.
const (
	Database = "basalt"
	Schema   = "public"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Pool returns a memory budget that lasts as long as the test.
func Pool(t testing.TB, bytes int64) *memory.Pool {
	t.Helper()
	pool, err := memory.NewPool(bytes)
	must(t, err)
	t.Cleanup(func() { must(t, pool.Close()) })
	return pool
}

// Open returns a store that lasts as long as the test.
func Open(t testing.TB) *table.Store {
	t.Helper()
	store, stop, err := OpenDir(t.Context(), t.TempDir(), Pool(t, 1<<30))
	must(t, err)
	t.Cleanup(func() { must(t, stop()) })
	Bootstrap(t, store)
	return store
}

// OpenDir starts a cluster of one, with a real etcd in the folder's meta and real files in its data.
func OpenDir(ctx context.Context, dir string, pool *memory.Pool) (_ *table.Store, stop func() error, err error) {
	data, err := vfs.OpenDir(filepath.Join(dir, "data"))
	if err != nil {
		return nil, nil, err
	}
	meta, err := etcd.Start(ctx, filepath.Join(dir, "meta"), nil)
	if err != nil {
		return nil, nil, err
	}
	store, err := Alone(ctx, catalog.NewEtcd(meta.KV, meta.Name), foundation.NewLocal("foundation-1", data), pool)
	if err != nil {
		meta.Close()
		return nil, nil, err
	}
	return store, func() error {
		defer meta.Close()
		return store.Close()
	}, nil
}

// Alone starts a cluster of one on the given metadata and disk.
func Alone(ctx context.Context, backend catalog.Backend, disk foundation.Node, pool *memory.Pool) (*table.Store, error) {
	return table.Join(ctx, table.ClusterConfig{
		Backend: backend, Endpoint: rpc.New(disk.Name(), nil), Roster: member.Alone(disk.Name()), Disk: disk, Pool: pool, Alone: true,
	})
}

// Bootstrap makes Database and Schema in a new store.
func Bootstrap(t testing.TB, store *table.Store) {
	t.Helper()
	must(t, store.Alter(t.Context(), func(e *catalog.Edit) error {
		database := &catalog.Database{Name: Database}
		return errors.Join(e.CreateDatabase(database), e.CreateSchema(&catalog.Schema{Name: Schema, DatabaseID: database.ID}))
	}))
}

// SchemaID is the ID of Schema.
func SchemaID(store *table.Store) catalog.ID {
	snapshot := store.Catalog()
	return snapshot.Schema(snapshot.Database(Database).ID, Schema).ID
}

// CreateTable commits a table in Schema.
func CreateTable(t testing.TB, store *table.Store, name string, columns []catalog.Column, options ...catalog.Option) *catalog.Relation {
	t.Helper()
	return CreateTableIn(t, store, 0, name, columns, options...)
}

// CreateTableIn is CreateTable in a storage space.
func CreateTableIn(t testing.TB, store *table.Store, space catalog.ID, name string, columns []catalog.Column, options ...catalog.Option) *catalog.Relation {
	t.Helper()
	_, err := store.Confirm(t.Context())
	must(t, err)
	parsed, err := catalog.ParseOptions(columns, options)
	must(t, err)
	relation := &catalog.Relation{Name: name, SchemaID: SchemaID(store), SpaceID: space, Columns: columns, Options: parsed}
	must(t, store.Alter(t.Context(), func(e *catalog.Edit) error { return e.CreateRelation(relation) }))
	return relation
}

// Insert commits rows as one statement.
func Insert(t testing.TB, store *table.Store, relation *catalog.Relation, batches ...*vector.Batch) {
	t.Helper()
	txn := store.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(t.Context())
	must(t, err)
	writer, err := statement.NewWriter(t.Context(), relation)
	must(t, err)
	for _, batch := range batches {
		must(t, writer.Append(batch))
	}
	must(t, writer.Close())
	must(t, txn.Commit(t.Context()))
}

// View returns a table's committed rows, which stay readable as long as the test lasts.
func View(t testing.TB, store *table.Store, relation *catalog.Relation) *table.View {
	t.Helper()
	txn := store.Begin()
	t.Cleanup(txn.Rollback)
	statement, err := txn.Statement(t.Context())
	must(t, err)
	view, err := statement.View(t.Context(), relation)
	must(t, err)
	return view
}

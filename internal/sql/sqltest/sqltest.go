// Package sqltest binds and runs queries over tables in a temporary store, for tests that look
// at plans and so cannot go through a server.
package sqltest

import (
	"context"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sql/execute"
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// DB is some tables that do not change.
type DB struct {
	// Options has a pool that only queries use.
	Options execute.Options
	store   *table.Store
	tables  tables
}

// Open returns an empty database that lasts as long as the test.
func Open(t testing.TB) *DB {
	t.Helper()
	options := execute.Options{Env: types.DefaultEnv(), Pool: tabletest.Pool(t, 1<<30), Workers: 2}
	return &DB{Options: options, store: tabletest.Open(t), tables: tables{}}
}

// WithPool returns the same tables under another memory budget.
func (db DB) WithPool(pool *memory.Pool) *DB {
	db.Options.Pool = pool
	return &db
}

// Create runs a CREATE TABLE AS.
func (db *DB) Create(t testing.TB, sql string) {
	t.Helper()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
	}
	create, err := bindAs[*bind.CreateTable](t.Context(), db, sql)
	must(err)
	relation := &catalog.Relation{Name: create.Name.Name, SchemaID: tabletest.SchemaID(db.store), Columns: create.Columns, Options: create.Options}
	must(db.store.Alter(t.Context(), func(e *catalog.Edit) error { return e.CreateRelation(relation) }))
	var columns []types.Type
	for _, c := range create.Columns {
		columns = append(columns, c.Type)
	}
	var batches []*vector.Batch
	must(db.Run(t.Context(), create.Query, func(b *vector.Batch) error {
		batches = append(batches, vector.NewBatch(nil, columns))
		batches[len(batches)-1].Append(b)
		return nil
	}))
	tabletest.Insert(t, db.store, relation, batches...)
	db.tables[relation.Name] = tabletest.View(t, db.store, relation)
}

func bindAs[T bind.Bound](ctx context.Context, db *DB, sql string) (statement T, err error) {
	statements, err := parse.Statements(sql)
	if err != nil {
		return statement, err
	}
	bound, err := bind.Statement(&bind.Context{Ctx: ctx, Env: db.Options.Env, Catalog: db.tables}, statements[0])
	if err != nil {
		return statement, err
	}
	return bound.(T), nil
}

// Bind returns the plan of a SELECT as it is written.
func (db *DB) Bind(ctx context.Context, sql string) (*plan.Query, error) {
	s, err := bindAs[*bind.Select](ctx, db, sql)
	if err != nil {
		return nil, err
	}
	return s.Query, nil
}

// MustBind is Bind for a query that is known to be right.
func (db *DB) MustBind(t testing.TB, sql string) *plan.Query {
	t.Helper()
	q, err := db.Bind(t.Context(), sql)
	if err != nil {
		t.Fatalf("%.500s: %v", sql, err)
	}
	return q
}

// Run optimises and runs a plan.
func (db *DB) Run(ctx context.Context, q *plan.Query, emit func(*vector.Batch) error) error {
	program, err := execute.Prepare(ctx, q, db.Options)
	if err != nil {
		return err
	}
	return program.Run(ctx, emit)
}

// Query returns a query's rows, a line each, with | between values and nothing for NULL.
func (db *DB) Query(ctx context.Context, sql string) (string, error) {
	q, err := db.Bind(ctx, sql)
	if err != nil {
		return "", err
	}
	var lines []string
	err = db.Run(ctx, q, func(b *vector.Batch) error {
		for row := range b.Len {
			values := make([]string, len(b.Columns))
			for i, v := range b.Columns {
				if !v.IsNull(row) {
					values[i] = codec.Format(v.Type, v.Value(row), db.Options.Env)
				}
			}
			lines = append(lines, strings.Join(values, "|"))
		}
		return nil
	})
	return strings.Join(lines, "\n"), err
}

// tables is a bind.Catalog.
type tables map[string]*table.View

func (c tables) Lookup(_ context.Context, name bind.Name) (bind.Entry, error) {
	if c[name.Name] == nil {
		return bind.Entry{}, nil
	}
	return bind.Entry{Schema: tabletest.Schema, Relation: c[name.Name].Relation()}, nil
}

func (c tables) View(_ context.Context, relation *catalog.Relation) (*table.View, error) {
	return c[relation.Name], nil
}

func (tables) ResolveFile(string) (string, error) { return "", sqlerr.Unsupported("a file") }

func (tables) Relation(catalog.ID) *catalog.Relation { return nil }

func (tables) Sequence(*catalog.Sequence) func([]int64) error { return nil }

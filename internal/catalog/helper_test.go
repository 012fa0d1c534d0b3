package catalog_test

import (
	"errors"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/types"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantCode(t testing.TB, err error, code sqlerr.Code) {
	t.Helper()
	if !sqlerr.Is(err, code) {
		t.Fatalf("got %v, want code %s", err, code)
	}
}

var alone = catalog.Config{Node: "alone"}

// fixture is a catalog with one schema, which starts with one table.
type fixture struct {
	testing.TB
	*catalog.Catalog
	table *catalog.Relation
}

// open runs body on a backend's catalog.
func open(t testing.TB, backend catalog.Backend, body func(*fixture)) {
	t.Helper()
	c, err := catalog.Open(t.Context(), backend, alone)
	must(t, err)
	defer c.Close()
	f := &fixture{TB: t, Catalog: c}
	if c.Snapshot().Database("d") == nil {
		must(t, f.commit(func(e *catalog.Edit) error {
			database, schema := &catalog.Database{Name: "d"}, &catalog.Schema{Name: "s"}
			err := e.CreateDatabase(database)
			schema.DatabaseID = database.ID
			return errors.Join(err, e.CreateSchema(schema), e.CreateRelation(newTable(schema.ID, "t")))
		}))
	}
	s := c.Snapshot()
	f.table = s.Relation(s.Schema(s.Database("d").ID, "s").ID, "t")
	body(f)
}

func newTable(schema catalog.ID, name string) *catalog.Relation {
	return &catalog.Relation{Name: name, SchemaID: schema, Columns: []catalog.Column{{Name: "a", Type: types.NumericOf(9, 2)}}}
}

func (f *fixture) commit(change catalog.Change) error { return f.Commit(f.Context(), change) }

func (f *fixture) contents() *catalog.Contents { return f.Snapshot().Contents(f.table.ID) }

func groupOf(rows int64) *catalog.Group {
	return &catalog.Group{Segments: []catalog.Segment{{File: foundation.FileID{Kind: foundation.Segment}, Rows: rows}}}
}

// appendGroups commits some groups of one row each.
func (f *fixture) appendGroups(count int) error {
	return f.commit(func(e *catalog.Edit) error {
		for range count {
			if err := e.AppendGroup(f.table, groupOf(1)); err != nil {
				return err
			}
		}
		return nil
	})
}

func (f *fixture) expectRows(want int64) {
	f.Helper()
	if got := f.contents().Rows(); got != want {
		f.Fatalf("the table has %d rows, want %d", got, want)
	}
}

package catalog_test

import (
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
)

func TestDefinitions(t *testing.T) {
	memory := new(catalog.Memory)
	var lastID catalog.ID
	var kept []*catalog.Relation
	open(t, memory, func(f *fixture) {
		create := func(name string, reads ...catalog.ID) (*catalog.Relation, error) {
			r := newTable(f.table.SchemaID, name)
			for _, id := range reads {
				r.Sources = append(r.Sources, catalog.Source{ID: id})
			}
			if reads != nil {
				r.Query = "SELECT"
			}
			return r, f.commit(func(e *catalog.Edit) error { return e.CreateRelation(r) })
		}
		drop := func(id catalog.ID, cascade bool) error {
			return f.commit(func(e *catalog.Edit) error { return e.DropRelations([]catalog.ID{id}, cascade) })
		}
		_, err := create("t")
		wantCode(t, err, sqlerr.DuplicateTable)
		base, _ := create("base")
		near, _ := create("near", base.ID)
		far, _ := create("far", near.ID, f.table.ID)
		_, err = create("other", f.table.ID)
		must(t, err)
		before := f.Snapshot()
		wantCode(t, drop(base.ID, false), sqlerr.DependentObjectsStillExist)
		wantCode(t, f.commit(func(e *catalog.Edit) error { return e.DropSchema(base.SchemaID, false) }), sqlerr.DependentObjectsStillExist)
		must(t, drop(base.ID, true))
		wantCode(t, drop(far.ID, true), sqlerr.UndefinedTable)
		_, err = create("late", base.ID)
		wantCode(t, err, sqlerr.UndefinedTable)
		if got := before.Dependents(base.ID); !slices.Equal(got, []*catalog.Relation{near, far}) {
			t.Errorf("an older snapshot has the dependents %v", got)
		}
		last, _ := create("last")
		must(t, drop(last.ID, false))
		lastID, kept = last.ID, f.Snapshot().Relations(f.table.SchemaID)
	})
	open(t, memory, func(f *fixture) {
		if got := f.Snapshot().Relations(f.table.SchemaID); len(got) != 2 || !reflect.DeepEqual(got, kept) || len(f.Snapshot().Dependents(f.table.ID)) != 1 {
			t.Errorf("after a restart the relations are %v, want %v", got, kept)
		}
		fresh := newTable(f.table.SchemaID, "last")
		must(t, f.commit(func(e *catalog.Edit) error { return e.CreateRelation(fresh) }))
		if fresh.ID <= lastID {
			t.Errorf("ID %d was given after %d", fresh.ID, lastID)
		}
		must(t, f.appendGroups(3))
		must(t, f.commit(func(e *catalog.Edit) error { return e.DropDatabase(e.Database("d").ID) }))
	})
	if records, _ := memory.Read(t.Context(), ""); len(records) != 2 {
		t.Errorf("dropping everything left %d records, want only the head and the node", len(records))
	}
}

func TestReplaceChecksItsInputs(t *testing.T) {
	open(t, new(catalog.Memory), func(f *fixture) {
		must(t, f.appendGroups(2))
		inputs := slices.Collect(f.contents().Parts())
		replace := func(rows int64) error {
			return f.commit(func(e *catalog.Edit) error { return e.Replace(inputs, []*catalog.Group{groupOf(rows)}) })
		}
		wantCode(t, replace(1), sqlerr.Internal)
		must(t, replace(2))
		wantCode(t, replace(2), sqlerr.SerializationFailure)
		f.expectRows(2)
	})
}

// A table that keeps filling and splitting its last group must not grow its keys.
func TestReplaceKeepsOrderWithShortPositions(t *testing.T) {
	open(t, new(catalog.Memory), func(f *fixture) {
		random := rand.New(rand.NewPCG(1, 2))
		var want []*catalog.Group
		for range 200 {
			must(t, f.commit(func(e *catalog.Edit) error { return e.AppendGroup(f.table, groupOf(6)) }))
			parts := slices.Collect(f.contents().Parts())
			from := max(0, len(parts)-2)
			outputs := []*catalog.Group{groupOf(0)}
			for _, part := range parts[from:] {
				outputs[0].Segments[0].Rows += part.Size().Rows
			}
			for range random.IntN(3) {
				outputs[0].Segments[0].Rows--
				outputs = append(outputs, groupOf(1))
			}
			must(t, f.commit(func(e *catalog.Edit) error { return e.Replace(parts[from:], outputs) }))
			want = append(want[:from], outputs...)
		}
		var got []*catalog.Group
		for part := range f.contents().Parts() {
			if got = append(got, part.Group); len(part.Position) > 40 {
				t.Fatalf("a part has the position %s", part.Position)
			}
		}
		if !slices.Equal(got, want) {
			t.Error("the groups are out of order")
		}
	})
}

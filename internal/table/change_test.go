package table_test

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
)

// stock makes a table of one group.
func (w *world) stock(relation *catalog.Relation, rows int64) versions {
	must(w, w.insert(relation, span(0, rows)...))
	must(w, w.Vacuum(w.Context()))
	return versionsOf(span(0, rows)...)
}

func TestSmallChangesLeaveFewDeltas(t *testing.T) {
	const rows, commits = 4000, 700
	w := newWorld(t)
	relation := w.create("t")
	want := w.stock(relation, rows)
	for i := range int64(commits) {
		picked := only(i * 7919 % rows)
		must(t, w.change(relation, i%8, picked))
		if want.change(i%8, picked); len(w.deltas(relation)) > 4 {
			t.Fatalf("%d commits have left %d deltas", i+1, len(w.deltas(relation)))
		}
	}
	if files, _ := w.disk.List(); len(files) > commits/20 {
		t.Fatalf("%d commits wrote %d files", commits, len(files))
	}
	must(t, w.Convert(t.Context()))
	if len(w.deltas(relation)) == 0 {
		t.Fatal("the group was rewritten before a fifth had changed")
	}
	w.expectVersions(nil, relation, want)
	must(t, w.change(relation, 9, every(4, 0)))
	want.change(9, every(4, 0))
	if must(t, w.Tick(t.Context())); len(w.deltas(relation)) > 0 {
		t.Fatal("the deltas were not folded in")
	}
	w.expectVersions(nil, relation, want)
	must(t, w.change(relation, 0, every(1, 0)))
	must(t, w.Tick(t.Context()))
	if files, _ := w.disk.List(); len(files) != 1 {
		t.Fatalf("an empty table has the files %v", files)
	}
}

func TestALostDeltaIsAnError(t *testing.T) {
	metadata := new(catalog.Memory)
	w := openWorld(t, metadata, vfs.NewMemory(), 256<<20)
	relation := w.create("t")
	want := w.stock(relation, 4000)
	must(t, w.change(relation, 1, every(2, 0)))
	want.change(1, every(2, 0))
	name := w.deltas(relation)[0].File.Segments[0].File.String()
	intact := contentOf(t, w.disk, name)
	flipped := bytes.Clone(intact)
	flipped[len(flipped)/2]++
	for _, content := range [][]byte{flipped, intact[:len(intact)-1], {}, nil} {
		disk := w.disk.Crash(rand.New(rand.NewPCG(1, 1)))
		if content == nil {
			must(t, disk.Remove(name))
		} else {
			replaceFile(t, disk, name, content)
		}
		damaged := openWorld(t, metadata.Clone(), disk, 256<<20)
		_, err := damaged.readAs(relation, rowOf)
		for _, err := range []error{err, damaged.change(relation, 0, only(1)), damaged.Vacuum(t.Context())} {
			if !mentions(err, name) {
				t.Fatalf("with %d of %d bytes, got %v", len(content), len(intact), err)
			}
		}
		if content != nil {
			replaceFile(t, disk, name, intact)
			damaged.expectVersions(nil, relation, want)
		}
	}
}

// Wherever the disk fails, a commit that writes a delta is whole or absent after a power cut.
func TestAChangeIsAtomic(t *testing.T) {
	for failAt, failed := 1, true; failed; failAt++ {
		metadata := new(catalog.Memory)
		w := openWorld(t, metadata, vfs.NewMemory(), 256<<20)
		relation := w.create("t")
		want, operations := w.stock(relation, 2000), 0
		w.disk.SetFault(func(string) error {
			if operations++; operations >= failAt {
				return errors.New("the disk has failed")
			}
			return nil
		})
		if failed = w.atomically(func(txn *table.Txn) error {
			return errors.Join(change(txn, relation, 1, every(2, 0)), change(txn, relation, 0, only(1)))
		}) != nil; !failed {
			want.change(1, every(2, 0))
			want.change(0, only(1))
		} else if failAt > 100 {
			t.Fatal("the commit never succeeds")
		}
		w = openWorld(t, metadata.Clone(), w.disk.Crash(rand.New(rand.NewPCG(uint64(failAt), 1))), 256<<20)
		w.expectVersions(nil, relation, want)
		w.expectTidy()
	}
}

func TestAKeptSnapshotChangesRowsThatHaveMoved(t *testing.T) {
	w := newWorld(t)
	for i, options := range layouts {
		relation := w.create(string(rune('a'+i)), options...)
		must(t, w.insert(relation, span(0, 300)...))
		want, txn := versionsOf(span(0, 300)...), w.begin()
		txn.KeepSnapshot()
		w.expectVersions(txn, relation, want)
		must(t, w.insert(relation, 301))
		must(t, w.Vacuum(t.Context()))
		for version, picked := range []func(int64) bool{every(5, 0), every(3, 0), every(2, 0)} {
			must(t, change(txn, relation, int64(version), picked))
			want.change(int64(version), picked)
		}
		w.expectVersions(txn, relation, want)
		want[301] = 0
		latest, err := txn.Latest(t.Context())
		must(t, err)
		if view, err := latest.View(t.Context(), relation); err != nil || view.Rows() != int64(len(want)) {
			t.Fatalf("the latest view has the wrong rows, or %v", err)
		}
		must(t, txn.Commit(t.Context()))
		w.expectVersions(nil, relation, want)
	}
}

func TestAKeptSnapshotLosesNoUpdate(t *testing.T) {
	w := newWorld(t)
	relation := w.create("t")
	w.stock(relation, 10)
	for _, vacuum := range []bool{false, true} {
		must(t, w.change(relation, 1, only(1)))
		txn := w.begin()
		txn.KeepSnapshot()
		must(t, run(txn, func(*table.Statement) error { return nil }))
		// Even the same values count as a change.
		if must(t, w.change(relation, 1, only(1))); vacuum {
			must(t, w.Vacuum(t.Context()))
		} else {
			must(t, change(txn, relation, 2, only(2)))
		}
		wantCode(t, change(txn, relation, 2, only(1)), sqlerr.SerializationFailure)
		txn.Rollback()
	}
}

// A coded group has several slabs in each segment. Its deltas, some of which its own transaction
// made, reach a node that knows only a segment's reference, while a copy is out of reach.
func TestOtherNodesSeeDeltas(t *testing.T) {
	inBubble(t, "cluster", func(t *testing.T) {
		c := newCluster(t)
		sql, relation := c.node(sqlNodes[0]), c.create("t", option("segment_size", "192kB"))
		want := versionsOf(span(0, 2*bulkRows)...)
		must(t, sql.atomically(func(txn *table.Txn) error {
			return errors.Join(write(txn, relation, span(0, 2*bulkRows)...), change(txn, relation, 0, every(50, 1)))
		}))
		must(t, sql.change(relation, 1, every(20, 0)))
		want.change(0, every(50, 1))
		want.change(1, every(20, 0))
		deltas := sql.deltas(relation)
		c.Network.Down(deltas[slices.IndexFunc(deltas, func(d catalog.Delta) bool { return d.File != nil })].File.Segments[0].Node)
		c.node(sqlNodes[1]).expectVersions(nil, relation, want)
		view := tabletest.View(t, sql.Store, relation)
		if !slices.ContainsFunc(view.Places(), func(p table.Place) bool { return p.Segment.Index > 0 }) {
			t.Fatal("no group has several segments")
		}
		for i, place := range view.Places() {
			slabs, err := c.node(loaderNodes[0]).OpenSlabs(t.Context(), relation, place.Segment)
			must(t, err)
			there, err := decodeColumn(slabs[place.Slab], 1)
			must(t, err)
			here, err := decodeColumn(view.Slabs()[i], 1)
			must(t, err)
			if !slices.Equal(there.Words, here.Words) || !slices.Equal(slabs[place.Slab].Deleted(), view.Slabs()[i].Deleted()) {
				t.Fatalf("slab %d differs on another node", i)
			}
		}
	})
}

// Pages that a transaction has changed become segments when it has many.
func TestChangedPagesSpill(t *testing.T) {
	const pageRows = bulkRows * 2 / 3
	w := newWorld(t)
	relation, txn := w.create("t"), w.begin()
	for page := range int64(9) {
		must(t, write(txn, relation, span(page*pageRows, pageRows)...))
		if page == 1 {
			must(t, change(txn, relation, 0, every(1000, 0)))
		}
	}
	must(t, txn.Commit(t.Context()))
	w.expect(nil, relation, slices.DeleteFunc(span(0, 9*pageRows), func(id int64) bool { return id < 2*pageRows && id%1000 == 0 })...)
}

package table_test

import (
	"context"
	"flag"
	"fmt"
	"slices"
	"sync"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var seeds = flag.Uint64("seeds", 6, "how many seeds, or kills, the randomised tests try")

const (
	day = 24 * 60 * 60 * 1_000_000
	// bulkRows are just too many for a page.
	bulkRows = 45_000
)

// layouts has each way to store a table.
var layouts = [][]catalog.Option{
	nil,
	{option("timekey", "ts")},
	{option("clustering_key", "label, ts")},
	{option("segment_size", "64kB")},
	{option("timekey", "ts"), option("time_bucket", "2 days"), option("clustering_key", "label, ts"), option("segment_size", "128kB")},
}

var labels = func() (list [1009]string) {
	for i := range list {
		list[i] = fmt.Sprint("label ", i)
	}
	return list
}()

// Every test table has these columns. A row is known by its id, from which the rest follows.
func columns() []catalog.Column {
	return []catalog.Column{
		{Name: "id", Type: types.Int8, NotNull: true},
		{Name: "ts", Type: types.Timestamp},
		{Name: "label", Type: types.Text},
		{Name: "price", Type: types.NumericOf(30, 2)},
	}
}

// rowOf scatters ids over three days, with some NULLs.
func rowOf(id int64) [4]types.Value {
	row := [4]types.Value{types.IntValue(id), types.IntValue(id*7919%3*day + id), types.BytesValue(labels[id*id%1009]), {Word: id, High: id % 3}}
	if id%11 == 0 {
		row[1+id%3] = types.Null
	}
	return row
}

func span(from, count int64) []int64 {
	ids := make([]int64, count)
	for i := range ids {
		ids[i] = from + int64(i)
	}
	return ids
}

func batchesOf(ids []int64, row func(int64) [4]types.Value) (batches []*vector.Batch) {
	for ids := range slices.Chunk(ids, vector.BatchRows) {
		batch := &vector.Batch{Len: len(ids)}
		for _, c := range columns() {
			batch.Columns = append(batch.Columns, vector.New(c.Type, len(ids)))
		}
		for i, id := range ids {
			for column, value := range row(id) {
				batch.Columns[column].Set(i, value)
			}
		}
		batches = append(batches, batch)
	}
	return batches
}

func option(name, value string) catalog.Option { return catalog.Option{Name: name, Value: value} }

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

// world is a store on a simulated disk and simulated metadata.
type world struct {
	testing.TB
	*table.Store
	*maintain.Maintainer
	disk *vfs.Memory
	pool *memory.Pool
}

func openWorld(t testing.TB, backend catalog.Backend, disk *vfs.Memory, budget int64) *world {
	t.Helper()
	pool := tabletest.Pool(t, budget)
	store, err := tabletest.Alone(t.Context(), backend, foundation.NewLocal("node", disk), pool)
	must(t, err)
	t.Cleanup(func() { _ = store.Close() }) // Tests may leave the disk failing.
	if len(store.Catalog().Databases()) == 0 {
		tabletest.Bootstrap(t, store)
	}
	return &world{t, store, maintain.New(store), disk, pool}
}

func newWorld(t testing.TB) *world {
	return openWorld(t, new(catalog.Memory), vfs.NewMemory(), 256<<20)
}

func (w *world) create(name string, options ...catalog.Option) *catalog.Relation {
	return tabletest.CreateTable(w, w.Store, name, columns(), options...)
}

func (w *world) find(name string) *catalog.Relation {
	return w.Catalog().Relation(tabletest.SchemaID(w.Store), name)
}

// lead runs background maintenance until the test ends.
func (w *world) lead() {
	var running sync.WaitGroup
	running.Go(func() { w.Run(w.Context()) })
	w.Cleanup(running.Wait)
}

func (w *world) begin() *table.Txn {
	txn := w.Begin()
	w.Cleanup(txn.Rollback)
	return txn
}

// run runs one statement.
func run(txn *table.Txn, body func(*table.Statement) error) error {
	statement, err := txn.Statement(context.Background())
	if err != nil {
		return err
	}
	defer statement.Close()
	return body(statement)
}

func appendAll(writer *table.Writer, batches []*vector.Batch) error {
	for _, batch := range batches {
		if err := writer.Append(batch); err != nil {
			return err
		}
	}
	return nil
}

func write(txn *table.Txn, relation *catalog.Relation, ids ...int64) error {
	return run(txn, func(s *table.Statement) error {
		writer, err := s.NewWriter(context.Background(), relation)
		if err != nil {
			return err
		}
		defer writer.Abort()
		if err := appendAll(writer, batchesOf(ids, rowOf)); err != nil {
			return err
		}
		return writer.Close()
	})
}

func truncate(txn *table.Txn, relation *catalog.Relation) error {
	return run(txn, func(s *table.Statement) error { return s.Truncate(context.Background(), relation) })
}

func alter(txn *table.Txn, change catalog.Change) error {
	return run(txn, func(s *table.Statement) error { return s.Alter(change) })
}

func create(relation *catalog.Relation) catalog.Change {
	return func(e *catalog.Edit) error { return e.CreateRelation(relation) }
}

func drop(relation *catalog.Relation) catalog.Change {
	return func(e *catalog.Edit) error { return e.DropRelations([]catalog.ID{relation.ID}, false) }
}

// atomically runs a transaction.
func (w *world) atomically(body func(*table.Txn) error) error {
	txn := w.Begin()
	defer txn.Rollback()
	if err := body(txn); err != nil {
		return err
	}
	return txn.Commit(context.Background())
}

func (w *world) insert(relation *catalog.Relation, ids ...int64) error {
	return w.atomically(func(txn *table.Txn) error { return write(txn, relation, ids...) })
}

// idsOf checks every row of a view against its id.
func idsOf(view *table.View, rowOf func(int64) [4]types.Value) (ids []int64, err error) {
	err = view.Each(context.Background(), func(batch *vector.Batch) error {
		for i := range batch.Len {
			id := batch.Columns[0].Value(i).Word
			for column, want := range rowOf(id) {
				if got := batch.Columns[column].Value(i); got != want {
					return fmt.Errorf("row %d has %v in column %d, want %v", id, got, column, want)
				}
			}
			ids = append(ids, id)
		}
		return nil
	})
	if err == nil && int64(len(ids)) != view.Rows() {
		err = fmt.Errorf("read %d rows of %d", len(ids), view.Rows())
	}
	return ids, err
}

func read(txn *table.Txn, relation *catalog.Relation) ([]int64, error) {
	return readAs(txn, relation, rowOf)
}

func readAs(txn *table.Txn, relation *catalog.Relation, rowOf func(int64) [4]types.Value) (ids []int64, err error) {
	err = run(txn, func(s *table.Statement) error {
		view, err := s.View(context.Background(), relation)
		if err == nil {
			ids, err = idsOf(view, rowOf)
		}
		return err
	})
	return ids, err
}

func (w *world) readAs(relation *catalog.Relation, rowOf func(int64) [4]types.Value) ([]int64, error) {
	txn := w.Begin()
	defer txn.Rollback()
	return readAs(txn, relation, rowOf)
}

// expect checks what a transaction, or a new one if it is nil, sees. Order counts where it is kept.
func (w *world) expect(txn *table.Txn, relation *catalog.Relation, want ...int64) {
	w.Helper()
	if txn == nil {
		txn = w.Begin()
		defer txn.Rollback()
	}
	got, err := read(txn, relation)
	must(w, err)
	if !relation.Options.Ordered() {
		slices.Sort(got)
		want = slices.Sorted(slices.Values(want))
	}
	if !slices.Equal(got, want) {
		w.Fatalf("table %s has %d rows, from %v; want %d, from %v", relation.Name, len(got), got[:min(len(got), 12)], len(want), want[:min(len(want), 12)])
	}
}

// stored is a file of a table.
type stored struct {
	Bucket, File string
	Bytes        int64
}

func (w *world) describe() (segments, pages []stored) {
	for relation, contents := range w.Catalog().Stored() {
		for part := range contents.Parts() {
			for _, m := range part.Members() {
				if part.Run != nil {
					pages = append(pages, stored{"", m.File.String(), m.Bytes})
				} else {
					segments = append(segments, stored{relation.BucketText(part.Group.Bucket), m.File.String(), m.Bytes})
				}
			}
		}
	}
	return segments, pages
}

// expectTidy vacuums, and checks that the files on disk are exactly those that are referenced.
func (w *world) expectTidy() {
	w.Helper()
	must(w, w.Vacuum(w.Context()))
	segments, pages := w.describe()
	want := []string{"stamp.json"}
	for _, segment := range segments {
		want = append(want, segment.File)
	}
	slices.Sort(want)
	if got, _ := w.disk.List(); len(pages) > 0 || !slices.Equal(got, want) {
		w.Fatalf("%d runs of pages are left, and the disk has %v; want %v", len(pages), got, want)
	}
}

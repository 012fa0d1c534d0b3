// Package parity_test keeps tables on clusters of one process, and checks the room that they take
// and the losses that they survive.
package parity_test

import (
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var large = flag.Bool("large", false, "also load tables of hundreds of megabytes")

const mib = 1 << 20

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// world is Foundation nodes with a storage space, and one node that does the rest.
type world struct {
	*tabletest.Cluster
	t       testing.TB
	sql     *tabletest.Node
	disks   map[string]*tabletest.Node
	space   catalog.ID
	readers int
}

func nodeName(i int) string { return fmt.Sprintf("foundation-%02d", i) }

func newWorld(t testing.TB, nodes, width, parity int) *world {
	w := &world{Cluster: tabletest.NewCluster(t), t: t, disks: map[string]*tabletest.Node{}}
	w.sql = w.Add("sql", member.SQL|member.Loader|member.Admin)
	for i := range nodes {
		w.disks[nodeName(i)] = w.Add(nodeName(i), member.Foundation)
	}
	w.space = tabletest.CreateSpace(t, w.sql.Store, "wide", width, parity)
	return w
}

// coldReader is a node that has cached nothing.
func (w *world) coldReader() *table.Store {
	w.readers++
	return w.Add(fmt.Sprint("reader-", w.readers), member.SQL).Store
}

// shape gives the length of a row's text, and how many of those bytes are random.
type shape func(id int64, random *rand.Rand) (length, noise int)

func even(int64, *rand.Rand) (length, noise int) { return 200, 200 }

// loaded is a table, with a digest of its rows in order, and one that ignores the order.
type loaded struct {
	*catalog.Relation
	digest
	// days is how many the rows take turns at.
	days int64
}

type digest struct{ rows, ordered, unordered uint64 }

func (d *digest) add(batch *vector.Batch) {
	for row := range batch.Len {
		hash := xxh3.HashSeed(batch.Columns[2].Bytes(row), uint64(batch.Columns[0].Value(row).Word^batch.Columns[1].Value(row).Word<<40))
		d.rows, d.ordered, d.unordered = d.rows+1, d.ordered*31+hash, d.unordered+hash
	}
}

func (w *world) create(options ...catalog.Option) *loaded {
	columns := []catalog.Column{{Name: "id", Type: types.Int8}, {Name: "day", Type: types.Date}, {Name: "text", Type: types.Text}}
	return &loaded{days: 3, Relation: tabletest.CreateTableIn(w.t, w.sql.Store, w.space, fmt.Sprint("t", rand.Int64()), columns, options...)}
}

// tryLoad commits about so many random bytes as one statement. Progress hears of each batch.
func (w *world) tryLoad(to *loaded, bytes int, rowShape shape, progress func(done float64)) error {
	ctx, txn := w.t.Context(), w.sql.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(ctx)
	must(w.t, err)
	writer, err := statement.NewWriter(ctx, to.Relation)
	must(w.t, err)
	after, random := to.digest, rand.New(rand.NewPCG(to.rows, 1))
	var text []byte
	for done := 0; done < bytes; {
		batch, size := vector.NewBatch(nil, to.Types()), 0
		for _, v := range batch.Columns {
			v.Reset(v.Type, vector.BatchRows)
		}
		for ; batch.Len < vector.BatchRows && size < mib && done < bytes; batch.Len++ {
			id := int64(after.rows) + int64(batch.Len)
			length, noise := rowShape(id, random)
			for text = text[:0]; len(text) < noise; {
				text = binary.LittleEndian.AppendUint64(text, random.Uint64())
			}
			text = append(text[:noise], make([]byte, length-noise)...)
			batch.Columns[0].Set(batch.Len, types.IntValue(id))
			batch.Columns[1].Set(batch.Len, types.IntValue(id%to.days))
			batch.Columns[2].Set(batch.Len, types.BytesValue(string(text)))
			size, done = size+length, done+noise
		}
		filled := vector.NewBatch(nil, to.Types())
		filled.Slice(batch, 0, batch.Len)
		after.add(filled)
		if err := writer.Append(filled); err != nil {
			return err
		}
		if progress != nil {
			progress(float64(done) / float64(bytes))
		}
	}
	if err := writer.Close(); err != nil {
		return err
	}
	if err := txn.Commit(ctx); err != nil {
		return err
	}
	to.digest = after
	return nil
}

func (w *world) load(to *loaded, bytes int, rowShape shape) {
	w.t.Helper()
	must(w.t, w.tryLoad(to, bytes, rowShape, nil))
}

func (w *world) tryRead(store *table.Store, from *loaded) error {
	txn := store.Begin()
	defer txn.Rollback()
	statement, err := txn.Statement(w.t.Context())
	must(w.t, err)
	view, err := statement.View(w.t.Context(), from.Relation)
	if err != nil {
		return err
	}
	var got digest
	if err := view.Each(w.t.Context(), func(batch *vector.Batch) error {
		got.add(batch)
		return nil
	}); err != nil {
		return err
	}
	if !from.Options.Ordered() {
		got.ordered = from.ordered
	} else if !view.Stats(0).Sorted {
		w.t.Error("the ids are not known to be sorted")
	}
	if got != from.digest {
		w.t.Errorf("read %+v, want %+v", got, from.digest)
	}
	if distinct := view.Stats(0).Distinct; distinct < 0.9*float64(got.rows) {
		w.t.Errorf("%d ids are taken for %.0f", got.rows, distinct)
	}
	return nil
}

func (w *world) expectRows(from *loaded) {
	w.t.Helper()
	must(w.t, w.tryRead(w.coldReader(), from))
}

func (w *world) groups(of *loaded) (groups []*catalog.Group) {
	for part := range w.sql.Catalog().Contents(of.ID).Parts() {
		if part.Group != nil {
			groups = append(groups, part.Group)
		}
	}
	return groups
}

// diskBytes asks each disk for the size of the groups' files.
func (w *world) diskBytes(groups ...*catalog.Group) (byNode map[string]int64, total int64) {
	byNode = map[string]int64{}
	for _, group := range groups {
		for _, m := range group.Members() {
			for _, id := range m.Files() {
				size, err := w.disks[m.Node].Folder.Size(id.String())
				must(w.t, err)
				byNode[m.Node], total = byNode[m.Node]+size, total+size
			}
		}
	}
	return byNode, total
}

func dataBytes(groups ...*catalog.Group) (total int64) {
	for _, group := range groups {
		total += (&catalog.Part{Group: group}).Size().Bytes
	}
	return total
}

// change rewrites a file on a node.
func (w *world) change(node string, id foundation.FileID, how func([]byte) []byte) {
	folder := w.disks[node].Folder
	data := w.content(node, id)
	must(w.t, folder.Remove(id.String()))
	file, err := folder.Create(id.String())
	must(w.t, err)
	_, err = file.WriteAt(how(data), 0)
	must(w.t, err)
}

func (w *world) content(node string, id foundation.FileID) []byte {
	disk := w.disks[node].Disk(node)
	size, err := disk.Size(w.t.Context(), id)
	must(w.t, err)
	data := make([]byte, size)
	must(w.t, disk.Open(id, size).ReadAt(w.t.Context(), data, 0))
	return data
}

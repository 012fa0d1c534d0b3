package table_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// leastBudget is the smallest that a server accepts.
const leastBudget = 32 << 20

func nullsLast(a, b types.Value) int {
	if a.Null != b.Null {
		if a.Null {
			return 1
		}
		return -1
	}
	return cmp.Or(cmp.Compare(a.Word, b.Word), cmp.Compare(a.Bytes, b.Bytes))
}

// expectLaidOut checks the rows of the only table, and each segment's size, bucket and order.
// A clustering key must be (label, ts).
func (w *world) expectLaidOut(relation *catalog.Relation, row func(int64) [4]types.Value, want []int64) []stored {
	w.Helper()
	got, err := w.readAs(relation, row)
	must(w, err)
	options, rest := &relation.Options, got
	bucketOf := func(id int64) catalog.Bucket {
		if ts := row(id)[1]; !ts.Null {
			bucket, _, _ := options.BucketOf(types.KindTimestamp, ts.Word)
			return bucket
		}
		return catalog.BucketNull
	}
	parts := slices.Collect(w.Catalog().Contents(relation.ID).Parts())
	slices.SortStableFunc(parts, func(a, b *catalog.Part) int { return cmp.Compare(a.Group.Bucket, b.Group.Bucket) })
	for _, part := range parts {
		ids := rest[:part.Size().Rows]
		rest = rest[len(ids):]
		if part.Size().Bytes > options.MaxSegmentBytes() {
			w.Errorf("a segment has %d bytes", part.Size().Bytes)
		}
		if options.TimeKey != 0 && slices.ContainsFunc(ids, func(id int64) bool { return bucketOf(id) != part.Group.Bucket }) {
			w.Errorf("a segment of bucket %d has a row of another", part.Group.Bucket)
		}
		if len(options.ClusteringKey) > 0 && !slices.IsSortedFunc(ids, func(a, b int64) int {
			x, y := row(a), row(b)
			return cmp.Or(nullsLast(x[2], y[2]), nullsLast(x[1], y[1]))
		}) {
			w.Error("a segment is not sorted")
		}
	}
	if !options.Ordered() {
		slices.Sort(got)
	}
	if !slices.Equal(got, want) {
		w.Fatalf("the table has %d rows, which are not the %d that were loaded", len(got), len(want))
	}
	segments, _ := w.describe()
	return segments
}

func TestLayoutSurvivesMaintenance(t *testing.T) {
	for _, options := range layouts {
		t.Run(fmt.Sprint(options), func(t *testing.T) {
			w := newWorld(t)
			relation, next := w.create("t", options...), int64(0)
			for _, count := range []int64{1, 300, bulkRows, 5000, 2, bulkRows, 1} {
				must(t, w.insert(relation, span(next, count)...))
				next += count
			}
			w.expectTidy()
			before := w.expectLaidOut(relation, rowOf, span(0, next))
			w.expectTidy()
			if after, _ := w.describe(); !slices.Equal(after, before) {
				t.Errorf("a second vacuum turned %v into %v", before, after)
			}
		})
	}
}

func TestVacuumLeavesABulkLoadAlone(t *testing.T) {
	for _, options := range layouts {
		w := newWorld(t)
		must(t, w.insert(w.create("t", options...), span(0, 3*bulkRows)...))
		before, _ := w.describe()
		w.expectTidy()
		if after, _ := w.describe(); !slices.Equal(after, before) {
			t.Errorf("with %v, vacuum turned %v into %v", options, before, after)
		}
	}
}

func TestExtremeTimesHaveBuckets(t *testing.T) {
	times := []types.Value{types.IntValue(math.MinInt64), types.IntValue(-1), types.IntValue(0), types.IntValue(math.MaxInt64), types.Null}
	row := func(id int64) [4]types.Value { return [4]types.Value{types.IntValue(id), times[id%5]} }
	w := newWorld(t)
	relation := w.create("t", option("timekey", "ts"))
	tabletest.Insert(t, w.Store, relation, batchesOf(span(0, 50), row)...)
	w.expectTidy()
	var got []string
	for _, segment := range w.expectLaidOut(relation, row, span(0, 50)) {
		got = append(got, segment.Bucket)
	}
	if want := []string{"-infinity", "1999-12-31 00:00:00", "2000-01-01 00:00:00", "infinity", "NULL"}; !slices.Equal(got, want) {
		t.Errorf("got the buckets %q, want %q", got, want)
	}
}

// noisyRow has about the given bytes of text that does not compress, and is in one of some days.
func noisyRow(bytes, days int64) func(int64) [4]types.Value {
	noise := make([]byte, 4<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	text := string(noise)
	return func(id int64) [4]types.Value {
		at := id * 104729 % (int64(len(text)) - bytes)
		return [4]types.Value{types.IntValue(id), types.IntValue(id * 7919 % days * day), types.BytesValue(text[at : at+bytes]), types.Null}
	}
}

// load commits rows in batches of about a megabyte, as a file's reader would give them.
func (w *world) load(relation *catalog.Relation, row func(int64) [4]types.Value, ids []int64) error {
	return w.atomically(func(txn *table.Txn) error {
		return run(txn, func(s *table.Statement) error {
			writer, err := s.NewWriter(w.Context(), relation)
			if err != nil {
				return err
			}
			for ids := range slices.Chunk(ids, min(vector.BatchRows, 1<<20/len(row(0)[2].Bytes)+1)) {
				if err := appendAll(writer, batchesOf(ids, row)); err != nil {
					return err
				}
			}
			return writer.Close()
		})
	})
}

func TestTimeOrderedInputIsWrittenAsItGoes(t *testing.T) {
	const rowBytes, rowsPerDay, days = 1 << 16, 600, 3
	text := types.BytesValue(strings.Repeat("x", rowBytes))
	row := func(id int64) [4]types.Value {
		return [4]types.Value{types.IntValue(id), types.IntValue(id / rowsPerDay * day), text}
	}
	w := openWorld(t, new(catalog.Memory), vfs.NewMemory(), 4<<30)
	relation := w.create("t", option("timekey", "ts"))
	must(t, w.atomically(func(txn *table.Txn) error {
		return run(txn, func(s *table.Statement) error {
			writer, err := s.NewWriter(t.Context(), relation)
			must(t, err)
			started := make(chan string, 100)
			w.disk.SetFault(func(operation string) error { started <- operation; return nil })
			for ids := range slices.Chunk(span(0, days*rowsPerDay), 50) {
				must(t, appendAll(writer, batchesOf(ids, row)))
			}
			select {
			case <-started:
			case <-time.After(time.Minute):
				t.Error("nothing was written before the end")
			}
			return writer.Close()
		})
	}))
	if segments, _ := w.describe(); len(segments) != days {
		t.Errorf("got %d segments", len(segments))
	}
}

func TestLoadsLargerThanMemory(t *testing.T) {
	timeKey, clusteringKey := option("timekey", "ts"), option("clustering_key", "label, ts")
	for name, c := range map[string]struct {
		options        []catalog.Option
		rowBytes, days int64
		writers        int
	}{
		"plain":             {nil, 1000, 1, 1},
		"clustered":         {[]catalog.Option{clusteringKey}, 1000, 1, 1},
		"long rows":         {[]catalog.Option{clusteringKey}, 100_000, 1, 1},
		"scattered":         {[]catalog.Option{timeKey, clusteringKey}, 1000, 200, 1},
		"many at a time":    {nil, 1000, 1, 8},
		"several at a time": {[]catalog.Option{timeKey}, 1000, 2, 4},
	} {
		t.Run(name, func(t *testing.T) {
			w := openWorld(t, new(catalog.Memory), vfs.NewMemory(), leastBudget)
			relation, row, ids := w.create("t", c.options...), noisyRow(c.rowBytes, c.days), span(0, 2*leastBudget/c.rowBytes)
			var writers sync.WaitGroup
			for ids := range slices.Chunk(ids, len(ids)/c.writers) {
				writers.Go(func() {
					if err := w.load(relation, row, ids); err != nil {
						t.Error(err)
					}
				})
			}
			writers.Wait()
			if segments, _ := w.describe(); len(segments) > 220 {
				t.Errorf("the load made %d segments", len(segments))
			}
			// The writers of an ordered table commit in any order, which must then stay.
			if c.writers > 1 && c.options == nil {
				committed, err := w.readAs(relation, row)
				if err != nil || !slices.Equal(slices.Sorted(slices.Values(committed)), ids) {
					t.Fatalf("read %d of %d rows: %v", len(committed), len(ids), err)
				}
				ids = committed
			}
			w.expectTidy()
			w.expectLaidOut(relation, row, ids)
		})
	}
}

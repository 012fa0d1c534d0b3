package segment

import (
	"bytes"
	"context"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const testName = "some.segment"

var (
	testIdentity = Identity{1, 2, 3}
	testColumns  = []Column{{ID: 7, Type: types.Int8}, {ID: 3, Type: types.Text}, {ID: 9, Type: types.NumericOf(30, 2)}, {ID: 10, Type: types.Float8}}
)

func testBatch(rows int) *vector.Batch {
	b := &vector.Batch{Len: rows}
	for _, c := range testColumns {
		b.Columns = append(b.Columns, vector.New(c.Type, rows))
	}
	for row := range rows {
		b.Columns[0].Set(row, types.IntValue(int64(row*row)))
		b.Columns[1].Set(row, types.BytesValue(fmt.Sprint("name ", row%20)))
		b.Columns[2].Set(row, types.Value{Word: int64(row), High: int64(row % 3)})
		b.Columns[3].Set(row, types.Value{Null: row%5 == 0, Word: types.FloatValue(float64(row) / 4).Word})
	}
	return b
}

func writeSegment(t testing.TB, slabRows ...int) []byte {
	var file bytes.Buffer
	var encoder Encoder
	w := NewWriter(&file, testIdentity, testColumns)
	for _, rows := range slabRows {
		if err := w.Add(encoder.EncodeSlab(testBatch(rows))); err != nil {
			t.Fatal(err)
		}
	}
	if err := w.Finish(); err != nil || w.Size() != int64(file.Len()) {
		t.Fatalf("wrote %d bytes, counted %d: %v", file.Len(), w.Size(), err)
	}
	return file.Bytes()
}

func newCache(t testing.TB) (*blob.Cache, *memory.Pool) {
	pool, err := memory.NewPool(16 << 20)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return blob.NewCache(pool), pool
}

func open(file []byte, identity Identity, cache *blob.Cache) (*Reader, error) {
	return Open(context.Background(), blob.Only(blob.NewReader(bytes.NewReader(file), int64(len(file)), testName)), identity, cache)
}

func readColumn(s Slab, ordinal int, t types.Type) (values []types.Value, err error) {
	defer sqlerr.Recover(&err)
	chunk, release, err := s.Chunk(context.Background(), ordinal)
	if err != nil {
		return nil, err
	}
	defer release()
	reader, out := encoding.NewReader(nil), new(vector.Vector)
	if err := reader.Reset(t, chunk); err != nil {
		return nil, err
	}
	reader.Decode(out, 0, s.Rows(), nil, s.Rows())
	for row := range out.Len {
		values = append(values, out.Value(row))
	}
	return values, nil
}

func readAll(file []byte, identity Identity, cache *blob.Cache) error {
	r, err := open(file, identity, cache)
	if err != nil {
		return err
	}
	defer r.Close()
	for _, s := range r.Slabs(r.Columns()) {
		for i, c := range r.Columns() {
			if _, err := readColumn(s, i, c.Type); err != nil {
				return err
			}
		}
	}
	return nil
}

func TestRoundTrip(t *testing.T) {
	cache, pool := newCache(t)
	slabRows := []int{20_000, 1, 300}
	r, err := open(writeSegment(t, slabRows...), testIdentity, cache)
	if err != nil || !slices.Equal(r.Columns(), testColumns) {
		t.Fatalf("opened with %v", err)
	}
	// Columns are found by ID, and one that was never stored is NULL.
	columns, sources := []Column{testColumns[3], {ID: 99, Type: types.Text}, testColumns[1], testColumns[0], testColumns[2]}, []int{3, -1, 1, 0, 2}
	slabs := r.Slabs(columns)
	for n, rows := range slabRows {
		batch := testBatch(rows)
		for i, source := range sources {
			want, wantStats := slices.Repeat([]types.Value{types.Null}, rows), encoding.Stats{Rows: rows, Nulls: rows, Min: types.Null, Max: types.Null}
			if source >= 0 {
				_, wantStats = encoding.NewEncoder(nil).Append(nil, batch.Columns[source], 0, nil)
				for row := range want {
					want[row] = batch.Columns[source].Value(row)
				}
			}
			if got, err := readColumn(slabs[n], i, columns[i].Type); err != nil || !slices.Equal(got, want) || *slabs[n].Stats(i) != wantStats {
				t.Errorf("column %d of slab %d differs: %v", i, n, err)
			}
		}
	}
	for id, want := range map[uint32]float64{7: 20_000, 3: 20, 10: 16_000, 99: 0} {
		var sketch encoding.Sketch
		if r.AddToSketch(id, &sketch); math.Abs(sketch.Estimate()-want) > 0.06*want {
			t.Errorf("column %d has about %.0f distinct values, want %.0f", id, sketch.Estimate(), want)
		}
	}
	if allocations := testing.AllocsPerRun(10, func() {
		_, release, _ := slabs[0].Chunk(context.Background(), 0)
		release()
	}); allocations != 0 {
		t.Errorf("a cached chunk took %v allocations", allocations)
	}
	if r.Close(); pool.Used() != 0 {
		t.Errorf("%d bytes are still cached", pool.Used())
	}
}

func TestAllDamageIsDetected(t *testing.T) {
	cache, pool := newCache(t)
	file := writeSegment(t, 40, 40, 3)
	check := func(what string, file []byte, identity Identity) {
		if err := readAll(file, identity, cache); !sqlerr.Is(err, sqlerr.DataCorrupted) || !strings.Contains(err.Error(), testName) {
			t.Fatalf("%s gave %v", what, err)
		}
	}
	for i := range file {
		for _, flip := range []byte{0x01, 0x80} {
			file[i] ^= flip
			check(fmt.Sprint("flipping byte ", i), file, testIdentity)
			file[i] ^= flip
		}
		check(fmt.Sprint("cutting at byte ", i), file[:i], testIdentity)
		check(fmt.Sprint("losing the bytes up to ", i), file[i+1:], testIdentity)
	}
	check("another identity", file, Identity{4})
	if pool.Used() != 0 {
		t.Errorf("failed reads left %d bytes in use", pool.Used())
	}
}

func TestFileCutAfterOpening(t *testing.T) {
	cache, _ := newCache(t)
	file := writeSegment(t, 40)
	content := bytes.NewReader(file)
	r, err := Open(t.Context(), blob.Only(blob.NewReader(content, content.Size(), testName)), testIdentity, cache)
	if err != nil {
		t.Fatal(err)
	}
	content.Reset(file[:10])
	if _, err := readColumn(r.Slabs(testColumns)[0], 1, types.Text); !sqlerr.Is(err, sqlerr.DataCorrupted) {
		t.Errorf("got %v", err)
	}
}

func TestChecksumsCoverPlace(t *testing.T) {
	data := []byte("the same bytes")
	sums := []uint64{checksum(data, Identity{}, 0, 0), checksum(data, testIdentity, 0, 0), checksum(data, Identity{}, 1, 0), checksum(data, Identity{}, 0, 1)}
	if len(slices.Compact(slices.Sorted(slices.Values(sums)))) != len(sums) {
		t.Errorf("some of %x are equal", sums)
	}
}

func split(file []byte) (chunks, footer []byte) {
	end := len(file) - trailerBytes
	start := end - int(binary.LittleEndian.Uint32(file[end:]))
	return file[:start], file[start:end]
}

func join(chunks, footer []byte, version uint32) []byte {
	return slices.Concat(chunks, appendTrailer(slices.Clone(footer), testIdentity, version))
}

func TestLaterFormats(t *testing.T) {
	cache, _ := newCache(t)
	chunks, footer := split(writeSegment(t, 5))
	err := readAll(join(chunks, footer, formatVersion+1), testIdentity, cache)
	if !sqlerr.Is(err, sqlerr.FeatureNotSupported) || !strings.Contains(err.Error(), "version 2") {
		t.Errorf("a newer version gave %v", err)
	}
	for tag, readable := range map[byte]bool{firstOptionalSection: true, firstOptionalSection - 1: false} {
		extended := field.AppendSized(append(slices.Clone(footer), tag), "an index")
		if err := readAll(join(chunks, extended, formatVersion), testIdentity, cache); (err == nil) != readable {
			t.Errorf("section %d gave %v", tag, err)
		}
	}
}

// FuzzFooter gives arbitrary footers a valid checksum, to reach the parser behind it.
func FuzzFooter(f *testing.F) {
	cache, _ := newCache(f)
	chunks, footer := split(writeSegment(f, 70, 2))
	f.Add(footer)
	f.Fuzz(func(t *testing.T, footer []byte) {
		if err := readAll(join(chunks, footer, formatVersion), testIdentity, cache); err != nil && !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Fatal(err)
		}
	})
}

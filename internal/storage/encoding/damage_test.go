package encoding

import (
	"math/rand/v2"
	"testing"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// scan uses every part of a chunk. Whatever the bytes, the only fault allowed is DataCorrupted.
func scan(t *testing.T, reader *Reader, typ types.Type, chunk []byte) (err error) {
	defer func() {
		if err != nil && !sqlerr.Is(err, sqlerr.DataCorrupted) {
			t.Fatalf("a chunk of %s gave %v", typ, err)
		}
	}()
	defer sqlerr.Recover(&err)
	if err := reader.Reset(typ, chunk); err != nil {
		return err
	}
	rows, out := reader.Rows(), new(vector.Vector)
	all := func() vector.Mask { return vector.Mask{}.All(rows) }
	for _, stride := range []int{700, 3, 1} {
		keep := vector.Mask{}.None(rows)
		for row := rows - 1; row >= 0; row -= stride {
			keep.Set(row)
		}
		reader.Decode(out, 0, rows, keep, keep.Count())
		if flat := out.Flat(new(vector.Vector)); typ.Layout() == types.LayoutBytes {
			for _, span := range flat.Spans() {
				if span.Offset()+span.Len() > len(flat.Data) {
					t.Fatalf("a string lies outside its vector")
				}
			}
		}
	}
	reader.FilterZones(all(), types.Value{Word: 5, Bytes: "h"}, types.Null)
	reader.FilterNull(all(), true)
	if typ.Layout() == types.LayoutInt64 {
		reader.FilterRange(all(), -3, 900)
		reader.FilterSet(all(), -3, []uint64{0xf0f1, 0, 77})
	}
	if n := reader.DictionaryLen(); n > 0 {
		accept := vector.Mask{}.None(n)
		accept.Set(0)
		accept.Set(n - 1)
		reader.FilterCodes(all(), accept)
	}
	return nil
}

// eachSampleChunk yields chunks of every form and scheme, with their places in allTypes.
func eachSampleChunk(count int, f func(typeNumber uint8, chunk []byte)) {
	r, encoder := rand.New(rand.NewPCG(3, 4)), NewEncoder(nil)
	for i := range count {
		typeNumber := i % len(allTypes)
		v := randomVector(r, allTypes[typeNumber], []int{5, 300, 1500, ZoneRows + 1}[r.IntN(4)])
		chunk, _ := encoder.Append(nil, v, 0, nil)
		f(uint8(typeNumber), chunk)
	}
}

func TestDamagedChunksFailCleanly(t *testing.T) {
	r, reader := rand.New(rand.NewPCG(5, 6)), NewReader(nil)
	eachSampleChunk(200, func(typeNumber uint8, chunk []byte) {
		typ := allTypes[typeNumber]
		if err := scan(t, reader, typ, chunk); err != nil {
			t.Fatal(err)
		}
		for range 60 {
			// Headers come first, so they get most of the damage.
			at, flip := r.IntN(min(len(chunk), 4<<r.IntN(16))), byte(1+r.IntN(255))
			if scan(t, reader, typ, chunk[:at]) == nil {
				t.Fatalf("%d of a chunk's %d bytes passed for the whole", at, len(chunk))
			}
			chunk[at] ^= flip
			_ = scan(t, reader, typ, chunk)
			chunk[at] ^= flip
		}
	})
}

func FuzzChunk(f *testing.F) {
	eachSampleChunk(80, func(typeNumber uint8, chunk []byte) { f.Add(typeNumber, chunk) })
	f.Fuzz(func(t *testing.T, typeNumber uint8, chunk []byte) {
		_ = scan(t, NewReader(nil), allTypes[int(typeNumber)%len(allTypes)], chunk)
	})
}

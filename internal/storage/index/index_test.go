package index

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const identity = "test"

func newCache(t *testing.T) *blob.Cache {
	t.Helper()
	pool, err := memory.NewPool(64 << 20)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return blob.NewCache(pool)
}

func writerOf(kind Kind, columns ...*vector.Vector) *Writer {
	w := NewWriter(identity)
	for _, column := range columns {
		w.Add(Build(nil, kind, column))
	}
	return w
}

func fileOf(data []byte) blob.Redundant {
	return blob.Only(blob.NewReader(bytes.NewReader(data), int64(len(data)), "some.index"))
}

// open indexes a column as the second slab of a file.
func open(t *testing.T, cache *blob.Cache, kind Kind, column *vector.Vector) *Slab {
	t.Helper()
	reader := NewReader(identity, 2, cache)
	t.Cleanup(reader.Close)
	return reader.Slab(fileOf(writerOf(kind, vector.Of(column.Type, column.Value(0)), column).Finish()), 1, column.Len)
}

// searcher serves one probe after another, as a scan's does.
var searcher Searcher

// requireSuperset checks that a probe keeps every row that passes.
func requireSuperset(t *testing.T, slab *Slab, p *Probe, budget int, column *vector.Vector, passes func(types.Value) bool) {
	t.Helper()
	keep, ok, err := searcher.Find(t.Context(), slab, p, budget)
	if err != nil {
		t.Fatal(err)
	}
	for row := range column.Len {
		if v := column.Value(row); ok && (keep == nil || !keep.Has(row)) && !v.Null && passes(v) {
			t.Fatalf("%s probe %v lost row %d, %+v", p.Kind, p.spans, row, v)
		}
	}
}

func randomText(r *rand.Rand, most int) string {
	pieces := []string{"a", "B", "b", "c", "Z", "0", "7", " ", "/", "%", "é", "É", "語", "\x7f", "http://"}
	var s strings.Builder
	for range r.IntN(most + 1) {
		s.WriteString(pieces[r.IntN(len(pieces))])
	}
	return s.String()
}

func randomColumn(r *rand.Rand, t types.Type, draw func(*rand.Rand) types.Value) *vector.Vector {
	distinct := make([]types.Value, 2+r.IntN(1<<r.IntN(13)))
	for i := range distinct {
		distinct[i] = draw(r)
	}
	distinct[len(distinct)-1] = types.Null
	values := make([]types.Value, 1+r.IntN(1<<(6+r.IntN(8))))
	for i := range values {
		values[i] = distinct[r.IntN(1+r.IntN(len(distinct)))]
	}
	return vector.Of(t, values...)
}

func TestValuesAreNeverLost(t *testing.T) {
	word := func(r *rand.Rand) int64 {
		return []int64{math.MinInt64, math.MaxInt64, int64(r.Uint64()), int64(r.Uint64()) >> r.IntN(64)}[r.IntN(4)]
	}
	wide := func(r *rand.Rand) types.Value { return types.Value{Word: word(r), High: word(r) >> (2 + r.IntN(80))} }
	text := func(r *rand.Rand) types.Value { return types.BytesValue(randomText(r, 8)) }
	draws := map[types.Type]func(*rand.Rand) types.Value{
		types.Int8: func(r *rand.Rand) types.Value { return types.IntValue(word(r)) },
		types.Float8: func(r *rand.Rand) types.Value {
			return types.FloatValue([]float64{0, math.Copysign(0, -1), math.NaN(), -math.NaN(), math.Inf(-1), r.NormFloat64()}[min(r.IntN(20), 5)])
		},
		types.UUID: wide, types.Fixed(38, 2): wide, types.Interval: wide, types.Text: text, types.Char: text,
	}
	for typ, draw := range draws {
		t.Run(typ.String(), func(t *testing.T) {
			cache := newCache(t)
			for seed := range uint64(12) {
				r := rand.New(rand.NewPCG(seed, 1))
				column := randomColumn(r, typ, draw)
				pick := func() types.Value {
					if v := column.Value(r.IntN(column.Len)); !v.Null && r.IntN(4) > 0 {
						return v
					}
					return draw(r)
				}
				slabs := map[Kind]*Slab{Hash: open(t, cache, Hash, column), Bitmap: open(t, cache, Bitmap, column)}
				for range 10 {
					a, b, budget := pick(), pick(), 1<<r.IntN(20)
					for kind, slab := range slabs {
						requireSuperset(t, slab, OneOf(kind, typ, []types.Value{a, b}), budget, column, func(v types.Value) bool {
							return key.Compare(typ, v, a) == 0 || key.Compare(typ, v, b) == 0
						})
					}
					a.Null, b.Null = r.IntN(5) == 0, r.IntN(5) == 0
					requireSuperset(t, slabs[Bitmap], Between(typ, a, b), budget, column, func(v types.Value) bool {
						return (a.Null || key.Compare(typ, a, v) <= 0) && (b.Null || key.Compare(typ, v, b) <= 0)
					})
				}
			}
		})
	}
}

func TestTextIsNeverLost(t *testing.T) {
	cache, fold := newCache(t), strings.NewReplacer("B", "b", "Z", "z").Replace
	for seed := range uint64(20) {
		r := rand.New(rand.NewPCG(seed, 2))
		column := randomColumn(r, types.Text, func(r *rand.Rand) types.Value { return types.BytesValue(randomText(r, 30)) })
		slab := open(t, cache, Ngram, column)
		for range 10 {
			s := column.Value(r.IntN(column.Len)).Bytes
			a, b := fold(s[r.IntN(len(s)+1):]), randomText(r, 2)
			if p := Containing([]string{a, b}); p != nil {
				requireSuperset(t, slab, p, 1<<r.IntN(20), column, func(v types.Value) bool {
					return strings.Contains(fold(v.Bytes), a) && strings.Contains(fold(v.Bytes), fold(b))
				})
			}
		}
	}
}

func urls(rows int) *vector.Vector {
	column := vector.New(types.Text, rows)
	for row := range rows {
		column.SetBytes(row, fmt.Appendf(nil, "https://example.com/%x", uint64(row+1)*0x9e3779b97f4a7c15))
	}
	return column
}

func needles(column *vector.Vector, row int) []*Probe {
	needle := []types.Value{column.Value(row)}
	return []*Probe{OneOf(Hash, types.Text, needle), OneOf(Bitmap, types.Text, needle), Containing([]string{needle[0].Bytes})}
}

func TestANeedleReadsLittle(t *testing.T) {
	column, cache := urls(1<<17), newCache(t)
	for _, p := range needles(column, 77777) {
		var s Searcher
		keep, _, err := s.Find(t.Context(), open(t, cache, p.Kind, column), p, column.Len)
		if err != nil {
			t.Fatal(err)
		}
		if keep.Count() != 1 || !keep.Has(77777) || s.Bytes > int64(len(column.Data)/50) {
			t.Errorf("%s kept %d rows, and read %d bytes for a column of %d", p.Kind, keep.Count(), s.Bytes, len(column.Data))
		}
	}
}

func TestANumericHasOneTermInBothLayouts(t *testing.T) {
	for _, kind := range []Kind{Hash, Bitmap} {
		for _, n := range []int64{0, 5, -5, 999_999_999_999} {
			if kind.termOf(types.Fixed(12, 2), types.IntValue(n)) != kind.termOf(types.Fixed(30, 2), types.WideValue(types.Widen(n))) {
				t.Errorf("%s has two terms for %d", kind, n)
			}
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	column, cache := urls(20), newCache(t)
	search := func(id Identity, data []byte) error {
		reader := NewReader(id, 1, cache)
		defer reader.Close()
		_, _, err := new(Searcher).Find(t.Context(), reader.Slab(fileOf(data), 0, column.Len), needles(column, 3)[0], 100)
		return err
	}
	require := func(what string, err error, code sqlerr.Code) {
		t.Helper()
		if !sqlerr.Is(err, code) || !strings.Contains(err.Error(), "some.index") {
			t.Errorf("%s: got %v, want %s", what, err, code)
		}
	}
	file := writerOf(Hash, column).Finish()
	if err := search(identity, file); err != nil {
		t.Fatal(err)
	}
	for i := range file {
		changed := bytes.Clone(file)
		changed[i] ^= 0x10
		require(fmt.Sprint("a change to byte ", i), search(identity, changed), sqlerr.DataCorrupted)
		require(fmt.Sprint("a cut at byte ", i), search(identity, file[:i]), sqlerr.DataCorrupted)
	}
	require("another index's file", search("other", file), sqlerr.DataCorrupted)
	require("a newer version", search(identity, writerOf(Hash, column).finish(formatVersion+1)), sqlerr.FeatureNotSupported)
}

// FuzzPage checks that a page which passes its checksum yet is nonsense sets no row outside its slab.
func FuzzPage(f *testing.F) {
	f.Add(Build(nil, Ngram, urls(20)).data)
	f.Fuzz(func(t *testing.T, data []byte) {
		const rows = 20
		s := search{Searcher: &Searcher{found: vector.Mask(nil).None(rows)}, slab: &Slab{rows: rows}, budget: math.MaxInt}
		if s.collectPage(data, 0, span{math.MinInt64, math.MaxInt64}); s.found[0]>>rows != 0 {
			t.Errorf("rows %b are set", s.found[0])
		}
	})
}

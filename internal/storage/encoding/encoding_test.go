package encoding

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// trial is a random column and a reader of its chunk.
type trial struct {
	*rapid.T
	random *rand.Rand
	want   *vector.Vector
	stats  Stats
	reader *Reader
}

// forChunks checks a property of many chunks. One encoder and one reader serve them all, so that
// whatever they wrongly carry over shows.
func forChunks(t *testing.T, among []types.Type, property func(trial)) {
	encoder, reader := NewEncoder(nil), NewReader(nil)
	rapid.Check(t, func(t *rapid.T) {
		r := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), rapid.Uint64().Draw(t, "stream")))
		v := randomVector(r, among[r.IntN(len(among))], randomRows(r))
		chunk, stats := encoder.Append(nil, v, 0, nil)
		if err := reader.Reset(v.Type, chunk); err != nil {
			t.Fatal(err)
		}
		property(trial{t, r, v, stats, reader})
	})
}

func compare(t types.Type, a, b types.Value) int {
	switch t.Layout() {
	case types.LayoutFloat64:
		return cmp.Compare(-b.Float(), -a.Float()) // Negated, so that NaN is greatest.
	case types.LayoutInt128:
		return a.Wide().Compare(b.Wide())
	case types.LayoutBytes:
		return strings.Compare(a.Bytes, b.Bytes)
	}
	return cmp.Compare(a.Word, b.Word)
}

func (c trial) checkDecode(out *vector.Vector, from, to int, keep vector.Mask) {
	var rows []int
	for row := from; row < to; row++ {
		if keep == nil || keep.Has(row) {
			rows = append(rows, row)
		}
	}
	if keep != nil {
		keep = keep[from>>6:]
	}
	c.reader.Decode(out, from, to, keep, len(rows))
	if out.Len != len(rows) || out.Type != c.want.Type {
		c.Fatalf("got %d rows of %s, want %d of %s", out.Len, out.Type, len(rows), c.want.Type)
	}
	nulls := 0
	for i, row := range rows {
		if got, want := out.Value(i), c.want.Value(row); got != want {
			c.Fatalf("row %d of [%d, %d): got %+v, want %+v", row, from, to, got, want)
		} else if got.Null {
			nulls++
		}
	}
	if out.Nulls.Count() != nulls {
		c.Fatalf("the mask has %d NULLs, want %d", out.Nulls.Count(), nulls)
	}
}

func TestDecodeEqualsInput(t *testing.T) {
	for _, among := range [][]types.Type{allTypes, {types.Int8}, {types.Text}, {types.Float8, types.Float4}} {
		out := new(vector.Vector)
		forChunks(t, among, func(c trial) {
			for range 4 {
				from := c.random.IntN(c.want.Len) &^ 63
				c.checkDecode(out, from, from+1+c.random.IntN(c.want.Len-from), randomMask(c.random, c.want.Len))
			}
			c.checkDecode(out, 0, c.want.Len, randomMask(c.random, c.want.Len))
			c.checkDecode(out, 0, c.want.Len, nil)
		})
	}
}

// checkFilter compares a filter with pass, under a random mask.
func (c trial) checkFilter(name string, filter func(keep vector.Mask), pass func(types.Value) bool) {
	got := randomMask(c.random, c.want.Len)
	want := slices.Clone(got)
	for row := range want.Rows() {
		if !pass(c.want.Value(row)) {
			want.Clear(row)
		}
	}
	if filter(got); !slices.Equal(got, want) {
		c.Fatalf("%s kept %d rows, which are not the right %d", name, got.Count(), want.Count())
	}
}

func (c trial) someBound() int64 {
	if c.random.IntN(6) == 0 {
		return []int64{math.MinInt64, math.MaxInt64, 0}[c.random.IntN(3)]
	}
	return c.want.Words[c.random.IntN(c.want.Len)] + c.random.Int64N(3) - 1
}

func TestIntegerFiltersEqualNaive(t *testing.T) {
	for range 3 {
		forChunks(t, []types.Type{types.Int8}, func(c trial) {
			for range 6 {
				lo, hi := c.someBound(), c.someBound()
				c.checkFilter("FilterRange", func(keep vector.Mask) { c.reader.FilterRange(keep, lo, hi) },
					func(v types.Value) bool { return !v.Null && lo <= v.Word && v.Word <= hi })

				size := 1 + c.random.IntN(1<<c.random.IntN(17))
				base := max(c.someBound(), math.MinInt64+int64(size)) - c.random.Int64N(int64(size)+1)
				base = min(base, math.MaxInt64-int64(size-1))
				set := randomMask(c.random, size)
				c.checkFilter("FilterSet", func(keep vector.Mask) { c.reader.FilterSet(keep, base, set) },
					func(v types.Value) bool {
						return !v.Null && uint64(v.Word-base) < uint64(size) && set.Has(int(v.Word-base))
					})
			}
		})
	}
}

func TestFilterNull(t *testing.T) {
	forChunks(t, allTypes, func(c trial) {
		for _, wantNull := range []bool{false, true} {
			c.checkFilter("FilterNull", func(keep vector.Mask) { c.reader.FilterNull(keep, wantNull) },
				func(v types.Value) bool { return v.Null == wantNull })
		}
	})
}

func TestDictionaryIsSortedAndFilters(t *testing.T) {
	forChunks(t, []types.Type{types.Text}, func(c trial) {
		if c.reader.DictionaryLen() == 0 {
			return
		}
		dictionary, codes := c.reader.Dictionary(), map[string]int{}
		for i := range dictionary.Len {
			if codes[dictionary.Value(i).Bytes] = i; i > 0 && dictionary.Value(i-1).Bytes >= dictionary.Value(i).Bytes {
				c.Fatalf("entry %d is out of order", i)
			}
		}
		if id := dictionary.ID; id == 0 || c.reader.Dictionary().ID != id {
			c.Fatal("the dictionary has no lasting ID")
		}
		for range 6 {
			accept := randomMask(c.random, dictionary.Len)
			c.checkFilter("FilterCodes", func(keep vector.Mask) { c.reader.FilterCodes(keep, accept) },
				func(v types.Value) bool { return !v.Null && accept.Has(codes[v.Bytes]) })
		}
	})
}

func TestZonesLoseNoRow(t *testing.T) {
	forChunks(t, allTypes, func(c trial) {
		for range 4 {
			bounds := [2]types.Value{types.Null, types.Null}
			for i := range bounds {
				if c.random.IntN(4) > 0 {
					bounds[i] = c.want.Value(c.random.IntN(c.want.Len))
					bounds[i].Bytes = bounds[i].Bytes[:c.random.IntN(len(bounds[i].Bytes)+1)]
				}
			}
			keep := vector.Mask{}.All(c.want.Len)
			skipped := c.reader.FilterZones(keep, bounds[0], bounds[1])
			if cleared := zoneCount(c.want.Len - keep.Count()); skipped != cleared {
				c.Fatalf("%d zones were cleared, but %d counted", cleared, skipped)
			}
			for row := range c.want.Len {
				if v := c.want.Value(row); !keep.Has(row) && !v.Null &&
					(bounds[0].Null || compare(c.want.Type, v, bounds[0]) >= 0) && (bounds[1].Null || compare(c.want.Type, v, bounds[1]) <= 0) {
					c.Fatalf("row %d, %+v, is within %+v but was cleared", row, v, bounds)
				}
			}
		}
	})
}

func TestStatsDescribeTheValues(t *testing.T) {
	forChunks(t, allTypes, func(c trial) {
		typ, got := c.want.Type, c.stats
		stored := field.NewReader(got.Append(nil, typ))
		if again := ReadStats(&stored, typ, got.Rows); again != got || stored.End() != nil {
			c.Fatalf("%+v was read back as %+v: %v", got, again, stored.Err())
		}
		var values []types.Value
		for row := range c.want.Len {
			if !c.want.IsNull(row) {
				values = append(values, c.want.Value(row))
			}
		}
		want := Stats{Rows: c.want.Len, Nulls: c.want.Len - len(values), Min: types.Null, Max: types.Null}
		order := func(a, b types.Value) int { return compare(typ, a, b) }
		if len(values) > 0 && (typ.Plain() || typ.Layout() == types.LayoutFloat64) {
			want.Min, want.Max = slices.MinFunc(values, order), slices.MaxFunc(values, order)
			want.Sorted = want.Nulls == 0 && slices.IsSortedFunc(values, order)
		}
		if len(want.Min.Bytes) > maxBoundBytes && !got.Min.Null && order(got.Min, want.Min) < 0 {
			want.Min = got.Min
		}
		if len(want.Max.Bytes) > maxBoundBytes && (got.Max.Null || order(got.Max, want.Max) > 0) {
			want.Max = got.Max
		}
		if got != want {
			c.Fatalf("got %+v, want %+v", got, want)
		}
	})
}

func TestShortenedBoundsStayText(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := rapid.StringN(20, 90, -1).Draw(t, "s")
		lower, upper := stringBounds([]byte(s), []byte(s))
		if lower.Bytes > s || !upper.Null && upper.Bytes < s || !utf8.ValidString(lower.Bytes) || !utf8.ValidString(upper.Bytes) {
			t.Fatalf("%q and %q do not bound %q", lower.Bytes, upper.Bytes, s)
		}
	})
}

func TestNumericsReadWithFewerDigits(t *testing.T) {
	wide, narrow := vector.New(types.Fixed(38, 2), 3*ZoneRows), types.Fixed(6, 2)
	for i := range wide.Wides() {
		wide.Wides()[i] = types.Widen(int64(i - ZoneRows))
	}
	chunk, _ := NewEncoder(nil).Append(nil, wide, 0, nil)
	reader, keep, out := NewReader(nil), vector.Mask{}.All(wide.Len), new(vector.Vector)
	if err := reader.Reset(narrow, chunk); err != nil {
		t.Fatal(err)
	}
	skipped := reader.FilterZones(keep, types.IntValue(-2), types.IntValue(0))
	reader.FilterRange(keep, -2, 0)
	reader.Decode(out, 0, wide.Len, keep, keep.Count())
	if skipped != 1 || !slices.Equal(out.Words, []int64{-2, -1, 0}) {
		t.Errorf("skipped %d zones and got %v", skipped, out.Words)
	}
}

func TestSketchEstimates(t *testing.T) {
	for _, distinct := range []int{0, 1, 50, 3000, 12_000, 400_000} {
		var merged Sketch
		for part := range 2 { // The halves overlap.
			v := vector.New(types.Int8, distinct-distinct/4)
			for i := range v.Words {
				v.Words[i] = int64(i+part*(distinct/4)) * 100
			}
			var s Sketch
			s.AddVector(v)
			merged.MergeStored(s.Append(nil))
		}
		if got := merged.Estimate(); math.Abs(got-float64(distinct)) > 0.06*float64(distinct) {
			t.Errorf("estimated %.1f of %d", got, distinct)
		}
	}
}

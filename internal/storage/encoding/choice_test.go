package encoding

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// typicalColumn is data that one encoding is meant for, and the most bits a row that it may take.
type typicalColumn struct {
	name     string
	typ      types.Type
	mostBits float64
	value    func(r *rand.Rand, row int) types.Value
}

func intColumn(name string, mostBits float64, value func(r *rand.Rand, row int64) int64) typicalColumn {
	return typicalColumn{name, types.Int8, mostBits, func(r *rand.Rand, row int) types.Value {
		return types.IntValue(value(r, int64(row)))
	}}
}

func textColumn(name string, mostBits float64, value func(r *rand.Rand) string) typicalColumn {
	return typicalColumn{name, types.Text, mostBits, func(r *rand.Rand, _ int) types.Value { return types.BytesValue(value(r)) }}
}

var typicalColumns = []typicalColumn{
	intColumn("constant", 0, func(*rand.Rand, int64) int64 { return 42 }),
	intColumn("sequence", 0, func(_ *rand.Rand, row int64) int64 { return 1000 + row }),
	intColumn("uniform", 12, func(r *rand.Rand, _ int64) int64 { return 9000 + r.Int64N(2500) }),
	intColumn("multiples", 6, func(r *rand.Rand, _ int64) int64 { return 100 * (1 + r.Int64N(50)) }),
	intColumn("clustered", 11.2, func(r *rand.Rand, row int64) int64 { return row + r.Int64N(500) }),
	intColumn("sorted keys", 4.3, func(_ *rand.Rand, row int64) int64 { return row/4 + row/32*24 }),
	intColumn("few values", 4, func(r *rand.Rand, _ int64) int64 { return 1 << (3 * r.IntN(16)) }),
	{"mostly NULL", types.Int8, 3, func(r *rand.Rand, _ int) types.Value {
		return types.Value{Null: r.IntN(100) > 0, Word: r.Int64()}
	}},
	{"decimal floats", types.Float8, 17, func(r *rand.Rand, _ int) types.Value {
		return types.FloatValue(float64(r.IntN(100_000)) / 1000)
	}},
	{"decimal reals", types.Float4, 17, func(r *rand.Rand, _ int) types.Value {
		return types.FloatValue(float64(float32(r.IntN(100_000)) / 100))
	}},
	{"small wide numerics", types.Fixed(38, 0), 10, func(r *rand.Rand, _ int) types.Value {
		return types.WideValue(types.Widen(r.Int64N(1000) - 500))
	}},
	textColumn("labels", 3, func(r *rand.Rand) string { return words[r.IntN(7)] }),
	textColumn("fixed-length bytes", 32, func(r *rand.Rand) string {
		return string([]byte{byte(r.Int()), byte(r.Int()), byte(r.Int()), byte(r.Int())})
	}),
	textColumn("prose", 130, func(r *rand.Rand) string { return sentence(r, 12) + fmt.Sprint(r.IntN(1000)) }),
	textColumn("large dictionary", 42, func(r *rand.Rand) string {
		return fmt.Sprint("https://www.example.com/articles/", r.IntN(30_000))
	}),
}

func (c typicalColumn) encode(rows int) (*vector.Vector, []byte) {
	r, v := rand.New(rand.NewPCG(1, 2)), vector.New(c.typ, rows)
	for row := range rows {
		v.Set(row, c.value(r, row))
	}
	chunk, _ := NewEncoder(nil).Append(nil, v, 0, nil)
	return v, slices.Grow(chunk, kernel.Padding)
}

func TestTypicalColumnsAreSmall(t *testing.T) {
	const headerBytes, tinyHeaderBytes = 512, 16
	for _, c := range typicalColumns {
		if _, chunk := c.encode(MaxRows); float64(len(chunk)-headerBytes)*8 > c.mostBits*MaxRows {
			t.Errorf("%s: %.2f bits a row, want at most %v", c.name, float64(len(chunk))*8/MaxRows, c.mostBits)
		}
		if v, chunk := c.encode(1); len(chunk) > len(v.Data)+tinyHeaderBytes {
			t.Errorf("%s: one row takes %d bytes", c.name, len(chunk))
		}
	}
}

func TestFewRowsSpareALargeDictionary(t *testing.T) {
	c := typicalColumns[len(typicalColumns)-1]
	v, chunk := c.encode(MaxRows)
	reader, out := NewReader(nil), new(vector.Vector)
	if err := reader.Reset(c.typ, chunk); err != nil {
		t.Fatal(err)
	}
	keep := vector.Mask{}.None(MaxRows)
	keep.Set(77_777)
	if reader.Decode(out, 0, MaxRows, keep, 1); out.Dict != nil || out.Value(0) != v.Value(77_777) {
		t.Errorf("one row came as %+v, or with its dictionary", out.Value(0))
	}
	if reader.Decode(out, 0, vector.BatchRows, nil, vector.BatchRows); out.Dict != reader.Dictionary() {
		t.Error("a whole batch came without its dictionary")
	}
}

func TestDictionariesSurviveBadLuck(t *testing.T) {
	var d distinctValues
	v := vector.Of(types.Text, types.BytesValue("a"), types.BytesValue("b"))
	if entries := d.strings(nil, make([]int64, 2), v.Words, []int64{7, 7}, v.Data, 1); entries != nil {
		t.Errorf("strings of one hash gave the entries %v", entries)
	}
	values, codes := rowNumbers[:], make([]int64, len(rowNumbers))
	if entries := d.numbers(nil, codes, values, 1); !slices.Equal(entries, values) || !slices.Equal(codes, values) {
		t.Errorf("too low an estimate gave %d of %d entries, or wrong codes", len(entries), len(values))
	}
}

// benchmarkChunks runs a step that handles a chunk of each typical column.
func benchmarkChunks(b *testing.B, prepare func(*vector.Vector, []byte) (step func())) {
	for _, c := range typicalColumns {
		b.Run(c.name, func(b *testing.B) {
			step := prepare(c.encode(MaxRows))
			if step == nil {
				b.Skip()
			}
			for b.Loop() {
				step()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N)/MaxRows, "ns/row")
		})
	}
}

func BenchmarkEncode(b *testing.B) {
	benchmarkChunks(b, func(v *vector.Vector, chunk []byte) func() {
		encoder, sketch := NewEncoder(nil), new(Sketch)
		return func() { chunk, _ = encoder.Append(chunk[:0], v, 0, sketch) }
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, oneIn := range []int{1, 3, 1000} {
		keep, batch := vector.Mask{}.None(MaxRows), min(oneIn*vector.BatchRows, MaxRows)
		for row := range MaxRows {
			if rand.IntN(oneIn) == 0 {
				keep.Set(row)
			}
		}
		b.Run(fmt.Sprint("one in ", oneIn), func(b *testing.B) {
			benchmarkChunks(b, func(v *vector.Vector, chunk []byte) func() {
				reader, out := NewReader(nil), new(vector.Vector)
				return func() {
					_ = reader.Reset(v.Type, chunk)
					for from := 0; from < MaxRows; from += batch {
						to := min(from+batch, MaxRows)
						reader.Decode(out, from, to, maskOf(keep, from, to), maskOf(keep, from, to).Count())
					}
				}
			})
		})
	}
}

func BenchmarkFilterSet(b *testing.B) {
	set := slices.Repeat([]uint64{0x1248_8421_1248_8421}, MaxRows/32)
	benchmarkChunks(b, func(v *vector.Vector, chunk []byte) func() {
		if v.Type != types.Int8 {
			return nil
		}
		reader, keep := NewReader(nil), vector.Mask{}
		return func() {
			_, keep = reader.Reset(v.Type, chunk), keep.All(MaxRows)
			reader.FilterSet(keep, 0, set)
		}
	})
}

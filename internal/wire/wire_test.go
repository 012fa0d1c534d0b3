package wire

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var columns = []types.Type{types.Int8, types.Float8, types.UUID, types.Text, types.Text}

func randomVector(random *rand.Rand, t types.Type, rows int) *vector.Vector {
	width := random.IntN(65)
	value := func() types.Value {
		if t == types.Text {
			return types.BytesValue(strings.Repeat(string(rune('a'+random.IntN(26))), random.IntN(width+1)))
		}
		v := types.IntValue(random.Int64() << 1 >> width)
		if t == types.UUID {
			v.High = random.Int64() >> width
		}
		return v
	}
	flat := func(rows int) *vector.Vector {
		v := vector.New(t, rows)
		for row := range rows {
			v.Set(row, value())
		}
		return v
	}
	v := new(vector.Vector)
	switch random.IntN(3) {
	case 0:
		v.Fill(t, []types.Value{value(), types.Null}[random.IntN(2)], rows)
		return v
	case 1:
		v.ResetCodes(flat(1+random.IntN(100)), rows)
		for row := range v.Codes {
			v.Codes[row] = uint32(random.IntN(v.Dict.Len))
		}
	default:
		v = flat(rows)
	}
	for range random.IntN(2) * rows / 3 {
		v.SetNull(random.IntN(rows))
	}
	return v
}

func randomBatch(seed uint64) *vector.Batch {
	random := rand.New(rand.NewPCG(seed, 0))
	b := &vector.Batch{Len: random.IntN(1 << random.IntN(12))}
	for _, t := range columns {
		b.Columns = append(b.Columns, randomVector(random, t, b.Len))
	}
	return b
}

func TestRoundTrip(t *testing.T) {
	var encoder Encoder
	var decoder Decoder
	got := vector.NewBatch(nil, columns)
	for seed := range uint64(500) {
		want := randomBatch(seed)
		frame := encoder.Append(nil, want)
		if err := decoder.Decode(got, frame); err != nil || got.Len != want.Len {
			t.Fatalf("seed %d: got %d rows and %v, want %d", seed, got.Len, err, want.Len)
		}
		for i, v := range want.Columns {
			for row := range v.Len {
				if a, b := got.Columns[i].Value(row), v.Value(row); a != b {
					t.Fatalf("seed %d, column %d, row %d: got %v, want %v", seed, i, row, a, b)
				}
			}
		}
		if decoder.Decode(got, frame[:len(frame)-1]) == nil {
			t.Fatalf("seed %d: a frame that was cut short was accepted", seed)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for seed := range uint64(8) {
		f.Add(Append(nil, randomBatch(seed)))
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		b := vector.NewBatch(nil, columns)
		if new(Decoder).Decode(b, frame) != nil {
			return
		}
		for _, v := range b.Columns {
			if v.Len != b.Len {
				t.Fatalf("a column has %d rows of %d", v.Len, b.Len)
			}
			for row := range min(v.Len, vector.BatchRows) {
				v.Value(row) // Every span and code is within bounds.
			}
		}
	})
}

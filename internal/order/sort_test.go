package order_test

import (
	"bytes"
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func randomColumn(rng *rand.Rand, n int) *vector.Vector {
	t := []types.Type{types.Int8, types.Float8, types.UUID, types.Text, types.Interval, types.Char}[rng.IntN(6)]
	shift, nullEvery := rng.IntN(64), []int{2, 20, math.MaxInt}[rng.IntN(3)]
	v := vector.New(t, n)
	for row := range n {
		word := int64(rng.Uint64()) >> shift
		switch t.Layout() {
		case types.LayoutFloat64:
			v.Set(row, types.FloatValue([]float64{float64(word), math.NaN(), math.Inf(-1), math.Copysign(0, -1)}[rng.IntN(4)]))
		case types.LayoutBytes:
			v.Set(row, types.BytesValue(strings.Repeat("a", rng.IntN(18))+[]string{"", "\x00", " ", "b"}[rng.IntN(4)]))
		default:
			v.Set(row, types.Value{Word: word, High: word >> (62 + shift%2)})
		}
		if rng.IntN(nullEvery) == 0 {
			v.SetNull(row)
		}
	}
	return v
}

func compareRows(b *vector.Batch, keys []order.Key, i, j int) int {
	for _, k := range keys {
		v := b.Columns[k.Column]
		switch x, y := v.Value(i), v.Value(j); {
		case x.Null && y.Null:
		case x.Null || y.Null:
			if x.Null == k.NullsFirst {
				return -1
			}
			return 1
		default:
			if c := key.Compare(v.Type, x, y); c != 0 && k.Descending {
				return -c
			} else if c != 0 {
				return c
			}
		}
	}
	return 0
}

func TestSortAndEncoderAgreeWithComparison(t *testing.T) {
	for seed := range uint64(300) {
		rng := rand.New(rand.NewPCG(seed, 0))
		b := &vector.Batch{Len: rng.IntN(1 << rng.IntN(12))}
		if seed%100 == 0 {
			b.Len = 70_000
		}
		var keys []order.Key
		for i := range 1 + rng.IntN(3) {
			b.Columns = append(b.Columns, randomColumn(rng, b.Len))
			keys = append(keys, order.Key{Column: i, Descending: rng.IntN(2) == 0, NullsFirst: rng.IntN(2) == 0})
		}
		rows := order.RowsParallel(t.Context(), nil, b, keys, 3)
		var encoded vector.Vector
		order.NewEncoder(keys).Encode(b, &encoded)
		for i := 1; i < len(rows); i++ {
			x, y := int(rows[i-1]), int(rows[i])
			c := compareRows(b, keys, x, y)
			if c > 0 || c == 0 && x > y {
				t.Fatalf("seed %d: row %d sorted before row %d", seed, x, y)
			}
			if got := bytes.Compare(encoded.Bytes(x), encoded.Bytes(y)); got != c {
				t.Fatalf("seed %d: encoded rows %d and %d compare %d, want %d", seed, x, y, got, c)
			}
		}
		slices.Sort(rows)
		if len(slices.Compact(rows)) != b.Len {
			t.Fatalf("seed %d: not a permutation", seed)
		}
	}
}

func TestACancelledSortReturnsNoRows(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	b := &vector.Batch{Columns: []*vector.Vector{randomColumn(rand.New(rand.NewPCG(1, 0)), 70_000)}, Len: 70_000}
	err := func() (err error) {
		defer sqlerr.Recover(&err)
		order.RowsParallel(ctx, nil, b, []order.Key{{}}, 3)
		return nil
	}()
	if !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Errorf("got %v", err)
	}
}

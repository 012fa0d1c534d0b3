package delta_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var columnTypes = []types.Type{types.Int8, types.Text, types.NumericOf(30, 2)}

func randomValue(random *rand.Rand, column int) types.Value {
	n := random.Int64N(1000)
	if n%7 == 0 {
		return types.Null
	}
	return []types.Value{types.IntValue(n), types.BytesValue(fmt.Sprint("v", n)), {Word: n, High: n % 3}}[column]
}

func randomRows(random *rand.Rand, rows int) (list []int64) {
	for row, step := int64(0), 1+random.Int64N(1<<random.IntN(8)); row < int64(rows); row += 1 + random.Int64N(step) {
		list = append(list, row)
	}
	return list
}

func randomChanges(random *rand.Rand, rows int) *delta.Changes {
	c := &delta.Changes{Deleted: randomRows(random, random.IntN(rows)), Columns: map[uint32]*delta.Column{}}
	changed := randomRows(random, rows)
	for id, t := range columnTypes {
		if random.IntN(2) == 0 {
			changed = randomRows(random, rows)
		}
		values := vector.New(t, len(changed))
		for i := range changed {
			values.Set(i, randomValue(random, id))
		}
		c.Columns[uint32(id)] = &delta.Column{Rows: changed, Values: values, StoredNull: changed[:len(changed)/2]}
	}
	return c
}

// Layers that are stored, read, merged and patched in give what applying them row by row does.
func TestStoredLayersEqualTheirEffect(t *testing.T) {
	for seed := range uint64(40) {
		random := rand.New(rand.NewPCG(seed, 0))
		rows := 1 + random.IntN(2000)
		want, stored, deleted := make([][]types.Value, len(columnTypes)), make([]*vector.Vector, len(columnTypes)), map[int64]bool{}
		for id, typ := range columnTypes {
			for range rows {
				want[id] = append(want[id], randomValue(random, id))
			}
			stored[id] = vector.Of(typ, want[id]...)
		}
		var layers []*delta.Changes
		for range 1 + random.IntN(4) {
			c := randomChanges(random, rows)
			for _, row := range c.Deleted {
				deleted[row] = true
			}
			for id, column := range c.Columns {
				for i, row := range column.Rows {
					want[id][row] = column.Values.Value(i)
				}
			}
			read, err := delta.Decode(c.Encode())
			if err != nil || !slices.Equal(read.Columns[1].StoredNull, c.Columns[1].StoredNull) {
				t.Fatalf("seed %d: the changes do not read back: %v", seed, err)
			}
			layers = append(layers, read)
		}
		merged := delta.Merge(layers...)
		if !slices.Equal(merged.Deleted, slices.Sorted(maps.Keys(deleted))) {
			t.Fatalf("seed %d: the wrong rows are deleted", seed)
		}
		for id, column := range merged.Columns {
			var out, scratch vector.Vector
			column.Patch(&out, &scratch, stored[id], 0)
			for row, value := range want[id] {
				if got := out.Value(row); got != value {
					t.Fatalf("seed %d: row %d of column %d is %v, want %v", seed, row, id, got, value)
				}
			}
		}
	}
}

func TestAListLongerThanAChunk(t *testing.T) {
	c := &delta.Changes{}
	for row := range int64(2*encoding.MaxRows + 1) {
		c.Deleted = append(c.Deleted, row+1<<40)
	}
	data := c.Encode()
	if read, err := delta.Decode(data); err != nil || !slices.Equal(read.Deleted, c.Deleted) {
		t.Fatalf("the rows do not read back: %v", err)
	}
}

func TestCutAndLaterDeltasAreRefused(t *testing.T) {
	data := randomChanges(rand.New(rand.NewPCG(1, 1)), 100).Encode()
	for end := range data {
		if _, err := delta.Decode(data[:end]); err == nil {
			t.Fatalf("the first %d of %d bytes pass for a delta", end, len(data))
		}
	}
	data[0]++
	if _, err := delta.Decode(data); !sqlerr.Is(err, sqlerr.FeatureNotSupported) {
		t.Fatalf("a later version gives %v", err)
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(randomChanges(rand.New(rand.NewPCG(1, 1)), 100).Encode())
	f.Fuzz(func(t *testing.T, data []byte) {
		c, err := delta.Decode(data)
		if err != nil {
			return
		}
		for id, column := range c.Columns {
			if column.Values.Len != len(column.Rows) || !slices.IsSorted(column.Rows) {
				t.Fatalf("column %d contradicts itself", id)
			}
		}
	})
}

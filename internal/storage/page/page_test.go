package page

import (
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var (
	columnTypes = []types.Type{types.Int8, types.Text, types.UUID}
	columns     = []segment.Column{{ID: 1, Type: types.Int8}, {ID: 2, Type: types.Text}, {ID: 300, Type: types.UUID}}
)

func batchOf(rows int) *vector.Batch {
	batch := &vector.Batch{Len: rows}
	for column, t := range columnTypes {
		v := vector.New(t, rows)
		for row := range rows {
			value := []types.Value{types.IntValue(int64(-row)), types.BytesValue("abcdefg"[:row%8]), {Word: int64(row), High: -1}}[column]
			if row%5 == column+2 {
				value = types.Null
			}
			v.Set(row, value)
		}
		batch.Columns = append(batch.Columns, v)
	}
	return batch
}

func TestRoundTrip(t *testing.T) {
	got := vector.NewBatch(nil, columnTypes)
	for rows := range 200 {
		want := batchOf(200 - rows)
		page := Encode(columns, want)
		if err := Decode(got, columns, page); err != nil || got.Len != want.Len {
			t.Fatalf("got %d of %d rows: %v", got.Len, want.Len, err)
		}
		for column, v := range want.Columns {
			for row := range want.Len {
				if got.Columns[column].Value(row) != v.Value(row) {
					t.Fatalf("row %d of %d differs in column %d", row, want.Len, column)
				}
			}
		}
		if Decode(got, columns, page[:len(page)-1]) == nil || Decode(got, columns, append(page, 0)) == nil {
			t.Fatal("a page of the wrong length was accepted")
		}
	}
}

// Whatever Decode accepts can be read.
func FuzzDecode(f *testing.F) {
	intact := Encode(columns, batchOf(6))
	for at := range intact {
		changed := slices.Clone(intact)
		changed[at] ^= 0x41
		f.Add(changed)
	}
	f.Fuzz(func(t *testing.T, page []byte) {
		batch := vector.NewBatch(nil, columnTypes)
		if Decode(batch, columns, page) != nil {
			return
		}
		for _, v := range batch.Columns {
			nulls := 0
			for row := range batch.Len {
				if v.Value(row).Null {
					nulls++
				}
			}
			if nulls != v.Nulls.Count() {
				t.Fatalf("%d rows are NULL, but the mask has %d", nulls, v.Nulls.Count())
			}
		}
	})
}

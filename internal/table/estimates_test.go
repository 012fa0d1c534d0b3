package table_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
)

func TestStatisticsAndSamples(t *testing.T) {
	// The small segments make more slabs than a sample reads.
	for _, size := range []string{"4GB", "64kB"} {
		w := newWorld(t)
		relation, rows := w.create("t", option("segment_size", size)), int64(0)
		for _, added := range []int64{0, 1, 500, 3 * bulkRows, 1, 20_000} {
			must(t, w.insert(relation, span(rows, added)...))
			rows += added
			view := tabletest.View(t, w.Store, relation)
			nulls, labels := 0, map[string]bool{}
			for id := range rows {
				if label := rowOf(id)[2]; label.Null {
					nulls++
				} else {
					labels[label.Bytes] = true
				}
			}
			id, label := view.Stats(0), view.Stats(2)
			near := func(got, want float64) bool { return math.Abs(got-want) <= want*0.06 }
			if rows > 0 && (id.Min != types.IntValue(0) || id.Max != types.IntValue(rows-1)) || !id.Sorted || !near(id.Distinct, float64(rows)) {
				t.Errorf("%d ids are described as %+v", rows, id)
			}
			if label.Nulls != nulls || rows > 1 && label.Sorted || !near(label.Distinct, float64(len(labels))) {
				t.Errorf("%d labels and %d NULLs are described as %+v", len(labels), nulls, label)
			}

			ids, err := view.Sample(t.Context(), 0)
			must(t, err)
			texts, err := view.Sample(t.Context(), 2)
			must(t, err)
			lowHalf, _ := slices.BinarySearch(ids.Words, rows/2)
			if ids.Len != int(min(rows, 2048)) || texts.Len != ids.Len || !slices.IsSorted(ids.Words) || rows > 1 && !near(float64(lowHalf), float64(ids.Len)/2) {
				t.Fatalf("of %d rows, the samples have %d and %d, with %d in the low half", rows, ids.Len, texts.Len, lowHalf)
			}
			for i, id := range ids.Words {
				if texts.Value(i) != rowOf(id)[2] {
					t.Fatalf("the samples differ in row %d", i)
				}
			}
		}
		must(t, w.insert(relation, 5))
		if stats := tabletest.View(t, w.Store, relation).Stats(0); stats.Sorted {
			t.Error("a late low id leaves the column sorted")
		}
	}
}

func TestASampleClipsLongStrings(t *testing.T) {
	text := strings.Repeat("€", 10_000)
	w := newWorld(t)
	relation := w.create("t")
	tabletest.Insert(t, w.Store, relation, batchesOf(span(0, 300), func(int64) [4]types.Value { return [4]types.Value{2: types.BytesValue(text)} })...)
	view := tabletest.View(t, w.Store, relation)
	sample, err := view.Sample(t.Context(), 2)
	must(t, err)
	if got := sample.Value(299).Bytes; got != text[:4095] {
		t.Errorf("the sample has a string of %d bytes", len(got))
	}
	_, err = idsOf(view, func(int64) [4]types.Value { return [4]types.Value{2: types.BytesValue(text)} })
	must(t, err)
}

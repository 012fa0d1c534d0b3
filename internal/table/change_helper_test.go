package table_test

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// versions has, by id, the number of the update that a row last had, or zero.
type versions map[int64]int64

func versionsOf(ids ...int64) versions {
	v := versions{}
	for _, id := range ids {
		v[id] = 0
	}
	return v
}

// updatable lists the columns of a test table that an update sets.
func updatable(relation *catalog.Relation) []int {
	return slices.DeleteFunc([]int{1, 2, 3}, func(ordinal int) bool { return table.MovesRow(relation, ordinal) })
}

func rowAt(relation *catalog.Relation) func(id, version int64) [4]types.Value {
	ordinals := updatable(relation)
	return func(id, version int64) [4]types.Value {
		row, other := rowOf(id), rowOf(id+version*1_000_003)
		for _, ordinal := range ordinals {
			row[ordinal] = other[ordinal]
		}
		return row
	}
}

func decodeColumn(slab segment.Slab, ordinal int) (*vector.Vector, error) {
	chunk, release, err := slab.Chunk(context.Background(), ordinal)
	if err != nil {
		return nil, err
	}
	defer release()
	reader, t := encoding.NewReader(nil), columns()[ordinal].Type
	if err := reader.Reset(t, chunk); err != nil {
		return nil, err
	}
	decoded, values := new(vector.Vector), vector.New(t, 0)
	reader.Decode(decoded, 0, slab.Rows(), nil, slab.Rows())
	values.Append(decoded)
	return values, nil
}

// change deletes the rows whose ids are picked if version is zero, and otherwise updates them.
func change(txn *table.Txn, relation *catalog.Relation, version int64, picked func(id int64) bool) error {
	ctx := context.Background()
	if err := run(txn, func(s *table.Statement) error { return s.Lock(ctx, relation) }); err != nil {
		return err
	}
	return run(txn, func(s *table.Statement) error {
		view, err := s.View(ctx, relation)
		if err != nil {
			return err
		}
		changer, err := s.NewChanger(ctx, view)
		if err != nil {
			return err
		}
		defer changer.Abort()
		for i, slab := range slices.Backward(view.Slabs()) {
			column, err := decodeColumn(slab, 0)
			if err != nil {
				return err
			}
			var ids, rowIDs []int64
			for row, id := range column.Words {
				if picked(id) && (slab.Deleted() == nil || !slab.Deleted().Has(row)) {
					ids, rowIDs = append(ids, id), append(rowIDs, int64(i<<table.RowBits|row))
				}
			}
			if err := apply(changer, relation, version, ids, rowIDs); err != nil {
				return err
			}
		}
		return changer.Close()
	})
}

func apply(changer *table.Changer, relation *catalog.Relation, version int64, ids, rowIDs []int64) error {
	if version == 0 {
		return changer.Delete(rowIDs)
	}
	row := rowAt(relation)
	for i, batch := range batchesOf(ids, func(id int64) [4]types.Value { return row(id, version) }) {
		values := &vector.Batch{Len: batch.Len}
		for _, ordinal := range updatable(relation) {
			values.Columns = append(values.Columns, batch.Columns[ordinal])
		}
		if err := changer.Update(rowIDs[i*vector.BatchRows:][:batch.Len], updatable(relation), values); err != nil {
			return err
		}
	}
	return nil
}

// change does to the model what the function of that name does to a table.
func (v versions) change(version int64, picked func(id int64) bool) (changed []int64) {
	for id := range v {
		if !picked(id) {
			continue
		}
		if changed, v[id] = append(changed, id), version; version == 0 {
			delete(v, id)
		}
	}
	return changed
}

func only(id int64) func(int64) bool { return func(other int64) bool { return other == id } }

func every(step, rest int64) func(int64) bool { return func(id int64) bool { return id%step == rest } }

func (w *world) change(relation *catalog.Relation, version int64, picked func(int64) bool) error {
	return w.atomically(func(txn *table.Txn) error { return change(txn, relation, version, picked) })
}

// expectVersions checks the rows and statistics that a transaction, or a new one if it is nil, sees.
func (w *world) expectVersions(txn *table.Txn, relation *catalog.Relation, want versions) {
	w.Helper()
	if txn == nil {
		txn = w.Begin()
		defer txn.Rollback()
	}
	row := rowAt(relation)
	must(w, run(txn, func(s *table.Statement) error {
		view, err := s.View(w.Context(), relation)
		if err != nil {
			return err
		}
		ids, err := idsOf(view, func(id int64) [4]types.Value { return row(id, want[id]) })
		if err != nil {
			return err
		}
		if slices.Sort(ids); !slices.Equal(ids, slices.Sorted(maps.Keys(want))) {
			return fmt.Errorf("the table has %d rows, and should have %d others", len(ids), len(want))
		}
		for _, slab := range view.Slabs() {
			if err := checkStats(slab); err != nil {
				return err
			}
		}
		return nil
	}))
}

func checkStats(slab segment.Slab) error {
	for ordinal := 1; ordinal < 4; ordinal++ {
		values, err := decodeColumn(slab, ordinal)
		if err != nil {
			return err
		}
		stats := slab.Stats(ordinal)
		if stats.Nulls != values.Nulls.Count() {
			return fmt.Errorf("column %d has %d NULLs, and its statistics say %d", ordinal, values.Nulls.Count(), stats.Nulls)
		}
		for row := range values.Len {
			if v := values.Value(row); !v.Null && (!stats.Min.Null && key.Compare(values.Type, v, stats.Min) < 0 || !stats.Max.Null && key.Compare(values.Type, v, stats.Max) > 0) {
				return fmt.Errorf("column %d has %v, outside %+v", ordinal, v, stats)
			}
		}
	}
	return nil
}

// deltas lists those of a table.
func (w *world) deltas(relation *catalog.Relation) (all []catalog.Delta) {
	for part := range w.Catalog().Contents(relation.ID).Parts() {
		all = append(all, part.Deltas()...)
	}
	return all
}

func mentions(err error, text string) bool { return err != nil && strings.Contains(err.Error(), text) }

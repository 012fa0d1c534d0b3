package table

import (
	"context"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// A transaction that keeps its snapshot may change rows that maintenance moved before it took the
// lock. Such edits are carried over to the new parts. A row is found there by its values, since
// rows that are equal in every column can stand for each other.

// carried returns some edits with those of a table's rewritten parts aimed at their successors.
// The transaction has the table's lock.
func (t *Txn) carried(ctx context.Context, all edits, relation *catalog.Relation, newest *catalog.Contents) (edits, error) {
	var stale []edit
	for key, e := range all {
		if key.table == relation.ID && !e.part.SameStorage(newest.At(key.position)) {
			stale = append(stale, e)
		}
	}
	if len(stale) == 0 {
		return all, nil
	}
	all, l := maps.Clone(all), layoutOf(relation)
	wanted, successors := map[string][]editedRow{}, map[*catalog.Part]bool{}
	for _, e := range stale {
		delete(all, e.key())
		parts, err := t.successors(relation, e.part, newest)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			successors[part] = true
		}
		if err := t.store.describeRows(ctx, l, e, wanted); err != nil {
			return nil, err
		}
	}
	var sources []source
	for part := range successors {
		var err error
		if sources, err = t.store.appendPart(ctx, sources, l, part); err != nil {
			return nil, err
		}
	}
	c := &Changer{ctx: ctx, txn: t, view: newView(t.store, relation, sources, nil), updated: map[int]*newValues{}}
	for i, slab := range c.view.slabs {
		if err := t.store.eachSpelledRow(ctx, l, slab, func(row int, spelled []byte) {
			equals := wanted[string(spelled)]
			if len(equals) == 0 {
				return
			}
			equals[0].repeat(c, int64(i<<RowBits|row))
			if wanted[string(spelled)] = equals[1:]; len(equals) == 1 {
				delete(wanted, string(spelled))
			}
		}); err != nil {
			return nil, err
		}
	}
	if len(wanted) > 0 {
		return nil, errConcurrentChange("delete")
	}
	moved, err := c.byPart()
	for _, m := range moved {
		all[m.key()] = edit{m.origin, append(all[m.key()].layers, m.Changes)}
	}
	return all, err
}

// successors lists the parts that may have the rows of one in the kept snapshot. It fails if
// another transaction has changed them too, for it is then unknown which rows that were.
func (t *Txn) successors(relation *catalog.Relation, old *catalog.Part, newest *catalog.Contents) (parts []*catalog.Part, err error) {
	if t.kept == nil {
		return nil, errConcurrentChange("update")
	}
	seen := t.kept.Contents(relation.ID)
	for part := range newest.Parts() {
		if part.Group == nil || part.FirstBlock > old.FirstBlock || part.LastBlock < old.LastBlock || part.SameStorage(seen.At(part.Position)) {
			continue
		}
		if part.ChangedAt > t.kept.Version() {
			return nil, errConcurrentChange("update")
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil, errConcurrentChange("delete")
	}
	return parts, nil
}

// editedRow is one of the rows that some changes name.
type editedRow struct {
	changes  *delta.Changes
	position int64
}

// repeat has a changer do to one of its rows what was done to this one.
func (r editedRow) repeat(c *Changer, rowID int64) {
	if _, deleted := slices.BinarySearch(r.changes.Deleted, r.position); deleted {
		c.deleted = append(c.deleted, rowID)
		return
	}
	for id, column := range r.changes.Columns {
		if one, ordinal := column.Within(r.position, r.position+1), c.view.relation.Ordinal(id); one != nil && ordinal >= 0 {
			c.set(ordinal, []int64{rowID}, one.Values)
		}
	}
}

// describeRows files the rows of an edit under the values that they had before it.
func (s *Store) describeRows(ctx context.Context, l layout, e edit, rows map[string][]editedRow) error {
	sources, err := s.appendPart(ctx, nil, l, e.part)
	if err != nil {
		return err
	}
	changes := delta.Merge(e.layers...)
	updated := changes.Updated()
	for _, source := range sources {
		for i, slab := range source.slabs {
			first, others := source.positionOf(i), vector.Mask(nil).All(slab.Rows())
			end := first + int64(slab.Rows())
			if !changes.Touches(first, end) {
				continue
			}
			for _, position := range slices.Concat(delta.Within(changes.Deleted, first, end), delta.Within(updated, first, end)) {
				others.Clear(int(position - first))
			}
			if err := s.eachSpelledRow(ctx, l, maskedSlab{slab, others}, func(row int, spelled []byte) {
				rows[string(spelled)] = append(rows[string(spelled)], editedRow{changes, first + int64(row)})
			}); err != nil {
				return err
			}
		}
	}
	return nil
}

// maskedSlab hides some rows of a slab.
type maskedSlab struct {
	segment.Slab
	hidden vector.Mask
}

func (s maskedSlab) Deleted() vector.Mask { return s.hidden }

// eachSpelledRow gives visit each row that is not deleted, as bytes that only its exact equals share.
func (s *Store) eachSpelledRow(ctx context.Context, l layout, slab segment.Slab, visit func(row int, spelled []byte)) error {
	var spelled []byte
	row, deleted, scratch := 0, slab.Deleted(), vector.NewBatch(nil, l.relation.Types())
	flat := make([]*vector.Vector, len(l.columns))
	return s.eachRow(ctx, l, []segment.Slab{slab}, func(batch *vector.Batch) error {
		for i, v := range batch.Columns {
			flat[i] = v.Flat(scratch.Columns[i])
		}
		for i := range batch.Len {
			for deleted != nil && deleted.Has(row) {
				row++
			}
			spelled = spelled[:0]
			for _, v := range flat {
				spelled = appendSpelling(spelled, v, i)
			}
			visit(row, spelled)
			row++
		}
		return nil
	})
}

func appendSpelling(dst []byte, v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return append(dst, 0)
	}
	if v.Type.Layout() == types.LayoutBytes {
		return append(binary.AppendUvarint(dst, uint64(len(v.Bytes(row)))+1), v.Bytes(row)...)
	}
	dst = append(dst, 1)
	for _, word := range v.Words[row*v.Type.Words():][:v.Type.Words()] {
		dst = binary.AppendVarint(dst, word)
	}
	return dst
}

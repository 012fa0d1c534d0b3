package table

import (
	"context"
	"hash/maphash"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

var shapeSeed = maphash.MakeSeed()

func shapeOf(columns []segment.Column) uint64 {
	var h maphash.Hash
	h.SetSeed(shapeSeed)
	for _, c := range columns {
		maphash.WriteComparable(&h, c.ID)
		maphash.WriteComparable(&h, c.Type)
		if c.Missing != nil {
			maphash.WriteComparable(&h, c.Missing.Value())
		}
	}
	return h.Sum64()
}

// follow brings the transaction's rows up to a statement's definition of their table, which
// another transaction may have changed.
func (o *ownRows) follow(relation *catalog.Relation) error {
	switch {
	case relation == o.relation:
	case relation.Revision < o.relation.Revision, relation.Rules != o.relation.Rules && len(o.parts) > 0:
		return catalog.ConcurrentUpdate(relation, "altered")
	default:
		o.adopt(relation)
	}
	return nil
}

// adopt gives the pages the columns of a later definition. Groups name their own.
func (o *ownRows) adopt(relation *catalog.Relation) {
	was := o.layout
	if o.layout = layoutOf(relation); o.shape == was.shape {
		return
	}
	o.view = nil
	for _, part := range o.parts {
		if part.rows == nil {
			continue
		}
		rows := vector.NewBatch(o.txn.arena, relation.Types())
		rows.Len = part.rows.Len
		for i, c := range o.columns {
			values := new(vector.Vector)
			if old := slices.IndexFunc(was.columns, func(old segment.Column) bool { return old.ID == c.ID }); old >= 0 {
				values = part.rows.Columns[old]
			} else {
				c.FillMissing(values, rows.Len)
			}
			rows.Columns[i].Append(values)
		}
		o.txn.retire(part.rows)
		part.rows, part.encoded = rows, nil
	}
}

// RequireAllRows makes the transaction fail, now or at its commit, unless the statement sees all
// the rows of a table. The caller holds the table's lock, which keeps out all but plain inserts.
func (s *Statement) RequireAllRows(ctx context.Context, relation *catalog.Relation) error {
	seen := s.base
	if s.txn.kept != nil {
		latest, err := s.txn.store.catalog.Confirm(ctx)
		if err != nil {
			return err
		}
		if latest.Contents(relation.ID) != seen.Contents(relation.ID) {
			return catalog.ConcurrentUpdate(relation, "changed")
		}
	}
	return s.Alter(func(e *catalog.Edit) error { return e.RequireNoRowsSince(relation, seen) })
}

package table

import (
	"context"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// inlineBytes is the most that a part's newest delta takes in the metadata. A small change
	// therefore writes no file, and costs one fsync in all.
	inlineBytes = 2 << 10
	// A delta absorbs the one before unless that is over mergeRatio times as large. So a part has a
	// logarithmic number of them, and a change is written again as seldom.
	mergeRatio = 2
	// serialColumn is no column's ID. Under it a delta of several commits has, for each updated row,
	// the part's serial at its last update.
	serialColumn = 0
)

// storeEdits makes the transaction's deletes and updates durable. Those of its own parts become
// part of them, and the others are returned as changes.
func (t *Txn) storeEdits(ctx context.Context) ([]catalog.Change, error) {
	if len(t.edits) == 0 {
		return nil, nil
	}
	var jobs []func() (catalog.Change, error)
	for _, own := range t.tables {
		for _, part := range own.parts {
			if layers := t.edits[editKey{own: part}].layers; len(layers) > 0 {
				jobs = append(jobs, func() (catalog.Change, error) { return nil, t.storeOwnEdit(ctx, own, part, layers) })
			}
		}
	}
	newest, err := t.newest()
	if err != nil {
		return nil, err
	}
	all := t.edits
	for _, id := range all.tables() {
		relation := newest.RelationByID(id)
		if relation == nil {
			return nil, sqlerr.New(sqlerr.UndefinedTable, "a table that the transaction has changed was dropped by a concurrent transaction")
		}
		if all, err = t.carried(ctx, all, relation, newest.Contents(id)); err != nil {
			return nil, err
		}
	}
	for key, e := range all {
		if key.own == nil {
			relation, now := newest.RelationByID(key.table), newest.Contents(key.table).At(key.position)
			jobs = append(jobs, func() (catalog.Change, error) { return t.storeEdit(ctx, relation, now, delta.Merge(e.layers...)) })
		}
	}
	changes := make([]catalog.Change, len(jobs))
	var writes errgroup.Group
	writes.SetLimit(syncWorkers)
	for i, job := range jobs {
		run := func() (err error) {
			defer sqlerr.Recover(&err)
			changes[i], err = job()
			return err
		}
		if len(jobs) > 1 {
			writes.Go(run)
		} else if err := run(); err != nil {
			return nil, err
		}
	}
	err = writes.Wait()
	return slices.DeleteFunc(changes, func(c catalog.Change) bool { return c == nil }), err
}

func (t *Txn) storeOwnEdit(ctx context.Context, own *ownRows, part *ownPart, layers []*delta.Changes) error {
	if part.group != nil {
		d, _, err := t.nextDelta(ctx, own.relation, &catalog.Part{Group: part.group}, delta.Merge(layers...))
		part.group = new(*part.group)
		part.group.Deltas = append(slices.Clip(part.group.Deltas), d)
		return err
	}
	rows := vector.NewBatch(nil, own.relation.Types())
	err := t.eachEditedRow(ctx, own.layout, part, func(batch *vector.Batch) error {
		rows.Append(batch)
		return nil
	})
	part.rows = rows
	return err
}

func (t *Txn) storeEdit(ctx context.Context, relation *catalog.Relation, part *catalog.Part, changes *delta.Changes) (catalog.Change, error) {
	next, absorbed, err := t.nextDelta(ctx, relation, part, changes)
	if err != nil {
		return nil, err
	}
	return func(e *catalog.Edit) error {
		if _, err := e.Current(relation); err != nil {
			return err
		}
		if now := e.Contents(relation.ID).At(part.Position); !part.SameStorage(now) || now.Serial() != part.Serial() {
			return catalog.ConcurrentUpdate(relation, "changed")
		}
		return e.ChangeDeltas(part, func(deltas []catalog.Delta) []catalog.Delta {
			return append(slices.DeleteFunc(deltas, func(d catalog.Delta) bool { return d.ChangesRows() && d.Serial >= absorbed }), next)
		})
	}, nil
}

// nextDelta stores changes to a part. The delta replaces those from the serial absorbed on.
func (t *Txn) nextDelta(ctx context.Context, relation *catalog.Relation, part *catalog.Part, changes *delta.Changes) (next catalog.Delta, absorbed int64, err error) {
	next = catalog.Delta{Kind: catalog.RowChanges, Serial: part.Serial() + 1}
	layers, err := t.store.layersOf(ctx, part)
	if err != nil {
		return next, 0, err
	}
	deltas, absorbed := rowDeltas(part), next.Serial
	kept := len(deltas)
	absorb := func(from, to int) {
		var all []*delta.Changes
		for i := from; i < to; i++ {
			all = append(all, withSerials(layers[i], deltas[i].Serial))
		}
		changes = delta.Merge(append(all, withSerials(changes, next.Serial))...)
	}
	if kept > 0 && deltas[kept-1].File == nil {
		kept--
		absorb(kept, kept+1)
	}
	data := changes.Encode()
	if size, files := int64(len(data)), kept; size > inlineBytes {
		for ; kept > 0 && deltas[kept-1].Bytes() <= mergeRatio*size; kept-- {
			size += deltas[kept-1].Bytes()
		}
		if kept < files {
			absorb(kept, files)
			data = changes.Encode()
		}
		next.File, err = t.writeDeltaFile(ctx, relation, data)
	} else {
		next.Inline = data
	}
	if kept < len(deltas) {
		absorbed = deltas[kept].Serial
	}
	next.Deleted, next.Updated = int64(len(changes.Deleted)), int64(len(changes.Updated()))
	return next, absorbed, err
}

// withSerials returns the changes of a delta, which has a serial, with their serialColumn.
func withSerials(changes *delta.Changes, serial int64) *delta.Changes {
	if len(changes.Columns) == 0 || changes.Columns[serialColumn] != nil {
		return changes
	}
	rows, serials := changes.Updated(), new(vector.Vector)
	serials.Fill(types.Int8, types.IntValue(serial), len(rows))
	return changes.With(serialColumn, &delta.Column{Rows: rows, Values: serials})
}

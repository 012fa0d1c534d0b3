package session

import (
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// gatherProposed runs the first query of an INSERT with ON CONFLICT, and makes its rows the input of the second.
func (w *writing) gatherProposed(run runner) error {
	proposed, columns := w.Conflict.Proposed, w.Relation.Types()
	rows := vector.NewBatch(w.arena, columns)
	err := run(proposed.Query, func(batch *vector.Batch) error {
		values := batch.Columns[:len(columns)]
		for i, v := range values {
			if w.Relation.Columns[i].NotNull {
				for row := range v.Nulls.Rows() {
					return testNotNull(proposed, values, row)
				}
			}
		}
		rows.Append(&vector.Batch{Columns: values, Len: batch.Len})
		return w.testChecks(proposed, batch)
	})
	if err != nil {
		return err
	}
	if w.Conflict.Skips || w.keepsSnapshot() {
		arbiters, err := w.findConflicts(rows)
		if err != nil {
			return err
		}
		if w.Conflict.Skips {
			if rows, err = w.withoutConflicts(rows, arbiters); err != nil {
				return err
			}
		}
	}
	positions := &vector.Vector{Arena: w.arena}
	positions.ResetRaw(types.Int8, rows.Len)
	for i := range positions.Words {
		positions.Words[i] = int64(i)
	}
	rows.Columns = append(rows.Columns, positions)
	readFrom(w.Conflict.Input, rows)
	return nil
}

// findConflicts returns the rows' values of each arbiter, with those that the table has marked as taken.
func (w *writing) findConflicts(rows *vector.Batch) (arbiters []*keySet, err error) {
	view, err := w.portal.snapshot.View(w.portal.ctx, w.Relation)
	if err != nil {
		return nil, err
	}
	for _, k := range w.Conflict.Arbiters {
		set := newKeySet(w.arena, w.Relation, k)
		mark := func(view *table.View) error {
			clear(set.taken)
			return w.probe(set, view, func(found *vector.Batch) error {
				set.takeAll(set.find(found))
				return nil
			})
		}
		err = eachPart(rows, func(part *vector.Batch) error {
			set.add(set.columnsOf(part))
			return w.portal.ctx.Err()
		})
		if err == nil {
			err = mark(view)
		}
		if err == nil && w.keepsSnapshot() {
			// Whether a row conflicts must not depend on what the snapshot hides.
			seen := slices.Clone(set.taken)
			if err = w.withNewestRows(mark); err == nil && !slices.Equal(seen, set.taken) {
				err = sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent update")
			}
		}
		if err != nil {
			return nil, err
		}
		arbiters = append(arbiters, set)
	}
	return arbiters, nil
}

// withoutConflicts keeps, in order, each row that has no key of the table or of a row kept before it.
func (w *writing) withoutConflicts(rows *vector.Batch, arbiters []*keySet) (*vector.Batch, error) {
	kept, chosen := vector.NewBatch(w.arena, w.Relation.Types()), vector.NewBatch(w.arena, w.Relation.Types())
	numbers := make([][]uint32, len(arbiters))
	var keep vector.Mask
	defer rows.Release()
	return kept, eachPart(rows, func(part *vector.Batch) error {
		for i, set := range arbiters {
			numbers[i] = set.find(set.columnsOf(part))
		}
		keep = keep.None(part.Len)
		for row := range part.Len {
			free := true
			for i, set := range arbiters {
				free = free && !set.isTaken(numbers[i][row])
			}
			if free {
				keep.Set(row)
				for i, set := range arbiters {
					set.take(numbers[i][row])
				}
			}
		}
		if keep.Any() {
			chosen.Compress(part, keep, keep.Count())
			kept.Append(chosen)
		}
		return w.portal.ctx.Err()
	})
}

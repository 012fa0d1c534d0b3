package session

import (
	"slices"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

func changeTag(c *bind.Change, rows int64) string {
	if c.Command == "INSERT" {
		return countTag("INSERT 0 ", rows)
	}
	return countTag(c.Command+" ", rows)
}

// write runs a change, and counts the rows that it affects. Once it has succeeded, the rows of
// RETURNING go to emit, if that is not nil.
func (p *Portal) write(c *bind.Change, run runner, emit func(*vector.Batch) error) (rows int64, err error) {
	if err := p.requireWritable(c.Command); err != nil {
		return 0, err
	}
	w := &writing{Change: c, portal: p, arena: p.session.engine.Pool.NewArena()}
	defer w.arena.Close()
	defer sqlerr.Recover(&err)
	if c.Conflict != nil {
		if err := w.gatherProposed(run); err != nil {
			return 0, err
		}
	}
	if c.View != nil {
		if w.changer, err = p.snapshot.NewChanger(p.ctx, c.View); err != nil {
			return 0, err
		}
		defer w.changer.Abort()
		w.touched = make([]vector.Mask, len(c.View.Slabs()))
	}
	if c.Actions&bind.Inserts != 0 || c.Moves {
		if w.writer, err = p.snapshot.NewWriter(p.ctx, c.Relation); err != nil {
			return 0, err
		}
		defer w.writer.Abort()
	}
	if err := w.watchKeys(); err != nil {
		return 0, err
	}
	if err := run(c.Query, w.add); err != nil {
		return 0, err
	}
	if err := w.finish(); err != nil {
		return 0, err
	}
	if emit == nil || w.returned == nil {
		return w.rows, nil
	}
	return w.rows, eachPart(w.returned, emit)
}

// writing is a change under way.
type writing struct {
	*bind.Change
	portal *Portal
	arena  *memory.Arena
	// writer and changer are nil if the statement has no use for them.
	writer  *table.Writer
	changer *table.Changer

	rows int64
	// touched has, for each slab, the rows that have been changed, if Repeats matter.
	touched []vector.Mask
	// keys has the values written for each of Keys.
	keys     []*keySet
	returned *vector.Batch

	masks        [bind.Deletes + 1]vector.Mask
	chosen       *vector.Batch
	ids, actions vector.Vector
}

// add applies a batch of the query's rows.
func (w *writing) add(batch *vector.Batch) error {
	if err := w.testChecks(w.Change, batch); err != nil {
		return err
	}
	if !w.Mixed && w.Repeats == bind.NoRepeats {
		w.keepReturned(batch)
		return w.apply(w.Actions, batch)
	}
	acted, err := w.sortRows(batch)
	if err != nil {
		return err
	}
	w.keepReturned(w.choose(batch, acted))
	for _, action := range []bind.Action{bind.Deletes, bind.Updates, bind.Inserts} {
		if w.masks[action].Any() {
			if err := w.apply(action, w.choose(batch, w.masks[action])); err != nil {
				return err
			}
		}
	}
	return nil
}

// sortRows marks each row in the mask of its action, and returns those that have one.
func (w *writing) sortRows(batch *vector.Batch) (acted vector.Mask, err error) {
	for i := range w.masks {
		w.masks[i] = w.masks[i].None(batch.Len)
	}
	var actions []int64
	if w.Mixed {
		actions = batch.Columns[w.ActionAt].Flat(&w.actions).Words
	}
	acted = w.masks[0]
	for i, id := range w.rowIDs(batch) {
		action := w.Actions
		if w.Mixed {
			action = bind.Action(actions[i])
		}
		if action != bind.Inserts {
			slab, row := id>>table.RowBits, int(id&(1<<table.RowBits-1))
			if w.touched[slab] == nil {
				w.touched[slab] = memory.Make[uint64](w.arena, vector.MaskWords(w.View.Slabs()[slab].Rows()))
			}
			switch repeated := w.touched[slab].Has(row); {
			case repeated && w.Repeats == bind.FailRepeats:
				return nil, w.errRepeated()
			case repeated || action == 0:
				continue
			}
			w.touched[slab].Set(row)
		}
		w.masks[action].Set(i)
		acted.Set(i)
	}
	return acted, nil
}

func (w *writing) errRepeated() error {
	if w.Conflict != nil {
		return sqlerr.New(sqlerr.CardinalityViolation, "ON CONFLICT DO UPDATE command cannot affect row a second time").
			WithHint("Ensure that no rows proposed for insertion within the same command have duplicate constrained values.")
	}
	return sqlerr.New(sqlerr.CardinalityViolation, "MERGE command cannot affect row a second time").
		WithHint("Ensure that not more than one source row matches any one target row.")
}

func (w *writing) rowIDs(batch *vector.Batch) []int64 {
	return batch.Columns[w.RowIDAt].Flat(&w.ids).Words[:batch.Len]
}

// choose returns some rows of a batch, which are valid until the next call.
func (w *writing) choose(batch *vector.Batch, rows vector.Mask) *vector.Batch {
	count := rows.Count()
	if count == batch.Len {
		return batch
	}
	if w.chosen == nil {
		w.chosen = vector.NewBatch(w.arena, make([]types.Type, len(batch.Columns)))
	}
	if w.chosen.Len = 0; count > 0 {
		w.chosen.Compress(batch, rows, count)
	}
	return w.chosen
}

// keepReturned counts rows as affected, and keeps what RETURNING makes of them.
func (w *writing) keepReturned(batch *vector.Batch) {
	if w.rows += int64(batch.Len); w.Fields == nil || batch.Len == 0 {
		return
	}
	first := len(batch.Columns) - len(w.Fields)
	if w.returned == nil {
		var list []types.Type
		for _, c := range w.Query.Output[first:] {
			list = append(list, c.Type)
		}
		w.returned = vector.NewBatch(w.arena, list)
	}
	w.returned.Append(&vector.Batch{Columns: batch.Columns[first:], Len: batch.Len})
}

// apply does one thing with all the rows of a batch.
func (w *writing) apply(action bind.Action, batch *vector.Batch) (err error) {
	if action == bind.Deletes || action == bind.Updates && w.Moves {
		err = w.changer.Delete(w.rowIDs(batch))
	}
	switch {
	case err != nil || action == bind.Deletes:
		return err
	case action == bind.Inserts || w.Moves:
		err = w.writer.Append(&vector.Batch{Columns: batch.Columns[:len(w.Ordinals)], Len: batch.Len})
	default:
		values := &vector.Batch{Len: batch.Len}
		for _, ordinal := range w.Assigned {
			values.Columns = append(values.Columns, batch.Columns[slices.Index(w.Ordinals, ordinal)])
		}
		err = w.changer.Update(w.rowIDs(batch), w.Assigned, values)
	}
	if err != nil {
		return err
	}
	return w.noteKeys(action, batch)
}

func (w *writing) finish() error {
	if w.changer != nil {
		if err := w.changer.Close(); err != nil {
			return err
		}
	}
	if w.writer != nil {
		if err := w.writer.Close(); err != nil {
			return err
		}
	}
	return w.testKeys()
}

// eachPart passes on the rows of a batch of any length.
func eachPart(rows *vector.Batch, take func(*vector.Batch) error) error {
	part := vector.NewBatch(nil, make([]types.Type, len(rows.Columns)))
	for from := 0; from < rows.Len; from += vector.BatchRows {
		part.Slice(rows, from, min(from+vector.BatchRows, rows.Len))
		if err := take(part); err != nil {
			return err
		}
	}
	return nil
}

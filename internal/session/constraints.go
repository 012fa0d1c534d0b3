package session

import (
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/vector"
)

// testChecks fails if a row of a change's query violates a CHECK.
func (w *writing) testChecks(c *bind.Change, batch *vector.Batch) error {
	var scratch vector.Vector
	for _, check := range c.Checks {
		violated := batch.Columns[check.At].Flat(&scratch)
		for row, word := range violated.Words[:batch.Len] {
			if word == 0 || violated.IsNull(row) {
				continue
			}
			values := batch.Columns[:len(c.Ordinals)]
			if err := testNotNull(c, values, row); err != nil {
				return err
			}
			err := sqlerr.New(sqlerr.CheckViolation, "new row for relation %q violates check constraint %q", c.Relation.Name, check.Name)
			if len(values) == len(c.Relation.Columns) {
				return err.WithDetail("Failing row contains (%s).", w.spell(values, row))
			}
			return err.WithDetail("Failing row contains (%s) = (%s).", columnNames(c.Relation, c.Ordinals), w.spell(values, row))
		}
	}
	return nil
}

// testNotNull is for a row that will not reach the table, which tests the others itself.
func testNotNull(c *bind.Change, values []*vector.Vector, row int) error {
	for i, ordinal := range c.Ordinals {
		if column := c.Relation.Columns[ordinal]; column.NotNull && values[i].IsNull(row) {
			return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", column.Name, c.Relation.Name)
		}
	}
	return nil
}

// watchKeys prepares to record the keys that are written.
func (w *writing) watchKeys() error {
	if len(w.Keys) == 0 {
		return nil
	}
	return w.withNewestRows(func(view *table.View) error {
		for _, k := range w.Keys {
			set := newKeySet(w.arena, w.Relation, k)
			set.expectAscent(view)
			w.keys = append(w.keys, set)
		}
		return nil
	})
}

// noteKeys records the keys of rows that were written, which must all differ.
func (w *writing) noteKeys(action bind.Action, batch *vector.Batch) error {
	for _, set := range w.keys {
		if set.BrokenBy&action == 0 {
			continue
		}
		values := set.columnsOf(batch)
		if set.keepsAscending(values) {
			continue
		}
		row := set.takeAll(set.add(values))
		switch {
		case row < 0:
		case action == bind.Inserts && w.Conflict != nil && !w.Conflict.Skips && w.Conflict.Arbiters[0].Name == set.Name:
			return w.errRepeated()
		default:
			return w.errDuplicate(set, values, row)
		}
	}
	return nil
}

// testKeys fails if the table, as the statement leaves it, has any of the written keys twice.
// The write lock keeps others from adding one until the transaction ends.
func (w *writing) testKeys() error {
	if !slices.ContainsFunc(w.keys, (*keySet).needsProbe) {
		return nil
	}
	return w.withNewestRows(func(view *table.View) error {
		for _, set := range w.keys {
			if !set.needsProbe() || view.Rows() == int64(set.values.Len) { // The rows are all ours.
				continue
			}
			clear(set.taken)
			err := w.probe(set, view, func(found *vector.Batch) error {
				if row := set.takeAll(set.find(found)); row >= 0 {
					return w.errDuplicate(set, found, row)
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// withNewestRows reads the table with all that is committed, even if the transaction keeps an older snapshot.
func (w *writing) withNewestRows(read func(*table.View) error) (err error) {
	p, statement := w.portal, w.portal.snapshot
	if w.keepsSnapshot() {
		if statement, err = p.session.txn.store.Latest(p.ctx); err != nil {
			return err
		}
		defer statement.Close()
	}
	view, err := statement.View(p.ctx, w.Relation)
	if err != nil {
		return err
	}
	if !slices.Equal(view.Relation().Types(), w.Relation.Types()) {
		return catalog.ConcurrentUpdate(w.Relation, "altered")
	}
	return read(view)
}

func (w *writing) keepsSnapshot() bool {
	return w.portal.session.settings.current.isolation == repeatableRead
}

// probe passes on the key of each row of a view that has one of the set's.
func (w *writing) probe(set *keySet, view *table.View, found func(*vector.Batch) error) error {
	if view.Rows() == 0 || set.values.Len == 0 {
		return nil
	}
	values := &plan.External{Name: set.Name}
	readFrom(values, set.values)
	return w.portal.query(set.Probe(view, values), found)
}

func (w *writing) errDuplicate(set *keySet, values *vector.Batch, row int) error {
	return sqlerr.New(sqlerr.UniqueViolation, "duplicate key value violates unique constraint %q", set.Name).
		WithDetail("Key (%s)=(%s) already exists.", columnNames(w.Relation, set.Ordinals), w.spell(values.Columns, row))
}

func columnNames(relation *catalog.Relation, ordinals []int) string {
	names := make([]string, len(ordinals))
	for i, ordinal := range ordinals {
		names[i] = catalog.QuoteName(relation.Columns[ordinal].Name)
	}
	return strings.Join(names, ", ")
}

// spell lists a row's values for a message.
func (w *writing) spell(columns []*vector.Vector, row int) string {
	const mostBytes = 64
	texts := make([]string, len(columns))
	for i, v := range columns {
		if texts[i] = "null"; !v.IsNull(row) {
			texts[i] = codec.Format(v.Type, v.Value(row), &w.portal.env)
		}
		if len(texts[i]) > mostBytes {
			texts[i] = strings.ToValidUTF8(texts[i][:mostBytes], "") + "..."
		}
	}
	return strings.Join(texts, ", ")
}

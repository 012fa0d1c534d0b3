package table

import (
	"context"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Writer adds one statement's rows to a table. They gather in memory as a page, and go straight
// to segment groups once they outgrow that.
type Writer struct {
	ctx   context.Context
	own   *ownRows
	small *vector.Batch
	bulk  sink
	// err ends the writer: it is the first failure, or errEnded.
	err error
}

// NewWriter starts adding rows to a table.
func (s *Statement) NewWriter(ctx context.Context, relation *catalog.Relation) (*Writer, error) {
	relation, err := s.table(relation)
	if err != nil {
		return nil, err
	}
	w := &Writer{ctx: ctx, own: s.txn.own(relation)}
	w.small = vector.NewBatch(s.txn.arena, relation.Types())
	s.txn.writers = append(s.txn.writers, w)
	return w, nil
}

// Append copies rows that have all of the table's columns, in its types and in any vector form.
// Calls may come from any goroutine, one at a time.
func (w *Writer) Append(batch *vector.Batch) error {
	if w.err == nil && batch.Len > 0 {
		w.err = w.append(batch)
	}
	return w.err
}

func (w *Writer) append(batch *vector.Batch) (err error) {
	defer sqlerr.Recover(&err)
	if err := check(w.own.relation, batch); err != nil {
		return err
	}
	if w.bulk == nil {
		if ownedBytes(w.small)+copiedBytes(batch, 0, batch.Len) <= pageBytes {
			w.small.Append(batch)
			return nil
		}
		w.bulk = w.own.txn.newSink(w.ctx, w.own.layout)
		if err := w.bulk.add(w.small); err != nil {
			return err
		}
		w.small.Release()
	}
	return w.bulk.add(batch)
}

func check(relation *catalog.Relation, batch *vector.Batch) error {
	for i := range relation.Columns {
		if err := checkColumn(relation, &relation.Columns[i], batch.Columns[i]); err != nil {
			return err
		}
	}
	return nil
}

func checkColumn(relation *catalog.Relation, c *catalog.Column, v *vector.Vector) error {
	switch {
	case v.Type.Layout() != c.Type.Layout():
		return sqlerr.New(sqlerr.Internal, "column %q of type %s was given values of type %s", c.Name, c.Type, v.Type)
	case c.NotNull && v.Nulls.Any():
		return sqlerr.New(sqlerr.NotNullViolation, "null value in column %q of relation %q violates not-null constraint", c.Name, relation.Name)
	}
	return nil
}

// Close gives the rows to the transaction. If it fails, it gives none.
func (w *Writer) Close() (err error) {
	defer w.Abort()
	defer sqlerr.Recover(&err)
	switch {
	case w.err != nil:
		return w.err
	case w.bulk != nil:
		groups, err := w.bulk.finish()
		w.own.addGroups(groups)
		return err
	case w.small.Len == 0:
		return nil
	}
	rows := w.small
	w.small = nil
	return w.own.addRows(w.ctx, rows)
}

// Abort drops the rows, unless the writer was closed.
func (w *Writer) Abort() {
	if w.bulk != nil {
		w.bulk.close()
	}
	if w.small != nil {
		w.small.Release()
	}
	w.bulk, w.small, w.err = nil, nil, errEnded
	w.own.txn.writers = without(w.own.txn.writers, w)
}

// ownedBytes is the size of a batch that borrows nothing. Each row counts, even with no columns.
func ownedBytes(batch *vector.Batch) int {
	size := batch.Len
	for _, v := range batch.Columns {
		size += v.SizeBytes()
	}
	return size
}

// rowsWithin halves a count of rows, which start at from, until they fit some bytes.
func rowsWithin(batch *vector.Batch, from, rows, bytes int) int {
	for rows > 0 && copiedBytes(batch, from, from+rows) > bytes {
		rows /= 2
	}
	return rows
}

// copiedBytes is the most that appending rows [from, to) of any batch adds to ownedBytes.
func copiedBytes(batch *vector.Batch, from, to int) int {
	size := to - from
	for _, v := range batch.Columns {
		size += (to - from) * 8 * v.Type.Words()
		switch {
		case v.Type.Layout() != types.LayoutBytes:
		case v.Dict == nil:
			for _, span := range v.Spans()[from:to] {
				size += span.Len()
			}
		default:
			spans := v.Dict.Spans()
			for _, code := range v.Codes[from:to] {
				size += spans[code].Len()
			}
		}
	}
	return size
}

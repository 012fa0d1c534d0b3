package format

import (
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

// Fault is a bad field of a batch.
type Fault struct {
	Row, Column int
	Err         error
}

// Converter turns fields into a batch a column at a time, and yet reports the fault that a
// reader of one row at a time would meet first.
type Converter struct {
	columns []Column
	batch   vector.Batch
}

// NewConverter returns a converter for one goroutine.
func NewConverter(arena *memory.Arena, columns []Column) *Converter {
	c := &Converter{columns: columns}
	for _, column := range columns {
		c.batch.Columns = append(c.batch.Columns, &vector.Vector{Type: column.Type, Arena: arena})
	}
	return c
}

// Convert calls parse to fill each column with the given number of rows, and checks NOT NULL.
// The batch is valid until the next call.
func (c *Converter) Convert(rows int, parse func(column int, out *vector.Vector) (badRow int, err error)) (*vector.Batch, *Fault) {
	var first *Fault
	for i, out := range c.batch.Columns {
		out.Reset(c.columns[i].Type, rows)
		if row, err := parse(i, out); err != nil && (first == nil || row < first.Row) {
			first = &Fault{row, i, err}
		}
	}
	// As in PostgreSQL, constraints are checked after all of a row's values were read.
	for i, column := range c.columns {
		if !column.NotNull {
			continue
		}
		for row := range c.batch.Columns[i].Nulls.Rows() {
			if first == nil || row < first.Row {
				first = &Fault{row, i, sqlerr.New(sqlerr.NotNullViolation, "null value in column %q violates not-null constraint", column.Name)}
			}
			break
		}
	}
	c.batch.Len = rows
	return &c.batch, first
}

// ReadError gives a failed read its client-facing form. A cancellation, or an error that has a
// code already, such as a client's CopyFail, is kept.
func ReadError(name string, err error) *sqlerr.Error {
	if e := sqlerr.From(err); e.Code != sqlerr.Internal {
		return e
	}
	return sqlerr.New(sqlerr.IOError, "could not read from %s: %w", name, err)
}

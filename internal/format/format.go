// Package format holds what the file formats below it share: the description of a column, the
// step from fields to typed values, and the shape of a writer.
package format

import (
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// MaxRecordBytes is the longest row that a reader accepts. It bounds the memory that a quote
// which is never closed, or a damaged length, can take.
const MaxRecordBytes = 256 << 20

// Column is one field of every row.
type Column struct {
	Name    string
	Type    types.Type
	NotNull bool
}

// Writer prints rows one at a time, because COPY TO STDOUT sends each in a message of its own.
type Writer interface {
	// AppendHeader appends what precedes the rows, which may be nothing.
	AppendHeader(dst []byte) []byte
	// SetBatch chooses the batch, of vectors in any form, that AppendRow reads.
	SetBatch(b *vector.Batch)
	// AppendRow appends one whole row.
	AppendRow(dst []byte, row int) []byte
	// AppendTrailer appends what follows the rows, which may be nothing.
	AppendTrailer(dst []byte) []byte
}

// Rows is the part of a Writer that holds the current batch.
type Rows struct {
	// Flat has the batch's columns as flat vectors.
	Flat    []*vector.Vector
	scratch []vector.Vector
}

// SetBatch implements Writer.
func (r *Rows) SetBatch(b *vector.Batch) {
	if r.Flat == nil {
		r.Flat, r.scratch = make([]*vector.Vector, len(b.Columns)), make([]vector.Vector, len(b.Columns))
	}
	for i, v := range b.Columns {
		r.Flat[i] = v.Flat(&r.scratch[i])
	}
}

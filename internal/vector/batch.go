package vector

import (
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
)

// BatchRows is the most rows in a batch that passes between operators: enough to spread the
// cost of a call, and few enough that a handful of columns stay in the nearest caches.
const BatchRows = 2048

// Batch is some rows, as one vector of Len rows for each column. Every row counts: filters
// compact a batch rather than mark it.
type Batch struct {
	Columns []*Vector
	Len     int
}

// NewBatch returns an empty batch that owns its vectors, ready for Append.
func NewBatch(arena *memory.Arena, columns []types.Type) *Batch {
	b := &Batch{Columns: make([]*Vector, len(columns))}
	for i, t := range columns {
		b.Columns[i] = &Vector{Type: t, Arena: arena}
	}
	return b
}

// Reset empties a batch from NewBatch.
func (b *Batch) Reset() {
	for _, v := range b.Columns {
		v.Reset(v.Type, 0)
	}
	b.Len = 0
}

// Release empties a batch from NewBatch and frees its buffers.
func (b *Batch) Release() {
	for _, v := range b.Columns {
		v.Release()
	}
	b.Len = 0
}

// Append copies the rows of src to the end of a batch from NewBatch.
func (b *Batch) Append(src *Batch) {
	for i, v := range b.Columns {
		v.Append(src.Columns[i])
	}
	b.Len += src.Len
}

// SizeBytes is the memory that the rows of a batch from NewBatch take.
func (b *Batch) SizeBytes() int {
	size := 0
	for _, v := range b.Columns {
		size += v.SizeBytes()
	}
	return size
}

// Pick makes b read as the given columns of src.
func (b *Batch) Pick(src *Batch, columns []int) {
	b.Columns, b.Len = b.Columns[:0], src.Len
	for _, column := range columns {
		b.Columns = append(b.Columns, src.Columns[column])
	}
}

// Slice makes b read as rows [from, to) of src.
func (b *Batch) Slice(src *Batch, from, to int) {
	for i, v := range b.Columns {
		v.Slice(src.Columns[i], from, to)
	}
	b.Len = to - from
}

// Compress makes b the count rows of src that keep has.
func (b *Batch) Compress(src *Batch, keep Mask, count int) {
	for i, v := range b.Columns {
		v.Compress(src.Columns[i], keep, count)
	}
	b.Len = count
}

// Gather makes b the given rows of src.
func (b *Batch) Gather(src *Batch, rows []uint32) {
	for i, v := range b.Columns {
		v.Gather(src.Columns[i], rows)
	}
	b.Len = len(rows)
}

// Source yields rows to several workers at once. Its rows are cut into morsels, which are
// numbered in row order from zero without gaps, so that a consumer can restore the order.
type Source interface {
	// NewReader returns a reader for one worker, whose buffers come from arena.
	NewReader(arena *memory.Arena) Reader
	// Close is called once, after the readers have stopped.
	Close() error
}

// Reader reads whole morsels of a Source on one goroutine.
type Reader interface {
	// Claim takes the lowest morsel that no reader has, or returns false at the end.
	// Faults in a morsel are reported by Next, so that the first in row order wins.
	Claim() (morsel int, ok bool)
	// Next returns the next 1 to BatchRows rows of the claimed morsel, or nil after the last.
	// The batch is valid until the next call.
	Next() (*Batch, error)
}

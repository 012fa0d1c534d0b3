package segment

import (
	"context"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// leastSketchedRows is the size from which a slab carries sketches. They would outweigh a smaller
// slab, whose values are counted only if someone asks.
const leastSketchedRows = 4096

// Encoder encodes slabs on one goroutine. The zero Encoder is ready, and uses only the Go heap.
// It is fastest when it is reused for slabs of the same table.
type Encoder struct {
	chunks *encoding.Encoder
}

// NewEncoder returns an encoder whose larger buffers come from arena.
func NewEncoder(arena *memory.Arena) *Encoder { return &Encoder{chunks: encoding.NewEncoder(arena)} }

// EncodedSlab is a Slab on the Go heap.
type EncodedSlab struct {
	rows    int
	data    []byte // the chunks, end to end
	columns []encodedColumn
}

type encodedColumn struct {
	typ      types.Type
	from, to int
	stats    encoding.Stats
	sketch   *encoding.Sketch
}

// EncodeSlab encodes 1 to MaxSlabRows rows of flat vectors. The result borrows nothing.
func (e *Encoder) EncodeSlab(batch *vector.Batch) *EncodedSlab {
	s := new(EncodedSlab)
	e.EncodeOver(s, batch)
	return s
}

// EncodeOver is EncodeSlab in the place, and the memory, of a slab that is no longer needed.
func (e *Encoder) EncodeOver(s *EncodedSlab, batch *vector.Batch) {
	if e.chunks == nil {
		e.chunks = encoding.NewEncoder(nil)
	}
	*s = EncodedSlab{rows: batch.Len, data: s.data[:0], columns: make([]encodedColumn, len(batch.Columns))}
	for i, v := range batch.Columns {
		c := &s.columns[i]
		if batch.Len >= leastSketchedRows {
			c.sketch = new(encoding.Sketch)
		}
		c.typ, c.from = v.Type, len(s.data)
		s.data, c.stats = e.chunks.Append(s.data, v, i, c.sketch)
		c.to = len(s.data)
	}
	s.data = slices.Grow(s.data, kernel.Padding)
}

// Rows implements Slab.
func (s *EncodedSlab) Rows() int { return s.rows }

// Deleted implements Slab.
func (s *EncodedSlab) Deleted() vector.Mask { return nil }

// Stats implements Slab.
func (s *EncodedSlab) Stats(ordinal int) *encoding.Stats { return &s.columns[ordinal].stats }

// Chunk implements Slab, and never fails.
func (s *EncodedSlab) Chunk(_ context.Context, ordinal int) (data []byte, release func(), err error) {
	return s.chunk(ordinal), func() {}, nil
}

func (s *EncodedSlab) chunk(ordinal int) []byte {
	return s.data[s.columns[ordinal].from:s.columns[ordinal].to]
}

// SizeBytes is the size of the slab's chunks.
func (s *EncodedSlab) SizeBytes() int { return len(s.data) }

// ChunkBytes is the size of one of them.
func (s *EncodedSlab) ChunkBytes(ordinal int) int { return len(s.chunk(ordinal)) }

// AddToSketch counts a column's values in sketch.
func (s *EncodedSlab) AddToSketch(ordinal int, sketch *encoding.Sketch) error {
	c := &s.columns[ordinal]
	if c.sketch != nil {
		sketch.Merge(c.sketch)
		return nil
	}
	reader := encoding.NewReader(nil)
	if err := reader.Reset(c.typ, s.chunk(ordinal)); err != nil {
		return err
	}
	var values vector.Vector
	reader.Decode(&values, 0, s.rows, nil, s.rows)
	sketch.AddVector(&values)
	return nil
}

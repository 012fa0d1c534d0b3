package segment

import (
	"context"

	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// MaxSlabRows is the most rows in a slab.
const MaxSlabRows = encoding.MaxRows

// Identity names a segment for ever. Every checksum in the file covers it, so a file that is
// found under another's name reads as damaged.
type Identity [16]byte

// Column is a stored column. Its ID is never reused within a table.
type Column struct {
	ID   uint32
	Type types.Type
	// Missing is the value of rows that were stored before the column was added. Files do not hold it.
	Missing *Constant `json:",omitempty"`
}

// Slab is a run of rows, stored as one chunk for each column. It is safe for concurrent use.
type Slab interface {
	// Rows is between 1 and MaxSlabRows.
	Rows() int
	// Deleted has the rows that no longer count, or is nil. Rows, Stats and Chunk still include
	// them. The caller must not change the result.
	Deleted() vector.Mask
	// Stats describes a column. The caller must not change the result.
	Stats(ordinal int) *encoding.Stats
	// Chunk returns a column's verified bytes, for encoding.Reader. They are valid until release
	// is called, which must happen exactly once.
	Chunk(ctx context.Context, ordinal int) (data []byte, release func(), err error)
}

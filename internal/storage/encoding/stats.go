package encoding

import "github.com/basalt/basalt/internal/types"

// The units that a chunk is cut into.
const (
	// MaxRows is the most rows in a chunk.
	MaxRows = 1 << 17
	// ZoneRows is how many rows share a minimum and a maximum.
	ZoneRows = 1 << 13
)

// Stats describes the values of a chunk.
type Stats struct {
	Rows, Nulls int
	// Min and Max are Null if unknown, or if every row is NULL. They are exact for Int64, Float64
	// (NaN is greatest) and plain Int128. For plain strings they are outer bounds that may be
	// shortened. Other types have none.
	Min, Max types.Value
	// Sorted promises that the rows ascend, and that none is NULL.
	Sorted bool
}

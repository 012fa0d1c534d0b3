// Package table runs transactions over tables that are stored as pages and segment groups.
package table

import (
	"context"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

// View is one table as one statement sees it. It is immutable and safe for concurrent use.
type View struct {
	relation *catalog.Relation
	rows     int64
	slabs    []segment.Slab
	stats    []ColumnStats
	samples  []*vector.Vector
}

// ColumnStats describes a column over all of a view's slabs.
type ColumnStats struct {
	encoding.Stats
	// Distinct estimates the number of different values.
	Distinct float64
}

// Relation is the table's definition. Ordinals are positions in its Columns.
func (v *View) Relation() *catalog.Relation { return v.relation }

// Rows is the exact number of rows.
func (v *View) Rows() int64 { return v.rows }

// Slabs lists the rows. The caller must not change the result.
func (v *View) Slabs() []segment.Slab { return v.slabs }

// Stats describes a column.
func (v *View) Stats(ordinal int) ColumnStats { return v.stats[ordinal] }

// Sample returns a flat vector of up to 2,048 spread-out rows, the same rows for every column.
func (v *View) Sample(_ context.Context, ordinal int) (*vector.Vector, error) {
	return v.samples[ordinal], nil
}

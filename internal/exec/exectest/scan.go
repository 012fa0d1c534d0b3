package exectest

import (
	"math/rand/v2"

	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/storage/segment"
)

// Slabs encodes the table's rows in slabs of mixed lengths.
func (t *Table) Slabs(rng *rand.Rand) (slabs []segment.Slab) {
	var encoder segment.Encoder
	for from := 0; from < len(t.Rows); {
		to := min(len(t.Rows), from+Pick(rng, 1, 1000, 10_000, 40_000))
		slabs, from = append(slabs, encoder.EncodeSlab(t.Batch(from, to))), to
	}
	return slabs
}

// ScanOf returns a scan of all the columns of the table's slabs, whose IDs are their positions.
func (t *Table) ScanOf(slabs []segment.Slab) *scan.Scan {
	s := &scan.Scan{Slabs: slabs, Output: Positions(len(t.Types))}
	for i, columnType := range t.Types {
		s.Columns = append(s.Columns, scan.Column{ID: expr.ColumnID(i), Ordinal: i, Type: columnType})
	}
	return s
}

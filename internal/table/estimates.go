package table

import (
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/vector"
)

// staleFraction is the growth, as a divisor, after which estimates are made again.
const staleFraction = 10

// estimates is what the planner may know only roughly. Views share it while they have the same
// segments and a few more pages, so that a trickle of inserts does not slow down planning.
type estimates struct {
	sources     []source
	rows        int64
	truncations uint64
	columns     []columnEstimates
}

type columnEstimates struct {
	once     sync.Once
	distinct float64

	mu     sync.Mutex
	sample *vector.Vector
}

func newEstimates(v *View) *estimates {
	return &estimates{v.sources, v.rows, v.relation.Truncations, make([]columnEstimates, len(v.relation.Columns))}
}

func (e *estimates) serve(v *View) bool {
	return v.rows >= e.rows && v.rows-e.rows <= e.rows/staleFraction && v.rows > sampleRows &&
		v.relation.Truncations == e.truncations && slices.Equal(filesOf(e.sources), filesOf(v.sources))
}

func filesOf(sources []source) (files []foundation.FileID) {
	for _, s := range sources {
		if s.file != (foundation.FileID{}) {
			files = append(files, s.file)
		}
	}
	return files
}

func (e *estimates) distinct(ordinal int) float64 {
	column := &e.columns[ordinal]
	column.once.Do(func() {
		var all encoding.Sketch
		for _, s := range e.sources {
			s.addSketch(&all, ordinal)
		}
		column.distinct = all.Estimate()
	})
	return column.distinct
}

package table

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	sampleRows = vector.BatchRows
	// sampleSlabs bounds the chunks that a sample reads, however large the table.
	sampleSlabs = 64
	// sampleStringBytes bounds a sample, which is kept outside the memory budget.
	sampleStringBytes = 4 << 10
	// staleFraction is the growth, as a divisor, after which estimates are made again.
	staleFraction = 10
)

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

// Sample returns a flat vector of up to 2,048 spread-out rows, the same rows for every column.
// The caller must not change it. It is for estimates only: it may miss the newest rows, and
// has only the start of a very long string.
func (v *View) Sample(ctx context.Context, ordinal int) (_ *vector.Vector, err error) {
	defer sqlerr.Recover(&err)
	column := &v.estimates.columns[ordinal]
	column.mu.Lock()
	defer column.mu.Unlock()
	if column.sample == nil {
		arena := v.store.pool.NewArena()
		defer arena.Close()
		column.sample, err = v.estimates.sample(ctx, arena, v.relation.Columns[ordinal].Type, ordinal)
	}
	return column.sample, err
}

func (e *estimates) sample(ctx context.Context, arena *memory.Arena, t types.Type, ordinal int) (*vector.Vector, error) {
	// Picks fall evenly over the rows. In a large table each pick takes several rows of its slab.
	slabs := slabsOf(e.sources)
	picks, rowsPerPick := min(e.rows, sampleRows), 1
	if len(slabs) > sampleSlabs && e.rows > sampleRows {
		picks, rowsPerPick = sampleSlabs, sampleRows/sampleSlabs
	}
	var (
		sample, piece = vector.New(t, 0), &vector.Vector{Arena: arena}
		flat          = &vector.Vector{Arena: arena}
		decoder       = encoding.NewReader(arena)
		random        = rand.New(rand.NewPCG(1, 1))
		keep          vector.Mask
		before        int64
	)
	take := func(slab segment.Slab, count int) error {
		rows := slab.Rows()
		keep = keep.None(rows)
		for i := range count {
			// A random row of each stretch, so that periodic data cannot fall in step.
			from, to := i*rows/count, (i+1)*rows/count
			keep.Set(from + random.IntN(to-from))
		}
		chunk, release, err := slab.Chunk(ctx, ordinal)
		if err != nil {
			return err
		}
		defer release()
		if err := decoder.Reset(t, chunk); err != nil {
			return err
		}
		decoder.Decode(piece, 0, rows, keep, count)
		sample.Append(clipped(piece.Flat(flat)))
		return nil
	}
	for _, slab := range slabs {
		after := before + int64(slab.Rows())
		if count := int(after*picks/e.rows-before*picks/e.rows) * rowsPerPick; count > 0 {
			if err := take(slab, min(count, slab.Rows())); err != nil {
				return nil, err
			}
		}
		before = after
	}
	return sample, nil
}

// clipped shortens, in place, the strings of a flat vector that are too long for a sample.
func clipped(v *vector.Vector) *vector.Vector {
	if v.Type.Layout() != types.LayoutBytes {
		return v
	}
	for row, span := range v.Spans() {
		if end := sampleStringBytes; span.Len() > end {
			for end > 0 && !utf8.RuneStart(span.In(v.Data)[end]) {
				end--
			}
			v.Spans()[row] = vector.NewSpan(span.Offset(), end)
		}
	}
	return v
}

package table

import (
	"context"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/page"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

// A view shows a run as a few pieces, each at least pieceRatio times as long as the next, and
// all but the last with at least pieceRows. So a new page costs little work on average, and
// the number of slabs is logarithmic in the number of pages.
const (
	pieceRatio = 4
	pieceRows  = 64
)

type runKey struct {
	tableFile
	position catalog.Position
	shape    uint64
}

// openRun is the pieces of the newest state of a run that was read.
type openRun struct {
	mu     sync.Mutex
	pieces []piece
}

// piece is the pages of a run between two of its states, encoded as slabs.
type piece struct {
	from, to catalog.Tally
	sources  []source
}

// appendRun opens a run of pages.
func (s *Store) appendRun(ctx context.Context, sources []source, l layout, part *catalog.Part) ([]source, error) {
	run := part.Run
	open := s.opened.runs.add(runKey{tableFile{part.Table, run.Log}, part.Position, l.shape}, new(openRun))
	open.mu.Lock()
	defer open.mu.Unlock()
	from, kept := run.Truncated, 0
	for _, p := range open.pieces {
		rows, rest := p.to.Rows-p.from.Rows, run.Written.Rows-p.to.Rows
		if p.from != from || rest < 0 || rest > 0 && rows < max(pieceRows, pieceRatio*rest) {
			break
		}
		sources, from, kept = append(sources, p.sources...), p.to, kept+1
	}
	if from == run.Written {
		return sources, nil
	}
	arena := s.pool.NewArena()
	defer arena.Close()
	rows := vector.NewBatch(arena, l.relation.Types())
	if err := s.readPages(ctx, arena, l, run, run.Written.Pages-from.Pages, func(page *vector.Batch) error {
		rows.Append(page)
		return nil
	}); err != nil {
		return nil, err
	}
	last := piece{from, run.Written, s.encodeInMemory(l, rows)}
	if len(open.pieces) == 0 || open.pieces[len(open.pieces)-1].to.Pages <= last.to.Pages {
		open.pieces = append(open.pieces[:kept], last)
	}
	return append(sources, last.sources...), nil
}

// readPages gives the rows of a run's last count pages to add.
func (s *Store) readPages(ctx context.Context, arena *memory.Arena, l layout, run *catalog.Run, count int64, add func(*vector.Batch) error) error {
	pages, err := s.readAnyCopy(ctx, run, count)
	if err != nil {
		return err
	}
	columns := l.relation.Types()
	decoded, gathered := vector.NewBatch(arena, columns), vector.NewBatch(arena, columns)
	defer decoded.Release()
	defer gathered.Release()
	for i, encoded := range pages {
		if err := page.Decode(decoded, l.columns, encoded); err != nil {
			return sqlerr.New(sqlerr.DataCorrupted, "page log %q is damaged: %w", run.Log, err)
		}
		if gathered.Append(decoded); gathered.Len >= vector.BatchRows || i == len(pages)-1 {
			if err := add(gathered); err != nil {
				return err
			}
			gathered.Reset()
		}
	}
	return nil
}

// encodeInMemory makes slabs of flat rows, so that scans need know only one format.
func (s *Store) encodeInMemory(l layout, rows *vector.Batch) (sources []source) {
	arena := s.pool.NewArena()
	defer arena.Close()
	encoder, piece := segment.NewEncoder(arena), vector.NewBatch(arena, l.relation.Types())
	for from := 0; from < rows.Len; from += segment.MaxSlabRows {
		piece.Slice(rows, from, min(from+segment.MaxSlabRows, rows.Len))
		slab := encoder.EncodeSlab(piece)
		sources = append(sources, source{slabs: []segment.Slab{slab}, addSketch: func(sketch *encoding.Sketch, ordinal int) {
			_ = slab.AddToSketch(ordinal, sketch) // The bytes never left memory, so they parse.
		}})
	}
	return sources
}

package scan

import (
	"context"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

// slabReader fetches the chunks of one slab at a time, each when it is first needed.
type slabReader struct {
	ctx     context.Context
	worker  *exec.Worker
	columns []Column

	slab segment.Slab
	rows int
	// skipped counts the blocks that zone maps rule out.
	skipped  int
	bytes    int64
	decoders []*encoding.Reader
	releases []func() // nil for a chunk that is not fetched

	spans  []span
	passed vector.Mask
}

func newSlabReader(q *exec.Query, w *exec.Worker, columns []Column) *slabReader {
	return &slabReader{
		ctx: q.Context, worker: w, columns: columns,
		decoders: make([]*encoding.Reader, len(columns)), releases: make([]func(), len(columns)),
	}
}

func (r *slabReader) enter(slab segment.Slab) {
	if slab != r.slab {
		r.leave()
		r.slab, r.rows = slab, slab.Rows()
	}
}

func (r *slabReader) leave() {
	for i, release := range r.releases {
		if release != nil {
			release()
			r.releases[i] = nil
		}
	}
}

func (r *slabReader) stats(column int) *encoding.Stats {
	return r.slab.Stats(r.columns[column].Ordinal)
}

func (r *slabReader) column(column int) *encoding.Reader {
	if r.releases[column] == nil {
		chunk, release, err := r.slab.Chunk(r.ctx, r.columns[column].Ordinal)
		exec.Must(err)
		r.bytes += int64(len(chunk))
		if r.releases[column] = release; r.decoders[column] == nil {
			r.decoders[column] = encoding.NewReader(r.worker.Arena)
		}
		exec.Must(r.decoders[column].Reset(r.columns[column].Type, chunk))
	}
	return r.decoders[column]
}

// testDecoded decodes some columns of the kept rows into b, a batch at a time, and keeps the rows
// that test keeps.
func (r *slabReader) testDecoded(keep vector.Mask, columns []int, b *vector.Batch, test func(*vector.Batch, vector.Mask)) {
	r.spans = appendSpans(r.spans[:0], keep, r.rows)
	for _, s := range r.spans {
		r.worker.Check()
		part := s.of(keep)
		for i, column := range columns {
			r.column(column).Decode(b.Columns[i], s.from, s.to, part, s.count)
		}
		if b.Len = s.count; s.count == s.to-s.from {
			test(b, part)
			continue
		}
		r.passed = r.passed.All(s.count)
		test(b, r.passed)
		kernel.DepositBits(part, r.passed)
	}
}

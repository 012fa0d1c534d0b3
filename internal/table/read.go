package table

import (
	"context"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

// slabReader decodes whole rows, for rewriting them.
type slabReader struct {
	layout
	ctx      context.Context
	decoders []*encoding.Reader
	batch    *vector.Batch

	slabs     []segment.Slab // those still to be opened
	releases  []func()
	row, rows int
}

func newSlabReader(ctx context.Context, arena *memory.Arena, l layout) *slabReader {
	r := &slabReader{layout: l, ctx: ctx, batch: vector.NewBatch(arena, l.relation.Types())}
	for range l.columns {
		r.decoders = append(r.decoders, encoding.NewReader(arena))
	}
	return r
}

// start makes the reader go on from the first row of some slabs.
func (r *slabReader) start(slabs []segment.Slab) { r.slabs, r.row, r.rows = slabs, 0, 0 }

// next returns some rows, which are valid until the next call, or nil at the end.
func (r *slabReader) next() (*vector.Batch, error) {
	if r.row == r.rows {
		r.close()
		if err := r.ctx.Err(); err != nil || len(r.slabs) == 0 {
			return nil, err
		}
		if err := r.open(r.slabs[0]); err != nil {
			return nil, err
		}
		r.row, r.rows, r.slabs = 0, r.slabs[0].Rows(), r.slabs[1:]
	}
	r.batch.Len = min(vector.BatchRows, r.rows-r.row)
	for i, decoder := range r.decoders {
		decoder.Decode(r.batch.Columns[i], r.row, r.row+r.batch.Len, nil, r.batch.Len)
	}
	r.row += r.batch.Len
	return r.batch, nil
}

func (r *slabReader) open(slab segment.Slab) error {
	for i, decoder := range r.decoders {
		chunk, release, err := slab.Chunk(r.ctx, i)
		if err != nil {
			return err
		}
		r.releases = append(r.releases, release)
		if err := decoder.Reset(r.columns[i].Type, chunk); err != nil {
			return err
		}
	}
	return nil
}

// copy gives every row of some slabs to add.
func (r *slabReader) copy(slabs []segment.Slab, add func(*vector.Batch) error) error {
	r.start(slabs)
	for {
		batch, err := r.next()
		if batch == nil {
			return err
		}
		if err := add(batch); err != nil {
			return err
		}
	}
}

// close lets go of the open slab.
func (r *slabReader) close() {
	for _, release := range r.releases {
		release()
	}
	r.releases = r.releases[:0]
}

// Each gives every row to visit, in the order of Slabs. A batch is valid only during the call.
func (v *View) Each(ctx context.Context, visit func(*vector.Batch) error) error {
	arena := v.store.pool.NewArena()
	defer arena.Close()
	reader := newSlabReader(ctx, arena, layoutOf(v.relation))
	defer reader.close()
	return reader.copy(v.slabs, visit)
}

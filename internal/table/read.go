package table

import (
	"context"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

// slabReader decodes the whole rows that are not deleted, for rewriting them.
type slabReader struct {
	layout
	ctx      context.Context
	decoders []*encoding.Reader
	batch    *vector.Batch

	slabs     []segment.Slab // those still to be opened
	releases  []func()
	row, rows int
	// live has the rows of the open slab that are not deleted, or is empty if that is all.
	live vector.Mask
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
	var keep vector.Mask
	from := 0
	for r.batch.Len = 0; r.batch.Len == 0; {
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
		from, r.row = r.row, min(r.row+vector.BatchRows, r.rows)
		if r.batch.Len, keep = r.row-from, nil; len(r.live) > 0 {
			keep = r.live[from>>6 : vector.MaskWords(r.row)]
			r.batch.Len = keep.Count()
		}
	}
	for i, decoder := range r.decoders {
		decoder.Decode(r.batch.Columns[i], from, r.row, keep, r.batch.Len)
	}
	return r.batch, nil
}

func (r *slabReader) open(slab segment.Slab) error {
	if r.live = r.live[:0]; slab.Deleted() != nil {
		r.live = r.live.All(slab.Rows())
		r.live.AndNot(slab.Deleted())
	}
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
	return v.store.eachRow(ctx, layoutOf(v.relation), v.slabs, visit)
}

func (s *Store) eachRow(ctx context.Context, l layout, slabs []segment.Slab, visit func(*vector.Batch) error) error {
	arena := s.pool.NewArena()
	defer arena.Close()
	reader := newSlabReader(ctx, arena, l)
	defer reader.close()
	return reader.copy(slabs, visit)
}

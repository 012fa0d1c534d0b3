package table

import (
	"context"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// amendedSlab is a stored slab as its deltas leave it.
type amendedSlab struct {
	*slabChanges
	store   *Store
	stored  segment.Slab
	columns []segment.Column
}

// slabChanges is the share that one slab has of some layers of changes.
type slabChanges struct {
	first  int64
	rows   int
	layers []*delta.Changes

	deletions   [][]int64
	deleted     vector.Mask
	deletedRows int
	patches     map[uint32]*patch // by column ID
}

// patch is the updates of one chunk. Views share it for as long as those stay the same.
type patch struct {
	layers []*delta.Column

	mu sync.Mutex
	// forms has the patched chunk for each definition that the column has been read with.
	forms []*patchedChunk
}

type patchedChunk struct {
	column  segment.Column
	updates *delta.Column
	stats   encoding.Stats
	// updatedRows has the rows that an index of the column no longer describes.
	updatedRows func() vector.Mask
	making      sync.Mutex
	slot        blob.Slot
}

// amend returns a stored slab, whose first row has the position first, with changes laid over it.
func (a *amendments) amend(store *Store, l layout, stored segment.Slab, first int64, layers []*delta.Changes) segment.Slab {
	a.mu.Lock()
	defer a.mu.Unlock()
	changes := a.slabs[first]
	if changes == nil || changes.rows != stored.Rows() || !slices.Equal(changes.layers, layers) {
		earlier := changes
		changes = &slabChanges{first: first, rows: stored.Rows(), layers: layers}
		if changes.collect(); earlier != nil {
			changes.inherit(earlier, store.cache)
		}
		changes.markDeleted()
		if a.slabs == nil {
			a.slabs = map[int64]*slabChanges{}
		}
		a.slabs[first] = changes
	}
	if changes.deleted == nil && len(changes.patches) == 0 {
		return stored
	}
	return &amendedSlab{changes, store, stored, l.columns}
}

func (c *slabChanges) collect() {
	end := c.first + int64(c.rows)
	for _, layer := range c.layers {
		if rows := delta.Within(layer.Deleted, c.first, end); len(rows) > 0 {
			c.deletions = append(c.deletions, rows)
		}
		for id, column := range layer.Columns {
			if id == serialColumn {
				continue
			}
			if column = column.Within(c.first, end); column == nil {
				continue
			}
			if c.patches == nil {
				c.patches = map[uint32]*patch{}
			}
			if c.patches[id] == nil {
				c.patches[id] = new(patch)
			}
			c.patches[id].layers = append(c.patches[id].layers, column)
		}
	}
}

// inherit takes over the work that still holds, and drops the rest from the cache.
func (c *slabChanges) inherit(earlier *slabChanges, cache *blob.Cache) {
	sameRows := earlier.rows == c.rows
	if sameRows && slices.EqualFunc(earlier.deletions, c.deletions, delta.SamePositions) {
		c.deleted, c.deletedRows = earlier.deleted, earlier.deletedRows
	}
	for id, old := range earlier.patches {
		if p := c.patches[id]; sameRows && p != nil && slices.EqualFunc(old.layers, p.layers, (*delta.Column).Equal) {
			c.patches[id] = old
		} else {
			old.drop(cache)
		}
	}
}

func (c *slabChanges) markDeleted() {
	if c.deleted != nil || len(c.deletions) == 0 {
		return
	}
	c.deleted = c.deleted.None(c.rows)
	for _, positions := range c.deletions {
		for _, position := range positions {
			c.deleted.Set(int(position - c.first))
		}
	}
	c.deletedRows = c.deleted.Count()
}

func (p *patch) drop(cache *blob.Cache) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, form := range p.forms {
		cache.Drop(&form.slot)
	}
}

// drop empties the cache of a part's patched chunks.
func (a *amendments) drop(cache *blob.Cache) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, changes := range a.slabs {
		for _, p := range changes.patches {
			p.drop(cache)
		}
	}
}

// storedOf returns a slab without its deltas.
func storedOf(slab segment.Slab) segment.Slab {
	if amended, ok := slab.(*amendedSlab); ok {
		return amended.stored
	}
	return slab
}

// Index implements index.Indexed.
func (s *amendedSlab) Index(ordinal int, kind index.Kind) (ix *index.Slab, stale vector.Mask) {
	if indexed, ok := s.stored.(index.Indexed); ok {
		ix, _ = indexed.Index(ordinal, kind)
	}
	if ix != nil && s.Updated(ordinal) {
		stale = s.patched(ordinal).updatedRows()
	}
	return ix, stale
}

// Updated reports whether a column differs from the stored one.
func (s *amendedSlab) Updated(ordinal int) bool { return s.patches[s.columns[ordinal].ID] != nil }

func (s *amendedSlab) Rows() int            { return s.rows }
func (s *amendedSlab) Deleted() vector.Mask { return s.deleted }

func (s *amendedSlab) Stats(ordinal int) *encoding.Stats {
	if !s.Updated(ordinal) {
		return s.stored.Stats(ordinal)
	}
	return &s.patched(ordinal).stats
}

func (s *amendedSlab) patched(ordinal int) *patchedChunk {
	column := s.columns[ordinal]
	p := s.patches[column.ID]
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, form := range p.forms {
		if form.column == column {
			return form
		}
	}
	form := &patchedChunk{column: column}
	for _, older := range slices.Backward(p.layers) {
		form.updates = older.Then(form.updates)
	}
	form.stats = patchedStats(column.Type, s.stored.Stats(ordinal), form.updates)
	first, rows := s.first, s.rows
	form.updatedRows = sync.OnceValue(func() vector.Mask {
		updated := vector.Mask(nil).None(rows)
		for _, position := range form.updates.Rows {
			updated.Set(int(position - first))
		}
		return updated
	})
	p.forms = append(p.forms, form)
	return form
}

// patchedStats reads no chunk, so the bounds may be wider than the values.
func patchedStats(t types.Type, stored *encoding.Stats, updates *delta.Column) encoding.Stats {
	var values vector.Vector
	values.Borrow(updates.Values)
	values.Type = t
	_, fresh := encoding.NewEncoder(nil).Append(nil, &values, 0, nil)
	stats := encoding.Stats{Rows: stored.Rows, Nulls: stored.Nulls - len(updates.StoredNull) + fresh.Nulls}
	switch {
	case stats.Nulls == stats.Rows:
		stats.Min, stats.Max = types.Null, types.Null
	case stored.Nulls == stored.Rows || fresh.Rows == stored.Rows:
		stats.Min, stats.Max = fresh.Min, fresh.Max
	case fresh.Nulls == fresh.Rows:
		stats.Min, stats.Max = stored.Min, stored.Max
	default:
		stats.Min, stats.Max = outer(t, stored.Min, fresh.Min, -1), outer(t, stored.Max, fresh.Max, 1)
	}
	return stats
}

func (s *amendedSlab) Chunk(ctx context.Context, ordinal int) (data []byte, release func(), err error) {
	if !s.Updated(ordinal) {
		return s.stored.Chunk(ctx, ordinal)
	}
	form := s.patched(ordinal)
	form.making.Lock()
	defer form.making.Unlock()
	if data, release, ok := form.slot.Get(); ok {
		return data, release, nil
	}
	chunk, err := s.makeChunk(ctx, ordinal, form)
	if err != nil {
		return nil, nil, err
	}
	return s.store.cache.Load(ctx, &form.slot, len(chunk), func(data []byte) error {
		copy(data, chunk)
		return nil
	})
}

func (s *amendedSlab) makeChunk(ctx context.Context, ordinal int, form *patchedChunk) (_ []byte, err error) {
	defer sqlerr.Recover(&err)
	if written := form.updates.Values.Type; written.Layout() != form.column.Type.Layout() {
		return nil, sqlerr.New(sqlerr.Internal, "a delta has values of type %s for a column of type %s", written, form.column.Type)
	}
	chunk, release, err := s.stored.Chunk(ctx, ordinal)
	if err != nil {
		return nil, err
	}
	defer release()
	arena := s.store.pool.NewArena()
	defer arena.Close()
	decoder := encoding.NewReader(arena)
	if err := decoder.Reset(form.column.Type, chunk); err != nil {
		return nil, err
	}
	stored, scratch, patched := &vector.Vector{Arena: arena}, &vector.Vector{Arena: arena}, &vector.Vector{Arena: arena}
	decoder.Decode(stored, 0, s.rows, nil, s.rows)
	form.updates.Patch(patched, scratch, stored, s.first)
	chunk, _ = encoding.NewEncoder(arena).Append(make([]byte, 0, len(chunk)), patched, 0, nil)
	return chunk, nil
}

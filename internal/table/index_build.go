package table

import (
	"context"
	"runtime"
	"slices"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// An index file is made in memory, and so ends once it has indexFileBytes.
	indexFileBytes = 32 << 20
	// indexedGroups are built side by side, since small ones mostly wait for their fsync.
	indexedGroups = 4
	// indexWorkerBytes of the budget allow one more slab to be indexed at a time.
	indexWorkerBytes = 256 << 20
)

// BuildIndexes gives the groups of a table, the transaction's own included, the indexes that they
// lack, as part of the transaction. It holds up no writer. A group that is committed meanwhile goes
// without, and is scanned, until maintenance calls this again.
func (s *Statement) BuildIndexes(ctx context.Context, relation *catalog.Relation) (err error) {
	defer sqlerr.Recover(&err)
	if relation, err = s.table(relation); err != nil {
		return err
	}
	parts := slices.DeleteFunc(slices.Collect(s.catalog.Contents(relation.ID).Parts()), relation.IndexesFit)
	groups := make([]*catalog.Group, len(parts))
	for i, part := range parts {
		groups[i] = part.Group
	}
	pieces, err := s.txn.buildIndexes(ctx, layoutOf(relation), groups)
	if err != nil {
		return err
	}
	if own := s.txn.tables[relation.ID]; own != nil {
		if err := own.buildIndexes(ctx, layoutOf(relation)); err != nil {
			return err
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return s.Alter(func(e *catalog.Edit) error {
		for i, part := range parts {
			e.AddIndexPieces(part, pieces[i])
		}
		return nil
	})
}

func (o *ownRows) buildIndexes(ctx context.Context, l layout) error {
	parts := slices.DeleteFunc(slices.Clone(o.parts), func(part *ownPart) bool { return part.group == nil })
	groups := make([]*catalog.Group, len(parts))
	for i, part := range parts {
		groups[i] = part.group
	}
	groups, err := o.txn.indexed(ctx, l, groups)
	for i, group := range groups {
		parts[i].group, o.view = group, nil
	}
	return err
}

// indexed returns groups that are not yet committed, with the table's indexes.
func (t *Txn) indexed(ctx context.Context, l layout, groups []*catalog.Group) ([]*catalog.Group, error) {
	if len(l.relation.Indexes) == 0 {
		return groups, nil
	}
	pieces, err := t.buildIndexes(ctx, l, groups)
	if err != nil {
		return nil, err
	}
	with := make([]*catalog.Group, len(groups))
	for i, group := range groups {
		with[i] = new(*group)
		with[i].Deltas = slices.Concat(group.Deltas, pieces[i])
	}
	return with, nil
}

// buildIndexes writes the pieces that each of some groups lacks.
func (t *Txn) buildIndexes(ctx context.Context, l layout, groups []*catalog.Group) ([][]catalog.Delta, error) {
	workers := max(1, min(runtime.GOMAXPROCS(0), int(t.store.pool.Limit()/indexWorkerBytes)))
	b := &indexBuilder{layout: l, txn: t, workers: workers, working: semaphore.NewWeighted(int64(workers))}
	builds, ctx := errgroup.WithContext(ctx)
	builds.SetLimit(indexedGroups)
	pieces := make([][]catalog.Delta, len(groups))
	for i, group := range groups {
		builds.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			pieces[i], err = b.buildGroup(ctx, group)
			return err
		})
	}
	return pieces, builds.Wait()
}

// indexBuilder indexes groups of one table.
type indexBuilder struct {
	layout
	txn     *Txn
	workers int
	working *semaphore.Weighted
}

func (b *indexBuilder) buildGroup(ctx context.Context, group *catalog.Group) (pieces []catalog.Delta, err error) {
	// An index is of the values as they were written, and so outlasts any update.
	written := *group
	written.Deltas = nil
	sources, err := b.txn.store.appendGroup(ctx, nil, b.layout, &written)
	if err != nil {
		return nil, err
	}
	slabs := slabsOf(sources)
	for _, key := range b.relation.MissingIndexes(group) {
		for first := 0; first < len(slabs); {
			piece := &catalog.IndexPiece{IndexKey: key, Type: b.columns[b.relation.Ordinal(key.Column)].Type, First: first}
			file, err := b.buildPiece(ctx, group, piece, slabs[first:])
			if err != nil {
				return nil, err
			}
			pieces, first = append(pieces, catalog.Delta{Kind: catalog.IndexRows, File: file, Index: piece}), first+piece.Slabs
		}
	}
	return pieces, nil
}

// buildPiece writes a file for as many of some slabs as fit, and counts them in piece.
func (b *indexBuilder) buildPiece(ctx context.Context, group *catalog.Group, piece *catalog.IndexPiece, slabs []segment.Slab) (*catalog.Group, error) {
	w := index.NewWriter(b.txn.store.indexIdentity(group, piece))
	for wave := range slices.Chunk(slabs, b.workers) {
		var builds errgroup.Group
		built := make([]*index.Built, len(wave))
		for i, slab := range wave {
			builds.Go(func() (err error) {
				built[i], err = b.buildSlab(ctx, piece.IndexKey, slab)
				return err
			})
		}
		if err := builds.Wait(); err != nil {
			return nil, err
		}
		for _, slab := range built {
			w.Add(slab)
		}
		if piece.Slabs += len(wave); w.Size() >= indexFileBytes {
			break
		}
	}
	return b.txn.writeDeltaFile(ctx, b.relation, w.Finish())
}

func (b *indexBuilder) buildSlab(ctx context.Context, key catalog.IndexKey, slab segment.Slab) (_ *index.Built, err error) {
	defer sqlerr.Recover(&err)
	if err := b.working.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer b.working.Release(1)
	arena, ordinal := b.txn.store.pool.NewArena(), b.relation.Ordinal(key.Column)
	defer arena.Close()
	chunk, release, err := slab.Chunk(ctx, ordinal)
	if err != nil {
		return nil, err
	}
	defer release()
	decoder, values := encoding.NewReader(arena), &vector.Vector{Arena: arena}
	if err := decoder.Reset(b.columns[ordinal].Type, chunk); err != nil {
		return nil, err
	}
	decoder.Decode(values, 0, slab.Rows(), nil, slab.Rows())
	return index.Build(arena, key.Kind, values), nil
}

package table

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/storage/segment"
)

// A delta names a row by its position in the part. In a group that is the number of its slab,
// shifted by RowBits, plus the row. In a run it is the count of rows that were written before.

// amendments is what the store keeps of the newest deltas of a part that it has read, so that
// one more change costs work only on the slabs and columns that it touches.
type amendments struct {
	mu     sync.Mutex
	loaded map[uint64]*delta.Changes // by checksum
	slabs  map[int64]*slabChanges    // by first position
}

func (s *Store) amendmentsOf(part *catalog.Part) *amendments {
	var key runKey
	if part.Run != nil {
		key = runKey{tableFile: tableFile{part.Table, part.Run.Log}, position: part.Position}
	} else {
		key.file = part.Group.Segments[0].File
	}
	if known, ok := s.opened.amendments.get(key); ok {
		return known
	}
	return s.opened.amendments.add(key, new(amendments))
}

// layersOf returns the changes of a part's deltas, oldest first.
func (s *Store) layersOf(ctx context.Context, part *catalog.Part) (layers []*delta.Changes, err error) {
	if part.Serial() == 0 {
		return nil, nil
	}
	defer sqlerr.Recover(&err)
	a, loaded := s.amendmentsOf(part), map[uint64]*delta.Changes{}
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, d := range rowDeltas(part) {
		sum := sumOf(&d)
		if loaded[sum] = a.loaded[sum]; loaded[sum] == nil {
			if loaded[sum], err = s.readChanges(ctx, &d); err != nil {
				return nil, err
			}
		}
		layers = append(layers, loaded[sum])
	}
	a.loaded = loaded
	return layers, nil
}

func rowDeltas(part *catalog.Part) []catalog.Delta {
	return slices.DeleteFunc(slices.Clone(part.Deltas()), func(d catalog.Delta) bool { return !d.ChangesRows() })
}

// fetchDeltas reads, side by side, the deltas of the parts that the store has seen none of.
func (s *Store) fetchDeltas(ctx context.Context, parts []*catalog.Part) error {
	var reads errgroup.Group
	reads.SetLimit(footerReads)
	for _, part := range parts {
		if part.Serial() > 0 && s.amendmentsOf(part).isNew() {
			reads.Go(func() error {
				_, err := s.layersOf(ctx, part)
				return err
			})
		}
	}
	return reads.Wait()
}

func (a *amendments) isNew() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.loaded == nil
}

// appendPart opens a part, with its deltas applied.
func (s *Store) appendPart(ctx context.Context, sources []source, l layout, part *catalog.Part) (_ []source, err error) {
	start, first := len(sources), int64(0)
	if part.Run != nil {
		first = part.Run.Truncated.Rows
		sources, err = s.appendRun(ctx, sources, l, part)
	} else {
		sources, err = s.appendGroup(ctx, sources, l, part.Group)
	}
	if err != nil {
		return nil, err
	}
	layers, err := s.layersOf(ctx, part)
	if err != nil {
		return nil, err
	}
	added, missing := sources[start:], int64(0)
	locate(added, origin{part: part}, first)
	for i := range added {
		if part.Group != nil && len(part.Group.Deltas)+len(added[i].places[0].Segment.Group.Deltas) > 0 {
			added[i].places = placesIn(part.Group, added[i].places)
		}
		if len(layers) > 0 {
			added[i].amend(s, l, s.amendmentsOf(part), layers)
			missing += added[i].deleted
		}
	}
	if deleted, _ := part.Changed(); missing != deleted {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the deltas of table %q delete %d rows of a part, and should delete %d", l.relation.Name, missing, deleted)
	}
	return sources, nil
}

// origin is the part that some slabs belong to: a committed one, or one of the transaction's own.
type origin struct {
	part *catalog.Part
	own  *ownPart
}

// locate tells the sources of one part where they are in it. Only a group has gaps between its
// slabs, and it is one source.
func locate(sources []source, in origin, first int64) {
	for i := range sources {
		sources[i].origin, sources[i].first = in, first
		if i+1 < len(sources) {
			for _, slab := range sources[i].slabs {
				first += int64(slab.Rows())
			}
		}
	}
}

// positionOf is that of the first row of one of the source's slabs.
func (s *source) positionOf(slab int) int64 { return s.first + int64(slab)<<RowBits }

// placesIn repeats places for a newer record of their group, so that other nodes get its deltas.
func placesIn(group *catalog.Group, places []Place) []Place {
	refs, places := make([]SegmentRef, len(group.Segments)), slices.Clone(places)
	for i := range places {
		index := places[i].Segment.Index
		refs[index] = *places[i].Segment
		refs[index].Group, places[i].Segment = group, &refs[index]
	}
	return places
}

// amend lays changes over the source's stored slabs, in place of any that it had.
func (s *source) amend(store *Store, l layout, a *amendments, layers []*delta.Changes) {
	s.slabs, s.layers, s.deleted = slices.Clone(s.slabs), layers, 0
	for i, slab := range s.slabs {
		s.slabs[i] = a.amend(store, l, storedOf(slab), s.positionOf(i), layers)
		if amended, ok := s.slabs[i].(*amendedSlab); ok {
			s.deleted += int64(amended.deletedRows)
		}
	}
}

// amendSegment applies a group's deltas to the slabs of one of its segments.
func (s *Store) amendSegment(ctx context.Context, l layout, ref *SegmentRef, slabs []segment.Slab) ([]segment.Slab, error) {
	part := &catalog.Part{Group: ref.Group}
	layers, err := s.layersOf(ctx, part)
	if len(layers) == 0 {
		return slabs, err
	}
	a, amended, order := s.amendmentsOf(part), make([]segment.Slab, 0, len(slabs)), ref.Group.Order
	if len(ref.Group.Segments) == 1 {
		order = make([]uint8, len(slabs))
	}
	for number, index := range order {
		if int(index) == ref.Index {
			amended = append(amended, a.amend(s, l, slabs[len(amended)], int64(number)<<RowBits, layers))
		}
	}
	return amended, nil
}

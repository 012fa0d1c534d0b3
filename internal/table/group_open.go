package table

import (
	"context"
	"encoding/binary"
	"slices"

	"github.com/zeebo/xxh3"
	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/erasure"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/segment"
)

// footerReads are under way at once, since each mostly waits for a disk or the network.
const footerReads = 32

// SegmentRef names a segment with all that is needed to read or rebuild it. It travels as JSON.
type SegmentRef struct {
	Group *catalog.Group
	Index int
}

// Nodes lists the nodes that have the segment whole.
func (r *SegmentRef) Nodes() (nodes []string) {
	for _, holder := range r.Group.Segments[r.Index].Holders() {
		nodes = append(nodes, holder.Node)
	}
	return nodes
}

// Place is where a slab is stored.
type Place struct {
	// Segment is nil for pages, and for slabs with changes that are not committed. In a view, a
	// segment has one pointer.
	Segment *SegmentRef
	// Slab counts within the segment.
	Slab int
}

func placesOf(sources []source) (places []Place) {
	for _, s := range sources {
		places = append(append(places, s.places...), make([]Place, len(s.slabs)-len(s.places))...)
	}
	return places
}

// OpenSlabs returns a segment's slabs with their deltas, on any node and with no look at the catalog.
// Whoever has the view that ref came from keeps its files.
func (s *Store) OpenSlabs(ctx context.Context, relation *catalog.Relation, ref *SegmentRef) ([]segment.Slab, error) {
	l := layoutOf(relation)
	_, slabs, err := s.openSegment(ctx, l, ref)
	if err != nil {
		return nil, err
	}
	return s.amendSegment(ctx, l, ref, slabs)
}

func (s *Store) openSegment(ctx context.Context, l layout, ref *SegmentRef) (_ *segment.Reader, _ []segment.Slab, err error) {
	defer sqlerr.Recover(&err)
	stored, file := &ref.Group.Segments[ref.Index], s.groups.disks.Open(ref.Group.Stored(), ref.Index)
	reader, ok := s.opened.segments.get(stored.File)
	if !ok {
		if reader, err = segment.Open(ctx, file, s.files.identity(stored.Identity()), s.cache); err != nil {
			return nil, nil, err
		}
		reader = s.opened.segments.add(stored.File, reader)
	}
	slabs, rows := reader.SlabsFrom(file, l.columns), int64(0)
	for _, slab := range slabs {
		rows += int64(slab.Rows())
	}
	if rows != stored.Rows {
		err = sqlerr.New(sqlerr.DataCorrupted, "segment file %q has %d rows, and should have %d", stored.File, rows, stored.Rows)
		s.groups.report(erasure.Damage{Node: stored.Node, File: stored.File, Err: err})
	}
	return reader, s.withIndexes(l, ref, slabs), err
}

// groupKey stands for a group's files, and so changes when a member moves, and for the columns
// that it is seen through.
type groupKey xxh3.Uint128

func keyOf(l layout, group *catalog.Group) groupKey {
	names := binary.LittleEndian.AppendUint64(make([]byte, 0, 256), l.shape)
	add := func(id foundation.FileID) {
		names = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(names, id.Epoch), id.Sequence)
	}
	for i := range group.Segments {
		add(group.Segments[i].File)
		for _, c := range group.Segments[i].Copies {
			add(c.File)
		}
	}
	for _, file := range indexFiles(group) {
		for _, id := range file.Files() {
			add(id)
		}
	}
	return groupKey(xxh3.Hash128(names))
}

type openGroup struct {
	table catalog.ID
	shape uint64
	group *catalog.Group
	source
}

// openGroups reads, side by side, the footers of the parts' groups that the store does not have.
func (s *Store) openGroups(ctx context.Context, l layout, parts []*catalog.Part) error {
	var unopened []*catalog.Group
	for _, part := range parts {
		if part.Group == nil {
			continue
		}
		if _, ok := s.opened.groups.get(keyOf(l, part.Group)); !ok {
			unopened = append(unopened, part.Group)
		}
	}
	_, err := s.openAll(ctx, l, unopened)
	return err
}

func (s *Store) openAll(ctx context.Context, l layout, groups []*catalog.Group) (opened []*openGroup, err error) {
	if len(groups) == 0 {
		return nil, nil
	}
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(footerReads)
	segments := make([][]openSegment, len(groups))
	for g, group := range groups {
		segments[g] = make([]openSegment, len(group.Segments))
		for i := range group.Segments {
			open := &segments[g][i]
			open.ref = &SegmentRef{group, i}
			reads.Go(func() (err error) {
				open.reader, open.slabs, err = s.openSegment(ctx, l, open.ref)
				return err
			})
		}
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	for g, group := range groups {
		open, err := interleave(l, group, segments[g])
		if err != nil {
			return nil, err
		}
		opened = append(opened, s.opened.groups.add(keyOf(l, group), open))
	}
	return opened, nil
}

type openSegment struct {
	ref    *SegmentRef
	reader *segment.Reader
	slabs  []segment.Slab
}

// interleave puts the slabs of a group's segments back in the order of their rows.
func interleave(l layout, group *catalog.Group, segments []openSegment) (*openGroup, error) {
	open := &openGroup{group: group, table: l.relation.ID, shape: l.shape, source: source{file: group.Segments[0].File}}
	order, taken := group.Order, make([]int, len(segments))
	if len(segments) == 1 {
		order = make([]uint8, len(segments[0].slabs))
	}
	for _, i := range order {
		if int(i) >= len(segments) || taken[i] == len(segments[i].slabs) {
			break
		}
		open.slabs, open.places = append(open.slabs, segments[i].slabs[taken[i]]), append(open.places, Place{segments[i].ref, taken[i]})
		taken[i]++
	}
	if len(open.slabs) < len(order) || !slices.EqualFunc(taken, segments, func(n int, s openSegment) bool { return n == len(s.slabs) }) {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the record of segment group %q does not list the slabs that its segments have", open.file)
	}
	open.addSketch = func(sketch *encoding.Sketch, ordinal int) {
		for _, s := range segments {
			s.reader.AddToSketch(l.columns[ordinal].ID, sketch)
		}
	}
	return open, nil
}

// appendGroup opens a group.
func (s *Store) appendGroup(ctx context.Context, sources []source, l layout, group *catalog.Group) ([]source, error) {
	if open, ok := s.opened.groups.get(keyOf(l, group)); ok {
		return append(sources, open.source), nil
	}
	opened, err := s.openAll(ctx, l, []*catalog.Group{group})
	if err != nil {
		return nil, err
	}
	return append(sources, opened[0].source), nil
}

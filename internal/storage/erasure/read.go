package erasure

import (
	"context"
	"io"
	"slices"

	"github.com/basalt/basalt/internal/storage/blob"
)

// Open returns a segment that is read from this node's disk, or else from a node that has it, or
// else by rebuilding the blocks that a read covers.
func (d *Disks) Open(g Group, segment int) blob.Redundant { return &source{d, g, segment} }

type source struct {
	disks   *Disks
	group   Group
	segment int
}

func (s *source) Try(ctx context.Context, read func(blob.Reader) error) error {
	d, stored := s.disks, &s.group.Segments[s.segment]
	holders, found := d.nearestFirst(stored.Holders()), faults{}
	for _, holder := range holders {
		err := read(d.Node(holder.Node).Open(holder.File, stored.Bytes))
		if err == nil || blameless(ctx, err) {
			return err
		}
		d.blame(found, holder, err)
	}
	if !s.group.Coded() {
		if len(holders) == 1 {
			return found[stored.Node]
		}
		return found.lost(stored)
	}
	r, err := d.newRecovery(s.group, s.segment, found)
	if err != nil {
		return err
	}
	file := &rebuilt{recovery: r}
	switch err := read(file); {
	case file.err != nil:
		return file.err
	case err == nil || blameless(ctx, err):
		return err
	}
	return found.lost(stored)
}

// nearestFirst puts this node first, and those that are down last.
func (d *Disks) nearestFirst(holders []Copy) []Copy {
	distance := func(c Copy) int {
		switch {
		case c.Node == d.Endpoint.Name():
			return 0
		case d.isUp(c.Node):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(holders, func(a, b Copy) int { return distance(a) - distance(b) })
	return holders
}

// rebuilt reads a segment from the rest of its group.
type rebuilt struct {
	*recovery
	// err is the failure of a read, before its caller has put it in other words.
	err error
}

func (r *rebuilt) Size() int64  { return r.group.Segments[r.member].Bytes }
func (r *rebuilt) Name() string { return r.group.Segments[r.member].File.String() }

func (r *rebuilt) ReadAt(ctx context.Context, p []byte, offset int64) error {
	end := offset + int64(len(p))
	if end > r.Size() {
		return io.ErrUnexpectedEOF
	}
	blocks := func(yield func(spot) bool) {
		for at := offset; at < end; {
			next := r.layout.dataSpot(r.member, at)
			if !yield(next) {
				return
			}
			e := r.layout.extent(next)
			at = e.offset + e.bytes
		}
	}
	r.err = r.rebuild(ctx, blocks, func(e extent, data []byte) error {
		copy(p[max(e.offset-offset, 0):], data[max(offset-e.offset, 0):])
		return nil
	})
	return r.err
}

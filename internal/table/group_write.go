package table

import (
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/erasure"
	"github.com/basalt/basalt/internal/storage/segment"
)

const (
	// A group below smallGroupBytes is one segment, and is copied: cut up and coded, it would
	// take more files and hardly less room.
	smallGroupBytes = 1 << 20
	// A group is sent only once it has holdBytes, or the fraction slabShare of the budget.
	holdBytes = 32 << 20
	// recordBytes is about what a footer says of a chunk. It errs low, so that a group which was
	// ended as full is never small enough to be merged again.
	recordBytes = 20
)

// slabCost is about what a slab adds to a segment.
func slabCost(slab *segment.EncodedSlab, l layout) int64 {
	return int64(slab.SizeBytes() + (len(l.columns)+1)*recordBytes)
}

// groupWriter is a group in the making. It deals whole slabs to its segments, but only while none
// gets more than the mean. The slabs that it holds back for that even out the segments at the end.
type groupWriter struct {
	out   *output
	group *catalog.Group
	width int
	// bytes counts all slabs, loads those that each segment was dealt, and reserved the rest.
	bytes, reserved int64
	loads           []int64
	slabs           int
	held            []*segment.EncodedSlab

	// These are nil while the group is small.
	files    *erasure.Writer
	segments []*segment.Writer
	rows     []int64
	// allRows counts those that are held too.
	allRows int64
}

func (o *output) newGroup(bucket catalog.Bucket) *groupWriter {
	space := o.to.space
	width := max(min(space.Width, o.to.placer.Usable()), space.Copies())
	return &groupWriter{out: o, group: &catalog.Group{Bucket: bucket, Space: space.ID, Layout: o.relation.Options.Layout}, width: width}
}

func (w *groupWriter) isSmall() bool  { return w.files == nil }
func (w *groupWriter) degraded() bool { return w.files != nil && w.files.Degraded() }

// isFull reports whether the group should end before a slab. It ends early after a whole round of
// slabs, if there is no room for another, since the segments are then even with no cutting.
func (w *groupWriter) isFull(next *segment.EncodedSlab) bool {
	limit := w.out.to.groupBytes(w.width)
	switch {
	case w.allRows+int64(next.Rows()) > w.mostRows():
		return true
	case w.isSmall() || w.bytes < limit/fullShare:
		return false
	case w.width == 1:
		return w.segments[0].SizeWith(next) > limit
	case w.slabs%w.width == 0 && w.bytes >= limit/2:
		return w.bytes+w.bytes/int64(w.slabs/w.width) > limit
	}
	return w.bytes+slabCost(next, w.out.layout) > limit
}

// mostRows is the most that segment_rows lets the group have. Segments are only nearly equal.
func (w *groupWriter) mostRows() int64 {
	rows := w.out.relation.Options.MaxSegmentRows()
	if w.isSmall() || w.width == 1 {
		return rows
	}
	return rows / 10 * 9 * int64(w.width)
}

func (w *groupWriter) hasRoomFor(small *groupWriter) bool {
	return small.isSmall() && w.bytes+small.bytes <= w.out.to.mostBytes(w.width) && w.allRows+small.allRows <= w.mostRows()
}

// absorb takes the rows of a small group.
func (w *groupWriter) absorb(small *groupWriter) {
	w.held, w.bytes, w.reserved = append(w.held, small.held...), w.bytes+small.bytes, w.reserved+small.reserved
	w.allRows += small.allRows
}

// add takes over a slab.
func (w *groupWriter) add(slab *segment.EncodedSlab) error {
	to, cost := w.out.to, slabCost(slab, w.out.layout)
	w.held, w.bytes, w.slabs = append(w.held, slab), w.bytes+cost, w.slabs+1
	w.allRows += int64(slab.Rows())
	to.tableBytes.Add(cost)
	if w.isSmall() && (w.width == 1 || w.bytes >= min(smallGroupBytes, to.segmentBytes/2)) {
		shape := erasure.Shape{Width: w.width, Parity: to.space.ParityWidth}
		if to.space.ID != 0 {
			shape.HoldBytes = min(holdBytes, w.out.budget()/slabShare)
		}
		if err := w.start(shape); err != nil {
			return err
		}
	}
	for !w.isSmall() && len(w.held) > 0 {
		i := leastOf(w.loads)
		if w.loads[i]+slabCost(w.held[0], w.out.layout) > w.bytes/int64(w.width) {
			break
		}
		if err := w.deal(w.held[0], i); err != nil {
			return err
		}
		w.held = slices.Delete(w.held, 0, 1)
	}
	return w.reserve()
}

func leastOf(loads []int64) int { return slices.Index(loads, slices.Min(loads)) }

// reserve counts the held slabs, which are on the Go heap, against the budget.
func (w *groupWriter) reserve() error {
	pool, held := w.out.txn.store.pool, w.bytes
	for _, load := range w.loads {
		held -= load
	}
	if held < w.reserved {
		pool.Release(w.reserved - held)
	} else if held > w.reserved {
		if err := pool.Reserve(held - w.reserved); err != nil {
			return err
		}
	}
	w.reserved = held
	return nil
}

func (w *groupWriter) start(shape erasure.Shape) (err error) {
	o := w.out
	if o.to.placer.Usable() <= shape.Parity {
		return o.to.placer.Shortage(shape.Parity + 1)
	}
	if w.files, err = o.txn.store.groups.disks.NewWriter(o.ctx, shape, o.to.placer); err != nil {
		return err
	}
	w.width, w.loads, w.rows = shape.Width, make([]int64, shape.Width), make([]int64, shape.Width)
	for i := range shape.Width {
		file, identity := w.files.Segment(i)
		w.segments = append(w.segments, segment.NewWriter(file, identity, o.columns))
	}
	return nil
}

func (w *groupWriter) deal(slab *segment.EncodedSlab, i int) error {
	defer w.out.recycle(slab)
	w.loads[i], w.rows[i] = w.loads[i]+slabCost(slab, w.out.layout), w.rows[i]+int64(slab.Rows())
	if w.width > 1 {
		w.group.Order = append(w.group.Order, uint8(i))
	}
	return w.segments[i].Add(slab)
}

func (w *groupWriter) memoryBytes() int64 {
	if w.isSmall() {
		return w.reserved
	}
	// The held slabs are copied once more, and get their parity.
	return 3*w.reserved + w.files.HeldBytes()
}

// finish makes the group durable, and fills in its record.
func (w *groupWriter) finish() error {
	space, small := w.out.to.space, w.isSmall()
	if small {
		if err := w.start(erasure.Shape{Width: 1, Parity: space.ParityWidth, Copied: true}); err != nil {
			return err
		}
	}
	pieces, err := w.out.evenOut(w.loads, w.held, space.ParityWidth)
	if err != nil {
		return err
	}
	for _, p := range pieces {
		if err := w.deal(p.slab, p.segment); err != nil {
			return err
		}
	}
	segment.ShareSketches(w.segments)
	for _, s := range w.segments {
		if err := s.Finish(); err != nil {
			return err
		}
	}
	stored, err := w.files.Finish()
	if err != nil {
		return err
	}
	for i, rows := range w.rows {
		stored.Segments[i].Rows = rows
	}
	w.group.Segments, w.group.Code = stored.Segments, stored.Code
	w.group.Narrow = !small && (w.width < space.Width || stored.Code.Parity < space.ParityWidth)
	return nil
}

func (w *groupWriter) close() {
	if w.files != nil {
		w.files.Close()
	}
	w.out.txn.store.pool.Release(w.reserved)
}

package erasure

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// maxBandBytes bounds what a writer gathers before it can code. A very wide group has smaller
// blocks for it.
const maxBandBytes = 64 << 20

// Shape says how a new group is kept.
type Shape struct {
	Width, Parity int
	// Copied keeps each segment on Parity + 1 nodes, in place of coding it.
	Copied bool
	// HoldBytes of the group wait in memory before any is sent; all of a copied group does. A group
	// that ends within them outlasts any number of failures.
	HoldBytes int64
}

// Writer writes the segments of one group side by side, and their parity as they grow. It holds
// only what the longer ones are ahead of the shortest. One goroutine uses it at a time.
//
// If a node fails, the writer goes on without it, and Finish rebuilds its member elsewhere.
type Writer struct {
	ctx    context.Context
	disks  *Disks
	placer *Placer
	shape  Shape
	arena  *memory.Arena
	group  Group
	lanes  []*lane
	bytes  int64

	coder coder
	band  *band
	// streaming is set once bytes have left memory.
	streaming bool
}

// lane is a segment and the parity beside it, on their way to a node.
type lane struct {
	writer *Writer
	*Segment
	// data and parity are not yet sent.
	data, parity       []byte
	dataSum, paritySum *xxh3.Hasher
	files              memberFiles
	charged            int64
	// err is why the node was given up.
	err error
}

// NewWriter starts a group, which must be closed.
func (d *Disks) NewWriter(ctx context.Context, shape Shape, placer *Placer) (w *Writer, err error) {
	w = &Writer{ctx: ctx, disks: d, placer: placer, shape: shape, arena: d.Pool.NewArena(), group: Group{Segments: make([]Segment, shape.Width)}}
	coded := shape.Parity > 0 && !shape.Copied
	for i := range w.group.Segments {
		s := &w.group.Segments[i]
		if s.File = placer.NewFile(foundation.Segment); coded {
			s.Parity.File = placer.NewFile(foundation.Parity)
		}
		for shape.Copied && len(s.Copies) < shape.Parity {
			s.Copies = append(s.Copies, Copy{File: placer.NewFile(foundation.Segment)})
		}
		w.lanes = append(w.lanes, &lane{writer: w, Segment: s, dataSum: xxh3.New(), paritySum: xxh3.New()})
	}
	if coded {
		blockBytes := int64(BlockBytes)
		for blockBytes > leastBlockBytes && int64(shape.Width*(shape.Width-shape.Parity))*blockBytes > maxBandBytes {
			blockBytes /= 2
		}
		w.group.Code = Code{Version: codeVersion, Parity: shape.Parity, BlockBytes: blockBytes}
		w.band = wholeBand(shape.Width, shape.Parity, blockBytes)
		w.coder, err = d.coder(w.group)
	}
	return w, err
}

// Segment returns where a segment's bytes go, and the identity for its checksums.
func (w *Writer) Segment(i int) (io.Writer, [16]byte) {
	return w.lanes[i], w.disks.Identity(w.lanes[i].Identity())
}

// HeldBytes is the memory that the writer has.
func (w *Writer) HeldBytes() (bytes int64) {
	for _, l := range w.lanes {
		bytes += int64(cap(l.data) + cap(l.parity))
	}
	return bytes
}

// Degraded reports whether a node has failed. The group should then end soon, before more do.
func (w *Writer) Degraded() bool {
	return slices.ContainsFunc(w.lanes, func(l *lane) bool { return l.err != nil })
}

func (l *lane) Write(p []byte) (_ int, err error) {
	defer sqlerr.Recover(&err)
	w := l.writer
	_, _ = l.dataSum.Write(p) // It never fails.
	l.Bytes, w.bytes = l.Bytes+int64(len(p)), w.bytes+int64(len(p))
	if !w.streaming && !w.shape.Copied && w.bytes > w.shape.HoldBytes {
		if err := w.startStreaming(); err != nil {
			return 0, err
		}
	}
	if w.streaming && !w.group.Coded() {
		err := l.send(len(l.data))
		if err == nil {
			err = l.files.write(p, nil)
		}
		return len(p), err
	}
	l.data = memory.Resize(w.arena, l.data, len(l.data)+len(p))
	copy(l.data[len(l.data)-len(p):], p)
	if w.streaming {
		err = w.sendBands()
	}
	return len(p), err
}

// startStreaming creates the files. A coded group may start with too few nodes, like one that
// loses them later.
func (w *Writer) startStreaming() error {
	s := settlement{placer: w.placer, group: w.group, homeless: w.group.Members()}
	s.put = func(ctx context.Context, m Member) (err error) {
		w.lanes[m.Segment].files, err = createMember(ctx, w.disks.Node(m.Node), m)
		return err
	}
	err := s.run(w.ctx)
	copy(w.group.Segments, s.group.Segments)
	for _, l := range w.lanes {
		l.charged = l.Bytes
	}
	if w.streaming = true; !errors.Is(err, errNoNode) {
		return err
	}
	if len(s.homeless) > w.group.Code.Parity {
		return w.placer.Shortage(len(w.lanes) - w.group.Code.Parity)
	}
	for _, m := range s.homeless {
		w.lanes[m.Segment].err = errNoNode
	}
	return nil
}

// send passes on the first n bytes of the data, and all the parity.
func (l *lane) send(n int) error {
	if l.err == nil {
		l.err = l.files.write(l.data[:n], l.parity)
	}
	l.data, l.parity = l.data[:copy(l.data, l.data[n:])], l.parity[:0]
	return l.err
}

// encode appends the parity of a band, which starts at offset in every lane's data.
func (w *Writer) encode(b *band, offset int64) error {
	data, parity := make([][]byte, len(w.lanes)), make([][]byte, len(w.lanes))
	for i, l := range w.lanes {
		size := len(l.data)
		if padded := int(offset + ceilDiv(b.bytes[i], b.blockBytes)*b.blockBytes); padded > size {
			l.data = memory.Resize(w.arena, l.data, padded)
			clear(l.data[size:])
		}
		data[i], l.data = l.data[offset:], l.data[:size]
		size = len(l.parity)
		l.parity = memory.Resize(w.arena, l.parity, size+int(b.shares[i]*b.recordBytes()))
		parity[i] = l.parity[size:]
	}
	if err := w.coder.encode(b, w.group.Code.Bands, data, parity); err != nil {
		return err
	}
	for i, l := range w.lanes {
		_, _ = l.paritySum.Write(parity[i]) // It never fails.
		l.Parity.Bytes += int64(len(parity[i]))
	}
	return nil
}

// sendBands codes and sends the bands that every segment has reached the end of.
func (w *Writer) sendBands() error {
	shortest := slices.MinFunc(w.lanes, func(a, b *lane) int { return len(a.data) - len(b.data) })
	var coded int64
	for ; coded+w.band.bytes[0] <= int64(len(shortest.data)); coded += w.band.bytes[0] {
		if err := w.encode(w.band, coded); err != nil {
			return err
		}
		w.group.Code.Bands++
	}
	if coded == 0 {
		return nil
	}
	return w.eachLane(func(l *lane) error { return l.send(int(coded)) })
}

// eachLane runs a step for all lanes at once, and fails if more have failed than the parity mends.
func (w *Writer) eachLane(step func(*lane) error) error {
	var count int
	for i, err := range inParallel(len(w.lanes), func(i int) error { return step(w.lanes[i]) }) {
		l := w.lanes[i]
		if l.err = err; err == nil {
			size := l.Bytes + l.Parity.Bytes
			w.placer.charge(l.Node, size-l.charged)
			l.charged = size
			continue
		}
		if blameless(w.ctx, err) || !w.group.Coded() {
			return err
		}
		if count++; !errors.Is(err, errNoNode) {
			w.placer.shun(l.Node, err)
		}
	}
	if count > w.group.Code.Parity {
		return w.placer.Shortage(len(w.lanes) - w.group.Code.Parity)
	}
	return nil
}

// Finish returns the group, whose members are all durable on distinct nodes. The caller fills in
// the rows. If too few nodes are left for a coded group, its segments are copied instead.
func (w *Writer) Finish() (_ Group, err error) {
	defer sqlerr.Recover(&err)
	if w.group.Coded() {
		rest := make([]int64, len(w.lanes))
		for i, l := range w.lanes {
			rest[i] = int64(len(l.data))
		}
		code := &w.group.Code
		code.TailBlockBytes = tailBlockBytes(w.bytes, code.BlockBytes)
		if err := w.encode(newBand(code.Parity, code.TailBlockBytes, rest), 0); err != nil {
			return Group{}, err
		}
	}
	for _, l := range w.lanes {
		if l.Sum = l.dataSum.Sum64(); w.group.Coded() {
			l.Parity.Sum = l.paritySum.Sum64()
		}
	}
	s := settlement{placer: w.placer, group: w.group, homeless: w.group.Members(), put: w.putFromMemory}
	if w.streaming {
		if err := w.eachLane((*lane).finish); err != nil {
			return Group{}, err
		}
		s.homeless = slices.DeleteFunc(s.homeless, func(m Member) bool { return w.lanes[m.Segment].err == nil })
		s.put = w.putFromNodes
	}
	if err = s.run(w.ctx); errors.Is(err, errNoNode) && s.group.Coded() {
		s.copyInstead()
		err = s.run(w.ctx)
	}
	if errors.Is(err, errNoNode) {
		err = w.placer.Shortage(w.shape.Parity + 1)
	}
	return s.group, err
}

func (l *lane) finish() error {
	if err := l.send(len(l.data)); err != nil {
		return err
	}
	return l.files.sync()
}

func (w *Writer) putFromMemory(ctx context.Context, m Member) error {
	files, err := createMember(ctx, w.disks.Node(m.Node), m)
	if err != nil {
		return err
	}
	defer files.close()
	if err := files.write(w.lanes[m.Segment].data, w.lanes[m.Segment].parity); err != nil {
		return err
	}
	return files.sync()
}

func (w *Writer) putFromNodes(ctx context.Context, m Member) error {
	if w.lanes[m.Segment].err == nil {
		return w.disks.Restore(ctx, w.group, m, 0)
	}
	return w.disks.restoreOn(ctx, restoreRequest{Group: w.group, To: m})
}

// Close frees the writer's memory. The files of an unfinished group are left to the collector.
func (w *Writer) Close() {
	for _, l := range w.lanes {
		l.files.close()
	}
	w.arena.Close()
}

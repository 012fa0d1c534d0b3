package table

import (
	"context"
	"runtime"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// A slab is cut short at maxSlabBytes as vectors, or at the fraction slabShare of the budget,
	// which outputs divide among them.
	maxSlabBytes = 64 << 20
	slabShare    = 32
	// encodingShare is the fraction of the budget that one output's slabs in flight may take.
	encodingShare = 8
	// holdingShare is the fraction of the budget for the slabs that wait to be dealt to a group's
	// segments, and again for the groups that are ending.
	holdingShare = 8
	// usualShrinkage is assumed until a slab has been encoded.
	usualShrinkage = 4 * unshrunk
	unshrunk       = 1024
	// syncWorkers is how many finished files wait for their fsync together, and so share
	// commits of the file system's journal.
	syncWorkers = 32
)

// output encodes slabs in parallel, and writes them to segment groups in the order of submission.
type output struct {
	layout
	txn   *Txn
	arena *memory.Arena
	// ctx ends at the first failure, which is then its cause.
	ctx  context.Context
	fail context.CancelCauseFunc

	to        *destination
	workers   int
	slabLimit int
	// shrinkage is how many times smaller than its vectors the last slab became, in units of unshrunk.
	shrinkage atomic.Int64

	encoders chan *slabEncoder
	queue    chan *slabJob
	// blank holds slabs that have been written, whose memory can be used again.
	blank   chan *segment.EncodedSlab
	written chan struct{}
	stopped bool

	// These belong to the goroutine that writes. A full group waits until the open one is large
	// enough to code, and takes its rows if it never is.
	full, open *groupWriter
	groups     []*catalog.Group
	syncs      errgroup.Group
	// ending bounds the bytes that groups hold while they end.
	ending      *semaphore.Weighted
	endingBytes int64
}

type slabEncoder struct {
	*segment.Encoder
	scratch *vector.Batch
}

// slabJob is a slab to encode and write.
type slabJob struct {
	bucket      catalog.Bucket
	startsGroup bool
	// rows returns flat vectors, maybe in scratch, which are not used after done is called.
	rows func(scratch *vector.Batch) *vector.Batch
	done func()

	encoded chan *segment.EncodedSlab
}

// newTableOutput returns an output that follows the table's storage space and segment_size.
func (t *Txn) newTableOutput(ctx context.Context, l layout) *output {
	return t.newOutput(ctx, l, t.tableDestination(l.relation), int(min(maxSlabBytes, l.relation.Options.MaxSegmentBytes()/4)))
}

func (t *Txn) newOutput(ctx context.Context, l layout, to *destination, slabLimit int) *output {
	t.store.outputs.Add(1)
	o := &output{layout: l, txn: t, to: to, slabLimit: slabLimit, arena: t.store.pool.NewArena(), written: make(chan struct{})}
	o.shrinkage.Store(usualShrinkage)
	o.endingBytes = max(1, o.budget()/holdingShare)
	o.ending = semaphore.NewWeighted(o.endingBytes)
	o.ctx, o.fail = context.WithCancelCause(ctx)
	o.workers = max(1, min(runtime.GOMAXPROCS(0), int(o.budget()/encodingShare)/o.mostSlabBytes()))
	o.encoders, o.queue = make(chan *slabEncoder, o.workers), make(chan *slabJob, o.workers+1)
	o.blank = make(chan *segment.EncodedSlab, cap(o.queue)+1)
	for range o.workers {
		o.encoders <- &slabEncoder{segment.NewEncoder(o.arena), o.newBatch()}
	}
	o.syncs.SetLimit(syncWorkers)
	go o.writeAll()
	return o
}

func (o *output) budget() int64 { return o.txn.store.pool.Limit() / o.txn.store.outputs.Load() }

func (o *output) mostSlabBytes() int { return max(1, min(o.slabLimit, int(o.budget()/slabShare))) }

// slabBytes is the most that the next slab may take as vectors. Where groups are small, it aims at
// one slab for each segment, which then need no cutting.
func (o *output) slabBytes() int {
	if o.to.space.ID == 0 {
		return o.mostSlabBytes()
	}
	encoded := min(o.to.groupBytes(o.to.space.Width)/10*9, o.budget()/holdingShare) / int64(o.to.space.Width)
	return max(1, min(o.mostSlabBytes(), int(encoded*o.shrinkage.Load()/unshrunk)))
}

// slabRows is the most rows in a slab. Any two fit in a segment, which is then over half full when it ends.
func (o *output) slabRows() int {
	return int(min(segment.MaxSlabRows, o.relation.Options.MaxSegmentRows()/2))
}

func (o *output) newBatch() *vector.Batch { return vector.NewBatch(o.arena, o.relation.Types()) }

// guard runs a step unless the output has failed, and fails it if the step does.
func (o *output) guard(step func() error) {
	var err error
	defer func() {
		if err != nil {
			o.fail(err)
		}
	}()
	defer sqlerr.Recover(&err)
	if o.ctx.Err() == nil {
		err = step()
	}
}

// submit waits for an encoder to be free. Its error may be that of an earlier slab.
func (o *output) submit(job slabJob) error {
	job.encoded = make(chan *segment.EncodedSlab, 1)
	o.queue <- &job
	encoder := <-o.encoders
	go func() {
		var slab *segment.EncodedSlab
		select {
		case slab = <-o.blank:
		default:
			slab = new(segment.EncodedSlab)
		}
		o.guard(func() error {
			rows := job.rows(encoder.scratch)
			encoder.EncodeOver(slab, rows)
			if o.to.space.ID != 0 {
				o.shrinkage.Store(max(unshrunk, unshrunk*int64(copiedBytes(rows, 0, rows.Len))/slabCost(slab, o.layout)))
			}
			job.done()
			return nil
		})
		o.encoders <- encoder
		job.encoded <- slab
	}()
	return context.Cause(o.ctx)
}

func (o *output) writeAll() {
	defer close(o.written)
	for job := range o.queue {
		slab := <-job.encoded
		o.guard(func() error { return o.write(job, slab) })
	}
	o.guard(o.endGroups)
	for _, w := range []*groupWriter{o.full, o.open} {
		if w != nil {
			w.close()
		}
	}
	_ = o.syncs.Wait() // Their errors went to fail.
}

func (o *output) write(job *slabJob, slab *segment.EncodedSlab) (err error) {
	switch {
	case o.open == nil:
	case job.startsGroup || o.open.degraded():
		err = o.endGroups()
	case o.open.isFull(slab):
		if err = o.end(&o.full); err == nil {
			o.full, o.open = o.open, nil
		}
	}
	if err != nil {
		return err
	}
	if o.open == nil {
		o.open = o.newGroup(job.bucket)
	}
	if err := o.open.add(slab); err != nil || o.open.isSmall() {
		return err
	}
	return o.end(&o.full)
}

func (o *output) endGroups() error {
	if o.full != nil && o.open != nil && o.full.hasRoomFor(o.open) {
		o.full.absorb(o.open)
		o.open = nil
	}
	if err := o.end(&o.full); err != nil {
		return err
	}
	return o.end(&o.open)
}

// end takes a group, if there is one, and makes it durable in the background.
func (o *output) end(place **groupWriter) error {
	w := *place
	if w == nil {
		return nil
	}
	weight := min(w.memoryBytes(), o.endingBytes)
	if err := o.ending.Acquire(o.ctx, weight); err != nil {
		return err
	}
	*place, o.groups = nil, append(o.groups, w.group)
	o.syncs.Go(func() error {
		defer o.ending.Release(weight)
		defer w.close()
		o.guard(w.finish)
		return nil
	})
	return nil
}

// recycle offers the memory of a slab that has been written.
func (o *output) recycle(slab *segment.EncodedSlab) {
	select {
	case o.blank <- slab:
	default:
	}
}

func (o *output) stop() {
	if !o.stopped {
		o.stopped = true
		close(o.queue)
		<-o.written
	}
}

func (o *output) finish() ([]*catalog.Group, error) {
	o.stop()
	o.reinforce()
	if err := context.Cause(o.ctx); err != nil {
		return nil, err
	}
	if o.to.scratch {
		return o.groups, nil
	}
	return o.txn.indexed(o.ctx, o.layout, o.groups)
}

// reinforce moves what was written early off the nodes that have failed since.
func (o *output) reinforce() {
	var moves errgroup.Group
	moves.SetLimit(o.workers)
	for _, group := range o.groups {
		moves.Go(func() error {
			o.guard(func() error {
				group.Segments = o.txn.store.groups.disks.Reinforce(o.ctx, group.Stored(), o.to.placer).Segments
				return nil
			})
			return nil
		})
	}
	_ = moves.Wait() // Their errors went to fail.
}

func (o *output) close() {
	o.fail(errEnded)
	o.stop()
	o.arena.Close()
	o.to.placer.Close()
	o.txn.store.outputs.Add(-1)
}

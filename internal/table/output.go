package table

import (
	"context"
	"errors"
	"runtime"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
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

	workers      int
	segmentBytes int64
	slabLimit    int

	encoders chan *slabEncoder
	queue    chan *slabJob
	// blank holds slabs that have been written, whose memory can be used again.
	blank   chan *segment.EncodedSlab
	written chan struct{}
	stopped bool

	// These belong to the goroutine that writes.
	open   *groupWriter
	groups []*catalog.Group
	syncs  errgroup.Group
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

// groupWriter is a group in the making. At width 1 it is one segment, with no parity.
type groupWriter struct {
	*segment.Writer
	file  foundation.File
	group *catalog.Group
}

// newTableOutput returns an output that follows the table's segment_size.
func (t *Txn) newTableOutput(ctx context.Context, l layout) *output {
	segmentBytes := l.relation.Options.MaxSegmentBytes()
	return t.newOutput(ctx, l, segmentBytes, int(min(maxSlabBytes, segmentBytes/4)))
}

func (t *Txn) newOutput(ctx context.Context, l layout, segmentBytes int64, slabLimit int) *output {
	t.store.outputs.Add(1)
	o := &output{layout: l, txn: t, segmentBytes: segmentBytes, slabLimit: slabLimit, arena: t.store.pool.NewArena(), written: make(chan struct{})}
	o.ctx, o.fail = context.WithCancelCause(ctx)
	o.workers = max(1, min(runtime.GOMAXPROCS(0), int(o.budget()/encodingShare)/o.slabBytes()))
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

// slabBytes is the most that the next slab may take as vectors.
func (o *output) slabBytes() int { return max(1, min(o.slabLimit, int(o.budget()/slabShare))) }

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
			encoder.EncodeOver(slab, job.rows(encoder.scratch))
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
		o.blank <- slab
	}
	o.endGroup()
	_ = o.syncs.Wait() // Their errors went to fail.
}

func (o *output) write(job *slabJob, slab *segment.EncodedSlab) error {
	if o.open != nil && (job.startsGroup || o.open.SizeWith(slab) > o.segmentBytes && o.open.Size() >= o.relation.Options.FullSegmentBytes()) {
		o.endGroup()
	}
	if o.open == nil {
		store, id := o.txn.store, o.txn.newFile(foundation.Segment)
		file, err := store.node.Create(o.ctx, id)
		if err != nil {
			return err
		}
		group := &catalog.Group{Bucket: job.bucket, Segments: []catalog.Segment{{File: id, Node: store.node.Name()}}}
		o.open = &groupWriter{segment.NewWriter(file, store.files.identity(id), o.columns), file, group}
		o.groups = append(o.groups, group)
	}
	o.open.group.Segments[0].Rows += int64(slab.Rows())
	return o.open.Add(slab)
}

func (o *output) endGroup() {
	w := o.open
	if o.open = nil; w == nil {
		return
	}
	o.syncs.Go(func() error {
		o.guard(func() error {
			err := w.Finish()
			w.group.Segments[0].Bytes = w.Size()
			return errors.Join(err, w.file.Sync())
		})
		if err := w.file.Close(); err != nil {
			o.fail(err)
		}
		return nil
	})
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
	if err := context.Cause(o.ctx); err != nil {
		return nil, err
	}
	return o.groups, nil
}

func (o *output) close() {
	o.fail(errEnded)
	o.stop()
	o.arena.Close()
	o.txn.store.outputs.Add(-1)
}

package aggregate

import (
	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// minRunGroups is the number of groups below which their states stay in the cache anyway.
const minRunGroups = 1 << 14

// runFolder groups a sorted key by its runs. A run inside a batch is a whole group, and leaves at
// once. The first and last may go on in other batches, so they are merged into the store.
type runFolder struct {
	encoder *keyEncoder
	share   share
	feeds   []feed
	emitter *emitter

	runs          states
	groups, edges assignment
	starts        vector.Mask
	firstRows     []uint32
	flat, keys    *vector.Vector
	partials      *vector.Batch
}

func newRunFolder(g *grouping, w *exec.Worker, encoder *keyEncoder, s share, feeds []feed, out exec.Sink) *runFolder {
	return &runFolder{
		encoder: encoder, share: s, feeds: feeds, emitter: g.newEmitter(w, out),
		runs: newStates(w.Arena, g.folds), flat: w.Vector(), keys: w.Vector(), partials: w.Batch(len(g.folds)),
	}
}

func (r *runFolder) consume(b *vector.Batch) {
	key := r.encoder.encode(b)[0].Flat(r.flat)
	r.starts = r.starts.None(b.Len)
	if !kernel.Boundaries(r.starts, key.Words) {
		panic("a column that was planned as sorted is not")
	}
	kernel.ExpandRuns32(r.groups.start(b.Len), firstNumbers, r.starts)
	r.starts.Set(0)
	count := r.starts.Count()
	r.groups.listIfFew(0, uint32(count-1))
	r.runs.reset()
	r.runs.grow(count)
	r.runs.feed(&r.groups, b, r.feeds)

	r.firstRows = memory.Resize(nil, r.firstRows, count)
	kernel.MaskRows(r.firstRows, r.starts)
	edges := []uint32{0, uint32(count - 1)}[:min(count, 2)]
	r.keys.Gather(key, []uint32{0, r.firstRows[count-1]}[:len(edges)])
	r.runs.read(r.partials, edges)
	r.share.assign([]*vector.Vector{r.keys}, len(edges), &r.edges).merge(&r.edges, r.partials.Columns)
	if count > 2 {
		r.keys.Gather(key, r.firstRows[1:count-1])
		r.emitter.emit([]*vector.Vector{r.keys}, r.runs, firstNumbers[1:count-1])
	}
}

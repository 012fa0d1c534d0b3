package aggregate

import (
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// grouping is the groups of one list of keys, across all workers.
type grouping struct {
	query *exec.Query
	arena *memory.Arena
	keys  *keyFormat
	// folds ends with an AnyRow for each key that is not plain, which keeps a value for it.
	folds   []Fold
	visible int
	store   store
	// byRuns says that the one key is sorted, and has enough values to profit from that.
	byRuns bool
}

// store numbers groups and holds their states.
type store interface {
	// share returns a worker's part of the store, the same in every phase.
	share(worker int) share
	// emit merges the shares and returns the groups.
	emit(out exec.Sink)
}

type share interface {
	// assign puts n rows into groups by their stored keys, and returns the states of those groups.
	// It may change the keys' slice, but not its vectors.
	assign(keys []*vector.Vector, n int, to *assignment) states
}

// feed says which column of a batch a fold takes.
type feed struct{ fold, column int }

func newGrouping(q *exec.Query, arena *memory.Arena, a *Aggregate) *grouping {
	g := &grouping{query: q, arena: arena, keys: newKeyFormat(arena, a), folds: slices.Clone(a.Folds), visible: len(a.Folds)}
	for _, k := range a.Keys {
		if !k.Type.Plain() {
			g.folds = append(g.folds, Fold{Func: function.AnyRow, Arg: k, Result: k.Type})
		}
	}
	if len(a.Keys) == 0 { // The one group may have no rows.
		for i := range g.folds {
			g.folds[i].Arg.Nullable = true
		}
	}
	g.byRuns = len(a.Keys) == 1 && a.Keys[0].Sorted && len(g.folds) == g.visible && a.Groups >= minRunGroups &&
		!slices.ContainsFunc(a.Folds, func(f Fold) bool { return f.Distinct })
	if !g.byRuns && fitsDirectly(g, a.Rows) {
		g.store = newDirect(g)
	} else {
		g.store = newHashed(g, a.Groups)
	}
	return g
}

// open returns a consumer that finds the keys at the given columns, and feeds some of the folds.
// Groups that are complete early go to out, unless that is nil.
func (g *grouping) open(w *exec.Worker, keyColumns []int, feeds []feed, out exec.Sink) exec.Consumer {
	feeds = slices.Clone(feeds)
	fold := g.visible
	for i, k := range g.keys.operands {
		if !k.Type.Plain() {
			feeds = append(feeds, feed{fold, keyColumns[i]})
			fold++
		}
	}
	encoder, share := g.keys.newEncoder(w, keyColumns), g.store.share(w.ID)
	if g.byRuns && out != nil {
		return newRunFolder(g, w, encoder, share, feeds, out).consume
	}
	var groups assignment
	return func(b *vector.Batch) {
		share.assign(encoder.encode(b), b.Len, &groups).feed(&groups, b, feeds)
	}
}

func (g *grouping) emit(out exec.Sink) { g.store.emit(out) }

// emitter turns one worker's finished groups into result rows.
type emitter struct {
	grouping *grouping
	push     exec.Consumer

	keyScratch, partials, results *vector.Batch
	row                           vector.Batch
}

func (g *grouping) newEmitter(w *exec.Worker, out exec.Sink) *emitter {
	keys := len(g.keys.operands)
	return &emitter{
		grouping: g, push: out(w), keyScratch: w.Batch(2 * keys), partials: w.Batch(len(g.folds)), results: w.Batch(len(g.folds)),
		row: vector.Batch{Columns: make([]*vector.Vector, keys+g.visible)},
	}
}

// emit pushes up to a batch of groups, given their stored keys and their numbers in s.
func (e *emitter) emit(keys []*vector.Vector, s states, groups []uint32) {
	g := e.grouping
	g.keys.decode(e.row.Columns, keys, e.keyScratch.Columns)
	s.read(e.partials, groups)
	for i := range g.visible {
		e.row.Columns[len(g.keys.operands)+i] = finish(&g.folds[i], e.partials.Columns[i], e.results.Columns[i])
	}
	fold := g.visible
	for i, k := range g.keys.operands {
		if !k.Type.Plain() {
			e.row.Columns[i] = e.partials.Columns[fold]
			fold++
		}
	}
	e.row.Len = len(groups)
	e.push(&e.row)
}

// firstNumbers is 0, 1, 2, ... for a batch. Nothing writes to it.
var firstNumbers = sequence[uint32](vector.BatchRows)

// numbersFrom returns [from, to), at most a batch of them, in buf's memory.
func numbersFrom(buf []uint32, from, to int) []uint32 {
	buf = memory.Resize(nil, buf, to-from)
	for i := range buf {
		buf[i] = uint32(from + i)
	}
	return buf
}

package aggregate

import (
	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// directBytesPerRow is how much state may be cleared and read back, for each expected row,
	// in less time than hashing the row takes.
	directBytesPerRow = 48
	// cheapDirectBytes of state cost next to nothing, however few the rows.
	cheapDirectBytes = 64 << 10
	// directPoolShare is the part of the memory budget, as a divisor, that estimates may commit.
	directPoolShare = 8
)

// fitsDirectly reports whether every possible key can have its own state on each worker.
func fitsDirectly(g *grouping, rows float64) bool {
	span := g.keys.packing.Span()
	if len(g.keys.loose) > 0 || span > 1<<31 {
		return false
	}
	const presenceBytes, stateBytes = 0.25, 8
	bytes := float64(span) * (presenceBytes + stateBytes*float64(len(g.folds)))
	total := bytes * float64(g.query.Workers)
	return bytes <= cheapDirectBytes || total <= min(rows*directBytesPerRow, float64(g.query.Pool.Limit()/directPoolShare))
}

// direct numbers groups by their packed key.
type direct struct {
	*grouping
	span   int
	shares []*directShare
}

type directShare struct {
	*direct
	states  states
	present vector.Mask
}

func newDirect(g *grouping) *direct {
	return &direct{grouping: g, span: g.keys.packing.Span(), shares: make([]*directShare, g.query.Workers)}
}

func (d *direct) share(worker int) share {
	if d.shares[worker] == nil {
		s := &directShare{direct: d, states: newStates(d.arena, d.folds), present: memory.Make[uint64](d.arena, vector.MaskWords(d.span))}
		s.states.grow(d.span)
		d.shares[worker] = s
	}
	return d.shares[worker]
}

func (s *directShare) assign(keys []*vector.Vector, n int, to *assignment) states {
	numbers := to.start(n)
	clear(numbers)
	var least, greatest int64
	if s.span > 1 {
		kernel.AddKey(numbers, keys[0].Words, 0, 1)
		if least, greatest = kernel.MinMax(keys[0].Words); least < 0 || greatest >= int64(s.span) {
			panic("a key lies outside its planned bounds")
		}
	}
	to.scattered = greatest-least > scatteredGroups
	to.listIfFew(uint32(least), uint32(greatest))
	to.mark(s.present)
	return s.states
}

func (d *direct) emit(out exec.Sink) {
	if len(d.keys.operands) == 0 {
		d.share(0)
		d.shares[0].present.Set(0)
	}
	var shares []*directShare
	for _, s := range d.shares {
		if s != nil {
			shares = append(shares, s)
		}
	}
	if shares == nil {
		return
	}
	d.query.Ranges(d.span, func(w *exec.Worker) func(from, to int) {
		m := &directMerger{
			emitter: d.newEmitter(w, out), shares: shares, merged: newStates(w.Arena, d.folds),
			partials: w.Batch(len(d.folds)), key: w.Vector(),
		}
		w.AfterMorsel(m.flush)
		return m.add
	})
}

// directMerger gathers the groups that are present into batches, and sums their shares.
type directMerger struct {
	emitter *emitter
	shares  []*directShare
	groups  []uint32

	present  vector.Mask
	merged   states
	partials *vector.Batch
	key      *vector.Vector
}

func (m *directMerger) add(from, to int) {
	m.present = m.present.None(to - from)
	for _, s := range m.shares {
		m.present.Or(s.present[from>>6 : vector.MaskWords(to)])
	}
	count := m.present.Count()
	if len(m.groups)+count > vector.BatchRows {
		m.flush()
	}
	start := len(m.groups)
	m.groups = memory.Resize(nil, m.groups, start+count)
	kernel.MaskRows(m.groups[start:], m.present)
	for i := start; i < len(m.groups); i++ {
		m.groups[i] += uint32(from)
	}
}

func (m *directMerger) flush() {
	groups := m.groups
	if m.groups = m.groups[:0]; len(groups) == 0 {
		return
	}
	m.key.ResetRaw(types.Int8, len(groups))
	for i, group := range groups {
		m.key.Words[i] = int64(group)
	}
	keys := []*vector.Vector{m.key}
	if len(m.shares) == 1 {
		m.emitter.emit(keys, m.shares[0].states, groups)
		return
	}
	inOrder := assignment{numbers: firstNumbers[:len(groups)]}
	m.merged.reset()
	m.merged.grow(len(groups))
	for _, s := range m.shares {
		s.states.read(m.partials, groups)
		m.merged.merge(&inOrder, m.partials.Columns)
	}
	m.emitter.emit(keys, m.merged, inOrder.numbers)
}

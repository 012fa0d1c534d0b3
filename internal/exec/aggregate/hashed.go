package aggregate

import (
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// These sizes are variables so that tests can reach every path with few rows.
var (
	// shareGroups is the most groups in a worker's table, which then stays in the last cache.
	shareGroups = 1<<18 - vector.BatchRows
	// A table that fills with fewer than minRowsPerGroup rows for each group does not repay its
	// lookups. The next skippedTables then take each row as a group, skippedGroups at a time.
	skippedTables = 64
	skippedGroups = 1 << 15
	// mergeGroups is the size at which a merge's table still fits the second-level cache.
	mergeGroups = 1 << 14
	// looseGroups is how many groups a worker's pieces may hold, however often each is repeated.
	looseGroups = 1 << 21
)

const (
	minRowsPerGroup = 1.25
	// partitions are told apart by the low bits of the hash, which tables do not use.
	partitions = 256
	// Pieces are merged early once they hold each group maxRepeats times, so that memory grows
	// with the groups and not with the rows.
	maxRepeats = 4
)

// hashed numbers groups through a hash table on each worker.
type hashed struct {
	*grouping
	expected int
	shares   []*hashedShare
}

type hashedShare struct {
	*hashed
	table  *keytable.Table
	memo   keytable.Memo
	states states
	// rows counts those since the table was last emptied.
	rows, skipping int
	pieces         []*piece
	// held counts the groups of the pieces, whose repeats are next measured at measureAt.
	held, measureAt int
	// merging is where dropRepeats works.
	merging *hashedShare
}

// piece is the groups that were taken out of a table, in the order of their partitions.
type piece struct {
	keys, partials *vector.Batch
	// hashes is nil if they are cheaper to compute again.
	hashes []int64
	starts [partitions + 1]int32
}

func newHashed(g *grouping, groups float64) *hashed {
	h := &hashed{grouping: g, shares: make([]*hashedShare, g.query.Workers)}
	if !g.byRuns {
		// An estimate that is too high costs more than growing does.
		h.expected = int(min(groups, float64(shareGroups)) / 4)
	}
	return h
}

func (h *hashed) newShare(groups int) *hashedShare {
	return &hashedShare{hashed: h, table: keytable.New(h.arena, h.keys.stored, groups), states: newStates(h.arena, h.folds)}
}

func (h *hashed) share(worker int) share {
	if h.shares[worker] == nil {
		s := h.newShare(h.expected)
		if len(h.keys.packed) > 0 && len(h.keys.loose) > 0 {
			s.memo.FirstSpan = h.keys.packing.Span()
		}
		h.shares[worker] = s
	}
	return h.shares[worker]
}

func (s *hashedShare) assign(keys []*vector.Vector, n int, to *assignment) states {
	switch groups := s.table.Len(); {
	case s.skipping > 0 && groups >= skippedGroups:
		s.skipping--
		s.cut()
		s.dropRepeats()
	case groups >= shareGroups:
		if float64(s.rows) < minRowsPerGroup*float64(groups) {
			s.skipping = skippedTables
		}
		s.cut()
		s.dropRepeats()
	}
	s.rows += n
	if s.skipping > 0 {
		s.table.Append(keys, to.start(n))
	} else {
		s.memo.Insert(s.table, keys, to.start(n))
		to.listIfFew(0, uint32(s.table.Len()-1))
		to.scattered = s.table.Len() > scatteredGroups
	}
	s.states.grow(s.table.Len())
	return s.states
}

// cut moves the table's groups to a piece.
func (s *hashedShare) cut() {
	keys := s.table.Detach()
	p := &piece{keys: vector.NewBatch(s.arena, s.keys.stored), partials: vector.NewBatch(s.arena, make([]types.Type, len(s.folds)))}
	hashes, order := memory.Raw[int64](s.arena, keys.Len), memory.Raw[uint32](s.arena, keys.Len)
	var hasher key.Hasher
	part := vector.NewBatch(nil, s.keys.stored)
	for from := 0; from < keys.Len; from += vector.BatchRows {
		part.Slice(keys, from, min(from+vector.BatchRows, keys.Len))
		copy(hashes[from:], hasher.Hash(part.Columns))
	}
	p.sort(order, hashes)
	if s.keys.hasStrings {
		p.hashes = memory.Raw[int64](s.arena, keys.Len)
		kernel.Gather64(p.hashes, hashes, order)
	}
	p.keys.Gather(keys, order)
	for _, v := range keys.Columns { // The piece goes on using the strings' bytes.
		memory.Free(s.arena, v.Words)
		memory.Free(s.arena, v.Nulls)
	}
	s.states.save(p.partials, order)
	memory.Free(s.arena, hashes)
	memory.Free(s.arena, order)

	s.pieces, s.rows, s.held = append(s.pieces, p), 0, s.held+p.keys.Len
	s.states.reset()
	s.memo.Forget()
}

// dropRepeats merges the pieces, if their first partition shows that far fewer groups would be left.
func (s *hashedShare) dropRepeats() {
	if s.held < max(s.measureAt, looseGroups) {
		return
	}
	if s.merging == nil {
		s.merging = s.newShare(0)
	}
	merged := s.merging
	m := s.newMerger(merged.table, merged.states)
	if repeats := m.addPartitions(s.pieces, 0, 1); repeats >= maxRepeats*m.table.Len() {
		for partition := 1; partition < partitions; partition++ {
			if s.query.Check(); m.table.Len() >= mergeGroups {
				merged.cut()
			}
			m.addPartitions(s.pieces, partition, partition+1)
		}
		merged.cut()
		for _, p := range s.pieces {
			p.release(s.arena)
		}
		s.pieces, s.held, merged.pieces, merged.held = merged.pieces, merged.held, nil, 0
	}
	m.table.Reset()
	m.states.reset()
	s.measureAt = s.held + s.held/2
}

func (p *piece) release(arena *memory.Arena) {
	for _, v := range p.keys.Columns {
		memory.Free(arena, v.Data)
	}
	p.keys.Release()
	p.partials.Release()
	memory.Free(arena, p.hashes)
}

// sort lists the groups by partition.
func (p *piece) sort(order []uint32, hashes []int64) {
	var next [partitions]int32
	for _, hash := range hashes {
		next[uint8(hash)]++
	}
	for i, count := range next {
		next[i], p.starts[i+1] = p.starts[i], p.starts[i]+count
	}
	for group, hash := range hashes {
		order[next[uint8(hash)]] = uint32(group)
		next[uint8(hash)]++
	}
}

func (h *hashed) emit(out exec.Sink) {
	shares := slices.DeleteFunc(h.shares, func(s *hashedShare) bool { return s == nil })
	if len(shares) == 0 {
		return
	}
	groups, wasCut := 0, false
	for _, s := range shares {
		groups, wasCut = groups+s.table.Len(), wasCut || s.pieces != nil
	}
	if !wasCut && (len(shares) == 1 || groups <= mergeGroups) {
		h.emitWhole(shares, out)
		return
	}
	h.query.Each(len(shares), groups, func(i int) { shares[i].cut() })
	var pieces []*piece
	groups = 0
	for _, s := range shares {
		for _, p := range s.pieces {
			pieces, groups = append(pieces, p), groups+p.keys.Len
		}
	}
	merges := min(1<<bits.Len(uint(max(groups/mergeGroups, h.query.Workers))), partitions)
	width := partitions / merges
	h.query.Parallel(merges, func(w *exec.Worker) func(int) {
		m := h.newMerger(keytable.New(w.Arena, h.keys.stored, groups/merges), newStates(w.Arena, h.folds))
		emit := h.tableEmitter(w, m, out)
		return func(merge int) {
			m.table.Reset()
			m.states.reset()
			m.addPartitions(pieces, merge*width, (merge+1)*width)
			for from := 0; from < m.table.Len(); from += vector.BatchRows {
				w.Check()
				emit(from, min(from+vector.BatchRows, m.table.Len()))
			}
		}
	})
}

// emitWhole merges a few groups into the first share's table.
func (h *hashed) emitWhole(shares []*hashedShare, out exec.Sink) {
	m := h.newMerger(shares[0].table, shares[0].states)
	for _, s := range shares[1:] {
		p := &piece{keys: s.table.Keys(), partials: vector.NewBatch(h.arena, make([]types.Type, len(h.folds)))}
		s.states.read(p.partials, sequence[uint32](p.keys.Len))
		m.add(p, 0, p.keys.Len)
	}
	h.query.Ranges(m.table.Len(), func(w *exec.Worker) func(from, to int) { return h.tableEmitter(w, m, out) })
}

// tableEmitter returns a function that pushes up to a batch of a merger's groups.
func (h *hashed) tableEmitter(w *exec.Worker, m *merger, out exec.Sink) func(from, to int) {
	e, keys := h.newEmitter(w, out), w.Batch(len(h.keys.stored))
	var groups []uint32
	return func(from, to int) {
		keys.Slice(m.table.Keys(), from, to)
		groups = numbersFrom(groups, from, to)
		e.emit(keys.Columns, m.states, groups)
	}
}

// merger combines the groups of pieces.
type merger struct {
	table  *keytable.Table
	states states

	prober         keytable.Prober
	groups         assignment
	keys, partials *vector.Batch
}

func (h *hashed) newMerger(table *keytable.Table, s states) *merger {
	return &merger{table: table, states: s, keys: vector.NewBatch(nil, h.keys.stored), partials: vector.NewBatch(nil, make([]types.Type, len(h.folds)))}
}

// addPartitions takes partitions [from, to) of some pieces, and returns how many groups those held.
func (m *merger) addPartitions(pieces []*piece, from, to int) (groups int) {
	for _, p := range pieces {
		m.add(p, int(p.starts[from]), int(p.starts[to]))
		groups += int(p.starts[to] - p.starts[from])
	}
	return groups
}

func (m *merger) add(p *piece, from, end int) {
	for ; from < end; from += vector.BatchRows {
		to := min(from+vector.BatchRows, end)
		m.keys.Slice(p.keys, from, to)
		m.partials.Slice(p.partials, from, to)
		if numbers := m.groups.start(to - from); p.hashes != nil {
			m.prober.InsertHashed(m.table, m.keys.Columns, p.hashes[from:to], numbers)
		} else {
			m.prober.Insert(m.table, m.keys.Columns, numbers)
		}
		m.states.grow(m.table.Len())
		m.states.merge(&m.groups, m.partials.Columns)
	}
}

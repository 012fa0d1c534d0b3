package keytable

import (
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// maxMemoEntries keeps a memo within reach of the second-level cache.
	maxMemoEntries = 1 << 19
	// memoEntriesPerRow is how many entries may be cleared for each row that has used them.
	memoEntriesPerRow = 64
)

// Memo is a Prober for one table that remembers the number of each combination of dictionary
// codes, so that a string is hashed once for each dictionary rather than once for each row.
type Memo struct {
	// FirstSpan, if not zero, promises that the first key is an integer from zero to below it,
	// and never NULL. It then counts as a code too.
	FirstSpan int

	prober Prober
	// numbers holds, for the dictionaries in dicts, each combination's number or unseen.
	numbers []uint32
	dicts   []uint64
	rows    int

	codes, missing, found []uint32
	mask                  vector.Mask
	scratch               [][2]vector.Vector
	flat                  []*vector.Vector
}

const unseen = Absent - 1

// Forget must follow a Reset of the table.
func (m *Memo) Forget() { m.numbers = m.numbers[:0] }

// Insert is Prober.Insert for keys that need not be flat.
func (m *Memo) Insert(t *Table, keys []*vector.Vector, numbers []uint32) {
	m.resolve(t, keys, numbers, m.prober.Insert)
}

// Find is Prober.Find for keys that need not be flat.
func (m *Memo) Find(t *Table, keys []*vector.Vector, numbers []uint32) {
	m.resolve(t, keys, numbers, m.prober.Find)
}

func (m *Memo) resolve(t *Table, keys []*vector.Vector, numbers []uint32, probe func(*Table, []*vector.Vector, []uint32)) {
	if m.scratch == nil {
		m.scratch, m.flat, m.dicts = make([][2]vector.Vector, len(keys)), make([]*vector.Vector, len(keys)), make([]uint64, len(keys))
	}
	if !m.prepare(keys) {
		for i, v := range keys {
			m.flat[i] = v.Flat(&m.scratch[i][0])
		}
		probe(t, m.flat, numbers)
		return
	}
	m.combine(keys)
	kernel.Gather32(numbers, m.numbers, m.codes)
	m.mask = m.mask.None(len(numbers))
	kernel.MatchCodes(m.mask, numbers, unseen)
	if !m.mask.Any() {
		return
	}
	// Probe one row of each new combination.
	m.missing = m.missing[:0]
	for row := range m.mask.Rows() {
		if number := &m.numbers[m.codes[row]]; *number == unseen {
			*number = Absent
			m.missing = append(m.missing, uint32(row))
		}
	}
	for i, v := range keys {
		m.scratch[i][1].Gather(v, m.missing)
		m.flat[i] = m.scratch[i][1].Flat(&m.scratch[i][0])
	}
	m.found = memory.Resize(nil, m.found, len(m.missing))
	probe(t, m.flat, m.found)
	for i, row := range m.missing {
		m.numbers[m.codes[row]] = m.found[i]
	}
	kernel.Gather32(numbers, m.numbers, m.codes)
}

// span is how many codes key i has, NULL included, or zero if it has none.
func (m *Memo) span(i int, v *vector.Vector) int {
	switch {
	case i == 0 && m.FirstSpan > 0:
		return m.FirstSpan
	case v.Dict != nil && v.Dict.ID != 0:
		return v.Dict.Len + 1
	}
	return 0
}

// prepare reports whether the memo serves these keys, and starts it afresh for new dictionaries.
func (m *Memo) prepare(keys []*vector.Vector) bool {
	size := 1
	for i, v := range keys {
		span := m.span(i, v)
		if span == 0 || span > maxMemoEntries/size {
			return false
		}
		size *= span
		if v.Dict != nil && v.Dict.ID != m.dicts[i] {
			m.dicts[i], m.numbers, m.rows = v.Dict.ID, m.numbers[:0], 0
		}
	}
	if len(m.numbers) == 0 {
		if m.rows += keys[0].Len; m.rows*memoEntriesPerRow < size {
			return false
		}
		m.numbers = slices.Grow(m.numbers, size)[:size]
		memory.Fill(m.numbers, unseen)
	}
	return true
}

// combine writes each row's combination to m.codes.
func (m *Memo) combine(keys []*vector.Vector) {
	m.codes = memory.Resize(nil, m.codes, keys[0].Len)
	clear(m.codes)
	stride := uint32(1)
	for i, v := range keys {
		if i == 0 && m.FirstSpan > 0 {
			kernel.AddKey(m.codes, v.Words, 0, 1)
		} else {
			kernel.AddKey32(m.codes, v.Codes, stride)
			for row := range v.Nulls.Rows() {
				m.codes[row] += (uint32(v.Dict.Len) - v.Codes[row]) * stride
			}
		}
		stride *= uint32(m.span(i, v))
	}
}

package join

import (
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// lookup is one worker's side of an index.
type lookup struct {
	join  *Join
	index *index

	// found is the probe rows whose key is in the index, and slots has a slot for each of them.
	found vector.Mask
	slots []uint32

	keys    []*vector.Vector
	scratch []vector.Vector
	packed  vector.Vector
	memo    keytable.Memo
	numbers []uint32
	kept    []int64
	absent  vector.Mask
}

func newLookup(j *Join, ix *index) lookup {
	return lookup{join: j, index: ix, keys: make([]*vector.Vector, len(j.Probe.Keys)), scratch: make([]vector.Vector, len(j.Probe.Keys))}
}

// find sets found for a batch and, if the index lists rows, slots.
func (l *lookup) find(b *vector.Batch) {
	ix := l.index
	if l.slots = l.slots[:0]; ix.set == nil && ix.table == nil {
		l.found = l.found.None(b.Len)
		return
	}
	l.found = l.found.All(b.Len)
	keys := l.probeKeys(b)
	if ix.table != nil {
		l.numbers, l.absent = memory.Resize(nil, l.numbers, b.Len), l.absent.None(b.Len)
		l.memo.Find(ix.table, keys, l.numbers)
		kernel.MatchCodes(l.absent, l.numbers, keytable.Absent)
		l.found.AndNot(l.absent)
		l.slots = memory.Resize(nil, l.slots, l.found.Count())
		kernel.Compress32(l.slots, l.numbers, l.found)
		return
	}
	words := keys[0].Words
	kernel.FilterSet(l.found, words, ix.base, ix.set)
	if ix.rows == nil {
		return
	}
	count := l.found.Count()
	if count < b.Len {
		l.kept = memory.Resize(nil, l.kept, count)
		kernel.Compress64(l.kept, words, l.found)
		words = l.kept
	}
	l.slots = memory.Resize(nil, l.slots, count)
	ix.slotsInSet(l.slots, words)
}

// probeKeys returns the batch's keys in the index's form, and clears the rows that cannot match.
func (l *lookup) probeKeys(b *vector.Batch) []*vector.Vector {
	ix := l.index
	for i, column := range l.join.Probe.Keys {
		v := b.Columns[column]
		if ix.bounds != nil || !v.Type.Plain() {
			v = key.Of(v, &l.scratch[i])
		}
		if l.keys[i] = v; ix.bounds != nil || !l.join.NullsMatch[i] {
			l.found.AndNot(v.Nulls)
		}
	}
	if ix.packing == nil {
		return l.keys
	}
	for i, bounds := range ix.bounds {
		kernel.FilterRange(l.found, l.keys[i].Words, bounds.Lo, bounds.Hi)
	}
	ix.packing.Pack(&l.packed, l.keys, b.Len)
	return []*vector.Vector{&l.packed}
}

// Package keytable numbers distinct keys from zero. Aggregates use the numbers as groups, and
// joins as lists of rows.
package keytable

import (
	"math"
	"math/bits"
	"unsafe"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// Absent is the number of a key that is not in the table.
	Absent = math.MaxUint32

	// Up to sparseSlots, a table is kept a quarter full rather than half: it fits the cache
	// anyway, and collisions cost mispredicted branches.
	sparseSlots = 1 << 16
	// prefetchSlots is the size from which a table outgrows the second-level cache.
	prefetchSlots = 1 << 16
	// prefetchRows is how many rows are prefetched at a time, so that none is evicted unused.
	prefetchRows = 256
	maxSlots     = 1 << 32
)

// Table is an open-addressing hash table over keys of plain types, in which NULL equals NULL.
//
// A slot is the high half of a key's hash, then its number plus one. The top bits of the hash
// choose the slot, so growing reads no keys and writes in order. Probing compares only hashes;
// the keys, stored by column, are then checked for the whole batch at once.
type Table struct {
	arena *memory.Arena
	slots []uint64
	keys  *vector.Batch
}

// New returns a table with room for about the given number of keys.
func New(arena *memory.Arena, columns []types.Type, keys int) *Table {
	t := &Table{arena: arena, keys: vector.NewBatch(arena, columns)}
	t.reserve(keys)
	return t
}

// Len is the number of keys.
func (t *Table) Len() int { return t.keys.Len }

// Keys returns the keys in the order of their numbers.
func (t *Table) Keys() *vector.Batch { return t.keys }

// Reset empties the table.
func (t *Table) Reset() {
	clear(t.slots)
	t.keys.Reset()
}

// Detach empties the table, and gives its keys to the caller.
func (t *Table) Detach() *vector.Batch {
	keys := t.keys
	t.keys = &vector.Batch{Columns: make([]*vector.Vector, len(keys.Columns))}
	for i, v := range keys.Columns {
		t.keys.Columns[i] = &vector.Vector{Type: v.Type, Arena: t.arena}
	}
	clear(t.slots)
	return keys
}

// Append numbers every row as a new key, without looking for it or making it possible to find.
func (t *Table) Append(keys []*vector.Vector, numbers []uint32) {
	for i := range numbers {
		numbers[i] = uint32(t.Len() + i)
	}
	t.keys.Append(&vector.Batch{Columns: keys, Len: len(numbers)})
}

func (t *Table) reserve(keys int) {
	size := 1 << bits.Len(uint(max(2*keys, 16)-1))
	if size < sparseSlots {
		size *= 2
	}
	if size <= len(t.slots) {
		return
	}
	if size > maxSlots {
		panic(sqlerr.New(sqlerr.ProgramLimitExceeded, "a hash table has more than 2^31 keys"))
	}
	old := t.slots
	t.slots = memory.Make[uint64](t.arena, size)
	shift, mask := t.shift(), uint64(size-1)
	for _, slot := range old {
		if slot != 0 {
			at := slot >> shift
			for t.slots[at] != 0 {
				at = (at + 1) & mask
			}
			t.slots[at] = slot
		}
	}
	memory.Free(t.arena, old)
}

func (t *Table) shift() uint { return uint(bits.LeadingZeros64(uint64(len(t.slots)))+1) & 63 }

// Prober is one goroutine's scratch space for using tables.
type Prober struct {
	hasher         key.Hasher
	at, fresh      []uint32
	same, nulls    vector.Mask
	gathered, keys vector.Vector
}

// Insert writes the number of each row of flat keys, giving new keys the next numbers.
func (p *Prober) Insert(t *Table, keys []*vector.Vector, numbers []uint32) {
	p.InsertHashed(t, keys, p.hasher.Hash(keys), numbers)
}

// InsertHashed is Insert for keys whose hashes, from a key.Hasher, are known.
func (p *Prober) InsertHashed(t *Table, keys []*vector.Vector, hashes []int64, numbers []uint32) {
	t.reserve(t.Len() + len(numbers))
	p.probe(t, keys, memory.View[uint64](hashes), numbers, true)
}

// Find writes the number of each row of flat keys, or Absent. Calls on one table may overlap.
func (p *Prober) Find(t *Table, keys []*vector.Vector, numbers []uint32) {
	if t.Len() == 0 {
		memory.Fill(numbers, Absent)
		return
	}
	p.probe(t, keys, memory.View[uint64](p.hasher.Hash(keys)), numbers, false)
}

func (p *Prober) probe(t *Table, keys []*vector.Vector, hashes []uint64, numbers []uint32, insert bool) {
	n, shift := len(numbers), t.shift()
	p.at, p.fresh = memory.Resize(nil, p.at, n), memory.Resize(nil, p.fresh, n)[:0]
	for i, hash := range hashes {
		p.at[i] = uint32(hash >> shift)
	}
	for from := 0; from < n; from += prefetchRows {
		to := min(from+prefetchRows, n)
		if len(t.slots) > prefetchSlots {
			kernel.Prefetch(unsafe.Pointer(&t.slots[0]), p.at[from:to], 3)
		}
		p.walk(t, hashes, numbers, from, to, insert)
	}
	if len(p.fresh) == n {
		p.store(t, keys)
		return
	}
	// A row whose hash matched another key's walks on from there. That is rare.
	for p.store(t, keys); p.findImpostors(t, keys, numbers, insert); p.store(t, keys) {
		for row := range p.same.Rows() {
			p.at[row] = (p.at[row] + 1) & uint32(len(t.slots)-1)
			p.walk(t, hashes, numbers, row, row+1, insert)
		}
	}
}

// walk moves each row in [from, to) to the first slot that is empty or has its hash.
func (p *Prober) walk(t *Table, hashes []uint64, numbers []uint32, from, to int, insert bool) {
	slots, mask, starts, fresh := t.slots, uint32(len(t.slots)-1), p.at[:to], p.fresh
	hashes, numbers = hashes[:to], numbers[:to]
	for row := from; row < to; row++ {
		at, hash := starts[row], hashes[row]
		slot := slots[at]
		for slot != 0 && (slot^hash)>>32 != 0 {
			at = (at + 1) & mask
			slot = slots[at]
		}
		if slot == 0 && insert {
			fresh = append(fresh, uint32(row))
			slot = hash>>32<<32 | uint64(t.keys.Len+len(fresh))
			slots[at] = slot
		}
		starts[row], numbers[row] = at, uint32(slot)-1
	}
	p.fresh = fresh
}

// store adds the keys of the rows that took empty slots.
func (p *Prober) store(t *Table, keys []*vector.Vector) {
	if len(p.fresh) == 0 {
		return
	}
	for i, v := range keys {
		p.gathered.Gather(v, p.fresh)
		t.keys.Columns[i].Append(&p.gathered)
	}
	t.keys.Len += len(p.fresh)
	p.fresh = p.fresh[:0]
}

// findImpostors leaves in p.same the rows whose number belongs to a different key, and reports
// whether there are any.
func (p *Prober) findImpostors(t *Table, keys []*vector.Vector, numbers []uint32, allPresent bool) bool {
	n, candidates := len(numbers), numbers
	p.same = p.same.All(n)
	if !allPresent {
		candidates = p.fresh[:n]
		for i, number := range numbers {
			candidates[i] = min(number, uint32(t.Len()-1))
		}
	}
	for i, v := range keys {
		p.keys.Gather(t.keys.Columns[i], candidates)
		p.nulls = key.FilterSame(p.same, v, &p.keys, p.nulls)
	}
	p.nulls = p.nulls.All(n)
	p.nulls.AndNot(p.same)
	p.same, p.nulls = p.nulls, p.same
	if !allPresent {
		p.nulls = p.nulls.None(n)
		kernel.MatchCodes(p.nulls, numbers, Absent)
		p.same.AndNot(p.nulls)
	}
	return p.same.Any()
}

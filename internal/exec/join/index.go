package join

import (
	"math"
	"math/bits"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// A bitmap of a key's range replaces hashing while it has at most bitsPerKey bits for each
	// key, or is small enough to clear in a fraction of a millisecond anyway.
	bitsPerKey = 256
	cheapBits  = 1 << 26
	// tinyKeys is the count below which even a cheap bitmap costs more than it saves.
	tinyKeys = 32
	// directSlotsPerKey is the sparsest range in which a key is its own slot.
	directSlotsPerKey = 4
	// bloomBitsPerKey gives a one-word Bloom filter about one false positive in a hundred.
	bloomBitsPerKey = 16
)

// index finds the build rows that have a key. It maps the key to a slot, in one of three ways
// that the keys themselves choose, and the slot to rows:
//
//   - a dense range: the slot is the key's offset in it;
//   - a sparse range: the slot is the key's rank in a bitmap of it;
//   - otherwise: the slot is the key's number in a hash table.
type index struct {
	// packing joins several integer keys into one; bounds has the range of each.
	packing *keytable.Packing
	bounds  []keytable.Bounds

	base   int64
	set    vector.Mask
	before []uint32 // for a sparse range, the bits set before each word
	table  *keytable.Table

	// The rows of a slot are rows[starts[slot]:starts[slot+1]], or just rows[slot] if starts is nil.
	starts, rows []uint32
	hasNullKey   bool
}

func newIndex(q *exec.Query, j *Join, rows *vector.Batch, arena *memory.Arena) *index {
	ix := new(index)
	keys, positions := ix.buildKeys(j, rows, arena)
	n := rows.Len
	if positions != nil {
		n = len(positions)
	}
	for _, shared := range j.Shared {
		shared.Sieve.Set(newMesh(shared.Pool.All(q, keys[shared.Key], arena), arena))
	}
	if n == 0 {
		for i, sieve := range j.Sieves {
			sieve.Set(newMesh(keys[i], arena))
		}
		return ix
	}
	sieves := j.Sieves
	whole := ix.pack(keys, n, arena)
	// The first job indexes the whole key, and the others describe its parts.
	q.Each(1+len(sieves), n, func(job int) {
		if job == 0 {
			ix.build(q, j, whole, n, positions, arena)
		} else if sieves[job-1].Used && len(keys) > 1 {
			sieves[job-1].Set(newMesh(keys[job-1], arena))
		}
	})
	if len(keys) == 1 && sieves[0].Used {
		if ix.set == nil {
			sieves[0].Set(newMesh(keys[0], arena))
		} else {
			sieves[0].Set(&exec.Mesh{Lo: ix.base, Hi: ix.bounds[0].Hi, Set: ix.set})
		}
	}
	return ix
}

// buildKeys returns the keys of the rows that can match and, unless that is all rows, their positions.
func (ix *index) buildKeys(j *Join, rows *vector.Batch, arena *memory.Arena) (keys []*vector.Vector, positions []uint32) {
	var valid vector.Mask
	for i, column := range j.Build.Keys {
		v := key.Of(rows.Columns[column], &vector.Vector{Arena: arena})
		if keys = append(keys, v); v.Nulls.Any() && !j.NullsMatch[i] {
			if valid == nil {
				valid = valid.All(rows.Len)
			}
			valid.AndNot(v.Nulls)
		}
	}
	if ix.hasNullKey = valid != nil; valid == nil {
		return keys, nil
	}
	positions = memory.Raw[uint32](arena, valid.Count())
	kernel.MaskRows(positions, valid)
	for i, v := range keys {
		keys[i] = &vector.Vector{Arena: arena}
		keys[i].Compress(v, valid, len(positions))
	}
	return keys, positions
}

// pack finds the keys' bounds if they are all integers, and returns them as one key if they fit.
func (ix *index) pack(keys []*vector.Vector, n int, arena *memory.Arena) []*vector.Vector {
	packing, fits := new(keytable.Packing), true
	var bounds []keytable.Bounds
	for _, v := range keys {
		if v.Type.Layout() != types.LayoutInt64 || v.Nulls.Any() {
			return keys
		}
		lo, hi := kernel.MinMax(v.Words)
		bounds = append(bounds, keytable.Bounds{Lo: lo, Hi: hi})
		fits = fits && packing.Add(keytable.Bounds{Lo: lo, Hi: hi})
	}
	if !fits {
		return keys
	}
	if ix.bounds = bounds; len(keys) == 1 {
		return keys
	}
	packed := &vector.Vector{Arena: arena}
	ix.packing = packing
	packing.Pack(packed, keys, n)
	return []*vector.Vector{packed}
}

// span is the range of the one integer that keys become, if they do.
func (ix *index) span() (lo, hi int64, ok bool) {
	switch {
	case ix.packing != nil:
		return 0, int64(ix.packing.Span() - 1), true
	case ix.bounds != nil:
		return ix.bounds[0].Lo, ix.bounds[0].Hi, true
	}
	return 0, 0, false
}

func (ix *index) build(q *exec.Query, j *Join, keys []*vector.Vector, n int, positions []uint32, arena *memory.Arena) {
	lo, hi, ok := ix.span()
	if ok {
		ix.base, ix.set = lo, bitmapOf(keys[0].Words, lo, hi, arena)
	}
	needsRows := j.needsRows()
	if ix.set != nil && !needsRows {
		return
	}
	slots := memory.Raw[uint32](arena, n)
	defer memory.Free(arena, slots)
	var slotCount, distinct int
	if ix.set == nil {
		ix.hash(q, keys, slots, arena)
		slotCount, distinct = ix.table.Len(), ix.table.Len()
	} else {
		slotCount, distinct = int(hi-lo)+1, ix.set.Count()
		if slotCount > directSlotsPerKey*distinct+vector.BatchRows {
			slotCount, ix.before = distinct, memory.Raw[uint32](arena, len(ix.set))
			count := 0
			for i, word := range ix.set {
				ix.before[i] = uint32(count)
				count += bits.OnesCount64(word)
			}
		}
		ix.slotsInSet(slots, keys[0].Words)
	}
	if needsRows {
		ix.listRows(q, slots, slotCount, distinct == n, arena)
	}
	if needsRows && positions != nil {
		for i, row := range ix.rows {
			ix.rows[i] = positions[row]
		}
	}
}

// needsRows reports whether it matters which build rows have a key, and not only that some do.
func (j *Join) needsRows() bool {
	return j.Pairs || j.Build.Rows != None || j.Residual != nil || j.Test != nil
}

func (ix *index) hash(q *exec.Query, keys []*vector.Vector, slots []uint32, arena *memory.Arena) {
	all := &vector.Batch{Columns: keys, Len: len(slots)}
	var columns []types.Type
	for _, v := range keys {
		columns = append(columns, v.Type)
	}
	ix.table = keytable.New(arena, columns, all.Len)
	var prober keytable.Prober
	part := vector.NewBatch(nil, columns)
	for from := 0; from < all.Len; from += vector.BatchRows {
		q.Check()
		to := min(from+vector.BatchRows, all.Len)
		part.Slice(all, from, to)
		prober.Insert(ix.table, part.Columns, slots[from:to])
	}
}

// slotsInSet writes the slots of keys that are in the bitmap.
func (ix *index) slotsInSet(slots []uint32, keys []int64) {
	if ix.before != nil {
		kernel.Rank(slots, keys, ix.base, ix.set, ix.before)
		return
	}
	clear(slots)
	kernel.AddKey(slots, keys, ix.base, 1)
}

// listRows sorts the rows by slot.
func (ix *index) listRows(q *exec.Query, slots []uint32, slotCount int, unique bool, arena *memory.Arena) {
	if unique {
		rows := memory.Make[uint32](arena, slotCount)
		q.Ranges(len(slots), func(*exec.Worker) func(from, to int) {
			return func(from, to int) {
				for i, slot := range slots[from:to] {
					rows[slot] = uint32(from + i)
				}
			}
		})
		ix.rows = rows
		return
	}
	starts, rows := memory.Make[uint32](arena, slotCount+1), memory.Raw[uint32](arena, len(slots))
	for _, slot := range slots {
		starts[slot]++
	}
	end := uint32(0)
	for slot, count := range starts {
		end += count
		starts[slot] = end
	}
	for row := len(slots) - 1; row >= 0; row-- {
		start := &starts[slots[row]]
		*start--
		rows[*start] = uint32(row)
	}
	ix.starts, ix.rows = starts, rows
}

// bitmapOf returns a bit for each value from lo to hi, or nil if that would be too sparse.
func bitmapOf(values []int64, lo, hi int64, arena *memory.Arena) vector.Mask {
	limit := uint64(bitsPerKey * max(len(values), vector.BatchRows))
	if len(values) > tinyKeys {
		limit = max(limit, cheapBits)
	}
	if uint64(hi-lo) >= min(limit, math.MaxUint32) {
		return nil
	}
	set := vector.Mask(memory.Make[uint64](arena, vector.MaskWords(int(hi-lo)+1)))
	for _, v := range values {
		set.Set(int(v - lo))
	}
	return set
}

// newMesh describes keys that are not NULL to a scan.
func newMesh(keys *vector.Vector, arena *memory.Arena) *exec.Mesh {
	if keys.Len == 0 {
		return &exec.Mesh{Lo: 1, Hi: 0, Bloom: []uint64{0}}
	}
	m := &exec.Mesh{Lo: math.MinInt64, Hi: math.MaxInt64}
	if keys.Type.Layout() == types.LayoutInt64 {
		m.Lo, m.Hi = kernel.MinMax(keys.Words)
		if m.Set = bitmapOf(keys.Words, m.Lo, m.Hi, arena); m.Set != nil {
			return m
		}
	}
	m.Bloom = memory.Make[uint64](arena, 1<<bits.Len(uint(keys.Len*bloomBitsPerKey/64)))
	var hasher key.Hasher
	part := []*vector.Vector{new(vector.Vector)}
	for from := 0; from < keys.Len; from += vector.BatchRows {
		part[0].Slice(keys, from, min(from+vector.BatchRows, keys.Len))
		kernel.AddBloom(m.Bloom, hasher.Hash(part))
	}
	return m
}

package encoding

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"math/rand/v2"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// distinctValues builds sorted dictionaries.
type distinctValues struct {
	slots        []uint32 // an entry's number plus one
	keys         []int64
	entries      []int64 // numbers or spans
	order, spare []keyedEntry
	ranks        []int64
	same         vector.Mask
}

type keyedEntry struct {
	key   int64
	entry int
}

// slotSeed keeps anyone from choosing values that crowd the same slots.
var slotSeed = rand.Uint64()

// number counts the distinct keys as they first appear, sets codes to each row's number, and
// collects the values of those first rows.
func (d *distinctValues) number(arena *memory.Arena, codes, keys, values []int64, estimate int) {
	for room := estimate + estimate/4 + 256; ; room *= 4 {
		n := min(room, len(keys))
		d.slots = memory.Resize(arena, d.slots[:0], 2<<bits.Len(uint(n)))
		clear(d.slots)
		d.entries, d.keys = memory.Resize(arena, d.entries[:0], n), memory.Resize(arena, d.keys[:0], n)
		if d.tryNumber(codes, keys, values) {
			return
		}
	}
}

// tryNumber returns false if there are more entries than were allowed for.
func (d *distinctValues) tryNumber(codes, keys, values []int64) bool {
	slots, known, count, seed := d.slots, d.keys, uint32(0), slotSeed
	for i, key := range keys {
		hi, lo := bits.Mul64(uint64(key)^seed, 0x9e3779b97f4a7c15)
		for at := int(hi ^ lo>>32); ; at++ {
			slot := &slots[at&(len(slots)-1)]
			if *slot == 0 {
				if int(count) == len(known) {
					return false
				}
				d.entries[count], known[count] = values[i], key
				count++
				*slot = count
			} else if known[*slot-1] != key {
				continue
			}
			codes[i] = int64(*slot - 1)
			break
		}
	}
	d.entries = d.entries[:count]
	return true
}

// numbers returns the distinct values in order, and sets codes to each row's place among them.
func (d *distinctValues) numbers(arena *memory.Arena, codes, values []int64, estimate int) []int64 {
	d.number(arena, codes, values, values, estimate)
	d.startOrder(arena)
	sortByKey(d.order, d.spare)
	return d.applyOrder(arena, codes)
}

// strings is numbers for spans into data. It tells strings apart by their hashes and compares them
// afterwards, in bulk. In the rare case that two share a hash, it returns nil.
func (d *distinctValues) strings(arena *memory.Arena, codes, spans, hashes []int64, data []byte, estimate int) []vector.Span {
	d.number(arena, codes, hashes, spans, estimate)
	d.ranks = memory.Resize(arena, d.ranks[:0], len(codes))
	firsts := d.ranks[:len(codes)]
	for i, code := range codes {
		firsts[i] = d.entries[code]
	}
	d.same = d.same.All(len(codes))
	kernel.FilterStringsEq(d.same, memory.View[uint64](spans), data, memory.View[uint64](firsts), data)
	if d.same.Count() < len(codes) {
		return nil
	}
	d.startOrder(arena)
	d.sortStrings(d.order, data, 0)
	return memory.View[vector.Span](d.applyOrder(arena, codes))
}

func (d *distinctValues) startOrder(arena *memory.Arena) {
	d.order = memory.Resize(arena, d.order[:0], len(d.entries))
	d.spare = memory.Resize(arena, d.spare[:0], len(d.entries))
	for i, value := range d.entries {
		d.order[i] = keyedEntry{value, i}
	}
}

// applyOrder renumbers codes, and returns the entries in order.
func (d *distinctValues) applyOrder(arena *memory.Arena, codes []int64) []int64 {
	d.ranks = memory.Resize(arena, d.ranks[:0], len(d.entries))
	ranks, sorted := d.ranks, d.keys[:len(d.entries)]
	for rank, e := range d.order {
		ranks[e.entry], sorted[rank] = int64(rank), d.entries[e.entry]
	}
	for i, code := range codes {
		codes[i] = ranks[code]
	}
	return sorted
}

// sortStrings orders entries that agree in their first depth bytes, eight bytes at a time.
func (d *distinctValues) sortStrings(order []keyedEntry, data []byte, depth int) {
	const fewEntries, greatestDepth = 8, 256
	text := func(e keyedEntry) []byte { return vector.Span(d.entries[e.entry]).In(data) }
	if len(order) <= fewEntries || depth >= greatestDepth {
		slices.SortFunc(order, func(a, b keyedEntry) int { return bytes.Compare(text(a), text(b)) })
		return
	}
	for i, e := range order {
		s := text(e)
		order[i].key = stringKey(s[min(depth, len(s)):])
	}
	sortByKey(order, d.spare)
	for len(order) > 0 {
		n := 1
		for n < len(order) && order[n].key == order[0].key {
			n++
		}
		if n > 1 {
			d.sortStrings(order[:n], data, depth+8)
		}
		order = order[n:]
	}
}

// stringKey orders strings by their first eight bytes.
func stringKey(s []byte) int64 {
	if cap(s) < 8 {
		var head [8]byte
		copy(head[:], s)
		return int64(binary.BigEndian.Uint64(head[:]) ^ 1<<63)
	}
	return int64(binary.BigEndian.Uint64(s[:8])&^(^uint64(0)>>(8*uint(len(s)))) ^ 1<<63)
}

// sortByKey is a radix sort from the highest byte in which the keys differ.
func sortByKey(order, spare []keyedEntry) {
	const fewEntries = 24
	if len(order) <= fewEntries {
		slices.SortFunc(order, func(a, b keyedEntry) int { return cmp.Compare(a.key, b.key) })
		return
	}
	var differing uint64
	for _, e := range order {
		differing |= uint64(e.key ^ order[0].key)
	}
	if differing == 0 {
		return
	}
	shift := max(bits.Len64(differing)-8, 0)
	digit := func(e keyedEntry) uint8 { return uint8((uint64(e.key) ^ 1<<63) >> shift) }
	var ends [256]int32
	for _, e := range order {
		ends[digit(e)]++
	}
	total := int32(0)
	for i, count := range ends {
		ends[i], total = total, total+count
	}
	for _, e := range order {
		spare[ends[digit(e)]] = e
		ends[digit(e)]++
	}
	copy(order, spare)
	start := int32(0)
	for _, end := range ends {
		if end-start > 1 {
			sortByKey(order[start:end], spare)
		}
		start = end
	}
}

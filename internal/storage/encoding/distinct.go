package encoding

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// distinctValues builds sorted dictionaries.
type distinctValues struct {
	slots        []uint32 // an entry's number plus one
	hashes       []int64
	entries      []int64 // numbers or spans
	order, spare []keyedEntry
	ranks        []int64
}

type keyedEntry struct {
	key   int64
	entry int
}

// number gives each row the number of the first row with its hash, counting only such first rows,
// and collects their values. Rows whose hashes are equal are taken to be equal unless differ says so.
func (d *distinctValues) number(arena *memory.Arena, codes, values, hashes []int64, estimate int, differ func(a, b int64) bool) {
	for room := 2*estimate + 64; ; room *= 4 {
		d.slots = memory.Resize(arena, d.slots[:0], 2<<bits.Len(uint(min(room, len(values)))))
		clear(d.slots)
		d.entries = memory.Resize(arena, d.entries[:0], min(room, len(values)))
		d.hashes = memory.Resize(arena, d.hashes[:0], len(d.entries))
		if d.tryNumber(codes, values, hashes, differ) {
			return
		}
	}
}

// tryNumber returns false if there are more entries than were allowed for.
func (d *distinctValues) tryNumber(codes, values, hashes []int64, differ func(a, b int64) bool) bool {
	slots, entries, known, count := d.slots, d.entries, d.hashes, uint32(0)
	for i, hash := range hashes {
		for at := int(hash >> 20); ; at++ {
			slot := &slots[at&(len(slots)-1)]
			if *slot == 0 {
				if int(count) == len(entries) {
					return false
				}
				entries[count], known[count] = values[i], hash
				count++
				*slot = count
			} else if entry := *slot - 1; known[entry] != hash || entries[entry] != values[i] && differ(entries[entry], values[i]) {
				continue
			}
			codes[i] = int64(*slot - 1)
			break
		}
	}
	d.entries = entries[:count]
	return true
}

// numbers returns the distinct values in order, and sets codes to each row's place among them.
func (d *distinctValues) numbers(arena *memory.Arena, codes, values []int64, estimate int) []int64 {
	d.ranks = memory.Resize(arena, d.ranks[:0], len(values))
	kernel.Hash(d.ranks, values)
	d.number(arena, codes, values, d.ranks, estimate, func(_, _ int64) bool { return true })
	d.startOrder(arena)
	sortByKey(d.order, d.spare)
	return d.applyOrder(arena, codes)
}

// strings is numbers for spans into data, whose hashes are given.
func (d *distinctValues) strings(arena *memory.Arena, codes, spans, hashes []int64, data []byte, estimate int) []vector.Span {
	d.number(arena, codes, spans, hashes, estimate, func(a, b int64) bool {
		return !bytes.Equal(vector.Span(a).In(data), vector.Span(b).In(data))
	})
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
	ranks, sorted := d.ranks, d.hashes[:len(d.entries)]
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

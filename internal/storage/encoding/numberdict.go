package encoding

import (
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// numberDictionary stores each distinct value once, in order, and a code for each row.
type numberDictionary struct {
	arena   *memory.Arena
	entries []int64
	codes   stream

	decoded []uint32
	accept  vector.Mask
}

func (d *numberDictionary) reset(r *field.Reader, rows int, arena *memory.Arena) {
	d.arena, d.entries = arena, readWords[int64](r, r.Count("the size of a dictionary", 1, rows))
	d.codes.reset(r, rows, codeSchemes, arena)
}

func (d *numberDictionary) decode(dst []int64, from, to int, keep vector.Mask) {
	d.decoded = memory.Resize(d.arena, d.decoded[:0], len(dst))
	d.codes.decodeCodes(d.decoded, from, to, keep, len(d.entries))
	kernel.Gather64(dst, d.entries, d.decoded)
}

func (d *numberDictionary) filterRange(keep vector.Mask, lo, hi int64) {
	first, _ := slices.BinarySearch(d.entries, lo)
	last, found := slices.BinarySearch(d.entries, hi)
	if !found {
		last--
	}
	if first > last {
		clear(keep)
		return
	}
	d.codes.filterRange(keep, int64(first), int64(last))
}

func (d *numberDictionary) filterSet(keep vector.Mask, set bitSet) {
	d.accept = d.accept.All(len(d.entries))
	kernel.FilterSet(d.accept, d.entries, set.base, set.words)
	d.codes.filterCodes(keep, d.accept)
}

package key

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// nullWord stands for NULL in a hash. It only has to be an unlikely value.
const nullWord = 0x5be0cd19137e2179

// Hasher hashes rows of keys. The zero Hasher is ready for use by one goroutine.
type Hasher struct{ words, hashes []int64 }

// Hash returns the hash of each row of one or more vectors from Of, valid until the next call.
func (h *Hasher) Hash(keys []*vector.Vector) []int64 {
	h.hashes = memory.Resize(nil, h.hashes, keys[0].Len)
	kernel.Hash(h.hashes, h.word(keys[0]))
	for _, v := range keys[1:] {
		kernel.HashMore(h.hashes, h.word(v))
	}
	return h.hashes
}

// word reduces each key to one word.
func (h *Hasher) word(v *vector.Vector) []int64 {
	layout := v.Type.Layout()
	if layout == types.LayoutInt64 && v.Nulls == nil {
		return v.Words
	}
	h.words = memory.Resize(nil, h.words, v.Len)
	switch layout {
	case types.LayoutBytes:
		kernel.HashStrings(h.words, memory.View[uint64](v.Words), v.Data)
	case types.LayoutInt128:
		const oddMultiplier = 0x9e3779b97f4a7c15
		for i, w := range v.Wides() {
			h.words[i] = int64(w.Lo + uint64(w.Hi)*oddMultiplier)
		}
	default:
		copy(h.words, v.Words)
	}
	for row := range v.Nulls.Rows() {
		h.words[row] = nullWord
	}
	return h.words
}

// FilterEqual clears the rows of keep where two vectors from Of differ. It ignores NULLs.
func FilterEqual(keep vector.Mask, a, b *vector.Vector) {
	switch a.Type.Layout() {
	case types.LayoutBytes:
		kernel.FilterStringsEq(keep, memory.View[uint64](a.Words), a.Data, memory.View[uint64](b.Words), b.Data)
	case types.LayoutInt128:
		as, bs := a.Wides(), b.Wides()
		for row := range keep.Rows() {
			if as[row] != bs[row] {
				keep.Clear(row)
			}
		}
	default:
		kernel.FilterEq(keep, a.Words, b.Words)
	}
}

// FilterSame is FilterEqual, where NULL equals NULL and nothing else. It returns scratch for reuse.
func FilterSame(keep vector.Mask, a, b *vector.Vector, scratch vector.Mask) vector.Mask {
	if a.Nulls == nil || b.Nulls == nil {
		keep.AndNot(a.Nulls)
		keep.AndNot(b.Nulls)
		FilterEqual(keep, a, b)
		return scratch
	}
	bothNull := scratch.CopyOf(keep)
	bothNull.And(a.Nulls)
	bothNull.And(b.Nulls)
	keep.AndNot(a.Nulls)
	keep.AndNot(b.Nulls)
	FilterEqual(keep, a, b)
	keep.Or(bothNull)
	return bothNull
}

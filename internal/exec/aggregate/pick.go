package aggregate

import (
	"bytes"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// pick keeps one of each group's values, of any type: the least, the greatest or the first.
type pick struct {
	// order is the sign of the comparison that a new value must win, or zero if none can.
	order int
	// keys is values itself if their type is plain.
	values, keys *cells
	has          vector.Mask
	scratch      vector.Vector
}

func newPick(arena *memory.Arena, f *Fold) *pick {
	p := &pick{order: map[function.Aggregate]int{function.Min: -1, function.Max: 1}[f.Func], values: &cells{arena: arena, t: f.Result}}
	if p.keys = p.values; p.order != 0 && !f.Result.Plain() {
		p.keys = &cells{arena: arena, t: key.Type(f.Result)}
	}
	return p
}

func (p *pick) grow(groups int) {
	p.values.grow(groups)
	p.keys.grow(groups)
	p.has = memory.Extend(p.values.arena, p.has, vector.MaskWords(groups), 0)
}

func (p *pick) reset() {
	p.values.reset()
	p.keys.reset()
	p.has = p.has[:0]
}

func (p *pick) add(to *assignment, v *vector.Vector) {
	keys := v
	if p.keys != p.values {
		keys = key.Of(v, &p.scratch)
	}
	for row, number := range to.numbers {
		group := int(number)
		if p.has.Has(group) && (p.order == 0 || p.keys.compare(keys, row, group) != p.order) {
			continue
		}
		p.has.Set(group)
		if p.values.set(group, v, row); keys != v {
			p.keys.set(group, keys, row)
		}
	}
}

func (p *pick) read(out *vector.Vector, groups []uint32) {
	out.Gather(&vector.Vector{Type: p.values.t, Words: p.values.words, Data: p.values.data}, groups)
	nullUnless(out, groups, p.has)
}

// cells holds a value for each group, laid out as in a vector.
type cells struct {
	arena *memory.Arena
	t     types.Type
	words []int64
	data  []byte
	// live counts the bytes of data that are still some group's.
	live int
}

func (c *cells) grow(groups int) { c.words = memory.Extend(c.arena, c.words, groups*c.t.Words(), 0) }

func (c *cells) reset() { c.words, c.data, c.live = c.words[:0], c.data[:0], 0 }

// compare orders a row of plain values wider than a word, and a group's value.
func (c *cells) compare(v *vector.Vector, row, group int) int {
	if len(v.Words) > v.Len {
		return v.Wides()[row].Compare(memory.View[types.Int128](c.words)[group])
	}
	return bytes.Compare(v.Bytes(row), vector.Span(c.words[group]).In(c.data))
}

func (c *cells) set(group int, v *vector.Vector, row int) {
	if c.t.Layout() != types.LayoutBytes {
		n := c.t.Words()
		copy(c.words[group*n:][:n], v.Words[row*n:])
		return
	}
	s, old := v.Bytes(row), vector.Span(c.words[group])
	at := old.Offset()
	if len(s) > old.Len() {
		if len(c.data) > 2*c.live+8*len(c.words) {
			c.compact()
		}
		at = len(c.data)
		c.data = memory.Resize(c.arena, c.data, at+len(s))
	}
	copy(c.data[at:], s)
	c.words[group], c.live = int64(vector.NewSpan(at, len(s))), c.live+len(s)-old.Len()
}

// compact drops the strings that have been replaced.
func (c *cells) compact() {
	old := c.data
	c.data = memory.Raw[byte](c.arena, c.live)
	kernel.CopyStrings(c.data, 0, memory.View[uint64](c.words), old)
	memory.Free(c.arena, old)
}

package aggregate

import (
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// concatenation keeps all of each group's strings, in a chain from the newest back.
type concatenation struct {
	arena  *memory.Arena
	data   []byte
	pieces []vector.Span
	// previous has, for each piece, one more than the index of its group's piece before. Newest
	// has the same for each group's last.
	previous, newest []int64
}

func (c *concatenation) grow(groups int) { c.newest = memory.Extend(c.arena, c.newest, groups, 0) }

func (c *concatenation) reset() {
	c.data, c.pieces, c.previous, c.newest = c.data[:0], c.pieces[:0], c.previous[:0], c.newest[:0]
}

func (c *concatenation) add(to *assignment, v *vector.Vector) {
	first := len(c.pieces)
	c.pieces = memory.Resize(c.arena, c.pieces, first+len(to.numbers))
	c.previous = memory.Resize(c.arena, c.previous, len(c.pieces))
	for row, group := range to.numbers {
		s, at := v.Bytes(row), len(c.data)
		c.data = memory.Resize(c.arena, c.data, at+len(s))
		c.pieces[first+row] = vector.NewSpan(at, copy(c.data[at:], s))
		c.previous[first+row], c.newest[group] = c.newest[group], int64(first+row+1)
	}
}

func (c *concatenation) read(out *vector.Vector, groups []uint32) {
	out.Reset(types.Bytea, len(groups))
	for row, group := range groups {
		if c.newest[group] == 0 {
			out.SetNull(row)
		}
		size := 0
		for link := c.newest[group]; link != 0; link = c.previous[link-1] {
			size += c.pieces[link-1].Len()
		}
		joined := out.AllocBytes(row, size)
		for link := c.newest[group]; link != 0; link = c.previous[link-1] {
			piece := c.pieces[link-1].In(c.data)
			size -= len(piece)
			copy(joined[size:], piece)
		}
	}
}

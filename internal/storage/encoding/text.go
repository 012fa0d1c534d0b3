package encoding

import (
	"encoding/binary"
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/storage/fsst"
	"github.com/basalt/basalt/internal/vector"
)

// markRows is how many strings lie between stored offsets: one word of a mask.
const markRows = 64

// text is a list of strings that lie end to end, as bytes or as FSST codes. Offsets and lengths
// count those units.
type text struct {
	arena      *memory.Arena
	compressed bool
	symbols    fsst.Decoder
	units      int
	lengths    stream
	fixed      int    // the length of every string, or -1
	marks      []byte // the offset of every markRows-th string but the first, packed; none if fixed
	data       []byte

	scratch []int64
}

func (t *text) reset(r *field.Reader, rows int, arena *memory.Arena) {
	t.arena, t.compressed = arena, r.Count("the flag for compression", 0, 1) == 1
	unitBits := 8
	if t.compressed {
		t.symbols.Reset(r)
		unitBits = t.symbols.CodeBits()
	}
	t.units = r.Count("the size of a column's text", 0, min(r.Len(), vector.MaxDataBytes-1))
	t.lengths.reset(r, rows, leafSchemes, arena)
	if p, ok := t.lengths.ints.(*packed); ok && p.span == 0 {
		t.fixed = int(p.base)
		if uint(t.fixed) > vector.MaxStringBytes || t.fixed*rows != t.units {
			r.Fail("%d strings of length %d do not add up to %d", rows, t.fixed, t.units)
		}
	} else {
		t.fixed, t.marks = -1, padded(r.Bytes(kernel.PackedBytes((rows-1)/markRows, bits.Len(uint(t.units)))))
	}
	t.data = r.Bytes(kernel.PackedBytes(t.units, unitBits))
}

// offsetOf returns where a row that is a multiple of markRows starts.
func (t *text) offsetOf(row int) int {
	if t.fixed >= 0 || row == 0 {
		return row * t.fixed
	}
	width := bits.Len(uint(t.units))
	bit := (row/markRows - 1) * width
	return int(binary.LittleEndian.Uint64(t.marks[bit>>3:]) >> (bit & 7) & (1<<width - 1))
}

// locate sets spans to the places of the rows that start at from.
func (t *text) locate(spans []int64, from int) {
	t.lengths.decode(spans, from, from+len(spans), nil)
	end, lengths := kernel.SpansFromLengths(spans, int64(t.offsetOf(from)))
	if uint64(lengths) > vector.MaxStringBytes || end > int64(t.units) {
		panic(damaged("the strings at row %d reach past their %d units of text", from, t.units))
	}
}

// locateRow returns the place of one row.
func (t *text) locateRow(row int) int64 {
	t.scratch = memory.Resize(t.arena, t.scratch[:0], row%markRows+1)
	t.locate(t.scratch, row-row%markRows)
	return t.scratch[row%markRows]
}

// decode fills out, which was reset to the kept rows' count.
func (t *text) decode(out *vector.Vector, from, to int, keep vector.Mask) {
	switch {
	case keep == nil:
		t.locate(out.Words, from)
	case out.Len*markRows >= 2*(to-from):
		t.scratch = memory.Resize(t.arena, t.scratch[:0], to-from)
		t.locate(t.scratch, from)
		kernel.Compress64(out.Words, t.scratch, keep)
	default:
		t.scratch = memory.Resize(t.arena, t.scratch[:0], markRows)
		spans := out.Words[:0]
		for i, word := range keep {
			if word != 0 {
				t.locate(t.scratch[:bits.Len64(word)], from+i*markRows)
			}
			for ; word != 0; word &= word - 1 {
				spans = append(spans, t.scratch[bits.TrailingZeros64(word)])
			}
		}
	}
	t.fetch(out, out.Len*2 > to-from)
}

// fetch gives out the text for its spans. If dense, they came from one call of locate.
func (t *text) fetch(out *vector.Vector, dense bool) {
	if !t.compressed {
		out.Data = t.data
	} else if !t.symbols.Decode(out, padded(t.data), dense) {
		panic(damaged("a compressed string is longer than any value"))
	}
}

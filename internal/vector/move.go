package vector

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

var (
	errStringTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "a value is longer than the limit of 1 GiB")
	errTooMuchText   = sqlerr.New(sqlerr.ProgramLimitExceeded, "one column of an intermediate result holds more than 16 GiB of text")
)

// Flat returns v if it is flat, and otherwise its values in scratch, which borrows from v.
func (v *Vector) Flat(scratch *Vector) *Vector {
	if v.Dict == nil {
		return v
	}
	scratch.Gather(v.Dict, v.Codes)
	scratch.Type, scratch.Nulls = v.Type, v.Nulls
	return scratch
}

// resetLike makes v n rows of src's form, borrowing its strings or dictionary.
func (v *Vector) resetLike(src *Vector, n int) {
	if src.Dict != nil {
		v.ResetCodes(src.Dict, n)
		v.Type = src.Type
		return
	}
	v.ResetRaw(src.Type, n)
	v.Data, v.Const = src.Data, src.Const
}

// Gather makes v the given rows of another vector, whose strings or dictionary it borrows.
func (v *Vector) Gather(src *Vector, rows []uint32) {
	v.resetLike(src, len(rows))
	switch {
	case src.Dict != nil:
		kernel.Gather32(v.Codes, src.Codes, rows)
	case src.Type.Words() == 2:
		to, from := v.Wides(), src.Wides()
		for i, row := range rows {
			to[i] = from[row]
		}
	default:
		kernel.Gather64(v.Words, src.Words, rows)
	}
	if src.Nulls != nil {
		nulls := v.OwnNulls()
		nulls.All(v.Len)
		kernel.FilterCodes(nulls, rows, src.Nulls)
	}
}

// Compress makes v the count rows of another vector that keep has, borrowing as Gather does.
func (v *Vector) Compress(src *Vector, keep Mask, count int) {
	v.resetLike(src, count)
	switch {
	case src.Dict != nil:
		kernel.Compress32(v.Codes, src.Codes, keep)
	case src.Type.Words() == 2:
		to, from := v.Wides()[:0], src.Wides()
		for row := range keep.Rows() {
			to = append(to, from[row])
		}
	default:
		kernel.Compress64(v.Words, src.Words, keep)
	}
	if src.Nulls != nil {
		kernel.CompressBits(v.OwnNulls(), src.Nulls, keep)
	}
}

// Slice makes v read as rows [from, to) of another vector, from which it borrows.
func (v *Vector) Slice(src *Vector, from, to int) {
	v.Borrow(src)
	v.Len, v.Nulls, v.ID = to-from, nil, 0
	if src.Dict != nil {
		v.Codes = src.Codes[from:to]
	} else {
		v.Words = src.Words[from*src.Type.Words() : to*src.Type.Words()]
	}
	if src.Nulls == nil || v.Len == 0 {
		return
	}
	nulls, shift := v.OwnNulls().All(v.Len), uint(from&63)
	source := src.Nulls[from>>6:]
	for i := range nulls {
		word := source[i] >> shift
		if i+1 < len(source) {
			word |= source[i+1] << (64 - shift)
		}
		nulls[i] &= word
	}
}

// Append copies the rows of src, strings included, to the end of v. The vector v is flat and
// borrows nothing: it is new, or was Reset and has only been written since.
func (v *Vector) Append(src *Vector) {
	start, words := v.Len, v.Type.Words()
	v.own.words = memory.Resize(v.Arena, v.own.words, (start+src.Len)*words)
	v.Words, v.Len, v.Const = v.own.words, start+src.Len, false
	added, data := v.Words[start*words:], src.Data
	switch {
	case src.Dict == nil:
		copy(added, src.Words)
	case words == 2:
		to, from := memory.View[types.Int128](added), src.Dict.Wides()
		for i, code := range src.Codes {
			to[i] = from[code]
		}
	default:
		kernel.Gather64(added, src.Dict.Words, src.Codes)
		data = src.Dict.Data
	}
	if v.Type.Layout() == types.LayoutBytes {
		for row := range src.Nulls.Rows() {
			added[row] = 0
		}
		v.adoptStrings(memory.View[uint64](added), data)
	}
	if v.Nulls != nil {
		v.own.nulls = memory.Extend(v.Arena, v.own.nulls, MaskWords(v.Len), 0)
		v.Nulls = v.own.nulls
	}
	if src.Nulls.Any() {
		nulls, shift := v.OwnNulls()[start>>6:], uint(start&63)
		for i, word := range src.Nulls {
			nulls[i] |= word << shift
			if spill := word >> (64 - shift); spill != 0 {
				nulls[i+1] |= spill
			}
		}
	}
}

// adoptStrings copies the strings that spans locate in data to the end of v's own, and points
// the spans at the copies.
func (v *Vector) adoptStrings(spans []uint64, data []byte) {
	total := 0
	for _, s := range spans {
		total += Span(s).Len()
	}
	start := len(v.own.data)
	v.GrowData(total)
	kernel.CopyStrings(v.Data, start, spans, data)
}

// SizeBytes is the memory that the rows of a vector which borrows nothing take.
func (v *Vector) SizeBytes() int { return 8*len(v.Words) + len(v.Data) + 4*len(v.Codes) }

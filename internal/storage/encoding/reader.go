package encoding

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// singleStringCost is how many dictionary entries are decoded in bulk in the time of one alone.
const singleStringCost = 6

// Reader decodes and filters one chunk at a time, on one goroutine.
//
// Checksums are what detect damage. A chunk that passes its checksum yet contradicts itself still
// cannot make a Reader touch foreign memory: Reset checks every size, and the lengths and codes of
// rows are checked as they are decoded. A fault in those unwinds as a *sqlerr.Error, as an arena's
// refusal does, for sqlerr.Recover to return.
type Reader struct {
	arena *memory.Arena
	typ   types.Type
	rows  int
	form  form
	nulls vector.Mask // nil if none or all are NULL

	zones  []zone
	prefix []byte

	values, highs stream
	decimals      decimals
	text          text

	entries    int
	dictionary vector.Vector // decoded if it has an ID
	singles    int           // strings that were decoded without the dictionary

	copied   []byte
	trimmed  vector.Mask
	halves   []int64
	codes    []uint32
	bound    [1]float64
	boundKey [1]int64
}

// NewReader returns a reader whose larger buffers come from arena, which may be nil.
func NewReader(arena *memory.Arena) *Reader {
	return &Reader{arena: arena, dictionary: vector.Vector{Arena: arena}}
}

func damaged(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.DataCorrupted, "a column chunk is damaged: "+format, args...)
}

// Reset starts on a chunk, which must not change while the reader or its output is in use. The type
// is the one written, or a numeric of the same scale whose Digits hold every value. A chunk that
// lacks kernel.Padding bytes of spare capacity is copied.
func (r *Reader) Reset(t types.Type, chunk []byte) error {
	if cap(chunk)-len(chunk) < kernel.Padding {
		r.copied = memory.Resize(r.arena, r.copied[:0], len(chunk)+kernel.Padding)
		chunk = r.copied[:copy(r.copied, chunk)]
	}
	f := field.NewReader(chunk)
	r.typ, r.rows = t, f.Count("the count of rows", 1, MaxRows)
	r.form, r.nulls, r.zones, r.entries, r.dictionary.ID, r.singles = formNull, nil, nil, 0, 0, 0
	if nulls := f.Count("the count of NULLs", 0, r.rows); nulls < r.rows {
		if nulls > 0 {
			r.nulls = readMask(&f, r.rows)
		}
		if hasZones(t, r.rows) {
			r.zones, r.prefix = memory.View[zone](readWords[int64](&f, 2*zoneCount(r.rows))), f.Sized()
		}
		r.readBody(&f)
	}
	if err := f.End(); err != nil {
		return damaged("%w", err)
	}
	return nil
}

func (r *Reader) readBody(f *field.Reader) {
	r.form = form(f.Byte())
	switch layout := r.typ.Layout(); {
	case r.form == formInts && layout != types.LayoutBytes:
		r.values.reset(f, r.rows, anyScheme, r.arena)
	case r.form == formWide && (layout == types.LayoutInt128 || r.typ.IsFixed()):
		r.values.reset(f, r.rows, anyScheme, r.arena)
		r.highs.reset(f, r.rows, anyScheme, r.arena)
	case r.form == formDecimals && layout == types.LayoutFloat64:
		r.decimals.reset(f, r.rows, r.typ.Kind == types.KindFloat4)
		r.values.reset(f, r.rows, anyScheme, r.arena)
	case r.form == formText && layout == types.LayoutBytes:
		r.text.reset(f, r.rows, r.arena)
	case r.form == formDictionary && layout == types.LayoutBytes:
		r.entries = f.Count("the size of a dictionary", 1, r.rows)
		r.text.reset(f, r.entries, r.arena)
		r.values.reset(f, r.rows, codeSchemes, r.arena)
	default:
		f.Fail("form %d cannot hold the type %s", r.form, r.typ)
	}
}

// Rows is the chunk's count of rows.
func (r *Reader) Rows() int { return r.rows }

// Decode makes out the count rows of [from, to) that keep has, or all of them if keep is nil.
// from is a multiple of 64, and is the row of keep's first bit. Strings from a dictionary come as
// codes, unless so few are wanted that it is cheaper to decode just those. Flat strings that are
// not from a dictionary have ascending spans. out may borrow from the chunk and, until the next
// Reset, from the reader.
func (r *Reader) Decode(out *vector.Vector, from, to int, keep vector.Mask, count int) {
	if keep == nil || count == to-from {
		keep, count = nil, to-from
	}
	if r.form == formNull || count == 0 {
		out.Fill(r.typ, types.Null, count)
		return
	}
	if keep != nil {
		keep = r.trim(keep, to-from)
	}
	switch {
	case r.form == formDictionary:
		r.decodeDictionary(out, from, to, keep, count)
	case r.form == formText:
		out.ResetRaw(r.typ, count)
		r.text.decode(out, from, to, keep)
	case r.typ.Words() == 2:
		out.ResetRaw(r.typ, count)
		r.decodeWides(out.Wides(), from, to, keep)
	default:
		out.ResetRaw(r.typ, count)
		r.values.decode(out.Words, from, to, keep)
		if r.form == formDecimals {
			r.decimals.restore(out.Words, from, to, keep)
		}
	}
	if r.nulls != nil {
		r.decodeNulls(out, from, to, keep)
	}
}

// trim returns keep without the words and bits that lie past the given rows.
func (r *Reader) trim(keep vector.Mask, rows int) vector.Mask {
	keep = keep[:vector.MaskWords(rows)]
	if keep[len(keep)-1]&spareBits(rows) == 0 {
		return keep
	}
	r.trimmed = r.trimmed.CopyOf(keep)
	r.trimmed[len(keep)-1] &^= spareBits(rows)
	return r.trimmed
}

func (r *Reader) decodeNulls(out *vector.Vector, from, to int, keep vector.Mask) {
	nulls := out.OwnNulls()
	if keep != nil {
		kernel.CompressBits(nulls, maskOf(r.nulls, from, to), keep)
	} else {
		copy(nulls, maskOf(r.nulls, from, to))
		nulls[len(nulls)-1] &^= spareBits(to - from)
	}
	if !nulls.Any() {
		out.Nulls = nil
	}
}

func (r *Reader) decodeWides(dst []types.Int128, from, to int, keep vector.Mask) {
	r.halves = memory.Resize(r.arena, r.halves[:0], 2*len(dst))
	lows, highs := r.halves[:len(dst)], r.halves[len(dst):][:len(dst)]
	r.values.decode(lows, from, to, keep)
	if r.form == formInts {
		for i, low := range lows {
			dst[i] = types.Widen(low)
		}
		return
	}
	r.highs.decode(highs, from, to, keep)
	for i, low := range lows {
		dst[i] = types.Int128{Lo: uint64(low), Hi: highs[i]}
	}
}

func (r *Reader) decodeDictionary(out *vector.Vector, from, to int, keep vector.Mask, count int) {
	// The rest of the chunk is expected to keep as large a share of its rows.
	expected := r.singles + count*(r.rows-from)/(to-from)
	if r.dictionary.ID != 0 || r.entries <= smallRows || expected*singleStringCost >= r.entries {
		out.ResetCodes(r.Dictionary(), count)
		r.values.decodeCodes(out.Codes, from, to, keep, r.entries)
		return
	}
	r.singles += count
	r.codes = memory.Resize(r.arena, r.codes[:0], count)
	r.values.decodeCodes(r.codes, from, to, keep, r.entries)
	out.ResetRaw(r.typ, count)
	for i, code := range r.codes {
		out.Words[i] = r.text.locateRow(int(code))
	}
	r.text.fetch(out, false)
}

// DictionaryLen is the number of entries if the chunk is a dictionary of strings, and otherwise zero.
func (r *Reader) DictionaryLen() int { return r.entries }

// Dictionary returns the distinct strings of a chunk that has a DictionaryLen, in the order of
// their bytes. It is valid, and has the same ID, until the next Reset.
func (r *Reader) Dictionary() *vector.Vector {
	if r.dictionary.ID == 0 {
		r.dictionary.ResetRaw(r.typ, r.entries)
		r.text.decode(&r.dictionary, 0, r.entries, nil)
		r.dictionary.ID = vector.NewID()
	}
	return &r.dictionary
}

// FilterNull keeps the rows that are NULL, or those that are not. Like every filter, it takes a mask
// of the whole chunk.
func (r *Reader) FilterNull(keep vector.Mask, wantNull bool) {
	switch {
	case r.nulls != nil && wantNull:
		maskOf(keep, 0, r.rows).And(r.nulls)
	case r.nulls != nil:
		keep.AndNot(r.nulls)
	case wantNull != (r.form == formNull):
		clear(keep)
	}
}

// FilterRange keeps the rows of layout Int64 that lie in [lo, hi].
func (r *Reader) FilterRange(keep vector.Mask, lo, hi int64) {
	if r.form == formNull || lo > hi {
		clear(keep)
		return
	}
	keep.AndNot(r.nulls)
	r.values.filterRange(maskOf(keep, 0, r.rows), lo, hi)
}

// FilterSet keeps the rows of layout Int64 for which bit value-base of set is one.
func (r *Reader) FilterSet(keep vector.Mask, base int64, set []uint64) {
	if r.form == formNull || len(set) == 0 {
		clear(keep)
		return
	}
	keep.AndNot(r.nulls)
	r.values.filterSet(maskOf(keep, 0, r.rows), bitSet{base, set})
}

// FilterCodes keeps the rows whose entry of the Dictionary is in accept.
func (r *Reader) FilterCodes(keep, accept vector.Mask) {
	keep.AndNot(r.nulls)
	r.values.filterCodes(maskOf(keep, 0, r.rows), accept)
}

package index

import (
	"encoding/binary"
	"math/bits"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// pageBytes is about how much a lookup reads and searches: as much as the directory of a usual
	// slab, which makes their sum least. A longer list has a page to itself.
	pageBytes = 3000
	// A term that over one row in commonShare has is common: it would narrow too little to be
	// worth a list. A list of shortList rows is always kept.
	commonShare = 8
	shortList   = 64
)

func isCommon(count, rows int) bool { return count > max(rows/commonShare, shortList) }

// Built is the index of one column of a slab, ready for a Writer.
type Built struct {
	data  []byte // the pages, end to end
	pages []page
}

// page is what a directory says of some consecutive terms.
type page struct {
	first, last int64
	from, to    int
}

// Build indexes all the rows of a slab's column, with working memory that stays until arena closes.
func Build(arena *memory.Arena, kind Kind, column *vector.Vector) *Built {
	b, scratch := new(Built), &vector.Vector{Arena: arena}
	switch {
	case kind == Ngram:
		b.addGrams(arena, column.Flat(scratch))
	case column.Type.Kind.IsArray():
		b.addElements(arena, column.Flat(scratch))
	default:
		b.addValues(arena, kind, key.Of(column, scratch))
	}
	return b
}

// add appends a term, greater than all before it. gaps is empty if the term is common.
func (b *Built) add(term int64, count int, gaps []byte) {
	if len(b.pages) == 0 || len(b.data)+len(gaps) > b.pages[len(b.pages)-1].from+pageBytes {
		b.pages = append(b.pages, page{first: term, last: term, from: len(b.data)})
	}
	p := &b.pages[len(b.pages)-1]
	b.data = binary.AppendUvarint(b.data, uint64(term-p.last))
	switch {
	case len(gaps) == 0:
		b.data = append(b.data, 0)
	case count == 1:
		row, _ := binary.Uvarint(gaps)
		b.data = binary.AppendUvarint(b.data, row<<1|1)
	default:
		b.data = append(binary.AppendUvarint(b.data, uint64(len(gaps))<<1), gaps...)
	}
	p.last, p.to = term, len(b.data)
}

// postings pairs terms with the rows that have them, in the order of the rows.
type postings struct {
	arena *memory.Arena
	terms []int64
	rows  []uint32
}

func newPostings(arena *memory.Arena, most int) *postings {
	return &postings{arena, memory.Raw[int64](arena, most)[:0], memory.Raw[uint32](arena, most)[:0]}
}

func (p *postings) add(kind Kind, keys *vector.Vector, i, row int) {
	if !keys.IsNull(i) {
		p.terms, p.rows = append(p.terms, kind.termAt(keys, i)), append(p.rows, uint32(row))
	}
}

func (b *Built) addValues(arena *memory.Arena, kind Kind, keys *vector.Vector) {
	p := newPostings(arena, keys.Len)
	for row := range keys.Len {
		p.add(kind, keys, row, row)
	}
	b.addPostings(p, keys.Len)
}

func (b *Built) addElements(arena *memory.Arena, arrays *vector.Vector) {
	present, count := vector.Mask(nil).All(arrays.Len), 0
	present.AndNot(arrays.Nulls)
	for row := range present.Rows() {
		list := nested.Open(arrays.Bytes(row))
		count += list.Len()
	}
	p, elements, scratch := newPostings(arena, count), &vector.Vector{Arena: arena}, &vector.Vector{Arena: arena}
	for row := range present.Rows() {
		if codec.Unpack(elements, arrays.Type, arrays.Bytes(row)); elements.Len == 0 {
			continue
		}
		keys := key.Of(elements, scratch)
		for i := range keys.Len {
			p.add(Bitmap, keys, i, row)
		}
	}
	b.addPostings(p, arrays.Len)
}

func (b *Built) addPostings(p *postings, slabRows int) {
	if len(p.terms) == 0 {
		return
	}
	terms := &vector.Vector{Type: types.Int8, Len: len(p.terms), Words: p.terms}
	sorted := order.Rows(p.arena, &vector.Batch{Columns: []*vector.Vector{terms}, Len: terms.Len}, []order.Key{{Column: 0}})
	var gaps []byte
	for len(sorted) > 0 {
		term, count, next := p.terms[sorted[0]], 0, uint32(0)
		// The sort is stable, so a term's rows ascend. An array may have it twice.
		for gaps = gaps[:0]; len(sorted) > 0 && p.terms[sorted[0]] == term; sorted = sorted[1:] {
			if row := p.rows[sorted[0]]; row >= next {
				gaps, next, count = binary.AppendUvarint(gaps, uint64(row-next)), row+1, count+1
			}
		}
		if isCommon(count, slabRows) {
			gaps = gaps[:0]
		}
		b.add(term, count, gaps)
	}
}

// gramList is the rows of one gram, while they are measured and then written.
type gramList struct {
	// next is the row after the last one that had the gram.
	next, count uint32
	// end is the list's size while it is measured, and then where its next byte goes.
	end int
}

// addGrams goes over the text twice, so that each list is written once and in its place.
func (b *Built) addGrams(arena *memory.Arena, text *vector.Vector) {
	lists := memory.Make[gramList](arena, gramCount)
	measureGrams((*[gramCount]gramList)(lists), text)
	size := 0
	for i := range lists {
		l := &lists[i]
		if isCommon(int(l.count), text.Len) {
			l.next, l.end = uint32(text.Len), size // No row is new to it.
		} else {
			l.next, l.end, size = 0, size, size+l.end
		}
	}
	gaps := memory.Raw[byte](arena, size)
	writeGrams((*[gramCount]gramList)(lists), text, gaps)
	b.data = make([]byte, 0, size+size/8)
	from := 0
	for gram, l := range lists {
		if l.count > 0 {
			b.add(int64(gram), int(l.count), gaps[from:l.end])
			from = l.end
		}
	}
}

// gramsOf returns the window over a row's first bytes, and the bytes that each end a gram.
func gramsOf(text *vector.Vector, row uint32) (start uint32, rest []byte) {
	s := text.Bytes(int(row))
	if len(s) < gramBytes || text.IsNull(int(row)) {
		return 0, nil
	}
	return nextGram(nextGram(0, s[0]), s[1]), s[gramBytes-1:]
}

func measureGrams(lists *[gramCount]gramList, text *vector.Vector) {
	for row := range uint32(text.Len) {
		gram, rest := gramsOf(text, row)
		for _, c := range rest {
			gram = nextGram(gram, c)
			if l := &lists[gram]; l.next <= row {
				l.end += (bits.Len32((row-l.next)|1) + 6) / 7
				l.next, l.count = row+1, l.count+1
			}
		}
	}
}

func writeGrams(lists *[gramCount]gramList, text *vector.Vector, gaps []byte) {
	for row := range uint32(text.Len) {
		gram, rest := gramsOf(text, row)
		for _, c := range rest {
			gram = nextGram(gram, c)
			if l := &lists[gram]; l.next <= row {
				l.end += binary.PutUvarint(gaps[l.end:], uint64(row-l.next))
				l.next = row + 1
			}
		}
	}
}

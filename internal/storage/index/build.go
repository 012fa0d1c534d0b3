package index

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/types"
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

// Build indexes all the rows of a slab's column, with working memory from arena.
func Build(arena *memory.Arena, kind Kind, column *vector.Vector) *Built {
	b, scratch := new(Built), &vector.Vector{Arena: arena}
	defer scratch.Release()
	if kind == Ngram {
		b.addGrams(arena, column.Flat(scratch))
	} else {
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

func (b *Built) addValues(arena *memory.Arena, kind Kind, keys *vector.Vector) {
	terms := &vector.Vector{Arena: arena}
	defer terms.Release()
	terms.Reset(types.Int8, keys.Len)
	for row := range keys.Len {
		terms.Words[row] = kind.termAt(keys, row)
	}
	sorted := order.Rows(arena, &vector.Batch{Columns: []*vector.Vector{terms}, Len: keys.Len}, []order.Key{{Column: 0}})
	defer memory.Free(arena, sorted)
	var gaps []byte
	for rest := slices.DeleteFunc(sorted, func(row uint32) bool { return keys.IsNull(int(row)) }); len(rest) > 0; {
		term, count := terms.Words[rest[0]], 1
		for count < len(rest) && terms.Words[rest[count]] == term {
			count++
		}
		if gaps = gaps[:0]; !isCommon(count, keys.Len) {
			next := uint32(0)
			for _, row := range rest[:count] { // The sort is stable, so they ascend.
				gaps, next = binary.AppendUvarint(gaps, uint64(row-next)), row+1
			}
		}
		b.add(term, count, gaps)
		rest = rest[count:]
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
	defer memory.Free(arena, lists)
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
	defer memory.Free(arena, gaps)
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

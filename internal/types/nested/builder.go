package nested

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
)

// ErrTooLarge refuses a value of more than MaxBytes.
var ErrTooLarge = sqlerr.New(sqlerr.ProgramLimitExceeded, "an array, map or jsonb value is larger than the limit of 256 MiB")

// Builder writes lists, which may nest. An item is whatever was appended to Buf before End.
// Past MaxBytes it takes no more items, and Result fails.
type Builder struct {
	Buf []byte
	// entries has those of every open list, as offsets in Buf.
	entries  []int
	tooLarge bool
	pairs    [][2][]byte
	unsorted []byte
}

// Mark is where an open list starts.
type Mark struct{ offset, entry int }

// Reset empties the builder, and keeps its memory.
func (b *Builder) Reset() { b.Buf, b.entries, b.tooLarge = b.Buf[:0], b.entries[:0], false }

// Start is Reset and then Open.
func (b *Builder) Start() Mark {
	b.Reset()
	return Mark{}
}

// Open starts a list.
func (b *Builder) Open() Mark { return Mark{len(b.Buf), len(b.entries)} }

// End ends an item.
func (b *Builder) End() { b.addEntry(0) }

func (b *Builder) addEntry(null int) {
	if len(b.Buf)+len(b.entries) > MaxBytes {
		b.Buf, b.tooLarge = b.Buf[:min(len(b.Buf), MaxBytes)], true
		return
	}
	b.entries = append(b.entries, len(b.Buf)<<1|null)
}

// Add adds a whole item, or NULL for nil.
func (b *Builder) Add(item []byte) {
	if item == nil {
		b.addEntry(1)
		return
	}
	b.Buf = append(b.Buf, item...)
	b.End()
}

// AddRange adds the items [from, to) of a list.
func (b *Builder) AddRange(l *List, from, to int) {
	for i := from; i < to; i++ {
		b.Add(l.At(i))
	}
}

// Close ends the list that began at m.
func (b *Builder) Close(m Mark) {
	entries := b.entries[m.entry:]
	if b.entries = b.entries[:m.entry]; b.tooLarge {
		return
	}
	width := 4
	if largest := max((len(b.Buf)-m.offset)<<1|1, len(entries)); largest <= math.MaxUint8 {
		width = 1
	} else if largest <= math.MaxUint16 {
		width = 2
	}
	buf := b.Buf
	for _, entry := range entries {
		buf = binary.LittleEndian.AppendUint32(buf, uint32(entry-m.offset<<1))[:len(buf)+width]
	}
	buf = binary.LittleEndian.AppendUint32(buf, uint32(len(entries)))[:len(buf)+width]
	b.Buf = append(buf, byte(version<<4|width))
}

// ClosePairs ends a list of keys, each followed by its value, and sorts it for Find. Of equal
// keys the last stays.
func (b *Builder) ClosePairs(m Mark) {
	if !b.tooLarge && !b.ascends(m) {
		b.sortPairs(m)
	}
	b.Close(m)
}

func (b *Builder) ascends(m Mark) bool {
	var previous []byte
	for i, start := m.entry, m.offset; i < len(b.entries); i, start = i+2, b.entries[i+1]>>1 {
		key := b.Buf[start : b.entries[i]>>1]
		if i > m.entry && compareKeys(previous, key) >= 0 {
			return false
		}
		previous = key
	}
	return true
}

func (b *Builder) sortPairs(m Mark) {
	// The extra byte keeps empty items from being nil.
	b.unsorted, b.pairs = append(append(b.unsorted[:0], b.Buf[m.offset:]...), 0), b.pairs[:0]
	for i, start := m.entry, 0; i < len(b.entries); i += 2 {
		middle, end := b.entries[i]>>1-m.offset, b.entries[i+1]>>1-m.offset
		pair := [2][]byte{b.unsorted[start:middle], b.unsorted[middle:end]}
		if b.entries[i+1]&1 != 0 {
			pair[1] = nil
		}
		b.pairs, start = append(b.pairs, pair), end
	}
	slices.SortStableFunc(b.pairs, func(x, y [2][]byte) int { return compareKeys(x[0], y[0]) })
	b.Buf, b.entries = b.Buf[:m.offset], b.entries[:m.entry]
	for i, pair := range b.pairs {
		if i+1 == len(b.pairs) || !bytes.Equal(pair[0], b.pairs[i+1][0]) {
			b.Add(pair[0])
			b.Add(pair[1])
		}
	}
}

// Result is what was built since Reset.
func (b *Builder) Result() ([]byte, error) {
	if b.tooLarge || len(b.Buf) > MaxBytes {
		return nil, ErrTooLarge
	}
	return b.Buf, nil
}

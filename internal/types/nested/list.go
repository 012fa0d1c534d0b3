// Package nested is the stored form of arrays, maps and the containers of jsonb: a list of byte
// strings, any of which can be read without looking at the others.
//
// The items lie end to end. After them come an entry for each (its end, doubled, plus one if it
// is NULL), their count, and a byte with the version in its high half and the width of the
// entries and the count in its low half. With that at the back, lists nest without being copied.
package nested

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"sort"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

const version = 1

// MaxBytes is the largest list: PostgreSQL's limit for jsonb.
const MaxBytes = 1<<28 - 1

// ErrVersion is raised, as a panic, by a value that this release cannot read.
var ErrVersion = sqlerr.New(sqlerr.DataCorrupted, "an array, map or jsonb value has an unknown format version")

// List is an opened list. The zero List is empty.
type List struct {
	data, entries []byte
	width, count  int
}

// Open reads a list's trailer. The empty string, which NULL rows hold, is an empty list.
func Open(b []byte) List {
	if len(b) == 0 {
		return List{}
	}
	last := len(b) - 1
	if b[last]>>4 != version {
		panic(ErrVersion)
	}
	width := int(b[last] & 15)
	count := number(b, last-width, width)
	return List{data: b, entries: b[last-width*(count+1):], width: width, count: count}
}

func number(b []byte, at, width int) int {
	switch width {
	case 1:
		return int(b[at])
	case 2:
		return int(binary.LittleEndian.Uint16(b[at:]))
	}
	return int(binary.LittleEndian.Uint32(b[at:]))
}

// Len is the number of items.
func (l *List) Len() int { return l.count }

// At returns item i, which is nil if, and only if, it is NULL.
func (l *List) At(i int) []byte {
	entry, start := number(l.entries, i*l.width, l.width), 0
	if entry&1 != 0 {
		return nil
	}
	if i > 0 {
		start = number(l.entries, (i-1)*l.width, l.width) >> 1
	}
	return l.data[start : entry>>1]
}

// Index is the position of the first item that equals one which is not NULL, or -1.
func (l *List) Index(item []byte) int {
	start := 0
	for i := range l.count {
		entry := number(l.entries, i*l.width, l.width)
		if entry == (start+len(item))<<1 && (len(item) == 0 || l.data[start] == item[0] && bytes.Equal(l.data[start:entry>>1], item)) {
			return i
		}
		start = entry >> 1
	}
	return -1
}

// Find looks up a key in a list that ClosePairs made.
func (l *List) Find(key []byte) (value []byte, found bool) {
	pair, found := sort.Find(l.count/2, func(i int) int { return compareKeys(key, l.At(2*i)) })
	if !found {
		return nil, false
	}
	return l.At(2*pair + 1), true
}

// compareKeys puts shorter keys first, as jsonb does.
func compareKeys(a, b []byte) int {
	if len(a) != len(b) {
		return cmp.Compare(len(a), len(b))
	}
	return bytes.Compare(a, b)
}

// AppendWord appends an element of one word: little-endian, in the fewest bytes that keep its sign.
func AppendWord(dst []byte, word int64) []byte {
	for ; word != int64(int8(word)); word >>= 8 {
		dst = append(dst, byte(word))
	}
	return append(dst, byte(word))
}

// Word undoes AppendWord.
func Word(item []byte) int64 {
	word := int64(int8(item[len(item)-1]))
	for i := len(item) - 2; i >= 0; i-- {
		word = word<<8 | int64(item[i])
	}
	return word
}

// AppendWide appends an element of two words: the low one whole, and the high one as AppendWord does.
func AppendWide(dst []byte, wide types.Int128) []byte {
	return AppendWord(binary.LittleEndian.AppendUint64(dst, wide.Lo), wide.Hi)
}

// Wide undoes AppendWide.
func Wide(item []byte) types.Int128 {
	return types.Int128{Lo: binary.LittleEndian.Uint64(item), Hi: Word(item[8:])}
}

package order

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// stringStepBytes is how much of a string one word holds. Its last byte says how many bytes
// were left, up to one more than this.
const stringStepBytes = 7

// level gives each row a word: from packed integer columns, or from a column of strings.
type level struct {
	packed   []int64
	usedBits int

	strings *vector.Vector
	scratch *vector.Vector
	invert  uint64 // all ones for a descending string
}

type levelBuilder struct {
	arena  *memory.Arena
	levels []level
	column []int64
}

func newLevels(arena *memory.Arena, b *vector.Batch, keys []Key) []level {
	lb := levelBuilder{arena: arena, column: memory.Raw[int64](arena, b.Len)}
	for _, k := range keys {
		scratch := &vector.Vector{Arena: arena}
		v := key.Of(b.Columns[k.Column], scratch)
		if v.Nulls != nil {
			kernel.MaskToBools(lb.column, v.Nulls)
			lb.pack(nil, k.NullsFirst)
		}
		switch v.Type.Layout() {
		case types.LayoutBytes:
			l := level{strings: v, scratch: scratch}
			if k.Descending {
				l.invert = math.MaxUint64
			}
			lb.levels = append(lb.levels, l)
			continue
		case types.LayoutInt128:
			lb.packWide(v, k.Descending)
		default:
			copy(lb.column, v.Words)
			lb.pack(v.Nulls, k.Descending)
		}
		scratch.Release()
	}
	memory.Free(arena, lb.column)
	return lb.levels
}

func (lb *levelBuilder) packWide(v *vector.Vector, descending bool) {
	narrow := true
	for i, w := range v.Wides() {
		lb.column[i] = w.Hi
		narrow = narrow && w.IsInt64()
	}
	var signBit uint64
	if !narrow {
		lb.pack(v.Nulls, descending)
		signBit = 1 << 63
	}
	for i, w := range v.Wides() {
		lb.column[i] = int64(w.Lo ^ signBit)
	}
	lb.pack(v.Nulls, descending)
}

// pack adds lb.column to the last level if its range fits there, and otherwise as a new level.
func (lb *levelBuilder) pack(nulls vector.Mask, descending bool) {
	column := lb.column
	for row := range nulls.Rows() {
		column[row] = 0
	}
	lo, hi := kernel.MinMax(column)
	width := bits.Len64(uint64(hi - lo))
	if width == 0 {
		return
	}
	if n := len(lb.levels); n == 0 || lb.levels[n-1].strings != nil || lb.levels[n-1].usedBits+width > 64 {
		lb.levels = append(lb.levels, level{packed: memory.Make[int64](lb.arena, len(column))})
	}
	l := &lb.levels[len(lb.levels)-1]
	l.usedBits += width
	if stride := int64(1) << (64 - l.usedBits); descending {
		kernel.AddKey64(l.packed, column, hi, -stride)
	} else {
		kernel.AddKey64(l.packed, column, lo, stride)
	}
}

// load writes the word of each row. For strings, that is the one at depth bytes.
func (l *level) load(words []uint64, rows []uint32, depth int) {
	if l.strings == nil {
		kernel.Gather64(memory.View[int64](words), l.packed, rows)
		return
	}
	for i, row := range rows {
		var word uint64
		if !l.strings.IsNull(int(row)) {
			rest := l.strings.Bytes(int(row))[depth:]
			if len(rest) > stringStepBytes {
				word = binary.BigEndian.Uint64(rest)&^0xff | (stringStepBytes + 1)
			} else {
				var padded [8]byte
				padded[stringStepBytes] = byte(copy(padded[:], rest))
				word = binary.BigEndian.Uint64(padded[:])
			}
		}
		words[i] = word ^ l.invert
	}
}

// continues reports whether strings with this word have more bytes.
func (l *level) continues(word uint64) bool {
	return l.strings != nil && byte(word^l.invert) > stringStepBytes
}

func (l *level) release(arena *memory.Arena) {
	memory.Free(arena, l.packed)
	if l.scratch != nil {
		l.scratch.Release()
	}
}

package fsst

import (
	"encoding/binary"
	"unsafe"

	"github.com/basalt/basalt/internal/vector"
)

// Compress writes the strings' codes end to end, and how many each string took to counts.
// It returns their total. There must be room in codes for one code a byte.
func (t *Table) Compress(codes []uint16, counts []int64, spans []vector.Span, data []byte) int {
	total := 0
	for i, span := range spans {
		text := span.In(data)
		if span.Offset()+span.Len()+maxSymbolBytes > len(data) {
			text = append(make([]byte, 0, len(text)+maxSymbolBytes), text...)
		}
		n := t.compress(codes[total:total+len(text)], text)
		counts[i] = int64(n)
		total += n
	}
	return total
}

// compress encodes one string, after which maxSymbolBytes more can be read.
func (t *Table) compress(codes []uint16, text []byte) int {
	start, n := unsafe.Pointer(unsafe.SliceData(text)), 0
	for at := 0; at < len(text); n++ {
		window := (*[maxSymbolBytes]byte)(unsafe.Add(start, at))
		over := len(text) - at - maxSymbolBytes
		inside := &prefixMasks[(over&(over>>63)-1)&15]
		lo := binary.LittleEndian.Uint64(window[:]) | ^inside.lo
		hi := binary.LittleEndian.Uint64(window[8:]) | ^inside.hi
		best := uint64(t.short[uint16(lo)])
		best = t.prefer(best, t.slots[0][slot(lo, hi, tier0)], lo)
		best = t.prefer(best, t.slots[1][slot(lo, hi, tier1)], lo)
		best = t.prefer(best, t.slots[2][slot(lo, hi, tier2)], lo)
		best = t.preferLong(best, t.slots[3][slot(lo, hi, tier3)], lo, hi)
		best = t.preferLong(best, t.slots[4][slot(lo, hi, tier4)], lo, hi)
		codes[n] = uint16(best >> 4)
		at += int(best&15) + 1
	}
	return n
}

// prefer returns m, of at most seven bytes, if the text starts with it.
func (t *Table) prefer(best uint64, m match, lo uint64) uint64 {
	return choose(lo&prefixMasks[m&15].lo^t.lo[m>>4], uint64(m), best)
}

func (t *Table) preferLong(best uint64, m match, lo, hi uint64) uint64 {
	mask := &prefixMasks[m&15]
	return choose((lo&mask.lo^t.lo[m>>4])|(hi&mask.hi^t.hi[m>>4]), uint64(m), best)
}

// choose is arithmetic because the compiler would branch on a choice that feeds an address.
func choose(difference, ifZero, otherwise uint64) uint64 {
	return ifZero ^ (ifZero^otherwise)&uint64(int64(difference|-difference)>>63)
}

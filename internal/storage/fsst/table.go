// Package fsst compresses short strings so that each can be decoded alone.
//
// It is Fast Static Symbol Table compression (Boncz, Neumann and Leis, VLDB 2020) with wider codes:
// a table has up to 4,096 symbols of up to 16 bytes, where the paper has 255 of up to 8. Whole words
// then take one code, and as codes 0 to 255 are the single bytes, decoding has no escapes to test for.
//
// A stored table lists the longer symbols in code order, which is by length:
//
//	| how many symbols have 2, 3, ... 16 bytes (15 varints) | their bytes |
package fsst

import (
	"encoding/binary"
	"math/bits"

	"github.com/basalt/basalt/internal/storage/field"
)

const (
	maxSymbolBytes = 16
	singleBytes    = 256
	maxCodeBits    = 12
	maxSymbols     = 1 << maxCodeBits
	slotBits       = 14
	// filler stands for the bytes past a string's end. No longer symbol holds it, so none can match
	// there. UTF-8 never uses it.
	filler = 0xff
)

// symbol is up to 16 bytes, little-endian, and zero past its length.
type symbol struct {
	lo, hi uint64
	length int
}

func (s symbol) append(dst []byte) []byte {
	dst = binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint64(dst, s.lo), s.hi)
	return dst[:len(dst)-maxSymbolBytes+s.length]
}

// match is a symbol's code, above four bits that hold its length less one.
type match uint16

func newMatch(code, length int) match { return match(code<<4 | (length - 1)) }

// The bytes that each tier hashes. A symbol belongs to the last tier that it is long enough for,
// and a tier holds one symbol for each hash, so finding the longest match takes no search.
const (
	tier0, tier1, tier2, tier3 = 3, 5, 7, 9

	tiers = 4
)

var tierBytes = [tiers]int{tier0, tier1, tier2, tier3}

// prefixMasks[n] keeps the first n+1 bytes.
var prefixMasks = func() (masks [maxSymbolBytes + 1]struct{ lo, hi uint64 }) {
	for n := range masks {
		masks[n].lo, masks[n].hi = 1<<(8*(n+1))-1, 1<<(8*max(n-7, 0))-1
	}
	return masks
}()

// slot hashes the first n bytes.
func slot(lo, hi uint64, n int) uint64 {
	const multiplier = 0x9e3779b97f4a7c15
	if n > 8 {
		return (lo*multiplier + hi*(uint64(multiplier)<<(128-8*n))) >> (64 - slotBits)
	}
	return lo * (uint64(multiplier) << (64 - 8*n)) >> (64 - slotBits)
}

// Table is a set of symbols, indexed for compression.
type Table struct {
	count   int
	lo, hi  [maxSymbols]uint64
	lengths [maxSymbols]uint8
	// short is the longest match of one or two bytes, for every two bytes.
	short [1 << 16]match
	// An empty slot reads as the symbol of byte 0, which is harmless: it is checked as any other.
	slots [tiers][1 << slotBits]match
}

func (t *Table) symbol(code int) symbol { return symbol{t.lo[code], t.hi[code], int(t.lengths[code])} }

// reset leaves only the single bytes.
func (t *Table) reset() {
	t.count = singleBytes
	for b := range singleBytes {
		t.lo[b], t.hi[b], t.lengths[b], t.short[b] = uint64(b), 0, 1, newMatch(b, 1)
	}
	for done := singleBytes; done < len(t.short); done *= 2 {
		copy(t.short[done:], t.short[:done])
	}
	clear(t.slots[:])
}

// add gives s the next code, unless its slot is taken.
func (t *Table) add(s symbol) {
	place := &t.short[uint16(s.lo)]
	for tier, n := range tierBytes {
		if s.length >= n {
			place = &t.slots[tier][slot(s.lo, s.hi, n)]
		}
	}
	if *place>>4 >= singleBytes {
		return
	}
	*place = newMatch(t.count, s.length)
	t.lo[t.count], t.hi[t.count], t.lengths[t.count] = s.lo, s.hi, uint8(s.length)
	t.count++
}

// CodeBits is the width at which the table's codes are packed.
func (t *Table) CodeBits() int { return codeBits(t.count) }

func codeBits(symbols int) int { return bits.Len(uint(symbols - 1)) }

// Append writes the table for Decoder.Reset.
func (t *Table) Append(dst []byte) []byte {
	var counts [maxSymbolBytes + 1]int
	for _, length := range t.lengths[:t.count] {
		counts[length]++
	}
	for _, count := range counts[2:] {
		dst = field.AppendCount(dst, count)
	}
	for code := singleBytes; code < t.count; code++ {
		dst = t.symbol(code).append(dst)
	}
	return dst
}

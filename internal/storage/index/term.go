// Package index finds the rows of a slab that may hold a value, a range of values or some text.
//
// Every kind of index is the same structure: sorted 64-bit terms, each with the rows that have it.
// The kinds differ in the terms that they give a value. Several values may share a term, so an
// index only narrows the rows, and the caller must still test them. docs/file-format.md has the bytes.
package index

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Kind is a way to give terms to values, spelled as in CREATE INDEX.
type Kind string

const (
	// Bitmap gives terms that keep the order of the values. An array has those of its elements.
	Bitmap Kind = "bitmap"
	// Hash gives short terms, however long and alike the values are.
	Hash Kind = "hash"
	// Ngram gives a term to every three bytes of a string.
	Ngram Kind = "ngram"
)

// Kinds lists every kind, the one that is best for equality first.
var Kinds = []Kind{Hash, Bitmap, Ngram}

// KindFor picks a kind for a column. Strings and uuids are mostly looked up whole.
func KindFor(t types.Type) Kind {
	if t.IsString() || t.Kind == types.KindBytea || t.Kind == types.KindUUID {
		return Hash
	}
	return Bitmap
}

// Serves reports whether a column of some type can have this kind of index.
func (k Kind) Serves(t types.Type) bool {
	if k == Ngram {
		// LIKE sees the padding of a char, which is not stored.
		return t.IsString() && t.Kind != types.KindChar || t.Kind == types.KindBytea
	}
	// JSON and maps have no terms.
	return t.Kind <= types.KindUUID || k == Bitmap && t.Kind.IsArray() && k.Serves(t.Element())
}

const (
	// hashBits lets one slab in 32,768 answer wrongly that it has a value.
	hashBits = 32
	// A string's ordered term is its first prefixBytes, and then a hash that tells apart the
	// strings which start alike.
	prefixBytes = 5
	suffixMask  = 1<<(64-8*prefixBytes) - 1
)

// termAt is the term of a row of a vector from key.Of. A numeric has the same term in 64 bits as
// in 128, since a scan may read it as either.
func (k Kind) termAt(keys *vector.Vector, row int) int64 {
	switch keys.Type.Layout() {
	case types.LayoutBytes:
		return k.stringTerm(keys.Bytes(row))
	case types.LayoutInt128:
		return k.wideTerm(keys.Wides()[row], keys.Type)
	}
	return k.wideTerm(types.Widen(keys.Words[row]), keys.Type)
}

func (k Kind) stringTerm(s []byte) int64 {
	if k == Hash {
		return int64(xxh3.Hash(s) >> (64 - hashBits))
	}
	var prefix [8]byte
	copy(prefix[:prefixBytes], s)
	return int64(binary.BigEndian.Uint64(prefix[:])|xxh3.Hash(s)&suffixMask) ^ math.MinInt64
}

func (k Kind) wideTerm(w types.Int128, t types.Type) int64 {
	switch {
	case k == Hash:
		var both [16]byte
		binary.LittleEndian.PutUint64(both[:], w.Lo)
		binary.LittleEndian.PutUint64(both[8:], uint64(w.Hi))
		return k.stringTerm(both[:])
	case t.Kind == types.KindUUID:
		return w.Hi
	case w == types.Widen(int64(w.Lo)):
		return int64(w.Lo)
	case w.Hi < 0:
		return math.MinInt64
	}
	return math.MaxInt64
}

func (k Kind) termOf(t types.Type, value types.Value) int64 {
	return k.termAt(key.Of(vector.Of(t, value), new(vector.Vector)), 0)
}

const (
	gramBytes  = 3
	symbolBits = 6
	gramCount  = 1 << (gramBytes * symbolBits)
)

// symbols maps bytes to six bits. An ASCII letter has one symbol in both cases, so that ILIKE is
// served too, and shares it with no other ASCII byte; nor does a digit. The bytes that continue a
// UTF-8 character all differ.
var symbols = func() (table [256]uint8) {
	const letters, digits = 26, 10
	others := 0
	for b := range table {
		switch lower := b | 0x20; {
		case b >= 0x80:
			table[b] = uint8(b % (1 << symbolBits))
		case lower >= 'a' && lower <= 'z':
			table[b] = uint8(lower - 'a')
		case b >= '0' && b <= '9':
			table[b] = uint8(letters + b - '0')
		default:
			table[b] = uint8(letters + digits + others%(1<<symbolBits-letters-digits))
			others++
		}
	}
	return table
}()

// nextGram moves a window of gramBytes on by one byte.
func nextGram(gram uint32, b byte) uint32 { return (gram<<symbolBits | uint32(symbols[b])) % gramCount }

package fsst

import (
	"encoding/binary"
	"unsafe"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// groupStrings are decoded together, so that their codes stay in the first-level cache.
	groupStrings = 128
	// groupCodes bounds the room that is set aside for text whose length is not yet known.
	groupCodes = 1 << 14
)

// Decoder expands the codes of one stored table. It is reusable, and its zero value is ready for Reset.
type Decoder struct {
	counts [maxSymbolBytes + 1]int
	stored []byte
	width  int

	// The index is built on first use: many readers never decode a string.
	indexed bool
	index   *symbolIndex
	codes   []uint32
}

// symbolIndex makes every code of maxCodeBits safe to expand, whatever was stored.
type symbolIndex struct {
	// entries holds a symbol's place in text, above a byte that holds its length.
	entries [maxSymbols]uint32
	text    [(maxSymbols + 1) * maxSymbolBytes]byte
}

// Reset reads a table that Table.Append wrote, and borrows its bytes.
func (d *Decoder) Reset(r *field.Reader) {
	symbols, size := singleBytes, 0
	for length := 2; length <= maxSymbolBytes; length++ {
		d.counts[length] = r.Count("a count of symbols", 0, maxSymbols-symbols)
		symbols += d.counts[length]
		size += d.counts[length] * length
	}
	d.stored, d.width, d.indexed = r.Bytes(size), codeBits(symbols), false
}

// CodeBits is the width at which the table's codes are packed.
func (d *Decoder) CodeBits() int { return d.width }

func (d *Decoder) buildIndex() {
	if d.index == nil {
		d.index = new(symbolIndex)
		for b := range singleBytes {
			d.index.text[b], d.index.entries[b] = byte(b), uint32(b<<8|1)
		}
	}
	copy(d.index.text[singleBytes:], d.stored)
	entries, at := d.index.entries[singleBytes:], uint32(singleBytes)
	for length, count := range d.counts {
		for i := range entries[:count] {
			entries[i] = at<<8 | uint32(length)
			at += uint32(length)
		}
		entries = entries[count:]
	}
	clear(entries)
	d.indexed = true
}

// Decode turns out's spans, which locate runs of codes within packed, into strings that it adds to
// out's Data. The codes are followed by kernel.Padding. If dense is set, the spans ascend without
// overlap, and the codes between them are decoded too, which is faster where they are few.
// It returns false if a string is too long to have been written.
func (d *Decoder) Decode(out *vector.Vector, packed []byte, dense bool) bool {
	if !d.indexed {
		d.buildIndex()
	}
	for spans := out.Spans(); len(spans) > 0; {
		group := spans[:min(len(spans), groupStrings)]
		spans = spans[len(group):]
		last := group[len(group)-1]
		first, end := group[0].Offset(), last.Offset()+last.Len()
		if dense && end-first <= groupCodes {
			d.decodeRange(out, group, packed, first, end)
		} else if !d.decodeEach(out, group, packed) {
			return false
		}
	}
	return true
}

// decodeRange expands codes [first, end) in one loop that never looks for the end of a string.
func (d *Decoder) decodeRange(out *vector.Vector, spans []vector.Span, packed []byte, first, end int) {
	lead := first % 8 // Unpacking starts at a whole byte.
	d.codes = memory.Resize(nil, d.codes[:0], lead+end-first+1)
	kernel.Unpack32(d.codes[:lead+end-first], packed[first/8*d.width:], 0, d.width)
	codes, places := d.codes[lead:][:end-first], d.codes[lead:]
	start := len(out.Data)
	size := d.index.expand(out.GrowData((len(codes)+1)*maxSymbolBytes), codes)
	out.TruncateData(start + size)
	places[len(codes)] = uint32(size)
	for i, span := range spans {
		at := span.Offset() - first
		spans[i] = vector.NewSpan(start+int(places[at]), int(places[at+span.Len()]-places[at]))
	}
}

// expand writes the codes' symbols to dst, which has room for the longest, and replaces each code
// with the place where its symbol starts. It returns the bytes written.
//
//go:noinline
func (x *symbolIndex) expand(dst []byte, codes []uint32) int {
	to, at := unsafe.Pointer(&dst[0]), uintptr(0)
	for i, code := range codes {
		codes[i] = uint32(at)
		at += x.put(unsafe.Add(to, at), code)
	}
	return int(at)
}

// put writes a symbol, and whatever follows it up to maxSymbolBytes, and returns its length.
func (x *symbolIndex) put(to unsafe.Pointer, code uint32) uintptr {
	entry := x.entries[code%maxSymbols]
	*(*[maxSymbolBytes]byte)(to) = *(*[maxSymbolBytes]byte)(unsafe.Add(unsafe.Pointer(&x.text), entry>>8))
	return uintptr(uint8(entry))
}

// decodeEach expands only the codes of the given strings.
func (d *Decoder) decodeEach(out *vector.Vector, spans []vector.Span, packed []byte) bool {
	var lines [groupStrings]uint32
	for i, span := range spans {
		lines[i] = uint32(span.Offset() * d.width >> 9)
	}
	kernel.Prefetch(unsafe.Pointer(unsafe.SliceData(packed)), lines[:len(spans)], 6)
	at := len(out.Data)
	for i, span := range spans {
		start := at
		for code, end := span.Offset(), span.Offset()+span.Len(); code < end; code += groupCodes {
			n := min(end-code, groupCodes)
			if room := (n + 1) * maxSymbolBytes; len(out.Data)-at < room {
				out.GrowData(max(room, groupStrings*maxSymbolBytes))
			}
			at += d.index.expandPacked(out.Data[at:], packed, code*d.width, n, d.width)
		}
		if at-start > vector.MaxStringBytes {
			return false
		}
		spans[i] = vector.NewSpan(start, at-start)
	}
	out.TruncateData(at)
	return true
}

// expandPacked is expand for n codes that start at the given bit of packed.
func (x *symbolIndex) expandPacked(dst, packed []byte, bit, n, width int) int {
	to, at, mask := unsafe.Pointer(&dst[0]), uintptr(0), uint32(1)<<width-1
	for range n {
		at += x.put(unsafe.Add(to, at), binary.LittleEndian.Uint32(packed[bit>>3:])>>(bit&7)&mask)
		bit += width
	}
	return int(at)
}

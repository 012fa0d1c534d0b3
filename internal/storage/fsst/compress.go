package fsst

import (
	"encoding/binary"
	"unsafe"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// laneCount strings are compressed in turns. Each match waits on the one before it in its
	// string, so one string alone leaves the processor mostly idle.
	laneCount = 4
	// laneBytes of strings go to a lane at a time.
	laneBytes = 2048
	// lastCode marks the code that ends a string.
	lastCode = 1 << 15
)

// Compressor compresses strings. It keeps its buffers between calls; the zero Compressor is ready.
type Compressor struct {
	spans []uint64
	text  []byte
	// follow says of each byte of text how many more its string has, up to maxSymbolBytes.
	follow []byte
	marked []uint16
	ends   []int64
}

// lane is a stretch of whole strings of text, whose codes go to the same stretch of marked.
type lane struct{ start, at, end, out int }

// countdown is how follow ends for every string.
var countdown = [maxSymbolBytes]byte{15, 14, 13, 12, 11, 10, 9, 8, 7, 6, 5, 4, 3, 2, 1, 0}

// Compress writes the strings' codes end to end, and how many each string took to counts.
// It returns their total. There must be room in codes for one code a byte.
func (c *Compressor) Compress(t *Table, codes []uint16, counts []int64, spans []vector.Span, data []byte) (total int) {
	for len(spans) > 0 {
		var lanes [laneCount]lane
		n, size := 0, 0
		for i := range lanes {
			start := size
			for ; n < len(spans) && size-start < laneBytes; n++ {
				size += spans[n].Len()
			}
			lanes[i] = lane{start, start, size, start}
		}
		c.stage(spans[:n], data, size)
		t.match(&lanes, c.text, c.follow[maxSymbolBytes:], c.marked)
		total += c.collect(&lanes, codes[total:], counts[:n], spans[:n])
		spans, counts = spans[n:], counts[n:]
	}
	return total
}

// stage lays the strings end to end, so that match needs no branch at the end of each.
func (c *Compressor) stage(spans []vector.Span, data []byte, size int) {
	c.spans = append(c.spans[:0], memory.View[uint64](spans)...)
	c.text = memory.Resize(nil, c.text[:0], size+kernel.Padding)
	c.follow = memory.Resize(nil, c.follow[:0], maxSymbolBytes+size)
	c.marked = memory.Resize(nil, c.marked[:0], size)
	kernel.CopyStrings(c.text, 0, c.spans, data)
	memory.Fill(c.follow, maxSymbolBytes)
	// A short string's countdown spills over those before it, which come next and mend it.
	for i := len(spans) - 1; i >= 0; i-- {
		*(*[maxSymbolBytes]byte)(c.follow[size:]) = countdown
		size -= spans[i].Len()
	}
}

// match writes the longest symbol at each step of each lane.
func (t *Table) match(lanes *[laneCount]lane, text, follow []byte, marked []uint16) {
	for busy := true; busy; {
		busy = false
		for i := range lanes {
			l := &lanes[i]
			if l.at >= l.end {
				continue
			}
			window := (*[maxSymbolBytes]byte)(unsafe.Add(unsafe.Pointer(unsafe.SliceData(text)), l.at))
			following := match(follow[l.at])
			inside := &prefixMasks[following]
			lo := binary.LittleEndian.Uint64(window[:]) | ^inside.lo
			hi := binary.LittleEndian.Uint64(window[8:]) | ^inside.hi
			best := t.short[uint16(lo)]
			best = t.prefer(best, t.slots[0][slot(lo, hi, tier0)], lo)
			best = t.prefer(best, t.slots[1][slot(lo, hi, tier1)], lo)
			best = t.prefer(best, t.slots[2][slot(lo, hi, tier2)], lo)
			best = t.preferLong(best, t.slots[3][slot(lo, hi, tier3)], lo, hi)
			marked[l.out] = uint16(best>>4 | (following-best&15-1)&lastCode)
			l.at += int(best&15) + 1
			l.out++
			busy = true
		}
	}
}

// prefer returns m, of at most eight bytes, if the text starts with it.
func (t *Table) prefer(best, m match, lo uint64) match {
	if lo&prefixMasks[m&15].lo == t.lo[m>>4] {
		return m
	}
	return best
}

func (t *Table) preferLong(best, m match, lo, hi uint64) match {
	mask := &prefixMasks[m&15]
	if (lo&mask.lo^t.lo[m>>4])|(hi&mask.hi^t.hi[m>>4]) == 0 {
		return m
	}
	return best
}

// collect joins the lanes' codes, and counts those of each string.
func (c *Compressor) collect(lanes *[laneCount]lane, codes []uint16, counts []int64, spans []vector.Span) (total int) {
	c.ends = memory.Resize(nil, c.ends[:0], len(spans)+1)
	ends, ended := c.ends, 0
	ends[0] = 0
	for _, l := range lanes {
		for _, code := range c.marked[l.start:l.out] {
			codes[total] = code &^ lastCode
			total++
			ends[ended+1] = int64(total)
			ended += int(code / lastCode)
		}
	}
	for i, span := range spans {
		if counts[i] = 0; span.Len() > 0 {
			counts[i], ends = ends[1]-ends[0], ends[1:]
		}
	}
	return total
}

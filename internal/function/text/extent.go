package text

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// extent is the part of a vector's Data that some strings lie in.
type extent struct {
	from, to int
	// dense is set if the strings are in order and so close together that it pays to read all the
	// bytes in one sweep.
	dense bool
}

func extentOf(spans []vector.Span) extent {
	// gapBytes can be swept in the time that it takes to start on a string.
	const gapBytes = 128
	if len(spans) == 0 {
		return extent{}
	}
	size, ordered := kernel.MeasureSpans(memory.View[uint64](spans))
	last := spans[len(spans)-1]
	e := extent{from: spans[0].Offset(), to: last.Offset() + last.Len()}
	e.dense = ordered && e.to-e.from <= size+gapBytes*len(spans)
	return e
}

// isDenseASCII reports whether one sweep shows that each character of v is a byte.
func isDenseASCII(v *vector.Vector) bool {
	e := extentOf(v.Spans())
	return e.dense && kernel.IsASCII(v.Data[e.from:e.to])
}

// finder filters strings by what they contain.
type finder struct {
	spans  []vector.Span
	passed vector.Mask
	folded []byte
}

// filter keeps the rows of v that contain needle and then pass verify, which may be nil. With
// fold, both see the strings in lower case. It searches all the strings in one sweep, and returns
// false, having done nothing, where they lie too far apart for that.
func (f *finder) filter(keep vector.Mask, v *vector.Vector, needle []byte, fold bool, verify func(s []byte) bool) bool {
	spans, count := v.Spans(), keep.Count()
	if count < v.Len {
		f.spans = memory.Resize(nil, f.spans[:0], count)
		spans = f.spans
		kernel.Compress64(memory.View[int64](spans), v.Words, keep)
	}
	e := extentOf(spans)
	if !e.dense {
		return false
	}
	data := v.Data[e.from:e.to]
	if fold {
		f.folded = lowered(f.folded, data)
		data = f.folded
	}
	f.passed = f.passed.None(count)
	for i := 0; i < len(spans); {
		start := spans[i].Offset() - e.from
		found := kernel.Index(data[start:], needle)
		if found < 0 {
			break
		}
		found += start + e.from
		for spans[i].Offset()+spans[i].Len() < found+len(needle) {
			i++
		}
		if span := spans[i]; span.Offset() <= found {
			if verify == nil || verify(data[span.Offset()-e.from:][:span.Len()]) {
				f.passed.Set(i)
			}
			i++
		}
	}
	kernel.DepositBits(keep, f.passed)
	return true
}

// affixFilter filters strings by how they begin or end.
type affixFilter struct{ cut, wanted []uint64 }

// filter keeps the rows of v that have affix at their start, or else at their end.
func (f *affixFilter) filter(keep vector.Mask, v *vector.Vector, affix []byte, atEnd bool) {
	f.cut = memory.Resize(nil, f.cut[:0], v.Len)
	cut, size := f.cut, len(affix)
	if atEnd {
		for row, span := range v.Spans() {
			n := min(span.Len(), size)
			cut[row] = uint64(vector.NewSpan(span.Offset()+span.Len()-n, n))
		}
	} else {
		for row, span := range v.Spans() {
			cut[row] = uint64(span) - uint64(max(span.Len()-size, 0))
		}
	}
	f.filterEqual(keep, cut, v.Data, affix)
}

func (f *affixFilter) filterEqual(keep vector.Mask, spans []uint64, data, s []byte) {
	span := uint64(vector.NewSpan(0, len(s)))
	if len(f.wanted) < len(spans) || len(spans) > 0 && f.wanted[0] != span {
		f.wanted = memory.Extend(nil, f.wanted[:0], len(spans), span)
	}
	kernel.FilterStringsEq(keep, spans, data, f.wanted[:len(spans)], s)
}

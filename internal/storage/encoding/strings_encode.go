package encoding

import (
	"bytes"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// appendStrings writes the body of a chunk of strings, given the spans of the rows that are not NULL.
func (e *Encoder) appendStrings(dst []byte, c *chunkPlan, words []int64) []byte {
	spans, data, plain := memory.View[vector.Span](words), c.vector.Data, c.vector.Type.Plain()
	// With fewer repeats, codes and a pass over the entries for every scan cost more than they save.
	if c.stats.Rows >= smallRows && c.distinct*4 <= len(spans)*3 {
		e.integers = memory.Resize(e.arena, e.integers[:0], len(spans))
		if entries := e.distinct.strings(e.arena, e.integers, words, e.hashes, data, c.distinct); entries != nil {
			return e.appendStringDictionary(dst, c, entries, e.spread(e.integers))
		}
	}
	if plain {
		prefix := commonPrefix(spans, data)
		keys := e.keysOf(spans, data, len(prefix))
		c.stats.Min, c.stats.Max = stringBounds(extremeStrings(spans, data, keys))
		c.stats.Sorted = c.stats.Nulls == 0 && slices.IsSortedFunc(spans, func(a, b vector.Span) int {
			return bytes.Compare(a.In(data), b.In(data))
		})
		dst = c.appendZones(dst, c.zonesOf(e.spread(keys)), prefix)
	}
	if c.stats.Nulls > 0 {
		spans = memory.View[vector.Span](e.spread(words))
		for row := range c.vector.Nulls.Rows() {
			spans[row] = 0
		}
	}
	return e.text.append(append(dst, byte(formText)), c.column, spans, data)
}

func (e *Encoder) appendStringDictionary(dst []byte, c *chunkPlan, entries []vector.Span, codes []int64) []byte {
	data := c.vector.Data
	if c.vector.Type.Plain() {
		extremes := []vector.Span{entries[0], entries[len(entries)-1]}
		c.stats.Min, c.stats.Max = stringBounds(extremes[0].In(data), extremes[1].In(data))
		c.stats.Sorted = c.stats.Nulls == 0 && slices.IsSorted(codes)
		prefix, zones := commonPrefix(extremes, data), c.zonesOf(codes)
		for i, z := range zones {
			if z != emptyZone {
				zones[i] = zone{stringKey(entries[z.min].In(data)[len(prefix):]), stringKey(entries[z.max].In(data)[len(prefix):])}
			}
		}
		dst = c.appendZones(dst, zones, prefix)
	}
	dst = field.AppendCount(append(dst, byte(formDictionary)), len(entries))
	return e.ints.append(e.text.append(dst, c.column, entries, data), codes, codeSchemes, 0)
}

// keysOf returns each string's key, leaving out the first skip bytes.
func (e *Encoder) keysOf(spans []vector.Span, data []byte, skip int) []int64 {
	e.keys = memory.Resize(e.arena, e.keys[:0], len(spans))
	for i, span := range spans {
		e.keys[i] = stringKey(data[span.Offset()+skip : span.Offset()+span.Len()])
	}
	return e.keys
}

// commonPrefix returns up to maxBoundBytes with which every string starts.
func commonPrefix(spans []vector.Span, data []byte) []byte {
	prefix := spans[0].In(data)
	prefix = prefix[:min(len(prefix), maxBoundBytes)]
	for i := 1; i < len(spans) && len(prefix) > 0; i++ {
		for s := spans[i].In(data); !bytes.HasPrefix(s, prefix); {
			prefix = prefix[:len(prefix)-1]
		}
	}
	return prefix
}

// extremeStrings compares only the strings whose keys are extreme.
func extremeStrings(spans []vector.Span, data []byte, keys []int64) (least, most []byte) {
	lo, hi := kernel.MinMax(keys)
	least, most = spans[0].In(data), spans[0].In(data)
	for i, key := range keys {
		if key == lo && bytes.Compare(spans[i].In(data), least) < 0 {
			least = spans[i].In(data)
		}
		if key == hi && bytes.Compare(spans[i].In(data), most) > 0 {
			most = spans[i].In(data)
		}
	}
	return least, most
}

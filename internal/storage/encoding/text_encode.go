package encoding

import (
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/storage/fsst"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// leastCompressedBytes is the least text that pays for training and storing a symbol table.
	leastCompressedBytes = 16 << 10
	// leastRatio is the least compression for which it is worth giving up reading strings in place.
	leastRatio = 1.2
	// staleRatio is how far a table's compression may fall before a new one is trained.
	staleRatio = 0.93
	// Until a table has served repaidBytes, which dwarfs its training, it may fall to youngRatio.
	repaidBytes = 16 << 20
	youngRatio  = 0.8
)

// textModel is the symbol table that last suited a column. Training costs as much as compressing
// a whole chunk, and the next chunk is usually much like the last.
type textModel struct {
	table fsst.Table
	ratio float64
	bytes int
	// served counts the bytes that were offered since training.
	served int
}

// textEncoder writes lists of strings.
type textEncoder struct {
	arena   *memory.Arena
	ints    intEncoder
	trainer fsst.Trainer
	models  map[int]*textModel

	lengths, marks, wide []int64
	codes                []uint16
	spans                []uint64
}

// tableFor returns a table that compresses a column's strings well, or nil.
func (e *textEncoder) tableFor(column int, spans []vector.Span, data []byte, total int) *fsst.Table {
	if total < leastCompressedBytes {
		return nil
	}
	m, ratio := e.models[column], 0.0
	if m == nil {
		m = new(textModel)
		e.models[column] = m
	} else if total < 4*m.bytes && m.bytes < 4*total { // A table's size suits an amount of text.
		ratio = e.trainer.Ratio(&m.table, spans, data, total)
	}
	tolerated := staleRatio
	if m.served += total; m.served < repaidBytes {
		tolerated = youngRatio
	}
	// A table that failed says little about other text, so it is given up sooner.
	if ratio <= m.ratio*tolerated || m.ratio < leastRatio && ratio*staleRatio > m.ratio {
		e.trainer.Train(&m.table, spans, data, total)
		ratio = e.trainer.Ratio(&m.table, spans, data, total)
		m.ratio, m.bytes, m.served = ratio, total, 0
	}
	if ratio < leastRatio {
		return nil
	}
	return &m.table
}

func (e *textEncoder) append(dst []byte, column int, spans []vector.Span, data []byte) []byte {
	e.lengths = memory.Resize(e.arena, e.lengths[:0], len(spans))
	total := 0
	for i, span := range spans {
		e.lengths[i] = int64(span.Len())
		total += span.Len()
	}
	if table := e.tableFor(column, spans, data, total); table != nil {
		return e.appendCompressed(dst, table, spans, data, total)
	}
	dst = slices.Grow(e.appendLengths(append(dst, 0), total), total)
	e.spans = memory.Resize(e.arena, e.spans[:0], len(spans))
	copy(e.spans, memory.View[uint64](spans))
	kernel.CopyStrings(dst[:len(dst)+total], len(dst), e.spans, data)
	return dst[:len(dst)+total]
}

func (e *textEncoder) appendCompressed(dst []byte, table *fsst.Table, spans []vector.Span, data []byte, total int) []byte {
	e.codes = memory.Resize(e.arena, e.codes[:0], total)
	codes := e.codes[:e.trainer.Compress(table, e.codes, e.lengths, spans, data)]
	dst = e.appendLengths(table.Append(append(dst, 1)), len(codes))
	for part := range slices.Chunk(codes, blockRows) {
		e.wide = memory.Resize(e.arena, e.wide[:0], len(part))
		wide := e.wide[:len(part)]
		for i, code := range part {
			wide[i] = int64(code)
		}
		dst = appendBits(dst, wide, 0, table.CodeBits())
	}
	return dst
}

func (e *textEncoder) appendLengths(dst []byte, units int) []byte {
	dst = e.ints.append(field.AppendCount(dst, units), e.lengths, leafSchemes, 0)
	if e.ints.span == 0 {
		return dst
	}
	e.marks = e.marks[:0]
	for row, offset := markRows, int64(0); row < len(e.lengths); row += markRows {
		offset += kernel.Sum(e.lengths[row-markRows : row])
		e.marks = append(e.marks, offset)
	}
	return appendBits(dst, e.marks, 0, bits.Len(uint(units)))
}

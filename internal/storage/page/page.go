package page

import (
	"encoding/binary"
	"errors"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// A page is plain, because most hold a row or two and live for seconds. Counts are varints.
//
//	page:   | rows | columns | column ... |
//	column: | ID | has NULLs (1) | NULL mask, if so | values |
//
// Values are the vector's words or, for strings, every length and then all the bytes.

// maxRows bounds a page that has no columns; any other is bounded by its length.
const maxRows = 1 << 24

// ErrMalformed is a page that does not hold the columns that were asked for.
var ErrMalformed = errors.New("the page does not match its table's columns")

// Encode returns the page of a batch of flat vectors.
func Encode(columns []segment.Column, batch *vector.Batch) []byte {
	size := 0
	for _, v := range batch.Columns {
		size += v.SizeBytes() + 4
	}
	page := binary.AppendUvarint(make([]byte, 0, size), uint64(batch.Len))
	page = binary.AppendUvarint(page, uint64(len(columns)))
	for i, v := range batch.Columns {
		page = binary.AppendUvarint(page, uint64(columns[i].ID))
		if v.Nulls.Any() {
			page = append(append(page, 1), memory.View[byte](v.Nulls)[:maskBytes(v.Len)]...)
		} else {
			page = append(page, 0)
		}
		if v.Type.Layout() != types.LayoutBytes {
			page = append(page, memory.View[byte](v.Words)...)
			continue
		}
		for _, span := range v.Spans() {
			page = binary.AppendUvarint(page, uint64(span.Len()))
		}
		for _, span := range v.Spans() {
			page = append(page, span.In(v.Data)...)
		}
	}
	return page
}

func maskBytes(rows int) int { return (rows + 7) / 8 }

// Decode makes out, from vector.NewBatch, the rows of a page. Its strings borrow from the page.
func Decode(out *vector.Batch, columns []segment.Column, page []byte) error {
	in := cursor{rest: page}
	out.Len = in.count(maxRows)
	if in.count(len(columns)) != len(columns) || 8*len(page) < out.Len*len(columns) {
		return ErrMalformed
	}
	for i, v := range out.Columns {
		if id := int(columns[i].ID); in.count(id) != id {
			return ErrMalformed
		}
		v.ResetRaw(columns[i].Type, out.Len)
		if in.count(1) == 1 {
			copy(memory.View[byte](v.OwnNulls()), in.take(maskBytes(out.Len)))
			in.failed = in.failed || out.Len&63 != 0 && v.Nulls[out.Len>>6]>>(out.Len&63) != 0
		}
		if v.Type.Layout() != types.LayoutBytes {
			copy(memory.View[byte](v.Words), in.take(8*len(v.Words)))
			continue
		}
		total := 0
		for row := range v.Words {
			length := in.count(min(len(in.rest), vector.MaxStringBytes))
			v.Words[row] = int64(vector.NewSpan(total, length))
			total += length
		}
		v.Data = in.take(total)
	}
	if in.failed || len(in.rest) > 0 {
		return ErrMalformed
	}
	return nil
}

// cursor reads a page. Past a fault it yields nothing, so that callers check once.
type cursor struct {
	rest   []byte
	failed bool
}

func (c *cursor) count(limit int) int {
	n, size := binary.Uvarint(c.rest)
	if size <= 0 || n > uint64(limit) {
		*c = cursor{failed: true}
		return 0
	}
	c.rest = c.rest[size:]
	return int(n)
}

func (c *cursor) take(n int) []byte {
	if n > len(c.rest) {
		*c = cursor{failed: true}
		return nil
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

package page

import (
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// A page is plain, because most hold a row or two and live for seconds. Counts are varints.
//
//	page:   | rows | columns | column ... |
//	column: | ID | layout (1) | has NULLs (1) | NULL mask, if so | values |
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
		page = append(binary.AppendUvarint(page, uint64(columns[i].ID)), byte(v.Type.Layout()))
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

// layoutTypes has a type of each layout, as which a column that nobody wants is read.
var layoutTypes = []types.Type{types.Int8, types.Float8, types.UUID, types.Bytea}

// Decode makes out, from vector.NewBatch, the rows of a page. Its strings borrow from the page.
// Columns are found by ID, since the table may have gained or lost some after the page was written.
func Decode(out *vector.Batch, columns []segment.Column, page []byte) error {
	in := cursor{rest: page}
	out.Len = in.count(maxRows)
	stored := in.count(len(page))
	if 8*len(page) < out.Len*max(stored, min(len(columns), 1)) {
		return ErrMalformed
	}
	next := 0 // Columns never change their order.
	for range stored {
		id, layout := uint32(in.count(math.MaxUint32)), types.Layout(in.count(math.MaxInt8))
		if skipped := slices.IndexFunc(columns[next:], func(c segment.Column) bool { return c.ID == id }); skipped >= 0 {
			for ; skipped > 0; skipped, next = skipped-1, next+1 {
				columns[next].FillMissing(out.Columns[next], out.Len)
			}
			if columns[next].Type.Layout() != layout {
				return ErrMalformed
			}
			in.column(out.Columns[next], columns[next].Type, out.Len)
			next++
		} else if i := slices.IndexFunc(layoutTypes, func(t types.Type) bool { return t.Layout() == layout }); i >= 0 {
			in.column(new(vector.Vector), layoutTypes[i], out.Len)
		} else {
			return ErrMalformed
		}
		if in.failed {
			return ErrMalformed
		}
	}
	if in.failed || len(in.rest) > 0 {
		return ErrMalformed
	}
	for ; next < len(columns); next++ {
		columns[next].FillMissing(out.Columns[next], out.Len)
	}
	return nil
}

// column reads the NULLs and values of one column.
func (c *cursor) column(v *vector.Vector, t types.Type, rows int) {
	v.ResetRaw(t, rows)
	if c.count(1) == 1 {
		copy(memory.View[byte](v.OwnNulls()), c.take(maskBytes(rows)))
		c.failed = c.failed || rows&63 != 0 && v.Nulls[rows>>6]>>(rows&63) != 0
	}
	if t.Layout() != types.LayoutBytes {
		copy(memory.View[byte](v.Words), c.take(8*len(v.Words)))
		return
	}
	total := 0
	for row := range v.Words {
		length := c.count(min(len(c.rest), vector.MaxStringBytes))
		v.Words[row] = int64(vector.NewSpan(total, length))
		total += length
	}
	v.Data = c.take(total)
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

package delta

import (
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// formatVersion is a delta's first byte. Its checksum is in the metadata.
const formatVersion = 1

// Encode returns the stored form of some changes. docs/file-format.md has the bytes.
func (c *Changes) Encode() []byte {
	w := writer{encoding.NewEncoder(nil), []byte{formatVersion}}
	w.positions(c.Deleted)
	w.data = field.AppendCount(w.data, len(c.Columns))
	var previous []int64
	for _, id := range slices.Sorted(maps.Keys(c.Columns)) {
		column := c.Columns[id]
		spelled, err := json.Marshal(column.Values.Type)
		if err != nil {
			panic(err) // A type is plain data.
		}
		w.data = field.AppendSized(field.AppendCount(w.data, int(id)), spelled)
		if SamePositions(column.Rows, previous) {
			w.positions(nil)
		} else {
			w.positions(column.Rows)
		}
		w.positions(column.StoredNull)
		w.values(column.Values, int(id))
		previous = column.Rows
	}
	return w.data
}

type writer struct {
	encoder *encoding.Encoder
	data    []byte
}

func (w *writer) positions(list []int64) {
	last := int64(-1)
	w.list(len(list), 0, func(gaps *vector.Vector, from, to int) {
		gaps.Reset(types.Int8, to-from)
		for i, position := range list[from:to] {
			gaps.Words[i], last = position-last, position
		}
	})
}

func (w *writer) values(v *vector.Vector, column int) {
	w.list(v.Len, column, func(piece *vector.Vector, from, to int) { piece.Slice(v, from, to) })
}

// list writes the chunks that cut makes of some rows.
func (w *writer) list(rows, column int, cut func(piece *vector.Vector, from, to int)) {
	var piece vector.Vector
	w.data = field.AppendCount(w.data, (rows+encoding.MaxRows-1)/encoding.MaxRows)
	for from := 0; from < rows; from += encoding.MaxRows {
		cut(&piece, from, min(from+encoding.MaxRows, rows))
		chunk, _ := w.encoder.Append(nil, &piece, column, nil)
		w.data = field.AppendSized(w.data, chunk)
	}
}

// Decode reads what Encode wrote, and borrows nothing. A later format is FeatureNotSupported.
func Decode(data []byte) (_ *Changes, err error) {
	defer sqlerr.Recover(&err)
	r := reader{field.NewReader(data), encoding.NewReader(nil)}
	if version := r.Byte(); r.Err() == nil && version != formatVersion {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "it has format version %d, but this server reads only version %d", version, formatVersion)
	}
	c := &Changes{Deleted: r.positions(), Columns: map[uint32]*Column{}}
	var previous []int64
	for range r.Count("the count of columns", 0, r.Len()) {
		id := uint32(r.Count("a column's ID", 0, math.MaxUint32))
		var t types.Type
		if err := json.Unmarshal(r.Sized(), &t); err != nil {
			return nil, errors.Join(r.Err(), err)
		}
		if rows := r.positions(); len(rows) > 0 {
			previous = rows
		}
		column := &Column{Rows: previous, StoredNull: r.positions(), Values: r.values(t)}
		if len(previous) == 0 || column.Values.Len != len(previous) {
			r.Fail("column %d has %d values for %d rows", id, column.Values.Len, len(previous))
		}
		c.Columns[id] = column
	}
	return c, r.End()
}

type reader struct {
	field.Reader
	chunks *encoding.Reader
}

func (r *reader) positions() []int64 {
	list, last := r.values(types.Int8).Words, int64(-1)
	for i, gap := range list {
		if last+gap <= last {
			r.Fail("the rows do not ascend")
		}
		last += gap
		list[i] = last
	}
	return list
}

func (r *reader) values(t types.Type) *vector.Vector {
	var chunks [][]byte
	rows := 0
	for range r.Count("a count of chunks", 0, r.Len()) {
		chunk := r.Sized()
		if err := r.chunks.Reset(t, chunk); err != nil {
			r.Fail("%w", err)
			break
		}
		chunks, rows = append(chunks, chunk), rows+r.chunks.Rows()
	}
	// A large list is given its room at once, since growing it would take twice as much.
	all, piece := vector.New(t, rows), new(vector.Vector)
	all.Reset(t, 0)
	for _, chunk := range chunks {
		_ = r.chunks.Reset(t, chunk) // It has succeeded before.
		r.chunks.Decode(piece, 0, r.chunks.Rows(), nil, r.chunks.Rows())
		all.Append(piece)
	}
	return all
}

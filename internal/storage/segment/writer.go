package segment

import (
	"fmt"
	"io"
	"math"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/field"
)

// Writer writes one segment from front to back. After an error the file is of no use.
type Writer struct {
	out      io.Writer
	identity Identity
	columns  []Column

	size     int64
	slabs    int
	rows     int
	records  []byte // the footer's section of slabs
	sketches []encoding.Sketch
}

// NewWriter starts a segment. The caller syncs and closes w after Finish.
func NewWriter(w io.Writer, identity Identity, columns []Column) *Writer {
	return &Writer{out: w, identity: identity, columns: columns, sketches: make([]encoding.Sketch, len(columns))}
}

// Size is how many bytes have been written: after Finish, the size of the file.
func (w *Writer) Size() int64 { return w.size }

// SizeWith is the most that the file takes if it is finished after one more slab.
func (w *Writer) SizeWith(s *EncodedSlab) int64 {
	// Each column has a description, and a record with two bounds. In its sketch, each value
	// takes at most a register and the start of an empty run.
	const fixedBytes, bytesPerColumn = trailerBytes + 32, 256
	column := bytesPerColumn + min(len(encoding.Sketch{}), 2*(w.rows+s.rows))
	return w.size + int64(len(s.data)+len(w.records)+len(w.columns)*column+fixedBytes)
}

// Add writes the next slab, which has the segment's columns.
func (w *Writer) Add(s *EncodedSlab) error {
	if len(s.columns) != len(w.columns) {
		return fmt.Errorf("a slab of %d columns was added to a segment of %d", len(s.columns), len(w.columns))
	}
	w.records = field.AppendCount(w.records, s.rows)
	for i, column := range w.columns {
		if t := s.columns[i].typ; t.Layout() != column.Type.Layout() || t.Plain() != column.Type.Plain() {
			return fmt.Errorf("a chunk of type %s was added to a column of type %s", t, column.Type)
		}
		record := chunkRecord{len(s.chunk(i)), checksum(s.chunk(i), w.identity, w.slabs, column.ID), *s.Stats(i)}
		w.records = record.append(w.records, column.Type)
		if err := s.AddToSketch(i, &w.sketches[i]); err != nil {
			return err
		}
	}
	w.slabs, w.rows = w.slabs+1, w.rows+s.rows
	return w.write(s.data)
}

// ShareSketches leaves each column's sketch, for all of a group's rows, to one of its segments. A
// group is only ever read whole, and a sketch in every segment would swell a small one.
func ShareSketches(group []*Writer) {
	for ordinal := range group[0].sketches {
		keeper := group[ordinal%len(group)]
		for _, w := range group {
			if w != keeper {
				keeper.sketches[ordinal].Merge(&w.sketches[ordinal])
				w.sketches[ordinal] = encoding.Sketch{}
			}
		}
	}
}

// Finish writes the footer.
func (w *Writer) Finish() error {
	var sketches []byte
	for i := range w.sketches {
		sketches = field.AppendSized(sketches, w.sketches[i].Append(nil))
	}
	footer := field.AppendSized([]byte{sectionColumns}, appendColumns(nil, w.columns))
	footer = field.AppendSized(append(footer, sectionSlabs), w.records)
	footer = field.AppendSized(append(footer, sectionSketches), sketches)
	if len(footer) > math.MaxUint32 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a segment's footer is larger than the limit of 4 GiB")
	}
	return w.write(appendTrailer(footer, w.identity, formatVersion))
}

func (w *Writer) write(data []byte) error {
	n, err := w.out.Write(data)
	w.size += int64(n)
	return err
}

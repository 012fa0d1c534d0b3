package pgwire

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// nullLength is -1, the length that stands for NULL.
const nullLength = math.MaxUint32

// describeRows sends RowDescription, or NoData for a statement that returns no rows.
func (c *conn) describeRows(fields []bind.Field, formats session.Formats) {
	if fields == nil {
		c.out.sendBody('n', nil)
		return
	}
	described := make([]pgproto3.FieldDescription, len(fields))
	for i, f := range fields {
		described[i] = pgproto3.FieldDescription{
			Name: []byte(f.Name), TableOID: uint32(f.Table), TableAttributeNumber: uint16(f.Column),
			DataTypeOID: f.Type.Kind.OID(), DataTypeSize: f.Type.Kind.Size(), TypeModifier: f.Type.Modifier(),
		}
		if formats.Binary(i) {
			described[i].Format = pgproto3.BinaryFormat
		}
	}
	c.out.send(&pgproto3.RowDescription{Fields: described})
}

// rowWriter prints batches as DataRow messages, straight into the send buffer.
type rowWriter struct {
	out     *sender
	portal  *session.Portal
	columns []columnWriter
}

type columnWriter struct {
	t       types.Type
	print   codec.Printer
	values  *vector.Vector
	scratch vector.Vector
}

// reset starts on the rows of portal, and lets go of the last one's.
func (w *rowWriter) reset(portal *session.Portal) {
	clear(w.columns)
	w.portal, w.columns = portal, w.columns[:0]
}

// WriteRows implements session.RowWriter.
func (w *rowWriter) WriteRows(batch *vector.Batch) error {
	w.load(batch)
	return w.out.sendEach('D', batch.Len, w.appendRow)
}

func (w *rowWriter) load(batch *vector.Batch) {
	w.columns = slices.Grow(w.columns[:0], len(batch.Columns))[:len(batch.Columns)]
	for i, v := range batch.Columns {
		column := &w.columns[i]
		column.values = v.Flat(&column.scratch)
		if column.print != nil && column.t == v.Type {
			continue
		}
		column.t = v.Type
		if w.portal.Formats().Binary(i) {
			column.print = codec.BinaryPrinter(v.Type, w.portal.Env())
		} else {
			column.print = codec.TextPrinter(v.Type, w.portal.Env())
		}
	}
}

func (w *rowWriter) appendRow(dst []byte, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(w.columns)))
	for i := range w.columns {
		column := &w.columns[i]
		dst = binary.BigEndian.AppendUint32(dst, nullLength)
		if !column.values.IsNull(row) {
			at := len(dst)
			dst = column.print(dst, column.values, row)
			binary.BigEndian.PutUint32(dst[at-lengthBytes:], uint32(len(dst)-at))
		}
	}
	return dst
}

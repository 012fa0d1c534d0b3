package pgbinary

import (
	"encoding/binary"
	"math"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/types"
)

type writer struct {
	format.Rows
	printers []codec.Printer
}

// NewWriter returns a writer of COPY's binary format.
func NewWriter(columns []format.Column, env *types.Env) format.Writer {
	w := new(writer)
	for _, column := range columns {
		w.printers = append(w.printers, codec.BinaryPrinter(column.Type, env))
	}
	return w
}

func (w *writer) AppendHeader(dst []byte) []byte {
	return binary.BigEndian.AppendUint64(append(dst, signature...), 0) // no flags and no extension
}

func (w *writer) AppendRow(dst []byte, row int) []byte {
	dst = binary.BigEndian.AppendUint16(dst, uint16(len(w.Flat)))
	for i, v := range w.Flat {
		dst = binary.BigEndian.AppendUint32(dst, math.MaxUint32)
		if start := len(dst); !v.IsNull(row) {
			dst = w.printers[i](dst, v, row)
			binary.BigEndian.PutUint32(dst[start-4:], uint32(len(dst)-start))
		}
	}
	return dst
}

func (w *writer) AppendTrailer(dst []byte) []byte {
	return binary.BigEndian.AppendUint16(dst, math.MaxUint16)
}

package csv

import (
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/types"
)

type writer struct {
	format.Rows
	columns    []Column
	opts       Options
	printers   []codec.Printer
	forceQuote []bool
	// special marks the bytes that a field cannot hold as they are.
	special [256]bool
	scratch []byte
}

// NewWriter returns a writer of COPY's text or csv format.
func NewWriter(columns []Column, opts Options, env *types.Env) format.Writer {
	w := &writer{columns: columns, opts: opts}
	for i, column := range columns {
		w.printers = append(w.printers, codec.TextPrinter(column.Type, env))
		w.forceQuote = append(w.forceQuote, slices.Contains(opts.ForceQuote, i))
	}
	special := []byte{opts.Delimiter, opts.Quote, '\r', '\n'}
	if opts.Format == Text {
		special = append([]byte{opts.Delimiter, '\\'}, controlBytes...)
	}
	for _, b := range special {
		w.special[b] = true
	}
	return w
}

func (w *writer) AppendHeader(dst []byte) []byte {
	if w.opts.Header == NoHeader {
		return dst
	}
	for i, column := range w.columns {
		if i > 0 {
			dst = append(dst, w.opts.Delimiter)
		}
		dst = w.protect(append(dst, column.Name...), len(dst), false)
	}
	return append(dst, '\n')
}

func (w *writer) AppendRow(dst []byte, row int) []byte {
	for i, v := range w.Flat {
		if i > 0 {
			dst = append(dst, w.opts.Delimiter)
		}
		if v.IsNull(row) {
			dst = append(dst, w.opts.Null...)
		} else {
			dst = w.protect(w.printers[i](dst, v, row), len(dst), w.forceQuote[i])
		}
	}
	return append(dst, '\n')
}

func (w *writer) AppendTrailer(dst []byte) []byte { return dst }

// protect quotes or escapes the field at dst[start:], if it needs that.
func (w *writer) protect(dst []byte, start int, forceQuote bool) []byte {
	field := dst[start:]
	needed := forceQuote || slices.ContainsFunc(field, func(b byte) bool { return w.special[b] })
	if w.opts.Format == CSV && !needed {
		needed = string(field) == w.opts.Null || len(w.columns) == 1 && string(field) == endMarker
	}
	if !needed {
		return dst
	}
	w.scratch, dst = append(w.scratch[:0], field...), dst[:start]
	if w.opts.Format == Text {
		for _, b := range w.scratch {
			if w.special[b] {
				dst = append(dst, '\\')
				if i := slices.Index(controlBytes, b); i >= 0 {
					b = controlLetters[i]
				}
			}
			dst = append(dst, b)
		}
		return dst
	}
	dst = append(dst, w.opts.Quote)
	for _, b := range w.scratch {
		if b == w.opts.Quote || b == w.opts.Escape {
			dst = append(dst, w.opts.Escape)
		}
		dst = append(dst, b)
	}
	return append(dst, w.opts.Quote)
}

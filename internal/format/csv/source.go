// Package csv reads and writes the text and csv formats of PostgreSQL's COPY, and works out
// how to read a delimited file of unknown layout.
//
// Reading has four steps, of which only the first is serial:
//
//  1. source: read about a megabyte, mark its quoted bytes (quoting), and cut after the last
//     line end that is not quoted. A morsel thus starts at a record and holds whole records.
//  2. morsel: turn bit masks of the delimiters and line ends into positions, and walk the records.
//  3. reader: describe one column of a batch of records as spans into the morsel.
//  4. codec.ParseText: convert that column.
package csv

import (
	"bytes"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	morselBytes = 1 << 20
	// slackBytes follow a morsel, for a missing last line end and for parsers that load whole words.
	slackBytes = 64

	byteOrderMark = "\xef\xbb\xbf"
	endMarker     = `\.`
)

type source struct {
	ctx     context.Context
	name    string
	columns []Column
	opts    Options
	env     *types.Env
	close   func() error

	morselBytes, maxRecordBytes int
	// sampleMorsels, if not zero, stops the source after that many.
	sampleMorsels int

	mu    sync.Mutex
	input io.Reader
	// carry is what was read past the last morsel.
	carry []byte
	// lineEnd is that of the first record, or empty until that is known.
	lineEnd       string
	morsels       int
	lines         int64
	started       bool
	headerPending bool
	drained, done bool
}

// NewSource reads COPY's text or csv format from r, which it does not close. Errors call the
// input name.
func NewSource(ctx context.Context, r io.Reader, name string, columns []Column, opts Options, env *types.Env) vector.Source {
	return newSource(ctx, r, name, columns, opts, env)
}

// OpenFile is NewSource over the file at path, which Close closes.
func OpenFile(ctx context.Context, path string, columns []Column, opts Options, env *types.Env) (vector.Source, error) {
	f, err := format.Open(path)
	if err != nil {
		return nil, err
	}
	s := newSource(ctx, f, path, columns, opts, env)
	s.close = f.Close
	return s, nil
}

func newSource(ctx context.Context, r io.Reader, name string, columns []Column, opts Options, env *types.Env) *source {
	return &source{
		ctx: ctx, input: r, name: name, columns: columns, opts: opts, env: env,
		close:       func() error { return nil },
		morselBytes: morselBytes, maxRecordBytes: format.MaxRecordBytes,
		headerPending: opts.Header != NoHeader,
	}
}

func (s *source) Close() error { return s.close() }

// claim fills m with the next morsel and returns its number.
func (s *source) claim(m *morsel) (int, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done || s.sampleMorsels > 0 && s.morsels == s.sampleMorsels {
		return 0, false
	}
	// Set first, so that a panic for want of memory stops the other readers too.
	s.done = true
	m.firstLine, m.rewritten = s.lines+1, m.rewritten[:0]
	m.after = s.fill(m)
	m.lineEnd = s.lineEnd
	s.lines += m.linesBefore(len(m.data))
	m.hasHeader = s.headerPending
	s.headerPending = s.headerPending && (len(m.data) == 0 || s.opts.loose != nil && m.isBlank(0, len(m.data)))
	s.done = m.after != nil || s.drained && len(s.carry) == 0
	m.final = s.done
	s.morsels++
	return s.morsels - 1, true
}

// fill reads whole records into m. It returns the fault, if any, that follows them.
func (s *source) fill(m *morsel) error {
	m.data = memory.Resize(m.arena, m.data[:0], len(s.carry))
	copy(m.data, s.carry)
	s.carry = s.carry[:0]
	for {
		// Doubling keeps the work on a long record linear.
		readErr := s.read(m, max(s.morselBytes, min(len(m.data), s.maxRecordBytes+1-len(m.data))))
		if readErr == nil && !s.skipPreamble(m) {
			continue
		}
		m.mark(m.data, &s.opts)
		fault := s.findEndMarker(m)
		s.findLineEnd(m)
		limit := len(m.data)
		if !s.drained && readErr == nil {
			limit-- // Holding a byte back means that the last morsel knows that it is the last.
		}
		cut := m.afterLastLineEnd(limit, s.lineEnd)
		switch {
		case readErr != nil:
			fault = format.ReadError(s.name, readErr)
		case fault != nil:
		case s.drained && m.open:
			fault = badFormat("unterminated CSV quoted field")
		case s.drained:
			if cut < len(m.data) {
				m.data = append(m.data, s.lineEnd...)
			}
			return nil
		case cut > 0:
			s.carry = append(s.carry, m.data[cut:]...)
			m.data = m.data[:cut]
			return nil
		case len(m.data) > s.maxRecordBytes:
			fault = sqlerr.New(sqlerr.ProgramLimitExceeded, "record is longer than the limit of %s", humanize.IBytes(uint64(s.maxRecordBytes))).
				WithHint("Look for a quote that is never closed.")
		default:
			continue
		}
		m.data, m.lineEnd = m.data[:cut], s.lineEnd
		return s.locate(fault, m.firstLine+m.linesBefore(cut), -1)
	}
}

// read adds up to n bytes to m.
func (s *source) read(m *morsel, n int) error {
	had := len(m.data)
	m.data = memory.Resize(m.arena, m.data, had+n+slackBytes)[:had]
	for len(m.data) < had+n && !s.drained {
		if err := s.ctx.Err(); err != nil {
			return context.Cause(s.ctx)
		}
		got, err := s.input.Read(m.data[len(m.data) : had+n])
		m.data = m.data[:len(m.data)+got]
		if s.drained = errors.Is(err, io.EOF); err != nil && !s.drained {
			return err
		}
	}
	return nil
}

// skipPreamble drops a byte order mark and the lines above the table. It returns false if it
// needs more input.
func (s *source) skipPreamble(m *morsel) bool {
	rest := m.data
	if !s.started {
		if len(rest) < len(byteOrderMark) && !s.drained {
			return false
		}
		rest, s.started = bytes.TrimPrefix(rest, []byte(byteOrderMark)), true
	}
	pending := func() bool { return s.opts.loose != nil && s.lines < s.opts.loose.skipLines }
	for pending() && len(rest) > 0 {
		end := bytes.IndexAny(rest, "\r\n")
		if end < 0 {
			rest = nil
			break
		}
		lineEnd, known := lineEndAt(rest[end:], s.drained || len(rest) > s.maxRecordBytes)
		if !known {
			rest = rest[end:]
			break
		}
		end += bytes.IndexByte(rest[end:], lineEnd[len(lineEnd)-1])
		rest = rest[end+1:]
		s.lines++
		m.firstLine++
	}
	if len(rest) < len(m.data) {
		m.data = m.data[:copy(m.data, rest)]
	}
	return s.drained || !pending()
}

// findLineEnd learns the line end from the first record, as PostgreSQL does.
func (s *source) findLineEnd(m *morsel) {
	for i := 0; s.lineEnd == "" && i < len(m.data); i++ {
		if isLineEnd(m.data[i]) && !m.hidden.Has(i) {
			s.lineEnd, _ = lineEndAt(m.data[i:], s.drained)
			return
		}
	}
	if s.lineEnd == "" && s.drained {
		s.lineEnd = "\n"
	}
}

// lineEndAt names the line end that b starts with. Several CRs before an LF count as CRLF.
func lineEndAt(b []byte, final bool) (lineEnd string, known bool) {
	rest := bytes.TrimLeft(b, "\r")
	switch {
	case len(rest) == len(b):
		return "\n", true
	case len(rest) == 0 && !final:
		return "", false
	case len(rest) > 0 && rest[0] == '\n':
		return "\r\n", true
	}
	return "\r", true
}

// findEndMarker ends the input at the text format's \. line.
func (s *source) findEndMarker(m *morsel) *sqlerr.Error {
	if s.opts.Format != Text {
		return nil
	}
	for at := range m.dropped.Rows() {
		if !bytes.HasPrefix(m.data[at:], []byte(endMarker)) {
			continue
		}
		rest := m.data[at+len(endMarker):]
		if len(rest) == 0 && !s.drained {
			return nil
		}
		m.data, s.drained = m.data[:at], true
		if at > 0 && (!isLineEnd(m.data[at-1]) || m.hidden.Has(at-1)) || len(rest) == 0 || !isLineEnd(rest[0]) {
			return badFormat("end-of-copy marker is not alone on its line")
		}
		m.mark(m.data, &s.opts)
		return nil
	}
	return nil
}

// locate names the place of a fault. A column of -1 means the whole record.
func (s *source) locate(err error, line int64, column int) *sqlerr.Error {
	if column < 0 || column >= len(s.columns) {
		return sqlerr.From(err).In("%s, line %d", s.name, line)
	}
	return sqlerr.From(err).In("%s, line %d, column %s", s.name, line, s.columns[column].Name)
}

func badFormat(message string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, message, args...)
}

// Package pgbinary reads and writes the binary format of PostgreSQL's COPY.
//
// Integers are big-endian, and a length of -1 is NULL:
//
//	| signature (11) | flags (4) | extension length (4) | extension |
//	| field count (2) | length (4) | bytes | length (4) | bytes | ...     for each row
//	| -1 (2) |
package pgbinary

import (
	"bufio"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	signature = "PGCOPY\n\xff\r\n\x00"
	// A morsel is one batch, which ends early once it has this many bytes.
	morselBytes = 1 << 20
	bufferBytes = 256 << 10
)

// source finds fields serially, since only the lengths before a row say where it starts.
// Readers convert them in parallel.
type source struct {
	ctx     context.Context
	name    string
	columns []format.Column
	env     *types.Env

	mu      sync.Mutex
	input   *bufio.Reader
	morsels int
	rows    int64
	done    bool
}

type reader struct {
	source    *source
	arena     *memory.Arena
	converter *format.Converter
	data      []byte
	fields    []vector.Vector
	rows      int
	firstRow  int64
	// after is a fault that follows the rows.
	after error
}

// NewSource reads rows from r, which it does not close. Errors call the input name.
func NewSource(ctx context.Context, r io.Reader, name string, columns []format.Column, env *types.Env) vector.Source {
	return &source{ctx: ctx, name: name, columns: columns, env: env, input: bufio.NewReaderSize(r, bufferBytes)}
}

func (s *source) Close() error { return nil }

func (s *source) NewReader(arena *memory.Arena) vector.Reader {
	r := &reader{source: s, arena: arena, converter: format.NewConverter(arena, s.columns), fields: make([]vector.Vector, len(s.columns))}
	for i := range r.fields {
		r.fields[i].Arena = arena
	}
	return r
}

func (r *reader) Claim() (int, bool) {
	s := r.source
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.done {
		return 0, false
	}
	// Set first, so that a panic for want of memory stops the other readers too.
	s.done = true
	r.data, r.rows, r.firstRow, r.after = r.data[:0], 0, s.rows+1, nil
	for i := range r.fields {
		r.fields[i].ResetRaw(types.Bytea, vector.BatchRows)
	}
	if s.ctx.Err() != nil {
		r.after = context.Cause(s.ctx)
	} else if s.morsels == 0 {
		r.after = s.readHeader()
	}
	more := r.after == nil
	for more && r.rows < vector.BatchRows && len(r.data) < morselBytes {
		if more, r.after = r.readRow(); more {
			r.rows++
		}
	}
	s.done, s.rows, s.morsels = !more, s.rows+int64(r.rows), s.morsels+1
	return s.morsels - 1, true
}

func (s *source) readHeader() error {
	header, err := s.input.Peek(len(signature) + 8)
	if err != nil && !errors.Is(err, io.EOF) {
		return format.ReadError(s.name, err)
	}
	if err != nil || string(header[:len(signature)]) != signature {
		return badFormat("COPY file signature not recognized").In("%s", s.name)
	}
	if flags := binary.BigEndian.Uint32(header[len(signature):]); flags>>16 != 0 {
		return badFormat("unrecognized critical flags in COPY file header").In("%s", s.name)
	}
	if _, err := s.input.Discard(len(header) + int(binary.BigEndian.Uint32(header[len(signature)+4:]))); err != nil {
		return s.readError(err).In("%s", s.name)
	}
	return nil
}

// readRow adds a row to the morsel. It returns false after the last.
func (r *reader) readRow() (bool, error) {
	s := r.source
	head, err := s.input.Peek(2)
	if len(head) == 0 && errors.Is(err, io.EOF) {
		return false, nil // The trailer is optional: pgx, for one, sends none.
	} else if err != nil {
		return false, r.locate(s.readError(err), r.rows, -1)
	}
	count := int(int16(binary.BigEndian.Uint16(head)))
	_, _ = s.input.Discard(2) // These bytes are buffered.
	if count == -1 {
		if _, err := s.input.Peek(1); err == nil {
			return false, r.locate(badFormat("received copy data after EOF marker"), r.rows, -1)
		} else if !errors.Is(err, io.EOF) {
			return false, s.readError(err)
		}
		return false, nil
	}
	if count != len(s.columns) {
		return false, r.locate(badFormat("row field count is %d, expected %d", count, len(s.columns)), r.rows, -1)
	}
	limit := len(r.data) + format.MaxRecordBytes
	for i := range r.fields {
		if err := r.readField(&r.fields[i], limit); err != nil {
			return false, r.locate(err, r.rows, i)
		}
	}
	return true, nil
}

func (r *reader) readField(v *vector.Vector, limit int) error {
	s := r.source
	head, err := s.input.Peek(4)
	if err != nil {
		return s.readError(err)
	}
	length, start := int(int32(binary.BigEndian.Uint32(head))), len(r.data)
	_, _ = s.input.Discard(4) // These bytes are buffered.
	switch {
	case length == -1:
		v.SetNull(r.rows)
		length = 0
	case length < 0:
		return badFormat("invalid field size")
	case start+length > limit:
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "row is longer than the limit of %s", humanize.IBytes(format.MaxRecordBytes))
	}
	v.Words[r.rows] = int64(vector.NewSpan(start, length))
	// Memory follows the bytes that arrive, not the length that was claimed.
	for len(r.data) < start+length {
		at := len(r.data)
		r.data = memory.Resize(r.arena, r.data, min(start+length, at+morselBytes))
		if _, err := io.ReadFull(s.input, r.data[at:]); err != nil {
			return s.readError(err)
		}
	}
	return nil
}

func (r *reader) Next() (*vector.Batch, error) {
	if r.rows == 0 {
		return nil, r.after
	}
	rows := r.rows
	r.rows = 0
	var in vector.Vector
	batch, fault := r.converter.Convert(rows, func(column int, out *vector.Vector) (int, error) {
		in = vector.Vector{}
		in.Slice(&r.fields[column], 0, rows)
		in.Data = r.data
		return codec.ParseBinary(&in, out, r.source.env)
	})
	if fault != nil {
		return nil, r.locate(fault.Err, fault.Row, fault.Column)
	}
	return batch, nil
}

// locate names the place of a fault. A column of -1 means the whole row.
func (r *reader) locate(err error, row, column int) error {
	s := r.source
	if column < 0 {
		return sqlerr.From(err).In("%s, row %d", s.name, r.firstRow+int64(row))
	}
	return sqlerr.From(err).In("%s, row %d, column %s", s.name, r.firstRow+int64(row), s.columns[column].Name)
}

func (s *source) readError(err error) *sqlerr.Error {
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return badFormat("unexpected EOF in COPY data")
	}
	return format.ReadError(s.name, err)
}

func badFormat(message string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.BadCopyFileFormat, message, args...)
}

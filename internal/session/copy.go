package session

import (
	"bufio"
	"context"
	"io"
	"sync/atomic"

	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/format/csv"
	"github.com/basalt/basalt/internal/format/pgbinary"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

const fileBufferBytes = 1 << 20

func (p *Portal) copyFrom(load *bind.CopyFrom) (rows int64, err error) {
	if err := p.requireWritable("COPY FROM"); err != nil {
		return 0, err
	}
	if load.Path != "" {
		return p.copyFromFile(load)
	}
	input, err := p.session.client.CopyIn(p.ctx, load.Options.Format == csv.Binary, len(load.Columns))
	if err != nil {
		return 0, err
	}
	if rows, err = p.load(load, input, "STDIN"); err == nil {
		// The data may have had an end marker of its own, but only the client says that all is well.
		_, err = io.Copy(io.Discard, input)
	}
	if broken := input.Close(); broken != nil {
		return 0, broken
	}
	return rows, err
}

func (p *Portal) copyFromFile(load *bind.CopyFrom) (rows int64, err error) {
	path, err := p.session.resolveFile(load.Path)
	if err != nil {
		return 0, err
	}
	file, err := format.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { _ = file.Close() }()
	input := &countingReader{Reader: file}
	if info, err := file.Stat(); err == nil && p.config.reportProgress {
		p.reportProgress(func() float64 { return float64(input.bytes.Load()) / float64(max(info.Size(), 1)) })
	}
	return p.load(load, input, load.Path)
}

func (p *Portal) load(load *bind.CopyFrom, input io.Reader, name string) (rows int64, err error) {
	load.Input.Open = func(ctx context.Context) (vector.Source, error) {
		if load.Options.Format == csv.Binary {
			return pgbinary.NewSource(ctx, input, name, load.Columns, &p.env), nil
		}
		return csv.NewSource(ctx, input, name, load.Columns, load.Options, &p.env), nil
	}
	rows, err = p.write(load.Insert, p.query, nil)
	if sqlerr.Is(err, sqlerr.BadCopyFileFormat) && sqlerr.From(err).Hint == "" && load.Options.Format != csv.Binary {
		err = sqlerr.From(err).WithHint("COPY wants %d fields on every line, with %q between them, and no title or blank lines. "+
			"Check FORMAT, DELIMITER and HEADER, or let read_csv find a file's layout.", len(load.Columns), load.Options.Delimiter)
	}
	return rows, err
}

type countingReader struct {
	io.Reader
	bytes atomic.Int64
}

func (r *countingReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	r.bytes.Add(int64(n))
	return n, err
}

func (p *Portal) copyTo(export *bind.CopyTo) (rows int64, err error) {
	if export.Path == "" {
		return p.export(export, p.session.client.CopyOut(export.Options.Format == csv.Binary, len(export.Columns)))
	}
	err = p.session.writeFile(export.Path, func(file io.Writer) (err error) {
		rows, err = p.export(export, fileWriter{bufio.NewWriterSize(file, fileBufferBytes)})
		return err
	})
	return rows, err
}

// export writes a record for each row. As in PostgreSQL, a header line is a record of its own,
// and the binary format's header shares one with what follows it.
func (p *Portal) export(export *bind.CopyTo, output CopyWriter) (rows int64, err error) {
	var writer format.Writer
	binary := export.Options.Format == csv.Binary
	if binary {
		writer = pgbinary.NewWriter(export.Columns, &p.env)
	} else {
		writer = csv.NewWriter(export.Columns, export.Options, &p.env)
	}
	writeAlone := func(record []byte) error {
		return output.WriteRecords(min(len(record), 1), func(dst []byte, _ int) []byte { return append(dst, record...) })
	}
	header := writer.AppendHeader(nil)
	if !binary {
		if err := writeAlone(header); err != nil {
			return 0, err
		}
		header = nil
	}
	err = p.query(export.Query, func(batch *vector.Batch) error {
		writer.SetBatch(batch)
		rows += int64(batch.Len)
		return output.WriteRecords(batch.Len, func(dst []byte, row int) []byte {
			if header != nil {
				dst, header = append(dst, header...), nil
			}
			return writer.AppendRow(dst, row)
		})
	})
	if err == nil {
		err = writeAlone(writer.AppendTrailer(header))
	}
	if err != nil {
		return 0, err
	}
	return rows, output.Close()
}

type fileWriter struct{ buffer *bufio.Writer }

func (w fileWriter) WriteRecords(n int, appendRecord func(dst []byte, i int) []byte) (err error) {
	for i := 0; i < n && err == nil; i++ {
		_, err = w.buffer.Write(appendRecord(w.buffer.AvailableBuffer(), i))
	}
	return err
}

func (w fileWriter) Close() error { return w.buffer.Flush() }

package session

import (
	"bufio"
	"context"
	"io"
	"os"
	"sync/atomic"

	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/format/csv"
	"github.com/basalt/basalt/internal/format/pgbinary"
	"github.com/basalt/basalt/internal/sql/bind"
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
	return p.insert(load.Insert, p.query)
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
		output := p.session.client.CopyOut(export.Options.Format == csv.Binary, len(export.Columns))
		if rows, err = p.export(export, output); err != nil {
			return 0, err
		}
		return rows, output.Close()
	}
	err = p.session.writeFile(export.Path, func(file *os.File) (err error) {
		output := bufio.NewWriterSize(file, fileBufferBytes)
		if rows, err = p.export(export, output); err != nil {
			return err
		}
		return output.Flush()
	})
	return rows, err
}

// export writes a row at a time. As in PostgreSQL, a header line is a row of its own, and the
// binary format's header shares a write with what follows it.
func (p *Portal) export(export *bind.CopyTo, output io.Writer) (rows int64, err error) {
	var writer format.Writer
	binary := export.Options.Format == csv.Binary
	if binary {
		writer = pgbinary.NewWriter(export.Columns, &p.env)
	} else {
		writer = csv.NewWriter(export.Columns, export.Options, &p.env)
	}
	pending := writer.AppendHeader(nil)
	write := func(data []byte) (err error) {
		if pending = data[:0]; len(data) > 0 {
			_, err = output.Write(data)
		}
		return err
	}
	if !binary {
		if err := write(pending); err != nil {
			return 0, err
		}
	}
	err = p.query(export.Query, func(batch *vector.Batch) (err error) {
		writer.SetBatch(batch)
		for row := 0; row < batch.Len && err == nil; row++ {
			err = write(writer.AppendRow(pending, row))
		}
		rows += int64(batch.Len)
		return err
	})
	if err != nil {
		return 0, err
	}
	return rows, write(writer.AppendTrailer(pending))
}

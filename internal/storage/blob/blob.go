// Package blob reads byte ranges of immutable files, and caches those that were verified.
package blob

import (
	"context"
	"errors"
	"io"
)

// Reader reads one immutable file, wherever it lives. It is safe for concurrent use.
type Reader interface {
	// ReadAt fills p with the bytes at offset. A file that ends too soon is io.ErrUnexpectedEOF.
	ReadAt(ctx context.Context, p []byte, offset int64) error
	// Size is the file's length in bytes.
	Size() int64
	// Name identifies the file in error messages.
	Name() string
}

// NewReader adapts an open file or a buffer, which the caller still owns.
func NewReader(file io.ReaderAt, size int64, name string) Reader {
	return &local{file: file, size: size, name: name}
}

type local struct {
	file io.ReaderAt
	size int64
	name string
}

func (l *local) Size() int64  { return l.size }
func (l *local) Name() string { return l.name }

func (l *local) ReadAt(ctx context.Context, p []byte, offset int64) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	n, err := l.file.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case errors.Is(err, io.EOF):
		return io.ErrUnexpectedEOF
	}
	return err
}

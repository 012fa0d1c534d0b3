package pgwire

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
)

func copyResponse(binary bool, columns int) *pgproto3.CopyInResponse {
	var format uint16 = pgproto3.TextFormat
	if binary {
		format = pgproto3.BinaryFormat
	}
	return &pgproto3.CopyInResponse{OverallFormat: byte(format), ColumnFormatCodes: slices.Repeat([]uint16{format}, columns)}
}

// CopyIn implements session.Client.
func (c *conn) CopyIn(ctx context.Context, binary bool, columns int) (io.ReadCloser, error) {
	c.out.send(copyResponse(binary, columns))
	if err := c.out.flush(); err != nil {
		return nil, err
	}
	r := &copyReader{conn: c}
	r.detach = context.AfterFunc(ctx, r.stop)
	return r, nil
}

// copyReader is the bytes of the client's CopyData messages. Any goroutine may read it, and the
// connection's own reads nothing until Close.
type copyReader struct {
	conn    *conn
	detach  func() bool
	stopped sync.Once

	mu  sync.Mutex
	err error
}

func (r *copyReader) Read(p []byte) (n int, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	in := &r.conn.in
	for r.err == nil && in.unread == 0 {
		r.err = r.advance()
	}
	if r.err == nil {
		if n, err = in.Read(p); err != nil {
			r.err = lost(err)
		}
	}
	if errors.Is(r.err, os.ErrDeadlineExceeded) {
		r.err = context.Canceled
	}
	return n, r.err
}

// advance moves to the next message, and returns io.EOF if that ends the data.
func (r *copyReader) advance() error {
	in := &r.conn.in
	kind, err := in.next()
	if err != nil || kind == 'd' {
		return err
	}
	body, err := in.body(maxLoginBytes)
	if err != nil {
		return err
	}
	switch kind {
	case 'H', 'S': // A driver sends these before it knows that its statement is a COPY.
		return nil
	case 'c':
		return io.EOF
	case 'f':
		return sqlerr.New(sqlerr.QueryCanceled, "COPY from stdin failed: %s", bytes.TrimSuffix(body, []byte{0}))
	}
	return fatal{violation("unexpected message type 0x%02X during COPY from stdin", kind)}
}

// stop wakes a Read that waits for the client, and fails those to come.
func (r *copyReader) stop() {
	r.stopped.Do(func() {
		_ = r.conn.socket.SetReadDeadline(time.Now())
		r.mu.Lock()
		defer r.mu.Unlock()
		if r.err == nil {
			r.err = context.Canceled
		}
		r.conn.clearDeadline()
	})
}

// Close returns the fault, if there was one, that leaves the connection unusable.
func (r *copyReader) Close() error {
	r.detach()
	r.stop()
	if broken, ok := errors.AsType[fatal](r.err); ok {
		return broken
	}
	return nil
}

// CopyOut implements session.Client.
func (c *conn) CopyOut(binary bool, columns int) session.CopyWriter {
	c.out.send((*pgproto3.CopyOutResponse)(copyResponse(binary, columns)))
	return copyWriter{&c.out}
}

// copyWriter sends each record as one CopyData message.
type copyWriter struct{ out *sender }

func (w copyWriter) WriteRecords(n int, appendRecord func(dst []byte, i int) []byte) error {
	return w.out.sendEach('d', n, appendRecord)
}

// Close sends CopyDone.
func (w copyWriter) Close() error {
	w.out.sendBody('c', nil)
	return nil
}

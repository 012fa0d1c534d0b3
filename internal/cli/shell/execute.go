package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/cli/render"
	"github.com/basalt/basalt/internal/types"
)

const (
	// cancelGrace is how long the server has to answer a cancellation.
	cancelGrace  = 5 * time.Second
	copyDataSize = 256 << 10
)

// request is one statement, with the ends of its COPY if it is one.
type request struct {
	sql      string
	upload   func() io.Reader
	download io.Writer
	// downloaded, if set, is called once download has had everything.
	downloaded func() error
}

// statementError is the server's error about a statement, whose text a position refers to.
type statementError struct {
	*pgconn.PgError
	sql string
}

// execute runs a statement and prints its result as that arrives. It speaks the protocol itself,
// because pgconn's readers pass over progress reports and cannot tell a COPY from a query.
func (s *Shell) execute(ctx context.Context, req request) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	start := time.Now()
	ctx, cancel := signal.NotifyContext(ctx, os.Interrupt)
	defer cancel()
	defer s.cancelWith(ctx)()

	s.conn.Frontend().SendQuery(&pgproto3.Query{String: req.sql})
	if err := s.conn.Frontend().Flush(); err != nil {
		_ = s.conn.Close(ctx)
		return fmt.Errorf("the connection was lost: %w", err)
	}
	x := exchange{Shell: s, request: req, cancel: cancel}
	err := x.receive(ctx)
	s.progress.clear()
	if err == nil && s.Timing {
		w := io.Writer(s.out)
		if s.Format != render.Table || x.copiedOut {
			w = s.streams.Err
		}
		fmt.Fprintf(w, "Time: %s\n", Duration(time.Since(start)))
	}
	if flushErr := s.out.Flush(); err == nil {
		err = flushErr
	}
	return err
}

// cancelWith asks the server to cancel the running statement when ctx ends. The function that
// it returns waits for such a request, which could otherwise hit the next statement.
func (s *Shell) cancelWith(ctx context.Context) (stop func()) {
	finished, sent := make(chan struct{}), make(chan struct{})
	unwatch := context.AfterFunc(ctx, func() {
		defer close(sent)
		patience, giveUp := context.WithTimeout(context.Background(), cancelGrace)
		defer giveUp()
		_ = s.conn.CancelRequest(patience) // If this fails, so does the wait below.
		select {
		case <-finished:
		case <-patience.Done():
			_ = s.conn.Conn().Close()
		}
	})
	return func() {
		if close(finished); !unwatch() {
			<-sent
		}
	}
}

// exchange is the state of one statement's messages.
type exchange struct {
	*Shell
	request
	cancel context.CancelFunc
	// printer starts at its first use, so that a query which fails at once prints no header.
	printer func() render.Printer
	// hasRows says that output has begun, which a progress bar would garble.
	hasRows, copiedOut bool
	// endUpload stops an upload and waits for it.
	endUpload func()
	failure   error
}

func (x *exchange) receive(ctx context.Context) error {
	for {
		// A cancelled statement is still read to its end, so that the connection stays usable.
		msg, err := x.conn.ReceiveMessage(context.Background())
		_, ready := msg.(*pgproto3.ReadyForQuery)
		if (ready || err != nil) && x.endUpload != nil {
			x.endUpload()
		}
		if fatal, ok := errors.AsType[*pgconn.PgError](err); ok {
			return &statementError{fatal, x.sql}
		} else if err != nil {
			return fmt.Errorf("the connection was lost: %w", err)
		} else if ready {
			return x.failure
		}
		x.handle(ctx, msg)
	}
}

func (x *exchange) handle(ctx context.Context, msg pgproto3.BackendMessage) {
	switch msg := msg.(type) {
	case *pgproto3.ParameterStatus:
		if fraction, err := strconv.ParseFloat(msg.Value, 64); msg.Name == "progress" && err == nil && !x.hasRows {
			x.progress.show(fraction)
		}
	case *pgproto3.NoticeResponse:
		x.progress.clear()
		fmt.Fprint(x.streams.Err, describe(pgconn.ErrorResponseToPgError((*pgproto3.ErrorResponse)(msg)), x.sql, 1))
	case *pgproto3.RowDescription:
		columns := make([]render.Column, len(msg.Fields))
		for i, field := range msg.Fields {
			kind, _ := types.KindByOID(field.DataTypeOID)
			columns[i] = render.Column{Name: string(field.Name), Kind: kind}
		}
		x.printer = sync.OnceValue(func() render.Printer { return x.Format.NewPrinter(x.out, columns) })
	case *pgproto3.DataRow:
		if x.startOutput(ctx) && x.printer != nil {
			x.printer().Row(msg.Values)
			_, err := x.out.Write(nil) // This returns the writer's first error.
			x.fail(err)
		}
	case *pgproto3.CopyInResponse:
		x.endUpload = x.startUpload(ctx)
	case *pgproto3.CopyOutResponse:
		x.copiedOut = x.downloaded == nil
	case *pgproto3.CopyData:
		if x.startOutput(ctx) {
			_, err := x.download.Write(msg.Data)
			x.fail(err)
		}
	case *pgproto3.CommandComplete:
		x.complete(ctx, string(msg.CommandTag))
	case *pgproto3.ErrorResponse:
		if x.failure == nil {
			x.failure = &statementError{pgconn.ErrorResponseToPgError(msg), x.sql}
		}
	}
}

// startOutput reports whether the next row is still wanted.
func (x *exchange) startOutput(ctx context.Context) bool {
	if !x.hasRows {
		x.hasRows = true
		x.progress.clear()
	}
	return x.failure == nil && ctx.Err() == nil
}

func (x *exchange) complete(ctx context.Context, tag string) {
	x.progress.clear()
	switch {
	case x.failure != nil:
		return
	case x.hasRows && ctx.Err() != nil:
		x.failure = errors.New("interrupted before the whole result was printed")
		return
	case x.downloaded != nil:
		x.failure = x.downloaded()
	}
	if x.printer != nil {
		x.printer().End()
	} else if x.Format == render.Table && !x.copiedOut && x.failure == nil {
		fmt.Fprintln(x.out, render.Printable(tag))
	}
}

// fail cancels a statement whose output cannot be written.
func (x *exchange) fail(err error) {
	if err != nil {
		x.failure = err
		x.cancel()
	}
}

// startUpload sends COPY data beside the loop that receives, which must see an early error.
func (x *exchange) startUpload(ctx context.Context) (end func()) {
	ctx, abandon := context.WithCancel(ctx)
	done := make(chan struct{})
	input := x.upload()
	go func() {
		defer close(done)
		chunk := make([]byte, copyDataSize)
		var frame []byte
		send := func(msg pgproto3.FrontendMessage) (err error) {
			if frame, err = msg.Encode(frame[:0]); err == nil {
				_, err = x.conn.Conn().Write(frame)
			}
			return err
		}
		// A failed send is a lost connection, which the receiving loop reports.
		for {
			n, err := input.Read(chunk)
			if ctx.Err() != nil {
				err = errors.New("canceled by the user")
			} else if n > 0 && send(&pgproto3.CopyData{Data: chunk[:n]}) != nil {
				return
			}
			if errors.Is(err, io.EOF) {
				_ = send(&pgproto3.CopyDone{})
				return
			} else if err != nil {
				_ = send(&pgproto3.CopyFail{Message: err.Error()})
				return
			}
		}
	}()
	return func() {
		abandon()
		// A script ends at a failure, so it need not wait for input that may never come.
		if x.failure == nil || x.interactive {
			<-done
		}
	}
}

// Duration spells a time with about three digits.
func Duration(d time.Duration) string {
	switch {
	case d < 100*time.Millisecond:
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	case d < time.Second:
		return fmt.Sprintf("%d ms", d.Milliseconds())
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

// Package shell runs SQL and backslash commands, typed or from a script, over a connection to
// Basalt or to any other server of PostgreSQL's protocol.
package shell

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"golang.org/x/term"

	"github.com/basalt/basalt/internal/cli/render"
)

// ErrReported is a failure that the shell has described to the user already.
var ErrReported = errors.New("a statement failed")

var errQuit = errors.New("quit")

// Streams are a process's standard streams.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Interactive reports whether a person is at both ends.
func (s Streams) Interactive() bool { return IsTerminal(s.In) && IsTerminal(s.Out) }

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Shell is one session.
type Shell struct {
	Format render.Format
	// Timing prints how long each statement took.
	Timing bool

	conn     *pgconn.PgConn
	streams  Streams
	out      *bufio.Writer
	progress progressBar
	// interactive says that a person is typing.
	interactive bool
}

// New returns a shell that uses conn, but does not close it.
func New(ctx context.Context, conn *pgconn.PgConn, streams Streams) *Shell {
	s := &Shell{Format: render.Table, conn: conn, streams: streams, out: bufio.NewWriterSize(streams.Out, 64<<10)}
	if IsTerminal(streams.Err) {
		s.progress.terminal = streams.Err
		_ = conn.Exec(ctx, "SET report_progress = on").Close() // PostgreSQL refuses, and so shows no bar.
	}
	return s
}

// RunCommands runs scripts that were given as arguments, and stops at the first error.
// COPY FROM STDIN reads all of standard input.
func (s *Shell) RunCommands(ctx context.Context, commands ...string) (err error) {
	for _, command := range commands {
		if err = s.run(ctx, "", newScript(strings.NewReader(command)), func() io.Reader { return s.streams.In }); err != nil {
			break
		}
	}
	return s.finish(err)
}

// RunScript runs a script, and stops at the first error. COPY FROM STDIN reads the lines that
// follow it, up to \. alone.
func (s *Shell) RunScript(ctx context.Context, name string, r io.Reader) error {
	sc := newScript(interruptible(ctx, r))
	return s.finish(s.run(ctx, name, sc, func() io.Reader { return &inlineData{script: sc} }))
}

func (s *Shell) finish(err error) error {
	if errors.Is(err, errQuit) {
		err = nil
	}
	if err == nil && s.conn.TxStatus() != 'I' {
		fmt.Fprintln(s.streams.Err, "WARNING:  the open transaction was not committed, and is rolled back")
	}
	return err
}

// run runs the items of a script. If it has a name, errors give that and the line.
func (s *Shell) run(ctx context.Context, name string, sc *script, stdin func() io.Reader) error {
	for {
		it, err := sc.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			it.line = sc.line + 1
		case it.isCommand:
			err = s.command(ctx, it.text, stdin)
		default:
			err = s.execute(ctx, request{sql: it.text, upload: stdin, download: s.out})
		}
		if errors.Is(err, errQuit) {
			return err
		} else if err != nil {
			s.report(err, name, it)
			return ErrReported
		}
	}
}

// interruptible returns a reader of r that fails once ctx ends, even if r is waiting for input.
func interruptible(ctx context.Context, r io.Reader) io.Reader {
	out, in := io.Pipe()
	stop := context.AfterFunc(ctx, func() { in.CloseWithError(context.Cause(ctx)) })
	go func() {
		_, err := io.Copy(in, r)
		in.CloseWithError(err)
		stop()
	}()
	return out
}

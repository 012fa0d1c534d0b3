package pgwire

import (
	"bufio"
	"container/list"
	"context"
	"errors"
	"net"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/sqlerr"
)

// conn is one client's connection.
type conn struct {
	server *Server
	socket net.Conn
	in     receiver
	out    sender
	watch  watch

	// ctx ends when the server stops or the client is found to be gone.
	ctx    context.Context
	hangUp context.CancelCauseFunc

	// queued is the connection's place among the server's logins.
	queued    *list.Element
	id        uint32
	cancelKey []byte
	session   *session.Session
	// loggedIn publishes session to other goroutines.
	loggedIn atomic.Bool

	// text is the SQL that the positions of errors refer to.
	text string
	// skipping is set from an error in an extended query until its Sync.
	skipping bool
	rows     rowWriter
}

// fatal marks an error after which the connection cannot go on.
type fatal struct{ error }

func (f fatal) Unwrap() error { return f.error }

func violation(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ProtocolViolation, format, args...)
}

func lost(cause error) error {
	return fatal{sqlerr.New(sqlerr.ConnectionFailure, "connection to client lost: %w", cause)}
}

func newConn(server *Server, socket net.Conn) *conn {
	c := &conn{server: server, socket: socket}
	c.in.reader = bufio.NewReaderSize(socket, receiveBufferBytes)
	c.out.socket = socket
	c.rows.out = &c.out
	c.ctx, c.hangUp = context.WithCancelCause(server.ctx)
	return c
}

// serve runs the connection to its end.
func (c *conn) serve(trusted bool) {
	defer c.hangUp(nil)
	_ = c.socket.SetDeadline(time.Now().Add(c.server.limits.LoginTimeout))
	defer context.AfterFunc(c.ctx, c.interrupt)()
	err := c.converse(trusted)
	if c.ctx.Err() != nil {
		err = context.Cause(c.ctx)
	}
	if err != nil {
		c.interrupt()
		c.out.send((*pgproto3.ErrorResponse)(response("FATAL", sqlerr.From(err), "")))
		_ = c.out.flush()
	}
}

// interrupt wakes a goroutine that waits for the client.
func (c *conn) interrupt() {
	_ = c.socket.SetReadDeadline(time.Now())
	_ = c.socket.SetWriteDeadline(time.Now().Add(farewellTime))
}

// clearDeadline undoes a deadline, unless it is that of interrupt.
func (c *conn) clearDeadline() {
	_ = c.socket.SetDeadline(time.Time{})
	if c.ctx.Err() != nil {
		c.interrupt()
	}
}

func (c *conn) converse(trusted bool) (err error) {
	defer sqlerr.Recover(&err)
	if err := c.login(trusted); err != nil || c.session == nil {
		return err
	}
	defer c.session.Close()
	c.loggedIn.Store(true)
	c.clearDeadline()
	for err = c.ready(); err == nil && c.ctx.Err() == nil; {
		var kind byte
		if kind, err = c.in.next(); err != nil || kind == 'X' {
			return err
		}
		err = c.answer(kind)
	}
	return err
}

// answer serves one message. It returns only the errors that end the connection.
func (c *conn) answer(kind byte) error {
	switch kind {
	case 'd', 'c', 'f': // What is left of a COPY that failed.
		return nil
	case 'H':
		return c.out.flush()
	case 'S':
		c.skipping = false
	case 'Q', 'F', 'P', 'B', 'D', 'E', 'C':
		if c.skipping {
			return nil
		}
	default:
		return violation("invalid frontend message type %d", kind)
	}
	body, err := c.in.body(maxMessageBytes)
	if err != nil {
		return err
	}
	endsRoundTrip := kind == 'Q' || kind == 'F' || kind == 'S'
	if err := c.dispatch(kind, body); err != nil {
		c.session.Fail()
		if _, ok := errors.AsType[fatal](err); ok || c.ctx.Err() != nil {
			return err
		}
		c.out.send((*pgproto3.ErrorResponse)(response("ERROR", sqlerr.From(err), c.text)))
		if !endsRoundTrip {
			c.skipping = true
			return c.out.flush()
		}
	}
	if endsRoundTrip {
		return c.ready()
	}
	return c.out.spill()
}

func (c *conn) dispatch(kind byte, body []byte) (err error) {
	defer sqlerr.Recover(&err)
	c.beginWork()
	defer c.endWork()
	c.text = ""
	switch kind {
	case 'Q':
		return c.query(body)
	case 'P':
		return c.parse(body)
	case 'B':
		return c.bind(body)
	case 'D':
		return c.describe(body)
	case 'E':
		return c.execute(body)
	case 'C':
		return c.release(body)
	case 'S':
		return c.session.Sync()
	}
	return sqlerr.Unsupported("the function call protocol")
}

// ready ends a round trip.
func (c *conn) ready() error {
	c.session.Report(func(name, value string) {
		c.out.send(&pgproto3.ParameterStatus{Name: name, Value: value})
	})
	c.out.sendBody('Z', []byte{byte(c.session.Status())})
	return c.out.flush()
}

// Notice implements session.Client.
func (c *conn) Notice(severity string, notice *sqlerr.Error) {
	c.out.send(response(severity, notice, ""))
}

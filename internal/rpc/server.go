package rpc

import (
	"context"
	"errors"
	"io"
	"net"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/peer"
)

const (
	// pingPath is answered by every server, and shows that it runs.
	pingPath = "/link/ping"

	// connWindowBytes is never the limit: each stream has its own.
	connWindowBytes   = 1 << 30
	socketBufferBytes = 256 << 10
	// streamWorkers are goroutines whose stacks have grown already.
	streamWorkers = 8
)

// Conn is a connection from a node that has proved its name.
type Conn interface {
	net.Conn
	Node() string
}

// Serve answers the nodes that connect to a listener of Conns, until Close.
func (e *Endpoint) Serve(plane Plane, listener net.Listener) {
	server := grpc.NewServer(
		grpc.ForceServerCodecV2(codec{}), experimental.BufferPool(&buffers),
		grpc.MaxRecvMsgSize(MaxFrameBytes), grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(windowBytes), grpc.StaticConnWindowSize(connWindowBytes),
		grpc.WriteBufferSize(socketBufferBytes),
		grpc.KeepaliveParams(keepalive.ServerParameters{Time: silenceLimit, Timeout: silenceLimit}),
		grpc.UnknownServiceHandler(func(_ any, stream grpc.ServerStream) error { return toStatus(e.answer(plane, stream)) }),
	)
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.servers = append(e.servers, server); e.serving.Err() != nil {
		server.Stop()
	}
	go func() { _ = server.Serve(callerListener{listener, e}) }() // It returns when stopped.
}

func (e *Endpoint) answer(plane Plane, stream grpc.ServerStream) error {
	ctx := stream.Context()
	path, _ := grpc.Method(ctx)
	if path == pingPath {
		return nil
	}
	from, _ := peer.FromContext(ctx)
	caller := from.Addr.(callerAddr).conn
	s := &Stream{caller.node, &serverPipe{stream, caller}}
	if strings.HasPrefix(path, callPrefix) {
		return e.answerCalls(ctx, route{plane, path}, s)
	}
	return e.answerStream(ctx, route{plane, path}, s)
}

type callerListener struct {
	net.Listener
	endpoint *Endpoint
}

func (l callerListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	e, c := l.endpoint, &callerConn{Conn: meteredConn{conn, &l.endpoint.meter}, node: conn.(Conn).Node()}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	e.mu.Lock()
	defer e.mu.Unlock()
	e.callers[c] = struct{}{}
	context.AfterFunc(c.ctx, func() {
		_ = conn.Close()
		e.mu.Lock()
		defer e.mu.Unlock()
		delete(e.callers, c)
	})
	return c, nil
}

var errConnectionLost = errors.New("the connection was lost")

// callerConn is a connection that another node made.
type callerConn struct {
	net.Conn
	node string
	ctx  context.Context
	fail context.CancelCauseFunc
}

func (c *callerConn) Close() error {
	c.fail(errConnectionLost)
	return nil
}

// RemoteAddr is how the connection reaches handlers, through gRPC.
func (c *callerConn) RemoteAddr() net.Addr { return callerAddr{c.Conn.RemoteAddr(), c} }

type callerAddr struct {
	net.Addr
	conn *callerConn
}

// serverPipe is the handler's end of a stream.
type serverPipe struct {
	stream grpc.ServerStream
	caller *callerConn
}

func (p *serverPipe) send(bytes []byte) error { return p.explain(p.stream.SendMsg(&frame{bytes})) }

func (p *serverPipe) recv(buf []byte) ([]byte, error) {
	f := frame{buf}
	err := p.stream.RecvMsg(&f)
	if err == io.EOF { //nolint:errorlint // Only a bare one is a clean end.
		return buf, err
	}
	return f.bytes, p.explain(err)
}

func (p *serverPipe) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case p.caller.ctx.Err() != nil:
		return unreachable(p.caller.node, context.Cause(p.caller.ctx))
	default:
		return context.Canceled
	}
}

func (p *serverPipe) closeSend() error { return nil }
func (p *serverPipe) close()           {}

// silenceLimit is how long a node may say nothing when asked. A live one on a crowded machine
// answers well within it.
const silenceLimit = 5 * time.Second

package rpc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/status"
)

// checkInterval is how often a link with open streams listens for signs of life.
const checkInterval = 500 * time.Millisecond

var errSilent = fmt.Errorf("it did not answer for %v", silenceLimit)

type silence struct {
	error
	noticed time.Time
}

// link is one connection to a node. It never reconnects: once it fails, the next stream makes
// another, so a node that has come back is reached with no back-off.
type link struct {
	to     route
	ctx    context.Context // Ends when the link fails.
	fail   context.CancelCauseFunc
	ready  chan struct{} // Closed once client is set.
	client *grpc.ClientConn
	// doubted is nil unless the last link fell silent. Callers then stop waiting when it is closed,
	// though the dial goes on: a query would otherwise sit the silence out at each of its steps.
	doubted chan struct{}

	heard    atomic.Bool  // Bytes have arrived since the last check.
	users    atomic.Int64 // Streams, and the dial.
	watching atomic.Bool

	mu   sync.Mutex
	idle map[string][]*Stream // Between calls, by method.
}

// link returns a connected link, and shares the dial among those who wait.
func (e *Endpoint) link(ctx context.Context, to route) (*link, error) {
	e.mu.Lock()
	l := e.links[to]
	if old := l; l == nil || l.ctx.Err() != nil {
		l = &link{to: to, ready: make(chan struct{}), idle: map[string][]*Stream{}}
		l.ctx, l.fail = context.WithCancelCause(e.open)
		if old != nil && old.fellSilent() {
			l.doubted = make(chan struct{})
			time.AfterFunc(checkInterval, func() { close(l.doubted) })
		}
		e.links[to] = l
		go l.connect(e.dial, &e.meter)
	}
	e.mu.Unlock()
	select {
	case <-l.ready:
	case <-l.doubted:
	case <-l.ctx.Done():
		return nil, unreachable(to.name, context.Cause(l.ctx))
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	select {
	case <-l.ready:
		return l, nil
	default:
		return nil, unreachable(to.name, errSilent)
	}
}

// fellSilent reports whether the link has lately failed for silence.
func (l *link) fellSilent() bool {
	last, ok := errors.AsType[silence](context.Cause(l.ctx))
	return ok && time.Since(last.noticed) < 2*silenceLimit
}

func (l *link) connect(dial Dialer, meter *meter) {
	l.use()
	defer l.release()
	conn, err := dial(l.ctx, l.to.name, l.to.plane)
	if err != nil {
		l.fail(err)
		return
	}
	context.AfterFunc(l.ctx, func() { _ = conn.Close() })
	var taken atomic.Bool
	l.client, err = grpc.NewClient("passthrough:///"+l.to.name,
		grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			if taken.Swap(true) {
				l.fail(errConnectionLost)
				return nil, errConnectionLost
			}
			return linkConn{meteredConn{conn, meter}, l}, nil
		}),
		grpc.WithTransportCredentials(insecure.NewCredentials()), // The dialer has done the TLS.
		grpc.WithDefaultCallOptions(grpc.ForceCodecV2(codec{}), grpc.MaxCallRecvMsgSize(MaxFrameBytes)),
		grpc.WithStaticStreamWindowSize(windowBytes), grpc.WithStaticConnWindowSize(connWindowBytes),
		grpc.WithWriteBufferSize(socketBufferBytes), experimental.WithBufferPool(&buffers),
		grpc.WithDisableRetry(), grpc.WithIdleTimeout(0),
	)
	if err != nil {
		l.fail(err)
		return
	}
	context.AfterFunc(l.ctx, func() { _ = l.client.Close() })
	close(l.ready)
}

// linkConn tells its link of life and death.
type linkConn struct {
	net.Conn
	link *link
}

func (c linkConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if err != nil {
		c.link.fail(fmt.Errorf("%w: %w", errConnectionLost, err))
	}
	c.link.heard.Store(true)
	return n, err
}

func (c linkConn) Close() error {
	c.link.fail(errConnectionLost)
	return nil
}

func (l *link) use() {
	if l.users.Add(1); !l.watching.Load() && !l.watching.Swap(true) {
		go l.watch()
	}
}

func (l *link) release() { l.users.Add(-1) }

// watch fails the link if the node stays silent while it has users. It counts checks and not time,
// so that a pause of this process is not held against the other.
func (l *link) watch() {
	for silent := time.Duration(0); l.ctx.Err() == nil; {
		time.Sleep(checkInterval)
		if l.users.Load() == 0 {
			if l.watching.Store(false); l.users.Load() == 0 || l.watching.Swap(true) {
				return
			}
		}
		switch silent += checkInterval; {
		case l.heard.Swap(false):
			silent = 0
		case silent == checkInterval:
			go l.ping()
		case silent >= silenceLimit:
			l.fail(silence{errSilent, time.Now()})
		}
	}
}

var bothWays = &grpc.StreamDesc{ClientStreams: true, ServerStreams: true}

func (l *link) ping() {
	if await(l.ctx, l.ready); l.ctx.Err() != nil {
		return
	}
	if stream, err := l.client.NewStream(l.ctx, bothWays, pingPath); err == nil {
		_ = stream.RecvMsg(new(frame)) // Any answer is heard.
	}
}

// noDeadline hides a deadline from gRPC, which would have the other node enforce it too, and
// sometimes first: the caller would then see a failure that its context does not explain.
type noDeadline struct{ context.Context }

func (noDeadline) Deadline() (time.Time, bool) { return time.Time{}, false }

func (l *link) open(ctx context.Context, method string) (*Stream, error) {
	l.use()
	s, err := l.newStream(ctx, method)
	if err != nil {
		l.release()
		return nil, err
	}
	context.AfterFunc(s.pipe.(*clientPipe).ctx, l.release)
	return s, nil
}

func (l *link) newStream(ctx context.Context, method string) (*Stream, error) {
	p := &clientPipe{link: l}
	p.ctx, p.cancel = context.WithCancel(ctx)
	var err error
	if p.stream, err = l.client.NewStream(noDeadline{p.ctx}, bothWays, method); err != nil {
		defer p.cancel()
		return nil, p.explain(err)
	}
	return &Stream{l.to.name, p}, nil
}

// clientPipe is the caller's end of a stream.
type clientPipe struct {
	link   *link
	stream grpc.ClientStream
	ctx    context.Context
	cancel context.CancelFunc

	receiving sync.Mutex
	unread    [][]byte // Frames that send read on its way to the verdict.
	ended     error
}

func (p *clientPipe) send(bytes []byte) error {
	if err := p.stream.SendMsg(&frame{bytes}); err != io.EOF { //nolint:errorlint // gRPC's sign that the stream has ended.
		return p.explain(err)
	}
	p.receiving.Lock()
	defer p.receiving.Unlock()
	for p.ended == nil {
		if next := p.next(nil); p.ended == nil {
			p.unread = append(p.unread, next)
		}
	}
	if errors.Is(p.ended, io.EOF) {
		return ErrFinished
	}
	return p.ended
}

func (p *clientPipe) recv(buf []byte) ([]byte, error) {
	p.receiving.Lock()
	defer p.receiving.Unlock()
	if len(p.unread) > 0 {
		buf, p.unread = append(buf, p.unread[0]...), p.unread[1:]
		return buf, nil
	}
	if p.ended == nil {
		buf = p.next(buf)
	}
	return buf, p.ended
}

// next reads a frame, or sets ended.
func (p *clientPipe) next(buf []byte) []byte {
	f := frame{buf}
	if err := p.stream.RecvMsg(&f); err != nil {
		if p.ended = err; err != io.EOF { //nolint:errorlint // Only a bare one is a clean end.
			p.ended = p.explain(err)
		}
		p.cancel()
	}
	return f.bytes
}

func (p *clientPipe) explain(err error) error {
	if err == nil {
		return nil
	}
	if p.ctx.Err() != nil {
		return context.Cause(p.ctx)
	}
	if verdict := fromStatus(err); verdict != nil {
		return verdict
	}
	if p.link.ctx.Err() != nil {
		return unreachable(p.link.to.name, context.Cause(p.link.ctx))
	}
	return unreachable(p.link.to.name, errors.New(status.Convert(err).Message()))
}

func (p *clientPipe) closeSend() error { return p.stream.CloseSend() }
func (p *clientPipe) close()           { p.cancel() }

// Package rpc carries calls and streams between nodes: gRPC with raw frames, over connections that
// the cluster has authenticated. A node reaches itself through memory, with the same behaviour.
//
// A stream ends with its handler's verdict, so a node that dies never looks finished.
package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"path"
	"sync"

	"google.golang.org/grpc"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Plane is one of a cluster's two networks.
type Plane uint8

const (
	// Admin carries metadata and heartbeats.
	Admin Plane = iota
	// Data carries pages, segments and exchanges.
	Data
)

func (p Plane) String() string { return [...]string{"admin", "data"}[p] }

// Dialer connects to a node, and makes sure that it is that node which answers.
type Dialer func(ctx context.Context, node string, plane Plane) (net.Conn, error)

// Handler serves a stream. Its context ends if the caller gives up or is lost. Returning ends the
// stream: the caller receives the frames that were sent, and then io.EOF or the error.
type Handler = func(ctx context.Context, s *Stream) error

var errClosed = errors.New("it is shutting down")

// Endpoint is a node's end of both networks.
type Endpoint struct {
	name     string
	dial     Dialer
	meter    meter
	handlers sync.Map // From route to Handler or CallHandler.

	// serving ends at StopServing, and open at Close.
	serving, open      context.Context
	stopServing, close context.CancelFunc
	running            sync.WaitGroup // Handlers.

	mu      sync.Mutex
	links   map[route]*link
	callers map[*callerConn]struct{}
	servers []*grpc.Server
}

// A method's name follows one of these, in gRPC's path.
const (
	streamPrefix = "/stream/"
	callPrefix   = "/call/"
)

// route is a method's path or a node, on a plane.
type route struct {
	plane Plane
	name  string
}

// New makes the named node's endpoint. With no dialer it reaches only itself.
func New(name string, dial Dialer) *Endpoint {
	if dial == nil {
		dial = func(context.Context, string, Plane) (net.Conn, error) {
			return nil, errors.New("this node is not part of a cluster")
		}
	}
	e := &Endpoint{name: name, dial: dial, links: map[route]*link{}, callers: map[*callerConn]struct{}{}}
	e.open, e.close = context.WithCancel(context.Background())
	e.serving, e.stopServing = context.WithCancel(e.open)
	TrafficMethod.Handle(e, func(context.Context, struct{}) (Traffic, error) { return e.Traffic(), nil })
	return e
}

// Name is this node's.
func (e *Endpoint) Name() string { return e.name }

// Handle serves a method from now on, in place of any earlier handler. A panic becomes an error.
func (e *Endpoint) Handle(plane Plane, method string, serve Handler) {
	e.handlers.Store(route{plane, streamPrefix + method}, serve)
}

// Open starts a stream to a node's handler. The stream is released when ctx ends, at Close, or when
// Recv returns an error or io.EOF. If the node is dead, paused or cut off, Open or the stream fails
// within seconds, with an error that Unreachable knows.
func (e *Endpoint) Open(ctx context.Context, node string, plane Plane, method string) (*Stream, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if node == e.name {
		return e.openLocal(ctx, route{plane, streamPrefix + method}), nil
	}
	l, err := e.link(ctx, route{plane, node})
	if err != nil {
		return nil, err
	}
	return l.open(ctx, streamPrefix+method)
}

func (e *Endpoint) answerStream(ctx context.Context, method route, s *Stream) error {
	return e.run(method, func(serve any) error { return serve.(Handler)(ctx, s) })
}

// run has invoke call a method's handler.
func (e *Endpoint) run(method route, invoke func(handler any) error) (err error) {
	serve, ok := e.handlers.Load(method)
	if !ok { // The node may be starting still.
		return unreachable(e.name, fmt.Errorf("it does not serve %s on the %s network", path.Base(method.name), method.plane))
	}
	if !e.enter() {
		return unreachable(e.name, errClosed)
	}
	defer func() {
		if err != nil && e.serving.Err() != nil {
			err = unreachable(e.name, errClosed)
		}
		e.running.Done()
	}()
	defer sqlerr.Recover(&err)
	return invoke(serve)
}

// enter counts a handler in, unless the endpoint has closed.
func (e *Endpoint) enter() bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.serving.Err() != nil {
		return false
	}
	e.running.Add(1)
	return true
}

// Disconnect fails every stream to and from a node. Later streams connect afresh.
func (e *Endpoint) Disconnect(node string, why error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for to, l := range e.links {
		if to.name == node {
			l.fail(why)
		}
	}
	for c := range e.callers {
		if c.node == node {
			c.fail(why)
		}
	}
}

// StopServing ends the handlers, and waits for them. The node can still call the others.
func (e *Endpoint) StopServing() {
	e.mu.Lock()
	e.stopServing()
	servers := e.servers
	e.mu.Unlock()
	for _, server := range servers {
		server.Stop()
	}
	e.running.Wait()
}

// Close fails every stream, and waits for the handlers to return.
func (e *Endpoint) Close() {
	e.close()
	e.StopServing()
}

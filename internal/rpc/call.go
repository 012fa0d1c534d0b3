package rpc

import (
	"context"
	"encoding/json"
	"fmt"
)

// Method is a call with one request and one reply, which travel as JSON.
type Method[Req, Reply any] struct {
	Plane Plane
	Name  string
}

// Handle serves the method on e.
func (m Method[Req, Reply]) Handle(e *Endpoint, serve func(context.Context, Req) (Reply, error)) {
	e.HandleCall(m.Plane, m.Name, func(ctx context.Context, frame []byte) ([]byte, error) {
		var request Req
		if err := decodeJSON(frame, &request, Caller(ctx)); err != nil {
			return nil, err
		}
		reply, err := serve(ctx, request)
		if err != nil {
			return nil, err
		}
		return json.Marshal(&reply)
	})
}

// Call asks a node, once.
func (m Method[Req, Reply]) Call(ctx context.Context, e *Endpoint, node string, request Req) (reply Reply, err error) {
	frame, err := json.Marshal(&request)
	if err == nil {
		frame, err = e.Call(ctx, node, m.Plane, m.Name, frame)
	}
	if err == nil {
		err = decodeJSON(frame, &reply, node)
	}
	return reply, err
}

func decodeJSON(frame []byte, v any, from string) error {
	if err := json.Unmarshal(frame, v); err != nil {
		return fmt.Errorf("a message from node %q is malformed: %w", from, err)
	}
	return nil
}

// CallHandler answers a call. It must not keep the request, and the reply becomes the caller's.
type CallHandler = func(ctx context.Context, request []byte) (reply []byte, err error)

// HandleCall is Handle for a method with one frame each way.
func (e *Endpoint) HandleCall(plane Plane, method string, serve CallHandler) {
	e.handlers.Store(route{plane, callPrefix + method}, serve)
}

type callerKey struct{}

// Caller is the authenticated node whose call a handler is serving.
func Caller(ctx context.Context) string {
	node, _ := ctx.Value(callerKey{}).(string)
	return node
}

// Call sends a frame to a node's CallHandler, once, and fails as a stream would. It costs less than
// a stream, because calls take turns on streams that stay open.
func (e *Endpoint) Call(ctx context.Context, node string, plane Plane, method string, request []byte) ([]byte, error) {
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	if node == e.name {
		return e.callLocal(ctx, route{plane, callPrefix + method}, request)
	}
	l, err := e.link(ctx, route{plane, node})
	if err != nil {
		return nil, err
	}
	return l.call(ctx, callPrefix+method, request)
}

// Connect succeeds if there is a connection to a node. It is for a caller who must know that a
// request which failed was never sent.
func (e *Endpoint) Connect(ctx context.Context, node string, plane Plane) (err error) {
	if node != e.name {
		_, err = e.link(ctx, route{plane, node})
	}
	return err
}

func (e *Endpoint) callLocal(ctx context.Context, method route, request []byte) ([]byte, error) {
	served, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(e.serving, cancel)()
	switch reply, err := e.answerCall(served, method, e.name, request); {
	case err == nil:
		return reply, nil
	case ctx.Err() != nil:
		return nil, context.Cause(ctx)
	default:
		return nil, verdictOf(err).err()
	}
}

func (e *Endpoint) answerCall(ctx context.Context, method route, caller string, request []byte) (reply []byte, err error) {
	err = e.run(method, func(serve any) error {
		reply, err = serve.(CallHandler)(context.WithValue(ctx, callerKey{}, caller), request)
		return err
	})
	return reply, err
}

// answerCalls serves a stream's calls until one fails.
func (e *Endpoint) answerCalls(ctx context.Context, method route, s *Stream) error {
	for {
		request, err := s.Recv(nil)
		if err != nil {
			return err
		}
		call, cancel := context.WithCancel(ctx)
		reply, err := e.answerCall(call, method, s.peer, request)
		if cancel(); err == nil {
			err = s.Send(reply)
		}
		if err != nil {
			return err
		}
	}
}

// maxIdleStreams is how many a link keeps for each method.
const maxIdleStreams = 16

func (l *link) call(ctx context.Context, method string, request []byte) (reply []byte, err error) {
	l.use()
	defer l.release()
	s := l.takeIdle(method)
	if s == nil {
		if s, err = l.newStream(context.Background(), method); err != nil {
			return nil, err
		}
	}
	stop := context.AfterFunc(ctx, s.Close)
	if err = s.Send(request); err == nil {
		reply, err = s.Recv(nil)
	}
	if abandoned := !stop(); abandoned && err != nil {
		return nil, context.Cause(ctx)
	} else if abandoned || err != nil || !l.keepIdle(method, s) {
		s.Close()
	}
	return reply, err
}

func (l *link) takeIdle(method string) (s *Stream) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if idle := l.idle[method]; len(idle) > 0 {
		s, l.idle[method] = idle[len(idle)-1], idle[:len(idle)-1]
	}
	return s
}

func (l *link) keepIdle(method string, s *Stream) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	room := len(l.idle[method]) < maxIdleStreams
	if room {
		l.idle[method] = append(l.idle[method], s)
	}
	return room
}

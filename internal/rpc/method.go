package rpc

import (
	"context"
	"errors"
)

// Method is a call with one request and one reply, which travel as JSON.
type Method[Req, Reply any] struct {
	Plane Plane
	Name  string
}

type callerKey struct{}

// Caller is the authenticated node whose call a Method's handler is serving.
func Caller(ctx context.Context) string {
	node, _ := ctx.Value(callerKey{}).(string)
	return node
}

// Handle serves the method on e.
func (m Method[Req, Reply]) Handle(e *Endpoint, serve func(context.Context, Req) (Reply, error)) {
	e.Handle(m.Plane, m.Name, func(ctx context.Context, s *Stream) error {
		var request Req
		if err := s.RecvJSON(&request); err != nil {
			return err
		}
		reply, err := serve(context.WithValue(ctx, callerKey{}, s.Peer()), request)
		if err != nil {
			return err
		}
		return s.SendJSON(&reply)
	})
}

// Call asks a node, once.
func (m Method[Req, Reply]) Call(ctx context.Context, e *Endpoint, node string, request Req) (reply Reply, err error) {
	s, err := e.Open(ctx, node, m.Plane, m.Name)
	if err != nil {
		return reply, err
	}
	defer s.Close()
	if err := s.SendJSON(&request); err != nil && !errors.Is(err, ErrFinished) {
		return reply, err
	}
	err = s.RecvJSON(&reply)
	return reply, err
}

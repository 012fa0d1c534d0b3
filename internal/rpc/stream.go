package rpc

import (
	"encoding/json"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// MaxFrameBytes leaves room for the largest value and what goes with it.
	MaxFrameBytes = 1<<30 + 64<<20
	// windowBytes is how far a sender may be ahead of its receiver. It fills 25 Gbit/s at a round
	// trip of a millisecond.
	windowBytes = 4 << 20
)

// Stream carries frames both ways, in order. One goroutine may send while another receives.
type Stream struct {
	peer string
	pipe pipe
}

// pipe is one end of a stream, in memory or on the network.
type pipe interface {
	send(frame []byte) error
	recv(buf []byte) ([]byte, error)
	closeSend() error
	close()
}

// Peer is the authenticated node at the other end.
func (s *Stream) Peer() string { return s.peer }

// Send waits while the receiver is too far behind. The frame may be reused afterwards. If the
// handler has returned, Send may return its error, or ErrFinished.
func (s *Stream) Send(frame []byte) error {
	if len(frame) > MaxFrameBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a message of %d bytes to node %q is over the limit of %d", len(frame), s.peer, MaxFrameBytes)
	}
	return s.pipe.send(frame)
}

// Recv appends the next frame to buf[:0]. It returns io.EOF only if the other side finished
// cleanly: the caller with CloseSend, or the handler by returning nil.
func (s *Stream) Recv(buf []byte) ([]byte, error) { return s.pipe.recv(buf[:0]) }

// CloseSend tells the handler that no more frames come. In a handler it does nothing.
func (s *Stream) CloseSend() error { return s.pipe.closeSend() }

// Close abandons the stream, as the end of Open's context does. In a handler it does nothing.
func (s *Stream) Close() { s.pipe.close() }

// SendJSON sends a value as one frame.
func (s *Stream) SendJSON(v any) error {
	frame, err := json.Marshal(v)
	if err != nil {
		return err
	}
	return s.Send(frame)
}

// RecvJSON receives a frame into a value.
func (s *Stream) RecvJSON(v any) error {
	frame, err := s.Recv(nil)
	if err != nil {
		return err
	}
	return decodeJSON(frame, v, s.peer)
}

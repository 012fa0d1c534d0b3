package rpc

import (
	"context"
	"io"
	"sync"
)

// openLocal runs a handler of this node, with queues in place of the network.
func (e *Endpoint) openLocal(ctx context.Context, method route) *Stream {
	ctx, cancel := context.WithCancel(ctx)
	requests, replies := newQueue(), newQueue()
	go func() {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(e.serving, cancel)()
		err := e.answerStream(ctx, method, &Stream{e.name, &localPipe{ctx: ctx, in: requests, out: replies}})
		if err == nil {
			requests.refuse(ErrFinished)
			replies.finish(io.EOF)
			return
		}
		err = verdictOf(err).err()
		requests.refuse(err)
		replies.finish(err)
	}()
	return &Stream{e.name, &localPipe{ctx: ctx, cancel: cancel, in: replies, out: requests}}
}

type localPipe struct {
	ctx     context.Context
	cancel  context.CancelFunc // Nil at the handler's end.
	in, out *queue
	ended   error
}

func (p *localPipe) send(frame []byte) error { return p.out.put(p.ctx, frame) }

func (p *localPipe) recv(buf []byte) ([]byte, error) {
	if p.ended == nil {
		if buf, p.ended = p.in.take(p.ctx, buf); p.ended != nil {
			p.close()
		}
	}
	return buf, p.ended
}

func (p *localPipe) closeSend() error {
	if p.cancel != nil {
		p.out.finish(io.EOF)
	}
	return nil
}

func (p *localPipe) close() {
	if p.cancel != nil {
		p.cancel()
	}
}

// queue holds up to a window of frames between one sender and one receiver.
type queue struct {
	readable, writable chan struct{}

	mu       sync.Mutex
	frames   []*[]byte
	bytes    int
	finished error // For the receiver, after the frames.
	refused  error // For the sender.
}

// frameOverheadBytes makes empty frames fill the window too.
const frameOverheadBytes = 32

func newQueue() *queue {
	return &queue{readable: make(chan struct{}, 1), writable: make(chan struct{}, 1)}
}

func (q *queue) put(ctx context.Context, frame []byte) error {
	for {
		q.mu.Lock()
		refused, full := q.refused, q.bytes >= windowBytes
		q.mu.Unlock()
		switch {
		case refused != nil:
			return refused
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case full:
			await(ctx, q.writable)
			continue
		}
		b := buffers.Get(len(frame))
		copy(*b, frame)
		q.mu.Lock()
		q.frames, q.bytes = append(q.frames, b), q.bytes+len(frame)+frameOverheadBytes
		q.mu.Unlock()
		signal(q.readable)
		return nil
	}
}

func (q *queue) take(ctx context.Context, buf []byte) ([]byte, error) {
	for ; ctx.Err() == nil; await(ctx, q.readable) {
		q.mu.Lock()
		if len(q.frames) > 0 {
			b := q.frames[0]
			q.frames[0], q.frames, q.bytes = nil, q.frames[1:], q.bytes-len(*b)-frameOverheadBytes
			q.mu.Unlock()
			signal(q.writable)
			defer buffers.Put(b)
			return append(buf, *b...), nil
		}
		finished := q.finished
		q.mu.Unlock()
		if finished != nil {
			return buf, finished
		}
	}
	return buf, context.Cause(ctx)
}

func (q *queue) finish(err error) {
	q.mu.Lock()
	q.finished = err
	q.mu.Unlock()
	signal(q.readable)
}

func (q *queue) refuse(err error) {
	q.mu.Lock()
	q.refused = err
	q.mu.Unlock()
	signal(q.writable)
}

func signal(c chan<- struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

func await(ctx context.Context, c <-chan struct{}) {
	select {
	case <-c:
	case <-ctx.Done():
	}
}

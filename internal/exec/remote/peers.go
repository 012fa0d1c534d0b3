package remote

import (
	"context"
	"encoding/binary"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exchange"
	"github.com/basalt/basalt/internal/rpc"
)

// inbox is where other nodes' streams find a job, which may start after they do.
type inbox struct {
	users int // guarded by Service.mu
	ready chan struct{}
	peers *peers
}

func (s *Service) holdInbox(job string) (box *inbox, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if box = s.inboxes[job]; box == nil {
		box = &inbox{ready: make(chan struct{})}
		s.inboxes[job] = box
	}
	box.users++
	return box, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if box.users--; box.users == 0 {
			delete(s.inboxes, job)
		}
	}
}

// serveExchange fails only if the network does. Any other fault is the job's, and is reported by
// it, so that the SQL node hears the cause and not its echo from a sender.
func (s *Service) serveExchange(ctx context.Context, stream *rpc.Stream) error {
	var hello greeting
	if err := stream.RecvJSON(&hello); err != nil {
		return err
	}
	box, release := s.holdInbox(hello.Job)
	defer release()
	select {
	case <-box.ready:
	case <-ctx.Done():
		return ctx.Err()
	}
	p, messages := box.peers, map[uint64]uint64{}
	return receiveAll(stream, func(body []byte, k kind, number uint64) error {
		switch l := p.links[number]; {
		case k == kindRows:
			messages[number]++
			p.received.Add(int64(len(body)))
			if err := l.spool.Add(0, body); err != nil {
				p.fail(err)
			}
		case binary.LittleEndian.Uint64(body) != messages[number]:
			p.fail(errMiscounted(stream.Peer()))
		case l.awaited.Add(-1) == 0:
			close(l.complete)
		}
		return nil
	})
}

// peers is a job's streams to its other nodes.
type peers struct {
	*job
	self     int
	links    []*link
	outlets  []*outlet // nil for this node
	watchers sync.WaitGroup
	leave    func()
}

// connect links the fragment's exchanges, if it has any and there are other nodes.
func (j *job) connect() (*peers, error) {
	p := &peers{job: j, self: slices.Index(j.Nodes, j.endpoint.Name()), leave: func() {}}
	ports := objectsOf[interface{ Connect(exchange.Link) }](j.fragment)
	if len(ports) == 0 || len(j.Nodes) == 1 {
		return p, nil
	}
	for number, port := range ports {
		l := &link{peers: p, number: uint64(number), spool: j.newSpool(), complete: make(chan struct{}), sentTo: make([]atomic.Uint64, len(j.Nodes))}
		l.awaited.Store(int64(len(j.Nodes) - 1))
		p.links = append(p.links, l)
		port.Connect(l)
	}
	var box *inbox
	box, p.leave = j.holdInbox(j.Job)
	box.peers = p
	close(box.ready)

	p.outlets = make([]*outlet, len(j.Nodes))
	for i, node := range j.Nodes {
		if i == p.self {
			continue
		}
		stream, err := j.endpoint.Open(j.ctx, node, rpc.Data, exchangeMethod)
		if err == nil {
			err = stream.SendJSON(greeting{j.Job})
		}
		if err != nil {
			p.release()
			return nil, err
		}
		p.outlets[i] = &outlet{stream: stream}
		// Nothing comes back but the verdict, which is how a node that only waits learns of a cut.
		p.watchers.Go(func() {
			if err := receiveAll(stream, nil); err != nil {
				j.fail(err)
			}
		})
	}
	return p, nil
}

// finish waits until the other nodes have all that was sent to them.
func (p *peers) finish() error {
	for _, o := range p.outlets {
		if o != nil {
			if err := o.stream.CloseSend(); err != nil {
				return err
			}
		}
	}
	p.watchers.Wait()
	return context.Cause(p.ctx)
}

func (p *peers) release() {
	p.leave()
	for _, l := range p.links {
		l.spool.Close()
	}
}

// link implements exchange.Link.
type link struct {
	*peers
	number uint64
	sentTo []atomic.Uint64

	spool    *exchange.Spool
	awaited  atomic.Int64
	complete chan struct{}
}

func (l *link) Place() (self, nodes int) { return l.self, len(l.Nodes) }

func (l *link) Send(node int, message []byte) {
	l.sentTo[node].Add(1)
	l.sent.Add(int64(len(message)))
	l.must(l.outlets[node].send(message, kindRows, l.number))
}

// must prefers the job's own fault to what that does to its streams.
func (l *link) must(err error) {
	if err != nil {
		l.fail(err)
		exec.Must(context.Cause(l.ctx))
	}
}

func (l *link) Finish() *exchange.Spool {
	for node, o := range l.outlets {
		if o != nil {
			l.must(o.send(binary.LittleEndian.AppendUint64(nil, l.sentTo[node].Load()), kindEnd, l.number))
		}
	}
	select {
	case <-l.complete:
	case <-l.ctx.Done():
	}
	exec.Must(context.Cause(l.ctx))
	return l.spool
}

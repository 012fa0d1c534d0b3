// Package exchange moves rows between the nodes that run one fragment of a query.
//
// Every node runs the same operators, in the same order, on its own rows. At an exchange it first
// runs the input, keeping the rows that belong to it and sending the others; then it waits until
// every node has done so, and pushes what it was sent. What arrives is spooled, so a sender never
// waits for its receiver to reach the same operator, and nodes cannot deadlock.
package exchange

import (
	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Link is one node's connection to the others, at one exchange. Its methods fail as operators do.
type Link interface {
	// Place returns this node's number, and the count of nodes.
	Place() (self, nodes int)
	// Send may append to the message. Calls may overlap.
	Send(node int, message []byte)
	// Finish says that this node has sent all, waits until the others have, and returns their messages.
	Finish() *Spool
}

// Port is the part of an operator that is connected where it runs. Without a link it is alone.
type Port struct{ link Link }

// Connect sets the link.
func (p *Port) Connect(link Link) { p.link = link }

// Shuffle sends each row to the node that a Router chooses, or to every node if that is nil.
type Shuffle struct {
	Port
	Input  exec.Input
	Router *Router
}

// Run implements exec.Operator.
func (s *Shuffle) Run(q *exec.Query, out exec.Sink) {
	if s.link == nil {
		s.Input.Run(q, out)
		return
	}
	self, nodes := s.link.Place()
	outboxes := make([][]Outbox, q.Workers)
	s.Input.Run(q, func(w *exec.Worker) exec.Consumer {
		if outboxes[w.ID] == nil {
			outboxes[w.ID] = s.newOutboxes()
		}
		boxes, push := outboxes[w.ID], out(w)
		if s.Router == nil {
			return func(b *vector.Batch) {
				boxes[0].Add(b)
				push(b)
			}
		}
		consumers := make([]exec.Consumer, nodes)
		for node := range consumers {
			consumers[node] = boxes[node].Add
		}
		consumers[self] = push
		return s.Router.open(w, len(s.Input.Types), consumers)
	})
	for _, boxes := range outboxes {
		for i := range boxes {
			boxes[i].Flush()
		}
	}
	received := s.link.Finish()
	defer received.Close()
	received.Replay(q, s.Input.Types, out)
}

// newOutboxes returns one for each node, or one for all.
func (s *Shuffle) newOutboxes() []Outbox {
	self, nodes := s.link.Place()
	if s.Router == nil {
		return []Outbox{{Send: func(message []byte) {
			for i := 1; i < nodes; i++ {
				s.link.Send((self+i)%nodes, message)
			}
		}}}
	}
	boxes := make([]Outbox, nodes)
	for node := range boxes {
		boxes[node].Send = func(message []byte) { s.link.Send(node, message) }
	}
	return boxes
}

// Pool is a join.KeyPool.
type Pool struct{ Port }

// All returns the values that every node gives.
func (p *Pool) All(q *exec.Query, own *vector.Vector, arena *memory.Arena) *vector.Vector {
	rows := replayed{&vector.Batch{Columns: []*vector.Vector{own}, Len: own.Len}}
	columns := []types.Type{own.Type}
	everywhere := &Shuffle{Port: p.Port, Input: exec.Input{Operator: rows, Types: columns}}
	return exec.Collect(q, exec.Input{Operator: everywhere, Types: columns}, arena).Columns[0]
}

type replayed struct{ rows *vector.Batch }

func (r replayed) Run(q *exec.Query, out exec.Sink) { exec.Replay(q, r.rows, out) }

// Given returns rows that the SQL node computed before it sent the fragment.
type Given struct {
	Types []types.Type
	// Everywhere gives the rows to every node, rather than to the first.
	Everywhere bool
	Rows       *Spool `remote:"-"`
}

// Run implements exec.Operator.
func (g *Given) Run(q *exec.Query, out exec.Sink) { g.Rows.Replay(q, g.Types, out) }

package catalog

import (
	"iter"
	"math"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Node is what the catalog knows of a node.
type Node struct {
	Name string
	// Writer is the random number of the process that last took the name.
	Writer uint64
	// Epoch names that process's files, and is never given out again. While a node has one, the
	// collector spares what it holds and reads. It is zero once the node has been fenced.
	Epoch uint32 `json:",omitempty"`
	// Stamped is the highest version that the node's disk may bear. It moves only after that disk
	// was found to match, so an older copy of the metadata never catches up with it.
	Stamped uint64 `json:",omitempty"`
}

// ErrFenced refuses a commit whose files the collector may have taken.
var ErrFenced = sqlerr.New(sqlerr.SerializationFailure, "the node was out of reach for too long, so the cluster has given up its open transactions").
	WithHint("The transaction might succeed if retried.")

var errSuperseded = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "another server has taken over this node's place in the metadata")

// Node finds a node. One that never started has only its name.
func (s *Snapshot) Node(name string) Node {
	node, _ := s.nodes.Get(name)
	node.Name = name
	return node
}

// LiveNodes yields, by name, the nodes that have an epoch.
func (s *Snapshot) LiveNodes() iter.Seq[Node] {
	return func(yield func(Node) bool) {
		for node := range values(s.nodes) {
			if node.Epoch != 0 && !yield(node) {
				return
			}
		}
	}
}

func (e *Edit) putNode(node Node) {
	e.nodes = e.nodes.Set(node.Name, node)
	e.written = append(e.written, written{nodePrefix + node.Name, node})
}

// claim gives a process a node's name and a new epoch, unless it has both.
func (e *Edit) claim(name string, writer uint64) error {
	node := e.Node(name)
	if node.Writer == writer && node.Epoch != 0 {
		return nil
	}
	if e.LastEpoch == math.MaxUint32 {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the cluster has run out of epochs")
	}
	e.LastEpoch++
	node.Writer, node.Epoch = writer, e.LastEpoch
	e.putNode(node)
	return nil
}

// Fence ends a node's epoch, unless it has another by now.
func (e *Edit) Fence(was Node) {
	if node := e.Node(was.Name); node.Epoch == was.Epoch {
		node.Epoch = 0
		e.putNode(node)
	}
}

// AllowStamp lets a node's disk be stamped with a version.
func (e *Edit) AllowStamp(name string, version uint64) {
	if node := e.Node(name); node.Stamped < version {
		node.Stamped = version
		e.putNode(node)
	}
}

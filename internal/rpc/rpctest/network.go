// Package rpctest has endpoints of one process that reach each other, with no sockets.
package rpctest

import (
	"context"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
)

var errCut = errors.New("the network is cut")

// Network joins endpoints, and keeps the roster that they share.
type Network struct {
	// List is the roster's source, for tests that change it themselves.
	List *member.List

	t     testing.TB
	bytes [2]atomic.Int64

	mu    sync.Mutex
	nodes map[string]*node
	cut   map[string]bool
}

type node struct {
	endpoint  *rpc.Endpoint
	listeners [2]*rpc.Listener
}

// New makes an empty network, whose endpoints close with the test.
func New(t testing.TB) *Network {
	return &Network{List: member.NewList(), t: t, nodes: map[string]*node{}, cut: map[string]bool{}}
}

// Add starts a node, which is up. Adding a name again restarts that node with a new endpoint.
func (n *Network) Add(name string, roles member.Role) *rpc.Endpoint {
	added := &node{endpoint: rpc.New(name, func(_ context.Context, to string, plane rpc.Plane) (net.Conn, error) {
		return n.dial(name, to, plane)
	})}
	for _, plane := range []rpc.Plane{rpc.Admin, rpc.Data} {
		added.listeners[plane] = rpc.NewListener(&net.UnixAddr{Name: name})
		added.endpoint.Serve(plane, added.listeners[plane])
	}
	n.t.Cleanup(added.endpoint.Close)
	n.mu.Lock()
	old := n.nodes[name]
	n.nodes[name], n.cut[name] = added, false
	n.mu.Unlock()
	if old != nil {
		old.endpoint.Close()
	}
	n.List.Put(member.Member{Name: name, Roles: roles, Up: true})
	return added.endpoint
}

// Endpoint is that of a node which was added.
func (n *Network) Endpoint(name string) *rpc.Endpoint {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.nodes[name].endpoint
}

// Roster is the named node's.
func (n *Network) Roster(name string) member.Roster { return n.List.Roster(name) }

// Bytes is how much has crossed a plane.
func (n *Network) Bytes(plane rpc.Plane) int64 { return n.bytes[plane].Load() }

// Cut fails all streams between a node and the others, until Heal. The roster still says that it
// is up, as it does for the first seconds after a real death.
func (n *Network) Cut(name string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.cut[name] = true
	for other, node := range n.nodes {
		node.endpoint.Disconnect(name, errCut)
		n.nodes[name].endpoint.Disconnect(other, errCut)
	}
}

// Down cuts a node off, and says so in the roster.
func (n *Network) Down(name string) {
	n.Cut(name)
	n.List.SetUp(name, false)
}

// Heal undoes Cut and Down.
func (n *Network) Heal(name string) {
	n.mu.Lock()
	n.cut[name] = false
	n.mu.Unlock()
	n.List.SetUp(name, true)
}

func (n *Network) dial(from, to string, plane rpc.Plane) (net.Conn, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	target := n.nodes[to]
	if target == nil {
		return nil, errors.New("there is no such node")
	}
	if n.cut[from] || n.cut[to] {
		return nil, errCut
	}
	near, far := net.Pipe()
	go target.listeners[plane].Offer(conn{far, from, &n.bytes[plane]})
	return conn{near, to, &n.bytes[plane]}, nil
}

type conn struct {
	net.Conn
	node  string
	bytes *atomic.Int64
}

func (c conn) Node() string { return c.node }

func (c conn) Write(p []byte) (int, error) {
	c.bytes.Add(int64(len(p)))
	return c.Conn.Write(p)
}

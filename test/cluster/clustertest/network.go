package clustertest

import (
	"context"
	"net"
	"sync"

	"github.com/basalt/basalt/internal/cluster"
	"github.com/basalt/basalt/internal/node"
	"github.com/basalt/basalt/internal/rpc"
)

// Network puts a proxy before each port of a cluster's nodes. Where it is cut, bytes wait with no
// error, as they do behind a dead switch.
type Network struct {
	cluster *Cluster

	mu     sync.Mutex
	cut    map[port]bool
	healed chan struct{}
}

type port struct {
	node  string
	plane rpc.Plane
}

// Network makes one whose nodes are yet to be started.
func (c *Cluster) Network() *Network {
	NeedProc(c.t)
	return &Network{cluster: c, cut: map[port]bool{}, healed: make(chan struct{})}
}

// Flags put a node behind proxies.
func (n *Network) Flags(name string) (flags []string) {
	t := n.cluster.t
	for _, plane := range []rpc.Plane{rpc.Admin, rpc.Data} {
		front, err := cluster.ListenOnFreePort("127.0.0.1")
		Check(t, err)
		t.Cleanup(func() { _ = front.Close() })
		back := FreeAddress(t)
		go func() {
			for {
				caller, err := front.Accept()
				if err != nil {
					return
				}
				go n.relay(t.Context(), caller, port{name, plane}, back)
			}
		}()
		flags = append(flags, "--"+plane.String()+"-addr", back, "--advertise-"+plane.String()+"-addr", front.Addr().String())
	}
	return flags
}

// Cut parts a node from all others, on the given planes.
func (n *Network) Cut(name string, planes ...rpc.Plane) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, plane := range planes {
		n.cut[port{name, plane}] = true
	}
}

// Heal undoes every cut.
func (n *Network) Heal() {
	n.mu.Lock()
	defer n.mu.Unlock()
	clear(n.cut)
	close(n.healed)
	n.healed = make(chan struct{})
}

func (n *Network) relay(ctx context.Context, caller net.Conn, to port, address string) {
	defer func() { _ = caller.Close() }()
	from := port{n.owner(caller), to.plane}
	n.awaitPath(ctx, from, to)
	callee, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	pump := func(out, in net.Conn) {
		defer func() { _ = out.Close() }()
		for buf := make([]byte, 64<<10); ; {
			length, err := in.Read(buf)
			n.awaitPath(ctx, from, to)
			if _, writeErr := out.Write(buf[:length]); err != nil || writeErr != nil {
				return
			}
		}
	}
	go pump(callee, caller)
	pump(caller, callee)
}

func (n *Network) awaitPath(ctx context.Context, from, to port) {
	for ctx.Err() == nil {
		n.mu.Lock()
		cut, healed := n.cut[from] || n.cut[to], n.healed
		n.mu.Unlock()
		if !cut {
			return
		}
		select {
		case <-healed:
		case <-ctx.Done():
		}
	}
}

// owner names the node that made a connection, which TLS hides.
func (n *Network) owner(conn net.Conn) string {
	for _, name := range n.cluster.Names() {
		pid, _ := node.FolderUser(n.cluster.Folder(name))
		for _, s := range socketsOf(pid) {
			if s.port == conn.RemoteAddr().(*net.TCPAddr).Port && s.peerPort == conn.LocalAddr().(*net.TCPAddr).Port {
				return name
			}
		}
	}
	return ""
}

package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"log/slog"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/internal/rpc"
)

const (
	// handshakeTimeout is how long a caller may take to prove who it is.
	handshakeTimeout = 10 * time.Second
	// acceptPause follows a failure to accept, such as a lack of descriptors.
	acceptPause = 100 * time.Millisecond
)

// gate is all that listens for other nodes. It lets no byte through to a service before the caller
// has shown a certificate or a token, and it sorts callers by the TLS name that they ask for.
type gate struct {
	calls [2]*rpc.Listener
	// etcd is nil unless this node runs a member.
	etcd atomic.Pointer[rpc.Listener]

	mu       sync.Mutex
	admitted map[*conn]struct{}
}

// accept runs until the listener closes.
func (c *Cluster) accept(plane rpc.Plane, listener net.Listener) {
	config := c.keyring.ServerConfig()
	for {
		raw, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			slog.Warn("could not accept a node's connection", "error", err)
			time.Sleep(acceptPause)
			continue
		}
		go func() {
			if caller := newConn(raw, config, tls.Server); !c.admit(plane, caller) {
				_ = caller.Close()
			}
		}()
	}
}

// admit reports whether it has handed the connection to a service.
func (c *Cluster) admit(plane rpc.Plane, caller *conn) bool {
	defer context.AfterFunc(c.ctx, func() { _ = caller.socket.Close() })()
	if caller.SetDeadline(time.Now().Add(handshakeTimeout)) != nil || caller.Handshake() != nil {
		return false
	}
	handshake := caller.ConnectionState()
	if handshake.ServerName == trust.JoinName {
		if plane == rpc.Admin {
			c.serveJoin(caller)
		}
		return false
	}
	caller.holder = trust.HolderOf(handshake.PeerCertificates[0])
	c.gate.track(caller) // First, so that a drop which the next line misses will expel it.
	dropped, service := c.state.Load().dropped(caller.holder.ID), c.gate.calls[plane]
	if handshake.ServerName == trust.EtcdName {
		if service = c.gate.etcd.Load(); service == nil || plane != rpc.Admin || !caller.holder.Admin {
			return false
		}
	} else if writeMessage(caller, greeting{c.protocol, dropped}) != nil {
		return false
	}
	if dropped || caller.SetDeadline(time.Time{}) != nil {
		return false
	}
	service.Offer(caller)
	return true
}

func (g *gate) openToEtcd() net.Listener {
	listener := rpc.NewListener(g.calls[rpc.Admin].Addr())
	g.etcd.Store(listener)
	return listener
}

func (g *gate) track(caller *conn) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.admitted[caller] = struct{}{}
	caller.closed = func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		delete(g.admitted, caller)
	}
}

// expel ends the connections of dropped nodes.
func (g *gate) expel(dropped func(id string) bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for caller := range g.admitted {
		if dropped(caller.holder.ID) {
			_ = caller.socket.Close()
		}
	}
}

package cluster

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"time"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
)

// newsTimeout is how long a node waits to hear of one that others know already.
const newsTimeout = time.Second

// dial is the endpoint's rpc.Dialer.
func (c *Cluster) dial(ctx context.Context, name string, plane rpc.Plane) (net.Conn, error) {
	news, cancel := context.WithTimeout(ctx, newsTimeout)
	defer cancel()
	node, known := c.await(news, func(s *state) bool {
		_, known := s.find(name)
		return known
	}).find(name)
	address := node.DataAddr
	switch {
	case !known:
		return nil, errors.New("it is not in the cluster")
	case plane == rpc.Admin && (node.up() || node.Roles.Has(member.Admin)): // Only an admin node can say who is up.
		address = node.AdminAddr
	case !node.up():
		return nil, errDown
	}
	return c.greet(ctx, address, trust.NodeName(node.ID))
}

// greet connects to the node that can prove a TLS name, and hears its greeting.
func (c *Cluster) greet(ctx context.Context, address, serverName string) (*conn, error) {
	return connect(ctx, address, c.keyring.ClientConfig(serverName), func(peer *conn) error {
		var said greeting
		if err := readMessage(peer, &said); err != nil {
			return err
		}
		if said.Dropped {
			c.fail(c.errDropped())
			return c.errDropped()
		}
		err := c.protocol.check(peer.Node(), said.Protocol)
		if err != nil && !c.isOpen() && peer.holder.Admin {
			c.fail(err) // Of two that disagree, the one that is starting gives way.
		}
		return err
	})
}

// connect makes a TLS connection and has an opening exchange on it, which both end with ctx.
func connect(ctx context.Context, address string, config *tls.Config, opening func(*conn) error) (*conn, error) {
	raw, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	peer := newConn(raw, config, tls.Client)
	stop := context.AfterFunc(ctx, func() { _ = raw.Close() })
	if err = peer.Handshake(); err == nil {
		peer.holder = trust.HolderOf(peer.ConnectionState().PeerCertificates[0])
		err = opening(peer)
	}
	if !stop() {
		err = context.Cause(ctx)
	}
	if err != nil {
		_ = raw.Close()
		return nil, err
	}
	return peer, nil
}

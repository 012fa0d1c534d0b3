package cluster

import (
	"context"
	"crypto/ed25519"
	"errors"
	"time"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/internal/etcd"
	"github.com/basalt/basalt/internal/rpc"
)

// What admin nodes do for all nodes, themselves included.
var (
	registerMethod = rpc.Method[Node, *state]{Name: "cluster.register"}
	readMethod     = rpc.Method[none, survey]{Name: "cluster.read"}
	followMethod   = rpc.Method[follow, *state]{Name: "cluster.follow"}
	beatMethod     = rpc.Method[beat, lease]{Name: "cluster.beat"}
	leaveMethod    = rpc.Method[lease, none]{Name: "cluster.leave"}
	renewMethod    = rpc.Method[ed25519.PublicKey, []byte]{Name: "cluster.renew"}
	dropMethod     = rpc.Method[string, *state]{Name: "cluster.drop"}
	enlistMethod   = rpc.Method[etcd.Peer, string]{Name: "cluster.enlist"}
	promoteMethod  = rpc.Method[etcd.Peer, none]{Name: "cluster.promote"}
)

type none struct{}

// openMetadata gives an admin node its etcd.
func (c *Cluster) openMetadata(ctx context.Context) error {
	switch {
	case c.settings.external():
		client, err := c.settings.Etcd.Connect(ctx)
		if err != nil {
			return err
		}
		c.registry, c.undo = &registry{etcd: client}, append(c.undo, func() { _ = client.Close() })
		if err := c.remember(); err != nil { // The cluster's name must outlive a crash that follows the claim.
			return err
		}
	case c.settings.networked():
		if err := c.startMember(ctx); err != nil {
			return err
		}
	default:
		_, err := c.startEtcd(ctx, nil)
		return err
	}
	return persist(ctx, "the metadata", func() error { return c.registry.claim(ctx, c.settings.Cluster, !c.settings.Registered) })
}

func (c *Cluster) startEtcd(ctx context.Context, peering *etcd.Peering) (*etcd.Embedded, error) {
	member, err := etcd.Start(ctx, c.path(metadataFolder), peering)
	if err == nil {
		c.registry, c.undo = &registry{&member.Client, member}, append(c.undo, member.Close)
	}
	return member, err
}

// startMember returns once this node's etcd member votes. A new one is a learner until it has caught
// up, so a join that fails half-way cannot cost the cluster its quorum.
func (c *Cluster) startMember(ctx context.Context) (err error) {
	self := c.record().peer()
	peering := &etcd.Peering{
		Self: self, Listen: c.gate.openToEtcd, ServerName: trust.EtcdName,
		CAFile: c.keyring.Path(trust.AuthorityFile), CertFile: c.keyring.Path(trust.CertificateFile), KeyFile: c.keyring.Path(trust.KeyFile),
	}
	enlists := c.settings.Registered && !etcd.Exists(c.path(metadataFolder))
	if enlists && len(c.state.Load().admins()) < 2 {
		return refusal("the metadata in %q is missing", c.path(metadataFolder))
	}
	defer warnIfSlow("a quorum of admin nodes")()
	waiting, stop := context.WithCancel(ctx)
	defer stop()
	go c.askIfDropped(waiting)
	var member *etcd.Embedded
	// A first start fails if another member is added at the same moment.
	for attempt := 1; member == nil; attempt++ {
		if enlists {
			if peering.Members, err = insist(ctx, c, enlistMethod, self); err != nil {
				return err
			}
		}
		// A learner that stops proves no drop: if there was one, enlisting again says so.
		if member, err = c.startEtcd(ctx, peering); errors.Is(err, etcd.ErrStopped) && !enlists {
			return c.errDropped()
		} else if err != nil && (!enlists || attempt == maxEnlistAttempts || !sleep(ctx, time.Duration(attempt)*retryPause)) {
			return err
		}
	}
	c.spawn(func(ctx context.Context) {
		select {
		case <-member.Stopped():
			c.fail(etcd.ErrStopped)
		case <-ctx.Done():
		}
	})
	if member.Learns() {
		if _, err := insist(ctx, c, promoteMethod, self); err != nil {
			return err
		}
	}
	return persist(ctx, "the metadata", func() error { return member.Advertise(ctx, self) })
}

const maxEnlistAttempts = 8

// askIfDropped greets the other admin nodes, whose etcd members would turn a dropped one away
// without a word.
func (c *Cluster) askIfDropped(ctx context.Context) {
	for sleep(ctx, beatInterval/2) {
		for _, admin := range c.state.Load().admins() {
			greeting, cancel := context.WithTimeout(ctx, beatTimeout)
			if peer, err := c.greet(greeting, admin.AdminAddr, trust.NodeName(admin.ID)); err == nil {
				_ = peer.Close()
			}
			cancel()
		}
	}
}

// serveAdmin starts an admin node's services.
func (c *Cluster) serveAdmin() {
	r, e := c.registry, c.endpoint
	registerMethod.Handle(e, func(ctx context.Context, node Node) (*state, error) {
		node.Name = rpc.Caller(ctx)
		return r.register(ctx, node, node.ID == c.id && !c.settings.Joined)
	})
	readMethod.Handle(e, c.serveSurvey)
	followMethod.Handle(e, c.serveFollow)
	beatMethod.Handle(e, r.serveBeat)
	leaveMethod.Handle(e, func(ctx context.Context, l lease) (none, error) { return none{}, r.revoke(ctx, l.ID) })
	renewMethod.Handle(e, c.serveRenewal)
	dropMethod.Handle(e, func(ctx context.Context, name string) (*state, error) {
		c.probe(ctx, name)
		return r.drop(ctx, name)
	})
	if r.member != nil {
		enlistMethod.Handle(e, func(ctx context.Context, p etcd.Peer) (string, error) {
			if err := c.checkAdmin(ctx, p); err != nil {
				return "", err
			}
			return r.member.Enlist(ctx, p)
		})
		promoteMethod.Handle(e, func(ctx context.Context, p etcd.Peer) (none, error) {
			if err := c.checkAdmin(ctx, p); err != nil {
				return none{}, err
			}
			return none{}, r.member.Promote(ctx, p)
		})
	}
	serveMetadata(e, r.etcd.Raw)
	c.spawn(func(ctx context.Context) { r.watch(ctx, c.learn) })
}

// checkAdmin makes sure that the caller is the admin node which p describes.
func (c *Cluster) checkAdmin(ctx context.Context, p etcd.Peer) error {
	s, err := c.registry.read(ctx)
	if err != nil {
		return err
	}
	for _, admin := range s.admins() {
		if admin.ID == p.Name && admin.Name == rpc.Caller(ctx) {
			return nil
		}
	}
	return refusal("node %q is not an admin node", rpc.Caller(ctx))
}

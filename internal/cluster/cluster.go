// Package cluster makes a process a node: it remembers the node's settings, joins it to a cluster,
// and gives it the metadata, an endpoint to the other nodes, and the roster.
//
// A node has two ports, one on each network, and both demand a certificate of the cluster. Only admin
// nodes touch etcd. Their members talk through the admin port, and so do the other nodes, which ask
// any admin node for the metadata, for their lease, and for news of the roster. A node that has no
// address is a cluster of one, with no port and no heartbeat.
package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
)

// Config describes one start of a node.
type Config struct {
	// Dir is the data folder, which the caller has locked.
	Dir string
	Settings
	// Join has addresses of admin nodes. With Token it is needed at a node's first start.
	Join  []string
	Token string
	// Replace takes over Name from a dead node, which is dropped.
	Replace bool
	// CertificateLifetime is for those that this node issues.
	CertificateLifetime time.Duration
}

// Cluster is one node's part in a cluster.
type Cluster struct {
	config   Config
	settings remembered
	protocol Protocol
	id       string
	sqlAddr  string

	keyring  *trust.Keyring
	gate     gate
	endpoint *rpc.Endpoint
	// registry is nil unless this is an admin node.
	registry *registry

	learning sync.Mutex
	state    atomic.Pointer[state]
	members  *member.List
	asked    atomic.Pointer[string]
	lease    atomic.Pointer[lease]

	// opened is closed once the node has its metadata.
	opened chan struct{}
	// ctx ends at Close, or with the cause for which the node cannot go on.
	ctx         context.Context
	fail        context.CancelCauseFunc
	stopBeating func()
	leaving     atomic.Bool
	running     sync.WaitGroup
	// undo has what stops each part, in the order of starting.
	undo []func()
}

// New reads the remembered settings, and checks the given ones against them. It changes nothing.
func New(config Config) (*Cluster, error) {
	settings, err := recall(config)
	if err != nil {
		return nil, err
	}
	config.CertificateLifetime = cmp.Or(config.CertificateLifetime, defaultCertificateLifetime)
	c := &Cluster{config: config, settings: settings, protocol: ownProtocol, members: member.NewList(), opened: make(chan struct{})}
	c.ctx, c.fail = context.WithCancelCause(context.Background())
	c.state.Store(&state{superseded: make(chan struct{})})
	c.lease.Store(new(lease))
	return c, nil
}

// Open joins or starts the cluster, and waits for its metadata for as long as ctx lasts. The others
// take the node for down until Announce. sqlAddr is for the record.
func (c *Cluster) Open(ctx context.Context, sqlAddr string) (err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.ctx, func() { cancel(context.Cause(c.ctx)) })()
	c.sqlAddr = sqlAddr
	if s := &c.settings; !s.Joined && (s.networked() || s.external()) {
		s.Cluster = cmp.Or(s.Cluster, rand.Text())
	}
	if c.settings.networked() || c.settings.Joined {
		err = c.openNetworked(ctx)
	} else {
		err = c.openAlone(ctx)
	}
	if err != nil {
		return cmp.Or(context.Cause(c.ctx), err)
	}
	c.settings.Registered = c.settings.Cluster != ""
	defer close(c.opened)
	return c.remember()
}

func (c *Cluster) openAlone(ctx context.Context) error {
	s := &c.settings
	c.endpoint = rpc.New(s.Name, nil)
	c.members.Put(member.Member{Name: s.Name, Roles: s.Roles, Zone: s.Zone, Up: true})
	return c.openMetadata(ctx)
}

func (c *Cluster) openNetworked(ctx context.Context) error {
	if err := c.openPorts(ctx); err != nil {
		return err
	}
	admin := c.settings.Roles.Has(member.Admin)
	if admin {
		if err := c.openMetadata(ctx); err != nil {
			return err
		}
		c.serveAdmin()
		c.asked.Store(&c.settings.Name)
	}
	s, err := insist(ctx, c, registerMethod, c.record())
	if err != nil {
		return err
	}
	c.learn(s)
	catchUpMethod.Handle(c.endpoint, c.serveCatchUp)
	if !admin {
		c.spawn(c.follow)
	}
	c.spawn(c.keepCertified)
	return nil
}

// openPorts gets the node its certificate, and starts to answer.
func (c *Cluster) openPorts(ctx context.Context) error {
	listeners, err := c.listen()
	if err != nil {
		return err
	}
	if c.keyring, err = trust.Open(c.path(keyringFolder)); err != nil {
		return err
	}
	c.id = trust.ID(c.keyring.PublicKey())
	held := c.keyring.Certificate()
	if err := c.certify(ctx); err != nil {
		return err
	}
	peers := c.state.Load()
	if _, err := ReadFile(c.path(peersFile), peers); err != nil {
		return err
	}
	if held == c.keyring.Certificate() {
		if err := c.rediscover(ctx, peers); err != nil {
			return err
		}
	}
	if len(peers.Nodes) == 0 && !c.settings.Roles.Has(member.Admin) {
		return refusal("%q is missing: give --join, with the address of an admin node", c.path(peersFile))
	}

	c.endpoint, c.gate.admitted = rpc.New(c.settings.Name, c.dial), map[*conn]struct{}{}
	for _, plane := range []rpc.Plane{rpc.Admin, rpc.Data} {
		c.gate.calls[plane] = rpc.NewListener(listeners[plane].Addr())
		c.endpoint.Serve(plane, c.gate.calls[plane])
		go c.accept(plane, listeners[plane])
	}
	return nil
}

func (c *Cluster) record() Node {
	s := &c.settings
	node := Node{ID: c.id, Name: s.Name, Roles: s.Roles, Zone: s.Zone, SQLAddr: c.sqlAddr, Protocol: c.protocol, Version: programVersion()}
	if s.networked() {
		node.AdminAddr, node.DataAddr = s.Admin.advertised(), s.Data.advertised()
	}
	return node
}

func (c *Cluster) isOpen() bool {
	select {
	case <-c.opened:
		return true
	default:
		return false
	}
}

func (c *Cluster) spawn(work func(context.Context)) { c.running.Go(func() { work(c.ctx) }) }

func (c *Cluster) errDropped() error { return errWasDropped(c.settings.Name) }

// Announce tells the others that this node is up. Its handlers must be in place.
func (c *Cluster) Announce(ctx context.Context) error {
	if !c.settings.networked() {
		return nil
	}
	if err := persist(ctx, "an admin node", func() error { return c.beat(ctx) }); err != nil {
		return err
	}
	if err := persist(ctx, "an admin node", func() error { return c.CatchUp(ctx) }); err != nil {
		return err
	}
	beating, stop := context.WithCancel(c.ctx)
	var stopped sync.WaitGroup
	stopped.Go(func() { c.keepBeating(beating) })
	c.stopBeating = func() {
		stop()
		stopped.Wait()
	}
	return nil
}

// Hurry says that the node is stopping, so requests no longer wait for an admin node that is away.
func (c *Cluster) Hurry() { c.leaving.Store(true) }

// Leave tells the others that this node is down. It can still use the metadata until Close.
func (c *Cluster) Leave() {
	if c.Hurry(); c.stopBeating == nil {
		return
	}
	c.stopBeating()
	c.stopBeating = nil
	ctx, cancel := context.WithTimeout(c.ctx, leaveTimeout)
	defer cancel()
	_, _ = ask(ctx, c, leaveMethod, *c.lease.Load())
}

// Close leaves, and stops all that Open started.
func (c *Cluster) Close() {
	c.Leave()
	c.fail(nil)
	if c.endpoint != nil {
		c.endpoint.Close()
	}
	c.running.Wait()
	for _, undo := range slices.Backward(c.undo) {
		undo()
	}
	c.undo = nil
}

// Context ends at Close, or with the cause for which the node must stop, such as DROP NODE.
func (c *Cluster) Context() context.Context { return c.ctx }

// Settings are those in force. Open fills in the name and the addresses.
func (c *Cluster) Settings() Settings { return c.settings.Settings }

// AdminAddr is where other nodes reach this one, or empty.
func (c *Cluster) AdminAddr() string { return c.record().AdminAddr }

// Founder reports whether this node started the cluster.
func (c *Cluster) Founder() bool { return !c.settings.Joined }

// Alone reports whether no other process can reach the metadata.
func (c *Cluster) Alone() bool { return !c.settings.networked() && !c.settings.external() }

// Metadata is the cluster's etcd, and what to call it in messages.
func (c *Cluster) Metadata() (kv clientv3.KV, name string) {
	if c.registry != nil {
		return c.registry.etcd.KV, c.registry.etcd.Name
	}
	return clientv3.NewKVFromKVClient(pb.NewKVClient(relayConn{c}), nil), "the admin nodes"
}

// Endpoint reaches the other nodes.
func (c *Cluster) Endpoint() *rpc.Endpoint { return c.endpoint }

// Roster always has this node as up.
func (c *Cluster) Roster() member.Roster { return c.members.Roster(c.settings.Name) }

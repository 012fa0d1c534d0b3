package cluster

import (
	"context"
	"errors"
	"syscall"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/basalt/basalt/internal/cluster/trust"
	"github.com/basalt/basalt/internal/rpc"
)

// A node is up while it holds a lease in etcd. Renewing one writes nothing, and a new etcd leader
// extends them all, so neither idleness nor an election changes the roster.
const (
	beatInterval = time.Second
	// beatTimeout leaves time to try a second admin node before the lease ends.
	beatTimeout   = 3 * time.Second
	leaseDuration = 8 * time.Second
	// followTimeout makes a node notice that it should be asking another admin node.
	followTimeout = 5 * time.Second
	// leaveTimeout is short: a lease that cannot be given up runs out anyway.
	leaveTimeout = time.Second
)

type lease struct {
	ID int64
	// Since is the revision at which it was taken.
	Since int64

	// ends is when it may have run out, on this node's clock.
	ends time.Time
}

type beat struct {
	Node  string // The ID.
	Lease lease
}

// serveBeat renews a node's lease, or gives it a new one.
func (r *registry) serveBeat(ctx context.Context, b beat) (lease, error) {
	if b.Lease.ID != 0 {
		if _, err := r.etcd.KeepAliveOnce(ctx, clientv3.LeaseID(b.Lease.ID)); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
			return b.Lease, err
		}
	}
	granted, err := r.etcd.Grant(ctx, int64(leaseDuration.Seconds()))
	if err != nil {
		return lease{}, err
	}
	name := rpc.Caller(ctx)
	reply, err := r.etcd.Txn(ctx).If(absent(droppedPrefix + b.Node)).Then(clientv3.OpPut(upPrefix+name, "", clientv3.WithLease(granted.ID))).Commit()
	if err != nil {
		return lease{}, err
	}
	if !reply.Succeeded {
		return lease{}, errWasDropped(name)
	}
	return lease{ID: int64(granted.ID), Since: reply.Header.Revision}, nil
}

func (r *registry) revoke(ctx context.Context, id int64) error {
	if _, err := r.etcd.Revoke(ctx, clientv3.LeaseID(id)); !errors.Is(err, rpctypes.ErrLeaseNotFound) {
		return err
	}
	return nil
}

// beat tells one admin node that this node is alive.
func (c *Cluster) beat(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, beatTimeout)
	defer cancel()
	request, s := beat{Node: c.id, Lease: *c.lease.Load()}, c.state.Load()
	if own, _ := s.find(c.settings.Name); s.Revision >= request.Lease.Since && own.Lease != request.Lease.ID {
		request.Lease = lease{} // A late beat has put another in its place.
	}
	admin, sent := c.admin(), time.Now()
	held, err := beatMethod.Call(ctx, c.endpoint, admin, request)
	if err != nil {
		c.turnFrom(admin)
		return err
	}
	held.ends = sent.Add(leaseDuration)
	c.lease.Store(&held)
	return nil
}

func (c *Cluster) keepBeating(ctx context.Context) {
	for pause := beatInterval; sleep(ctx, pause); {
		if pause = beatInterval; c.beat(ctx) != nil {
			pause = retryPause
		}
	}
}

type follow struct {
	// Revision is that of the caller's state.
	Revision int64
	// Lost is an admin node that the caller has just failed to reach.
	Lost string `json:",omitempty"`
}

// follow keeps the state current on a node that is not an admin.
func (c *Cluster) follow(ctx context.Context) {
	for lost := ""; ctx.Err() == nil; {
		admin := c.admin()
		s, err := followMethod.Call(ctx, c.endpoint, admin, follow{c.state.Load().Revision, lost})
		if lost = ""; err != nil {
			lost = admin
			c.turnFrom(admin)
			sleep(ctx, retryPause)
		} else if s != nil {
			c.learn(s)
		}
	}
}

// serveFollow waits for a newer state than the caller has.
func (c *Cluster) serveFollow(ctx context.Context, request follow) (*state, error) {
	if request.Lost != "" {
		go c.probe(c.ctx, request.Lost)
	}
	wait, cancel := context.WithTimeout(ctx, followTimeout)
	defer cancel()
	newer := func(s *state) bool { return s.Revision > request.Revision }
	if s := c.await(wait, newer); newer(s) {
		return s, nil
	}
	if ctx.Err() != nil {
		c.probe(c.ctx, rpc.Caller(ctx))
	}
	return nil, ctx.Err()
}

// probe ends a node's lease early if its machine says that the process is gone. Silence proves
// nothing, and is left to the lease.
func (c *Cluster) probe(ctx context.Context, name string) {
	node, _ := c.state.Load().find(name)
	if !node.up() || node.ID == c.id || c.leaving.Load() {
		return
	}
	// A dying process may yet take a connection, and may have been etcd's leader.
	for start := time.Now(); time.Since(start) < leaseDuration; {
		attempt, cancel := context.WithTimeout(ctx, beatInterval)
		peer, err := c.greet(attempt, node.AdminAddr, trust.NodeName(node.ID))
		settled := err == nil || attempt.Err() != nil
		if err == nil {
			_ = peer.Close()
		} else if errors.Is(err, syscall.ECONNREFUSED) {
			settled = c.registry.revoke(attempt, node.Lease) == nil
		}
		if cancel(); settled || !sleep(ctx, retryPause) {
			return
		}
	}
}

// Lead runs work whenever this node is the elected admin node, until ctx ends. The work's context
// ends when the lead is lost or in doubt. A node that was paused finds that out late, so the work
// must fence what it commits.
func (c *Cluster) Lead(ctx context.Context, work func(context.Context)) {
	if !c.settings.networked() {
		work(ctx)
		return
	}
	waitUntil := func(ctx context.Context, leading bool) {
		for ctx.Err() == nil {
			s, held := c.state.Load(), c.lease.Load()
			if leading == (s.leader().Lease == held.ID && time.Now().Before(held.ends)) {
				return
			}
			select {
			case <-s.superseded:
			case <-time.After(beatInterval / 2):
			case <-ctx.Done():
			}
		}
	}
	for waitUntil(ctx, true); ctx.Err() == nil; waitUntil(ctx, true) {
		term, end := context.WithCancel(ctx)
		go func() {
			waitUntil(term, false)
			end()
		}()
		work(term)
		<-term.Done()
	}
}

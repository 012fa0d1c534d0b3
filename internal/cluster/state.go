package cluster

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/etcd"
	"github.com/basalt/basalt/internal/member"
)

// Node is the cluster's record of a node, as of that node's last start.
type Node struct {
	Format int
	// ID stands for the node's key. Unlike a name, it is never used again.
	ID, Name            string
	Roles               member.Role
	Zone                string `json:",omitempty"`
	AdminAddr, DataAddr string
	SQLAddr             string `json:",omitempty"`
	Protocol            Protocol
	Version             string `json:",omitempty"`
}

func (n Node) peer() etcd.Peer { return etcd.Peer{Name: n.ID, Addr: n.AdminAddr} }

// entry is a node, and its lease if it is up.
type entry struct {
	Node
	Lease int64 `json:",omitempty"`
	// UpSince is the revision at which it took the lease.
	UpSince int64 `json:",omitempty"`
}

func (e entry) up() bool { return e.Lease != 0 }

// state is the membership at one revision of etcd. It is immutable.
type state struct {
	Format int
	// Revision is zero for a state that was read from peersFile.
	Revision int64 `json:",omitempty"`
	// Nodes are ordered by name.
	Nodes []entry
	// Dropped has the IDs whose certificates no longer count.
	Dropped []string `json:",omitempty"`

	superseded chan struct{}
}

func (s *state) find(name string) (entry, bool) {
	i, ok := slices.BinarySearchFunc(s.Nodes, name, func(e entry, name string) int { return strings.Compare(e.Name, name) })
	if !ok {
		return entry{}, false
	}
	return s.Nodes[i], true
}

func (s *state) dropped(id string) bool { return slices.Contains(s.Dropped, id) }

func (s *state) admins() []entry {
	return slices.DeleteFunc(slices.Clone(s.Nodes), func(e entry) bool { return !e.Roles.Has(member.Admin) })
}

// leader is the admin node that has been up the longest. All nodes agree on that, and it changes
// only when the leader's lease ends.
func (s *state) leader() (leader entry) {
	for _, e := range s.Nodes {
		if e.up() && e.Roles.Has(member.Admin) && (!leader.up() || e.UpSince < leader.UpSince) {
			leader = e
		}
	}
	return leader
}

// peers is what a node must know before it can ask: where the admin nodes are, and whom to refuse.
func (s *state) peers() *state {
	kept := &state{Format: FileFormat, Nodes: s.admins(), Dropped: s.Dropped}
	for i, e := range kept.Nodes {
		kept.Nodes[i] = entry{Node: Node{ID: e.ID, Name: e.Name, Roles: member.Admin, AdminAddr: e.AdminAddr}}
	}
	return kept
}

var (
	errDown    = errors.New("it is down")
	errDropped = errors.New("it was dropped from the cluster")
)

// learn adopts a state, unless it is older than the present one.
func (c *Cluster) learn(next *state) {
	c.learning.Lock()
	defer c.learning.Unlock()
	old := c.state.Load()
	if next.Revision <= old.Revision {
		return
	}
	next.superseded = make(chan struct{})
	c.state.Store(next)
	defer close(old.superseded)

	var members []member.Member
	for _, e := range next.Nodes {
		members = append(members, member.Member{Name: e.Name, Roles: e.Roles, Zone: e.Zone, Up: e.up() || e.ID == c.id})
	}
	c.members.Replace(members)
	for _, was := range old.Nodes {
		switch now, _ := next.find(was.Name); {
		case was.ID == c.id:
		case next.dropped(was.ID):
			c.endpoint.Disconnect(was.Name, errDropped)
		case was.up() && !now.up():
			c.endpoint.Disconnect(was.Name, errDown)
		}
	}
	if len(next.Dropped) > len(old.Dropped) {
		c.gate.expel(next.dropped)
	}
	if next.dropped(c.id) {
		c.fail(c.errDropped())
	}
	if err := WriteFile(c.path(peersFile), next.peers()); err != nil {
		slog.Warn("could not remember the admin nodes", "error", err)
	}
}

// await returns the first state that satisfies a condition, or the last one when ctx ends.
func (c *Cluster) await(ctx context.Context, condition func(*state) bool) *state {
	for {
		s := c.state.Load()
		if condition(s) {
			return s
		}
		select {
		case <-s.superseded:
		case <-ctx.Done():
			return s
		}
	}
}

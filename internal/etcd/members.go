package etcd

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/basalt/basalt/internal/sqlerr"
)

// changeTimeout ends the wait for a change of membership. Raft drops one without a word if another
// is under way.
const changeTimeout = 3 * time.Second

// changing gives a change of membership its turn on this member.
func (e *Embedded) changing(ctx context.Context) (_ context.Context, done func()) {
	e.change.Lock()
	ctx, cancel := context.WithTimeout(ctx, changeTimeout)
	return ctx, func() {
		cancel()
		e.change.Unlock()
	}
}

// Learns reports whether this member has no vote yet.
func (e *Embedded) Learns() bool { return e.etcd.Server.IsLearner() }

// Leader is the name of etcd's leader, or empty.
func (e *Embedded) Leader() string {
	if leader := e.etcd.Server.Cluster().Member(e.etcd.Server.Leader()); leader != nil {
		return leader.Name
	}
	return ""
}

// Members lists the members. One that has never run has no name.
func (e *Embedded) Members(ctx context.Context) ([]*pb.Member, error) {
	reply, err := e.MemberList(ctx)
	if err != nil {
		return nil, err
	}
	return reply.Members, nil
}

// Is reports whether p is a member.
func (p Peer) Is(m *pb.Member) bool {
	return m.Name == p.Name || m.Name == "" && slices.Contains(m.PeerURLs, p.url())
}

// find returns nil if p is not a member.
func (e *Embedded) find(ctx context.Context, p Peer) (*pb.Member, error) {
	members, err := e.Members(ctx)
	if i := slices.IndexFunc(members, p.Is); i >= 0 {
		return members[i], nil
	}
	return nil, err
}

// Enlist adds a learner that has no files yet, and returns its Peering.Members.
func (e *Embedded) Enlist(ctx context.Context, p Peer) (string, error) {
	ctx, done := e.changing(ctx)
	defer done()
	switch earlier, err := e.find(ctx, p); {
	case err != nil:
		return "", err
	case earlier == nil:
	case !earlier.IsLearner: // It could vote twice in one election, or forget a commit.
		return "", sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "this admin node has lost its copy of the metadata").
			WithHint("Run DROP NODE for it, and join again with an empty data folder.")
	default: // The leader remembers what an earlier attempt received.
		if _, err := e.MemberRemove(ctx, earlier.ID); err != nil {
			return "", err
		}
	}
	added, err := e.MemberAddAsLearner(ctx, []string{p.url()})
	if err != nil {
		return "", err
	}
	var list []string
	for _, m := range added.Members {
		name := fmt.Sprintf("%x", m.ID)
		if m.ID == added.Member.ID {
			name = p.Name
		}
		list = append(list, name+"="+m.PeerURLs[0])
	}
	return strings.Join(list, ","), nil
}

// Promote gives a learner its vote. It fails until the learner has caught up.
func (e *Embedded) Promote(ctx context.Context, p Peer) error {
	ctx, done := e.changing(ctx)
	defer done()
	m, err := e.find(ctx, p)
	if err == nil && m.GetIsLearner() {
		_, err = e.MemberPromote(ctx, m.ID)
	}
	return err
}

// Remove ends a membership, if there is one.
func (e *Embedded) Remove(ctx context.Context, p Peer) error {
	ctx, done := e.changing(ctx)
	defer done()
	m, err := e.find(ctx, p)
	if m != nil {
		_, err = e.MemberRemove(ctx, m.ID)
	}
	return err
}

// Advertise tells the other members where this one is, unless they know.
func (e *Embedded) Advertise(ctx context.Context, self Peer) error {
	ctx, done := e.changing(ctx)
	defer done()
	id := e.etcd.Server.MemberID()
	if m := e.etcd.Server.Cluster().Member(id); m != nil && slices.Equal(m.PeerURLs, []string{self.url()}) {
		return nil
	}
	_, err := e.MemberUpdate(ctx, uint64(id), []string{self.url()})
	return err
}

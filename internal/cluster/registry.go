package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/basalt/basalt/internal/etcd"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/sqlerr"
)

// The membership's keys in etcd.
const (
	keyPrefix = "basalt/cluster/"
	// nameKey has the cluster's random name.
	nameKey = keyPrefix + "name"
	// nodePrefix and a name has a Node.
	nodePrefix = keyPrefix + "node/"
	// upPrefix and a name exists under the node's lease.
	upPrefix = keyPrefix + "up/"
	// droppedPrefix and an ID has the name that the node had.
	droppedPrefix = keyPrefix + "dropped/"
)

// rereadInterval bounds how long a watch that has missed an event can mislead.
const rereadInterval = 10 * time.Second

// registry is an admin node's access to the membership.
type registry struct {
	etcd *etcd.Client
	// member is nil with the user's own etcd.
	member *etcd.Embedded
}

// claim makes sure that the etcd is this cluster's. A new cluster may take an empty one.
func (r *registry) claim(ctx context.Context, cluster string, isNew bool) error {
	var create []clientv3.Op
	if isNew {
		create = append(create, clientv3.OpPut(nameKey, cluster))
	}
	reply, err := r.etcd.Txn(ctx).If(absent(nameKey)).Then(create...).Else(clientv3.OpGet(nameKey)).Commit()
	switch {
	case err != nil:
		return err
	case reply.Succeeded && !isNew:
		return refusal("the metadata in %q is missing", r.etcd.Name)
	case !reply.Succeeded && string(reply.Responses[0].GetResponseRange().Kvs[0].Value) != cluster:
		return refusal("the metadata in %q belongs to another cluster", r.etcd.Name).WithHint("To add a node to that cluster, give --join and --token, with an empty data folder.")
	}
	return nil
}

func absent(key string) clientv3.Cmp { return clientv3.Compare(clientv3.CreateRevision(key), "=", 0) }

// refusal is an answer that asking again will not change.
func refusal(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, format, args...)
}

func (r *registry) read(ctx context.Context) (*state, error) {
	reply, err := r.etcd.Get(ctx, keyPrefix, clientv3.WithPrefix())
	if err != nil {
		return nil, err
	}
	s := &state{Format: FileFormat, Revision: reply.Header.Revision}
	places := map[string]int{}
	for _, kv := range reply.Kvs { // They are in order, so nodes come before their leases.
		key := string(kv.Key)
		if id, ok := strings.CutPrefix(key, droppedPrefix); ok {
			s.Dropped = append(s.Dropped, id)
		} else if name, ok := strings.CutPrefix(key, nodePrefix); ok {
			var node Node
			if err := decode(kv.Value, &node, key); err != nil {
				return nil, refusal("%w", err)
			}
			places[upPrefix+name], s.Nodes = len(s.Nodes), append(s.Nodes, entry{Node: node})
		} else if i, ok := places[key]; ok {
			s.Nodes[i].Lease, s.Nodes[i].UpSince = kv.Lease, kv.ModRevision
		}
	}
	return s, nil
}

// watch passes on each new state, until ctx ends.
func (r *registry) watch(ctx context.Context, learn func(*state)) {
	for ctx.Err() == nil {
		round, cancel := context.WithTimeout(clientv3.WithRequireLeader(ctx), rereadInterval)
		s, err := r.read(round)
		if err == nil {
			learn(s)
			news := <-r.etcd.Watch(round, keyPrefix, clientv3.WithPrefix(), clientv3.WithRev(s.Revision+1))
			if err = news.Err(); len(news.Events) == 0 && round.Err() == nil {
				err = errors.New("the watch has ended")
			}
		}
		if cancel(); err != nil {
			sleep(ctx, retryPause)
		}
	}
}

// update commits what decide makes of the state, if no node has come or gone meanwhile, and
// otherwise asks again. It returns the state afterwards.
func (r *registry) update(ctx context.Context, decide func(*state) ([]clientv3.Op, error)) (*state, error) {
	for {
		s, err := r.read(ctx)
		if err != nil {
			return nil, err
		}
		writes, err := decide(s)
		if err != nil {
			return nil, err
		}
		unchanged := clientv3.Compare(clientv3.ModRevision(keyPrefix), "<", s.Revision+1).WithPrefix()
		if reply, err := r.etcd.Txn(ctx).If(unchanged).Then(writes...).Commit(); err != nil {
			return nil, err
		} else if reply.Succeeded {
			return r.read(ctx)
		}
	}
}

func putNode(node Node) clientv3.Op {
	node.Format = FileFormat
	text, _ := json.Marshal(node) // It has only strings and numbers.
	return clientv3.OpPut(nodePrefix+node.Name, string(text))
}

func retire(node Node) clientv3.Op { return clientv3.OpPut(droppedPrefix+node.ID, node.Name) }

// admits refuses a node that was dropped, or that cannot talk to one of those which are up.
func (s *state) admits(node Node) error {
	if s.dropped(node.ID) {
		return errWasDropped(node.Name)
	}
	for _, other := range s.Nodes {
		if err := node.Protocol.check(other.Name, other.Protocol); err != nil && other.up() && other.ID != node.ID {
			return refusal("%w", err)
		}
	}
	return nil
}

// IsDropped reports whether an error says that this node was dropped.
func IsDropped(err error) bool { return sqlerr.Is(err, sqlerr.InvalidAuthorization) }

func errWasDropped(name string) error {
	return sqlerr.New(sqlerr.InvalidAuthorization, "node %q was dropped from the cluster", name).WithHint("To use this machine again, join with an empty data folder.")
}

// add records a node that joins, and names it if need be.
func (r *registry) add(ctx context.Context, node *Node, replace bool) (*state, error) {
	wanted := node.Name
	return r.update(ctx, func(s *state) ([]clientv3.Op, error) {
		if err := s.admits(*node); err != nil {
			return nil, err
		}
		if i := slices.IndexFunc(s.Nodes, func(e entry) bool { return e.ID == node.ID }); i >= 0 {
			earlier := s.Nodes[i]
			if wanted != "" && wanted != earlier.Name || earlier.Roles.Has(member.Admin) != node.Roles.Has(member.Admin) {
				return nil, refusal("this node has joined already, as %q with the roles %s", earlier.Name, earlier.Roles)
			}
			node.Name = earlier.Name
			return nil, nil
		}
		if wanted == "" {
			node.Name = s.freeName(node.Roles)
		}
		writes := []clientv3.Op{putNode(*node)}
		switch holder, taken := s.find(node.Name); {
		case !taken:
			return writes, nil
		case !replace:
			return nil, refusal("the cluster has a node named %q already", node.Name).WithHint("If that node has lost its data folder, give --replace.")
		default:
			return append(writes, retire(holder.Node)), r.release(ctx, s, holder)
		}
	})
}

// freeName is a node's one role, or "node", and a number.
func (s *state) freeName(roles member.Role) string {
	stem := roles.String()
	if strings.Contains(stem, ",") {
		stem = "node"
	}
	for number := 1; ; number++ {
		name := fmt.Sprintf("%s-%d", stem, number)
		if _, taken := s.find(name); !taken {
			return name
		}
	}
}

// register records how a node has started. It is down until its first heartbeat.
func (r *registry) register(ctx context.Context, node Node, founds bool) (*state, error) {
	return r.update(ctx, func(s *state) ([]clientv3.Op, error) {
		if err := s.admits(node); err != nil {
			return nil, err
		}
		switch known, _ := s.find(node.Name); {
		case founds && len(s.Nodes) == 0:
		case known.ID != node.ID:
			return nil, refusal("the metadata in %q has no record of node %q", r.etcd.Name, node.Name)
		case known.Roles.Has(member.Admin) != node.Roles.Has(member.Admin):
			return nil, refusal("node %q joined with the roles %s", node.Name, known.Roles)
		}
		return []clientv3.Op{putNode(node), clientv3.OpDelete(upPrefix + node.Name)}, nil
	})
}

// drop removes a node that is down.
func (r *registry) drop(ctx context.Context, name string) (*state, error) {
	return r.update(ctx, func(s *state) ([]clientv3.Op, error) {
		node, ok := s.find(name)
		if !ok {
			return nil, errNoNode(name)
		}
		return []clientv3.Op{clientv3.OpDelete(nodePrefix + name), retire(node.Node)}, r.release(ctx, s, node)
	})
}

// release ends the etcd membership of a node that is about to be retired. That comes first, so
// that a crash in between leaves a node which can still be dropped.
func (r *registry) release(ctx context.Context, s *state, node entry) error {
	switch {
	case node.up():
		return errUp(node.Name)
	case !node.Roles.Has(member.Admin):
		return nil
	case len(s.admins()) == 1:
		return refusal("node %q is the last admin node", node.Name)
	case r.member == nil:
		return nil
	}
	return r.member.Remove(ctx, node.peer())
}

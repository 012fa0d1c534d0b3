package cluster

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
)

// Status describes a node to an administrator.
type Status struct {
	Node
	Up bool
	// Since is when this node saw Up change, or started.
	Since time.Time
	// Leader is true of the elected admin node.
	Leader bool
	// Etcd is "leader", "voter", "learner", or empty.
	Etcd string
}

// survey is a fresh state, with the part that each node has in etcd, by ID.
type survey struct {
	State *state
	Etcd  map[string]string
}

// surveyTimeout is when a listing falls back on what was last heard, which is the more useful
// when no admin node answers.
const surveyTimeout = 3 * time.Second

// Nodes lists the nodes by name.
func (c *Cluster) Nodes(ctx context.Context) (nodes []Status) {
	if !c.settings.networked() {
		self := Status{Node: c.record(), Up: true, Since: c.Roster().Self().Since, Leader: true}
		if !c.settings.external() {
			self.Etcd = "leader"
		}
		return []Status{self}
	}
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	fresh, _ := c.survey(ctx)
	s := c.state.Load()
	leader := s.leader()
	for _, e := range s.Nodes {
		seen, _ := member.Find(c.Roster(), e.Name)
		nodes = append(nodes, Status{e.Node, e.up(), seen.Since, e.ID == leader.ID, fresh.Etcd[e.ID]})
	}
	return nodes
}

// CatchUp makes the roster show all that has happened, where it would otherwise lag a moment.
func (c *Cluster) CatchUp(ctx context.Context) error {
	_, err := c.survey(ctx)
	return err
}

func (c *Cluster) survey(ctx context.Context) (survey, error) {
	fresh, err := ask(ctx, c, readMethod, none{})
	if err == nil {
		c.learn(fresh.State)
	}
	return fresh, err
}

func (c *Cluster) serveSurvey(ctx context.Context, _ none) (survey, error) {
	s, err := c.registry.read(ctx)
	etcd := c.registry.member
	if err != nil || etcd == nil {
		return survey{State: s}, err
	}
	members, err := etcd.Members(ctx)
	parts := map[string]string{}
	for _, admin := range s.admins() {
		switch i := slices.IndexFunc(members, admin.peer().Is); {
		case i < 0:
		case members[i].IsLearner:
			parts[admin.ID] = "learner"
		case admin.ID == etcd.Leader():
			parts[admin.ID] = "leader"
		default:
			parts[admin.ID] = "voter"
		}
	}
	return survey{s, parts}, err
}

// Drop removes a node that is down, with its etcd membership. Its certificate stops working.
func (c *Cluster) Drop(ctx context.Context, name string) error {
	switch {
	case name == c.settings.Name:
		return errUp(name)
	case !c.settings.networked():
		return errNoNode(name)
	}
	s, err := ask(ctx, c, dropMethod, name)
	if err != nil {
		return err
	}
	c.learn(s)
	// Each node judges certificates by its own state, so the drop is not done until all have heard.
	// One that cannot be told now hears by itself when it next reaches an admin node.
	ctx, cancel := context.WithTimeout(ctx, surveyTimeout)
	defer cancel()
	var telling sync.WaitGroup
	for _, m := range c.Roster().Members() {
		if m.Up {
			telling.Go(func() {
				if _, err := catchUpMethod.Call(ctx, c.endpoint, m.Name, none{}); err != nil {
					slog.Warn("could not tell a node that another was dropped", "node", m.Name, "error", err)
				}
			})
		}
	}
	telling.Wait()
	return nil
}

var catchUpMethod = rpc.Method[none, none]{Name: "cluster.catchup"}

func (c *Cluster) serveCatchUp(ctx context.Context, _ none) (none, error) {
	return none{}, c.CatchUp(ctx)
}

func errUp(name string) error {
	return sqlerr.New(sqlerr.ObjectInUse, "node %q is up", name).WithHint("Stop it first.")
}

func errNoNode(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, "node %q does not exist", name)
}

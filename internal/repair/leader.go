package repair

import (
	"context"
	"errors"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// electionTime is how long a statement waits for an admin to be elected.
	electionTime = 30 * time.Second
	electionPoll = 100 * time.Millisecond
)

var errNoLeader = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no elected admin node can be reached").
	WithHint("See sys.nodes.")

// answer is nil from an admin that is not the elected one.
type answer[Reply any] = *Reply

var (
	reportMethod  = rpc.Method[[]finding, answer[struct{}]]{Plane: rpc.Admin, Name: "repair.report"}
	statusMethod  = rpc.Method[struct{}, answer[status]]{Plane: rpc.Admin, Name: "repair.status"}
	rebuildMethod = rpc.Method[catalog.ID, answer[Written]]{Plane: rpc.Admin, Name: "repair.rebuild"}
)

func (r *Repairer) serve() {
	if r.Store.Roster().Self().Roles.Has(member.Foundation) {
		probeMethod.Handle(r.Store.Endpoint(), r.serveProbe)
	}
	serveAsLeader(r, statusMethod, (*term).status)
	serveAsLeader(r, rebuildMethod, (*term).rebuild)
	serveAsLeader(r, reportMethod, func(t *term, _ context.Context, list []finding) (struct{}, error) {
		for _, found := range list {
			t.findings.add(found)
		}
		return struct{}{}, nil
	})
}

// serveAsLeader serves a method during this node's terms. A call ends with the term.
func serveAsLeader[Req, Reply any](r *Repairer, m rpc.Method[Req, answer[Reply]], serve func(*term, context.Context, Req) (Reply, error)) {
	m.Handle(r.Store.Endpoint(), func(ctx context.Context, request Req) (answer[Reply], error) {
		r.mu.Lock()
		t := r.term.Load()
		if t != nil {
			t.tasks.Add(1)
			defer t.tasks.Done()
		}
		r.mu.Unlock()
		if t == nil {
			return nil, nil
		}
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(t.ctx, cancel)()
		reply, err := serve(t, ctx, request)
		if t.ctx.Err() != nil {
			return nil, nil
		}
		return &reply, err
	})
}

// askLeader tries each admin once. The methods may all be repeated.
func askLeader[Req, Reply any](ctx context.Context, r *Repairer, m rpc.Method[Req, answer[Reply]], request Req) (none Reply, _ error) {
	for _, admin := range member.Up(r.Store.Roster(), member.Admin) {
		reply, err := m.Call(ctx, r.Store.Endpoint(), admin, request)
		if node, _ := rpc.Unreachable(err); err != nil && node != admin {
			return none, err
		} else if err == nil && reply != nil {
			return *reply, nil
		}
	}
	return none, errNoLeader
}

// awaitLeader is askLeader that sits out an election, and so goes on with the next admin if one dies.
func awaitLeader[Req, Reply any](ctx context.Context, r *Repairer, m rpc.Method[Req, answer[Reply]], request Req) (Reply, error) {
	for waited := time.Duration(0); ; waited += electionPoll {
		reply, err := askLeader(ctx, r, m, request)
		if !errors.Is(err, errNoLeader) || waited >= electionTime {
			return reply, err
		}
		if !sleep(ctx, electionPoll) {
			return reply, ctx.Err()
		}
	}
}

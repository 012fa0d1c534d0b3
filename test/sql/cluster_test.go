package sql_test

import (
	"context"
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/pgwire"
	"github.com/basalt/basalt/internal/rpc/rpctest"
	"github.com/basalt/basalt/internal/session"
	"github.com/basalt/basalt/internal/table/tabletest"
)

// cluster is a SQL node and five Foundation nodes in this process, on a network that can be cut.
// Its tables have width 5 and parity 2, and it distributes even the smallest.
type cluster struct {
	server
	network *rpctest.Network
	// pools has the memory of each node's queries.
	pools []*memory.Pool
	// addSQLNode starts a further SQL node.
	addSQLNode func(name string) server
}

func foundationName(i int) string { return fmt.Sprint("foundation-", i) }

func startCluster(t *testing.T, queryBytes int64) *cluster {
	t.Helper()
	const width, parityWidth, password = 5, 2, "secret"
	nodes := tabletest.NewCluster(t)
	c := &cluster{network: nodes.Network}
	start := func(name string, roles member.Role) *session.Engine {
		e := &session.Engine{Store: nodes.Add(name, roles).Store, Pool: tabletest.Pool(t, queryBytes), Dir: t.TempDir()}
		e.Remote, c.pools = remote.Start(e.Store, e.Pool, e.Dir), append(c.pools, e.Pool)
		t.Cleanup(e.Store.Endpoint().Close)
		return e
	}
	for i := range width {
		start(foundationName(i+1), member.Foundation)
	}
	engine := start("sql-1", member.SQL|member.Loader|member.Admin)
	tabletest.CreateSpace(t, engine.Store, "coded", width, parityWidth)
	verifier, err := pgwire.NewVerifier(password)
	must(t, err)
	must(t, engine.Store.Alter(t.Context(), func(e *catalog.Edit) error {
		return e.CreateUser(&catalog.User{Name: "basalt", Superuser: true, Verifier: verifier})
	}))

	engine.Maintainer = maintain.New(engine.Store)
	ctx, stop := context.WithCancel(context.Background())
	var leader sync.WaitGroup
	leader.Go(func() { engine.Maintainer.Run(ctx) })
	t.Cleanup(func() {
		stop()
		leader.Wait()
	})
	c.server = serveSQL(t, engine, password)
	c.addSQLNode = func(name string) server { return serveSQL(t, start(name, member.SQL|member.Loader), password) }
	return c
}

func serveSQL(t *testing.T, engine *session.Engine, password string) server {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	front := pgwire.NewServer(engine, pgwire.Limits{})
	front.Listen(listener)
	t.Cleanup(func() { front.Close() })
	config, err := pgconn.ParseConfig(fmt.Sprintf("postgres://basalt:%s@%s/basalt?sslmode=disable", password, listener.Addr()))
	must(t, err)
	config.RuntimeParams["default_storagespace"], config.RuntimeParams["distribute_rows"] = "coded", "0"
	return server{engine: "basalt", config: config, vacuums: true}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestCluster(t *testing.T) { runScripts(t, startCluster(t, 256<<20).server) }

// TestRandomOnCluster compares a cluster's answers to random queries with a single node's.
func TestRandomOnCluster(t *testing.T) {
	compareRandomly(t, startCluster(t, 512<<20).server, startBasalt(t))
}

package cluster_test

import (
	"flag"
	"math/rand/v2"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/test/cluster/clustertest"
)

var (
	campaign = flag.Duration("campaign", 0, "harm random nodes for this long")
	seed     = flag.Uint64("seed", 1, "the campaign's order of faults")
)

var (
	wholeCluster = []string{"--foundation", "4", "--sql", "2", "--loader", "2", "--admin", "3"}
	bothSQL      = []string{"sql-1", "sql-2"}
)

const (
	etcdLeader  = "SELECT name FROM sys.nodes WHERE etcd = 'leader'"
	electedNode = "SELECT name FROM sys.nodes WHERE leader"
)

func TestEachRoleIsKilledDuringLoadsAndQueries(t *testing.T) {
	t.Parallel()
	c := clustertest.Play(t, wholeCluster...)
	w := startWorkload(t, c, bothSQL...)
	for _, victim := range []string{"foundation-2", "loader-1", "sql-2", etcdLeader, electedNode} {
		if victim == etcdLeader || victim == electedNode {
			victim = c.Query("sql-1", victim)
		}
		w.log("killing %s", victim)
		c.Kill(victim)
		c.AwaitState("sql-1", victim, "down")
		w.advance("sql-1")
		c.Query("sql-1", "VACUUM batches") // It takes an elected admin node.
		c.Serve(victim)
		c.AwaitState("sql-1", victim, "up")
		w.advance(bothSQL...)
		w.wantNoQueryErrors(bothSQL...)
	}
	w.finish("sql-2")
}

func TestPausedNodesComeBack(t *testing.T) {
	t.Parallel()
	c := clustertest.Play(t, wholeCluster...)
	w := startWorkload(t, c, bothSQL...)
	// The first admin node leads both etcd and the cluster, and is the one that the others ask.
	victims := []string{"foundation-1", "loader-1", "sql-2", "admin-1"}
	var resumes []func()
	for _, victim := range victims {
		resumes = append(resumes, c.Pause(victim))
	}
	for _, victim := range victims {
		c.AwaitState("sql-1", victim, "down")
	}
	w.advance("sql-1")
	c.Query("sql-1", "VACUUM batches") // The successor commits, and collects.
	for _, resume := range resumes {
		resume()
	}
	c.AwaitRows("sql-2", "SELECT count(*) FROM sys.nodes WHERE state = 'down'", "0")
	w.advance(bothSQL...)
	if leader := c.Query("sql-2", electedNode); leader == "admin-1" || leader == "" {
		t.Errorf("the leader is %q", leader)
	}
	w.wantNoQueryErrors("sql-1")
	w.finish("sql-2")
}

func TestACutNetworkHeals(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t)
	network := c.Network()
	flags := func(name, roles string) []string { return clustertest.Flags(name, roles, network.Flags(name)...) }
	invitation := c.Invitation("a", c.Serve("a", flags("a", "admin,sql,foundation,loader")...))
	for _, name := range []string{"b", "c"} {
		c.Serve(name, append(flags(name, "admin,sql,foundation,loader"), invitation...)...)
	}
	c.Serve("d", append(flags("d", "foundation"), invitation...)...)
	c.Query("a", "CREATE STORAGESPACE s WITH (width = 3, parity_width = 1); CREATE CLUSTER s WITH (storagespace = 's')")
	c.Query("a", "ALTER SYSTEM SET default_storagespace = 's'")
	w := startWorkload(t, c, "a", "b")

	// a leads, and its clients can still reach it: it must neither commit nor give an old answer.
	network.Cut("a", rpc.Admin, rpc.Data)
	c.AwaitState("b", "a", "down")
	w.advance("b")
	network.Heal()
	c.AwaitState("b", "a", "up")
	w.advance("a", "b")
	w.wantNoQueryErrors("b")

	// d keeps its heartbeat, so only those who call it can tell.
	network.Cut("d", rpc.Data)
	w.advance("b")
	c.AwaitState("b", "d", "up")
	network.Heal()
	w.advance("a", "b")
	w.wantNoQueryErrors("a", "b")
	w.finish("a")
}

func TestThePlaygroundResumesAfterKill(t *testing.T) {
	t.Parallel()
	c := clustertest.Play(t, "--foundation", "3")
	w := startWorkload(t, c, "sql-1")
	killPlayground := func() {
		c.Playground.Signal(syscall.SIGKILL)
		c.Playground.Wait()
	}
	const allUp = "SELECT count(*), min(state) FROM sys.nodes"

	c.Pause("loader-1")
	killPlayground() // Its nodes are still there, or on their way out.
	c.Resume()
	wantRows(t, c, "sql-1", allUp, "6|up")
	w.advance("sql-1")

	for _, name := range c.Names() {
		c.Kill(name)
	}
	killPlayground()
	c.Resume("--foundation", "4")
	wantRows(t, c, "sql-1", allUp, "7|up")
	w.advance("sql-1")

	c.Kill("foundation-3")
	c.Playground.Expect("foundation-3 has ended")
	c.AwaitState("sql-1", "foundation-3", "down")
	w.advance("sql-1")
	byHand := c.Serve("foundation-3")
	w.finish("sql-1")
	c.Playground.Signal(syscall.SIGTERM)
	if c.Playground.Wait() != 0 || byHand.Wait() != 0 || slices.ContainsFunc(c.Names(), c.Runs) {
		t.Error("the playground did not stop all of its nodes cleanly")
	}
}

func TestCampaign(t *testing.T) {
	if *campaign == 0 {
		t.Skip("give -campaign a duration")
	}
	c, random := clustertest.Play(t, wholeCluster...), rand.New(rand.NewPCG(*seed, 0))
	w, names := startWorkload(t, c, bothSQL...), c.Names()
	for start := time.Now(); time.Since(start) < *campaign && !t.Failed(); {
		victim, fault := names[random.IntN(len(names))], random.IntN(3)
		// Outages last from nothing to past the lease, and mostly less than a second.
		outage := time.Duration(float64(12*time.Second) * random.Float64() * random.Float64() * random.Float64())
		w.log("%s is %s for %v", victim, []string{"paused", "killed", "stopped"}[fault], outage)
		restore := func() { c.Serve(victim) }
		switch fault {
		case 0:
			restore = c.Pause(victim)
		case 1:
			c.Kill(victim)
		default:
			c.Stop(victim)
		}
		time.Sleep(outage)
		restore()
		w.advance(bothSQL...)
		w.wantNoQueryErrors(slices.DeleteFunc(slices.Clone(bothSQL), func(name string) bool { return name == victim })...)
	}
	w.finish("sql-1")
}

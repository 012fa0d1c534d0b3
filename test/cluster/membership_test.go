package cluster_test

import (
	"crypto/tls"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/node/nodetest"
	"github.com/basalt/basalt/test/cluster/clustertest"
)

const allRoles = "sql,foundation,loader,admin"

var onLoopback = []string{"--admin-addr", "127.0.0.1"}

func wantRows(t *testing.T, c *clustertest.Cluster, node, sql, want string) {
	t.Helper()
	if got := c.Query(node, sql); got != want {
		t.Errorf("%s on %s: got %q, want %q", sql, node, got, want)
	}
}

func wantCode(t *testing.T, c *clustertest.Cluster, node, sql, code string) {
	t.Helper()
	_, err := nodetest.TryQuery(t.Context(), c.Connect(node), sql)
	if e, ok := errors.AsType[*pgconn.PgError](err); !ok || e.Code != code {
		t.Errorf("%s: got %v, want SQLSTATE %s", sql, err, code)
	}
}

func TestOneMachineGrowsIntoACluster(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t)
	small := []string{"--listen", "127.0.0.1:0", "--memory", "256MiB"}
	c.Serve("node-1", small...)
	c.Query("node-1", "CREATE TABLE t AS SELECT n FROM generate_series(1, 200000) n; INSERT INTO t VALUES (0)")
	wantRows(t, c, "node-1", "SELECT name, roles, state, leader, admin_addr FROM sys.nodes", "node-1|"+allRoles+"|up|t|")
	clustertest.Launch(t, "token", "--data", c.Folder("node-1")).Fails("start one with --admin-addr")
	c.Stop("node-1")

	invitation := c.Invitation("node-1", c.Serve("node-1", onLoopback...))
	for _, name := range []string{"node-2", "node-3"} {
		c.Serve(name, slices.Concat(small, invitation)...)
	}
	const census = "SELECT name, state, etcd IN ('leader', 'voter') FROM sys.nodes"
	wantRows(t, c, "node-3", census, "node-1|up|t\nnode-2|up|t\nnode-3|up|t")
	c.Query("node-2", "CREATE STORAGESPACE s WITH (width = 3, parity_width = 1); CREATE CLUSTER s WITH (storagespace = 's')")
	c.Query("node-3", "ALTER TABLE t SET (storagespace = 's')")
	c.Query("node-2", "VACUUM t")

	// The first machine is no longer needed, for the rows or for the metadata.
	wantCode(t, c, "node-2", "DROP NODE node-1", "55006")
	c.Kill("node-1")
	c.AwaitRows("node-2", "SELECT count(*), sum(n) FROM t", "200001|20000100000")
	c.Query("node-2", "DROP NODE node-1")
	wantRows(t, c, "node-3", census, "node-2|up|t\nnode-3|up|t")
	c.Launch("node-1").Fails(`node "node-1" was dropped`)

	// Had the dropped node kept its vote, these three would not survive the loss of one.
	c.Stop("node-2")
	c.Stop("node-3")
	second, third := c.Launch("node-2"), c.Launch("node-3", "--admin-addr", clustertest.FreeAddress(t))
	c.Await("node-2", second)
	c.Serve("node-4", clustertest.Flags("node-4", allRoles, c.Invitation("node-3", c.Await("node-3", third))...)...)
	c.Kill("node-2")
	c.AwaitRows("node-4", "CREATE TABLE IF NOT EXISTS u (n int); SELECT count(*) FROM u", "0")
}

func TestJoiningIsRefusedWithTheCause(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t)
	invitation := c.Invitation("first", c.Serve("first", clustertest.Flags("first", allRoles, onLoopback...)...))
	address, token := invitation[1], invitation[3]
	c.Serve("store", clustertest.Flags("store", "foundation", invitation...)...)
	c.Serve("other", clustertest.Flags("other", "admin", onLoopback...)...)
	c.Serve("lone", clustertest.Flags("lone", allRoles)...)
	c.Stop("lone")
	expired := clustertest.Token(t, c.Folder("first"), "--ttl", "1ns")
	storeAddress := c.Query("first", "SELECT admin_addr FROM sys.nodes WHERE name = 'store'")

	for _, refused := range []struct{ flags, cause string }{
		{"--join " + address, "give --join and a --token"},
		{"--token " + token, "no --join|needs every role"},
		{"--join " + address + " --token " + token[:len(token)-3], "not copied whole"},
		{"--join " + address + " --token " + expired, "the token expired"},
		{"--join " + address + " --token " + clustertest.Token(t, c.Folder("other")), "for another cluster"},
		{"--join " + storeAddress + " --token " + token, `"store" is not an admin node`},
		{"--join " + address + " --token " + token + " --name store", `named "store" already`},
		{"--join " + address + " --token " + token + " --name store --replace", `"store" is up`},
		{"--join " + address + " --token " + token + " --name ../x", "cannot be a node's name"},
		{"--join " + address + " --token " + token + " --listen 127.0.0.1:0", "with the sql role"},
		{"--join " + address + " --token " + token + " --data-addr 0.0.0.0", "other nodes cannot dial"},
		{"--admin-addr 127.0.0.1", "needs the admin role"},
	} {
		c.Launch("new", append(strings.Fields(refused.flags), "--roles", "loader")...).Fails(refused.cause)
	}
	c.Launch("lone", invitation...).Fails("a cluster of its own")
	c.Stop("other")
	c.Launch("other", invitation...).Fails("belongs to another cluster")
	c.Launch("store").Fails("in use by another process")
	c.Stop("store")
	c.Launch("store", "--name", "renamed").Fails("cannot be renamed")
	c.Launch("store", "--roles", "loader").Fails("must keep the foundation role")
	c.Launch("store", "--roles", "foundation,admin").Fails("admin role cannot be added")

	// None of that has left a trace, and an address of --join that is dead is passed over.
	c.Serve("new", "--roles", "loader", "--zone", "rack 2", "--join", clustertest.FreeAddress(t)+","+address, "--token", token)
	c.Stop("new")
	c.Serve("new")
	c.Serve("heir", clustertest.Flags("store", "foundation", append(invitation, "--replace")...)...)
	c.Launch("store").Fails("was dropped")
	wantRows(t, c, "first", "SELECT name, roles, zone, state FROM sys.nodes", "first|"+allRoles+"||up\nloader-1|loader|rack 2|up\nstore|foundation||up")
}

func TestNodesFollowTheOnlyAdminToANewAddress(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t)
	invitation := c.Invitation("a", c.Serve("a", clustertest.Flags("a", allRoles, onLoopback...)...))
	c.Serve("b", clustertest.Flags("b", "sql", invitation...)...)
	c.Stop("a")
	if _, err := pgconn.Connect(t.Context(), c.URL("b")); err == nil || !strings.Contains(err.Error(), "metadata cannot be reached") {
		t.Errorf("with no admin node: %v", err)
	}
	c.Stop("b")
	moved := clustertest.FreeAddress(t)
	c.Serve("a", "--admin-addr", moved)
	c.Serve("b", "--join", moved)
	wantRows(t, c, "b", "SELECT admin_addr FROM sys.nodes WHERE name = 'a'", moved)

	c.Stop("a")
	clustertest.Check(t, os.RemoveAll(filepath.Join(c.Folder("a"), "meta")))
	c.Launch("a").Fails("the metadata in .* is missing")
}

func TestCertificatesAreRenewed(t *testing.T) {
	t.Parallel()
	c := clustertest.New(t)
	brief := []string{"--certificate-lifetime", "6s"}
	invitation := c.Invitation("a", c.Serve("a", clustertest.Flags("a", allRoles, slices.Concat(onLoopback, brief)...)...))
	c.Serve("b", clustertest.Flags("b", "admin", slices.Concat(invitation, brief)...)...)
	for _, name := range []string{"stays", "sleeps"} {
		c.Serve(name, clustertest.Flags(name, "sql", invitation...)...)
	}
	c.Stop("sleeps")
	time.Sleep(time.Until(certificateOf(t, c, "sleeps").Leaf.NotAfter.Add(time.Second)))

	// Every first certificate has now expired, and new connections show whether it was replaced.
	c.Stop("b")
	c.Serve("b", brief...)
	c.Stop("stays")
	c.Serve("stays")
	c.Launch("sleeps").Fails("no valid certificate")
	c.Serve("sleeps", invitation...)
	wantRows(t, c, "sleeps", "SELECT count(*), min(state) FROM sys.nodes", "4|up")
}

func certificateOf(t *testing.T, c *clustertest.Cluster, name string) tls.Certificate {
	t.Helper()
	pair, err := tls.LoadX509KeyPair(filepath.Join(c.Folder(name), "tls", "node.crt"), filepath.Join(c.Folder(name), "tls", "node.key"))
	clustertest.Check(t, err)
	return pair
}

func TestAdministrationReachesEverySQLNode(t *testing.T) {
	t.Parallel()
	c := clustertest.Play(t, "--sql", "2", "--foundation", "2")
	idle := c.Connect("sql-2")
	for i, zone := range []string{"Asia/Tokyo", "Europe/Oslo", "America/Lima", "Africa/Cairo"} {
		c.Query("sql-1", "ALTER SYSTEM SET timezone = '"+zone+"'")
		if got := nodetest.Query(t, idle, []string{"SHOW timezone", "SELECT current_setting('timezone')"}[i%2]); got != zone {
			t.Errorf("the next statement on the other node has the zone %s, not %s", got, zone)
		}
	}

	c.Query("sql-1", "CREATE TABLE t AS SELECT n FROM generate_series(1, 1000) n")
	wantCode(t, c, "sql-1", "DROP NODE nobody", "42704")
	wantCode(t, c, "sql-1", "DROP NODE loader-1", "55006")
	wantCode(t, c, "sql-1", "BEGIN; DROP NODE loader-1", "25001")
	c.Query("sql-1", "DROP NODE IF EXISTS nobody")
	c.Kill("foundation-1")
	c.Kill("foundation-2")
	c.Query("sql-2", "DROP NODE foundation-1")
	wantCode(t, c, "sql-2", "DROP NODE foundation-2", "2BP01") // It has the last copy.

	// A folder that was emptied is a new node; one that was dropped stays away.
	c.Playground.Signal(syscall.SIGTERM)
	c.Playground.Wait()
	clustertest.Check(t, os.RemoveAll(c.Folder("loader-1")))
	clustertest.Launch(t, "playground", "--data", c.Dir, "--sql", "1").Fails("cannot take any away")
	clustertest.Launch(t, "serve", "--data", c.Dir).Fails("basalt playground runs")
	c.Resume()
	c.Playground.Expect("foundation-1 was dropped")
	wantRows(t, c, "sql-2", "SELECT name FROM sys.nodes WHERE state = 'up'", "admin-1\nfoundation-2\nloader-1\nsql-1\nsql-2")
	wantRows(t, c, "sql-2", "SELECT sum(n), current_setting('timezone') FROM t", "500500|Africa/Cairo")
}

func TestTheUsersOwnEtcd(t *testing.T) {
	program, err := exec.LookPath("etcd")
	if err != nil {
		t.Skip("there is no etcd on PATH")
	}
	t.Parallel()
	// Any certificate for 127.0.0.1 will do, for both sides.
	certificate, key := selfSigned(t)
	url, data := "https://"+clustertest.FreeAddress(t), t.TempDir()
	startEtcd := func(data string) (stop func()) {
		peer := "http://" + clustertest.FreeAddress(t)
		etcd := exec.CommandContext(t.Context(), program, "--data-dir", data, "--listen-client-urls", url, "--advertise-client-urls", url,
			"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
			"--cert-file", certificate, "--key-file", key, "--client-cert-auth", "--trusted-ca-file", certificate)
		etcd.Env = append(os.Environ(), "ETCD_UNSUPPORTED_ARCH=arm64")
		clustertest.Check(t, etcd.Start())
		stop = func() { _, _ = etcd.Process.Kill(), etcd.Wait() }
		t.Cleanup(stop)
		return stop
	}
	stopEtcd := startEtcd(data)
	etcdFlags := []string{"--etcd", url, "--etcd-cacert", certificate, "--etcd-cert", certificate, "--etcd-key", key}

	c := clustertest.New(t)
	c.Serve("a", clustertest.Flags("a", allRoles, etcdFlags...)...)
	c.Query("a", "CREATE TABLE t AS SELECT n FROM generate_series(1, 1000) n")
	c.Launch("intruder", clustertest.Flags("intruder", allRoles, etcdFlags...)...).Fails("belongs to another cluster")
	c.Stop("a")
	invitation := c.Invitation("a", c.Serve("a", onLoopback...))
	c.Launch("b", clustertest.Flags("b", "admin", invitation...)...).Fails("give admin nodes --etcd")
	c.Serve("b", clustertest.Flags("b", "admin", slices.Concat(invitation, etcdFlags)...)...)
	c.Serve("c", clustertest.Flags("c", "sql", invitation...)...)
	wantRows(t, c, "c", "INSERT INTO t VALUES (1); SELECT sum(n) FROM t", "500501")
	if _, err := os.Stat(filepath.Join(c.Folder("a"), "meta")); err == nil {
		t.Error("the admin node has an etcd of its own")
	}

	stopEtcd()
	stopEtcd = startEtcd(data)
	c.AwaitRows("c", "SELECT sum(n) FROM t", "500501")
	c.Kill("a") // One admin node of two is enough here.
	c.AwaitRows("c", electedNode, "b")
	c.Query("c", "CREATE TABLE u (n int)")

	stopEtcd()
	startEtcd(t.TempDir())
	c.Launch("a").Fails("the metadata in .* is missing")
}

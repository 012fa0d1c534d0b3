package clustertest

import (
	"context"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/node"
	"github.com/basalt/basalt/internal/node/nodetest"
)

// Cluster is nodes whose folders lie side by side, as a playground's do. They end with the test.
type Cluster struct {
	Dir string
	// Playground is nil for a cluster that was built with Serve.
	Playground *Process
	t          testing.TB

	mu       sync.Mutex
	sqlAddrs map[string]string
}

// New is a cluster that has no nodes yet.
func New(t testing.TB) *Cluster {
	c := &Cluster{Dir: t.TempDir(), t: t, sqlAddrs: map[string]string{}}
	t.Cleanup(func() {
		for _, name := range c.Names() {
			if pid, _ := node.FolderUser(c.Folder(name)); pid != 0 {
				_ = syscall.Kill(pid, syscall.SIGKILL)
				Eventually(t, name+" to die", func() bool { return !c.Runs(name) })
			}
		}
	})
	return c
}

// Play starts a playground with flags such as "--foundation", "4".
func Play(t testing.TB, flags ...string) *Cluster {
	t.Helper()
	c := New(t)
	c.Resume(append([]string{"--listen", "127.0.0.1:0", "--memory", "4GiB"}, flags...)...)
	return c
}

// Resume runs the playground again.
func (c *Cluster) Resume(flags ...string) {
	c.t.Helper()
	c.Playground = Launch(c.t, append([]string{"playground", "--data", c.Dir}, flags...)...)
	c.setAddr("sql-1", c.Playground.Ready())
	for _, line := range regexp.MustCompile(`(?m)^(sql-\d+) is on (\S+)\.$`).FindAllStringSubmatch(c.Playground.Output(), -1) {
		c.setAddr(line[1], line[2])
	}
}

// Launch starts the node in a folder with only the given flags, and does not wait.
func (c *Cluster) Launch(name string, flags ...string) *Process {
	c.t.Helper()
	return Launch(c.t, append([]string{"serve", "--data", c.Folder(name)}, flags...)...)
}

// Serve starts a node, or starts it again, and waits until it is up.
func (c *Cluster) Serve(name string, flags ...string) *Process {
	c.t.Helper()
	return c.Await(name, c.Launch(name, flags...))
}

// Await waits until a node that was launched is up.
func (c *Cluster) Await(name string, p *Process) *Process {
	c.t.Helper()
	c.setAddr(name, p.Ready())
	return p
}

// Flags are those for a node's first start: its name, its roles, and what keeps it small and local.
func Flags(name, roles string, more ...string) []string {
	flags := []string{"--name", name, "--roles", roles, "--memory", "256MiB"}
	if strings.Contains(roles, "sql") {
		flags = append(flags, "--listen", "127.0.0.1:0")
	}
	return append(flags, more...)
}

// Invitation is the flags with which a node joins through an admin node, which p runs.
func (c *Cluster) Invitation(admin string, p *Process) []string {
	c.t.Helper()
	return []string{"--join", p.Expect(`--join (\S+) --token`)[1], "--token", Token(c.t, c.Folder(admin))}
}

// Token runs basalt token.
func Token(t testing.TB, dir string, flags ...string) string {
	t.Helper()
	return Launch(t, append([]string{"token", "--data", dir}, flags...)...).Expect(`^(basalt1-\S+)\n`)[1]
}

func (c *Cluster) setAddr(name, addr string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.sqlAddrs[name] = addr
}

// Folder is a node's data folder.
func (c *Cluster) Folder(name string) string { return filepath.Join(c.Dir, name) }

// Names lists the nodes that have a folder.
func (c *Cluster) Names() (names []string) {
	locks, _ := filepath.Glob(filepath.Join(c.Dir, "*", "lock"))
	for _, lock := range locks {
		names = append(names, filepath.Base(filepath.Dir(lock)))
	}
	return names
}

// Runs reports whether a node has a process.
func (c *Cluster) Runs(name string) bool {
	pid, err := node.FolderUser(c.Folder(name))
	return pid != 0 || err != nil
}

// PID is that of a node which runs.
func (c *Cluster) PID(name string) int {
	c.t.Helper()
	pid, err := node.FolderUser(c.Folder(name))
	if pid == 0 {
		c.t.Fatalf("%s does not run: %v", name, err)
	}
	return pid
}

// Kill ends a node with SIGKILL, and waits for that.
func (c *Cluster) Kill(name string) { c.t.Helper(); c.end(name, syscall.SIGKILL) }

// Stop ends a node with SIGTERM, and waits for that.
func (c *Cluster) Stop(name string) { c.t.Helper(); c.end(name, syscall.SIGTERM) }

func (c *Cluster) end(name string, signal syscall.Signal) {
	c.t.Helper()
	Check(c.t, syscall.Kill(c.PID(name), signal))
	Eventually(c.t, name+" to end", func() bool { return !c.Runs(name) })
}

// Pause freezes a node until the function that it returns is called.
func (c *Cluster) Pause(name string) (resume func()) {
	c.t.Helper()
	pid := c.PID(name)
	Check(c.t, syscall.Kill(pid, syscall.SIGSTOP))
	return func() { Check(c.t, syscall.Kill(pid, syscall.SIGCONT)) }
}

// URL is a SQL node's, with the password. It changes when the node starts again.
func (c *Cluster) URL(name string) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return fmt.Sprintf("postgres://basalt:%s@%s/basalt?sslmode=disable", Password, c.sqlAddrs[name])
}

// Connect opens a session on a SQL node, which ends with the test.
func (c *Cluster) Connect(name string) *pgx.Conn {
	c.t.Helper()
	conn, err := pgx.Connect(c.t.Context(), c.URL(name))
	Check(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Query runs statements on a SQL node in a session of their own, and returns rows as nodetest.Query does.
func (c *Cluster) Query(name, sql string) string {
	c.t.Helper()
	conn := c.Connect(name)
	defer func() { _ = conn.Close(c.t.Context()) }()
	return nodetest.Query(c.t, conn, sql)
}

// AwaitRows waits until a query on a SQL node gives the wanted rows. Errors count as other rows.
func (c *Cluster) AwaitRows(name, sql, want string) {
	c.t.Helper()
	var got string
	defer func() {
		if got != want {
			c.t.Logf("the last answer was %s", got)
		}
	}()
	Eventually(c.t, fmt.Sprintf("%s to give %q", sql, want), func() bool {
		conn, err := pgx.Connect(c.t.Context(), c.URL(name))
		if err == nil {
			defer func() { _ = conn.Close(c.t.Context()) }()
			got, err = nodetest.TryQuery(c.t.Context(), conn, sql)
		}
		if err != nil {
			got = err.Error()
		}
		return got == want
	})
}

// AwaitState waits until a SQL node lists another as "up" or "down".
func (c *Cluster) AwaitState(observer, name, state string) {
	c.t.Helper()
	c.AwaitRows(observer, fmt.Sprintf("SELECT state FROM sys.nodes WHERE name = '%s'", name), state)
}

package engine

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// Cluster is `basalt playground`: one process for each node, on this machine.
var Cluster = &Kind{Name: "cluster", Start: startCluster, Create: basaltCreate, Load: copyAndVacuum}

// Shape is a cluster's Foundation nodes and the storage space that its tables are in.
type Shape struct{ Foundation, Width, Parity int }

// Playground is the Engine of Cluster.
type Playground struct {
	Server
	dir string
}

func startCluster(ctx context.Context, cfg Config, dir string) (Engine, error) {
	e, err := runBasalt(ctx, cfg, dir, "playground", "--foundation", strconv.Itoa(cfg.Shape.Foundation))
	if err != nil {
		return nil, err
	}
	if _, err := Exec(ctx, e,
		fmt.Sprintf("CREATE STORAGESPACE IF NOT EXISTS bench WITH (width = %d, parity_width = %d)", cfg.Shape.Width, cfg.Shape.Parity),
		"CREATE CLUSTER IF NOT EXISTS bench WITH (storagespace = 'bench')",
		"ALTER SYSTEM SET default_storagespace = 'bench'", "SET default_storagespace = 'bench'",
		// Queries with nodes down must not be measured on segments that were rebuilt meanwhile.
		"ALTER SYSTEM SET rebuild_grace_period = '1d'",
	); err != nil {
		return nil, errors.Join(err, e.Stop())
	}
	return &Playground{e.(Server), dir}, nil
}

func (p *Playground) pid(node string) (int, error) {
	text, err := os.ReadFile(filepath.Join(p.dir, node, "pid"))
	if err != nil {
		return 0, err
	}
	return strconv.Atoi(strings.TrimSpace(string(text)))
}

// PeakMemory is the sum of the nodes' peaks.
func (p *Playground) PeakMemory() (sum uint64) {
	entries, _ := os.ReadDir(p.dir)
	for _, entry := range entries {
		if pid, err := p.pid(entry.Name()); err == nil {
			sum += peakMemory(pid)
		}
	}
	return sum
}

// Work is what a node has done since it started.
type Work struct {
	// CPU is known on Linux only.
	CPU            time.Duration
	Sent, Received uint64
}

// Since is the work that was done after an earlier reading.
func (w Work) Since(earlier Work) Work {
	return Work{w.CPU - earlier.CPU, w.Sent - earlier.Sent, w.Received - earlier.Received}
}

// Work measures each node that is up.
func (p *Playground) Work(ctx context.Context) (map[string]Work, error) {
	result, err := p.Query(ctx, "SELECT node, sent_bytes, received_bytes FROM sys.traffic")
	nodes := map[string]Work{}
	for _, row := range result.Rows {
		pid, pidErr := p.pid(row[0].Text)
		work := Work{CPU: cpuTime(pid)}
		_, scanErr := fmt.Sscan(row[1].Text+" "+row[2].Text, &work.Sent, &work.Received)
		nodes[row[0].Text], err = work, errors.Join(err, pidErr, scanErr)
	}
	return nodes, err
}

// victims names the first n Foundation nodes.
func victims(n int) (names []string) {
	for i := range n {
		names = append(names, fmt.Sprint("foundation-", i+1))
	}
	return names
}

// Kill kills n Foundation nodes, and waits until the cluster has noticed.
func (p *Playground) Kill(ctx context.Context, n int) error {
	for _, node := range victims(n) {
		pid, err := p.pid(node)
		if err == nil {
			err = syscall.Kill(pid, syscall.SIGKILL)
		}
		if err != nil {
			return fmt.Errorf("killing %s: %w", node, err)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for ; ; time.Sleep(50 * time.Millisecond) {
		result, err := p.Query(ctx, "SELECT nodes - nodes_up FROM sys.clusters WHERE name = 'bench'")
		if err != nil || result.Rows[0][0].Text == strconv.Itoa(n) {
			return err
		}
	}
}

// Rebuilt measures the rebuild of some nodes' disks.
type Rebuilt struct {
	Bytes uint64
	// Time is that of REBUILD CLUSTER, and Scrub that of another, which has only its scrub to do.
	Time, Scrub time.Duration
}

// Rebuild deletes the segments and parity of n Foundation nodes, and has them rebuilt in place.
// The playground must be newly started, so that no node has those files open or cached.
func (p *Playground) Rebuild(ctx context.Context, n int) (r Rebuilt, err error) {
	for _, node := range victims(n) {
		result, err := p.Query(ctx, "SELECT stored_bytes FROM sys.segments WHERE node = "+Literal(node))
		if err != nil {
			return r, err
		}
		for _, row := range result.Rows {
			bytes, _ := strconv.ParseUint(row[0].Text, 10, 64)
			r.Bytes += bytes
		}
	}
	// If the background finds the loss first, it is as fast as the statement.
	if _, err := Exec(ctx, p, "ALTER SYSTEM SET repair_rate = '1TB'"); err != nil {
		return r, err
	}
	for _, node := range victims(n) {
		for _, pattern := range []string{"*.segment", "*.parity"} {
			files, _ := filepath.Glob(filepath.Join(p.dir, node, "data", pattern))
			for _, file := range files {
				err = errors.Join(err, os.Remove(file))
			}
		}
	}
	if err != nil {
		return r, err
	}
	if r.Time, err = Exec(ctx, p, "REBUILD CLUSTER bench"); err == nil {
		r.Scrub, err = Exec(ctx, p, "REBUILD CLUSTER bench")
	}
	return r, err
}

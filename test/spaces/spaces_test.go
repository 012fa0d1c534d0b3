// Package spaces_test tests storage spaces and repair through SQL, on real processes.
package spaces_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/node/nodetest"
	"github.com/basalt/basalt/test/cluster/clustertest"
)

var loadRows = flag.Int("rows", 200_000, "the rows of each load")

func TestMain(m *testing.M) { clustertest.Main(m) }

// warehouse is a playground with a table t in the space wide, on the cluster big.
type warehouse struct {
	*clustertest.Cluster
	*testing.T
	rows int
}

func play(t *testing.T, foundations, width, parity int) *warehouse {
	w := &warehouse{Cluster: clustertest.Play(t, "--foundation", fmt.Sprint(foundations)), T: t}
	w.sql(`CREATE STORAGESPACE wide WITH (width = %d, parity_width = %d); CREATE CLUSTER big WITH (storagespace = 'wide');
		CREATE TABLE t (n bigint, digest text) WITH (storagespace = 'wide')`, width, parity)
	return w
}

func (w *warehouse) sql(format string, args ...any) string {
	w.Helper()
	return w.Query("sql-1", fmt.Sprintf(format, args...))
}

func (w *warehouse) want(sql, want string) {
	w.Helper()
	if got := w.Query("sql-1", sql); got != want {
		w.Fatalf("%s: got %q, want %q", sql, got, want)
	}
}

func (w *warehouse) wantError(sql string, words ...string) {
	w.Helper()
	got, err := nodetest.TryQuery(w.Context(), w.Connect("sql-1"), sql)
	if err == nil || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		w.Fatalf("%s: got %q and %v, want an error with %q", sql, got, err, words)
	}
}

func (w *warehouse) load(rows int) {
	w.Helper()
	w.sql("INSERT INTO t SELECT n, md5(n::text) FROM generate_series(%d, %d) n", w.rows+1, w.rows+rows)
	w.rows += rows
}

// check reads every value.
const check = "SELECT count(*), sum(n) FROM t WHERE digest = md5(n::text)"

func (w *warehouse) wantRight() {
	w.Helper()
	w.want(check, fmt.Sprint(w.rows, "|", w.rows*(w.rows+1)/2))
}

func (w *warehouse) wantWhole(parity int) {
	w.Helper()
	w.want("SELECT DISTINCT state, tolerable_losses FROM sys.segment_groups", fmt.Sprint("intact|", parity))
}

// holders lists the nodes of the table's first coded group.
func (w *warehouse) holders() []string {
	return strings.Fields(w.sql(`SELECT node FROM sys.segments WHERE segment_group =
		(SELECT min(segment_group) FROM sys.segment_groups WHERE protection = 'parity') ORDER BY segment`))
}

// digests has a checksum of each segment's file, wherever it is.
func (w *warehouse) digests() (list [][sha256.Size]byte) {
	for file := range strings.Lines(w.sql("SELECT file FROM sys.segments ORDER BY segment_group, segment, copy")) {
		data, err := os.ReadFile(strings.TrimSpace(file))
		clustertest.Check(w, err)
		list = append(list, sha256.Sum256(data))
	}
	return list
}

func TestThirteenNodesWidthTenParityTwo(t *testing.T) {
	t.Parallel()
	w := play(t, 13, 10, 2)
	w.load(*loadRows)
	w.wantWhole(2)
	w.want("SELECT sum(stored_bytes) / sum(bytes) BETWEEN 1.25 AND 1.25 * 1.05 FROM sys.segment_groups WHERE protection = 'parity'", "t")
	written, nodes := w.digests(), w.holders()

	// Nothing has been read yet, so no cache hides the loss.
	w.Kill(nodes[0])
	w.Kill(nodes[1])
	w.wantRight()
	w.want("SELECT min(tolerable_losses) FROM sys.segment_groups", "0")
	w.want("SELECT DISTINCT state FROM sys.segments WHERE node = '"+nodes[0]+"'", "missing")
	w.sql("REBUILD CLUSTER big")
	w.wantWhole(2)
	if !slices.Equal(w.digests(), written) {
		t.Fatal("the rebuilt segments differ")
	}

	// With three down, exactly width nodes are left.
	w.Kill(nodes[2])
	w.load(*loadRows)
	w.load(3)
	w.wantRight()
	w.sql("REBUILD CLUSTER big")
	w.sql("VACUUM")
	w.wantWhole(2)
	w.want("SELECT DISTINCT segments FROM sys.segment_groups WHERE protection = 'parity'", "10")

	// The redundancy is real: any two more may go. There is nowhere to rebuild them.
	w.Kill(nodes[3])
	w.Kill(nodes[4])
	w.wantRight()
	w.wantError("REBUILD CLUSTER big", "no spare node", nodes[3], nodes[4])
	w.Kill(nodes[5])
	w.wantError("REBUILD CLUSTER big", "more than its parity", nodes[3], nodes[4], nodes[5])
}

func TestRepairNeedsNoOperator(t *testing.T) {
	t.Parallel()
	w := play(t, 4, 3, 1)
	w.load(*loadRows)
	written, nodes := w.digests(), w.holders()
	const unwell = "SELECT count(*) FROM sys.segments WHERE state <> 'intact'"

	file := w.sql("SELECT file FROM sys.segments WHERE node = '%s' LIMIT 1", nodes[0])
	rot, err := os.OpenFile(file, os.O_WRONLY, 0)
	clustertest.Check(t, err)
	_, err = rot.WriteAt([]byte("rot"), 1000)
	clustertest.Check(t, err)
	clustertest.Check(t, rot.Close())
	w.sql("ALTER SYSTEM SET scrub_interval = '1s'")
	w.AwaitRows("sql-1", "SELECT count(*) FROM sys.segments WHERE file = '"+file+"'", "0")

	w.sql("ALTER SYSTEM SET rebuild_grace_period = '1s'")
	w.Kill(nodes[1])
	w.AwaitRows("sql-1", unwell, "0")
	if !slices.Equal(w.digests(), written) {
		t.Fatal("the rebuilt segments differ")
	}

	w.Serve(nodes[1])
	w.sql("ALTER CLUSTER big DRAIN NODE %s", nodes[2])
	w.AwaitRows("sql-1", "SELECT nodes, nodes_up, draining FROM sys.clusters WHERE name = 'big'", "3|3|")
	w.wantError("ALTER CLUSTER big DRAIN NODE "+nodes[0], "node count (2)")
	w.wantError("ALTER CLUSTER big ADD NODE loader-1", "only Foundation nodes")
	w.Kill(nodes[2])
	w.wantWhole(1)
	w.wantRight()
}

func TestATableMovesWhileItIsUsed(t *testing.T) {
	t.Parallel()
	w := play(t, 3, 3, 1)
	w.sql("ALTER TABLE t SET (storagespace = 'builtin')")
	w.load(*loadRows)
	w.want("SELECT DISTINCT storagespace, protection FROM sys.segment_groups", "builtin|none")
	w.want(`SELECT count(*), sum(received_bytes) > (SELECT bytes FROM sys.tables), sum(sent_bytes) < sum(received_bytes)
		FROM sys.traffic WHERE node LIKE 'foundation%'`, "3|t|t")
	moved, mover := make(chan error), w.Connect("sql-1")
	go func() {
		_, err := nodetest.TryQuery(t.Context(), mover, "ALTER TABLE t SET (storagespace = 'wide')")
		moved <- err
	}()
	for done := false; !done; {
		w.load(2)
		w.wantRight()
		select {
		case err := <-moved:
			clustertest.Check(t, err)
			done = true
		default:
		}
	}
	w.want("SELECT DISTINCT storagespace, tolerable_losses FROM sys.segment_groups", "wide|1")
	w.sql("VACUUM")
	w.Kill(w.holders()[0])
	w.wantRight()
}

package server_test

import (
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/node/nodetest"
)

// A caret marks the position of an error that has one.
func TestStorageRefusalsNameTheRule(t *testing.T) {
	conn := nodetest.Start(t).Connect(t)
	nodetest.Query(t, conn, `
		CREATE STORAGESPACE one WITH (width = 1, parity_width = 0); CREATE CLUSTER c WITH (storagespace = one);
		CREATE STORAGESPACE wide WITH (width = 9, parity_width = 2);
		CREATE TABLE t (n int) WITH (storagespace = 'one'); CREATE VIEW v AS SELECT 1`)
	for _, c := range []struct{ sql, code, text string }{
		{"CREATE STORAGESPACE s WITH (width = 2, parity_width = 2)", "22023", "parity_width (2) must be below width (2)"},
		{"CREATE STORAGESPACE s WITH (width = 2, parity_width = -1)", "22023", "must not be negative"},
		{"CREATE STORAGESPACE s WITH (width = 257, parity_width = 1)", "22023", "between 1 and 256"},
		{"CREATE STORAGESPACE s WITH (^width = 2.5, parity_width = 1)", "22023", "must be an integer"},
		{"CREATE STORAGESPACE s WITH (width = 2)", "22023", "needs the parameter parity_width"},
		{"CREATE STORAGESPACE s WITH (width = 2, ^width = 3)", "22023", "more than once"},
		{"SELECT 1; CREATE STORAGESPACE s WITH (width = 2, ^parity = 1)", "22023", `unrecognized parameter "parity"`},
		{"CREATE STORAGESPACE s WITH (width = 2, parity_width = 1, ^segment_size = '100kB')", "22023", "multiple of the 64 KiB coding block"},
		{"CREATE STORAGESPACE builtin WITH (width = 1, parity_width = 0)", "42710", "already exists"},
		{"CREATE CLUSTER big WITH (storagespace = 'wide')", "22023", "must not be above the node count (1)"},
		{"CREATE CLUSTER big WITH (^storagespace = 'none')", "42704", `"none" does not exist`},
		{"CREATE CLUSTER big WITH (storagespace = 'wide', ^participants = 'node-1, node-2')", "42704", `"node-2" does not exist`},
		{"CREATE CLUSTER big WITH (storagespace = 'wide', ^participants = 'node-1, node-1')", "22023", "once each"},
		{"CREATE CLUSTER IF NOT EXISTS big WITH (storagespace = 'one')", "42710", "has one cluster"},
		{"CREATE CLUSTER big WITH (storagespace = 'builtin')", "22023", "built in"},
		{"CREATE TABLE u (n int) WITH (storagespace = 'wide')", "55000", "has no cluster"},
		{"CREATE TABLE u (n int) WITH (storagespace = 'none')", "42704", "does not exist"},
		{"SET default_storagespace = 'none'; CREATE TABLE u AS SELECT 1", "42704", "does not exist"},
		{"ALTER TABLE t SET (storagespace = 'wide')", "55000", "has no cluster"},
		{"ALTER TABLE v SET (storagespace = 'one')", "42809", "not a table"},
		{"ALTER TABLE t RESET (^storagespace)", "0A000", "storage space"},
		{"ALTER STORAGESPACE one SET (width = 2)", "55006", "cannot change while"},
		{"ALTER STORAGESPACE builtin SET (width = 2)", "42809", "built in"},
		{"ALTER CLUSTER c DRAIN NODE node-1", "22023", "node count (0)"},
		{"ALTER CLUSTER c ADD NODE node-1, ^nobody", "42704", "does not exist"},
		{"ALTER CLUSTER c", "42601", "needs ADD NODE"},
		{"DROP CLUSTER c", "2BP01", "has tables"},
		{"DROP STORAGESPACE one", "2BP01", "has a cluster"},
		{"DROP STORAGESPACE builtin", "42809", "built in"},
		{"REBUILD CLUSTER ^none", "42704", "does not exist"},
		{"SELECT 1; REBUILD CLUSTER c", "25001", "transaction block"},
		{"SET transaction_read_only = on; DROP STORAGESPACE wide", "25006", "read-only"},
		{"SET rebuild_grace_period = 0", "55P02", "cannot be changed"},
		{"ALTER SYSTEM SET scrub_rate = 0", "22023", "scrub_rate"},
	} {
		t.Run(c.sql, func(t *testing.T) {
			err := wantCode(t, run(t, conn, strings.Replace(c.sql, "^", "", 1)), c.code)
			if wantText(t, err.Message, c.text); int(err.Position) != strings.Index(c.sql, "^")+1 {
				t.Errorf("the error is at %d", err.Position)
			}
		})
	}
}

func TestStorageSpacesOnOneMachine(t *testing.T) {
	n := nodetest.Start(t)
	conn := n.Connect(t)
	const spaces = "SELECT name, width, parity_width, segment_size, cluster, tables, bytes > 0 FROM sys.storage_spaces"
	nodetest.Query(t, conn, "BEGIN; CREATE STORAGESPACE s WITH (width = 5, parity_width = 1); ROLLBACK")
	wantRows(t, conn, spaces, "builtin|1|0|4GB||0|f")

	// These go through the extended protocol.
	for _, sql := range []string{
		"CREATE STORAGESPACE s WITH (width = 5, parity_width = 1)", "CREATE STORAGESPACE IF NOT EXISTS s WITH (width = 7, parity_width = 1)",
		"ALTER STORAGESPACE s SET (width = 1, parity_width = 0, segment_size = '128kB')",
		"CREATE CLUSTER c WITH (storagespace = 's', participants = 'node-1')", "ALTER CLUSTER c ADD NODE node-1",
		"ALTER CLUSTER IF EXISTS none ADD NODE node-1", "DROP STORAGESPACE IF EXISTS none", "REBUILD CLUSTER c",
	} {
		result := conn.PgConn().ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
		if check(t, result.Err); result.CommandTag.String() != strings.Join(strings.Fields(sql)[:2], " ") {
			t.Errorf("%s: the tag is %s", sql, result.CommandTag)
		}
	}
	nodetest.Query(t, conn, "ALTER SYSTEM SET default_storagespace = 's'")
	nodetest.Query(t, conn, "CREATE TABLE t AS SELECT n, md5(n::text) FROM generate_series(1, 60000) n; INSERT INTO t VALUES (0, '')")
	wantRows(t, conn, spaces, "builtin|1|0|4GB||0|f\ns|1|0|128kB|c|1|t")
	wantRows(t, conn, "SELECT * FROM sys.clusters", "c|s|node-1|1|1||0")
	wantRows(t, conn, "SELECT count(*) > 1, min(protection), min(tolerable_losses), min(state), sum(rows) FROM sys.segment_groups", "t|none|0|intact|60000")

	nodetest.Query(t, conn, "ALTER TABLE t SET (storagespace = 'builtin')")
	wantRows(t, conn, "DROP CLUSTER c; DROP STORAGESPACE s; SELECT count(*), sum(n), min(storagespace) FROM t, sys.tables", "60001|1800030000|builtin")
	wantRows(t, conn, spaces, "builtin|1|0|4GB||1|t")
}

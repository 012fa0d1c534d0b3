package server_test

import (
	"fmt"
	"os"
	"sync"
	"testing"

	"github.com/basalt/basalt/internal/node/nodetest"
)

// An insert that is open while its table changes commits as if it had come first, or fails.
func TestAlterUnderAnOpenInsert(t *testing.T) {
	n := nodetest.Start(t)
	loader, owner := n.Connect(t), n.Connect(t)
	for _, c := range []struct{ alter, want string }{
		{"ADD c int NOT NULL DEFAULT 5", "1|x|5"},
		{"DROP a, ADD a text", "x|"},
		{"RENAME a TO z", "1|x"},
		{"ALTER a TYPE bigint, SET (clustering_key = 'b')", "1|x"},
		{"ADD c int NOT NULL", ""},
		{"ALTER a SET NOT NULL", ""},
		{"ALTER a TYPE text", ""},
		{"ADD c serial", ""},
		{"ADD UNIQUE (a)", ""},
		{"ADD CHECK (a > 1)", ""},
	} {
		for _, rows := range []int{1, 130_000} {
			t.Run(fmt.Sprint(c.alter, rows), func(t *testing.T) {
				nodetest.Query(t, owner, "DROP TABLE IF EXISTS t; CREATE TABLE t (a int, b text)")
				nodetest.Query(t, loader, fmt.Sprintf("BEGIN; INSERT INTO t SELECT 1, 'x' FROM generate_series(1, %d)", rows))
				nodetest.Query(t, owner, "ALTER TABLE t "+c.alter)
				if err := run(t, loader, "COMMIT"); c.want == "" {
					_ = wantCode(t, err, "40001")
				} else {
					check(t, err)
				}
				wantRows(t, owner, "SELECT DISTINCT * FROM t", c.want)
			})
		}
	}
}

func TestAlterThatReadTheRowsMissesNone(t *testing.T) {
	n := nodetest.Start(t)
	other, owner := n.Connect(t), n.Connect(t)
	nodetest.Query(t, owner, "CREATE TABLE t (a int); INSERT INTO t VALUES (1)")
	for _, alter := range []string{"ALTER a TYPE text", "ALTER a SET NOT NULL"} {
		nodetest.Query(t, owner, "BEGIN; ALTER TABLE t "+alter)
		nodetest.Query(t, other, "INSERT INTO t VALUES (2)")
		_ = wantCode(t, run(t, owner, "COMMIT"), "40001")
	}
	nodetest.Query(t, owner, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	nodetest.Query(t, other, "DELETE FROM t WHERE a = 1")
	_ = wantCode(t, run(t, owner, "ALTER TABLE t ALTER a TYPE text"), "40001")
	nodetest.Query(t, owner, "ROLLBACK")
	wantRows(t, owner, "SELECT sum(a) FROM t", "4")

	// A view and the dropping of its column cannot both commit.
	nodetest.Query(t, owner, "ALTER TABLE t ADD b int")
	nodetest.Query(t, other, "BEGIN; CREATE VIEW v AS SELECT b FROM t")
	nodetest.Query(t, owner, "ALTER TABLE t DROP b")
	_ = wantCode(t, run(t, other, "COMMIT"), "40001")
}

func TestPreparedStatementsMeetAlter(t *testing.T) {
	conn := nodetest.Start(t).Connect(t)
	nodetest.Query(t, conn, "CREATE TABLE t (a int)")
	for name, sql := range map[string]string{"add": "INSERT INTO t VALUES ($1)", "star": "SELECT * FROM t", "named": "SELECT a FROM t"} {
		must(conn.Prepare(t.Context(), name, sql))
	}
	nodetest.Query(t, conn, "ALTER TABLE t ADD b int DEFAULT 2")
	must(conn.Exec(t.Context(), "add", 1))
	must(conn.Exec(t.Context(), "named"))
	_, err := conn.Exec(t.Context(), "star")
	_ = wantCode(t, err, "0A000")
	wantRows(t, conn, "TABLE t", "1|2")
}

func TestDefinitionsChangeUnderLoadsAndCompaction(t *testing.T) {
	n := nodetest.Start(t)
	owner := n.Connect(t)
	nodetest.Query(t, owner, "CREATE TABLE t (id serial, day date DEFAULT '2024-01-01', v int DEFAULT 0, c0 int)")
	const rounds = 24
	var working sync.WaitGroup
	for _, statement := range []func(i int) string{
		func(i int) string {
			return fmt.Sprintf("INSERT INTO t (day) SELECT date '2024-01-01' + n %% 3 FROM generate_series(1, 10) n -- %d", i)
		},
		func(int) string {
			return "BEGIN; INSERT INTO t DEFAULT VALUES; SELECT count(*) FROM t; INSERT INTO t DEFAULT VALUES; COMMIT"
		},
		func(int) string { return "UPDATE t SET v = v + 1 WHERE id = 1" },
		func(int) string { return "VACUUM t" },
		func(i int) string {
			layout := []string{"SET (timekey = 'day')", "SET (clustering_key = 'id')", "RESET (timekey, clustering_key)"}[i%3]
			return fmt.Sprintf("ALTER TABLE t DROP c%d, ADD c%d int DEFAULT %[2]d, %s", i, i+1, layout)
		},
	} {
		conn := n.Connect(t)
		nodetest.Query(t, conn, "INSERT INTO t DEFAULT VALUES")
		working.Go(func() {
			for i := range rounds {
				if err := run(t, conn, statement(i)); err != nil {
					t.Errorf("%s: %v", statement(i), err)
					return
				}
			}
		})
	}
	working.Wait()
	const rows = 5 + 12*rounds
	wantRows(t, owner, fmt.Sprintf("SELECT count(DISTINCT id), count(*), sum(v), sum(c%d) FROM t", rounds), fmt.Sprintf("%d|%[1]d|%d|%d", rows, rounds, rows*rounds))
}

func TestAlteredTablesSurviveACrash(t *testing.T) {
	dir := t.TempDir()
	server := serve(t, dir, nodetest.Password)
	conn := connect(t, urlAt(server.addr, nodetest.Password))
	nodetest.Query(t, conn, "CREATE TABLE t (id serial, gone text); INSERT INTO t (gone) VALUES ('a'), ('b')")
	nodetest.Query(t, conn, `CREATE VIEW v AS SELECT id FROM t; ALTER TABLE t DROP gone, ADD b bytea DEFAULT '\xff'; ALTER TABLE t RENAME id TO n`)
	nodetest.Query(t, conn, "INSERT INTO t DEFAULT VALUES")
	server.stop(os.Kill)
	conn = connect(t, urlAt(serve(t, dir, nodetest.Password).addr, nodetest.Password))
	nodetest.Query(t, conn, "INSERT INTO t DEFAULT VALUES")
	wantRows(t, conn, "SELECT count(DISTINCT id), min(b), count(b) FROM v JOIN t ON id = n", `4|\xff|4`)
}

func TestThrottledCompactionIsListed(t *testing.T) {
	conn := nodetest.Start(t).Connect(t)
	nodetest.Query(t, conn, "ALTER SYSTEM SET compaction_rate = '64kB'")
	nodetest.Query(t, conn, `CREATE TABLE t WITH (segment_rows = 200000) AS SELECT random() AS r FROM generate_series(1, 400000);
		ALTER TABLE t SET (clustering_key = 'r')`)
	eventually(t, "a task waits", func() bool {
		return nodetest.Query(t, conn, "SELECT table_name, kind, state, parts FROM sys.tasks") == "t|compaction|waiting|1"
	})
	nodetest.Query(t, conn, "VACUUM t")
	wantRows(t, conn, "SELECT count(*) FROM sys.tasks", "0")
}

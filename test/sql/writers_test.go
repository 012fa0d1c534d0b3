package sql_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// writers is a database, reached through one or more servers in turn. Only the first can VACUUM.
type writers struct {
	*testing.T
	servers  []server
	database string
	opened   int
}

func (w *writers) connect() *pgconn.PgConn {
	w.opened++
	return w.servers[(w.opened-1)%len(w.servers)].connect(w.T, w.database)
}

// reply is the SQLSTATE of a failure, or else the last statement's first row or, without one, its tag.
func reply(conn *pgconn.PgConn, sql string) string {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if failure := new(pgconn.PgError); errors.As(err, &failure) {
		return failure.Code
	} else if err != nil {
		return err.Error()
	}
	last := results[len(results)-1]
	if len(last.Rows) == 0 {
		return last.CommandTag.String()
	}
	return fmt.Sprintf("%s", last.Rows[0])
}

func (w *writers) expect(conn *pgconn.PgConn, sql, want string) {
	w.Helper()
	if got := reply(conn, sql); got != want {
		w.Errorf("%s: got %s, want %s", sql, got, want)
	}
}

// together runs rounds of a step in several sessions at once.
func (w *writers) together(sessions, rounds int, step func(conn *pgconn.PgConn, session, round int)) {
	var group sync.WaitGroup
	for session := range sessions {
		conn := w.connect()
		group.Go(func() {
			for round := 0; round < rounds && !w.Failed(); round++ {
				step(conn, session, round)
			}
		})
	}
	group.Wait()
}

func TestWriters(t *testing.T)           { testWriters(t, startBasalt(t)) }
func TestWritersOnPostgres(t *testing.T) { testWriters(t, findPostgres(t)) }

func TestDeltasAreListed(t *testing.T) {
	w := &writers{T: t, servers: []server{startBasalt(t)}, database: "basalt"}
	conn := w.connect()
	const list = "SELECT count(*), count(file), sum(deleted_rows), sum(updated_rows), max(state) FROM sys.deltas WHERE table_name = 'listed'"
	execute(t, conn, "CREATE TABLE listed AS SELECT g AS id, md5(g::text) AS name FROM generate_series(1, 2000) AS s (g)")
	execute(t, conn, "VACUUM listed")
	execute(t, conn, "UPDATE listed SET name = md5(name) WHERE id <= 300")
	execute(t, conn, "DELETE FROM listed WHERE id = 1000")
	w.expect(conn, list, "[2 1 1 300 intact]")
	execute(t, conn, "VACUUM listed")
	w.expect(conn, "SELECT count(*) FROM sys.deltas", "[0]")
}

func TestWritersOnTwoNodes(t *testing.T) {
	c := startCluster(t, 256<<20)
	testWriters(t, c.server, c.addSQLNode("sql-2"))
}

func testWriters(t *testing.T, servers ...server) {
	for name, run := range map[string]func(*writers, *pgconn.PgConn){
		"tags": checkTags, "one row": updateOneRow, "absent keys": writeAbsentKeys, "transfers": transfer,
		"repeatable read": conflictWithSnapshot, "deadlock": deadlock, "vacuum": raceVacuum, "portals": runPortals, "moves": moveRows,
	} {
		t.Run(name, func(t *testing.T) {
			conn := servers[0].newDatabase(t)
			w := &writers{T: t, servers: servers, database: strings.Trim(reply(conn, "SELECT current_database()"), "[]")}
			execute(t, conn, "CREATE TABLE t (id int PRIMARY KEY, n int CHECK (n >= 0)); INSERT INTO t SELECT g, 100 FROM generate_series(1, 10) g")
			run(w, conn)
		})
	}
}

func checkTags(w *writers, conn *pgconn.PgConn) {
	w.expect(conn, "UPDATE t SET n = 1 FROM generate_series(1, 2) WHERE id < 4", "UPDATE 3")
	w.expect(conn, "DELETE FROM t WHERE id > 8", "DELETE 2")
	w.expect(conn, "DELETE FROM t WHERE id > 8 RETURNING id", "DELETE 0")
	w.expect(conn, "INSERT INTO t VALUES (1), (9) ON CONFLICT DO NOTHING", "INSERT 0 1")
	w.expect(conn, "INSERT INTO t VALUES (1), (4), (10) ON CONFLICT (id) DO UPDATE SET n = 2 WHERE t.n = 1", "INSERT 0 2")
	w.expect(conn, "MERGE INTO t USING generate_series(9, 12) g ON id = g WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND g = 12 THEN INSERT VALUES (g)", "MERGE 3")
	execute(w.T, conn, "EXPLAIN DELETE FROM t; EXPLAIN INSERT INTO t VALUES (20) ON CONFLICT (id) DO UPDATE SET n = 1; EXPLAIN ANALYZE DELETE FROM t WHERE id = 12")
	for rows, want := range map[string]string{"30\t1\n1\t1\n": "23505", "30\t-1\n": "23514"} {
		_, err := conn.CopyFrom(w.Context(), strings.NewReader(rows), "COPY t FROM STDIN")
		if failure := new(pgconn.PgError); !errors.As(err, &failure) || failure.Code != want {
			w.Errorf("COPY of %q: got %v, want %s", rows, err, want)
		}
	}
	w.expect(conn, "SELECT count(*) FROM t", "[8]")
}

func updateOneRow(w *writers, conn *pgconn.PgConn) {
	w.together(4, 15, func(conn *pgconn.PgConn, _, _ int) { w.expect(conn, "UPDATE t SET n = n + 1 WHERE id = 1", "UPDATE 1") })
	w.expect(conn, "SELECT n FROM t WHERE id = 1", "[160]")
}

func writeAbsentKeys(w *writers, conn *pgconn.PgConn) {
	var inserted atomic.Int64
	w.together(3, 10, func(conn *pgconn.PgConn, _, round int) {
		w.expect(conn, fmt.Sprintf("INSERT INTO t VALUES (%d, 1) ON CONFLICT (id) DO UPDATE SET n = t.n + 1", 100+round), "INSERT 0 1")
		switch got := reply(conn, fmt.Sprintf("INSERT INTO t VALUES (%d, 3)", 200+round)); got {
		case "INSERT 0 1":
			inserted.Add(1)
		case "23505":
		default:
			w.Errorf("a racing insert: %s", got)
		}
	})
	w.expect(conn, "SELECT count(*), min(n), max(n) FROM t WHERE id >= 100", "[20 3 3]")
	if inserted.Load() != 10 {
		w.Errorf("10 keys were inserted %d times", inserted.Load())
	}
}

func transfer(w *writers, conn *pgconn.PgConn) {
	w.together(4, 12, func(conn *pgconn.PgConn, session, round int) {
		w.expect(conn, "SELECT sum(n), count(*) FROM t", "[1000 10]")
		// The lower account comes first, or PostgreSQL's row locks could deadlock.
		level, low := []string{"READ COMMITTED", "REPEATABLE READ"}[session%2], 1+round%5
		for got := ""; got != "COMMIT"; {
			got = reply(conn, fmt.Sprintf("BEGIN ISOLATION LEVEL %s; UPDATE t SET n = n - 2 WHERE id = %d; UPDATE t SET n = n + 2 WHERE id = %d; COMMIT", level, low, low+5))
			if got != "COMMIT" && (got != "40001" || session%2 == 0) {
				w.Errorf("a transfer under %s: %s", level, got)
				return
			}
			execute(w.T, conn, "ROLLBACK")
		}
	})
	w.expect(conn, "SELECT sum(n), sum(n) FILTER (WHERE id > 5) FROM t", "[1000 596]")
}

func conflictWithSnapshot(w *writers, _ *pgconn.PgConn) {
	other, conn := w.connect(), w.connect()
	for _, c := range []struct{ theirs, ours, want string }{
		{"UPDATE t SET n = 1 WHERE id = 1", "UPDATE t SET n = n + 1 WHERE id = 1", "40001"},
		{"DELETE FROM t WHERE id = 2", "UPDATE t SET n = 0 WHERE id = 2", "40001"},
		{"UPDATE t SET n = 1 WHERE id = 3", "DELETE FROM t WHERE id = 3", "40001"},
		{"UPDATE t SET n = 1 WHERE id = 4", "UPDATE t SET n = 2 WHERE id = 5", "UPDATE 1"},
		{"INSERT INTO t VALUES (20, 0)", "INSERT INTO t VALUES (20, 1)", "23505"},
		{"INSERT INTO t VALUES (21, 0)", "INSERT INTO t VALUES (21, 1) ON CONFLICT DO NOTHING", "40001"},
		{"INSERT INTO t VALUES (22, 0)", "INSERT INTO t VALUES (22, 1) ON CONFLICT (id) DO UPDATE SET n = 1", "40001"},
		{"INSERT INTO t VALUES (23, 0)", "UPDATE t SET id = 23 WHERE id = 6", "23505"},
		{"INSERT INTO t VALUES (24, 0)", "INSERT INTO t VALUES (25, 1)", "INSERT 0 1"},
		{"DELETE FROM t WHERE id = 7", "INSERT INTO t VALUES (7, 7)", "INSERT 0 1"},
		{"VACUUM t", "INSERT INTO t VALUES (30, 3)", "INSERT 0 1"},
		{"VACUUM t", "UPDATE t SET n = n + 4 WHERE id = 30", "UPDATE 1"},
	} {
		execute(w.T, conn, "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t")
		execute(w.T, other, c.theirs)
		w.expect(conn, c.ours, c.want)
		execute(w.T, conn, "COMMIT")
	}
	w.expect(other, "SELECT count(*), sum(id), sum(n) FROM t", "[16 218 420]")
}

func deadlock(w *writers, conn *pgconn.PgConn) {
	execute(w.T, conn, "CREATE TABLE u AS TABLE t")
	conns, tables, answers := []*pgconn.PgConn{w.connect(), w.connect()}, []string{"t", "u"}, make([]string, 2)
	for i, conn := range conns {
		execute(w.T, conn, "BEGIN; UPDATE "+tables[i]+" SET n = n + 1")
	}
	var group sync.WaitGroup
	for i, conn := range conns {
		group.Go(func() { answers[i] = reply(conn, "UPDATE "+tables[1-i]+" SET n = n + 1; COMMIT") })
	}
	group.Wait()
	if slices.Sort(answers); !slices.Equal(answers, []string{"40P01", "COMMIT"}) {
		w.Errorf("got %v, want one deadlock and one commit", answers)
	}
	w.expect(conn, "SELECT (SELECT sum(n) FROM t), (SELECT sum(n) FROM u)", "[1010 1010]")
}

func raceVacuum(w *writers, conn *pgconn.PgConn) {
	w.together(3, 12, func(conn *pgconn.PgConn, session, round int) {
		if session == 0 {
			w.expect(conn, "VACUUM t", "VACUUM")
			return
		}
		id := 1000*session + 2*round
		w.expect(conn, fmt.Sprintf("INSERT INTO t VALUES (%d, 0), (%d, 0)", id, id+1), "INSERT 0 2")
		w.expect(conn, fmt.Sprintf("UPDATE t SET n = n + 1 WHERE id IN (%d, %d)", session, id), "UPDATE 2")
		w.expect(conn, fmt.Sprintf("DELETE FROM t WHERE id = %d", id+1), "DELETE 1")
	})
	w.expect(conn, "SELECT count(*), sum(n) FROM t", "[34 1048]")
}

// runPortals binds two changes before it runs either, and reads only one row of the second.
func runPortals(w *writers, conn *pgconn.PgConn) {
	f := conn.Frontend()
	f.Send(&pgproto3.Parse{Query: "UPDATE t SET n = n + 1 RETURNING n"})
	f.Send(&pgproto3.Bind{DestinationPortal: "a"})
	f.Send(&pgproto3.Bind{DestinationPortal: "b"})
	f.Send(&pgproto3.Execute{Portal: "a"})
	f.Send(&pgproto3.Execute{Portal: "b", MaxRows: 1})
	f.Send(&pgproto3.Sync{})
	must(w.T, f.Flush())
	for ready := false; !ready; {
		message, err := conn.ReceiveMessage(w.Context())
		must(w.T, err)
		_, ready = message.(*pgproto3.ReadyForQuery)
	}
	w.expect(conn, "SELECT sum(n) FROM t", "[1020]")
}

// moveRows changes the columns by which rows are placed.
func moveRows(w *writers, conn *pgconn.PgConn) {
	create := "CREATE TABLE m (id int PRIMARY KEY, at date, k int, s text)"
	if w.servers[0].engine == "basalt" {
		create += " WITH (timekey = 'at', time_bucket = '1 month', clustering_key = 'k')"
	}
	execute(w.T, conn, create+"; INSERT INTO m SELECT g, date '2024-01-01' + g, g, 's' || g FROM generate_series(1, 50) g")
	execute(w.T, conn, "VACUUM m")
	w.expect(conn, "UPDATE m SET at = at + 366 WHERE id <= 10", "UPDATE 10")
	w.expect(conn, "INSERT INTO m VALUES (20), (51) ON CONFLICT (id) DO UPDATE SET k = -1", "INSERT 0 2")
	execute(w.T, conn, "VACUUM m")
	w.expect(conn, "SELECT count(*), count(*) FILTER (WHERE at > '2025-01-01'), sum(k), max(s) FILTER (WHERE k < 0) FROM m", "[51 10 1254 s20]")
}

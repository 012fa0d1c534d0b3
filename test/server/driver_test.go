package server_test

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/node/nodetest"
)

// endless takes far longer than any test.
const endless = "SELECT count(*) FROM generate_series(1, 1000000000000) g WHERE g % 7 = 1"

const (
	allColumns = `(a boolean, b smallint, c integer, d bigint, e real, f double precision, g numeric, h numeric(38, 4), i text,
		j varchar(9), k char(4), l bytea, m date, n time, o timestamp, p timestamptz, q interval, r uuid)`
	allValues = `t|-32768|2147483647|-9223372036854775808|1.5|1e-300|123456789012345678901234567890123456789012.000001|-0.0100|é	"|` +
		`a,b|ab  |\x00ff|1999-12-31|23:59:59.999999|2026-01-02 03:04:05.06|2026-01-02 03:04:05+00|1 year 2 mons -3 days +04:05:06|` +
		`a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11`
)

// TestEveryTypeRoundTrips passes a row, and one of NULLs, out and in again by each way there is.
func TestEveryTypeRoundTrips(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), connect(t, urlOf(nodetest.Start(t)))
	nodetest.Query(t, conn, "CREATE TABLE source "+allColumns+"; CREATE TABLE t "+allColumns+
		"; INSERT INTO source VALUES ('"+strings.ReplaceAll(allValues, "|", "', '")+"'); INSERT INTO source DEFAULT VALUES")
	arrived := func(way string) {
		t.Helper()
		if got, want := nodetest.Query(t, conn, "SELECT * FROM t"), allValues+"\n"+strings.Repeat("|", 17); got != want {
			t.Errorf("%s: got\n%s\nwant\n%s", way, got, want)
		}
		nodetest.Query(t, conn, "TRUNCATE t")
	}
	insert := "INSERT INTO t VALUES ($1"
	for i := 2; i <= 18; i++ {
		insert += fmt.Sprint(", $", i)
	}
	insert += ")"

	var decoded [][]any
	for rows := must(conn.Query(ctx, "SELECT * FROM source")); rows.Next(); {
		decoded = append(decoded, must(rows.Values()))
	}
	batch := new(pgx.Batch)
	for _, row := range decoded {
		batch.Queue(insert, row...)
	}
	check(t, conn.SendBatch(ctx, batch).Close())
	arrived("Go values")
	must(conn.CopyFrom(ctx, pgx.Identifier{"t"}, strings.Split("abcdefghijklmnopqr", ""), pgx.CopyFromRows(decoded)))
	arrived("CopyFrom")

	for _, format := range [][]int16{{pgx.TextFormatCode}, {pgx.BinaryFormatCode}} {
		for _, row := range conn.PgConn().ExecParams(ctx, "SELECT * FROM source", nil, nil, nil, format).Read().Rows {
			check(t, conn.PgConn().ExecParams(ctx, insert, row, nil, format, nil).Read().Err)
		}
		arrived(fmt.Sprint("parameters in format ", format))
	}
	for _, format := range []string{"text", "csv", "binary"} {
		var data bytes.Buffer
		must(conn.PgConn().CopyTo(ctx, &data, "COPY source TO STDOUT (FORMAT "+format+")"))
		must(conn.PgConn().CopyFrom(ctx, &data, "COPY t FROM STDIN (FORMAT "+format+")"))
		arrived("COPY in " + format)
		file := "'" + t.TempDir() + "/rows' (FORMAT " + format + ")"
		nodetest.Query(t, conn, "COPY source TO "+file+"; COPY t FROM "+file)
		arrived("a file in " + format)
	}
}

func TestPositionsThatPostgresOmits(t *testing.T) {
	t.Parallel()
	conn := nodetest.Start(t).Connect(t)
	for sql, code := range map[string]string{"COPY    nowhere FROM STDIN": "42P01", "SELECT '\xff'": "22021"} {
		if e := wantCode(t, run(t, conn, sql), code); e.Position != 9 {
			t.Errorf("%q: the error is at %d", sql, e.Position)
		}
	}
}

func hijack(t *testing.T, url string) *pgconn.HijackedConn {
	wire := must(must(pgconn.Connect(t.Context(), url)).Hijack())
	t.Cleanup(func() { _ = wire.Conn.Close() })
	check(t, wire.Conn.SetDeadline(time.Now().Add(patience)))
	return wire
}

func TestLargePortalComesInOrder(t *testing.T) {
	t.Parallel()
	const rows, limit = 300_000, 7001
	n := nodetest.Start(t)
	nodetest.Query(t, n.Connect(t), fmt.Sprintf("CREATE TABLE t AS SELECT g, 'row ' || g FROM generate_series(1, %d) g", rows))
	frontend := hijack(t, urlOf(n)).Frontend
	frontend.Send(messageOf(`Parse "" "SELECT * FROM t"`))
	frontend.Send(messageOf(`Bind p "" "" ""`))
	fetch := func() {
		frontend.Send(&pgproto3.Execute{Portal: "p", MaxRows: limit})
		frontend.Send(&pgproto3.Flush{})
		check(t, frontend.Flush())
	}
	fetch()
	for seen := 0; ; {
		switch reply := must(frontend.Receive()).(type) {
		case *pgproto3.DataRow:
			if seen++; string(reply.Values[1]) != fmt.Sprint("row ", seen) {
				t.Fatalf("row %d is %q", seen, reply.Values)
			}
		case *pgproto3.PortalSuspended:
			if seen%limit != 0 {
				t.Fatalf("suspended after %d rows", seen)
			}
			if seen == limit { // The portal's snapshot outlives the table and its files.
				other := n.Connect(t)
				nodetest.Query(t, other, "DROP TABLE t")
				nodetest.Query(t, other, "VACUUM")
			}
			fetch()
		case *pgproto3.CommandComplete:
			if seen != rows {
				t.Fatalf("got %d rows", seen)
			}
			return
		case *pgproto3.ErrorResponse:
			t.Fatal(reply.Message)
		}
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	ctx, conn := t.Context(), connect(t, urlOf(nodetest.Start(t)))
	nodetest.Query(t, conn, "CREATE TABLE t (a bigint)")
	for name, statement := range map[string]func() error{
		"query": func() error { return run(t, conn, endless) },
		"insert": func() error {
			return run(t, conn, "INSERT INTO t SELECT generate_series FROM generate_series(1, 1000000000000)")
		},
		"export": func() error {
			_, err := conn.PgConn().CopyTo(ctx, io.Discard, "COPY (SELECT * FROM generate_series(1, 1000000000000)) TO STDOUT")
			return err
		},
	} {
		t.Log(name)
		done := make(chan error, 1)
		go func() { done <- statement() }()
		// A request that comes before its statement does nothing.
		eventually(t, "the cancellation", func() bool { return len(done) > 0 || conn.PgConn().CancelRequest(ctx) != nil })
		_ = wantCode(t, <-done, "57014")
		wantRows(t, conn, "SELECT count(*) FROM t", "0")
	}
}

func TestCancelNeedsTheKey(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	wire := hijack(t, urlOf(n))
	cancel := func(key []byte) {
		socket, frontend := dial(t, n.Addr())
		frontend.Send(&pgproto3.CancelRequest{ProcessID: wire.PID, SecretKey: key})
		check(t, frontend.Flush())
		must(io.ReadAll(socket))
	}
	nodetest.Query(t, n.Connect(t), "CREATE TABLE t (a int)")
	for _, c := range []struct{ key, want string }{{"nope", "COPY 0"}, {string(wire.SecretKey), "ERROR 57014"}} {
		wire.Frontend.Send(messageOf("COPY t FROM STDIN"))
		check(t, wire.Frontend.Flush())
		must(wire.Frontend.Receive())
		if cancel([]byte(c.key)); c.want == "COPY 0" {
			wire.Frontend.Send(&pgproto3.CopyDone{})
			check(t, wire.Frontend.Flush())
		}
		if got := spell(must(wire.Frontend.Receive())); got != c.want {
			t.Fatalf("got %s, want %s", got, c.want)
		}
		must(wire.Frontend.Receive())
	}
}

func TestVanishedClientIsStopped(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	admin := n.Connect(t)
	nodetest.Query(t, admin, "CREATE DATABASE other")
	wire := hijack(t, urlOf(n)+"?dbname=other")
	wire.Frontend.Send(messageOf(endless))
	check(t, wire.Frontend.Flush())
	check(t, wire.Conn.Close())
	eventually(t, "the session to end", func() bool { return run(t, admin, "DROP DATABASE other") == nil })
}

func TestIsolation(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	writer, committed, repeatable := n.Connect(t), n.Connect(t), n.Connect(t)
	const count = "SELECT count(*) FROM t"
	nodetest.Query(t, writer, "CREATE TABLE t (a int)")
	nodetest.Query(t, writer, "BEGIN; INSERT INTO t VALUES (1); CREATE TABLE u (a int)")
	wantRows(t, committed, "BEGIN; "+count, "0")
	wantRows(t, repeatable, "BEGIN ISOLATION LEVEL REPEATABLE READ; "+count, "0")
	wantRows(t, committed, "SELECT table_name FROM sys.tables", "t")
	nodetest.Query(t, writer, "COMMIT")
	wantRows(t, committed, count, "1")
	wantRows(t, repeatable, count, "0")

	// Rows for a table that another session drops are not acknowledged.
	nodetest.Query(t, committed, "INSERT INTO u VALUES (1)")
	nodetest.Query(t, writer, "DROP TABLE u")
	if err := run(t, committed, "COMMIT"); err == nil || committed.PgConn().TxStatus() != 'I' {
		t.Errorf("COMMIT gave %v", err)
	}
}

func TestPsql(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("psql"); err != nil {
		t.Skip("psql is not on PATH")
	}
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	file := writeFile(t, "in.csv", "a,b\n1,\"x,y\"\n2,\n")
	got := finish(exec.CommandContext(ctx, "psql", "-XAt", urlOf(nodetest.Start(t))), `
CREATE TABLE t (a int, b text);
\copy t FROM '`+file+`' CSV HEADER
COPY t FROM STDIN;
3	z
\.
SELECT * FROM t ORDER BY a DESC;
\copy (SELECT b FROM t WHERE a = 1) TO STDOUT CSV
SELECT nothing FROM t;
`)
	if want := "CREATE TABLE\nCOPY 2\nCOPY 1\n3|z\n2|\n1|x,y\n\"x,y\"\n"; got.out != want {
		t.Errorf("got %q, want %q", got.out, want)
	}
	wantText(t, got.err, "LINE 1: SELECT nothing FROM t;\n               ^")
}

package server_test

import (
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/node/nodetest"
)

func numbered(n int, format, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = fmt.Sprintf(format, i, i+1)
	}
	return strings.Join(parts, separator)
}

// TestHugeStatements wants an answer, or else an error that is not a bug's, for each size.
func TestHugeStatements(t *testing.T) {
	t.Parallel()
	conn := connect(t, urlAt(serve(t, t.TempDir(), "secret").addr, "secret"))
	nodetest.Query(t, conn, "CREATE TABLE t AS SELECT 1 AS a")
	nest := func(start, open, middle, end string) func(int) string {
		return func(n int) string { return start + strings.Repeat(open, n) + middle + strings.Repeat(end, n) }
	}
	for name, statement := range map[string]func(n int) string{
		"parentheses":  nest("SELECT ", "(", "1", ")"),
		"calls":        nest("SELECT ", "abs(", "1", ")"),
		"subqueries":   nest("SELECT ", "(SELECT ", "1", ")"),
		"tables":       nest("TABLE t UNION ALL ", "SELECT * FROM (", "TABLE t", ") t"),
		"cases":        nest("SELECT ", "CASE WHEN random() < 2 THEN ", "1", " END"),
		"negations":    nest("SELECT ", "NOT ", "a = 1 FROM t", ""),
		"sums":         nest("SELECT ", "a + ", "a FROM t", ""),
		"casts":        nest("SELECT a", "::text::int", " FROM t", ""),
		"alternatives": nest("SELECT a FROM t WHERE ", "a = 2 OR ", "false", ""),
		"unions":       nest("", "SELECT 1 UNION ", "SELECT 1", ""),
		"columns":      nest("SELECT ", "a, ", "a FROM t", ""),
		"comments":     nest("SELECT 1 ", "/*", "", "*/"),
		"joins": func(n int) string {
			return "SELECT 1 FROM t t0 " + numbered(n, "JOIN t t%[2]d ON t%[1]d.a = t%[2]d.a", " ")
		},
		"doubling": func(n int) string {
			return "WITH c0 AS (TABLE t), " + numbered(n, "c%[2]d AS (SELECT x.a FROM c%[1]d x, c%[1]d y)", ", ") + fmt.Sprint(" TABLE c", n)
		},
		"growing expressions": func(n int) string {
			return "WITH c0 AS (TABLE t), " + numbered(n, "c%[2]d AS (SELECT a * a AS a FROM c%[1]d)", ", ") + fmt.Sprint(" TABLE c", n, " LIMIT 1")
		},
		"parameter": func(n int) string { return fmt.Sprint("SELECT $", n*10_000) },
		"string":    func(n int) string { return fmt.Sprintf("SELECT length(repeat(repeat('x', %d), %[1]d))", n) },
	} {
		for _, n := range []int{60, 900, 30_000} {
			err := conn.PgConn().ExecParams(t.Context(), statement(n), nil, nil, nil, nil).Read().Err
			if e, ok := errors.AsType[*pgconn.PgError](err); err != nil && (!ok || e.Code == "XX000") {
				t.Errorf("%s of %d: %.200v", name, n, err)
			}
		}
	}
	nodetest.Query(t, conn, "CREATE VIEW v0 AS TABLE t")
	_ = wantCode(t, run(t, conn, numbered(60, "CREATE VIEW v%[2]d AS TABLE v%[1]d UNION ALL TABLE v%[1]d", ";")), "54001")
	wantRows(t, conn, "SELECT a FROM t", "1")
}

func TestBadLengths(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	for message, code := range map[string]string{
		"Q\x7f\xff\xff\xff": "54000", "B\x7f\xff\xff\xff": "54000", "Q\xff\xff\xff\xff": "08P01", "S\x00\x00\x00\x03": "08P01", "?\x00\x00\x00\x04": "08P01",
	} {
		wire := hijack(t, urlOf(n))
		must(io.WriteString(wire.Conn, message))
		wantFatal(t, wire.Frontend, code)
	}
}

func seedMessages() (seeds [][]byte) {
	for _, script := range []string{
		"SELECT 1, 'a'; SHOW timezone",
		"Parse s \"SELECT $1::int, $2::numeric\" 23 0\nDescribe S s\nBind p s 10 01 \"\\x00\\x00\\x00\\x01\" 1.5\nDescribe P p\nExecute p 1\nFlush\nClose P p\nSync",
		"BEGIN\nCOPY t FROM STDIN\nCopyData \"1\\ta\\n\"\nCopyDone\nCOPY t TO STDOUT BINARY\nCOPY t FROM STDIN BINARY\nCopyData \"PGCOPY\\n\\xff\\r\\n\\x00\"\nCopyFail no",
	} {
		var seed []byte
		for line := range strings.SplitSeq(script, "\n") {
			seed = must(messageOf(line).Encode(seed))
		}
		seeds = append(seeds, seed)
	}
	return seeds
}

// FuzzMessages sends any bytes, after a login or in place of one. The replies must be well formed,
// and none an internal error.
func FuzzMessages(f *testing.F) {
	n := nodetest.Start(f)
	nodetest.Query(f, n.Connect(f), "CREATE TABLE t (a int, b text)")
	startup := must((&pgproto3.StartupMessage{
		ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "basalt", "statement_timeout": "1s"},
	}).Encode(nil))
	random := rand.New(rand.NewPCG(1, 2))
	login := must((&pgproto3.SASLInitialResponse{AuthMechanism: "SCRAM-SHA-256", Data: []byte("n,,n=,r=abc")}).Encode(slices.Clone(startup)))
	login = must((&pgproto3.SASLResponse{Data: []byte("c=biws,r=abc,p=AAAA")}).Encode(login))
	for i, seed := range append([][]byte{login}, seedMessages()...) {
		f.Add(seed, i > 0)
		for range 100 {
			changed := slices.Clone(seed)
			changed[random.IntN(len(seed))] = []byte{0, 1, 0x7f, 0xff, byte(random.Uint32())}[random.IntN(5)]
			f.Add(changed, i > 0)
		}
	}
	f.Fuzz(func(t *testing.T, messages []byte, loggedIn bool) {
		var socket net.Conn
		if loggedIn {
			socket, messages = must(n.Dial()), slices.Concat(startup, messages)
		} else {
			socket = must(net.Dial("tcp", n.Addr()))
		}
		defer func() { _ = socket.Close() }()
		check(t, socket.SetDeadline(time.Now().Add(patience)))
		go func() {
			_, _ = socket.Write(messages)
			_ = socket.(interface{ CloseWrite() error }).CloseWrite()
		}()
		for frontend := pgproto3.NewFrontend(socket, io.Discard); ; {
			reply, err := frontend.Receive()
			if failure, ok := errors.AsType[*net.OpError](err); errors.Is(err, io.ErrUnexpectedEOF) || ok && !failure.Timeout() {
				return
			} else if err != nil && !loggedIn { // The refusal of TLS is a lone byte.
				return
			}
			check(t, err)
			if e, ok := reply.(*pgproto3.ErrorResponse); ok && e.Code == "XX000" {
				t.Fatal(e.Message)
			}
		}
	})
}

package server_test

import (
	"io"
	"net"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/node"
	"github.com/basalt/basalt/internal/node/nodetest"
)

func dial(t *testing.T, addr string) (net.Conn, *pgproto3.Frontend) {
	socket := must(net.Dial("tcp", addr))
	t.Cleanup(func() { _ = socket.Close() })
	check(t, socket.SetDeadline(time.Now().Add(patience)))
	return socket, pgproto3.NewFrontend(socket, socket)
}

func wantFatal(t *testing.T, frontend *pgproto3.Frontend, code string) {
	t.Helper()
	reply, err := frontend.Receive()
	check(t, err)
	if got := spell(reply); got != "FATAL "+code {
		t.Fatalf("got %s, want FATAL %s", got, code)
	}
	if reply, err := frontend.Receive(); err == nil {
		t.Fatalf("the connection went on with %s", spell(reply))
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	for query, code := range map[string]string{
		"password=wrong":             "28P01",
		"user=nobody":                "28P01",
		"dbname=nowhere":             "3D000",
		"dbname=nowhere&password=no": "28P01",
		"nothing=1":                  "42704",
		"client_encoding=LATIN1":     "0A000",
		"replication=database":       "0A000",
		"options=-x":                 "42601",
	} {
		_, err := pgconn.Connect(t.Context(), urlOf(n)+"?"+query)
		_ = wantCode(t, err, code)
	}
	conn := connect(t, urlOf(n)+`?max_protocol_version=3.2&application_name=mine&options=-c%20timezone%3DAsia/Tokyo%20--search-path%3Da,%5C%20b`)
	wantRows(t, conn, "SELECT current_setting('application_name'), current_setting('TimeZone'), current_setting('search_path'), current_user",
		"mine|Asia/Tokyo|a, b|basalt")
	if key := conn.PgConn().SecretKey(); len(key) != 32 {
		t.Errorf("protocol 3.2 got a cancel key of %d bytes", len(key))
	}
}

func TestNothingRunsBeforeLogin(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	_, frontend := dial(t, n.Addr())
	frontend.Send(&pgproto3.StartupMessage{ProtocolVersion: pgproto3.ProtocolVersion30, Parameters: map[string]string{"user": "basalt"}})
	frontend.Send(&pgproto3.Query{String: "CREATE TABLE t (a int)"})
	check(t, frontend.Flush())
	if offer, ok := must(frontend.Receive()).(*pgproto3.AuthenticationSASL); !ok || offer.AuthMechanisms[0] != "SCRAM-SHA-256" {
		t.Fatal("the server did not ask for SCRAM-SHA-256")
	}
	wantFatal(t, frontend, "08P01")
	wantRows(t, n.Connect(t), "SELECT count(*) FROM sys.tables", "0")

	for packet, code := range map[string]string{
		"GET / HTTP/1.1\r\n\r\n":                         "54000",
		"\xff\xff\xff\xff":                               "08P01",
		"\x00\x00\x00\x04":                               "08P01",
		"\x00\x00\x00\x08\x00\x02\x00\x00":               "0A000",
		"\x00\x00\x00\x09\x00\x03\x00\x00x":              "08P01",
		"\x00\x00\x00\x0d\x00\x03\x00\x00a\x00b\x00\x00": "28000",
	} {
		socket, frontend := dial(t, n.Addr())
		must(io.WriteString(socket, packet))
		wantFatal(t, frontend, code)
	}
}

func TestSilentConnectionsTimeOut(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, func(c *node.Config) { c.Limits.LoginTimeout = 50 * time.Millisecond })
	_, frontend := dial(t, n.Addr())
	wantFatal(t, frontend, "08006")
}

func TestConnectionLimits(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t, func(c *node.Config) {
		c.Limits.MaxSessions, c.Limits.MaxLogins, c.Limits.LoginTimeout = 2, 4, time.Hour
	})
	first := connect(t, urlOf(n))
	_, oldest := dial(t, n.Addr())
	for range 20 {
		dial(t, n.Addr())
	}
	wantFatal(t, oldest, "53300")
	second := connect(t, urlOf(n))
	wantRows(t, first, "SELECT 1", "1")

	_, err := pgx.Connect(t.Context(), urlOf(n))
	_ = wantCode(t, err, "53300")
	check(t, second.Close(t.Context()))
	eventually(t, "the place to be free", func() bool {
		_, err := pgx.Connect(t.Context(), urlOf(n))
		return err == nil
	})
}

func TestDatabases(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	admin := n.Connect(t)
	nodetest.Query(t, admin, "CREATE DATABASE other")
	_ = wantCode(t, run(t, admin, "CREATE DATABASE other"), "42P04")
	other := connect(t, urlOf(n)+"?dbname=other")
	wantRows(t, other, "CREATE TABLE t AS SELECT current_database(); SELECT * FROM other.public.t", "other")
	_ = wantCode(t, run(t, admin, "SELECT * FROM t"), "42P01")
	wantRows(t, admin, "SELECT count(*) FROM sys.pages", "0")
	_ = wantCode(t, run(t, other, "DROP DATABASE other"), "55006")
	check(t, other.Close(t.Context()))
	nodetest.Query(t, admin, "DROP DATABASE other")
	wantRows(t, admin, "SELECT * FROM sys.databases", "basalt")
}

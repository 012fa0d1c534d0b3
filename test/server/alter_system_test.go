package server_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/node"
	"github.com/basalt/basalt/internal/node/nodetest"
)

func TestAlterSystemYieldsToASessionsOwnValue(t *testing.T) {
	n := nodetest.Start(t)
	admin, plain, set, inBlock := n.Connect(t), n.Connect(t), n.Connect(t), n.Connect(t)
	login := n.Connect(t, func(c *pgx.ConnConfig) { c.RuntimeParams["timezone"] = "Europe/Oslo" })
	nodetest.Query(t, set, "SET timezone = 'UTC'")
	nodetest.Query(t, inBlock, "BEGIN")
	nodetest.Query(t, admin, "ALTER SYSTEM SET TimeZone TO 'Asia/Tokyo'")

	const hour = "SELECT extract(hour FROM timestamptz '2020-01-01 00:00Z')::int"
	for conn, want := range map[*pgx.Conn]string{admin: "9", plain: "9", n.Connect(t): "9", set: "0", inBlock: "0", login: "1"} {
		wantRows(t, conn, hour, want)
	}
	wantText(t, plain.PgConn().ParameterStatus("TimeZone"), "Asia/Tokyo")
	nodetest.Query(t, inBlock, "COMMIT")
	wantRows(t, inBlock, hour, "9")
	wantRows(t, set, "RESET timezone; "+hour, "9")
	wantRows(t, login, "RESET timezone; "+hour, "1")
	nodetest.Query(t, admin, "ALTER SYSTEM RESET timezone")
	wantRows(t, set, hour, "0")
}

func TestAlterSystemIsCheckedAndKept(t *testing.T) {
	n := nodetest.Start(t)
	conn := n.Connect(t)
	for sql, code := range map[string]string{
		"ALTER SYSTEM SET nonsense = 1":               "42704",
		"ALTER SYSTEM SET threads = 'many'":           "22023",
		"ALTER SYSTEM SET server_version = '1'":       "55P02",
		"ALTER SYSTEM SET transaction_read_only = on": "55P02",
		"SELECT 1; ALTER SYSTEM SET threads = 1":      "25001",
	} {
		_ = wantCode(t, run(t, conn, sql), code)
	}
	nodetest.Query(t, conn, "ALTER SYSTEM SET default_transaction_read_only = on")
	_ = wantCode(t, run(t, conn, "CREATE TABLE t (n int)"), "25006")
	check(t, n.Close())

	conn = nodetest.Start(t, func(c *node.Config) { c.Dir = n.Dir }).Connect(t)
	_ = wantCode(t, run(t, conn, "CREATE TABLE t (n int)"), "25006")
	nodetest.Query(t, conn, "ALTER SYSTEM RESET ALL")
	nodetest.Query(t, conn, "CREATE TABLE t (n int)")
}

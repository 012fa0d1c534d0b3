package cluster_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/test/cluster/clustertest"
)

func TestSQLNodesShareOneCatalog(t *testing.T) {
	t.Parallel()
	c := clustertest.Play(t, "--foundation", "2", "--sql", "2")
	sessions := []*pgx.Conn{c.Connect("sql-1"), c.Connect("sql-2")}
	exec := func(node int, sql string) {
		t.Helper()
		_, err := sessions[node].Exec(t.Context(), sql)
		clustertest.Check(t, err)
	}
	wantRows := func(node, want int) {
		t.Helper()
		var got int
		clustertest.Check(t, sessions[node].QueryRow(t.Context(), "SELECT count(n) FROM t").Scan(&got))
		if got != want {
			t.Fatalf("sql-%d sees %d rows, want %d", node+1, got, want)
		}
	}
	exec(0, "CREATE TABLE t (n integer)")
	for i := range 40 {
		exec((i+1)%2, fmt.Sprintf("INSERT INTO t VALUES (%d)", i))
		wantRows(i%2, i+1)
	}

	// A truncation that is open on one node outlasts the other's insert and VACUUM.
	exec(0, "BEGIN; TRUNCATE t")
	exec(1, "INSERT INTO t VALUES (-1)")
	exec(1, "VACUUM t")
	exec(0, "COMMIT")
	wantRows(1, 1)

	exec(0, "CREATE DATABASE other")
	config := sessions[1].Config()
	config.Database = "other"
	visitor, err := pgx.ConnectConfig(t.Context(), config)
	clustertest.Check(t, err)
	if _, err := sessions[0].Exec(t.Context(), "DROP DATABASE other"); err == nil || !strings.Contains(err.Error(), "being accessed") {
		t.Errorf("dropping a database that is in use on another node: got %v", err)
	}
	clustertest.Check(t, visitor.Close(t.Context()))
	exec(0, "DROP DATABASE other")
}

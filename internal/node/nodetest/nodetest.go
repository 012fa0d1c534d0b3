// Package nodetest starts nodes for tests.
package nodetest

import (
	"context"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/node"
)

// Password is the superuser's.
const Password = "test password"

// Node is a node that stops when its test ends.
type Node struct {
	*node.Node
	Dir string
}

// Start runs a node in a temporary folder, on a free port of loopback.
func Start(t testing.TB, adjust ...func(*node.Config)) *Node {
	t.Helper()
	config := node.Config{Password: Password}
	config.Dir, config.Listen, config.MemoryBytes = t.TempDir(), "127.0.0.1:0", 512<<20
	for _, change := range adjust {
		change(&config)
	}
	n, err := node.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := n.Close(); err != nil {
			t.Error(err)
		}
	})
	return &Node{Node: n, Dir: config.Dir}
}

// Connect opens a session of the superuser, in process, which ends with the test.
func (n *Node) Connect(t testing.TB, adjust ...func(*pgx.ConnConfig)) *pgx.Conn {
	t.Helper()
	config, err := n.LocalConfig()
	if err != nil {
		t.Fatal(err)
	}
	for _, change := range adjust {
		change(config)
	}
	conn, err := pgx.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

// Query runs statements that must succeed, and returns the rows of the last as psql -At prints
// them: a row to a line, with | between values and nothing for NULL.
func Query(t testing.TB, conn *pgx.Conn, sql string) string {
	t.Helper()
	rows, err := TryQuery(t.Context(), conn, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return rows
}

// TryQuery is Query for statements that may fail.
func TryQuery(ctx context.Context, conn *pgx.Conn, sql string) (string, error) {
	results, err := conn.PgConn().Exec(ctx, sql).ReadAll()
	if err != nil {
		return "", err
	}
	var lines []string
	if len(results) > 0 {
		for _, row := range results[len(results)-1].Rows {
			values := make([]string, len(row))
			for i, value := range row {
				values[i] = string(value)
			}
			lines = append(lines, strings.Join(values, "|"))
		}
	}
	return strings.Join(lines, "\n"), nil
}

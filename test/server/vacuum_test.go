package server_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/node/nodetest"
)

func TestVacuumWarnsOfALockedTable(t *testing.T) {
	n := nodetest.Start(t)
	var notices string
	writer, admin := n.Connect(t), n.Connect(t, func(c *pgx.ConnConfig) {
		c.OnNotice = func(_ *pgconn.PgConn, notice *pgconn.Notice) {
			notices += notice.Severity + " " + notice.Code + " " + notice.Message
		}
	})
	nodetest.Query(t, writer, "CREATE TABLE busy (n int); INSERT INTO busy VALUES (1), (2)")
	nodetest.Query(t, writer, "BEGIN; UPDATE busy SET n = 3 WHERE n = 1")
	nodetest.Query(t, admin, "VACUUM busy")
	wantText(t, notices, "WARNING 55P03", `"busy"`)

	notices = ""
	nodetest.Query(t, writer, "COMMIT")
	nodetest.Query(t, admin, "VACUUM busy")
	wantRows(t, admin, "SELECT sum(n), (SELECT count(*) FROM sys.pages) FROM busy", "5|0")
	if notices != "" {
		t.Errorf("got %q after the lock was released", notices)
	}
}

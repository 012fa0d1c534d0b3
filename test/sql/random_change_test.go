package sql_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// randomChange is a statement on the tables of compareChanges, whose effect does not depend on the order of rows.
func randomChange(r *rand.Rand) string {
	pick := func(choices ...string) string { return choices[r.IntN(len(choices))] }
	where := func() string {
		return pick(fmt.Sprintf("t.id %% %d = 1", 2+r.IntN(20)), fmt.Sprint("t.k = ", r.IntN(9)), "t.k IS NULL", "t.s > 'n'",
			fmt.Sprint("t.id = ", r.IntN(300)), "t.id IN (SELECT k * 7 FROM t)", "t.n > (SELECT avg(n) FROM t u WHERE u.k = t.k)")
	}
	set := func() string {
		return pick("k = t.k + 1", "k = NULL, s = 'm' || t.id", "n = t.n * 3 + 0.005", "s = NULL, n = -t.id", "k = t.id % 9, n = DEFAULT",
			"(k, s) = (SELECT count(*) % 9, max(s) FROM t u WHERE u.id < t.id % 10)", "s = left(t.s || 'z', 5)")
	}
	source := fmt.Sprintf("(SELECT g FROM generate_series(%d, 300, %d) g) src", r.IntN(300), 1+r.IntN(30))
	const row, returning = "g, nullif(g % 9, 4), g / 7.0, 'n' || g", " RETURNING old.*, new.*"
	switch r.IntN(17) {
	case 0:
		return "DELETE FROM t WHERE " + where() + returning
	case 1:
		return "DELETE FROM t USING " + source + " WHERE t.id = g / 2 AND " + where() + returning
	case 2:
		return "UPDATE t SET " + set() + " WHERE " + where() + returning
	case 3:
		return "UPDATE t SET " + set() + " FROM " + source + " WHERE t.id = g / 3 AND " + where() + returning
	case 4:
		return "INSERT INTO t SELECT " + row + " FROM " + source + pick("", " ON CONFLICT DO NOTHING") + returning
	case 5, 6:
		return "INSERT INTO t SELECT " + row + " FROM " + source + " ON CONFLICT (id) DO UPDATE SET " + set() + pick("", " WHERE "+where()) + returning
	case 7, 8:
		return "MERGE INTO t USING " + source + " ON t.id = g WHEN MATCHED AND " + where() + " THEN DELETE WHEN MATCHED THEN UPDATE SET " + set() +
			pick("", " WHEN NOT MATCHED THEN INSERT VALUES ("+row+")") + pick("", " WHEN NOT MATCHED BY SOURCE AND "+where()+" THEN UPDATE SET "+set()) + returning
	case 9:
		return "SELECT count(*), count(k), min(id), max(k), sum(n), max(s) FROM t"
	case 10, 11:
		// Deltas must follow a column that comes, changes and goes.
		return pick("ALTER TABLE t ADD COLUMN IF NOT EXISTS x "+pick("int", "int DEFAULT 7", "text DEFAULT '8'", "numeric(9,1) DEFAULT 2", "jsonb DEFAULT '3'"),
			"ALTER TABLE t ADD COLUMN IF NOT EXISTS x int[]", "ALTER TABLE t DROP COLUMN IF EXISTS x", "ALTER TABLE t ALTER k TYPE "+pick("int", "bigint"),
			"ALTER TABLE t ALTER s TYPE "+pick("text", "varchar(20)"), "CREATE INDEX IF NOT EXISTS i ON t ("+pick("k", "s")+")", "DROP INDEX IF EXISTS i")
	case 12, 13:
		return "UPDATE t SET x = " + pick("NULL", "DEFAULT", "'1'", "'25'", "'{4,5}'") + " WHERE " + where() + returning
	case 14:
		return "SELECT count(*), count(x) FROM t WHERE " + where()
	}
	return pick("BEGIN", "BEGIN", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT a", "SAVEPOINT a", "ROLLBACK TO a", "VACUUM t", "VACUUM t")
}

// compareChanges makes the same random changes through two servers.
func compareChanges(t *testing.T, tested, judge server) {
	conns := []*pgconn.PgConn{tested.newDatabase(t), judge.newDatabase(t)}
	for i, conn := range conns {
		create := "CREATE TABLE t (id int PRIMARY KEY, k int, n numeric(12,2) DEFAULT 1 CHECK (n < 5000), s text)"
		if i == 0 && *seed%2 == 0 {
			create += " WITH (clustering_key = 'k')"
		}
		execute(t, conn, create)
	}
	r := rand.New(rand.NewPCG(*seed, 0))
	for range *queries / 2 {
		change := randomChange(r)
		if strings.Count(change, "SET (k, s)") > 1 {
			continue // In such a MERGE, PostgreSQL 18 can give rows with equal inputs different values.
		}
		if conns[0].TxStatus() == 'E' {
			change = []string{"ROLLBACK", "ROLLBACK TO a"}[r.IntN(2)]
		}
		for _, sql := range []string{change, "TABLE t"} {
			var results [2][]string
			for i, conn := range conns {
				o := mustRun(t, conn, &record{sql: sql})
				if o.err != nil {
					results[i] = []string{o.err.Code}
					continue
				}
				for _, row := range o.rows {
					results[i] = append(results[i], fmt.Sprintf("%q", row))
				}
				slices.Sort(results[i])
			}
			if !slices.Equal(results[0], results[1]) {
				t.Fatalf("after %s\n%s gives\n%s, want\n%s", change, sql, results[0], results[1])
			}
		}
	}
}

func TestRandomChanges(t *testing.T) { compareChanges(t, startBasalt(t), findPostgres(t)) }

func TestRandomChangesOnCluster(t *testing.T) {
	compareChanges(t, startCluster(t, 256<<20).server, startBasalt(t))
}

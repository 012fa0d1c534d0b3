package sql_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/memory"
)

// shop is large enough for coded groups. Both tables are sorted by the order's ID, whose runs in
// items cross from slab to slab.
const shop = `
CREATE TABLE orders AS SELECT g::bigint * 3 AS id, nullif(g::bigint * 7919 % 50021, 17) AS buyer, (g % 7)::smallint AS kind,
	md5((g % 30011)::text) AS note, (g::bigint * 104729 % 100003 / 100.0)::numeric(10, 2) AS total FROM generate_series(1, 100000) g;
CREATE TABLE items AS SELECT g::bigint / 5 * 3 + 30000 AS order_id, g::bigint * 15485863 % 1000003 AS product, g % 11 AS count,
	(g % 1024 / 8.0)::float8 AS weight, md5((g % 1009)::text) AS label FROM generate_series(1, 600000) g;
CREATE TABLE kinds AS SELECT g::smallint AS kind, 'kind ' || g AS name FROM generate_series(1, 9) g`

// shopQueries has each query after a part of the plan that it must have on a cluster.
var shopQueries = [][2]string{
	{"Gather", `SELECT order_id, product FROM items WHERE product % 100 = 0`},
	{"Gather", `SELECT count, count(*), sum(product), round(stddev(weight)::numeric, 6), min(label) FROM items GROUP BY 1 ORDER BY 1`},
	{"Top 5", `SELECT * FROM items ORDER BY product DESC, order_id LIMIT 5`},
	{"Limit", `SELECT count(*) FROM (SELECT * FROM items WHERE count = 3 LIMIT 1000 OFFSET 7) s`},
	{"ranges of items", `SELECT count(*), sum(n * n), max(w) FROM (SELECT count(*) n, sum(weight) w FROM items GROUP BY order_id) s`},
	{"ranges of items", `SELECT kind, count(*), sum(product) FROM orders JOIN items ON id = order_id WHERE kind <> 2 GROUP BY 1 ORDER BY 1`},
	{"ranges of items", `SELECT count(*), sum(id) FROM orders WHERE kind < 5 AND NOT EXISTS (SELECT FROM items WHERE order_id = id AND count > 8)`},
	{"ranges of items", `SELECT id, sum(product) p FROM orders JOIN items ON id = order_id GROUP BY id HAVING count(*) <> 5 ORDER BY p`},
	{"ranges of", `SELECT count(*), count(id), count(order_id) FROM orders FULL JOIN items ON id = order_id`},
	{"by hash", `SELECT count(*), count(product), sum(total) FROM orders LEFT JOIN items ON product = buyer WHERE kind = 1`},
	{"by hash", `SELECT count(*) FROM orders WHERE kind = 1 AND note IN (SELECT label FROM items)`},
	{"by hash", `SELECT count, count(DISTINCT label), sum(weight) FROM items GROUP BY 1 ORDER BY 1`},
	{"by hash", `SELECT count(DISTINCT buyer), avg(total) FROM orders`},
	{"by hash", `SELECT kind, count(DISTINCT buyer), count(DISTINCT note) FROM orders GROUP BY 1 ORDER BY 1`},
	{"by hash", `SELECT DISTINCT ON (buyer) buyer, id FROM orders ORDER BY buyer, total, id LIMIT 20`},
	{"Broadcast", `SELECT count(*) FROM items WHERE product NOT IN (SELECT buyer FROM orders WHERE buyer > 1000)`},
	{"Broadcast", `SELECT name, count(*) FROM orders JOIN kinds USING (kind) GROUP BY 1 ORDER BY 1`},
	{"SQL node to all", `SELECT count(*) FROM items JOIN generate_series(1, 5000) g ON g = product`},
	{"SQL node", `SELECT count(*), count(product) FROM generate_series(1, 5000) g LEFT JOIN items ON g = product`},
	{"Subplan", `SELECT count(*) FROM items WHERE product > (SELECT avg(buyer) FROM orders) AND current_setting('Time' || left('Zone' || label, 4)) = 'UTC'`},
}

// answer returns a query's rows as lines, in the order in which they came.
func answer(conn *pgconn.PgConn, sql string) (string, error) {
	result := conn.ExecParams(context.Background(), sql, nil, nil, nil, nil).Read()
	var text strings.Builder
	for _, row := range result.Rows {
		fmt.Fprintf(&text, "%s\n", row)
	}
	return text.String(), result.Err
}

func mustAnswer(t *testing.T, conn *pgconn.PgConn, sql string) string {
	t.Helper()
	text, err := answer(conn, sql)
	if err != nil {
		t.Fatalf("%s: %v", sql, err)
	}
	return text
}

func TestDistributed(t *testing.T) {
	c := startCluster(t, 48<<20) // so little that the larger exchanges go through files
	conn, alone := c.newDatabase(t), startBasalt(t).newDatabase(t)
	for _, conn := range []*pgconn.PgConn{conn, alone} {
		execute(t, conn, shop)
		execute(t, conn, "VACUUM")
	}
	check := func(t *testing.T, sql string) {
		t.Helper()
		if got, want := mustAnswer(t, conn, sql), mustAnswer(t, alone, sql); got != want {
			t.Errorf("%s\ngot  %.300s\nwant %.300s", sql, got, want)
		}
	}
	checkAll := func(t *testing.T) {
		for _, q := range shopQueries {
			check(t, q[1])
		}
	}

	t.Run("healthy", func(t *testing.T) {
		for _, q := range shopQueries {
			if plan := mustAnswer(t, conn, "EXPLAIN "+q[1]); !strings.Contains(plan, q[0]) {
				t.Errorf("%s\nhas no %q in\n%s", q[1], q[0], plan)
			}
		}
		checkAll(t)
	})
	t.Run("few groups ship little", func(t *testing.T) {
		execute(t, conn, "BEGIN; SET LOCAL distribute_rows = 50000")
		defer execute(t, conn, "ROLLBACK")
		plan := mustAnswer(t, conn, "EXPLAIN ANALYZE SELECT count, sum(product) FROM items GROUP BY 1")
		if sent, read := sumOf(plan, `sent=(\d+)`), sumOf(plan, `Read: (\d+)`); sent == 0 || sent*100 >= read {
			t.Errorf("%d bytes were sent for %d read:\n%s", sent, read, plan)
		}
		checkAll(t)
	})
	t.Run("with fresh and uncommitted rows", func(t *testing.T) {
		for _, conn := range []*pgconn.PgConn{conn, alone} {
			execute(t, conn, "INSERT INTO orders VALUES (300003, 5, 1, 'new', 1)")
			execute(t, conn, "BEGIN; INSERT INTO items VALUES (390000, 5, 1, 1, 'new'), (390003, 6, 1, 1, 'new')")
			defer execute(t, conn, "ROLLBACK")
		}
		checkAll(t)
	})
	t.Run("a delete that only the SQL node can run", func(t *testing.T) {
		for _, conn := range []*pgconn.PgConn{conn, alone} {
			execute(t, conn, `CREATE TABLE days (day date, n int, label text) WITH (timekey = 'day', time_bucket = '1 day');
				INSERT INTO days SELECT date '2026-01-01' + g % 20, g, 'x' FROM generate_series(1, 2000) g`)
			execute(t, conn, "VACUUM days")
			execute(t, conn, "DELETE FROM days WHERE day > '2026-01-15' AND current_setting('Time' || left('Zone' || label, 4)) = 'UTC'")
		}
		check(t, "SELECT count(*), min(day), max(day), sum(n) FROM days")
	})
	t.Run("nodes that die during a query", func(t *testing.T) {
		random := rand.New(rand.NewPCG(*seed, 0))
		for _, q := range shopQueries {
			victims, cut := random.Perm(5)[:2], make(chan struct{})
			time.AfterFunc(time.Duration(random.IntN(8000))*time.Microsecond, func() {
				defer close(cut)
				for _, i := range victims {
					c.network.Cut(foundationName(i + 1))
				}
			})
			check(t, q[1])
			<-cut
			for _, i := range victims {
				c.network.Heal(foundationName(i + 1))
			}
		}
	})
	t.Run("more losses than parity", func(t *testing.T) {
		execute(t, conn, "CREATE TABLE unread AS SELECT md5(g::text) AS m FROM generate_series(1, 200000) g")
		for i := 1; i <= 3; i++ {
			c.network.Down(foundationName(i))
			defer c.network.Heal(foundationName(i))
		}
		rows, err := answer(conn, "SELECT max(m) FROM unread")
		if err == nil || rows != "" || strings.Count(err.Error(), "foundation-") < 3 {
			t.Errorf("got %q and %v, want an error that names the nodes", rows, err)
		}
	})
	t.Run("errors and cancels reach every node", func(t *testing.T) {
		for sql, code := range map[string]string{
			"SELECT count(*) FROM orders JOIN items ON id = order_id WHERE 1 / (id - 150000) < product":      "22012",
			"SET statement_timeout = 100; SELECT sum(weight * total) FROM orders, items WHERE count <> kind": "57014",
		} {
			if err := conn.Exec(t.Context(), sql).Close(); err == nil || !strings.Contains(err.Error(), code) {
				t.Errorf("%s: got %v, want %s", sql, err, code)
			}
		}
		deadline := time.Now().Add(10 * time.Second)
		for slices.ContainsFunc(c.pools, func(p *memory.Pool) bool { return p.Used() > 0 }) {
			if time.Sleep(10 * time.Millisecond); time.Now().After(deadline) {
				t.Fatal("a node still holds a query's memory")
			}
		}
	})
}

func sumOf(text, pattern string) (sum int) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(match[1])
		sum += n
	}
	return sum
}

package server_test

import (
	"bytes"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/basalt/basalt/internal/node/nodetest"
)

// onEachServer runs a benchmark over TCP on Basalt and, if there is one, on PostgreSQL.
func onEachServer(b *testing.B, setup string, cases map[string]func(*testing.B, *pgx.Conn)) {
	for _, server := range [][2]string{{"basalt", urlOf(nodetest.Start(b))}, {"postgres", os.Getenv("BASALT_TEST_POSTGRES")}} {
		if server[1] == "" {
			continue
		}
		b.Run(server[0], func(b *testing.B) {
			conn := connect(b, server[1]+"?dbname="+newDatabase(b, server[1]).Database)
			nodetest.Query(b, conn, setup)
			for name, benchmark := range cases {
				b.Run(name, func(b *testing.B) { benchmark(b, conn) })
			}
		})
	}
}

func BenchmarkRoundTrip(b *testing.B) {
	const insert = "INSERT INTO t VALUES ($1, $2, now())"
	repeat := func(sql string, arguments ...any) func(*testing.B, *pgx.Conn) {
		return func(b *testing.B, conn *pgx.Conn) {
			must(conn.Exec(b.Context(), "BEGIN")) // This leaves the disk out.
			for b.Loop() {
				must(conn.Exec(b.Context(), sql, arguments...))
			}
			must(conn.Exec(b.Context(), "ROLLBACK"))
		}
	}
	onEachServer(b, "CREATE TABLE t (id bigint, name text, ts timestamptz)", map[string]func(*testing.B, *pgx.Conn){
		"empty":           repeat(";"),
		"select":          repeat("SELECT 1"),
		"prepared_select": repeat("SELECT $1::int", 1),
		"prepared_insert": repeat(insert, 1, "a name"),
		"batch_of_1000": func(b *testing.B, conn *pgx.Conn) {
			for b.Loop() {
				batch := new(pgx.Batch)
				for i := range 1000 {
					batch.Queue(insert, i, "a name")
				}
				check(b, conn.SendBatch(b.Context(), batch).Close())
			}
		},
	})
}

func BenchmarkStream(b *testing.B) {
	download := func(script ...string) func(*testing.B, *pgx.Conn) {
		return func(b *testing.B, conn *pgx.Conn) {
			for buffer := make([]byte, 256<<10); b.Loop(); {
				for _, line := range script {
					conn.PgConn().Frontend().Send(messageOf(line))
				}
				check(b, conn.PgConn().Frontend().Flush())
				// Decoding the rows would measure the driver.
				ready, total := must((&pgproto3.ReadyForQuery{TxStatus: 'I'}).Encode(nil)), 0
				for n := 0; !bytes.HasSuffix(buffer[:n], ready); total += n {
					n = must(conn.PgConn().Conn().Read(buffer))
				}
				b.SetBytes(int64(total))
			}
		}
	}
	const setup = `CREATE TABLE t AS SELECT g::bigint AS id, g % 1000 AS site, (g % 9973 * 0.37)::numeric(12, 2) AS price, g / 7::float8 AS ratio,
		timestamptz '2026-01-01' + g * interval '1.5 seconds' AS ts, 'https://shop.example/products/' || g % 50021 AS url FROM generate_series(1, 1000000) g`
	onEachServer(b, setup, map[string]func(*testing.B, *pgx.Conn){
		"text":        download("SELECT * FROM t"),
		"binary":      download(`Parse "" "SELECT * FROM t"`, `Bind "" "" "" 1`, `Execute "" 0`, "Sync"),
		"copy_csv":    download("COPY t TO STDOUT CSV"),
		"copy_binary": download("COPY t TO STDOUT BINARY"),
		"load_csv": func(b *testing.B, conn *pgx.Conn) {
			var data bytes.Buffer
			must(conn.PgConn().CopyTo(b.Context(), &data, "COPY t TO STDOUT CSV"))
			for b.SetBytes(int64(data.Len())); b.Loop(); {
				nodetest.Query(b, conn, "BEGIN")
				must(conn.PgConn().CopyFrom(b.Context(), bytes.NewReader(data.Bytes()), "COPY t FROM STDIN CSV"))
				nodetest.Query(b, conn, "ROLLBACK")
			}
		},
	})
}

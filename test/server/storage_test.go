package server_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/node"
	"github.com/basalt/basalt/internal/node/nodetest"
)

func TestBadRowLoadsNothing(t *testing.T) {
	t.Parallel()
	const goodRows = 200_000 // Enough for several morsels, and for segments to be under way.
	conn := nodetest.Start(t).Connect(t)
	nodetest.Query(t, conn, "CREATE TABLE t (id int NOT NULL, name varchar(20), day date)")
	good := strings.Repeat("1,\"a name\",2026-01-02\n", goodRows)
	for _, c := range []struct{ row, code, column, cause string }{
		{"12a,x,2026-01-02", "22P02", "id", `"12a"`},
		{"3000000000,x,2026-01-02", "22003", "id", "out of range"},
		{",x,2026-01-02", "23502", "id", "not-null"},
		{"1,far too long for twenty letters,2026-01-02", "22001", "name", "too long"},
		{"1,\xff,2026-01-02", "22021", "name", "0xff"},
		{"1,x,2026-02-30", "22008", "day", "2026-02-30"},
		{"1,x", "22P04", "day", "missing data"},
	} {
		data := good + c.row + "\n" + good + "a later fault\n"
		path := writeFile(t, "rows.csv", data)
		_, streamed := conn.PgConn().CopyFrom(t.Context(), strings.NewReader(data), "COPY t FROM STDIN CSV")
		for name, err := range map[string]error{"STDIN": streamed, path: run(t, conn, "COPY t FROM '"+path+"' CSV")} {
			e := wantCode(t, err, c.code)
			wantText(t, e.Message, c.cause)
			wantText(t, e.Where, fmt.Sprintf("%s, line %d, column %s", name, goodRows+1, c.column))
		}
	}
	e := wantCode(t, run(t, conn, "COPY t FROM '"+writeFile(t, "rows.csv", "1;x;2026-01-02\n")+"' CSV"), "22P04")
	wantText(t, e.Hint, "3 fields", "','", "read_csv")
	nodetest.Query(t, conn, "VACUUM t")
	wantRows(t, conn, "SELECT count(*), (SELECT count(*) FROM sys.segments) FROM t", "0|0")
}

func TestExportKeepsWhatWasThere(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	conn, path := n.Connect(t), writeFile(t, "out", "old")
	_ = wantCode(t, run(t, conn, "COPY (SELECT 1 / (g - 500000) FROM generate_series(1, 500000) g) TO '"+path+"'"), "22012")
	if text, files := must(os.ReadFile(path)), must(os.ReadDir(filepath.Dir(path))); string(text) != "old" || len(files) != 1 {
		t.Errorf("a failed export left %.20q among %v", text, files)
	}
	link := filepath.Join(t.TempDir(), "link")
	check(t, os.Symlink(n.Dir, link))
	_ = wantCode(t, run(t, conn, "COPY (SELECT 1) TO '"+link+"/data/file'"), "42501")
}

func TestVacuumTurnsPagesIntoSegments(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	conn := n.Connect(t)
	nodetest.Query(t, conn, `CREATE TABLE t (ts timestamptz, site int)
		WITH (timekey = 'ts', time_bucket = '1 day', clustering_key = 'site, ts', segment_size = '4GB')`)
	for day := range 6 {
		nodetest.Query(t, conn, fmt.Sprintf("INSERT INTO t VALUES ('2026-01-0%d 12:00', %d)", 1+day%3, day))
	}
	wantRows(t, conn, "SELECT sum(rows) FROM (SELECT rows FROM sys.pages UNION ALL SELECT rows FROM sys.segments) parts", "6")
	nodetest.Query(t, conn, "VACUUM ANALYZE t")
	wantRows(t, conn, "SELECT count(*) FROM sys.pages", "0")
	wantRows(t, conn, "SELECT table_name, substr(bucket, 1, 10), rows, state FROM sys.segments ORDER BY 2",
		"t|2026-01-01|2|intact\nt|2026-01-02|2|intact\nt|2026-01-03|2|intact")
	wantRows(t, conn, "SELECT rows, segments, timekey, segment_size FROM sys.tables", "6|3|ts|4GB")
	wantRows(t, conn, "SELECT sum(site) FROM t WHERE ts >= '2026-01-03'", "7")

	files := strings.Fields(nodetest.Query(t, conn, "SELECT file FROM sys.segments"))
	nodetest.Query(t, conn, "DROP TABLE t")
	nodetest.Query(t, conn, "VACUUM")
	for _, file := range files {
		if _, err := os.Stat(file); !os.IsNotExist(err) {
			t.Errorf("%s outlived its table: %v", file, err)
		}
	}
}

func TestExplain(t *testing.T) {
	t.Parallel()
	conn := nodetest.Start(t).Connect(t)
	nodetest.Query(t, conn, "CREATE TABLE t AS SELECT g AS id FROM generate_series(1, 500000) g")
	plan := nodetest.Query(t, conn, "EXPLAIN ANALYZE SELECT id FROM t WHERE id BETWEEN 1001 AND 1777")
	wantText(t, plan, "Scan", "777", "skipped", "Planning Time", "Execution Time")
	wantText(t, nodetest.Query(t, conn, "EXPLAIN INSERT INTO t VALUES (0)"), "Insert on t")
	wantRows(t, conn, "SELECT count(*) FROM t", "500000")
	wantRows(t, conn, "EXPLAIN ANALYZE INSERT INTO t VALUES (0); SELECT count(*) FROM t", "500001")
	wantRows(t, conn, "EXPLAIN CREATE TABLE u AS SELECT 1; EXPLAIN ANALYZE CREATE TABLE u AS SELECT 2; SELECT * FROM u", "2")
	_ = wantCode(t, run(t, conn, "BEGIN READ ONLY; EXPLAIN ANALYZE INSERT INTO t VALUES (0)"), "25006")
}

func TestDamagedFileIsNamed(t *testing.T) {
	t.Parallel()
	n := nodetest.Start(t)
	conn := n.Connect(t)
	damages := map[string]func(path string, data []byte) error{
		"flipped": func(path string, data []byte) error {
			data[len(data)/2] ^= 4
			return os.WriteFile(path, data, 0o600)
		},
		"cut":     func(path string, data []byte) error { return os.Truncate(path, int64(len(data)/2)) },
		"missing": func(path string, _ []byte) error { return os.Remove(path) },
	}
	files := map[string]string{}
	for name := range damages {
		nodetest.Query(t, conn, "CREATE TABLE "+name+" AS SELECT g * g % 1000003 AS a FROM generate_series(1::bigint, 50000) g")
		nodetest.Query(t, conn, "VACUUM")
		files[name] = nodetest.Query(t, conn, "SELECT file FROM sys.segments WHERE table_name = '"+name+"'")
	}
	nodetest.Query(t, conn, "CREATE TABLE sound AS SELECT 1")
	check(t, n.Close())
	for name, damage := range damages {
		check(t, damage(files[name], must(os.ReadFile(files[name]))))
	}

	conn = nodetest.Start(t, func(c *node.Config) { c.Dir = n.Dir }).Connect(t)
	for name, code := range map[string]string{"flipped": "XX001", "cut": "XX001", "missing": "58030"} {
		e := wantCode(t, run(t, conn, "SELECT sum(a % 7) FROM "+name), code)
		wantText(t, e.Message, filepath.Base(files[name]))
	}
	wantRows(t, conn, "SELECT table_name, state FROM sys.segments WHERE state <> 'intact' ORDER BY 1", "cut|damaged\nflipped|damaged\nmissing|missing")
	wantRows(t, conn, "DROP TABLE flipped, cut, missing; SELECT * FROM sound", "1")
}

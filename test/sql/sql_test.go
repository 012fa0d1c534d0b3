package sql_test

import (
	"compress/gzip"
	"flag"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

var (
	rewrite   = flag.Bool("rewrite", false, "make the scripts expect PostgreSQL's answers")
	corpus    = flag.String("corpus", "", "a pattern of sqllogictest files, plain or gzipped, for TestCorpus")
	onCluster = flag.Bool("cluster", false, "run TestCorpus on a cluster")
)

func TestBasalt(t *testing.T) { runScripts(t, startBasalt(t)) }

// TestPostgres proves that what the scripts expect is what PostgreSQL does.
func TestPostgres(t *testing.T) { runScripts(t, findPostgres(t)) }

// runScripts runs each script in a database of its own, after fixture.sql.
func runScripts(t *testing.T, s server) {
	eachScript(t, "testdata/*.slt", func(t *testing.T, path string, records []*record) {
		conn := s.newDatabase(t)
		execute(t, conn, readFile(t, "testdata/fixture.sql"))
		if !*rewrite || s.engine != "postgresql" {
			checkRecords(t, conn, s, path, records)
			return
		}
		var texts []string
		for _, r := range records {
			if r.isFor(s.engine) {
				r.adopt(mustRun(t, conn, r))
			}
			texts = append(texts, r.String())
		}
		writeFile(t, path, strings.Join(texts, "\n"))
	})
}

// TestCorpus runs files of SQLite's sqllogictest corpus, as far as they are meant for PostgreSQL.
func TestCorpus(t *testing.T) {
	if *corpus == "" {
		t.Skip("name the files with -corpus")
	}
	s := startBasalt(t)
	if *onCluster {
		s = startCluster(t, 256<<20).server
	}
	eachScript(t, *corpus, func(t *testing.T, path string, records []*record) {
		checkRecords(t, s.newDatabase(t), server{engine: "postgresql", vacuums: s.vacuums}, path, records)
	})
}

func eachScript(t *testing.T, pattern string, run func(t *testing.T, path string, records []*record)) {
	paths, err := filepath.Glob(pattern)
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts match %s: %v", pattern, err)
	}
	for _, path := range paths {
		name, _, _ := strings.Cut(filepath.Base(path), ".")
		t.Run(name, func(t *testing.T) {
			records, err := parseScript(readFile(t, path))
			if err != nil {
				t.Fatal(err)
			}
			run(t, path, records)
		})
	}
}

func checkRecords(t *testing.T, conn *pgconn.PgConn, s server, path string, records []*record) {
	ran, failed, changed := 0, 0, true
	for _, r := range records {
		if !r.isFor(s.engine) {
			continue
		}
		if changed = changed || r.command[0] == "statement"; s.vacuums && changed && r.command[0] == "query" && conn.TxStatus() == 'I' {
			execute(t, conn, "VACUUM")
			changed = false
		}
		ran++
		if problem := r.check(mustRun(t, conn, r)); problem != "" {
			failed++
			t.Errorf("%s:%d:\n%s%s", path, r.line, r, problem)
		}
	}
	t.Logf("%d of %d records passed", ran-failed, ran)
}

func mustRun(t *testing.T, conn *pgconn.PgConn, r *record) outcome {
	t.Helper()
	o, err := r.run(t.Context(), conn)
	if err != nil {
		t.Fatalf("line %d: %s: %v", r.line, r.sql, err)
	}
	return o
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	file, err := os.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = file.Close() }()
	var reader io.Reader = file
	if strings.HasSuffix(path, ".gz") {
		if reader, err = gzip.NewReader(file); err != nil {
			t.Fatal(err)
		}
	}
	text, err := io.ReadAll(reader)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

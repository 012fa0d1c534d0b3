package sql_test

import (
	"context"
	"crypto/rand"
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

var rewrite = flag.Bool("rewrite", false, "make the scripts expect PostgreSQL's answers")

// TestPostgres proves that what the scripts expect is what PostgreSQL does.
func TestPostgres(t *testing.T) {
	url := os.Getenv("BASALT_TEST_POSTGRES")
	if url == "" {
		t.Skip("set BASALT_TEST_POSTGRES to the URL of a PostgreSQL 18 superuser")
	}
	runScripts(t, "postgresql", url, " TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'")
}

// runScripts runs each script in a database of its own, after fixture.sql.
func runScripts(t *testing.T, engine, url, databaseOptions string) {
	paths, err := filepath.Glob("testdata/*.test")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".test"), func(t *testing.T) {
			records, err := parseScript(readFile(t, path))
			if err != nil {
				t.Fatal(err)
			}
			conn := connectToNewDatabase(t, url, databaseOptions)
			execute(t, conn, readFile(t, "testdata/fixture.sql"))
			rewriting := *rewrite && engine == "postgresql"
			var texts []string
			for _, r := range records {
				if r.isFor(engine) {
					o := mustRun(t, conn, r)
					if rewriting {
						r.adopt(o)
					}
					if problem := r.check(o); problem != "" {
						t.Errorf("%s:%d:\n%s%s", path, r.line, r, problem)
					}
				}
				texts = append(texts, r.String())
			}
			if rewriting {
				if err := os.WriteFile(path, []byte(strings.Join(texts, "\n")), 0o644); err != nil {
					t.Fatal(err)
				}
			}
		})
	}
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
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func connectToNewDatabase(t *testing.T, url, options string) *pgconn.PgConn {
	t.Helper()
	name := "sql_test_" + strings.ToLower(rand.Text())
	admin := connect(t, url, "")
	execute(t, admin, "CREATE DATABASE "+name+options)
	t.Cleanup(func() { execute(t, admin, "DROP DATABASE "+name) })
	return connect(t, url, name)
}

func connect(t *testing.T, url, database string) *pgconn.PgConn {
	t.Helper()
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	if database != "" {
		config.Database = database
	}
	config.RuntimeParams["timezone"] = "UTC"
	conn, err := pgconn.ConnectConfig(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func execute(t *testing.T, conn *pgconn.PgConn, sql string) {
	t.Helper()
	if err := conn.Exec(context.Background(), sql).Close(); err != nil {
		t.Fatalf("%.80s: %v", sql, err)
	}
}

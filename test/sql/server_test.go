package sql_test

import (
	"context"
	"crypto/rand"
	"os"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/internal/node/nodetest"
)

// server is Basalt or the PostgreSQL that judges it.
type server struct {
	// engine is the name by which scripts know it.
	engine          string
	config          *pgconn.Config
	databaseOptions string
	// vacuums has scripts turn their rows into segments at once, since only those are distributed.
	vacuums bool
}

func startBasalt(t *testing.T) server {
	t.Helper()
	config, err := nodetest.Start(t).LocalConfig()
	if err != nil {
		t.Fatal(err)
	}
	return server{engine: "basalt", config: &config.Config}
}

func findPostgres(t *testing.T) server {
	t.Helper()
	url := os.Getenv("BASALT_TEST_POSTGRES")
	if url == "" {
		t.Skip("set BASALT_TEST_POSTGRES to the URL of a PostgreSQL 18 superuser")
	}
	config, err := pgconn.ParseConfig(url)
	if err != nil {
		t.Fatal(err)
	}
	config.RuntimeParams["jit"] = "off"
	return server{engine: "postgresql", config: config, databaseOptions: " TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'"}
}

// newDatabase connects to a database that lasts as long as the test.
func (s server) newDatabase(t *testing.T) *pgconn.PgConn {
	t.Helper()
	name := "sql_test_" + strings.ToLower(rand.Text())
	admin := s.connect(t, s.config.Database)
	execute(t, admin, "CREATE DATABASE "+name+s.databaseOptions)
	t.Cleanup(func() { execute(t, admin, "DROP DATABASE "+name) })
	return s.connect(t, name)
}

func (s server) connect(t *testing.T, database string) *pgconn.PgConn {
	t.Helper()
	config := s.config.Copy()
	config.Database, config.RuntimeParams["timezone"] = database, "UTC"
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

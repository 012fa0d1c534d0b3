package engine

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"time"

	_ "github.com/duckdb/duckdb-go/v2" // The "duckdb" driver.
	"github.com/google/uuid"

	"github.com/basalt/basalt/bench/internal/answer"
)

// DuckDB is a peer, and the reference for answers.
var DuckDB = &Kind{Name: "duckdb", Start: startDuckDB, Create: standardCreate, Load: duckDBLoad}

func startDuckDB(ctx context.Context, cfg Config, dir string) (Engine, error) {
	setup := []string{
		fmt.Sprintf("SET threads = %d", cfg.Threads),
		"SET autoinstall_known_extensions = false",
		// These two give PostgreSQL's answers.
		"SET integer_division = true",
		"SET default_null_order = 'postgres'",
	}
	if cfg.MemoryBytes > 0 {
		setup = append(setup, fmt.Sprintf("SET memory_limit = '%dB'", cfg.MemoryBytes))
	}
	return startWorker(ctx, "duckdb", dir, []string{filepath.Join(dir, "bench.duckdb")}, setup)
}

func duckDBLoad(t Table) []string {
	if t.TimeKey == "" {
		return []string{standardCopy(t), "CHECKPOINT"}
	}
	columns := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		columns[i] = c.Name + ": " + Literal(c.Type)
	}
	insert := fmt.Sprintf("INSERT INTO %s SELECT * FROM read_csv(%s, header = true, columns = {%s}) ORDER BY %s",
		t.Name, Literal(t.CSV), strings.Join(columns, ", "), t.sortOrder())
	return []string{insert, "CHECKPOINT"}
}

type duckDBLibrary struct {
	db   *sql.DB
	conn *sql.Conn
}

func openDuckDB(args []string) (library, error) {
	db, err := sql.Open("duckdb", args[0])
	if err != nil {
		return nil, err
	}
	conn, err := db.Conn(context.Background())
	return duckDBLibrary{db, conn}, err
}

func (d duckDBLibrary) close() error { return errors.Join(d.conn.Close(), d.db.Close()) }

// query stops the clock when DuckDB holds the whole result, so that it is not
// charged for the driver's conversion to Go values.
func (d duckDBLibrary) query(text string) (Result, error) {
	start := time.Now()
	rows, err := d.conn.QueryContext(context.Background(), text)
	result := Result{Elapsed: time.Since(start)}
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = rows.Close() }()
	types, err := rows.ColumnTypes()
	if err != nil {
		return Result{}, err
	}
	values, targets := make([]any, len(types)), make([]any, len(types))
	for i, t := range types {
		result.Columns = append(result.Columns, answer.Column{Name: t.Name(), Kind: duckDBKind(t.DatabaseTypeName())})
		targets[i] = &values[i]
	}
	for rows.Next() {
		if err := rows.Scan(targets...); err != nil {
			return Result{}, err
		}
		row := make(answer.Row, len(values))
		for i, v := range values {
			row[i] = duckDBValue(types[i].DatabaseTypeName(), v)
		}
		result.Rows = append(result.Rows, row)
	}
	return result, rows.Err()
}

func duckDBKind(typeName string) answer.Kind {
	switch {
	case typeName == "DOUBLE", typeName == "FLOAT":
		return answer.Float
	case strings.HasSuffix(typeName, "INT"), strings.HasSuffix(typeName, "INTEGER"), strings.HasPrefix(typeName, "DECIMAL"):
		return answer.Number
	case typeName == "DATE", strings.HasPrefix(typeName, "TIMESTAMP"):
		return answer.Time
	case typeName == "BOOLEAN":
		return answer.Bool
	}
	return answer.Text
}

func duckDBValue(typeName string, v any) answer.Value {
	switch v := v.(type) {
	case nil:
		return answer.Value{Null: true}
	case time.Time:
		return answer.Value{Text: v.UTC().Format(time.DateTime + ".999999")}
	case []byte:
		if typeName == "UUID" {
			return answer.Value{Text: uuid.UUID(v).String()}
		}
	}
	return answer.Value{Text: fmt.Sprint(v)}
}

// Package tpch is the workload derived from TPC-H. Its schema, data and query
// texts come from DuckDB's tpch extension at run time.
package tpch

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/suite"
)

// Suite describes the workload at a scale factor.
func Suite(ctx context.Context, cfg engine.Config, scale float64) (suite.Suite, error) {
	s := suite.Suite{Title: fmt.Sprintf("TPC-H, scale %g", scale), Folder: fmt.Sprintf("tpch-sf%g", scale)}
	s.Translate = func(kind *engine.Kind, sql string) string {
		// At small scales Q17 sums no rows, which in ClickHouse gives 0.
		if kind == engine.ClickHouse && strings.Contains(sql, "avg_yearly") {
			return strings.Replace(sql, "sum(", "sumOrNull(", 1)
		}
		return sql
	}
	err := withDBGen(ctx, cfg, cfg.Cache, 0, func(e engine.Engine) (err error) {
		if s.Tables, err = tables(ctx, e); err == nil {
			s.Queries, err = queries(ctx, e, scale)
		}
		return err
	})
	s.Generate = func(ctx context.Context, dir string) error {
		return withDBGen(ctx, cfg, dir, scale, func(e engine.Engine) error {
			var exports []string
			for _, t := range s.Tables {
				path := engine.Literal(filepath.Join(dir, t.Name+".csv"))
				exports = append(exports, fmt.Sprintf("COPY %s TO %s (FORMAT csv, HEADER)", t.Name, path))
			}
			_, err := engine.Exec(ctx, e, exports...)
			return err
		})
	}
	return s, err
}

// withDBGen calls use with a throw-away DuckDB under parent that holds the tables.
func withDBGen(ctx context.Context, cfg engine.Config, parent string, scale float64, use func(engine.Engine) error) error {
	dir, err := os.MkdirTemp(parent, "dbgen")
	if err != nil {
		return err
	}
	e, err := engine.DuckDB.Start(ctx, cfg, filepath.Join(dir, "duckdb"))
	if err != nil {
		return err
	}
	if _, err = engine.Exec(ctx, e, fmt.Sprintf("CALL dbgen(sf = %g)", scale)); err == nil {
		err = use(e)
	}
	return errors.Join(err, e.Stop(), os.RemoveAll(dir))
}

func tables(ctx context.Context, e engine.Engine) ([]engine.Table, error) {
	result, err := e.Query(ctx, `
		SELECT table_name, column_name, replace(lower(data_type), 'varchar', 'text'), is_nullable
		FROM information_schema.columns ORDER BY table_name, ordinal_position`)
	var tables []engine.Table
	for _, row := range result.Rows {
		if len(tables) == 0 || tables[len(tables)-1].Name != row[0].Text {
			tables = append(tables, engine.Table{Name: row[0].Text})
		}
		t := &tables[len(tables)-1]
		t.Columns = append(t.Columns, engine.Column{Name: row[1].Text, Type: row[2].Text, Nullable: row[3].Text == "YES"})
	}
	return tables, err
}

func queries(ctx context.Context, e engine.Engine, scale float64) ([]suite.Query, error) {
	result, err := e.Query(ctx, "SELECT query FROM tpch_queries() ORDER BY query_nr")
	var queries []suite.Query
	for i, row := range result.Rows {
		q := suite.Query{Number: i + 1, SQL: strings.TrimRight(row[0].Text, "; \n")}
		if q.Number == 11 {
			// TPC-H divides this fraction by the scale factor. DuckDB's text
			// has it for scale 1, and selects no rows at scale 10.
			q.SQL = strings.Replace(q.SQL, "0.0001000000", strconv.FormatFloat(0.0001/scale, 'f', 10, 64), 1)
		}
		queries = append(queries, q)
	}
	return queries, err
}

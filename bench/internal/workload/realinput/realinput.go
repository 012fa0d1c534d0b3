// Package realinput loads CSV files that other people wrote, with no schema
// given, and compares what Basalt reads from them with what DuckDB reads.
package realinput

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/npm"
	"github.com/basalt/basalt/bench/internal/report"
	"github.com/basalt/basalt/bench/internal/suite"
)

// Engines are the engines that are checked against DuckDB by default. A cluster may be too.
var Engines = []*engine.Kind{engine.Basalt}

const (
	dataPackage = "vega-datasets"
	dataVersion = "3.3.1"
)

// file is one CSV file and what DuckDB found in it.
type file struct {
	path    string
	columns []answer.Column
	// aggregates are the counts and sums to compare, and want their values.
	aggregates []string
	want       answer.Table
}

// Run loads every CSV file of the package into each engine.
func Run(ctx context.Context, opts suite.Options, out *report.Report) error {
	modules, err := npm.Install(ctx, opts.Cache, dataPackage, dataVersion)
	if err != nil {
		return err
	}
	paths, _ := filepath.Glob(filepath.Join(modules, dataPackage, "data", "*.csv"))
	if len(paths) == 0 {
		return fmt.Errorf("no CSV files in %s", modules)
	}
	files := make([]file, len(paths))
	rows := make([][]string, len(paths))
	err = withEmptyEngine(ctx, opts, engine.DuckDB, func(e engine.Engine) error {
		for i, path := range paths {
			f, err := survey(ctx, e, path)
			if err != nil {
				return fmt.Errorf("duckdb on %s: %w", path, err)
			}
			files[i] = f
			rows[i] = []string{filepath.Base(path), f.want.Rows[0][0].Text, strconv.Itoa(len(f.aggregates))}
		}
		return nil
	})
	if err != nil {
		return err
	}

	out.Heading("Real input: %s %s", dataPackage, dataVersion)
	header := []string{"File", "Rows", "Counts and sums"}
	for _, kind := range opts.Engines {
		if !slices.Contains(Engines, kind) && kind != engine.Cluster {
			continue
		}
		err := withEmptyEngine(ctx, opts, kind, func(e engine.Engine) error {
			header = append(header, kind.Name)
			for i, f := range files {
				verdict := "same"
				if err := f.check(ctx, e); ctx.Err() != nil {
					return ctx.Err()
				} else if err != nil {
					verdict = "FAILED"
					out.Fail(kind.Name+" "+filepath.Base(f.path), err)
				}
				rows[i] = append(rows[i], verdict)
			}
			return nil
		})
		if err != nil {
			out.Fail(kind.Name, err)
		}
	}
	out.Table(header, rows)
	return nil
}

func withEmptyEngine(ctx context.Context, opts suite.Options, kind *engine.Kind, use func(engine.Engine) error) error {
	dir := filepath.Join(opts.Cache, "real", kind.Name)
	if err := errors.Join(os.RemoveAll(dir), os.MkdirAll(filepath.Dir(dir), 0o755)); err != nil {
		return err
	}
	session, err := engine.NewSession(ctx, kind, opts.Config, dir, opts.Timeout)
	if err != nil {
		return err
	}
	return errors.Join(use(session), session.Stop())
}

// load puts the file at path into table t, and returns its columns.
func load(ctx context.Context, e engine.Engine, path string) ([]answer.Column, error) {
	_, err := engine.Exec(ctx, e, "DROP TABLE IF EXISTS t", "CREATE TABLE t AS SELECT * FROM read_csv("+engine.Literal(path)+")")
	if err != nil {
		return nil, err
	}
	first, err := e.Query(ctx, "SELECT * FROM t LIMIT 1")
	return first.Columns, err
}

func survey(ctx context.Context, e engine.Engine, path string) (file, error) {
	columns, err := load(ctx, e, path)
	if err != nil {
		return file{}, err
	}
	f := file{path: path, columns: columns, aggregates: []string{"count(*)"}}
	for _, c := range columns {
		name := pgx.Identifier{c.Name}.Sanitize()
		f.aggregates = append(f.aggregates, "count("+name+")")
		if c.Kind == answer.Number || c.Kind == answer.Float {
			f.aggregates = append(f.aggregates, "sum("+name+")")
		}
	}
	want, err := e.Query(ctx, f.summarySQL())
	f.want = want.Table
	return f, err
}

func (f file) summarySQL() string { return "SELECT " + strings.Join(f.aggregates, ", ") + " FROM t" }

func (f file) check(ctx context.Context, e engine.Engine) error {
	columns, err := load(ctx, e, f.path)
	if err != nil {
		return err
	}
	if got, want := names(columns), names(f.columns); !slices.Equal(got, want) {
		return fmt.Errorf("columns %q, want %q", got, want)
	}
	got, err := e.Query(ctx, f.summarySQL())
	if err != nil {
		return err
	}
	if err := (answer.Reference{Table: f.want, End: 1}).Check(got.Table, answer.Leniency{}); err != nil {
		return fmt.Errorf("%s: %w", f.summarySQL(), err)
	}
	return nil
}

func names(columns []answer.Column) []string {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = c.Name
	}
	return names
}

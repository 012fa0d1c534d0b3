// Package changes measures deletes, updates and upserts of scattered rows, and
// what the changes then cost a scan.
package changes

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/report"
	"github.com/basalt/basalt/bench/internal/suite"
)

// Engines are the engines that take part by default. A cluster or PostgreSQL may too.
var Engines = []*engine.Kind{engine.Basalt, engine.DuckDB}

const (
	// Each lot is a scattered thousandth of the rows.
	createSQL = `CREATE TABLE orders AS SELECT CAST(g AS bigint) AS id, CAST(g * 2654435761 %% 1000003 %% 1000 AS integer) AS lot,
		CAST(g * 4294967311 %% 999983 AS integer) AS customer, g * 6700417003 %% 100003 AS amount, 'status ' || g %% 7 AS status
		FROM generate_series(1, %d) AS s (g)`
	scanSQL = "SELECT status, count(*), sum(amount), max(customer) FROM orders GROUP BY status ORDER BY status"
)

// A step is timed once for each run, which sql is given. Its statement changes other rows each time.
type step struct {
	name string
	sql  func(run int) string
	// once is set if the step can only be run once.
	once bool
}

func steps(rows int) []step {
	scan := func(int) string { return scanSQL }
	return []step{
		{name: "Scan, clean", sql: scan},
		{name: "Delete 0.1%", sql: func(run int) string { return fmt.Sprint("DELETE FROM orders WHERE lot = ", 2*run) }},
		{name: "Update 0.1%", sql: func(run int) string { return fmt.Sprint("UPDATE orders SET amount = amount + 1 WHERE lot = ", 2*run+1) }},
		{name: "Update one row", sql: func(run int) string { return fmt.Sprint("UPDATE orders SET amount = 0 WHERE id = ", rows/(run+2)) }},
		{name: "Merge 10,000 rows", sql: func(run int) string {
			return fmt.Sprintf(`MERGE INTO orders USING (SELECT g * %d + %d AS k FROM generate_series(1, 10000) AS s (g)) AS n ON id = k
				WHEN MATCHED THEN UPDATE SET amount = amount + 2 WHEN NOT MATCHED THEN INSERT VALUES (k, -1, 0, 0, 'new')`, rows/9000+1, run)
		}},
		{name: "Delete 2%", once: true, sql: func(int) string { return "DELETE FROM orders WHERE lot >= 980" }},
		{name: "Update 2%", once: true, sql: func(int) string { return "UPDATE orders SET amount = amount + 3 WHERE lot BETWEEN 960 AND 979" }},
		{name: "Scan, changed", sql: scan},
	}
}

type outcome struct {
	name string
	// times has each step's median, and growth the share by which a run grew the data folder.
	times  []time.Duration
	growth []float64
	final  []answer.Row
}

// Run makes the same changes in each engine in turn, on an empty folder.
func Run(ctx context.Context, opts suite.Options, rows int, out *report.Report) error {
	dir, err := os.MkdirTemp(opts.Cache, "changes")
	if err != nil {
		return err
	}
	out.Heading("Changes to a table of %d rows", rows)
	var outcomes []outcome
	for _, kind := range opts.Engines {
		if kind == engine.ClickHouse {
			continue
		}
		o, err := measure(ctx, kind, opts, filepath.Join(dir, kind.Name), rows)
		if err == nil && len(outcomes) > 0 && !slices.EqualFunc(o.final, outcomes[0].final, slices.Equal) {
			err = fmt.Errorf("ends with %v, but %s with %v", o.final, outcomes[0].name, outcomes[0].final)
		}
		if err != nil {
			out.Fail(kind.Name, err)
			continue
		}
		outcomes = append(outcomes, o)
	}
	printOutcomes(out, steps(rows), outcomes)
	return os.RemoveAll(dir)
}

func measure(ctx context.Context, kind *engine.Kind, opts suite.Options, dir string, rows int) (o outcome, err error) {
	e, err := engine.NewSession(ctx, kind, opts.Config, dir, opts.Timeout)
	if err != nil {
		return o, err
	}
	defer func() { err = errors.Join(err, e.Stop()) }()
	settle := "VACUUM ANALYZE"
	if kind == engine.DuckDB {
		settle = "CHECKPOINT"
	}
	if _, err := engine.Exec(ctx, e, fmt.Sprintf(createSQL, rows), settle); err != nil {
		return o, err
	}
	o.name = kind.Name
	for _, s := range steps(rows) {
		before, err := engine.DiskUsage(dir)
		if err != nil {
			return o, err
		}
		var times []time.Duration
		for run := 0; run < opts.Runs && (run == 0 || !s.once); run++ {
			result, err := e.Query(ctx, s.sql(run))
			if err != nil {
				return o, fmt.Errorf("%s: %w", s.name, err)
			}
			times, o.final = append(times, result.Elapsed), result.Rows
		}
		after, err := engine.DiskUsage(dir)
		if err != nil {
			return o, err
		}
		slices.Sort(times)
		o.times, o.growth = append(o.times, times[len(times)/2]), append(o.growth, (float64(after.Bytes)/float64(before.Bytes)-1)/float64(len(times)))
	}
	return o, nil
}

func printOutcomes(out *report.Report, steps []step, outcomes []outcome) {
	header, lines := []string{""}, make([][]string, len(steps))
	for i, s := range steps {
		lines[i] = []string{s.name}
	}
	for k, o := range outcomes {
		if header = append(header, o.name+", ms", "Growth"); k > 0 {
			header = append(header, "Ratio")
		}
		for i, elapsed := range o.times {
			if lines[i] = append(lines[i], fmt.Sprintf("%.1f", elapsed.Seconds()*1000), fmt.Sprintf("%.2f%%", 100*o.growth[i])); k > 0 {
				lines[i] = append(lines[i], fmt.Sprintf("%.2f", elapsed.Seconds()/outcomes[0].times[i].Seconds()))
			}
		}
	}
	out.Table(header, lines)
}

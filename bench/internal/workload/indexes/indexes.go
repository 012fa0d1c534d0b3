// Package indexes measures each kind of index against Basalt's own scan.
package indexes

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"time"

	"github.com/basalt/basalt/bench/internal/answer"
	"github.com/basalt/basalt/bench/internal/engine"
	"github.com/basalt/basalt/bench/internal/report"
	"github.com/basalt/basalt/bench/internal/suite"
)

var bytesRead = regexp.MustCompile(`Read: (\d+) bytes`)

// Odd statuses are rare, and lie between the common ones so that no zone map finds them.
const loadSQL = `CREATE TABLE requests AS SELECT
	i AS id, md5(i::text)::uuid AS trace, 'user-' || left(md5('u' || i), 16) AS token,
	'https://site' || i * 7919 %% 2003 || '.example.com/articles/' || left(md5('p' || i), 12) || '?page=' || i %% 50 AS url,
	CASE WHEN i %% 3000017 = 1000 THEN 501 ELSE 2 * (i * 7919 %% 1000003 %% 300) END AS status,
	i * 48271 %% 2147483647 AS amount, ARRAY[i %% 10, i * 7919 %% 5000011] AS tags
	FROM generate_series(1::bigint, %d) i`

// Each index has its selective conditions first, and then some that it cannot help.
var trials = []struct {
	kind, column string
	conditions   []string
}{
	{"hash", "trace", []string{"trace = md5('4242')::uuid", "trace IN (md5('7')::uuid, md5('700001')::uuid, md5('none')::uuid)"}},
	{"hash", "token", []string{"token = 'user-' || left(md5('u4242'), 16)"}},
	{"bitmap", "status", []string{"status = 501", "status = 200", "status < 300"}},
	{"bitmap", "amount", []string{"amount BETWEEN 1000000000 AND 1000000500", "amount > 1000000000"}},
	{"bitmap", "tags", []string{"tags @> ARRAY[4242::bigint]", "tags && ARRAY[3::bigint]"}},
	{"ngram", "url", []string{
		"url LIKE '%' || left(md5('p4242'), 8) || '%'", "url ILIKE '%' || upper(left(md5('p4242'), 8)) || '%'",
		"url LIKE '%site1234.%'", "url LIKE '%page=7%'", "url LIKE '%articles%'",
	}},
}

// Run loads a table into Basalt, alone or as a cluster, and tries each index on it.
func Run(ctx context.Context, opts suite.Options, rows int64, out *report.Report) error {
	dir, err := os.MkdirTemp(opts.Cache, "indexes")
	if err != nil {
		return err
	}
	for _, kind := range opts.Engines {
		if kind != engine.Basalt && kind != engine.Cluster {
			continue
		}
		out.Heading("Indexes on %d rows, %s", rows, kind.Name)
		e, err := kind.Start(ctx, opts.Config, filepath.Join(dir, kind.Name))
		if err == nil {
			err = errors.Join(tryAll(ctx, e, rows, opts.Runs, out), e.Stop())
		}
		if err != nil {
			out.Fail(kind.Name, err)
		}
	}
	return os.RemoveAll(dir)
}

func tryAll(ctx context.Context, e engine.Engine, rows int64, runs int, out *report.Report) error {
	log.Print("loading requests")
	if _, err := engine.Exec(ctx, e, fmt.Sprintf(loadSQL, rows), "CREATE TABLE plain AS TABLE requests", "VACUUM"); err != nil {
		return err
	}
	var queries [][][]string
	var builds [][]string
	for _, trial := range trials {
		definition := fmt.Sprintf("%s (%s)", trial.kind, trial.column)
		built, err := e.Query(ctx, "CREATE INDEX ON requests USING "+definition)
		if err != nil {
			return err
		}
		size, err := e.Query(ctx, "SELECT round(bytes / 1e6, 1) FROM sys.indexes WHERE column_name = "+engine.Literal(trial.column))
		if err != nil {
			return err
		}
		builds = append(builds, []string{definition, fmt.Sprintf("%.2f", built.Elapsed.Seconds()), size.Rows[0][0].Text})
		var lines [][]string
		for _, condition := range trial.conditions {
			scan, lookup := &measurement{table: "plain"}, &measurement{table: "requests"}
			// The two take turns, so that both meet the same noise.
			for run := range 1 + runs {
				if err := errors.Join(scan.take(ctx, e, condition, run), lookup.take(ctx, e, condition, run)); err != nil {
					return err
				}
			}
			if !slices.Equal(lookup.row, scan.row) {
				out.Fail(condition, fmt.Errorf("the index gave %v, and the scan %v", lookup.row, scan.row))
			}
			lines = append(lines, []string{
				condition, scan.row[0].Text, fmt.Sprintf("%.2f", scan.best.Seconds()*1000), fmt.Sprintf("%.2f", lookup.best.Seconds()*1000),
				fmt.Sprintf("%.2fx", scan.best.Seconds()/lookup.best.Seconds()), fmt.Sprintf("%.1f%%", 100*float64(lookup.bytes)/float64(scan.bytes)),
			})
		}
		queries = append(queries, lines)
	}
	out.Table([]string{"Condition", "Rows", "Scan, ms", "Index, ms", "Speed-up", "Bytes read"}, queries...)
	out.Table([]string{"Index", "Build, s", "Size, MB"}, builds)
	return nil
}

type measurement struct {
	table string
	row   answer.Row
	best  time.Duration
	bytes int64
}

// take runs a query once. The first run warms the cache, and counts the bytes.
func (m *measurement) take(ctx context.Context, e engine.Engine, condition string, run int) error {
	query := "SELECT count(*), sum(id) FROM " + m.table + " WHERE " + condition
	if run == 0 {
		query = "EXPLAIN ANALYZE " + query
	}
	result, err := e.Query(ctx, query)
	if err != nil {
		return err
	}
	if run > 0 {
		m.row, m.best = result.Rows[0], min(m.best, result.Elapsed)
		return nil
	}
	m.best = math.MaxInt64
	for _, line := range result.Rows {
		if match := bytesRead.FindStringSubmatch(line[0].Text); match != nil {
			m.bytes, err = strconv.ParseInt(match[1], 10, 64)
		}
	}
	return err
}

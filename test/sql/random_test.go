package sql_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/basalt/basalt/test/sql/sqlgen"
)

var (
	seed     = flag.Uint64("seed", 1, "the seed of TestRandom's tables and queries")
	queries  = flag.Int("queries", 400, "how many queries TestRandom runs on small tables; large ones get a twentieth in each state")
	failures = flag.Int("failures", 5, "how many failures end a part of TestRandom")
)

// TestRandom compares Basalt's answers to random queries with PostgreSQL's.
func TestRandom(t *testing.T) { compareRandomly(t, startBasalt(t), findPostgres(t)) }

func compareRandomly(t *testing.T, basalt, judge server) {
	t.Run("small", func(t *testing.T) {
		tables := newTables(5, 8, 12, 0, 1, 7)
		pair := newPair(t, basalt, judge, tables)
		pair.load(t, tables, 0, 1)
		pair.compare(t, tables, 0, *queries/2)
		execute(t, pair.basalt, "VACUUM ANALYZE")
		pair.compare(t, tables, 1, *queries/2)
	})
	t.Run("large", func(t *testing.T) {
		tables := newTables(6, 20_000, 23_000, 3_000, 17_000)
		pair := newPair(t, basalt, judge, tables)
		pair.load(t, tables, 0, 0.9)
		pair.compare(t, tables, 2, *queries/20)
		execute(t, pair.basalt, "VACUUM ANALYZE")
		pair.compare(t, tables, 3, *queries/20)
		pair.load(t, tables, 0.9, 1) // Segments and fresh pages together.
		pair.compare(t, tables, 4, *queries/20)
	})
}

func newTables(sizes ...int) (tables []sqlgen.Table) {
	for i, rows := range sizes {
		tables = append(tables, sqlgen.NewTable(string(rune('p'+i)), rows, *seed))
	}
	return tables
}

// pair is two databases that hold the same rows.
type pair struct {
	basalt, judge *pgconn.PgConn
	judgeEngine   string
}

// tuneJudge runs statements that keep PostgreSQL quick, if that is the judge.
func (p pair) tuneJudge(t *testing.T, sql string) {
	if p.judgeEngine == "postgresql" {
		execute(t, p.judge, sql)
	}
}

func newPair(t *testing.T, basalt, judge server, tables []sqlgen.Table) pair {
	p := pair{basalt.newDatabase(t), judge.newDatabase(t), judge.engine}
	options := []string{"", "", " WITH (clustering_key = 'i2, t')", " WITH (timekey = 'tz', time_bucket = '6 months')", " WITH (clustering_key = 'ref')"}
	for i, table := range tables {
		execute(t, p.basalt, table.Create()+options[i%len(options)])
		execute(t, p.judge, table.Create())
		p.tuneJudge(t, "CREATE INDEX ON "+table.Name+" (id)")
	}
	execute(t, p.judge, "SET statement_timeout = '1s'")
	p.tuneJudge(t, "SET max_parallel_workers_per_gather = 0")
	execute(t, p.basalt, "SET statement_timeout = '10s'")
	return p
}

// load adds the rows between two fractions of each table.
func (p pair) load(t *testing.T, tables []sqlgen.Table, from, to float64) {
	const rowsPerCopy = 4000
	for _, conn := range []*pgconn.PgConn{p.basalt, p.judge} {
		for _, table := range tables {
			count := float64(len(table.Rows))
			for rows := range slices.Chunk(table.Rows[int(from*count):int(to*count)], rowsPerCopy) {
				if _, err := conn.CopyFrom(t.Context(), strings.NewReader(strings.Join(rows, "")), "COPY "+table.Name+" FROM STDIN"); err != nil {
					t.Fatal(err)
				}
			}
		}
	}
	p.tuneJudge(t, "BEGIN; SET LOCAL statement_timeout = 0; SET LOCAL default_statistics_target = 5; ANALYZE; COMMIT")
}

const direct = "%s"

// routes are the ways in which Basalt is asked. Storing a query, or its rows, must change nothing.
var routes = []string{
	direct, direct, direct,
	"BEGIN; CREATE VIEW stored AS %s; TABLE stored",
	"BEGIN; CREATE TABLE stored AS %s; TABLE stored",
}

func (p pair) compare(t *testing.T, tables []sqlgen.Table, round uint64, count int) {
	judged, failed := 0, 0
	for i := 0; i < count && failed < *failures; i++ {
		q := sqlgen.NewQuery(tables, *seed<<32+round<<28+uint64(i))
		route := routes[i%len(routes)]
		if q.Ordered {
			route = direct
		}
		kind, _ := p.difference(t, q, route)
		if kind != unjudged {
			judged++
		}
		if kind == unjudged || kind == none {
			continue
		}
		failed++
		q = q.Shrink(func(simpler sqlgen.Query) bool {
			simplerKind, _ := p.difference(t, simpler, route)
			return simplerKind == kind
		})
		_, detail := p.difference(t, q, route)
		t.Errorf("-seed %d, round %d, query %d: %s\n%s\n%s", *seed, round, i, kind, fmt.Sprintf(route, q.SQL), detail)
	}
	t.Logf("round %d: the judge answered %d of %d queries", round, judged, count)
	if failed == 0 && judged < count/2 {
		t.Error("too few queries were judged")
	}
}

const (
	none     = ""
	unjudged = "the judge has no answer"
)

// difference names the way in which the two answers differ, and shows it.
func (p pair) difference(t *testing.T, q sqlgen.Query, route string) (kind, detail string) {
	r := &record{sql: q.SQL, command: []string{"query", "rowsort"}}
	if q.Ordered {
		r.command = r.command[:1]
	}
	want := mustRun(t, p.judge, r)
	if want.err != nil {
		// PostgreSQL refuses some full joins, and is too slow for some subqueries.
		if want.err.Code == "0A000" || want.err.Code == "57014" {
			return unjudged, ""
		}
		return "the query is faulty: " + want.err.Code, want.err.Message
	}
	r.sql = fmt.Sprintf(route, q.SQL)
	got := mustRun(t, p.basalt, r)
	if route != direct {
		execute(t, p.basalt, "ROLLBACK")
	}
	if got.err != nil {
		return "error " + got.err.Code, got.err.Message + "\n" + got.err.Detail
	}
	for _, o := range []outcome{got, want} {
		for i := range o.fields { // PostgreSQL's planner finds more modifiers as it folds constants.
			o.fields[i].TypeModifier = -1
		}
	}
	gotLines, wantLines := append(r.render(got), "(end)"), append(r.render(want), "(end)")
	for i := range min(len(gotLines), len(wantLines)) {
		if gotLines[i] != wantLines[i] {
			return "wrong answer", fmt.Sprintf("%d rows, want %d; line %d is\n%s\nwant\n%s", len(got.rows), len(want.rows), i, gotLines[i], wantLines[i])
		}
	}
	return none, ""
}

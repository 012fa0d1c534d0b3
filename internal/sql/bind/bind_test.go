package bind

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
	"github.com/basalt/basalt/internal/types"
)

// What statements mean is tested in test/sql. These tests are of what no answer shows.

// oneTable is a catalog of one empty table, t.
type oneTable struct{ view *table.View }

func (c oneTable) Lookup(_ context.Context, name Name) (Entry, error) {
	if name.Name != "t" {
		return Entry{}, nil
	}
	return Entry{Schema: tabletest.Schema, Relation: c.view.Relation()}, nil
}

func (c oneTable) View(context.Context, *catalog.Relation) (*table.View, error) { return c.view, nil }

func (oneTable) Relation(catalog.ID) *catalog.Relation { return nil }

func (oneTable) Sequence(*catalog.Sequence) func([]int64) error { return nil }

func (oneTable) ResolveFile(string) (string, error) { return "", sqlerr.Unsupported("a file") }

func newContext(t testing.TB) *Context {
	store := tabletest.Open(t)
	relation := tabletest.CreateTable(t, store, "t", []catalog.Column{
		{Name: "i", Type: types.Int4},
		{Name: "price", Type: types.NumericOf(15, 2)},
		{Name: "s", Type: types.Type{Kind: types.KindVarchar, Width: 20}},
		{Name: "c", Type: types.Type{Kind: types.KindChar, Width: 10}},
		{Name: "d", Type: types.Date},
		{Name: "at", Type: types.TimestampTZ, Default: "now()"},
	})
	return &Context{Ctx: t.Context(), Env: types.DefaultEnv(), Catalog: oneTable{tabletest.View(t, store, relation)}}
}

func bindText(c *Context, sql string) (Bound, error) {
	statements, err := parse.Statements(sql)
	if err != nil {
		return nil, err
	}
	return Statement(c, statements[0])
}

// A scan filters on encoded data only if the column is not under a cast.
func TestComparisonsKeepColumnsBare(t *testing.T) {
	c := newContext(t)
	for _, condition := range []string{
		"i = 5000000000", "i < 24.0", "i IN (1, 2.00)", "price < 24", "price BETWEEN 0.06 - 0.01 AND 0.070", "price IN (1, 2.5)",
		"s = 'a'", "s IN ('a', 'b')", "c = 'a '", "d < date '1994-01-01' + interval '1' year", "at >= date '2024-01-01'",
	} {
		bound, err := bindText(c, "SELECT FROM t WHERE "+condition)
		if err != nil {
			t.Fatal(err)
		}
		for _, e := range bound.(*Select).Query.Root.(*plan.Filter).Conditions {
			if e.Any(func(e *expr.Expr) bool { return e.Op == expr.OpCall && e.Any(readsRows) }) {
				t.Errorf("%s casts a column", condition)
			}
		}
	}
}

func TestLimits(t *testing.T) {
	doubling := "WITH w0 AS (SELECT 1)"
	for i := range 40 {
		doubling += fmt.Sprintf(", w%d AS NOT MATERIALIZED (SELECT 1 FROM w%d a, w%[2]d b)", i+1, i)
	}
	joins := "SELECT FROM t"
	for i := range maxJoined {
		joins += fmt.Sprintf(", t t%d", i)
	}
	c := newContext(t)
	for sql, want := range map[string]sqlerr.Code{
		"SELECT 1" + strings.Repeat(" + 1", maxDepth):                 sqlerr.StatementTooComplex,
		"SELECT 1" + strings.Repeat(" UNION SELECT 1", maxDepth):      sqlerr.StatementTooComplex,
		"SELECT 1" + strings.Repeat(", 1", maxOutputs):                sqlerr.TooManyColumns,
		"SELECT concat(1" + strings.Repeat(", 1", maxArguments) + ")": sqlerr.TooManyArguments,
		doubling + " TABLE w40":                                       sqlerr.StatementTooComplex,
		joins:                                                         sqlerr.StatementTooComplex,
	} {
		if _, err := bindText(c, sql); !sqlerr.Is(err, want) {
			t.Errorf("%.60s: got %v, want %s", sql, err, want)
		}
	}
}

func BenchmarkStatement(b *testing.B) {
	c := newContext(b)
	c.Params = &Params{Types: []types.Type{types.Int4, types.Text}, Values: []types.Value{types.IntValue(1), types.BytesValue("text")}}
	for _, s := range []struct{ name, sql string }{
		{"one", "SELECT 1"},
		{"literals", "INSERT INTO t VALUES (1, 2.50, 'text', 'code', '2024-01-01', '2024-01-01 12:00:00+00')"},
		{"parameters", "INSERT INTO t (i, s) VALUES ($1, $2)"},
		{"query", "SELECT s, sum(price * (1 - price)), avg(i) FROM t WHERE d < '2024-01-01' AND c LIKE 'a%' GROUP BY s ORDER BY 2 DESC LIMIT 10"},
	} {
		statements, err := parse.Statements(s.sql)
		b.Run(s.name, func(b *testing.B) {
			b.ReportAllocs()
			for err == nil && b.Loop() {
				_, err = Statement(c, statements[0])
			}
			if err != nil {
				b.Fatal(err)
			}
		})
	}
}

// FuzzStatement requires that any text is bound, or is refused as the user's mistake.
func FuzzStatement(f *testing.F) {
	for _, sql := range []string{
		"SELECT DISTINCT ON (s) s, sum(price) FILTER (WHERE i IN (1, 2)) FROM t GROUP BY 1 HAVING count(*) > $1 ORDER BY s, 2 DESC LIMIT 1",
		"WITH w(x) AS (VALUES (1), (2.5)) SELECT * FROM w, LATERAL (SELECT x) a FULL JOIN w b USING (x) EXCEPT ALL SELECT i, i FROM t",
		"SELECT (i, s) < ALL (SELECT u.i, c FROM t u WHERE u.d = t.d + interval '1' day), CASE i WHEN 1 THEN c::text END FROM t",
		"INSERT INTO t (i, price) SELECT g, (SELECT max(g)) FROM generate_series(1, 2) g",
		"CREATE TABLE u (a numeric(5, 2) NOT NULL DEFAULT 1) WITH (clustering_key = 'a')",
	} {
		f.Add(sql)
	}
	c := newContext(f)
	f.Fuzz(func(t *testing.T, sql string) {
		statements, _ := parse.Statements(sql)
		for _, s := range statements {
			c.Params = &Params{Infer: true}
			if _, err := Statement(c, s); sqlerr.Is(err, sqlerr.Internal) {
				t.Fatal(err)
			}
		}
	})
}

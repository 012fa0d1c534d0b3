package optimize_test

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/sql/execute"
	"github.com/basalt/basalt/internal/sql/sqltest"
	"github.com/basalt/basalt/internal/sqlerr"
)

// repeat joins n copies of a text, in which # counts from one and @ from zero.
func repeat(n int, text, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.NewReplacer("#", strconv.Itoa(i+1), "@", strconv.Itoa(i)).Replace(text)
	}
	return strings.Join(parts, separator)
}

// list makes queries that have n copies of a text in place of %s.
func list(query, text, separator string) func(int) string {
	return func(n int) string { return fmt.Sprintf(query, repeat(n, text, separator)) }
}

// chain makes queries over n WITH queries, each of which reads the one before.
func chain(first, step, last string) func(int) string {
	return func(n int) string {
		return fmt.Sprintf("WITH w0 AS (%s), %s "+last, first, repeat(n, "w# AS ("+step+")", ", "), n)
	}
}

// nest makes queries that have a text n deep in place of %s.
func nest(query, open, core, end string) func(int) string {
	return func(n int) string { return fmt.Sprintf(query, repeat(n, open, "")+core+strings.Repeat(end, n)) }
}

// shapes are queries that a program might write, at a size that no person would. In table t,
// a is 1 to 10, b is the same but NULL for 10, and s is a's text.
var shapes = []struct {
	name string
	size int
	sql  func(n int) string
	want string
}{
	{"chain join", 64, list("SELECT count(*) FROM t t0 %s", "JOIN t t# ON t#.a = t@.b", " "), "9"},
	{"long chain join", 200, list("SELECT count(*) FROM t t0 %s", "JOIN t t# ON t#.a = t@.b", " "), "9"},
	{"star join", 200, list("SELECT count(*) FROM t t0 %s", "JOIN t t# ON t#.a = t0.a", " "), "10"},
	{"filtered star join", 200, list("SELECT count(*) FROM t t0 %s", "JOIN t t# ON t#.a = t0.a AND t#.a <> -#", " "), "10"},
	{"bounded star join", 200, list("SELECT count(*) FROM t t0 %s", "JOIN t t# ON t#.a = t@.a AND t#.a > -#", " "), "10"},
	{"clique join", 64, func(n int) string {
		sql := "SELECT count(*) FROM t t0"
		for i := 1; i < n; i++ {
			sql += strings.ReplaceAll(" JOIN t t? ON t?.a = t0.a AND "+repeat(i, "t?.b <= t@.a", " AND "), "?", strconv.Itoa(i))
		}
		return sql
	}, "9"},
	{"left joins", 200, list("SELECT count(*) FROM t t0 %s", "LEFT JOIN t t# ON t#.a = t@.b", " "), "10"},
	{"full joins", 200, list("SELECT count(*) FROM t t0 %s", "FULL JOIN t t# ON t#.a = t@.a", " "), "10"},
	{"full joins using", 200, list("SELECT count(*) FROM t t0 %s WHERE a > 0", "FULL JOIN t t# USING (a)", " "), "10"},
	{"scalar subqueries", 1000, list("SELECT %s > 0", "(SELECT max(a) FROM t WHERE a < #+1)", " + "), "t"},
	{"correlated aggregates", 1000, list("SELECT count(*) FROM t o WHERE %s", "(SELECT count(*) FROM t WHERE a = o.a) <= #", " AND "), "10"},
	{"correlated values", 1000, list("SELECT count(*) FROM t o WHERE 0 < %s", "(SELECT b + # FROM t WHERE a = o.a)", " + "), "9"},
	{"correlated inequalities", 500, list("SELECT count(*) FROM t o WHERE 0 < %s", "(SELECT count(*) FROM t WHERE a < o.a + #)", " + "), "10"},
	{"guarded subqueries", 500, list("SELECT count(CASE %s END) FROM t o", "WHEN (SELECT b FROM t WHERE a = o.a) = # THEN (SELECT s FROM t WHERE a = o.b)", " "), "9"},
	{"exists", 1000, list("SELECT count(*) FROM t o WHERE %s", "EXISTS (SELECT FROM t WHERE a = o.a AND a <> -#)", " AND "), "10"},
	{"alternative exists", 1000, list("SELECT count(*) FROM t o WHERE %s", "EXISTS (SELECT FROM t WHERE a = o.a + #)", " OR "), "9"},
	{"not in", 1000, list("SELECT count(*) FROM t WHERE %s", "b NOT IN (SELECT -a - # FROM t)", " AND "), "9"},
	{"nested in", 300, nest("SELECT count(*) FROM t WHERE a IN (%s)", "SELECT a FROM t WHERE a IN (", "SELECT b FROM t", ")"), "9"},
	{"nested exists", 300, nest("SELECT count(*) FROM t t0 WHERE %s", "EXISTS (SELECT FROM t t# WHERE t#.a = t@.a AND ", "true", ")"), "10"},
	{"nested exists of the outermost", 100, nest("SELECT count(*) FROM t t0 WHERE %s", "EXISTS (SELECT FROM t t# WHERE t#.a = t0.a AND ", "true", ")"), "10"},
	{"nested scalars", 100, nest("SELECT sum(%s) FROM t t0", "(SELECT max(a) FROM t t# WHERE t#.a <= t@.a AND 0 < ", "1", ")"), "55"},
	{"nested tables", 300, nest("SELECT count(*) FROM %s WHERE a > 0", "(SELECT a + 1 AS a FROM ", "t", ") x"), "10"},
	{"filtered steps", 800, chain("SELECT a FROM t", "SELECT a + 1 AS a FROM w@ WHERE a > @", "SELECT count(*) FROM w%d"), "10"},
	{"nested case", 400, nest("SELECT count(*) FROM t WHERE %s > 0", "CASE WHEN a = -# THEN 0 ELSE (", "a", ") END"), "10"},
	{"nested coalesce", 400, nest("SELECT count(*) FROM t WHERE %s > 0", "coalesce(nullif(", "a", ", 5), 1)"), "10"},
	{"nested greatest", 400, nest("SELECT count(*) FROM t WHERE %s > 0", "greatest(b, ", "a", ")"), "10"},
	{"nested between", 400, nest("SELECT count(*) FROM t WHERE %s", "(", "(a > 1)", " BETWEEN true AND (b > 0))"), "8"},
	{"nested connectives", 400, nest("SELECT count(*) FROM t WHERE %s", "(a = -# OR (b > -# AND ", "true", "))"), "9"},
	{"in integers", 100_000, list("SELECT count(*) FROM t WHERE b IN (%s)", "#000 - 999", ","), "1"},
	{"in strings", 100_000, list("SELECT count(*) FROM t WHERE s IN (%s)", "'#'", ","), "10"},
	{"in numerics", 100_000, list("SELECT count(*) FROM t WHERE a / 2.0 IN (%s)", "#.5", ","), "4"},
	{"in with null", 100_000, list("SELECT count(*) FROM t WHERE b NOT IN (NULL, %s)", "#", ","), "0"},
	{"in across joins", 100_000, list("SELECT count(*) FROM t JOIN t u USING (a) JOIN t v USING (a) WHERE a IN (%s)", "#", ","), "10"},
	{"in pairs", 5000, list("SELECT count(*) FROM t WHERE (a, b) IN (%s)", "(#, #)", ","), "9"},
	{"in values", 100_000, list("SELECT count(*) FROM t WHERE b IN (VALUES %s)", "(#)", ","), "9"},
	{"alternatives", 10_000, list("SELECT count(*) FROM t WHERE %s OR a = 10", "b = #", " OR "), "10"},
	{"conditions", 10_000, list("SELECT count(*) FROM t WHERE %s", "b <> -#", " AND "), "9"},
	{"case arms", 5000, list("SELECT count(CASE a %s END) FROM t", "WHEN # THEN b", " "), "9"},
	{"folds", 1500, list("SELECT %s > 0 FROM t", "sum(a + #)", " + "), "t"},
	{"keys", 1500, list("SELECT count(*) FROM (SELECT FROM t GROUP BY %s) x", "a + #", ", "), "10"},
	{"sort keys", 1500, list("SELECT a FROM t ORDER BY %s LIMIT 1", "a + #", ", "), "1"},
	{"union all", 1000, list("SELECT count(DISTINCT a) FROM (%s) x WHERE a > 5", "SELECT a FROM t WHERE b <> -#", " UNION ALL "), "4"},
	{"except", 500, list("SELECT count(*) FROM (SELECT a FROM t %s) x", "EXCEPT SELECT -#", " "), "10"},
	{"doubling sums", 200, chain("SELECT a::float8 AS x FROM t", "SELECT x + x AS x FROM w@", "SELECT count(*) FROM w%d WHERE x > 0"), "10"},
	{"doubling cases", 200, chain("SELECT a, b AS x FROM t", "SELECT a, CASE WHEN a > # THEN x + 1 ELSE x + 2 END AS x FROM w@", "SELECT count(*) FROM w%d WHERE x > 0"), "9"},
	{"doubling conditions", 200, chain("SELECT a, b > 0 AS x FROM t", "SELECT a, (a > # AND x) OR (a <= # AND x) AS x FROM w@", "SELECT count(*) FROM w%d WHERE x"), "9"},
	{"doubling conjunctions", 200, chain("SELECT b > 0 AS x FROM t", "SELECT x AND x AS x FROM w@", "SELECT count(*) FROM w%d WHERE x"), "9"},
	{"doubling in a subquery", 200, func(n int) string {
		step := "(SELECT CASE WHEN o.a > # THEN x + 1 ELSE x + 2 END AS x FROM "
		return nest("SELECT count((SELECT x FROM %s)) FROM t o", step, "(SELECT o.b AS x) w", ") w")(n)
	}, "9"},
	{"doubling reads", 200, chain("SELECT a FROM t", "SELECT a FROM w@ JOIN w@ other USING (a)", "SELECT count(*) FROM w%d"), "10"},
	{"doubling unions", 200, chain("SELECT a FROM t", "SELECT a FROM w@ UNION SELECT a FROM w@", "SELECT count(*) FROM w%d"), "10"},
}

func openTen(t testing.TB) *sqltest.DB {
	db := sqltest.Open(t)
	db.Create(t, "CREATE TABLE t AS SELECT i AS a, nullif(i, 10) AS b, i::text AS s FROM generate_series(1, 10) i")
	return db
}

// allocated returns the bytes of Go heap that f takes, which unlike its time is the same in every run.
func allocated(f func()) float64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return float64(after.TotalAlloc - before.TotalAlloc)
}

// In these shapes each join passes on the columns of those before, or takes their conditions.
var quadratic = []string{
	"chain join", "clique join", "bounded star join", "left joins", "full joins", "full joins using", "correlated aggregates", "correlated values",
	"correlated inequalities", "guarded subqueries", "exists", "alternative exists", "nested tables", "filtered steps",
}

func TestWorkGrowsWithTheQuery(t *testing.T) {
	db := openTen(t)
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			var got string
			var err error
			cost := func(n int) float64 {
				sql := shape.sql(n)
				return allocated(func() { got, err = db.Query(t.Context(), sql) })
			}
			n := min(shape.size/16, 500)
			small, large, allowed := cost(n), cost(4*n), 8.0
			if slices.Contains(quadratic, shape.name) {
				allowed = 20
			}
			if got != shape.want || err != nil {
				t.Errorf("got %q (%v), want %q", got, err, shape.want)
			}
			if large > allowed*small {
				t.Errorf("four times the query takes %.1f times the memory", large/small)
			}
		})
	}
}

func BenchmarkShapes(b *testing.B) {
	db := openTen(b)
	for _, shape := range shapes {
		b.Run(shape.name, func(b *testing.B) {
			sql := shape.sql(shape.size)
			for b.Loop() {
				if got, err := db.Query(b.Context(), sql); got != shape.want || err != nil {
					b.Fatalf("got %q (%v), want %q", got, err, shape.want)
				}
			}
		})
	}
}

func TestWhatIsTooLargeIsRefused(t *testing.T) {
	db := openTen(t)
	for _, sql := range []string{
		list("SELECT FROM t o WHERE true IN (%s)", "EXISTS (SELECT FROM t WHERE a = o.a + #)", ", ")(2001),
		list("SELECT FROM t o WHERE 1 IN (%s)", "(SELECT count(*) FROM t WHERE a < o.a + #)", ", ")(2000),
	} {
		if _, err := db.Query(t.Context(), sql); !sqlerr.Is(err, sqlerr.StatementTooComplex) {
			t.Errorf("%.80s: got %v", sql, err)
		}
	}
}

func TestPlanningMakesNoLargeValuesOutsideTheBudget(t *testing.T) {
	db := openTen(t)
	for _, sql := range []string{
		nest("SELECT count(*) FROM t WHERE s = %s", "repeat(", "'x'", ", 2)")(28),
		"SELECT count(*) FROM t JOIN t u USING (a) WHERE repeat(t.s, 50000000) <> ''",
	} {
		var err error
		bytes := allocated(func() { _, err = execute.Prepare(t.Context(), db.MustBind(t, sql), db.Options) })
		if err != nil || bytes > 64<<20 {
			t.Errorf("%.80s: took %.0f bytes, and gave %v", sql, bytes, err)
		}
	}
}

func TestPlanningCanBeCancelled(t *testing.T) {
	db := openTen(t)
	q := db.MustBind(t, "SELECT FROM t JOIN t u USING (a)")
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := execute.Prepare(ctx, q, db.Options); !sqlerr.Is(err, sqlerr.QueryCanceled) {
		t.Errorf("got %v", err)
	}
}

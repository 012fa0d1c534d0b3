package analysis_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/sql/analysis"
	"github.com/basalt/basalt/internal/sql/optimize"
	"github.com/basalt/basalt/internal/sql/sqltest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// generator writes queries whose columns are the bigints a, b and c.
type generator struct{ *rand.Rand }

// expand picks a form and fills it in: $r is a relation, $v a value and $c a condition over
// columns, $x one of those columns, and $n a small number.
func (g generator) expand(depth int, columns []string, forms ...string) string {
	parts := strings.Split(exectest.Pick(g.Rand, forms...), "$")
	for i, part := range parts[1:] {
		var filled string
		switch part[0] {
		case 'r':
			filled = g.relation(depth - 1)
		case 'v':
			filled = g.value(min(depth-1, 2), columns)
		case 'c':
			filled = g.condition(min(depth-1, 1), columns)
		case 'x':
			filled = exectest.Pick(g.Rand, columns...)
		default:
			filled = fmt.Sprintf("(%d)", exectest.Pick(g.Rand, -7, -1, 0, 1, 2, 3, 10, 100))
		}
		parts[i+1] = filled + part[1:]
	}
	return strings.Join(parts, "")
}

func (g generator) value(depth int, columns []string) string {
	if depth <= 0 {
		return g.expand(0, columns, "$x", "$x", "$x", "$n::bigint")
	}
	return g.expand(depth, columns, "$x", "$x", "($v + $v)", "($v - $v)", "($v * $v)", "($v / nullif($v, 0))", "($v / -3)", "($v % 7)", "($v % $v)",
		"(-$v)", "abs($v)", "($v & $v)", "$v::int::bigint", "coalesce($v, $v)", "greatest($v, $v)", "least($v, $v, NULL)", "($c)::int::bigint",
		"CASE WHEN $c THEN $v END", "CASE WHEN $c THEN $v ELSE $v END", "($v * 0.35)::bigint", "round($v * 0.35, 1)::bigint", "floor($v * 0.35)::bigint",
		"extract(year FROM date '2000-01-01' + $v::int)::bigint", "extract(dow FROM date '2000-01-01' + $v::int)::bigint",
		"(date_trunc('month', timestamp '2000-01-01' + $v * interval '1 day')::date - date '1999-01-01')::bigint",
		"(SELECT max(a) FROM small WHERE a < $x)", "(SELECT count(*) FROM small WHERE b = $x)", "(SELECT c FROM small WHERE a = $x)", "(SELECT min(b) FROM small)")
}

func (g generator) condition(depth int, columns []string) string {
	if depth <= 0 {
		return g.expand(0, columns, "$x < $n", "$x >= $n", "$x = $n", "$x <> $n", "$x IN ($n, $n)", "$x NOT IN ($n, $n)", "$x IS NULL", "$x IS NOT NULL", "$x = $x")
	}
	return g.expand(depth, columns, "$c", "$c", "($c AND $c)", "($c OR $c)", "NOT ($c)", "$v < $v", "$v IS DISTINCT FROM $v", "$x IN ($x, $n, NULL)",
		"$x IN (SELECT b FROM small)", "$x NOT IN (SELECT a FROM small)", "EXISTS (SELECT FROM big WHERE c = $x)", "NOT EXISTS (SELECT FROM small WHERE b = $x)")
}

func (g generator) relation(depth int) string {
	if depth <= 0 {
		return exectest.Pick(g.Rand, "big", "big", "small", "small", "nothing", "(SELECT i a, i b, NULL::bigint c FROM generate_series(1::bigint, 5) i)")
	}
	if g.IntN(3) == 0 {
		// Grouping the right side by its key keeps the result no larger than the two sides.
		kind := exectest.Pick(g.Rand, "", "", "LEFT", "RIGHT", "FULL")
		return g.expand(depth, []string{"l.a", "l.b", "l.c", "r.a", "r.b", "r.c"},
			"(SELECT $x a, $v b, $x c FROM $r l "+kind+" JOIN (SELECT a, min(b) b, max(c) c FROM $r x GROUP BY a) r ON l.b = r.a WHERE $c OR $c)",
			"(SELECT l.a, $x b, $v c FROM $r l "+kind+" JOIN small r ON l.a = r.a AND $x >= $n)",
			"(SELECT $x a, $x b, r.a c FROM small l "+kind+" JOIN $r r ON l.a = r.c)")
	}
	return g.expand(depth, []string{"x.a", "x.b", "x.c"},
		"(SELECT $x a, $v b, $v c FROM $r x)", "(SELECT * FROM $r x WHERE $c)", "(SELECT * FROM $r x WHERE $c AND $c)",
		"(SELECT a, min($v) b, count($v) c FROM $r x GROUP BY a)", "(SELECT $v a, sum($v)::bigint b, max($v) FILTER (WHERE $c) c FROM $r x GROUP BY 1)",
		"(SELECT min($v) a, count(DISTINCT $x) b, max($x) c FROM $r x WHERE $c)", "(SELECT DISTINCT a, b, $v c FROM $r x)",
		"(SELECT * FROM $r x ORDER BY $x DESC)", "(SELECT * FROM $r x ORDER BY $x DESC, 1, 2, 3 LIMIT 50)", "(SELECT * FROM $r x ORDER BY $x, 1, 2, 3 LIMIT 9 OFFSET 2)",
		"(SELECT * FROM $r x LIMIT 1e9)",
		"(SELECT * FROM $r x UNION ALL SELECT * FROM $r x)", "(SELECT * FROM $r x EXCEPT SELECT * FROM $r x)",
		"(WITH w AS MATERIALIZED (SELECT * FROM $r x) SELECT * FROM w x WHERE $c)", "(SELECT a, b, i c FROM $r x, generate_series(b % 2, 1) i)")
}

// checker holds a column's values to what was promised of them.
type checker struct {
	analysis.Column
	last types.Value
}

func (c *checker) check(v *vector.Vector) error {
	for row := range v.Len {
		value := v.Value(row)
		switch {
		case value.Null && (c.NotNull || c.Sorted),
			!value.Null && c.Bounded && (value.Word < c.Lo || value.Word > c.Hi),
			c.Sorted && !c.last.Null && value.Word < c.last.Word:
			return fmt.Errorf("%+v after %+v breaks the promises %+v", value, c.last, c.Column)
		}
		c.last = value
	}
	return nil
}

func openTables(t *testing.T) *sqltest.DB {
	db := sqltest.Open(t)
	db.Create(t, "CREATE TABLE big AS SELECT i / 2 - 50 AS a, nullif(i % 23 - 11, 3) AS b, i * 7919 % 1009 AS c FROM generate_series(1::bigint, 36000) i")
	db.Create(t, "CREATE TABLE small AS SELECT i AS a, nullif(i % 5, 0) AS b, 7 - i AS c FROM generate_series(-8::bigint, 12) i")
	db.Create(t, "CREATE TABLE nothing AS SELECT * FROM small WHERE false")
	return db
}

// isDataError is true of what a random expression may well do: overflow, or divide by zero.
func isDataError(err error) bool {
	return err != nil && strings.HasPrefix(string(sqlerr.From(err).Code), "22")
}

func TestPromisesHold(t *testing.T) {
	db, promised := openTables(t), map[string]int{}
	exectest.Seeds(t, 600, func(t *testing.T, rng *rand.Rand, workers int) {
		sql := "SELECT * FROM " + generator{rng}.relation(1+rng.IntN(3)) + " x"
		q, analyzer := db.MustBind(t, sql), analysis.New(t.Context(), db.Options.Env)
		if err := optimize.Query(t.Context(), db.Options.Env, q, analyzer); err != nil {
			t.Fatalf("%s: %v", sql, err)
		}
		facts := analyzer.Of(q.Root)
		if !(facts.Rows >= 1 && facts.Rows <= 1e30) {
			t.Errorf("%s: estimated %v rows", sql, facts.Rows)
		}
		var checkers []*checker
		for _, column := range q.Output {
			c := facts.Columns[column.ID]
			checkers = append(checkers, &checker{c, types.Null})
			for name, made := range map[string]bool{"not null": c.NotNull, "bounded": c.Bounded, "sorted": c.Sorted} {
				if made {
					promised[name]++
				}
			}
		}
		db.Options.Workers = workers
		err := db.Run(t.Context(), db.MustBind(t, sql), func(b *vector.Batch) (err error) {
			for i := 0; i < len(checkers) && err == nil; i++ {
				err = checkers[i].check(b.Columns[i])
			}
			return err
		})
		if err != nil && !isDataError(err) {
			t.Errorf("%s: %v", sql, err)
		}
		if used := db.Options.Pool.Used(); used != 0 {
			t.Fatalf("%s: %d bytes are still in use", sql, used)
		}
	})
	if len(promised) != 3 {
		t.Errorf("the only promises were %v", promised)
	}
}

// A table that is read through the view below promises nothing, and takes no filters or sieves.
func TestAnswersDoNotDependOnWhatIsKnown(t *testing.T) {
	db := openTables(t)
	const blind = "(SELECT a::text::bigint a, b::text::bigint b, c::text::bigint c FROM public.%s LIMIT 1e9)"
	views := fmt.Sprintf("WITH big AS "+blind+", small AS "+blind+" ", "big", "small")
	exectest.Seeds(t, 200, func(t *testing.T, rng *rand.Rand, workers int) {
		sql := "SELECT count(*), count(a), count(b), count(c), sum(a), sum(b), sum(c), sum((a % 99) * (b % 99) * (c % 99)) FROM " +
			generator{rng}.relation(2+rng.IntN(2)) + " x"
		db.Options.Workers = workers
		got, err := db.Query(t.Context(), sql)
		db.Options.Workers = 1
		want, blindErr := db.Query(t.Context(), views+sql)
		if !isDataError(err) && !isDataError(blindErr) && (err != nil || blindErr != nil || got != want) {
			t.Errorf("%s: got %s (%v), want %s (%v)", sql, got, err, want, blindErr)
		}
	})
}

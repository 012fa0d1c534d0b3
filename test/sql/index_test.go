package sql_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
)

// indexedColumns gives each column its type, and its value as an expression of an integer.
var indexedColumns = []struct{ name, typ, value string }{
	{"i", "int", "# % 5000 - 2500"},
	{"rare", "smallint", "CASE WHEN # % 997 = 0 THEN 2 + # % 5 ELSE # % 2 END"},
	{"f", "float8", "CASE # % 500 WHEN 0 THEN 'NaN' WHEN 1 THEN '-0' WHEN 2 THEN '0' ELSE (# % 9000 - 4000) / 8.0::float8 END"},
	{"wide", "numeric(30, 2)", "(# % 7000 - 3000) / 4.0"},
	{"free", "numeric", "(# % 7000 - 3000) / 8.0"},
	{"d", "date", "date '2020-01-01' + (# % 3000)::int"},
	{"span", "interval", "(# % 40) * interval '1 day' + (# % 97) * interval '12 hours'"},
	{"u", "uuid", "md5((# % 20000)::text)::uuid"},
	{"c", "char(8)", "(# % 3000)::text"},
	{"v", "varchar(40)", "'Ünï_' || (# % 9000)::text || '%'"},
	{"url", "text", "CASE # % 3 WHEN 0 THEN 'HTTP' ELSE 'http' END || '://example.com/' || left(md5((# % 20000)::text), (# % 20)::int)"},
}

func rowsOf(t *testing.T, conn *pgconn.PgConn, sql string) string {
	t.Helper()
	result := conn.ExecParams(t.Context(), sql, nil, nil, nil, nil).Read()
	if result.Err != nil {
		t.Fatalf("%s: %v", sql, result.Err)
	}
	return fmt.Sprintf("%s", result.Rows)
}

func scrambled(n int) int { return n * 7919 % 1000003 }

func randomIndexedCondition(r *rand.Rand, rows int) string {
	column, n := indexedColumns[r.IntN(len(indexedColumns))], scrambled(r.IntN(rows))
	value := func(n int) string {
		return fmt.Sprintf("(%s)::%s", strings.ReplaceAll(column.value, "#", strconv.Itoa(n)), column.typ)
	}
	if (column.name == "url" || column.name == "v") && r.IntN(2) == 0 {
		piece := func() string { return fmt.Sprintf("right(%s, %d)", value(n), 1+r.IntN(9)) }
		return column.name + []string{
			" LIKE '%' || " + piece(), " ILIKE '%' || upper(" + piece() + ") || '%'", " NOT LIKE '%' || " + piece(), " ^@ " + value(n),
			" LIKE 'h_tp%' || " + piece() + " || '%'", ` LIKE '%\_` + strconv.Itoa(n%900) + `_\%'`, " LIKE '%ï!_" + strconv.Itoa(n%900) + "%' ESCAPE '!'",
		}[r.IntN(7)]
	}
	return column.name + []string{
		" = " + value(n), " = " + value(n), " <> " + value(n), " < " + value(n), " >= " + value(n), " IS NULL",
		" IN (" + value(n) + ", " + value(n+1) + ")", " IN (" + value(n) + ", NULL)", " NOT IN (" + value(n) + ", " + value(n+1) + ")",
		" BETWEEN " + value(n) + " AND " + value(n+r.IntN(4)),
	}[r.IntN(10)]
}

// TestIndexesChangeNoAnswer gives two tables the same history, and only one of them indexes.
func TestIndexesChangeNoAnswer(t *testing.T) {
	t.Run("alone", func(t *testing.T) { compareIndexed(t, startBasalt(t).newDatabase(t), 1) })
	t.Run("cluster", func(t *testing.T) { compareIndexed(t, startCluster(t, 256<<20).newDatabase(t), 2) })
}

func compareIndexed(t *testing.T, conn *pgconn.PgConn, seed uint64) {
	r, rows := rand.New(rand.NewPCG(seed, 0)), 0
	var definitions, names, values []string
	for _, c := range indexedColumns {
		definitions, names = append(definitions, c.name+" "+c.typ), append(names, c.name)
		values = append(values, fmt.Sprintf("CASE WHEN id %% 53 <> %d THEN %s END", len(names), strings.ReplaceAll(c.value, "#", "$n")))
	}
	both := func(sql string) {
		execute(t, conn, strings.ReplaceAll(sql, "$t", "plain"))
		execute(t, conn, strings.ReplaceAll(sql, "$t", "indexed"))
	}
	load := func(n int) {
		both(fmt.Sprintf("INSERT INTO $t SELECT id, %s FROM (SELECT id, id::bigint * 7919 %% 1000003 AS n FROM generate_series(%d, %d) id) s",
			strings.ReplaceAll(strings.Join(values, ", "), "$n", "n"), rows, rows+n-1))
		rows += n
	}
	compare := func(stage string) {
		t.Helper()
		const queries = 50
		used := 0
		for range queries {
			condition := randomIndexedCondition(r, rows)
			if r.IntN(5) == 0 {
				condition += []string{" AND ", " OR "}[r.IntN(2)] + randomIndexedCondition(r, rows)
			}
			const query = "SELECT count(*), sum(id) FROM %s WHERE %s"
			if got, want := rowsOf(t, conn, fmt.Sprintf(query, "indexed", condition)), rowsOf(t, conn, fmt.Sprintf(query, "plain", condition)); got != want {
				t.Errorf("%s, where %s: got %s, want %s", stage, condition, got, want)
			}
			if used < 5 && strings.Contains(rowsOf(t, conn, "EXPLAIN ANALYZE "+fmt.Sprintf(query, "indexed", condition)), "by index") {
				used++
			}
		}
		if used < 5 {
			t.Errorf("%s, only %d of %d queries used an index", stage, used, queries)
		}
	}
	requireWhole := func() {
		t.Helper()
		if got := rowsOf(t, conn, "SELECT count(*) FROM sys.indexes WHERE indexed_segments < segments OR segments = 0"); got != "[[0]]" {
			t.Errorf("%s indexes lack a segment", got)
		}
	}
	all := strings.Join(names, ", ")
	both("CREATE TABLE $t (id int, " + strings.Join(definitions, ", ") + ")")
	load(30_000)
	execute(t, conn, "CREATE INDEX hashed ON indexed USING hash ("+all+"); CREATE INDEX ON indexed USING ngram (url, v)")
	requireWhole()
	compare("with indexes on existing rows")

	execute(t, conn, "BEGIN")
	load(15_000)
	execute(t, conn, "CREATE INDEX ON indexed USING bitmap ("+all+"); DROP INDEX hashed")
	compare("in a transaction")
	execute(t, conn, "COMMIT")
	load(15_000)
	requireWhole()
	load(100)
	compare("with new segments and pages")

	execute(t, conn, "BEGIN")
	both("DELETE FROM $t WHERE id % 41 = 0 OR i = 77")
	both("UPDATE $t SET (" + all + ") = (" + strings.ReplaceAll(strings.Join(values, ", "), "$n", "((id + 1)::bigint * 7919 % 1000003)") + ") WHERE id % 13 = 0")
	compare("with changes of its own")
	execute(t, conn, "COMMIT")
	compare("with deleted and updated rows")
	both("ALTER TABLE $t ALTER i TYPE bigint, ALTER wide TYPE numeric(15, 3), ALTER v TYPE text")
	compare("after changes of types")
	execute(t, conn, "VACUUM")
	requireWhole()
	compare("after compaction")
}

func TestIndexesOfArrays(t *testing.T) {
	conn, r := startCluster(t, 256<<20).newDatabase(t), rand.New(rand.NewPCG(3, 0))
	const rows = 12_000
	elements := []string{"(#)::int", "'tag' || #", "(#) / 4.0", "(# - 50) * -0.5::float8", "md5((#)::text)::uuid", "(#)::text::char(6)"}
	arrayOf := func(element string, numbers ...string) string {
		for i, n := range numbers {
			numbers[i] = strings.ReplaceAll(element, "#", n)
		}
		return "ARRAY[" + strings.Join(numbers, ", ") + "]"
	}
	var columns, names []string
	for i, element := range elements {
		names = append(names, fmt.Sprint("a", i))
		columns = append(columns, fmt.Sprintf("CASE id %% 31 WHEN 0 THEN NULL WHEN 1 THEN '{}' ELSE %s END AS a%d",
			arrayOf(element, "(id % 900)", "(id % 300)", "nullif(id % 2, 1)"), i))
	}
	execute(t, conn, fmt.Sprintf("CREATE TABLE plain AS SELECT id, %s FROM generate_series(1, %d) id", strings.Join(columns, ", "), rows))
	execute(t, conn, "CREATE TABLE indexed AS TABLE plain; CREATE INDEX ON indexed ("+strings.Join(names, ", ")+")")
	execute(t, conn, "VACUUM")
	for i, element := range elements {
		served := []string{"$a @> $two", "$two <@ $a", "$a && $two", "$two && $a"}
		if i < 2 {
			served = append(served, "$one = ANY ($a)")
		}
		for f, form := range append(served, "$one = ANY ($a)", "$a <@ $two", "$two @> $a", "$a @> '{}'", "$one < ANY ($a)",
			"$one <> ALL ($a)", "$a = $own", "$a < $own", "NOT $a && $two") {
			n := 2 + r.IntN(800)
			a, b := strconv.Itoa(n), strconv.Itoa(n%300)
			condition := strings.NewReplacer("$a", names[i], "$one", "("+strings.ReplaceAll(element, "#", a)+")",
				"$two", arrayOf(element, a, b), "$own", arrayOf(element, a, b, "0")).Replace(form)
			query := "SELECT count(*), sum(id) FROM $t WHERE " + condition
			indexed := strings.Replace(query, "$t", "indexed", 1)
			if got, want := rowsOf(t, conn, indexed), rowsOf(t, conn, strings.Replace(query, "$t", "plain", 1)); got != want {
				t.Errorf("where %s: got %s, want %s", condition, got, want)
			}
			if f < len(served) && !strings.Contains(rowsOf(t, conn, "EXPLAIN ANALYZE "+indexed), "by index") {
				t.Errorf("no index served %s", condition)
			}
		}
	}
}

// TestIndexesOfARacingLoad has a load that began before CREATE INDEX commit after it.
func TestIndexesOfARacingLoad(t *testing.T) {
	c := startCluster(t, 256<<20)
	conn := c.newDatabase(t)
	loader := c.connect(t, strings.Trim(rowsOf(t, conn, "SELECT current_database()"), "[]"))
	const load = "INSERT INTO t SELECT i, md5(i::text) FROM generate_series(1, 70000) i"
	const needle = "SELECT count(*) FROM t WHERE s = md5('4242')"
	require := func(sql, want string) {
		t.Helper()
		if got := rowsOf(t, conn, sql); !strings.Contains(got, want) {
			t.Errorf("%s: got %s, want %s", sql, got, want)
		}
	}
	execute(t, conn, "CREATE TABLE t (i int, s text); "+load)
	execute(t, loader, "BEGIN; "+load)
	execute(t, conn, "CREATE INDEX ON t (s)")
	execute(t, loader, "COMMIT")
	require(needle, "[[2]]")
	execute(t, conn, "VACUUM")
	require("SELECT indexed_segments = segments FROM sys.indexes", "[[t]]")

	c.network.Down(foundationName(1))
	defer c.network.Heal(foundationName(1))
	c.network.Down(foundationName(2))
	defer c.network.Heal(foundationName(2))
	require(needle, "[[2]]")
	require("EXPLAIN ANALYZE "+needle, "by index")
}

func TestIndexesSpareBytes(t *testing.T) {
	conn := startBasalt(t).newDatabase(t)
	execute(t, conn, `CREATE TABLE t AS SELECT md5(i::text)::uuid AS u, 'https://example.com/' || md5(i::text) AS url, (i * 37 % 101) * 2 AS even
		FROM generate_series(1, 200000) i`)
	bytesRead := func(condition string) int {
		plan := rowsOf(t, conn, "EXPLAIN ANALYZE SELECT count(*) FROM t WHERE "+condition)
		n, err := strconv.Atoi(regexp.MustCompile(`Read: (\d+) bytes`).FindStringSubmatch(plan)[1])
		must(t, err)
		return n
	}
	for definition, absent := range map[string]string{
		"hash (u)": "u = md5('0')::uuid", "ngram (url)": "url ILIKE '%C0FFEE123456%'", "bitmap (even)": "even = 51",
	} {
		scanned := bytesRead(absent)
		execute(t, conn, "CREATE INDEX i ON t USING "+definition)
		if got := bytesRead(absent); got > scanned/10 {
			t.Errorf("%s read %d bytes, and a scan %d", definition, got, scanned)
		}
		execute(t, conn, "DROP INDEX i")
		execute(t, conn, "VACUUM")
		if got := bytesRead(absent); got < scanned/2 {
			t.Errorf("%s read only %d bytes after it was dropped", definition, got)
		}
	}
}

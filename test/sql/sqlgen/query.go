package sqlgen

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
)

// workRows is about how many rows a query may make PostgreSQL visit.
const workRows = 200_000

type generator struct {
	dice
	tables  []Table
	largest int
}

// scope is what an expression can read.
type scope struct {
	columns, outer []value
	// ungrouped, after grouping, is the scope of an aggregate's arguments.
	ungrouped *scope
	// named lists the WITH queries.
	named []relation
	// nesting is how many more levels of subquery there may be, and budget how many rows each may visit.
	nesting, budget int
}

// inner is the scope in which a subquery of s starts.
func (s scope) inner() scope {
	return scope{outer: slices.Concat(s.columns, s.outer), named: s.named, nesting: s.nesting - 1, budget: s.budget}
}

// relation is a query or an item of FROM.
type relation struct {
	sql     string
	columns []value
	// rows is roughly the most that it has.
	rows int
}

// shape is what the user of a query needs of it.
type shape struct {
	oneRow, canonical, ordered bool
	// mixed is set if the rows will meet those of another query, whose equal values may print differently.
	mixed bool
}

func generate(tables []Table, seed uint64, cut map[uint64]bool) Query {
	g := &generator{tables: tables, dice: dice{stream: rand.New(rand.NewPCG(seed, 1)), cut: cut}}
	for _, t := range tables {
		g.largest = max(g.largest, len(t.Rows))
	}
	var want shape
	g.sometimes(4, func() { want.ordered = true })
	q := g.query(scope{nesting: g.roll(4), budget: workRows}, g.someKinds(), want)
	return Query{SQL: q.sql, Ordered: want.ordered, tables: tables, seed: seed, dice: g.dice}
}

func (g *generator) someKinds() []kind {
	kinds := []kind{g.someKind()}
	for range 3 {
		g.sometimes(2, func() { kinds = append(kinds, g.someKind()) })
	}
	return kinds
}

// newAlias returns the first name that no column in sight has.
func newAlias(s scope, beside []value) string {
	for n := 1; ; n++ {
		name := "t" + strconv.Itoa(n)
		taken := func(v value) bool { return strings.HasPrefix(v.sql, name+".") }
		if !slices.ContainsFunc(beside, taken) && !slices.ContainsFunc(s.outer, taken) {
			return name
		}
	}
}

// query makes a query whose columns, named c1, c2 and so on, have the given kinds.
func (g *generator) query(s scope, kinds []kind, want shape) (q relation) {
	defer g.part()()
	with := ""
	g.sometimes(8, func() {
		if s.nesting > 0 {
			named := g.query(s.inner(), g.someKinds(), shape{})
			name := "w" + strconv.Itoa(len(s.named))
			with = fmt.Sprintf("WITH %s AS %s(%s) ", name, pick(&g.dice, "", "", "MATERIALIZED ", "NOT MATERIALIZED "), named.sql)
			named.sql = name
			s.named = append(slices.Clip(s.named), named)
		}
	})
	if want.oneRow && !g.oneIn(3) {
		q = g.simpleSelect(s, kinds, want)
		q.sql = with + q.sql
		return q
	}
	limit, operation := "", ""
	g.sometimes(7, func() { limit = fmt.Sprintf(" LIMIT %d", pick(&g.dice, 1, 2, 3, 10, 0, 3000)) })
	if want.oneRow {
		limit = " LIMIT 1"
	}
	if limit != "" && g.oneIn(3) {
		limit += fmt.Sprintf(" OFFSET %d", pick(&g.dice, 1, 2, 100))
	}
	g.sometimes(7, func() {
		operation = pick(&g.dice, "UNION ALL", "UNION ALL", "UNION", "INTERSECT", "EXCEPT", "INTERSECT ALL", "EXCEPT ALL")
	})
	ordered := want.ordered || limit != ""
	parts := shape{canonical: want.canonical || ordered || operation != "" && operation != "UNION ALL", mixed: want.mixed || operation != ""}
	if q = g.simpleSelect(s, kinds, parts); operation != "" {
		s.nesting--
		right := g.query(s, kinds, parts)
		q.sql, q.rows = fmt.Sprintf("%s %s (%s)", q.sql, operation, right.sql), q.rows+right.rows
		for i := range q.columns {
			q.columns[i].canonical = parts.canonical
		}
	}
	if ordered {
		q.sql += g.orderBy(len(kinds)) + limit
	}
	q.sql = with + q.sql
	return q
}

func (g *generator) orderBy(columns int) string {
	var terms []string
	for i, first := 0, g.roll(columns); i < columns; i++ {
		terms = append(terms, strconv.Itoa((first+i)%columns+1)+pick(&g.dice, "", " DESC")+pick(&g.dice, "", "", " NULLS FIRST", " NULLS LAST"))
	}
	return " ORDER BY " + strings.Join(terms, ", ")
}

var scanTests = []string{
	" {op} {#same}", " {op} {#same}", " >= {#same}", " <> {#same}", " BETWEEN SYMMETRIC {#same} AND {#same}", " IN ({#same}, {#same}, {#same})",
	" NOT IN ({#same}, {#same})", " IS NULL", " IS NOT NULL",
}

func (g *generator) simpleSelect(s scope, kinds []kind, want shape) relation {
	from := g.from(s, nil, 2)
	s.columns, s.budget = from.columns, s.budget/max(from.rows, 1)
	var conditions []string
	if len(s.outer) > 0 {
		g.sometimes(2, func() { conditions = append(conditions, g.link(s.columns, s.outer)) })
	}
	for range 2 {
		g.sometimes(3, func() { conditions = append(conditions, g.expression(s, boolean, 1+g.roll(3)).sql) })
	}
	for range 2 { // What a scan can test by itself.
		g.sometimes(4, func() {
			column := pick(&g.dice, s.columns...)
			conditions = append(conditions, column.sql+g.fill(pick(&g.dice, scanTests...), s, column.kind, 0))
		})
	}
	tail := " FROM " + from.sql
	if len(conditions) > 0 {
		tail += " WHERE " + strings.Join(conditions, " AND ")
	}
	grouped, distinct := want.oneRow, false
	g.sometimes(3, func() { grouped = true })
	g.sometimes(8, func() { distinct = true })
	var clauses string
	if grouped {
		s, clauses = g.group(s, want.oneRow)
	}

	q := relation{rows: from.rows}
	var items []string
	for i, k := range kinds {
		v := g.expression(s, k, g.roll(3))
		if i == 0 && grouped && len(s.columns) == 0 { // Without an aggregate, it would not be one group.
			v = g.aggregate(*s.ungrouped, k)
			if k == uuid {
				v.sql = "CASE WHEN count(*) > 0 THEN " + v.sql + " END"
			}
		}
		if want.canonical || distinct {
			v.canonical = v.canonical && !want.mixed
			v = canonical(v)
		}
		items = append(items, fmt.Sprintf("%s AS c%d", v.sql, i+1))
		v.sql = fmt.Sprintf("c%d", i+1)
		q.columns = append(q.columns, v)
	}
	q.sql = strings.Join(items, ", ") + tail + clauses
	switch {
	case distinct && g.oneIn(2):
		q.sql = fmt.Sprintf("SELECT * FROM (SELECT DISTINCT ON (1) %s%s) AS firsts", q.sql,
			strings.Replace(g.orderBy(len(kinds)), "BY", "BY 1,", 1))
	case distinct:
		q.sql = "SELECT DISTINCT " + q.sql
	default:
		q.sql = "SELECT " + q.sql
	}
	return q
}

// group makes GROUP BY and HAVING, and returns the scope that follows them.
func (g *generator) group(s scope, oneGroup bool) (scope, string) {
	grouped := s
	grouped.columns, grouped.ungrouped = nil, &s
	var keys []string
	for range 3 {
		g.sometimes(2, func() {
			key := pick(&g.dice, s.columns...)
			bare := key.sql
			if g.oneIn(4) {
				key = value{sql: fmt.Sprintf("coalesce(%s, %s)", bare, g.expression(scope{columns: s.columns}, key.kind, 1).sql), kind: key.kind}
			}
			if key = canonical(key); !oneGroup {
				keys, grouped.columns = append(keys, key.sql), append(grouped.columns, key)
			}
			if key.sql != bare { // A subquery can read only keys that are bare columns.
				grouped.nesting = 0
			}
		})
	}
	clauses := ""
	if len(keys) > 0 {
		clauses = " GROUP BY " + strings.Join(keys, ", ")
	}
	g.sometimes(4, func() { clauses += " HAVING " + g.expression(grouped, boolean, 2).sql })
	return grouped, clauses
}

// link compares a column of each side, most often for equality.
func (g *generator) link(left, right []value) string {
	for range 4 {
		l := pick(&g.dice, left...)
		if g.oneIn(2) {
			l = left[g.roll(min(len(left), 4))]
		}
		if alike := ofKind(right, l.kind); len(alike) > 0 {
			return fmt.Sprintf("%s %s %s", l.sql, pick(&g.dice, "=", "=", "=", "=", "=", "=", "<", "<>", "IS NOT DISTINCT FROM"), pick(&g.dice, alike...).sql)
		}
	}
	return "true"
}

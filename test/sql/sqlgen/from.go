package sqlgen

import (
	"fmt"
	"slices"
	"strings"
)

// from makes a tree of joins, whose names differ from those of the columns beside it.
func (g *generator) from(s scope, beside []value, depth int) relation {
	left := g.item(s, beside)
	for range depth {
		g.sometimes(3, func() { left = g.join(s, left, beside, depth-1) })
	}
	return left
}

func (g *generator) join(s scope, left relation, beside []value, depth int) relation {
	beside = slices.Concat(beside, left.columns)
	join := pick(&g.dice, "JOIN", "LEFT JOIN", "JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN")
	perRow := s
	perRow.budget /= max(left.rows, 1)
	var right relation
	var conditions []string
	var rows int
	leftKeys := slices.DeleteFunc(slices.Clone(left.columns), func(v value) bool { return !v.key })
	switch choice := g.roll(8); {
	case choice < 4 && len(leftKeys) > 0: // Each left row has one match at most.
		right = g.table(s, beside)
		conditions, rows = []string{pick(&g.dice, leftKeys...).sql + " = " + right.columns[0].sql}, max(left.rows, right.rows)
	case choice == 7 && s.nesting > 0:
		join, perRow.columns = pick(&g.dice, "JOIN", "LEFT JOIN")+" LATERAL", left.columns
		right = g.subquery(perRow.inner(), newAlias(s, beside))
		conditions, rows = []string{"true"}, left.rows*max(right.rows, 1)
	default:
		right = g.from(perRow, beside, depth) // Nested joins need no parentheses.
		conditions, rows = []string{g.link(left.columns, right.columns)}, max(left.rows, 1)*max(right.rows, 1)
	}
	s.columns, s.budget = slices.Concat(left.columns, right.columns), s.budget/max(rows, 1)
	if join == "FULL JOIN" { // Basalt refuses a subquery that reads both sides.
		s.nesting = 0
	}
	g.sometimes(4, func() { conditions = append(conditions, g.link(left.columns, right.columns)) })
	g.sometimes(3, func() { conditions = append(conditions, g.expression(s, boolean, 2).sql) })
	return relation{fmt.Sprintf("%s %s %s ON %s", left.sql, join, right.sql, strings.Join(conditions, " AND ")), s.columns, rows}
}

func (g *generator) item(s scope, beside []value) relation {
	defer g.part()()
	alias := newAlias(s, beside)
	switch choice := g.roll(12); {
	case choice >= 9 && s.nesting > 0:
		return g.subquery(s.inner(), alias)
	case choice >= 4 && len(s.named) > 0:
		if named := pick(&g.dice, s.named...); named.rows <= s.budget {
			return named.as(alias)
		}
	case choice == 8 && g.oneIn(2):
		series := fmt.Sprintf("generate_series(0, (%s %% 4)::int)", g.expression(scope{columns: s.outer}, integer, 1).sql)
		return relation{series, []value{{sql: alias, canonical: true}}, 4}.as(alias)
	case choice == 8:
		k, outer := g.someKind(), scope{columns: s.outer}
		rows := g.fill("(VALUES ({int}, {same}), ({int}, {same}), ({#int}, {#same}))", outer, k, 0)
		return relation{rows, []value{{sql: "column1", canonical: true}, {sql: "column2", kind: k}}, 3}.as(alias)
	}
	return g.table(s, beside)
}

func (g *generator) subquery(s scope, alias string) relation {
	q := g.query(s, g.someKinds(), shape{})
	q.sql = "(" + q.sql + ")"
	return q.as(alias)
}

// table picks a table that the budget allows. The first always is.
func (g *generator) table(s scope, beside []value) relation {
	t := pick(&g.dice, g.tables...)
	for len(t.Rows) > max(s.budget, len(g.tables[0].Rows)) {
		t = pick(&g.dice, g.tables...)
	}
	r := relation{sql: t.Name, rows: len(t.Rows)}
	for i, f := range fields {
		r.columns = append(r.columns, value{sql: f.name, kind: f.kind, canonical: f.kind != interval, key: i < 2})
	}
	return r.as(newAlias(s, beside))
}

func (r relation) as(alias string) relation {
	r.sql, r.columns = r.sql+" "+alias, slices.Clone(r.columns)
	for i := range r.columns {
		r.columns[i].sql = alias + "." + r.columns[i].sql
	}
	return r
}

package sqlgen

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// value is an expression.
type value struct {
	sql  string
	kind kind
	// canonical is set if values that are equal also print alike.
	canonical bool
	// key marks a table's id or ref, on which large tables may be joined.
	key bool
}

// forms has the compound expressions of each kind. {int} and so on stand for an expression of that
// type, {same} for one of the form's kind, {any} for one of some kind that is the same throughout
// the form, and {op} for a comparison. With #, it is a literal; with =, it repeats the first of that type.
var forms = [kindCount][]string{
	integer: {
		"({int} + {int})", "({int}::int8 - {int})", "({int} % 100 * ({int} % 100))", "(- {int})", "abs({int})", "({int} / 3)", "({int} % 3)",
		"({int} / nullif({int}, 0))", "CASE WHEN {int} <> 0 THEN 100 / {=int} END", "CASE WHEN {text} ~ '^[0-9]{1,4}$' THEN {=text}::int END",
		"length({text})", "strpos({text}, 'a')",
		"{bool}::int", "({date} - {date})", "extract(month FROM {date})::int", "({int8} % 7)",
	},
	text: {
		"({text} || {text})", "upper({text})", "lower({text})", "substr({text}, 2, 3)", "left({text}, ({int} % 4)::int)", "{int}::text",
		"{text}::varchar(2)", "{text}::char(3)", "replace({text}, 'a', 'xy')", "concat({text}, {numeric})", "btrim({text})", "{date}::text",
	},
	numeric: {
		"({numeric} + {numeric})", "({numeric} - {int})", "({numeric} * {numeric})", "({numeric} * (1 - {#numeric}))", "({numeric} / nullif({numeric}, 0))",
		"({numeric} % 3)", "round({numeric}, 1)", "trunc({numeric})", "abs({numeric})", "(- {numeric})", "{int}::numeric(20,1)", "({int8} * 0.5)",
		"extract(hour FROM {timestamp})", "CASE WHEN {bool} THEN {numeric} ELSE 0 END",
	},
	boolean: {
		"({any} {op} {any})", "({any} {op} {#any})", "({any} {op} {#any})", "({#any} {op} {any})", "({any} = {any})",
		"({bool} AND {bool})", "({bool} AND {bool})", "({bool} OR {bool})", "({bool} OR {bool})", "(NOT {bool})", "({bool} AND {bool} OR {=bool} AND {bool})",
		"({any} IS NULL)", "({any} IS NOT NULL)", "({any} IS DISTINCT FROM {any})", "({any} IS NOT DISTINCT FROM {any})",
		"({any} BETWEEN {any} AND {any})", "({any} NOT BETWEEN {#any} AND {#any})", "({any} BETWEEN SYMMETRIC {#any} AND {#any})",
		"({any} IN ({#any}, {#any}, {#any}))", "({any} NOT IN ({#any}, {#any}))", "({any} IN ({any}, {#any}))",
		"({bool} IS TRUE)", "({bool} IS NOT FALSE)", "(({any}, {int}) {op} ({any}, {int}))",
		"({int} {op} {numeric})", "({int8} {op} {numeric})", "({float8} {op} {numeric})", "({int} {op} {float8})", "({date} {op} {timestamp})",
		"({text} LIKE 'a%')", "({text} NOT LIKE '%b%')", "({text} ILIKE '%A_')", "({text} ~ '^[a-h]+$')",
	},
	float: {
		"({float8} + {float8})", "({float8} - {int})", "({float8} * 0.5)", "(- {float8})", "abs({float8})", "floor({float8})", "{int}::float8", "({float8} / 3)",
	},
	timestamp: {"({timestamp} + {interval})", "({date} - {interval})", "date_trunc('month', {timestamp})", "date_trunc('day', {timestamp})", "({date} + {time})"},
	date:      {"({date} + ({int} % 40)::int)", "{timestamp}::date"},
	interval:  {"({timestamp} - {timestamp})", "({interval} + {interval})", "(- {interval})"},
	extreme:   {"({int8} / 2)", "{int}::int8"},
	clock:     {"{timestamp}::time", "({time} + {interval})"},
	bytea:     {"({bytea} || {bytea})"},
}

var (
	formsOfAllKinds = []string{
		"coalesce({same}, {same})", "CASE WHEN {bool} THEN {same} ELSE {same} END", "CASE {any} WHEN {#any} THEN {same} WHEN {any} THEN {same} END",
		"nullif({same}, {same})", "greatest({same}, {same})", "least({same}, {same}, {same})",
	}
	comparisons = []string{"=", "<", "<>", "<=", ">", ">="}
	slot        = regexp.MustCompile(`\{[#=]?\w+\}`)
)

// someKind favours the first kinds.
func (g *generator) someKind() kind { return kind(g.roll(1 + g.roll(int(kindCount)))) }

func (g *generator) expression(s scope, k kind, depth int) value {
	defer g.part()()
	var form string
	switch choice := g.roll(10); {
	case depth <= 0 || choice == 0 || choice < 4 && k != boolean:
		return g.leaf(s, k)
	case choice >= 8 && s.nesting > 0 && k == boolean:
		return value{sql: g.subqueryTest(s, depth), kind: k}
	case choice == 9 && s.nesting > 0:
		return value{sql: g.scalarSubquery(s, k), kind: k}
	case choice == 7 || len(forms[k]) == 0:
		form = pick(&g.dice, formsOfAllKinds...)
	default:
		form = pick(&g.dice, forms[k]...)
	}
	return value{sql: g.fill(form, s, k, depth-1), kind: k}
}

func (g *generator) fill(form string, s scope, same kind, depth int) string {
	some, first := g.someKind(), map[kind]string{}
	return slot.ReplaceAllStringFunc(form, func(placeholder string) string {
		name := strings.Trim(placeholder, "{#=}")
		k := kind(slices.Index(typeNames[:], name))
		switch name {
		case "op":
			return pick(&g.dice, comparisons...)
		case "same":
			k = same
		case "any":
			k = some
		}
		switch placeholder[1] {
		case '#':
			return g.literal(k).sql
		case '=':
			return first[k]
		}
		sql := g.expression(s, k, depth).sql
		if first[k] == "" {
			first[k] = sql
		}
		return sql
	})
}

func (g *generator) leaf(s scope, k kind) value {
	if s.ungrouped != nil && g.oneIn(2) {
		return g.aggregate(*s.ungrouped, k)
	}
	columns := ofKind(s.columns, k)
	if outer := ofKind(s.outer, k); len(outer) > 0 && g.oneIn(4) {
		columns = outer
	}
	if len(columns) == 0 || g.oneIn(8) {
		return g.literal(k)
	}
	return pick(&g.dice, columns...)
}

func ofKind(values []value, k kind) []value {
	return slices.DeleteFunc(slices.Clone(values), func(v value) bool { return v.kind != k })
}

// literal is a value that some table is likely to hold.
func (g *generator) literal(k kind) value {
	candidates := slices.DeleteFunc(slices.Clone(fields), func(f field) bool { return f.kind != k })
	n := g.roll(10)
	if g.oneIn(5) {
		n = g.roll(g.largest + 1)
	}
	v := value{sql: pick(&g.dice, candidates...).value(n), kind: k, canonical: true}
	switch {
	case g.oneIn(16):
		v.sql = "NULL::" + typeNames[k]
	case k == integer || k == numeric && strings.Contains(v.sql, "."):
		if v.sql[0] == '-' {
			v.sql = "(" + v.sql + ")"
		}
	default:
		v.sql = fmt.Sprintf("'%s'::%s", v.sql, typeNames[k])
	}
	return v
}

// canonical makes equal values print alike.
func canonical(v value) value {
	form := map[kind]string{numeric: "trim_scale(%s)", float: "(%s + 0)", text: "%s::text", interval: "justify_interval(%s)"}[v.kind]
	if !v.canonical && form != "" {
		v.sql = fmt.Sprintf(form, v.sql)
	}
	v.canonical = true
	return v
}

// aggregates has the calls that give each kind, and the kind of their argument.
var aggregates = [kindCount][]struct {
	form string
	arg  kind
}{
	integer:  {{"count(%s)%s", integer}, {"count(%s)%s", text}, {"count(%s)%s", numeric}, {"count(%s)%s", uuid}, {"(sum(%s)%s %% 100000)::int8", integer}},
	numeric:  {{"sum(%s)%s", numeric}, {"sum(%s)%s", extreme}, {"avg(%s)%s", numeric}, {"avg(%s)%s", integer}, {"variance(%s)%s", integer}, {"stddev_pop(%s)%s", integer}},
	boolean:  {{"bool_and(%s)%s", boolean}, {"bool_or(%s)%s", boolean}},
	float:    {{"sum(%s)%s", float}, {"avg(%s)%s", float}},
	interval: {{"(sum(%s)%s / 1024)", interval}},
}

// aggregate folds the rows of a scope.
func (g *generator) aggregate(s scope, k kind) value {
	defer g.part()()
	// An aggregate of outer columns alone would belong to an outer query.
	s.outer, s.nesting = nil, min(s.nesting, g.roll(2))
	filter := ""
	g.sometimes(5, func() { filter = " FILTER (WHERE " + g.expression(s, boolean, 1).sql + ")" })
	switch {
	case k == integer && !g.oneIn(2):
		return value{sql: "count(*)" + filter, kind: k}
	case k == uuid:
		return g.literal(k)
	case k != boolean && (len(aggregates[k]) == 0 || g.oneIn(3)):
		return value{sql: fmt.Sprintf("%s(%s)%s", pick(&g.dice, "min", "max"), canonical(g.expression(s, k, 1)).sql, filter), kind: k}
	}
	call := pick(&g.dice, aggregates[k]...)
	arg := g.expression(s, call.arg, g.roll(3))
	if call.arg == float {
		arg.sql = "floor(" + arg.sql + ")"
	}
	if g.oneIn(4) {
		arg.sql = "DISTINCT " + canonical(arg).sql
	}
	return value{sql: fmt.Sprintf(call.form, arg.sql, filter), kind: k}
}

func (g *generator) scalarSubquery(s scope, k kind) string {
	return "(" + g.query(s.inner(), []kind{k}, shape{oneRow: true}).sql + ")"
}

func (g *generator) subqueryTest(s scope, depth int) string {
	kinds := []kind{g.someKind()}
	g.sometimes(5, func() { kinds = append(kinds, g.someKind()) })
	subquery := g.query(s.inner(), kinds, shape{}).sql
	if !g.oneIn(2) {
		return fmt.Sprintf("(%sEXISTS (%s))", pick(&g.dice, "", "NOT "), subquery)
	}
	var row []string
	for _, k := range kinds {
		row = append(row, g.expression(s, k, depth-1).sql)
	}
	test := pick(&g.dice, "IN", "NOT IN")
	if g.oneIn(3) {
		test = pick(&g.dice, comparisons...) + pick(&g.dice, " ANY", " ALL")
	}
	return fmt.Sprintf("((%s) %s (%s))", strings.Join(row, ", "), test, subquery)
}

package bind

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// level is one SELECT, apart from its subqueries.
type level struct {
	// number counts the statement's levels in the order that they start, from 1.
	number int
	// clause names the clause being bound, for errors.
	clause string
	// reads counts the references to the level's columns, from itself and from subqueries.
	// Those that a use of a WITH query repeats count apart, since they place no aggregate.
	reads, repeatedReads int
	// relations counts those of the FROM clause.
	relations int
	grouping

	// barsSets names the construct being bound if it may not hold a set-returning call.
	barsSets string
	// expand is the select list's set-returning call, if it has one.
	expand *plan.Expand
	// mergeAction is the value of merge_action(), in the RETURNING list of a MERGE.
	mergeAction *expr.Expr
}

// The clauses that are computed after grouping.
const (
	clauseSelect     = "SELECT"
	clauseHaving     = "HAVING"
	clauseOrderBy    = "ORDER BY"
	clauseDistinctOn = "DISTINCT ON"
)

func (l *level) afterGrouping() bool {
	return l.clause == clauseSelect || l.clause == clauseHaving || l.clause == clauseOrderBy || l.clause == clauseDistinctOn
}

// scope is the part of a level's FROM clause that an expression can see.
type scope struct {
	level   *level
	sources []*source
	// outer is the scope of the expression or FROM item that holds this level's query.
	outer *scope
}

// source is an item of a FROM clause: a relation, or a join of two sources.
type source struct {
	node plan.Node
	// columns are those that a star or a bare name finds; tables, those that a qualified one does.
	columns []*column
	tables  []*rangeTable
	// reads counts the references to the columns, by which a join learns that it is lateral.
	reads    int
	lastRead columnUse
}

// rangeTable is a name that qualifies columns.
type rangeTable struct {
	name string
	// schema is set for a table or view that has no alias; hidden is the name that an alias hides.
	schema, hidden string
	columns        []*column
	// scalar is set for a function of one column, which the bare name then means.
	scalar bool
}

// column is a column that a name can find.
type column struct {
	name, table string
	provenance
	// value is nil until a table's column is first read, from scan.
	value *expr.Expr
	scan  *plan.Scan
	// renames is the column of a join that this one stands for under the join's alias.
	renames *column
}

// provenance is what a client is told of a value besides its kind.
type provenance struct {
	// modified is the declared type where PostgreSQL keeps its modifiers, and else zero.
	modified types.Type
	// relation and number (counted from 1) are set for a bare column of a table or view.
	relation catalog.ID
	number   int
}

// enterLevel starts a query level within the current scope.
func (b *binder) enterLevel(clause string) *level {
	b.levels++
	l := &level{number: b.levels, clause: clause}
	b.scope = &scope{level: l, outer: b.scope}
	return l
}

func (b *binder) leaveLevel() { b.scope = b.scope.outer }

// see changes the sources that the current level sees.
func (b *binder) see(sources ...*source) {
	b.scope = &scope{level: b.scope.level, sources: sources, outer: b.scope.outer}
}

// reads counts the references so far to the levels of s and those around it.
func (s *scope) reads() (count int) {
	for ; s != nil; s = s.outer {
		count += s.level.reads + s.level.repeatedReads
	}
	return count
}

// valueOf reads a column that belongs to a level's FROM clause.
func (b *binder) valueOf(c *column, l *level) *expr.Expr {
	if c.renames != nil {
		return b.valueOf(c.renames, l)
	}
	if c.value == nil {
		c.value = b.scanColumn(c.scan, c.number-1).Expr()
	}
	f := b.factsOf(c.value.Column)
	f.level, f.input = l, true
	return c.value
}

// reference is a column that a name or star found, and where.
type reference struct {
	column *column
	source *source
	level  *level
}

// read binds a reference that the given node makes.
func (b *binder) read(r reference, node *ast.Node) operand {
	r.source.reads++
	if r.level.number <= b.repeating {
		r.level.repeatedReads++
	} else {
		r.level.reads++
	}
	o := operand{Expr: b.valueOf(r.column, r.level), node: node, provenance: r.column.provenance}
	r.source.lastRead = columnUse{o, r.column}
	if r.level.afterGrouping() && !r.level.inAggregate {
		o.Expr = r.level.noteUse(o, r.column, r.level != b.scope.level)
	}
	return o
}

func (b *binder) bindColumnRef(node *ast.Node) operand {
	ref := node.GetColumnRef()
	last := len(ref.Fields) - 1
	refuseIf(ref.Fields[last].GetAStar() != nil, ref.Location, "a whole row as a value")
	name := ref.Fields[last].GetString_().Sval
	if last > 0 {
		t, r := b.findTable(ref)
		if r.column = findColumn(t.columns, nil, name, ref.Location); r.column == nil {
			failf(ref.Location, sqlerr.UndefinedColumn, "column %s.%s does not exist", t.name, name)
		}
		return b.read(r, node)
	}
	for s := b.scope; s != nil; s = s.outer {
		if r := b.findIn(s, name, ref.Location); r.column != nil {
			return b.read(r, node)
		}
	}
	t, r := b.searchTables(func(t *rangeTable) bool { return t.name == name }, ref.Location)
	if t != nil && t.scalar {
		r.column = t.columns[0]
		return b.read(r, node)
	}
	refuseIf(t != nil, ref.Location, "a whole row as a value")
	panic(sqlerr.New(sqlerr.UndefinedColumn, `column "%s" does not exist`, name).At(int(ref.Location)))
}

// findIn looks for a bare name in one scope.
func (b *binder) findIn(s *scope, name string, location int32) (r reference) {
	const comparisonsPerWork = 64
	for _, src := range s.sources {
		b.spend(len(src.columns) / comparisonsPerWork)
		if c := findColumn(src.columns, r.column, name, location); c != r.column {
			r = reference{column: c, source: src, level: s.level}
		}
	}
	return r
}

// findColumn goes on with a search that has already found a column, or nil.
func findColumn(columns []*column, found *column, name string, location int32) *column {
	for _, c := range columns {
		if c.name == name {
			if found != nil {
				failf(location, sqlerr.AmbiguousColumn, `column reference "%s" is ambiguous`, name)
			}
			found = c
		}
	}
	return found
}

// findTable resolves all but the last part of a qualified column or star.
func (b *binder) findTable(ref *ast.ColumnRef) (*rangeTable, reference) {
	parts := stringsOf(ref.Fields[:len(ref.Fields)-1])
	if len(parts) > 3 {
		failf(ref.Location, sqlerr.SyntaxError, "improper qualified name (too many dotted names): %s", strings.Join(stringsOf(ref.Fields), "."))
	}
	refuseIf(len(parts) == 3 && parts[0] != b.Env.Database, ref.Location, "a reference to another database")
	name := parts[len(parts)-1]
	t, r := b.searchTables(func(t *rangeTable) bool {
		return t.name == name && (len(parts) == 1 || t.schema == parts[len(parts)-2])
	}, ref.Location)
	if t != nil {
		return t, r
	}
	if t, _ = b.searchTables(func(t *rangeTable) bool { return t.hidden == name }, noLocation); t != nil {
		fail(ref.Location, sqlerr.New(sqlerr.UndefinedTable, `invalid reference to FROM-clause entry for table "%s"`, name).
			WithHint(`Perhaps you meant to reference the table alias "%s".`, t.name))
	}
	panic(sqlerr.New(sqlerr.UndefinedTable, `missing FROM-clause entry for table "%s"`, name).At(int(ref.Location)))
}

// searchTables finds the innermost table that matches. With a location, two are an error there.
func (b *binder) searchTables(matches func(*rangeTable) bool, location int32) (found *rangeTable, r reference) {
	for s := b.scope; s != nil && found == nil; s = s.outer {
		for _, src := range s.sources {
			for _, t := range src.tables {
				if !matches(t) {
					continue
				}
				if found != nil && location != noLocation {
					failf(location, sqlerr.AmbiguousAlias, `table reference "%s" is ambiguous`, t.name)
				}
				found, r = t, reference{source: src, level: s.level}
			}
		}
	}
	return found, r
}

// expandStar lists the columns of * or t.*, and returns false for any other node.
func (b *binder) expandStar(node *ast.Node) (refs []reference, ok bool) {
	ref := node.GetColumnRef()
	if ref == nil || ref.Fields[len(ref.Fields)-1].GetAStar() == nil {
		return nil, false
	}
	add := func(r reference, columns []*column) {
		b.spend(len(columns))
		for _, r.column = range columns {
			refs = append(refs, r)
		}
	}
	if len(ref.Fields) > 1 {
		t, r := b.findTable(ref)
		add(r, t.columns)
		return refs, true
	}
	if len(b.scope.sources) == 0 {
		failf(ref.Location, sqlerr.SyntaxError, "SELECT * with no tables specified is not valid")
	}
	for _, src := range b.scope.sources {
		add(reference{source: src, level: b.scope.level}, src.columns)
	}
	return refs, true
}

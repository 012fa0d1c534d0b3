package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func (b *binder) bindJoin(j *ast.JoinExpr, before []*source) *source {
	left := b.bindFromItem(j.Larg, before)
	reads := left.reads
	right := b.bindFromItem(j.Rarg, append(slices.Clip(before), left))
	checkDistinctNames(left.tables, right.tables)

	join := &plan.Join{Left: left.node, Right: right.node, Lateral: left.reads != reads}
	switch j.Jointype {
	case ast.JoinType_JOIN_LEFT:
		join.Kind = plan.Left
	case ast.JoinType_JOIN_RIGHT:
		join.Kind, join.Left, join.Right = plan.Left, right.node, left.node
	case ast.JoinType_JOIN_FULL:
		join.Kind = plan.Full
	}
	if join.Lateral && (j.Jointype == ast.JoinType_JOIN_RIGHT || j.Jointype == ast.JoinType_JOIN_FULL) {
		fail(locationOf(left.lastRead.node), sqlerr.New(sqlerr.InvalidColumnReference, `invalid reference to FROM-clause entry for table "%s"`, left.lastRead.column.table).
			WithDetail("The combining JOIN type must be INNER or LEFT for a LATERAL reference."))
	}
	if j.Quals != nil {
		b.see(left, right)
		b.scope.level.clause = "JOIN conditions"
		join.Conditions = conjuncts(b.bindCondition(j.Quals, "JOIN/ON"))
	}

	src := &source{tables: slices.Concat(left.tables, right.tables)}
	others := slices.Concat(left.columns, right.columns)
	b.spend(len(others))
	p := projection{b: b}
	for _, name := range usingNames(j, left, right) {
		l, r := usingColumn(left, name, "left"), usingColumn(right, name, "right")
		b.spend(len(others))
		others = slices.DeleteFunc(others, func(c *column) bool { return c == l || c == r })
		merged, condition := b.mergeColumns(j.Jointype, l, r, &p)
		src.columns, join.Conditions = append(src.columns, merged), append(join.Conditions, condition)
	}
	if j.JoinUsingAlias != nil {
		using := []*rangeTable{{name: j.JoinUsingAlias.Aliasname, columns: src.columns}}
		checkDistinctNames(src.tables, using)
		src.tables = append(src.tables, using...)
	}
	src.node, src.columns = p.over(joinNodes(join)), slices.Concat(src.columns, others)
	if j.Alias != nil {
		for i, c := range src.columns {
			src.columns[i] = &column{name: c.name, provenance: c.provenance, renames: c}
		}
		src.name("", j.Alias)
	}
	return src
}

// joinNodes returns a join, or its plainer equal where the right side is just a lateral
// set-returning call.
func joinNodes(join *plan.Join) plan.Node {
	expand, ok := join.Right.(*plan.Expand)
	if !ok || !join.Lateral || join.Kind != plan.Inner {
		return join
	}
	if values, ok := expand.Input.(*plan.Values); !ok || len(values.Rows) != 1 || len(values.Columns) != 0 {
		return join
	}
	expand.Input = join.Left
	if len(join.Conditions) == 0 {
		return expand
	}
	return &plan.Filter{Input: expand, Conditions: join.Conditions}
}

func usingNames(j *ast.JoinExpr, left, right *source) []string {
	names := stringsOf(j.UsingClause)
	if j.IsNatural {
		for _, l := range left.columns {
			if slices.ContainsFunc(right.columns, func(r *column) bool { return r.name == l.name }) {
				names = append(names, l.name)
			}
		}
		return names
	}
	checkOutputCount(len(names))
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			failf(noLocation, sqlerr.DuplicateColumn, `column name "%s" appears more than once in USING clause`, name)
		}
	}
	return names
}

func usingColumn(src *source, name, side string) (found *column) {
	for _, c := range src.columns {
		if c.name != name {
			continue
		}
		if found != nil {
			failf(noLocation, sqlerr.AmbiguousColumn, `common column name "%s" appears more than once in %s table`, name, side)
		}
		found = c
	}
	if found == nil {
		failf(noLocation, sqlerr.UndefinedColumn, `column "%s" specified in USING clause does not exist in %s table`, name, side)
	}
	return found
}

// mergeColumns makes the one column that USING leaves of two, and the condition that joins them.
func (b *binder) mergeColumns(kind ast.JoinType, left, right *column, p *projection) (*column, *expr.Expr) {
	sides := []operand{
		{Expr: b.valueOf(left, b.scope.level), provenance: left.provenance},
		{Expr: b.valueOf(right, b.scope.level), provenance: right.provenance},
	}
	condition := b.compare("=", sides[0], sides[1], noLocation)
	common := commonKind("JOIN/USING", sides)
	merged := &column{name: left.name, table: left.table}
	merged.modified = commonModifiers(sides)
	var value *expr.Expr
	if kind == ast.JoinType_JOIN_FULL {
		args, t := b.unify("JOIN/USING", sides)
		value = &expr.Expr{Op: expr.OpCoalesce, Type: t, Args: args}
	} else {
		// An inner join prefers the side that already has the merged column's type.
		declared := operand{Expr: &expr.Expr{Type: types.Type{Kind: common}}, provenance: merged.provenance}.declared()
		chosen := sides[0]
		if kind == ast.JoinType_JOIN_RIGHT || kind == ast.JoinType_JOIN_INNER && sides[0].declared() != declared && sides[1].declared() == declared {
			chosen, merged.table = sides[1], right.table
		}
		if value = b.convertKind(chosen.Expr, common); chosen.declared() == declared {
			merged.provenance = chosen.provenance
		}
	}
	merged.value = p.column(merged.name, value).Expr()
	return merged, condition
}

package bind

import (
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

const clauseReturning = "RETURNING"

// bindReturning binds the list, in which the table's name means the new row, or a deleted one.
func (b *binder) bindReturning(c *Change, t *changeTarget, values []*expr.Expr, action *expr.Expr, clause *ast.ReturningClause) (outputs []output) {
	row := t.newRow(values)
	b.nameAsTarget(row, t.name)
	sources := slices.Concat(t.before, []*source{row}, t.after)

	l, p := b.scope.level, projection{b: b}
	before, after := make([]*expr.Expr, len(values)), slices.Clone(values)
	for i, column := range t.relation.Columns {
		if t.old == nil {
			before[i] = p.add(column.Name, expr.Const(column.Type, types.Null))
		}
		if c.Actions&Deletes != 0 {
			stays := expr.Or(isAction(action, Inserts), isAction(action, Updates))
			after[i] = p.add(column.Name, valueIf(stays, b.valueOf(row.columns[i], l)))
		}
	}
	t.root = p.over(t.root)
	b.see(withVersions(sources, clause.Options, t.newRow(before), t.newRow(after))...)
	if l.clause = clauseReturning; c.Command == "MERGE" {
		text := func(s string) *expr.Expr { return expr.Const(types.Text, types.Value{Bytes: s}) }
		l.mergeAction = b.compute(t, "merge_action", caseOf([]*expr.Expr{isAction(action, Inserts), isAction(action, Updates)},
			[]*expr.Expr{text("INSERT"), text("UPDATE"), text("DELETE")}, types.Text))
	}
	for _, item := range b.listTargets(clause.Exprs) {
		b.bindTarget(item)
		outputs = append(outputs, output{item.name, b.known(item.operand)})
	}
	return outputs
}

// withVersions adds the row before and after the change, whose columns only a qualified name finds.
// They are called old and new, unless they are given other names or a table has those.
func withVersions(sources []*source, options []*ast.Node, before, after *source) []*source {
	taken := func(name string) bool {
		return slices.ContainsFunc(sources, func(src *source) bool {
			return slices.ContainsFunc(src.tables, func(t *rangeTable) bool { return t.name == name })
		})
	}
	unnamed := map[string]*source{"old": before, "new": after}
	add := func(version, name string) {
		unnamed[version].name(name, nil)
		sources = append(sources, &source{tables: unnamed[version].tables})
		delete(unnamed, version)
	}
	for _, node := range options {
		option, version := node.GetReturningOption(), "new"
		if option.Option == ast.ReturningOptionKind_RETURNING_OPTION_OLD {
			version = "old"
		}
		if unnamed[version] == nil {
			failf(option.Location, sqlerr.SyntaxError, "%s cannot be specified multiple times", strings.ToUpper(version))
		}
		if taken(option.Value) {
			failf(option.Location, sqlerr.DuplicateAlias, `table name "%s" specified more than once`, option.Value)
		}
		add(version, option.Value)
	}
	for version := range unnamed {
		if !taken(version) {
			add(version, version)
		}
	}
	return sources
}

func (b *binder) bindMergeAction(call *ast.MergeSupportFunc) operand {
	for s := b.scope; s != nil; s = s.outer {
		if value := s.level.mergeAction; value != nil {
			return b.read(reference{&column{value: value}, new(source), s.level}, nil)
		}
	}
	panic(sqlerr.New(sqlerr.SyntaxError, "MERGE_ACTION() can only be used in the RETURNING list of a MERGE command").At(int(call.Location)))
}

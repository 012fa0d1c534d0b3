package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// grouping is what a level gathers for its plan.Aggregate.
//
// The select list, HAVING and ORDER BY are bound over the FROM clause's columns, with each
// aggregate call replaced by its fold's column. Only then is it known whether the level groups;
// if so, each expression that equals a key is replaced by the key's column.
type grouping struct {
	keys  []plan.Computed
	folds []plan.Fold
	// inAggregate is set while an aggregate's arguments are bound.
	inAggregate bool
	// uses lists the input columns read after grouping, and subqueryUses those that subqueries
	// read and that are not keys.
	uses, subqueryUses []columnUse
}

type columnUse struct {
	operand
	column *column
}

// noteUse records a read of an input column after grouping, and returns what to read.
// A subquery's plan is not rewritten later, so it reads a key's column at once.
func (g *grouping) noteUse(o operand, c *column, fromSubquery bool) *expr.Expr {
	if !fromSubquery {
		e := *o.Expr // A node of its own, by which an error finds this use.
		o.Expr = &e
		g.uses = append(g.uses, columnUse{o, c})
		return o.Expr
	}
	if key := g.keyFor(o.Expr); key != nil {
		return key
	}
	g.subqueryUses = append(g.subqueryUses, columnUse{o, c})
	return o.Expr
}

func (g *grouping) keyFor(e *expr.Expr) *expr.Expr {
	for _, key := range g.keys {
		if key.Expr.Op == e.Op && expr.Equal(key.Expr, e) {
			return key.Column.Expr()
		}
	}
	return nil
}

// newGrouped issues a column that a level computes at or after grouping.
func (b *binder) newGrouped(l *level, name string, t types.Type) plan.Column {
	c := b.columns.New(name, t)
	b.factsOf(c.ID).level = l
	return c
}

func (b *binder) bindGroupBy(s *ast.SelectStmt, targets []*target) {
	l := b.scope.level
	l.clause = "GROUP BY"
	// GROUP BY DISTINCT changes only lists of grouping sets, which are refused.
	for _, item := range s.GroupClause {
		items := []*ast.Node{item}
		if row := item.GetRowExpr(); row.GetRowFormat() == ast.CoercionForm_COERCE_IMPLICIT_CAST {
			items = row.Args
		}
		for _, node := range items {
			b.spend(len(targets) + len(l.keys))
			o := b.bindGroupKey(node, targets)
			checkComparable(o.Type, "equality", locationOf(node))
			if l.keyFor(o.Expr) != nil {
				continue
			}
			key := b.newGrouped(l, o.name, o.Type)
			if o.Op == expr.OpColumn {
				b.factsOf(key.ID).digits = b.factsOf(o.Column).digits
			}
			l.keys = append(l.keys, plan.Computed{Column: key, Expr: o.Expr})
			checkOutputCount(len(l.keys))
		}
	}
}

// bindGroupKey prefers an input column to a select-list item of the same name.
func (b *binder) bindGroupKey(node *ast.Node, targets []*target) output {
	name, isName := bareName(node)
	if !isName || b.findIn(b.scope, name, node.GetColumnRef().Location).column == nil {
		if i := b.findTarget(node, targets, "GROUP BY"); i >= 0 {
			targets[i].operand = b.known(targets[i].operand)
			return targets[i].output
		}
	}
	name, _ = columnName(node)
	return output{name, b.known(b.bindExpr(node))}
}

// group aggregates the input, and makes the expressions that follow read the result.
func (b *binder) group(input plan.Node, targets []*target, having *expr.Expr) plan.Node {
	l := b.scope.level
	inheritOrder(input, l.folds)
	done := map[*expr.Expr]*expr.Expr{}
	var regroup func(e *expr.Expr) *expr.Expr
	regroup = func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.OpConst {
			return e
		}
		result := done[e]
		if result == nil {
			b.spend(len(l.keys))
			if result = l.keyFor(e); result == nil {
				b.checkGrouped(e)
				result = e.MapArgs(regroup)
			}
			done[e] = result
		}
		return result
	}
	for _, t := range targets {
		t.Expr = regroup(t.Expr)
	}
	if l.expand != nil {
		l.expand.Call = regroup(l.expand.Call)
	}
	if len(l.keys) == 0 && len(l.folds) == 0 {
		b.fold(l, plan.Fold{Func: function.CountRows}) // HAVING alone makes one group.
	}
	var root plan.Node = &plan.Aggregate{Input: input, Keys: l.keys, Folds: l.folds}
	if having != nil {
		root = filter(root, regroup(having))
	}
	if len(l.subqueryUses) > 0 {
		use := l.subqueryUses[0]
		failf(locationOf(use.node), sqlerr.GroupingError, `subquery uses ungrouped column "%s.%s" from outer query`, use.column.table, use.column.name)
	}
	return root
}

// checkGrouped fails if e is a column that grouping has taken away.
func (b *binder) checkGrouped(e *expr.Expr) {
	l := b.scope.level
	if e.Op != expr.OpColumn || b.factsOf(e.Column).level != l || !b.factsOf(e.Column).input {
		return
	}
	use := l.uses[slices.IndexFunc(l.uses, func(use columnUse) bool { return use.Expr == e })]
	failf(locationOf(use.node), sqlerr.GroupingError,
		`column "%s.%s" must appear in the GROUP BY clause or be used in an aggregate function`, use.column.table, use.column.name)
}

// fold returns the column of a level's fold, which equal folds share.
func (b *binder) fold(l *level, f plan.Fold) *expr.Expr {
	same := func(x, y *expr.Expr) bool {
		return x == y || x != nil && y != nil && expr.Equal(x, y) && !x.Any(isVolatile)
	}
	b.spend(len(l.folds))
	for _, other := range l.folds {
		if other.Func == f.Func && other.Distinct == f.Distinct && same(other.Arg, f.Arg) && same(other.Filter, f.Filter) {
			return other.Column.Expr()
		}
	}
	var arg types.Type
	if f.Arg != nil {
		arg = f.Arg.Type
	}
	f.Column = b.newGrouped(l, f.Func.String(), f.Func.Result(arg))
	if f.Func == function.Count || f.Func == function.CountRows {
		b.factsOf(f.Column.ID).digits = types.MaxDigitsInt64
	}
	l.folds = append(l.folds, f)
	return f.Column.Expr()
}

package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// sortTerm is a sort key whose column is yet to be computed from a target.
type sortTerm struct {
	plan.SortKey
	target int
}

func (b *binder) bindOrderBy(clause []*ast.Node, list *selectList) {
	for _, item := range clause {
		by := item.GetSortBy()
		term := sortTerm{SortKey: sortDirection(by), target: b.findOrAddTarget(by.Node, list, clauseOrderBy)}
		checkComparable(list.targets[term.target].Type, "ordering", locationOf(by.Node))
		if !slices.ContainsFunc(list.order, func(earlier sortTerm) bool { return earlier.target == term.target }) {
			list.order = append(list.order, term)
		}
	}
}

// sortDirection is a sort key without its column.
func sortDirection(by *ast.SortBy) (key plan.SortKey) {
	key.Descending = by.SortbyDir == ast.SortByDir_SORTBY_DESC
	if by.SortbyDir == ast.SortByDir_SORTBY_USING {
		operator := builtinName(by.UseOp)
		if operator != "<" && operator != ">" {
			failf(by.Location, sqlerr.WrongObjectType, "operator %s is not a valid ordering operator", operator)
		}
		key.Descending = operator == ">"
	}
	key.NullsFirst = by.SortbyNulls == ast.SortByNulls_SORTBY_NULLS_FIRST ||
		key.Descending && by.SortbyNulls != ast.SortByNulls_SORTBY_NULLS_LAST
	return key
}

// findOrAddTarget returns the target that an item of ORDER BY or DISTINCT ON means.
func (b *binder) findOrAddTarget(node *ast.Node, list *selectList, clause string) int {
	b.scope.level.clause = clause
	b.spend(len(list.targets))
	i := b.findTarget(node, list.targets[:list.visible], clause)
	if i < 0 {
		o := b.bindExpr(node)
		if i = slices.IndexFunc(list.targets, func(t *target) bool { return expr.Equal(t.Expr, o.Expr) }); i < 0 {
			name, _ := columnName(node)
			i, list.targets = len(list.targets), append(list.targets, &target{output: output{name, o}})
			checkOutputCount(len(list.targets))
		}
	}
	list.targets[i].operand = b.known(list.targets[i].operand)
	return i
}

// findTarget binds and returns the select-list item that a name or position means, or else -1.
func (b *binder) findTarget(node *ast.Node, targets []*target, clause string) int {
	if c := node.GetAConst(); c != nil {
		if c.GetIval() == nil {
			failf(c.Location, sqlerr.SyntaxError, "non-integer constant in %s", clause)
		}
		position := int(c.GetIval().Ival)
		if position < 1 || position > len(targets) {
			failf(c.Location, sqlerr.InvalidColumnReference, "%s position %d is not in select list", clause, position)
		}
		b.bindTarget(targets[position-1])
		return position - 1
	}
	name, ok := bareName(node)
	found := -1
	for i, t := range targets {
		if !ok || t.name != name {
			continue
		}
		b.bindTarget(t)
		if found < 0 {
			found = i
		} else if !expr.Equal(t.Expr, targets[found].Expr) {
			failf(locationOf(node), sqlerr.AmbiguousColumn, `%s "%s" is ambiguous`, clause, name)
		}
	}
	return found
}

func bareName(node *ast.Node) (string, bool) {
	if fields := node.GetColumnRef().GetFields(); len(fields) == 1 && fields[0].GetString_() != nil {
		return fields[0].GetString_().Sval, true
	}
	return "", false
}

func (b *binder) bindLimit(input plan.Node, s *ast.SelectStmt) plan.Node {
	offset := b.bindRowCount(s.LimitOffset, "OFFSET", sqlerr.InvalidRowCountInOffset, 0)
	count := b.bindRowCount(s.LimitCount, "LIMIT", sqlerr.InvalidRowCountInLimit, plan.NoLimit)
	if offset == 0 && count == plan.NoLimit {
		return input
	}
	return &plan.Limit{Input: input, Offset: offset, Count: count}
}

// bindRowCount evaluates the argument of LIMIT or OFFSET, for which NULL is the same as none.
func (b *binder) bindRowCount(node *ast.Node, clause string, negative sqlerr.Code, none int64) int64 {
	if node == nil {
		return none
	}
	l := b.scope.level
	l.clause = clause
	reads := l.reads
	e := b.argumentOf(clause, b.bindExpr(node), types.Int8)
	if l.reads != reads {
		failf(locationOf(node), sqlerr.InvalidColumnReference, "argument of %s must not contain variables", clause)
	}
	if e.Any(readsRows) {
		fail(locationOf(node), sqlerr.Unsupported("a subquery or outer column in %s", clause))
	}
	count := b.evaluate(e)
	if count.Null {
		return none
	}
	if count.Word < 0 {
		failf(noLocation, negative, "%s must not be negative", clause)
	}
	return count.Word
}

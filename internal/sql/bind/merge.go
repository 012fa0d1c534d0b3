package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

func (b *binder) bindMerge(s *ast.MergeStmt) *Change {
	if s.WithClause.GetRecursive() {
		failf(noLocation, sqlerr.SyntaxError, "WITH RECURSIVE is not supported for MERGE statement")
	}
	outerCTEs := b.openWith(s.WithClause)
	l := b.enterLevel("FROM")
	t := b.readTarget(s.Relation)
	src := b.bindFromItem(s.SourceRelation, nil)
	checkDistinctNames(t.old.tables, src.tables)
	t.before = []*source{src}
	b.see(src, t.old)
	l.clause = "JOIN conditions"
	join := &plan.Join{Left: src.node, Right: t.root, Conditions: conjuncts(b.bindCondition(s.JoinCondition, "JOIN/ON"))}

	has := func(kind ast.MergeMatchKind) bool {
		return slices.ContainsFunc(s.MergeWhenClauses, func(n *ast.Node) bool { return n.GetMergeWhenClause().MatchKind == kind })
	}
	noSource, noTarget := expr.Bool(false), expr.Bool(false)
	if has(ast.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET) {
		join.Kind = plan.Left
		join.Right, noTarget = b.markAbsence(join.Right)
	}
	if has(ast.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE) {
		if join.Left, noSource = b.markAbsence(join.Left); join.Kind == plan.Left {
			join.Kind = plan.Full
		} else {
			join.Kind, join.Left, join.Right = plan.Left, join.Right, join.Left
		}
	}
	t.root = join

	var clauses []changeClause
	exhausted := map[ast.MergeMatchKind]bool{}
	for _, node := range s.MergeWhenClauses {
		when := node.GetMergeWhenClause()
		if exhausted[when.MatchKind] {
			failf(noLocation, sqlerr.SyntaxError, "unreachable WHEN clause specified after unconditional WHEN clause")
		}
		exhausted[when.MatchKind] = when.Condition == nil
		switch when.MatchKind {
		case ast.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_TARGET:
			clauses = append(clauses, b.bindWhen(t, when, noTarget, src))
		case ast.MergeMatchKind_MERGE_WHEN_NOT_MATCHED_BY_SOURCE:
			clauses = append(clauses, b.bindWhen(t, when, noSource, t.old))
		default:
			clauses = append(clauses, b.bindWhen(t, when, expr.Not(expr.Or(noSource, noTarget)), src, t.old))
		}
	}
	c := &Change{Command: "MERGE", Repeats: FailRepeats}
	b.planClauses(c, t, clauses, s.ReturningClause)
	b.leaveLevel()
	b.closeWith(outerCTEs)
	return c
}

// markAbsence prepares a side of an outer join, and returns a test for the rows that lack that side.
func (b *binder) markAbsence(side plan.Node) (plan.Node, *expr.Expr) {
	p := projection{b: b}
	present := p.add("present", expr.Bool(true))
	return p.over(side), expr.Predicate(expr.OpIsNull, present)
}

// bindWhen binds a clause for the rows where applies is true, which have only some of the sources.
func (b *binder) bindWhen(t *changeTarget, when *ast.MergeWhenClause, applies *expr.Expr, sources ...*source) changeClause {
	b.see(sources...)
	clause := changeClause{condition: applies}
	if when.Condition != nil {
		b.scope.level.clause = "MERGE WHEN conditions"
		clause.condition = valueIf(applies, b.bindCondition(when.Condition, "WHEN"))
	}
	switch when.CommandType {
	case ast.CmdType_CMD_DELETE:
		clause.action = Deletes
	case ast.CmdType_CMD_UPDATE:
		return b.bindAssignments(t, when.TargetList, clause.condition)
	case ast.CmdType_CMD_INSERT:
		refuseIf(when.Override > ast.OverridingKind_OVERRIDING_NOT_SET, noLocation, "OVERRIDING in MERGE")
		b.scope.level.clause = "VALUES"
		clause.action, clause.values = Inserts, make([]*expr.Expr, len(t.relation.Columns))
		ordinals := targetOrdinals(t.relation, when.TargetList)
		for i, ordinal := range matchTargets(when.TargetList, ordinals, len(when.Values), func(i int) *ast.Node { return when.Values[i] }) {
			clause.values[ordinal] = b.valueFor(when.Values[i], t.relation.Columns[ordinal])
		}
		for i, column := range t.relation.Columns {
			if clause.values[i] == nil {
				clause.values[i] = b.defaultOf(column)
			}
		}
	}
	return clause
}

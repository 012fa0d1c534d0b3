package bind

import (
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/types"
)

func (b *binder) bindCase(n *ast.CaseExpr) operand {
	l := b.scope.level
	barsSets := l.barsSets
	l.barsSets = "CASE"
	var subject operand
	if n.Arg != nil {
		subject = b.known(b.bindExpr(n.Arg))
	}
	// The ELSE branch comes first in choosing the type.
	branches := []operand{{Expr: expr.Const(types.Unknown, types.Null)}}
	var conditions []*expr.Expr
	for _, node := range n.Args {
		when := node.GetCaseWhen()
		if n.Arg != nil {
			conditions = append(conditions, b.compare("=", subject, b.bindExpr(when.Expr), when.Location))
		} else {
			conditions = append(conditions, b.bindCondition(when.Expr, "CASE/WHEN"))
		}
		branches = append(branches, b.bindExpr(when.Result))
	}
	if n.Defresult != nil {
		branches[0] = b.bindExpr(n.Defresult)
	}
	l.barsSets = barsSets
	results, t := b.unify("CASE", branches)
	return operand{Expr: caseOf(conditions, append(results[1:], results[0]), t), provenance: provenance{modified: commonModifiers(branches)}}
}

// caseOf takes a result for each condition, and then the one for ELSE.
func caseOf(conditions, results []*expr.Expr, t types.Type) *expr.Expr {
	args := make([]*expr.Expr, 0, len(conditions)+len(results))
	for i, condition := range conditions {
		args = append(args, condition, results[i])
	}
	return &expr.Expr{Op: expr.OpCase, Type: t, Args: append(args, results[len(conditions)])}
}

func coalesceOf(args ...*expr.Expr) *expr.Expr {
	return &expr.Expr{Op: expr.OpCoalesce, Type: args[0].Type, Args: args}
}

func (b *binder) bindCoalesce(n *ast.CoalesceExpr) operand {
	l := b.scope.level
	barsSets := l.barsSets
	l.barsSets = "COALESCE"
	o := b.bindChoice(expr.OpCoalesce, "COALESCE", n.Args)
	l.barsSets = barsSets
	return o
}

func (b *binder) bindMinMax(n *ast.MinMaxExpr) operand {
	if n.Op == ast.MinMaxOp_IS_LEAST {
		return b.bindChoice(expr.OpLeast, "LEAST", n.Args)
	}
	return b.bindChoice(expr.OpGreatest, "GREATEST", n.Args)
}

// bindChoice binds a construct whose value is one of its arguments.
func (b *binder) bindChoice(op expr.Op, construct string, nodes []*ast.Node) operand {
	operands := b.bindExprs(nodes)
	args, t := b.unify(construct, operands)
	if op != expr.OpCoalesce {
		checkComparable(t, "ordering", noLocation)
	}
	return operand{Expr: &expr.Expr{Op: op, Type: t, Args: args}, provenance: provenance{modified: commonModifiers(operands)}}
}

// bindNullIf gives the first argument the type in which PostgreSQL's = operator takes it.
func (b *binder) bindNullIf(n *ast.A_Expr) operand {
	value, other := b.bindExpr(n.Lexpr), b.bindExpr(n.Rexpr)
	kind := comparisonKind("=", value.Type.Kind, other.Type.Kind, n.Location)
	// Within the integers, the floats and the datetimes, each pair of types has its own operator.
	ownOperator := value.Type.IsInteger() && types.Type{Kind: kind}.IsInteger() || value.Type.Kind == types.KindFloat4 ||
		categories[value.Type.Kind] == categoryDatetime && kind != types.KindInterval
	if !ownOperator && value.Type.Kind != kind {
		value = operand{Expr: b.coerceKind(value, kind, cast.Implicit)}
	}
	equal := b.compare("=", value, other, n.Location)
	e := caseOf([]*expr.Expr{equal}, []*expr.Expr{expr.Const(value.Type, types.Null), value.Expr}, value.Type)
	return operand{Expr: e, provenance: provenance{modified: value.modified}}
}

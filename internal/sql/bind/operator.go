package bind

import (
	"cmp"
	"fmt"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

func (b *binder) bindOperator(n *ast.A_Expr) (o operand) {
	switch n.Kind {
	case ast.A_Expr_Kind_AEXPR_OP, ast.A_Expr_Kind_AEXPR_LIKE, ast.A_Expr_Kind_AEXPR_ILIKE, ast.A_Expr_Kind_AEXPR_SIMILAR:
		// The parser has already turned ESCAPE and SIMILAR TO patterns into function calls.
		switch name := builtinName(n.Name); {
		case n.Lexpr == nil:
			o.Expr = b.applyOperator(name, []operand{b.bindExpr(n.Rexpr)}, n.Location)
		case n.Lexpr.GetRowExpr() != nil && n.Rexpr.GetSubLink().GetSubLinkType() == ast.SubLinkType_EXPR_SUBLINK:
			o.Expr = b.compareWithSubquery(n)
		default:
			o.Expr = b.applyToRows(name, b.bindRow(n.Lexpr), b.bindRow(n.Rexpr), n.Location)
		}
	case ast.A_Expr_Kind_AEXPR_DISTINCT, ast.A_Expr_Kind_AEXPR_NOT_DISTINCT:
		o.Expr = negateIf(n.Kind == ast.A_Expr_Kind_AEXPR_DISTINCT, b.bindSame(n))
	case ast.A_Expr_Kind_AEXPR_BETWEEN, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN:
		o.Expr = negateIf(n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN, b.bindBetween(n, false))
	case ast.A_Expr_Kind_AEXPR_BETWEEN_SYM, ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM:
		o.Expr = negateIf(n.Kind == ast.A_Expr_Kind_AEXPR_NOT_BETWEEN_SYM, b.bindBetween(n, true))
	case ast.A_Expr_Kind_AEXPR_IN:
		o.Expr = b.bindIn(n)
	case ast.A_Expr_Kind_AEXPR_OP_ANY, ast.A_Expr_Kind_AEXPR_OP_ALL:
		o.Expr = b.bindQuantified(n)
	case ast.A_Expr_Kind_AEXPR_NULLIF:
		o = b.bindNullIf(n)
	default:
		refuseIf(true, n.Location, "this kind of operator")
	}
	return o
}

// negatedOperators are not in the registry: each is NOT of another.
var negatedOperators = map[string]string{"!~~": "~~", "!~~*": "~~*", "!~": "~", "!~*": "~*"}

// applyOperator applies an operator other than a comparison to one or two operands.
func (b *binder) applyOperator(name string, operands []operand, location int32) *expr.Expr {
	positive, negated := negatedOperators[name]
	kinds := kindsOf(operands)
	signatures := function.Lookup(cmp.Or(positive, name))
	var candidates []*function.Func
	if len(kinds) == 2 { // An unknown operand is first taken to be like the other.
		candidates = exactMatches(signatures, []types.Kind{cmp.Or(kinds[0], kinds[1]), cmp.Or(kinds[1], kinds[0])})
	}
	if len(candidates) == 0 {
		candidates = bestMatches(signatures, kinds)
	}
	if len(candidates) == 0 {
		fail(location, noSuchOperator(name, kinds))
	}
	if len(candidates) > 1 {
		fail(location, sqlerr.New(sqlerr.AmbiguousFunction, "operator is not unique: %s", spellOperator(name, kinds)).
			WithHint("Could not choose a best candidate operator. You might need to add explicit type casts."))
	}
	return negateIf(negated, b.call(candidates[0], operands))
}

func noSuchOperator(name string, kinds []types.Kind) *sqlerr.Error {
	return sqlerr.New(sqlerr.UndefinedFunction, "operator does not exist: %s", spellOperator(name, kinds)).
		WithHint("No operator matches the given name and argument types. You might need to add explicit type casts.")
}

func spellOperator(name string, kinds []types.Kind) string {
	if len(kinds) == 1 {
		return fmt.Sprintf("%s %s", name, kinds[0])
	}
	return fmt.Sprintf("%s %s %s", kinds[0], name, kinds[1])
}

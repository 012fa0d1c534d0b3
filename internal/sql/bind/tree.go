package bind

import (
	"strings"

	"github.com/sqlc-dev/oliphant/ast"
)

func nameOf(rv *ast.RangeVar) Name {
	return Name{Database: rv.Catalogname, Schema: rv.Schemaname, Name: rv.Relname}
}

// stringsOf reads a list of names. A star reads as "*".
func stringsOf(nodes []*ast.Node) []string {
	list := make([]string, len(nodes))
	for i, node := range nodes {
		if list[i] = node.GetString_().GetSval(); node.GetAStar() != nil {
			list[i] = "*"
		}
	}
	return list
}

// builtinName reads the name of a type, function or operator, all of which are in pg_catalog.
// A name in another schema keeps its qualifier, and so matches none.
func builtinName(nodes []*ast.Node) string {
	if len(nodes) == 1 || len(nodes) == 2 && nodes[0].GetString_().GetSval() == "pg_catalog" {
		return nodes[len(nodes)-1].GetString_().GetSval()
	}
	return strings.Join(stringsOf(nodes), ".")
}

// locationOf is where an expression starts.
func locationOf(node *ast.Node) int32 {
	start := int32(noLocation)
	for node.GetNode() != nil {
		message := node.ProtoReflect()
		inner := message.Get(message.WhichOneof(message.Descriptor().Oneofs().Get(0))).Message().Interface()
		if n, ok := inner.(interface{ GetLocation() int32 }); ok {
			if at := n.GetLocation(); at >= 0 && (start < 0 || at < start) {
				start = at
			}
		}
		switch n := inner.(type) {
		case *ast.A_Expr:
			node = n.Lexpr
		case *ast.BoolExpr:
			node = n.Args[0]
		case *ast.SubLink:
			node = n.Testexpr
		case *ast.TypeCast:
			if at := n.TypeName.Location; n.Location < 0 && at >= 0 { // As in DATE '2000-01-01'.
				return locationOf(n.Arg)
			}
			node = n.Arg
		case interface{ GetArg() *ast.Node }:
			node = n.GetArg()
		default:
			return start
		}
	}
	return start
}

// columnName is the name of a select-list item without an alias. A weak name gives way to that
// of a cast or CASE around it.
func columnName(node *ast.Node) (name string, strong bool) {
	switch n := node.GetNode().(type) {
	case *ast.Node_ColumnRef:
		return lastName(n.ColumnRef.Fields), true
	case *ast.Node_FuncCall:
		return lastName(n.FuncCall.Funcname), true
	case *ast.Node_AExpr:
		if n.AExpr.Kind == ast.A_Expr_Kind_AEXPR_NULLIF {
			return "nullif", true
		}
	case *ast.Node_TypeCast:
		if name, strong = columnName(n.TypeCast.Arg); strong {
			return name, true
		}
		return lastName(n.TypeCast.TypeName.Names), false
	case *ast.Node_AArrayExpr:
		return "array", true
	case *ast.Node_AIndirection:
		return columnName(n.AIndirection.Arg)
	case *ast.Node_CollateClause:
		return columnName(n.CollateClause.Arg)
	case *ast.Node_CaseExpr:
		if name, strong = columnName(n.CaseExpr.Defresult); strong {
			return name, true
		}
		return "case", false
	case *ast.Node_CoalesceExpr:
		return "coalesce", true
	case *ast.Node_MergeSupportFunc:
		return "merge_action", true
	case *ast.Node_MinMaxExpr:
		if n.MinMaxExpr.Op == ast.MinMaxOp_IS_LEAST {
			return "least", true
		}
		return "greatest", true
	case *ast.Node_SqlvalueFunction:
		return keywordFunctions[n.SqlvalueFunction.Op].column, true
	case *ast.Node_SubLink:
		switch n.SubLink.SubLinkType {
		case ast.SubLinkType_EXISTS_SUBLINK:
			return "exists", true
		case ast.SubLinkType_ARRAY_SUBLINK:
			return "array", true
		case ast.SubLinkType_EXPR_SUBLINK:
			return firstColumnName(n.SubLink.Subselect.GetSelectStmt()), true
		}
	}
	return "?column?", false
}

// firstColumnName is "*" if only binding the query can tell.
func firstColumnName(s *ast.SelectStmt) string {
	for s.Larg != nil {
		s = s.Larg
	}
	if len(s.TargetList) == 0 {
		return "column1"
	}
	return targetName(s.TargetList[0].GetResTarget())
}

func targetName(target *ast.ResTarget) string {
	if target.Name != "" {
		return target.Name
	}
	name, _ := columnName(target.Val)
	return name
}

func lastName(nodes []*ast.Node) string { return stringsOf(nodes[len(nodes)-1:])[0] }

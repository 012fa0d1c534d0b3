package bind

import (
	"cmp"
	"math"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/function/container"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// bindArray binds ARRAY[…]. If a cast to an array follows, each element is cast instead.
func (b *binder) bindArray(n *ast.A_ArrayExpr, target types.Type) operand {
	elements := b.bindExprs(n.Elements)
	if slices.ContainsFunc(elements, func(o operand) bool { return o.Type.Kind.IsContainer() }) {
		refuseIf(true, n.Location, "an array of more than one dimension, or of maps")
	}
	var values []*expr.Expr
	modified := modifiersOf(target)
	switch {
	case target.Kind.IsArray():
		for _, o := range elements {
			e := b.coerce(o, target.DeclaredElement(), cast.Explicit)
			if values = append(values, e); e == nil {
				failf(locationOf(o.node), sqlerr.CannotCoerce, "cannot cast type %s to %s", o.Type.Kind, target.Kind.Scalar())
			}
		}
	case len(elements) == 0:
		fail(n.Location, sqlerr.New(sqlerr.IndeterminateDatatype, "cannot determine type of empty array").
			WithHint("Explicitly cast to the desired type, for example ARRAY[]::integer[]."))
	default:
		values, target = b.unify("ARRAY", elements)
		if target, modified = types.ArrayOf(target.Element()), commonModifiers(elements); modified.Width != 0 {
			modified = types.ArrayOf(modified)
		}
	}
	if len(values) == 0 {
		return operand{Expr: expr.Const(target, must(codec.Parse(target, "{}", b.Env))), provenance: provenance{modified: modified}}
	}
	return operand{Expr: b.folded(expr.Call(container.Construct, target, values...)), provenance: provenance{modified: modified}}
}

// bindSubscripts binds a[i], a[i:j], and the subscripts of jsonb and maps.
func (b *binder) bindSubscripts(n *ast.A_Indirection) operand {
	o, location := b.bindExpr(n.Arg), locationOf(n.Arg)
	for _, node := range n.Indirection {
		refuseIf(node.GetAIndices() == nil, location, "a field selection")
	}
	if o.Type.Kind.IsArray() {
		refuseIf(len(n.Indirection) > 1, location, "more than one subscript of an array")
		return b.subscriptArray(o, n.Indirection[0].GetAIndices())
	}
	e := o.Expr
	for _, node := range n.Indirection {
		kind, indices := e.Type.Kind, node.GetAIndices()
		if kind != types.KindJSONB && !kind.IsMap() {
			failf(location, sqlerr.DatatypeMismatch, "cannot subscript type %s because it does not support subscripting", kind)
		}
		if indices.IsSlice {
			failf(locationOf(cmp.Or(indices.Uidx, indices.Lidx, n.Arg)), sqlerr.DatatypeMismatch, "%s subscript does not support slices", kind)
		}
		key := b.known(b.bindExpr(indices.Uidx))
		if !key.Type.IsString() && (kind.IsMap() || !castsImplicitly(key.Type.Kind, types.KindInt4)) {
			failf(locationOf(key.node), sqlerr.DatatypeMismatch, "subscript type %s is not supported", key.Type.Kind)
		}
		if text := b.convert(key.Expr, types.Text); kind.IsMap() {
			e = expr.Call(container.Lookup, e.Type.Element(), e, text)
		} else {
			e = b.apply("jsonb_extract_path", e, text)
		}
	}
	return operand{Expr: e}
}

func (b *binder) subscriptArray(array operand, indices *ast.A_Indices) operand {
	index := func(node *ast.Node, omitted int64) *expr.Expr {
		if node == nil {
			return intConst(omitted)
		}
		e := b.coerce(b.bindExpr(node), types.Int4, cast.Assignment)
		if e == nil {
			failf(locationOf(node), sqlerr.DatatypeMismatch, "array subscript must have type integer")
		}
		return e
	}
	if indices.IsSlice {
		e := expr.Call(container.Slice, array.Type, array.Expr, index(indices.Lidx, 1), index(indices.Uidx, math.MaxInt32))
		return operand{Expr: e, provenance: provenance{modified: array.modified}}
	}
	e := expr.Call(container.Subscript, array.Type.Element(), array.Expr, index(indices.Uidx, 0))
	return operand{Expr: e, provenance: provenance{modified: array.modified.DeclaredElement()}}
}

// outcomes has the results of comparing for which each comparison holds.
var outcomes = map[string]int64{
	"=": container.Equal, "<": container.Less, ">": container.Greater,
	"<>": container.Less | container.Greater, "<=": container.Less | container.Equal, ">=": container.Greater | container.Equal,
}

// bindQuantified binds "x op ANY (array)" and its ALL, which holds if op fails for no element.
func (b *binder) bindQuantified(n *ast.A_Expr) *expr.Expr {
	operator, all := builtinName(n.Name), n.Kind == ast.A_Expr_Kind_AEXPR_OP_ALL
	value, array := b.bindExpr(n.Lexpr), b.bindExpr(n.Rexpr)
	value, array = b.refreshed(value), b.refreshed(array)
	holds, isComparison := outcomes[operator]
	if array.isUnknown() {
		element := cmp.Or(value.Type.Kind, types.KindText)
		if element == types.KindVarchar || !isComparison && element == types.KindChar {
			element = types.KindText
		}
		if element.IsContainer() {
			failf(n.Location, sqlerr.UndefinedObject, "could not find array type for data type %s", element)
		}
		array.Expr = b.settle(array, types.Type{Kind: element.Array()})
	}
	if !array.Type.Kind.IsArray() {
		failf(n.Location, sqlerr.WrongObjectType, "op ANY/ALL (array) requires array on right side")
	}
	array.Expr = b.folded(array.Expr)
	if !isComparison {
		return b.testEachElement(operator, value, array, all, n.Location)
	}
	if all {
		holds ^= container.Less | container.Equal | container.Greater
	}
	kind := comparisonKind(operator, value.Type.Kind, array.Type.Kind.Scalar(), n.Location)
	// A list can skip slabs and test encoded values, which a kernel cannot.
	if elements := constantElements(array.Expr); holds == container.Equal && len(elements) > 0 {
		aligned, op := b.align(kind, append([]operand{value}, elements...)), expr.OpIn
		if len(elements) == 1 {
			op = expr.OpEq
		}
		return negateIf(all, expr.Predicate(op, aligned...))
	}
	x, list := b.coerceKind(value, kind, cast.Implicit), b.folded(b.convertKind(array.Expr, kind.Array()))
	return negateIf(all, expr.Call(container.Any, types.Bool, x, list, intConst(holds)))
}

// constantElements is empty unless array is a constant that has some.
func constantElements(array *expr.Expr) []operand {
	if array.Op != expr.OpConst || array.Value.Null {
		return nil
	}
	var values vector.Vector
	codec.Unpack(&values, array.Type, []byte(array.Value.Bytes))
	elements := make([]operand, values.Len)
	for i := range elements {
		elements[i].Expr = expr.Const(values.Type, values.Value(i))
	}
	return elements
}

// testEachElement spells out an operator such as LIKE for each element of a constant array.
func (b *binder) testEachElement(operator string, value, array operand, all bool, location int32) *expr.Expr {
	refuseIf(array.Op != expr.OpConst, location, "operator "+operator+" with ANY or ALL of an array that is not constant")
	test := func(element operand) *expr.Expr {
		return b.applyOperator(operator, []operand{value, element}, location)
	}
	unknown := test(operand{Expr: expr.Const(array.Type.Element(), types.Null)})
	if unknown.Type.Kind != types.KindBool {
		failf(location, sqlerr.WrongObjectType, "op ANY/ALL (array) requires operator to yield boolean")
	}
	if array.Value.Null {
		return unknown
	}
	var tests []*expr.Expr
	for _, element := range constantElements(array.Expr) {
		b.spend(1)
		tests = append(tests, test(element))
	}
	if all {
		return expr.And(tests...)
	}
	return expr.Or(tests...)
}

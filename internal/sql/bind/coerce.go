package bind

import (
	"cmp"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// category is PostgreSQL's typcategory: types are brought together only within one.
type category uint8

const (
	categoryUnknown category = iota
	categoryBool
	categoryNumber
	categoryString
	categoryDatetime
	categoryTimespan
	categoryArray
	categoryMap
	categoryPolymorphic
	categoryOther
)

var categories = map[types.Kind]category{
	types.KindBool: categoryBool,
	types.KindInt2: categoryNumber, types.KindInt4: categoryNumber, types.KindInt8: categoryNumber,
	types.KindFloat4: categoryNumber, types.KindFloat8: categoryNumber, types.KindNumeric: categoryNumber,
	types.KindText: categoryString, types.KindVarchar: categoryString, types.KindChar: categoryString,
	types.KindDate: categoryDatetime, types.KindTime: categoryDatetime,
	types.KindTimestamp: categoryDatetime, types.KindTimestampTZ: categoryDatetime,
	types.KindInterval: categoryTimespan,
	types.KindBytea:    categoryOther, types.KindUUID: categoryOther, types.KindJSON: categoryOther, types.KindJSONB: categoryOther,
	types.AnyArray.Kind: categoryPolymorphic, types.AnyMap.Kind: categoryPolymorphic, types.AnyElement.Kind: categoryPolymorphic,
}

func init() {
	for k := types.KindBool; k.Valid(); k++ {
		categories[k.Array()], categories[k.Map()] = categoryArray, categoryMap
	}
}

// isPreferred reports whether a kind wins ties in its category.
func isPreferred(k types.Kind) bool {
	return k == types.KindBool || k == types.KindFloat8 || k == types.KindText || k == types.KindTimestampTZ || k == types.KindInterval
}

func castsImplicitly(from, to types.Kind) bool {
	if from == to || from == types.KindUnknown {
		return true
	}
	_, ok := cast.Find(types.Type{Kind: from}, types.Type{Kind: to}, cast.Implicit)
	return ok
}

// known makes an unknown operand text, for want of any other context.
func (b *binder) known(o operand) operand {
	if o = b.refreshed(o); o.isUnknown() {
		o.Expr = b.settle(o, types.Text)
	}
	return o
}

// settle reads an unknown operand as a value of a type, whose modifiers apply as in an assignment.
func (b *binder) settle(o operand, t types.Type) *expr.Expr {
	b.infer(o, t.Kind)
	value := o.Value
	if !value.Null && (!t.IsString() || t.Width != 0) {
		var err error
		if value, err = codec.Parse(t, value.Bytes, b.Env); err != nil {
			fail(locationOf(o.node), sqlerr.From(err))
		}
		b.respell(o.node, t, value)
	}
	return expr.Const(t, value)
}

// coerce casts to exactly the given type, or returns nil if the context allows no such cast.
func (b *binder) coerce(o operand, to types.Type, context cast.Context) *expr.Expr {
	e := o.Expr
	if o.isUnknown() {
		if context != cast.Explicit || !to.IsString() {
			return b.settle(o, to)
		}
		e = b.settle(o, types.Type{Kind: to.Kind}) // An explicit cast truncates.
	}
	if e.Type == to {
		return e
	}
	f, ok := cast.Find(e.Type, to, context)
	switch {
	case !ok:
		return nil
	case e.Op != expr.OpConst:
		return expr.Call(f, to, e)
	case e.Value.Null || cast.IsRelabel(e.Type, to):
		return expr.Const(to, e.Value)
	}
	return b.castConstant(expr.Call(f, to, e))
}

// castConstant is folded for a cast of a constant that is not NULL. An INSERT may have one for
// each value, which would not repay an evaluator.
func (b *binder) castConstant(call *expr.Expr) *expr.Expr {
	kernel := must(call.Func.Kernel(expr.Describe(call.Args, call.Type, b.Env)))
	from, to := vector.Of(call.Args[0].Type, call.Args[0].Value), vector.New(call.Type, 1)
	if kernel([]*vector.Vector{from}, to) != nil {
		return call
	}
	return expr.Const(call.Type, to.Value(0))
}

// coerceKind casts to a kind, in whichever of its representations is cheapest.
func (b *binder) coerceKind(o operand, kind types.Kind, context cast.Context) *expr.Expr {
	to := types.Type{Kind: kind}
	switch {
	case o.Type.Kind == kind:
		return o.Expr
	case kind == types.KindNumeric && o.isUnknown():
		return b.tightened(b.settle(o, to))
	case kind == types.KindNumeric && o.Type.IsInteger():
		to = b.fixedType(o.Expr)
	}
	return b.coerce(o, to, context)
}

// convert and convertKind are for casts that are known to exist.
func (b *binder) convert(e *expr.Expr, to types.Type) *expr.Expr {
	return b.coerce(operand{Expr: e}, to, cast.Explicit)
}

func (b *binder) convertKind(e *expr.Expr, kind types.Kind) *expr.Expr {
	return b.coerceKind(operand{Expr: e}, kind, cast.Explicit)
}

// commonKind picks the kind of the branches of a CASE, UNION or the like.
func commonKind(construct string, operands []operand) types.Kind {
	kind, misfit := findCommonKind(operands)
	if misfit != nil {
		failf(locationOf(misfit.node), sqlerr.DatatypeMismatch, "%s types %s and %s cannot be matched", construct, kind, misfit.Type.Kind)
	}
	return kind
}

// findCommonKind stops at a misfit: an operand of another category than those before it.
func findCommonKind(operands []operand) (kind types.Kind, misfit *operand) {
	for i, o := range operands {
		switch next := o.Type.Kind; {
		case next == kind || next == types.KindUnknown:
		case kind == types.KindUnknown:
			kind = next
		case categories[next] != categories[kind]:
			return kind, &operands[i]
		case !isPreferred(kind) && castsImplicitly(kind, next) && !castsImplicitly(next, kind):
			kind = next
		}
	}
	return cmp.Or(kind, types.KindText), nil
}

// commonModifiers keeps the modifiers that all operands share.
func commonModifiers(operands []operand) types.Type {
	for _, o := range operands {
		if o.modified != operands[0].modified {
			return types.Type{}
		}
	}
	return operands[0].modified
}

// unify brings branches to one kind, and to the layout and scale of the type that it returns.
// Each value must still print as it did, so numerics of different scales, or chars of different
// lengths, take the general type.
func (b *binder) unify(construct string, operands []operand) ([]*expr.Expr, types.Type) {
	kind := commonKind(construct, operands)
	general := types.Type{Kind: kind}
	values := make([]*expr.Expr, len(operands))
	var common types.Type
	for i, o := range operands {
		e := b.coerceKind(o, kind, cast.Implicit)
		if e == nil {
			failf(locationOf(o.node), sqlerr.CannotCoerce, "%s could not convert type %s to %s", construct, o.Type.Kind, kind)
		}
		switch values[i] = e; {
		case isNull(e) || e.Type == common:
		case common == types.Unknown:
			common = e.Type
		case common.IsFixed() && e.Type.IsFixed() && common.Scale == e.Type.Scale:
			common = types.Fixed(int(max(common.Digits, e.Type.Digits)), int(common.Scale))
		default:
			common = general
		}
	}
	common = cmp.Or(common, general)
	for i, e := range values {
		values[i] = b.represent(e, common)
	}
	return values, common
}

// represent gives e the layout and scale of a type, with a cast only if the bits must change.
func (b *binder) represent(e *expr.Expr, t types.Type) *expr.Expr {
	if e.Op != expr.OpConst && cast.IsRelabel(e.Type, t) {
		return e
	}
	return b.convert(e, t)
}

package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// bindParam makes a parameter a constant, which is NULL while types are inferred.
func (b *binder) bindParam(ref *ast.ParamRef) *expr.Expr {
	p, i := b.Params, int(ref.Number)-1
	if p == nil || i < 0 || i >= maxParams || i >= len(p.Types) && !p.Infer {
		failf(ref.Location, sqlerr.UndefinedParameter, "there is no parameter $%d", ref.Number)
	}
	if !p.Infer {
		return b.tightened(expr.Const(p.Types[i], p.Values[i]))
	}
	for len(p.Types) <= i {
		p.Types = append(p.Types, types.Unknown)
	}
	return expr.Const(p.Types[i], types.Null)
}

// inferredType is where the type of an unknown operand goes, if it is a parameter.
func (b *binder) inferredType(o operand) *types.Type {
	if ref := o.node.GetParamRef(); ref != nil && o.isUnknown() && b.Params.Infer {
		return &b.Params.Types[ref.Number-1]
	}
	return nil
}

// refreshed gives a parameter the type that has been inferred since it was bound.
func (b *binder) refreshed(o operand) operand {
	if t := b.inferredType(o); t != nil {
		o.Expr = expr.Const(*t, types.Null)
	}
	return o
}

// infer records that an unknown operand, if it is a parameter, has a kind.
func (b *binder) infer(o operand, kind types.Kind) {
	t := b.inferredType(o)
	if t == nil {
		return
	}
	if t.Kind != types.KindUnknown && t.Kind != kind {
		ref := o.node.GetParamRef()
		fail(ref.Location, sqlerr.New(sqlerr.AmbiguousParameter, "inconsistent types deduced for parameter $%d", ref.Number).
			WithDetail("%s versus %s", t.Kind, kind))
	}
	t.Kind = kind
}

func (b *binder) checkParams() {
	if b.Params == nil || !b.Params.Infer {
		return
	}
	if i := slices.Index(b.Params.Types, types.Unknown); i >= 0 {
		failf(noLocation, sqlerr.IndeterminateDatatype, "could not determine data type of parameter $%d", i+1)
	}
}

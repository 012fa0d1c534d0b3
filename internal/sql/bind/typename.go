package bind

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

// PostgreSQL's bounds on type modifiers.
const (
	maxStringLength     = 10 << 20
	maxNumericPrecision = 1000
	maxFractionalDigits = 6
)

// missingTypes are PostgreSQL's other types, which are refused rather than called unknown.
var missingTypes = strings.Fields(`bigserial bit box char cidr circle daterange inet int4range int8range jsonpath
	line lseg macaddr macaddr8 money name numrange oid path pg_lsn point polygon record regclass regnamespace regproc regrole
	regtype serial serial2 serial4 serial8 smallserial timetz tsquery tsrange tstzrange tsvector unknown varbit xid xml`)

func bindType(n *ast.TypeName) types.Type {
	if builtinName(n.Names) == "map" {
		return bindMapType(n)
	}
	t := bindScalarType(n)
	if len(n.ArrayBounds) > 0 { // PostgreSQL, too, ignores the declared sizes and dimensions.
		return types.ArrayOf(t)
	}
	return t
}

// typeAliases are the names that the parser translates in a type, but not among its modifiers.
var typeAliases = map[string]string{
	"boolean": "bool", "smallint": "int2", "int": "int4", "integer": "int4", "bigint": "int8",
	"real": "float4", "float": "float8", "decimal": "numeric",
}

// bindMapType binds map(text, T), whose types the parser takes for column names.
func bindMapType(n *ast.TypeName) types.Type {
	refuseIf(len(n.ArrayBounds) > 0, n.Location, "an array of maps")
	var kinds []types.Kind
	for _, node := range n.Typmods {
		name, _ := bareName(node)
		kind, _ := types.KindByName(cmp.Or(typeAliases[name], name))
		kinds = append(kinds, kind)
	}
	if len(kinds) != 2 || kinds[0] != types.KindText || kinds[1] == types.KindUnknown || kinds[1].IsNested() {
		fail(n.Location, sqlerr.Unsupported("this type of map").WithHint("Write map(text, T), where T is a scalar type of one word, such as bigint or float8."))
	}
	return types.Type{Kind: kinds[1].Map()}
}

func bindScalarType(n *ast.TypeName) types.Type {
	t := types.Type{Kind: kindNamed(n)}
	modifiers := modifiersIn(n)
	if len(modifiers) == 0 {
		return t
	}
	invalid := func(format string, args ...any) { failf(n.Location, sqlerr.InvalidParameterValue, format, args...) }
	first := modifiers[0]
	switch t.Kind {
	case types.KindNumeric:
		scale := append(modifiers, 0)[1]
		switch {
		case len(modifiers) > 2:
			invalid("invalid NUMERIC type modifier")
		case first < 1 || first > maxNumericPrecision:
			invalid("NUMERIC precision %d must be between 1 and %d", first, maxNumericPrecision)
		case scale < -maxNumericPrecision || scale > maxNumericPrecision:
			invalid("NUMERIC scale %d must be between %d and %d", scale, -maxNumericPrecision, maxNumericPrecision)
		}
		return types.NumericOf(int(first), int(scale))
	case types.KindVarchar, types.KindChar:
		if first < 1 || first > maxStringLength {
			invalid("length for type %s must be between 1 and %d", t.Kind, maxStringLength)
		}
		t.Width = first
	case types.KindTime, types.KindTimestamp, types.KindTimestampTZ:
		if first < 0 {
			invalid("precision for type %s must not be negative", t.Kind)
		}
		t.Width = min(first, maxFractionalDigits) + 1
	case types.KindInterval:
		refuseIf(true, n.Location, "an interval type with fields or a precision")
	default:
		failf(n.Location, sqlerr.SyntaxError, `type modifier is not allowed for type "%s"`, t.Kind.CatalogName())
	}
	if len(modifiers) > 1 {
		invalid("invalid type modifier")
	}
	return t
}

func kindNamed(n *ast.TypeName) types.Kind {
	refuseIf(n.Setof || n.PctType, n.Location, "SETOF or %TYPE")
	name := builtinName(n.Names)
	kind, _ := types.KindByName(name)
	if kind == types.KindUnknown {
		refuseIf(slices.Contains(missingTypes, name), n.Location, "type "+name)
		failf(n.Location, sqlerr.UndefinedObject, `type "%s" does not exist`, name)
	}
	return kind
}

func modifiersIn(n *ast.TypeName) (modifiers []int32) {
	for _, node := range n.Typmods {
		number := node.GetAConst().GetIval()
		if number == nil {
			failf(n.Location, sqlerr.SyntaxError, "type modifiers must be integer constants")
		}
		modifiers = append(modifiers, number.Ival)
	}
	return modifiers
}

func (b *binder) bindCast(n *ast.TypeCast) operand {
	if text := n.Arg.GetAConst().GetSval(); text != nil && len(n.TypeName.Typmods) == 1 && n.TypeName.ArrayBounds == nil && kindNamed(n.TypeName) == types.KindInterval {
		return operand{Expr: bindIntervalLiteral(text.Sval, n)}
	}
	to := bindType(n.TypeName)
	if array := n.Arg.GetAArrayExpr(); array != nil && to.Kind.IsArray() {
		return b.bindArray(array, to)
	}
	o := b.bindExpr(n.Arg)
	var e *expr.Expr
	if to.Width == 0 {
		e = b.coerceKind(o, to.Kind, cast.Explicit)
	} else {
		e = b.coerce(o, to, cast.Explicit)
	}
	if e == nil {
		failf(n.Location, sqlerr.CannotCoerce, "cannot cast type %s to %s", o.Type.Kind, to.Kind)
	}
	return operand{Expr: e, provenance: provenance{modified: modifiersOf(to)}}
}

// intervalFields has the bit by which the parser names each field of an interval type.
var intervalFields = map[datetime.Unit]int32{
	datetime.Month: 1 << 1, datetime.Year: 1 << 2, datetime.Day: 1 << 3,
	datetime.Hour: 1 << 10, datetime.Minute: 1 << 11, datetime.Second: 1 << 12,
}

// bindIntervalLiteral binds INTERVAL '3' MONTH and the like.
func bindIntervalLiteral(text string, n *ast.TypeCast) *expr.Expr {
	var q datetime.Qualifier
	fields := modifiersIn(n.TypeName)[0]
	for unit := datetime.Second; unit <= datetime.Year; unit++ {
		if fields&intervalFields[unit] != 0 {
			q.First, q.Last = unit, cmp.Or(q.Last, unit)
		}
	}
	interval, err := datetime.ParseInterval(text, q)
	if err != nil {
		fail(locationOf(n.Arg), sqlerr.From(err))
	}
	return expr.Const(types.Interval, types.WideValue(interval.Wide()))
}

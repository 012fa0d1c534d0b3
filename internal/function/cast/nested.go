package cast

import (
	"cmp"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/jsonb"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// nestedContext is leastContext where a kind is nested and neither is a string.
func nestedContext(from, to types.Kind) Context {
	isDocument := func(k types.Kind) bool { return k == types.KindJSON || k == types.KindJSONB || k.IsMap() }
	switch {
	case from.IsArray() && to.IsArray(), from.IsMap() && to.IsMap():
		return leastContext(from.Scalar(), to.Scalar())
	case isDocument(from) && isDocument(to):
		return Assignment
	case from == types.KindJSONB && (to == types.KindBool || numberRank[to] != 0):
		return Explicit
	}
	return never
}

func nestedKernel(from, to types.Type, env *types.Env, truncate bool) function.Kernel {
	switch {
	case from.Kind.IsContainer() && to.Kind.IsContainer():
		return eachElement(from, to, env, truncate)
	case from.Kind == types.KindJSONB && to.Kind.IsMap():
		parse := codec.MapParser(env)
		return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
			return parse(args[0].Bytes(row), out, row)
		})
	case from.Kind == types.KindJSON:
		return fromString(types.Text, env)
	case to.Kind == types.KindJSON:
		return toString(from, env, false)
	case to.Kind == types.KindJSONB:
		return ToJSONB(from, env)
	}
	return fromJSONScalar(to, env)
}

// ToJSONB is the kernel of to_jsonb.
func ToJSONB(from types.Type, env *types.Env) function.Kernel {
	var b nested.Builder
	write := codec.NewJSONWriter(from, env)
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		b.Reset()
		if err := write(&b, args[0], row); err != nil {
			return err
		}
		if err := codec.SetBuilt(out, row, &b); err != nil {
			return err
		}
		return jsonb.Value(b.Buf).CheckDepth()
	})
}

func eachElement(from, to types.Type, env *types.Env, truncate bool) function.Kernel {
	var b nested.Builder
	var results vector.Vector
	elements := []*vector.Vector{new(vector.Vector)}
	convert := newKernel(from.Element(), to.DeclaredElement(), env, truncate)
	return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
		codec.Unpack(elements[0], from, args[0].Bytes(row))
		results.Reset(to.DeclaredElement(), elements[0].Len)
		results.AddNulls(elements[0].Nulls)
		if results.Len > 0 {
			if err := convert(elements, &results); err != nil {
				return err
			}
		}
		return codec.Pack(out, row, &b, &results, args[0].Bytes(row))
	})
}

// fromJSONScalar casts jsonb to a boolean or a number. Its null is NULL.
func fromJSONScalar(to types.Type, env *types.Env) function.Kernel {
	numbers, convert := new(vector.Vector), relabel
	if to != types.Bool {
		convert = newKernel(types.Numeric, to, env, false)
	}
	return func(args []*vector.Vector, out *vector.Vector) error {
		numbers.Reset(types.Numeric, out.Len)
		numbers.Data = args[0].Data
		var misfit error // It waits, since a number before it may fail first.
		for row, span := range args[0].Spans() {
			if out.IsNull(row) {
				continue
			}
			switch kind := jsonb.Value(span.In(numbers.Data)).Kind(); {
			case kind == jsonb.Null || misfit != nil:
				out.SetNull(row)
			case to == types.Bool && (kind == jsonb.False || kind == jsonb.True):
				out.Words[row] = int64(kind - jsonb.False)
			case to != types.Bool && kind == jsonb.Number:
				numbers.Spans()[row] = vector.NewSpan(span.Offset()+1, span.Len()-1)
			default:
				misfit = sqlerr.New(sqlerr.InvalidParameterValue, "cannot cast jsonb %s to type %s", kind, to.Kind)
				out.SetNull(row)
			}
		}
		if numbers.Nulls = out.Nulls; to == types.Bool {
			return misfit
		}
		return cmp.Or(convert([]*vector.Vector{numbers}, out), misfit)
	}
}

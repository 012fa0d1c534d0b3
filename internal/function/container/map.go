package container

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// Lookup is m[key].
var Lookup = syntax("map_element", eachRow(func(args vectors, out *vector.Vector, row int) {
	pairs := nested.Open(args[0].Bytes(row))
	value, _ := pairs.Find(args[1].Bytes(row))
	lend(out, args[0], row, value)
}), false, true)

func init() {
	function.Define("map", "A map of keys and as many values. Of equal keys the last stays.", building(zip), anyMap, textArray, anyArray)
	function.Define("map_keys", "A map's keys, shortest first.", alternate(0), textArray, anyMap).Total = true
	function.Define("map_values", "A map's values, in the order of its keys.", alternate(1), anyArray, anyMap).Total = true
	function.Define("?", "Whether a map has a key.", eachRow(func(args vectors, out *vector.Vector, row int) {
		pairs := listAt(args[0], row)
		_, found := pairs.Find(args[1].Bytes(row))
		out.Words[row] = types.BoolValue(found).Word
	}), types.Bool, anyMap, types.Text).Total = true
}

func zip(b *nested.Builder, args vectors, out *vector.Vector, row int) error {
	if out.Type.Kind.Scalar().IsNested() {
		return sqlerr.Unsupported("a map of %s", out.Type.Kind.Scalar())
	}
	keys, values := listAt(args[0], row), listAt(args[1], row)
	if keys.Len() != values.Len() {
		return sqlerr.New(sqlerr.ArraySubscriptError, "a map cannot be made of %d keys and %d values", keys.Len(), values.Len())
	}
	for i := range keys.Len() {
		if keys.At(i) == nil {
			return sqlerr.New(sqlerr.NullValueNotAllowed, "key %d of a map is NULL", i+1)
		}
		b.Add(keys.At(i))
		b.Add(values.At(i))
	}
	return nil
}

func alternate(first int) prepare {
	return building(func(b *nested.Builder, args vectors, _ *vector.Vector, row int) error {
		for pairs, i := listAt(args[0], row), first; i < pairs.Len(); i += 2 {
			b.Add(pairs.At(i))
		}
		return nil
	})
}

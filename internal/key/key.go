// Package key is the one definition of equality and order for every type. It maps values to
// keys of a plain type, which compare as integers or bytes; comparisons, sorts, joins and
// groups all work on keys, so they cannot disagree.
package key

import (
	"bytes"
	"cmp"
	"strings"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// Type is the plain type of t's keys.
func Type(t types.Type) types.Type {
	switch {
	case t.Plain():
		return t
	case t.Layout() == types.LayoutFloat64:
		return types.Int8
	case t.Kind == types.KindInterval:
		return types.Fixed(types.MaxDigitsInt128, 0)
	}
	return types.Bytea
}

// Of returns v's keys as a flat vector: v itself, or scratch, which may borrow from v.
func Of(v, scratch *vector.Vector) *vector.Vector {
	t, n, nulls := v.Type, v.Len, v.Nulls
	if t.Plain() {
		return v.Flat(scratch)
	}
	if v.Const && n > 1 {
		scratch.Fill(Type(t), Value(t, v.Value(0)), n)
		return scratch
	}
	// The keys overwrite the values in place if the values are in scratch already.
	flat := v.Flat(scratch)
	words, data := flat.Words, flat.Data
	scratch.ResetRaw(Type(t), n)
	scratch.Nulls = nulls
	switch t.Kind {
	case types.KindInterval:
		keys := scratch.Wides()
		for i, interval := range memory.View[types.Int128](words) {
			keys[i] = intervalMicros(interval)
		}
	case types.KindChar:
		scratch.Data = data
		for i, s := range memory.View[vector.Span](words) {
			scratch.Words[i] = int64(vector.NewSpan(s.Offset(), len(bytes.TrimRight(s.In(data), " "))))
		}
	case types.KindFloat4, types.KindFloat8:
		kernel.FloatKeys(scratch.Words, memory.View[float64](words))
	default:
		var buf []byte
		for i, s := range memory.View[vector.Span](words) {
			switch buf = buf[:0]; {
			case scratch.IsNull(i) || s.Len() == 0 && t.Kind.IsNested():
			case t.Kind == types.KindNumeric:
				buf = numeric.AppendKey(buf, s.In(data))
			default:
				buf = AppendItem(buf, t.Kind, s.In(data))
			}
			scratch.SetBytes(i, buf)
		}
	}
	return scratch
}

// intervalMicros measures an interval as PostgreSQL compares them: in months of 30 days of 24 hours.
func intervalMicros(interval types.Int128) types.Int128 {
	const microsPerDay = 24 * 60 * 60 * 1_000_000
	days := (interval.Hi>>32)*30 + int64(int32(interval.Hi))
	return types.Widen(days).Mul(types.Widen(microsPerDay)).Add(types.Widen(int64(interval.Lo)))
}

// Value is the key of one value.
func Value(t types.Type, v types.Value) types.Value {
	if t.Plain() || v.Null {
		return v
	}
	return Of(vector.Of(t, v), new(vector.Vector)).Value(0)
}

// Compare orders two values that are not NULL.
func Compare(t types.Type, a, b types.Value) int {
	a, b = Value(t, a), Value(t, b)
	switch t.Layout() {
	case types.LayoutInt128:
		return a.Wide().Compare(b.Wide())
	case types.LayoutBytes:
		return strings.Compare(a.Bytes, b.Bytes)
	}
	return cmp.Compare(a.Word, b.Word)
}

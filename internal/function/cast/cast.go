// Package cast converts between types, by PostgreSQL's table of casts.
package cast

import (
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Context is where a cast happens. Each allows the casts of those before it.
type Context uint8

// The contexts: an operand, a value stored in a column, and CAST.
const (
	Implicit Context = iota
	Assignment
	Explicit
	never
)

// Every cast is one of these. Their kernels go by call.Args[0] and call.Result.
var (
	checked    = function.Identify("checked cast", newFunc(false, false))
	total      = function.Identify("total cast", newFunc(true, false))
	truncating = function.Identify("truncating cast", newFunc(true, true))
	// A container may outgrow its limit, so this one is not total.
	truncatingElements = function.Identify("truncating cast of elements", newFunc(false, true))
)

func newFunc(total, truncate bool) *function.Func {
	return &function.Func{
		Name: "cast", Doc: "Converts a value to another type.", Args: []types.Type{types.Unknown},
		Kernel: func(call *function.Call) (function.Kernel, error) {
			return newKernel(call.Args[0], call.Result, call.Env, truncate), nil
		},
		Bounds: bounds, Total: total,
	}
}

// Find returns the cast from one type to another, if the context allows one.
func Find(from, to types.Type, c Context) (*function.Func, bool) {
	switch {
	case c < leastContext(from.Kind, to.Kind):
		return nil, false
	case cannotFail(from, to):
		return total, true
	case c == Explicit && to.IsString():
		return truncating, true
	case c == Explicit && from.Kind.IsContainer() && to.Element().IsString():
		return truncatingElements, true
	}
	return checked, true
}

// numberRank orders the kinds of number so that casts upward are implicit. Other kinds have none.
var numberRank = map[types.Kind]int{
	types.KindInt2: 1, types.KindInt4: 2, types.KindInt8: 3, types.KindNumeric: 4, types.KindFloat4: 5, types.KindFloat8: 6,
}

var otherCasts = map[[2]types.Kind]Context{
	{types.KindDate, types.KindTimestamp}:        Implicit,
	{types.KindDate, types.KindTimestampTZ}:      Implicit,
	{types.KindTimestamp, types.KindTimestampTZ}: Implicit,
	{types.KindTime, types.KindInterval}:         Implicit,
	{types.KindTimestamp, types.KindDate}:        Assignment,
	{types.KindTimestamp, types.KindTime}:        Assignment,
	{types.KindTimestampTZ, types.KindDate}:      Assignment,
	{types.KindTimestampTZ, types.KindTime}:      Assignment,
	{types.KindTimestampTZ, types.KindTimestamp}: Assignment,
	{types.KindInterval, types.KindTime}:         Assignment,
	{types.KindBool, types.KindInt4}:             Explicit,
	{types.KindInt4, types.KindBool}:             Explicit,
}

func leastContext(from, to types.Kind) Context {
	source, target := types.Type{Kind: from}, types.Type{Kind: to}
	switch {
	case from == to || from == types.KindUnknown || source.IsString() && target.IsString():
		return Implicit
	case to == types.KindUnknown:
		return never
	case target.IsString():
		return Assignment
	case source.IsString(), source.IsInteger() && to == types.KindBytea, from == types.KindBytea && target.IsInteger():
		return Explicit
	case from.IsNested() || to.IsNested():
		return nestedContext(from, to)
	case numberRank[from] == 0 || numberRank[to] == 0:
		if c, ok := otherCasts[[2]types.Kind{from, to}]; ok {
			return c
		}
		return never
	case numberRank[from] < numberRank[to]:
		return Implicit
	}
	return Assignment
}

// IsRelabel reports whether a cast leaves every value's representation as it is, with nothing to check.
func IsRelabel(from, to types.Type) bool {
	roomy := to.Width == 0 || from.Width != 0 && from.Width <= to.Width
	switch {
	case from == to:
		return true
	case from.Layout() != to.Layout():
		return false
	case from.Kind.IsNested() || to.Kind.IsNested():
		return from.Kind == to.Kind && to.Width == 0
	case isExact(from) && isExact(to):
		return from.Scale == to.Scale && cannotOverflow(from, to)
	case isText(from) && to.IsString():
		// Only bpchar of no length keeps its padding, and only char(n) has lost it.
		if from.Kind == types.KindChar {
			return roomy && from.Width != 0 && to != types.Char
		}
		return roomy && (to.Kind != types.KindChar || to.Width == 0)
	case from.Kind == types.KindNumeric:
		return to == types.Numeric
	}
	return from.Kind == to.Kind && roomy || from == types.Float4 && to == types.Float8
}

func isText(t types.Type) bool { return t.IsString() || t.Kind == types.KindUnknown }

// isExact reports whether a type's values are integers that a constant scale divides.
func isExact(t types.Type) bool { return t.IsInteger() || t.IsFixed() }

func cannotFail(from, to types.Type) bool {
	switch {
	case IsRelabel(from, to):
		return true
	case to.IsString():
		return to.Width == 0
	case from.Kind.IsNested():
		return false
	case to == types.Numeric:
		return numberRank[from.Kind] != 0
	case isExact(from) && isExact(to):
		return cannotOverflow(from, to)
	case isExact(from):
		return to.Layout() == types.LayoutFloat64 && from.Scale < 38 || to == types.Bool
	case from.Kind == types.KindTimestamp || from.Kind == types.KindTimestampTZ:
		return to.Kind == types.KindDate || to.Kind == types.KindTime
	}
	return from == types.Bool || from.Kind == types.KindTime
}

func newKernel(from, to types.Type, env *types.Env, truncate bool) function.Kernel {
	switch {
	case IsRelabel(from, to) || from == types.Bool && to == types.Int4:
		return relabel
	case to.IsString():
		return toString(from, env, truncate)
	case isText(from):
		return fromString(from, env)
	case from.Kind.IsNested():
		return nestedKernel(from, to, env, truncate)
	case from == types.Bytea:
		return bytesToInteger
	case to == types.Bytea:
		return integerToBytes(from, env)
	case to == types.Bool:
		return function.Unary(func(i int64) (int64, error) { return types.BoolValue(i != 0).Word, nil })
	case numberRank[from.Kind] != 0:
		return numberKernel(from, to)
	}
	return timeKernel(from, to, env)
}

func relabel(args []*vector.Vector, out *vector.Vector) error {
	copy(out.Words, args[0].Words)
	out.Data = args[0].Data
	return nil
}

func bounds(call *function.Call, lo, hi []int64) (resultLo, resultHi int64, ok bool) {
	from, to := call.Args[0], call.Result
	switch {
	case from.Layout() != types.LayoutInt64 || to.Layout() != types.LayoutInt64:
		return 0, 0, false
	case to == types.Bool:
		return 0, 1, true
	case to.Kind == types.KindTime && from.Kind != types.KindTime:
		return 0, 0, false
	}
	// The rest keep order, but for a zone's changes of offset.
	ends, results := vector.Of(from, types.IntValue(lo[0]), types.IntValue(hi[0])), vector.New(to, 2)
	if !clamp(from, ends.Words) {
		return 0, 0, false
	}
	if newKernel(from, to, call.Env, false)([]*vector.Vector{ends}, results) != nil {
		return 0, 0, false
	}
	return allowForZone(call, results.Words[0], results.Words[1])
}

// clamp draws bounds in to the values of their type, which alone a kernel is right for. It
// reports whether it could.
func clamp(t types.Type, ends []int64) bool {
	for i, end := range ends {
		switch {
		case isExact(t):
			least, greatest := extremes(t)
			ends[i] = min(max(end, int64(least.Coefficient().Lo)), int64(greatest.Coefficient().Lo))
		case codec.CheckCalendarRange(t.Kind, end) != nil:
			return false
		}
	}
	return true
}

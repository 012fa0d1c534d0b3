package expr

import (
	"bytes"
	"math"
	"slices"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// IsComparison reports whether op is one of =, <>, <, <=, > and >=.
func (op Op) IsComparison() bool { return op >= OpEq && op <= OpGe }

// Mirror is the comparison that holds when the operands change places.
func (op Op) Mirror() Op { return [...]Op{OpEq, OpNe, OpGt, OpGe, OpLt, OpLe}[op-OpEq] }

// Opposite is the comparison that is true where op is false.
func (op Op) Opposite() Op { return [...]Op{OpNe, OpEq, OpGe, OpGt, OpLe, OpLt}[op-OpEq] }

// Range returns the integers x for which "x op c" holds, where op is not OpNe. If there are none,
// lo is above hi.
func (op Op) Range(c int64) (lo, hi int64) {
	switch {
	case op == OpLt && c == math.MinInt64, op == OpGt && c == math.MaxInt64:
		return 1, 0
	case op == OpLt:
		return math.MinInt64, c - 1
	case op == OpLe:
		return math.MinInt64, c
	case op == OpGt:
		return c + 1, math.MaxInt64
	case op == OpGe:
		return c, math.MaxInt64
	}
	return c, c
}

func comparison(op Op, left, right *Expr) function.Test {
	first, second := 0, 1
	if left.Op == OpConst && right.Op != OpConst {
		first, second, op = 1, 0, op.Mirror()
	}
	var scratch [2]vector.Vector
	var equal vector.Mask
	return func(args []*vector.Vector, keep vector.Mask) error {
		a, b := key.Of(args[first], &scratch[0]), key.Of(args[second], &scratch[1])
		if op != OpNe {
			filterKeys(keep, op, a, b)
			return nil
		}
		equal = equal.CopyOf(keep)
		key.FilterEqual(equal, a, b)
		keep.AndNot(equal)
		return nil
	}
}

// filterKeys keeps the rows where "a op b" holds, where op is not OpNe.
func filterKeys(keep vector.Mask, op Op, a, b *vector.Vector) {
	layout := a.Type.Layout()
	if layout == types.LayoutInt64 && b.Const {
		if lo, hi := op.Range(b.Words[0]); lo <= hi {
			kernel.FilterRange(keep, a.Words, lo, hi)
		} else {
			clear(keep)
		}
		return
	}
	if op == OpGt || op == OpGe {
		a, b, op = b, a, op.Mirror()
	}
	highest := 0 // of the results of comparing that pass
	if op == OpLt {
		highest = -1
	}
	switch {
	case op == OpEq:
		key.FilterEqual(keep, a, b)
	case layout == types.LayoutBytes:
		for row := range keep.Rows() {
			if bytes.Compare(a.Bytes(row), b.Bytes(row)) > highest {
				keep.Clear(row)
			}
		}
	case layout == types.LayoutInt128:
		as, bs := a.Wides(), b.Wides()
		for row := range keep.Rows() {
			if as[row].Compare(bs[row]) > highest {
				keep.Clear(row)
			}
		}
	case op == OpLt:
		kernel.FilterLess(keep, a.Words, b.Words)
	default:
		kernel.FilterLessEq(keep, a.Words, b.Words)
	}
}

// in tests the constants of an IN list at once, and the other items one by one.
func (ev *Evaluator) in(e *Expr) Condition {
	operand := e.Args[0]
	constants, terms := []*Expr{operand}, []*Expr(nil)
	for _, item := range e.Args[1:] {
		if item.Op == OpConst && !item.Value.Null {
			constants = append(constants, item)
		} else {
			terms = append(terms, Predicate(OpEq, operand, item))
		}
	}
	if terms == nil {
		return ev.test(e.Args[:1], membership(e.Args[1:]))
	}
	if len(constants) > 1 {
		terms = slices.Insert(terms, 0, Predicate(OpIn, constants...))
	}
	return ev.Condition(Or(terms...))
}

// maxSetBits bounds the bitmap of an IN list, which then stays in the second-level cache.
const maxSetBits = 1 << 21

// IntegerSet returns integer constants as a bitmap that starts at base, if their range is narrow.
func IntegerSet(constants []*Expr) (base int64, set vector.Mask, ok bool) {
	lo, hi := int64(math.MaxInt64), int64(math.MinInt64)
	for _, c := range constants {
		if c.Op != OpConst || c.Value.Null || c.Type.Layout() != types.LayoutInt64 {
			return 0, nil, false
		}
		lo, hi = min(lo, c.Value.Word), max(hi, c.Value.Word)
	}
	if uint64(hi-lo) >= maxSetBits {
		return 0, nil, false
	}
	set = set.None(int(hi-lo) + 1)
	for _, c := range constants {
		set.Set(int(c.Value.Word - lo))
	}
	return lo, set, true
}

func membership(constants []*Expr) function.Test {
	if base, set, ok := IntegerSet(constants); ok {
		return func(args []*vector.Vector, keep vector.Mask) error {
			kernel.FilterSet(keep, args[0].Words, base, set)
			return nil
		}
	}
	strings, numbers := map[string]bool{}, map[types.Int128]bool{}
	for _, c := range constants {
		if k := key.Value(c.Type, c.Value); c.Type.Layout() == types.LayoutBytes {
			strings[k.Bytes] = true
		} else if c.Type.Words() == 2 {
			numbers[k.Wide()] = true
		} else {
			numbers[types.Widen(k.Word)] = true
		}
	}
	var scratch vector.Vector
	return func(args []*vector.Vector, keep vector.Mask) error {
		v := key.Of(args[0], &scratch)
		layout := v.Type.Layout()
		for row := range keep.Rows() {
			var found bool
			switch layout {
			case types.LayoutBytes:
				found = strings[string(v.Bytes(row))]
			case types.LayoutInt128:
				found = numbers[v.Wides()[row]]
			default:
				found = numbers[types.Widen(v.Words[row])]
			}
			if !found {
				keep.Clear(row)
			}
		}
		return nil
	}
}

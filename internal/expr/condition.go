package expr

import (
	"fmt"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Condition is a compiled boolean expression, called at most once for each batch. It narrows
// keep to the rows where it is true, and adds those of keep where it is NULL to unknown, unless
// that is nil.
type Condition func(keep, unknown vector.Mask)

// Condition compiles a boolean expression.
func (ev *Evaluator) Condition(e *Expr) Condition {
	if v := ev.byPointer[e]; v != nil && !v.scope.closed {
		return ev.isTrue(e)
	}
	switch ev.spend(); e.Op {
	case OpEq, OpNe, OpLt, OpLe, OpGt, OpGe:
		return ev.test(e.Args, comparison(e.Op, e.Args[0], e.Args[1]))
	case OpSame:
		ev.Values(e.Args)
		a, b := Predicate(OpIsNull, e.Args[0]), Predicate(OpIsNull, e.Args[1])
		return ev.Condition(Or(And(a, b), And(Not(a), Not(b), Predicate(OpEq, e.Args...))))
	case OpIn:
		return ev.in(e)
	case OpIsNull:
		return ev.isNull(e.Args[0])
	case OpNot:
		return negation(ev.Condition(e.Args[0]))
	case OpAnd:
		return conjunction(ev.terms(e.Args))
	case OpOr:
		return disjunction(ev.terms(e.Args))
	case OpCall:
		if e.Func.Test != nil {
			test, err := e.Func.Test(Describe(e.Args, e.Type, ev.env))
			check(err)
			return ev.test(e.Args, test)
		}
	case OpScalar, OpExists, OpAny:
		panic(fmt.Sprintf("subquery %d reached evaluation", e.Op))
	}
	return ev.isTrue(e)
}

// truth computes a boolean as a value.
func (ev *Evaluator) truth(e *Expr) func() *vector.Vector {
	condition, scope, out := ev.Condition(e), ev.scope, ev.newVector()
	var keep, unknown vector.Mask
	return func() *vector.Vector {
		n := ev.batch.Len
		keep, unknown = scope.rows(keep, n), unknown.None(n)
		condition(keep, unknown)
		out.Reset(types.Bool, n)
		kernel.MaskToBools(out.Words, keep)
		if unknown.Any() {
			out.Nulls = unknown
		}
		return out
	}
}

func (ev *Evaluator) isTrue(e *Expr) Condition {
	return ev.test([]*Expr{e}, func(args []*vector.Vector, keep vector.Mask) error {
		kernel.FilterRange(keep, args[0].Words, 1, 1)
		return nil
	})
}

func (ev *Evaluator) isNull(e *Expr) Condition {
	value := ev.Value(e)
	return func(keep, _ vector.Mask) {
		if nulls := value.Eval().Nulls; nulls != nil {
			keep.And(nulls)
		} else {
			clear(keep)
		}
	}
}

// test applies a strict test: once for each entry where its operand has a dictionary, and
// otherwise to the rows.
func (ev *Evaluator) test(operands []*Expr, test function.Test) Condition {
	args := ev.arguments(operands)
	var accepted, part vector.Mask
	testEntries := func(entries []*vector.Vector, from int) error {
		part = part.All(entries[0].Len)
		err := test(entries, part)
		accepted = append(accepted[:vector.MaskWords(from)], part...)
		return err
	}
	return func(keep, unknown vector.Mask) {
		for _, v := range args.values {
			nulls := v.Eval().Nulls
			if unknown != nil {
				addCommon(unknown, nulls, keep)
			}
			keep.AndNot(nulls)
		}
		if coded := args.perEntry(testEntries); coded != nil {
			kernel.FilterCodes(keep, coded.Codes, accepted)
		} else {
			check(test(args.flat(), keep))
		}
	}
}

// term is an operand of AND or OR, which only the undecided rows reach.
type term struct {
	scope     *scope
	condition Condition
}

func (ev *Evaluator) terms(args []*Expr) []term {
	terms := []term{{condition: ev.Condition(args[0])}}
	for _, arg := range args[1:] {
		scope, leave := ev.enter()
		defer leave()
		terms = append(terms, term{scope, ev.Condition(arg)})
	}
	return terms
}

func (t term) test(keep, unknown vector.Mask) {
	if t.scope != nil {
		t.scope.active = t.scope.active.CopyOf(keep)
	}
	t.condition(keep, unknown)
}

func negation(inner Condition) Condition {
	var holds, nulls vector.Mask
	return func(keep, unknown vector.Mask) {
		holds, nulls = holds.CopyOf(keep), nulls.None(64*len(keep))
		inner(holds, nulls)
		keep.AndNot(holds)
		keep.AndNot(nulls)
		if unknown != nil {
			unknown.Or(nulls)
		}
	}
}

func conjunction(terms []term) Condition {
	var nulls, doubted vector.Mask
	return func(keep, unknown vector.Mask) {
		if unknown == nil {
			for i := 0; i < len(terms) && keep.Any(); i++ {
				terms[i].test(keep, nil)
			}
			return
		}
		// A row stays in play until a term is false for it.
		doubted = doubted.None(64 * len(keep))
		for i := 0; i < len(terms) && keep.Any(); i++ {
			nulls = nulls.None(64 * len(keep))
			terms[i].test(keep, nulls)
			keep.Or(nulls)
			doubted.Or(nulls)
		}
		addCommon(unknown, doubted, keep)
		keep.AndNot(doubted)
	}
}

func disjunction(terms []term) Condition {
	var rest, holds, doubted vector.Mask
	return func(keep, unknown vector.Mask) {
		rest = rest.CopyOf(keep)
		var nulls vector.Mask
		if unknown != nil {
			doubted = doubted.None(64 * len(keep))
			nulls = doubted
		}
		for i := 0; i < len(terms) && rest.Any(); i++ {
			holds = holds.CopyOf(rest)
			terms[i].test(holds, nulls)
			rest.AndNot(holds)
		}
		keep.AndNot(rest)
		addCommon(unknown, nulls, rest)
	}
}

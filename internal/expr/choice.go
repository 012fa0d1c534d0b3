package expr

import (
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// branch is one arm of a CASE. The ELSE has no condition.
type branch struct {
	condition      Condition
	reached, taken *scope
	result         *Value
}

// choice evaluates a CASE.
type choice struct {
	ev       *Evaluator
	t        types.Type
	scope    *scope
	branches []branch
	// labels, where every result is a constant string, is the dictionary of the output.
	labels *vector.Vector

	out, scratch *vector.Vector
	rest         vector.Mask
}

func (ev *Evaluator) choice(e *Expr) func() *vector.Vector {
	c := &choice{ev: ev, t: e.Type, scope: ev.scope, out: ev.newVector(), scratch: ev.newVector()}
	var labels []types.Value
	for args := e.Args; len(args) > 0; args = args[1:] {
		var b branch
		if len(args) > 1 {
			if len(c.branches) > 0 {
				var leave func()
				b.reached, leave = ev.enter()
				defer leave()
			}
			b.condition, args = ev.Condition(args[0]), args[1:]
		}
		taken, leave := ev.enter()
		b.taken, b.result = taken, ev.Value(args[0])
		leave()
		c.branches = append(c.branches, b)
		if args[0].Op == OpConst {
			labels = append(labels, args[0].Value)
		}
	}
	if len(labels) == len(c.branches) && e.Type.Layout() == types.LayoutBytes && !slices.Contains(labels, types.Null) {
		c.labels = vector.Of(e.Type, labels...)
		c.labels.ID = vector.NewID()
	}
	return c.eval
}

func (c *choice) eval() *vector.Vector {
	n := c.ev.batch.Len
	if c.labels != nil {
		c.out.ResetCodes(c.labels, n)
		clear(c.out.Codes)
	} else {
		c.out.Reset(c.t, n)
	}
	c.rest = c.scope.rows(c.rest, n)
	for i, b := range c.branches {
		if !c.rest.Any() {
			break
		}
		taken := b.taken.active.CopyOf(c.rest)
		b.taken.active = taken
		if b.reached != nil {
			b.reached.active = b.reached.active.CopyOf(c.rest)
		}
		if b.condition != nil {
			b.condition(taken, nil)
		}
		if taken.Any() {
			c.take(i, taken)
			c.rest.AndNot(taken)
		}
	}
	return c.out
}

// take copies the given rows of a branch's result to the output.
func (c *choice) take(i int, rows vector.Mask) {
	if c.labels != nil {
		if i > 0 {
			for row := range rows.Rows() {
				c.out.Codes[row] = uint32(i)
			}
		}
		return
	}
	v := c.branches[i].result.Eval().Flat(c.scratch)
	switch c.t.Layout() {
	case types.LayoutBytes:
		for row := range rows.Rows() {
			c.out.SetBytes(row, v.Bytes(row))
		}
	case types.LayoutInt128:
		to, from := c.out.Wides(), v.Wides()
		for row := range rows.Rows() {
			to[row] = from[row]
		}
	default:
		kernel.Blend(c.out.Words, v.Words, rows)
	}
	if v.Nulls != nil {
		addCommon(c.out.OwnNulls(), v.Nulls, rows)
	}
}

// addCommon adds to dst the rows that are in both a, which may be nil, and b.
func addCommon(dst, a, b vector.Mask) {
	for i, word := range a {
		dst[i] |= word & b[i]
	}
}

func coalesceAsCase(e *Expr) *Expr {
	last := len(e.Args) - 1
	var args []*Expr
	for _, arg := range e.Args[:last] {
		args = append(args, Not(Predicate(OpIsNull, arg)), arg)
	}
	return &Expr{Op: OpCase, Type: e.Type, Args: append(args, e.Args[last])}
}

// extreme compiles GREATEST or LEAST as a chain of choices between two.
func (ev *Evaluator) extreme(e *Expr) *Value {
	wins := OpGe
	if e.Op == OpLeast {
		wins = OpLe
	}
	ev.Values(e.Args)
	best := e.Args[0]
	for _, next := range e.Args[1:] {
		stays := Or(Predicate(wins, best, next), Predicate(OpIsNull, next))
		best = &Expr{Op: OpCase, Type: e.Type, Args: []*Expr{stays, best, next}}
	}
	return ev.Value(best)
}

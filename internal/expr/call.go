package expr

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// IsRelabel reports whether e is a cast that leaves its argument's representation as it is.
func (e *Expr) IsRelabel() bool {
	return e.Op == OpCall && e.Func.Name == "cast" && cast.IsRelabel(e.Args[0].Type, e.Type)
}

// Unlabelled returns e without the casts on top that make no difference to how it compares.
func (e *Expr) Unlabelled() *Expr {
	for e.IsRelabel() && e.Type.Plain() == e.Args[0].Type.Plain() {
		e = e.Args[0]
	}
	return e
}

// call runs a function's kernel: once for each entry where its argument has a dictionary,
// and otherwise over the batch.
type call struct {
	e      *Expr
	scope  *scope
	args   *arguments
	kernel function.Kernel
	out    *vector.Vector
	mask   vector.Mask

	// entries holds the result for each entry of the argument's dictionary.
	entries, dict *vector.Vector
}

func (ev *Evaluator) call(e *Expr) func() *vector.Vector {
	out := ev.newVector()
	if e.IsRelabel() {
		arg := ev.Value(e.Args[0])
		return func() *vector.Vector {
			out.Borrow(arg.Eval())
			out.Type = e.Type
			return out
		}
	}
	k, err := e.Func.Kernel(Describe(e.Args, e.Type, ev.env))
	check(err)
	c := &call{e: e, scope: ev.scope, args: ev.arguments(e.Args), kernel: k, out: out}
	if e.Func.CalledOnNull {
		return c.lenient
	}
	return c.strict
}

// strict hides the rows outside the scope from the kernel by making them NULL.
func (c *call) strict() *vector.Vector {
	if !c.e.Func.Volatile {
		if coded := c.args.perEntry(c.computeEntries); coded != nil {
			return c.lookUp(coded)
		}
	}
	args, n := c.args.flat(), c.args.ev.batch.Len
	c.out.Reset(c.e.Type, n)
	for _, arg := range args {
		c.out.AddNulls(arg.Nulls)
	}
	if c.scope.active != nil {
		c.mask = c.mask.All(n)
		c.mask.AndNot(c.scope.active)
		c.out.AddNulls(c.mask)
	}
	check(c.kernel(args, c.out))
	return c.out
}

func (c *call) computeEntries(args []*vector.Vector, from int) error {
	if from == 0 {
		if c.entries == nil {
			c.entries, c.dict = c.args.ev.newVector(), c.args.ev.newVector()
		}
		c.entries.Reset(c.e.Type, 0)
		c.entries.ID = vector.NewID()
	}
	c.out.Reset(c.e.Type, args[0].Len)
	if err := c.kernel(args, c.out); err != nil {
		return err
	}
	c.entries.Append(c.out)
	return nil
}

// lookUp returns the codes of the argument over the results for its entries.
func (c *call) lookUp(coded *vector.Vector) *vector.Vector {
	c.dict.Borrow(c.entries)
	c.dict.Nulls = nil
	c.out.Borrow(coded)
	c.out.Type, c.out.Dict = c.e.Type, c.dict
	if c.entries.Nulls != nil {
		c.mask = c.mask.All(coded.Len)
		kernel.FilterCodes(c.mask, coded.Codes, c.entries.Nulls)
		c.out.AddNulls(c.mask)
	}
	return c.out
}

// lenient runs a function that sees NULLs, so it must be shown only the scope's rows.
func (c *call) lenient() *vector.Vector {
	ev, args, active := c.args.ev, c.args.flat(), c.scope.active
	if active == nil || c.e.Func.Total {
		c.out.Reset(c.e.Type, ev.batch.Len)
		check(c.kernel(args, c.out))
		return c.out
	}
	count := active.Count()
	reached := make([]*vector.Vector, len(args))
	for i, arg := range args {
		reached[i] = new(vector.Vector)
		reached[i].Compress(arg, active, count)
	}
	results := vector.New(c.e.Type, count)
	check(c.kernel(reached, results))
	positions, next := memory.Make[uint32](nil, ev.batch.Len), uint32(0)
	for row := range active.Rows() {
		positions[row] = next
		next++
	}
	c.out.Gather(results, positions)
	return c.out
}

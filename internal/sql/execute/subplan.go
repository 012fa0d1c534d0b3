package execute

import (
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/join"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/optimize"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Run implements exec.Operator.
func (c *compiler) Run(q *exec.Query, out exec.Sink) { c.compileAll(q).Run(q, out) }

// compileAll compiles the subplans and then the main plan. Unless q is nil it runs each parameter's
// plan on the way, so that later ones are compiled with its value as a constant.
func (c *compiler) compileAll(q *exec.Query) stream {
	if len(c.query.Subplans) > 0 {
		c.shared, c.params = map[*plan.Shared]exec.Input{}, map[expr.ColumnID]*expr.Expr{}
	}
	for _, s := range c.query.Subplans {
		output := slices.DeleteFunc(slices.Clone(s.Output), func(c plan.Column) bool { return !s.Read.Has(c.ID) })
		in := c.compileRoot(s.Root, output)
		c.subplans = append(c.subplans, &description{title: "Subplan " + s.Name, inputs: []*description{in.description}})
		if !s.Param {
			c.shared[s] = exec.Input{Operator: &exec.Shared{Input: in.Input}, Layout: in.Layout, Types: in.Types}
		} else if q != nil {
			c.params[output[0].ID] = evaluate(q, in.Input)
		}
	}
	main := c.compileRoot(c.query.Root, c.query.Output)
	c.main = main.description
	return main
}

func (c *compiler) compileRoot(root plan.Node, output []plan.Column) stream {
	if len(c.params) > 0 {
		plan.Walk(root, func(node plan.Node) { plan.MapExprs(node, c.bindParams) })
	}
	return c.exactly(root, output, nil)
}

func (c *compiler) bindParams(e *expr.Expr) *expr.Expr {
	bound := e.Rewrite(func(e *expr.Expr) *expr.Expr {
		if e.Op == expr.OpParam {
			return c.params[e.Column]
		}
		return e
	})
	if bound == e {
		return e
	}
	return optimize.Simplify(bound, c.env)
}

// evaluate runs a parameter's plan. A fault in its data is kept for the first row that needs the value.
func evaluate(q *exec.Query, in exec.Input) *expr.Expr {
	value, rows := types.Null, 0
	err := func() (err error) {
		defer sqlerr.Recover(&err)
		in.Run(q, exec.InOrder(in.Types, func(b *vector.Batch) {
			if rows += b.Len; rows > 1 {
				panic(join.ErrSecondRow)
			}
			value = b.Columns[0].Value(0)
		}))
		return nil
	}()
	if err == nil {
		return expr.Const(in.Types[0], value)
	}
	const dataExceptionClass = "22"
	if code := sqlerr.From(err).Code; code != sqlerr.CardinalityViolation && !strings.HasPrefix(string(code), dataExceptionClass) {
		exec.Must(err)
	}
	fail := function.Stateless(func(_ []*vector.Vector, out *vector.Vector) error {
		if out.Nulls.Count() < out.Len {
			return err
		}
		return nil
	})
	return expr.Call(&function.Func{Name: "error", Kernel: fail}, in.Types[0])
}

// Package values_test holds casts, operators and functions to PostgreSQL's
// answers: those recorded in testdata, and those of the server that $BASALT_TEST_POSTGRES names.
//
// With a server, -rounds and -seed make a longer campaign, and -record rewrites testdata.
package values_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	_ "github.com/basalt/basalt/internal/function/builtin"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

// literal is an argument as SQL would spell it.
type literal struct {
	t    types.Type
	text string
}

func (l literal) String() string {
	return fmt.Sprintf("'%s'::%s", strings.ReplaceAll(l.text, "'", "''"), typeName(l.t))
}

// call is a function or operator applied to literals or, if target is set, a cast of one.
type call struct {
	name   string
	args   []literal
	target types.Type
}

func typeName(t types.Type) string {
	switch {
	case t.Width == 0:
		return t.Kind.CatalogName()
	case t.Kind == types.KindNumeric || t.Kind.IsArray():
		return t.String()
	case t.IsString():
		return fmt.Sprintf("%s(%d)", t.Kind.CatalogName(), t.Width)
	}
	return fmt.Sprintf("%s(%d)", t.Kind.CatalogName(), t.Width-1)
}

func typeNamed(name string) types.Type {
	var first, second int
	name, modifiers, modified := strings.Cut(name, "(")
	_, _ = fmt.Sscanf(modifiers, "%d,%d", &first, &second) // Either may be absent.
	kind, _ := types.KindByName(name)
	t := types.Type{Kind: kind, Width: int32(first)}
	switch {
	case modified && kind == types.KindNumeric:
		return types.NumericOf(first, second)
	case modified && !t.IsString():
		t.Width++
	}
	return t
}

func (c call) isOperator() bool { return c.name[0] < 'a' || c.name[0] > 'z' }

// String is the call in SQL.
func (c call) String() string {
	switch {
	case c.name == "cast":
		return fmt.Sprintf("%s::%s", c.args[0], typeName(c.target))
	case c.isOperator() && len(c.args) == 1:
		return fmt.Sprintf("%s %s", c.name, c.args[0])
	case c.isOperator():
		return fmt.Sprintf("%s %s %s", c.args[0], c.name, c.args[1])
	}
	args := make([]string, len(c.args))
	for i, arg := range c.args {
		args[i] = arg.String()
	}
	return fmt.Sprintf("pg_catalog.%s(%s)", c.name, strings.Join(args, ", "))
}

func newEnv(t testing.TB, zone string) *types.Env {
	env := types.DefaultEnv()
	var err error
	if env.Zone, err = datetime.LoadZone(zone); err != nil {
		t.Fatal(err)
	}
	return env
}

// bound is a call that is ready to run.
type bound struct {
	*function.Func
	call   *function.Call
	values []types.Value
}

// bind takes as constants the arguments whose bits are set in constants.
func (c call) bind(env *types.Env, constants int) (b bound, err error) {
	b.call = &function.Call{Env: env, Consts: make([]*types.Value, len(c.args)), Result: c.target}
	b.values = make([]types.Value, len(c.args))
	for i, arg := range c.args {
		if b.values[i], err = codec.Parse(arg.t, arg.text, env); err != nil {
			return b, err
		}
		if b.call.Args = append(b.call.Args, arg.t); constants>>i&1 != 0 {
			b.call.Consts[i] = &b.values[i]
		}
	}
	if c.name == "cast" {
		var ok bool
		if b.Func, ok = cast.Find(c.args[0].t, c.target, cast.Explicit); !ok {
			return b, sqlerr.New(sqlerr.CannotCoerce, "cannot cast type %s to %s", c.args[0].t.Kind, c.target.Kind)
		}
		return b, nil
	}
	element := types.KindUnknown
	for _, t := range b.call.Args {
		if t.Kind.IsArray() {
			element = t.Kind.Scalar()
		}
	}
	for _, anyType := range []bool{false, true} {
		for _, f := range function.Lookup(c.name) {
			if slices.EqualFunc(f.Args, b.call.Args, func(a, b types.Type) bool { return a.Kind.Instance(element) == b.Kind || anyType && a == types.Unknown }) {
				if b.Func, b.call.Result = f, f.Result; f.Result.Kind.IsPolymorphic() {
					b.call.Result.Kind = f.Result.Kind.Instance(element)
				} else if f.Resolve != nil {
					f.Resolve(b.call)
				}
				return b, nil
			}
		}
	}
	return b, fmt.Errorf("no signature for %s", c)
}

// compile returns the call over columns, but for its constants, as a query would evaluate it.
func (b bound) compile() func(args []*vector.Vector, rows int) *vector.Vector {
	args, layout := make([]*expr.Expr, len(b.values)), make([]expr.ColumnID, len(b.values))
	for i, t := range b.call.Args {
		if layout[i], args[i] = expr.ColumnID(i), expr.Column(expr.ColumnID(i), t); b.call.Consts[i] != nil {
			args[i] = expr.Const(t, b.values[i])
		}
	}
	ev := expr.NewEvaluator(b.call.Env, nil, layout)
	value, batch := ev.Value(expr.Call(b.Func, b.call.Result, args...)), new(vector.Batch)
	return func(args []*vector.Vector, rows int) *vector.Vector {
		batch.Columns, batch.Len = args, rows
		ev.Load(batch)
		return value.Eval()
	}
}

// run computes one batch, and returns it flat.
func (b bound) run(args []*vector.Vector, rows int) (_ *vector.Vector, err error) {
	defer sqlerr.Recover(&err)
	return b.compile()(args, rows).Flat(new(vector.Vector)), nil
}

// alone computes the call's own row or, for a set, its rows.
func (b bound) alone() (*vector.Vector, error) {
	if b.Rows != nil {
		set, err := b.Rows(b.call, b.values)
		if err != nil {
			return nil, err
		}
		out := vector.New(b.call.Result, int(set.Len()))
		if out.Len == 0 {
			return out, nil
		}
		return out, set.Fill(0, out)
	}
	args := make([]*vector.Vector, len(b.values))
	for i, value := range b.values {
		args[i] = vector.Of(b.call.Args[i], value)
	}
	return b.run(args, 1)
}

func show(v *vector.Vector, row int, env *types.Env) string {
	return fmt.Sprintf("%s [%s]", v.Type.Kind, codec.Format(v.Type, v.Value(row), env))
}

// answer is a call's type and value, or its SQLSTATE and message.
func (c call) answer(env *types.Env, constants int) string {
	b, err := c.bind(env, constants)
	var out *vector.Vector
	if err == nil {
		out, err = b.alone()
	}
	if err != nil {
		e := sqlerr.From(err)
		return fmt.Sprintf("ERROR %s %s", e.Code, e.Message)
	}
	rows := []string{}
	for row := range out.Len {
		rows = append(rows, show(out, row, env))
	}
	return strings.Join(rows, "; ")
}

const allConstant = -1

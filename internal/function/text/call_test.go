package text_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	_ "github.com/basalt/basalt/internal/function/text"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var (
	env   = types.DefaultEnv()
	char6 = types.Type{Kind: types.KindChar, Width: 6}
)

// call is a function or operator applied to values.
type call struct {
	name   string
	types  []types.Type
	values []types.Value
}

// callOf takes strings as text, ints as integer, and bytes as bytea.
func callOf(name string, args ...any) call {
	c := call{name: name}
	for _, arg := range args {
		t, value := types.Text, types.Null
		switch arg := arg.(type) {
		case string:
			value = types.BytesValue(arg)
		case padded:
			t, value = char6, types.BytesValue(string(arg))
		case []byte:
			t, value = types.Bytea, types.BytesValue(string(arg))
		case int:
			t, value = types.Int4, types.IntValue(int64(arg))
		case bool:
			t, value = types.Bool, types.BoolValue(arg)
		}
		c.types, c.values = append(c.types, t), append(c.values, value)
	}
	return c
}

// padded is a char(6).
type padded string

// String is the call in SQL.
func (c call) String() string {
	args := make([]string, len(c.values))
	for i, value := range c.values {
		args[i] = "'" + strings.ReplaceAll(codec.Format(c.types[i], value, env), "'", "''") + "'"
		if value.Null {
			args[i] = "NULL"
		}
		args[i] += "::" + strings.Replace(c.types[i].String(), "character", "bpchar", 1)
	}
	if c.name[0] < 'a' || c.name[0] > 'z' {
		return strings.Join(args, " "+c.name+" ")
	}
	return fmt.Sprintf("pg_catalog.%s(%s)", c.name, strings.Join(args, ", "))
}

func (c call) signature() *function.Func {
	for _, anyType := range []bool{false, true} {
		for _, f := range function.Lookup(c.name) {
			fits := len(f.Args) == len(c.types) || f.Variadic && len(f.Args) < len(c.types)
			for i, t := range c.types {
				kind := f.Args[min(i, len(f.Args)-1)].Kind
				fits = fits && (kind == t.Kind || anyType && kind == types.KindUnknown)
			}
			if fits {
				return f
			}
		}
	}
	panic("no signature for " + c.String())
}

// prepare returns what computes a batch as the evaluator does.
func (c call) prepare(t testing.TB) func(args []*vector.Vector) (*vector.Vector, error) {
	f := c.signature()
	described := &function.Call{Args: c.types, Result: f.Result, Consts: make([]*types.Value, len(c.types)), Env: env}
	var kernel function.Kernel
	var err error
	if f.Test == nil {
		kernel, err = f.Kernel(described)
	} else {
		var test function.Test
		var keep vector.Mask
		test, err = f.Test(described)
		kernel = func(args []*vector.Vector, out *vector.Vector) error {
			keep = keep.All(out.Len)
			keep.AndNot(out.Nulls)
			err := test(args, keep)
			clear(out.Words)
			for row := range keep.Rows() {
				out.Words[row] = 1
			}
			return err
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	out := new(vector.Vector)
	return func(args []*vector.Vector) (*vector.Vector, error) {
		out.Reset(f.Result, args[0].Len)
		for _, arg := range args {
			if !f.CalledOnNull {
				out.AddNulls(arg.Nulls)
			}
		}
		return out, kernel(args, out)
	}
}

func show(v *vector.Vector, row int) string { return codec.Format(v.Type, v.Value(row), env) }

// answer is a call's value, or its SQLSTATE and message.
func (c call) answer(t testing.TB) string {
	args, consts := make([]*vector.Vector, len(c.values)), make([]*types.Value, len(c.values))
	for i, value := range c.values {
		args[i], consts[i] = vector.Of(c.types[i], value), &c.values[i]
	}
	out, err := c.prepare(t)(args)
	if err == nil {
		return show(out, 0)
	}
	if c.signature().IsTotal(&function.Call{Args: c.types, Consts: consts}) {
		t.Errorf("%s is total, but fails: %v", c, err)
	}
	return fmt.Sprintf("ERROR %s %s", sqlerr.From(err).Code, sqlerr.From(err).Message)
}

// generator makes calls whose arguments come from small alphabets, so that they often meet.
type generator struct{ *rand.Rand }

func pick[T any](g generator, choices ...T) T { return choices[g.IntN(len(choices))] }

// words joins up to most of the tokens, which commas separate.
func (g generator) words(most int, tokens string) (s string) {
	for range g.IntN(most + 1) {
		s += pick(g, strings.Split(tokens, ",")...)
	}
	return s
}

func (g generator) subject() string {
	return g.words(pick(g, 2, 6, 6, 24), pick(g, "a,b", "a,b,c,A,é, ", "a,b,ab,B,€,😀,_,1,%,\\, ,\n,',\""))
}

// expression makes a regular expression that is usually valid.
func (g generator) expression(depth int) (s string) {
	for range g.IntN(4) + g.IntN(2) {
		atom := pick(g, "a", "a", "b", "b", "c", "ab", ".", ".", "[ab]", "[^a]", "[^ ]", "é", `\w`, `\W`, `\s`, "[[:upper:]]", " ")
		if depth > 0 && g.IntN(5) < 2 {
			atom = pick(g, "(", "(", "(?:") + g.expression(depth-1) + ")"
		}
		s += atom + pick(g, "", "", "", "", "*", "*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,3}?", "{2,}", "{0}", "{1,1}?")
		if g.IntN(5) == 0 {
			s += pick(g, "|", "|", "|", "|", "^", "$", `\m`, `\M`, `\y`, `\Y`, `\A`, `\Z`)
		}
	}
	return s
}

func (g generator) pattern() string {
	if g.IntN(5) == 0 {
		return pick(g, "", "", "", "(?i)", "(?x)", "(?n)", "(?q)", "(?z)", "***=", "***:") +
			g.words(7, `a,b,(,),[,[,],],^,-,*,+,?,{,},1,2,|,\,\d,\x61,\141,\u00e9,\n,[:alpha:],[:no:],[.a.],[=a=], ,#,(?#x),(?:,$,{1`)
	}
	return pick(g, "", "", "", "^") + g.expression(2) + pick(g, "", "", "", "$")
}

// text makes argument i of a function.
func (g generator) text(name string, i, count int) string {
	isRegexp := name == "~" || name == "~*" || strings.HasPrefix(name, "regexp_") || name == "substring" && count == 2
	switch {
	case strings.HasPrefix(name, "~~") && i == 1:
		return g.words(5, pick(g, "%,%,a,b,ab", "%,%,_,a,b,A,é, ", `%,_,a,\%,\_,\\,€`))
	case isRegexp && i == 1:
		return g.pattern()
	case name == "regexp_replace" && i == 2:
		return pick(g, `<\&|\1|\2|\3|\4>`, `<\&|\1|\2|\3|\4>`, g.words(3, `x,\,\1,\0,&,é`))
	case isRegexp && i > 1:
		return g.words(2, pick(g, "g", "i,n,p,w,s,c", "i,g,x,t,m,z"))
	case name == "similar_to_escape" && i == 0, name == "substring" && i == 1:
		return g.words(7, pick(g, `a,b,%,%,_,#",#"`, `a,b,%,_,#,\,",(,),|,*,[,],^,.,+`))
	case name == "like_escape" && i == 1, name == "similar_to_escape", name == "substring" && i == 2:
		return pick(g, "#", "#", "#", "a", `\`, "", "é", "ab")
	case name == "format" && i == 0:
		return g.words(5, pick(g, "%s,%L,%I,%%,é,%4s,%-4L,%1$s,%*s", "%,%,s,1,2,0,$,-,*,é"))
	case name == "decode" && i == 0:
		return g.words(8, pick(g, "YQ,61,6f,=,==, ,\n", `\,\\,101,a,g,é`))
	case (name == "encode" || name == "decode") && i == 1:
		return pick(g, "hex", "base64", "base64", "escape", "HEX", "no")
	case strings.HasPrefix(name, "convert") && i == 1:
		return "UTF8"
	case name == "quote_ident":
		return g.words(2, `select,user,name,a,_,1,A,",é`)
	case i > 0:
		return g.words(3, pick(g, "a,b", "a,b,é,€, "))
	}
	return g.subject()
}

func (g generator) value(name string, i, count int, t types.Type) types.Value {
	switch {
	case g.IntN(40) == 0:
		return types.Null
	case t == types.Bool:
		return types.BoolValue(g.IntN(2) == 0)
	case t.IsInteger() && strings.HasPrefix(name, "regexp_"):
		return types.IntValue(pick[int64](g, 1, 1, 1, 1, 1, 1, 2, 2, 3, 0, -1))
	case t.IsInteger() && g.IntN(12) == 0 && !slices.Contains([]string{"repeat", "format"}, name):
		return types.IntValue(pick[int64](g, -1<<31+1, 1<<31-1, 233, 0xd800, 0x1f600))
	case t.IsInteger():
		return types.IntValue(int64(g.IntN(pick(g, 8, 30)) - 3))
	case t == char6:
		s := []rune(g.subject())
		return types.BytesValue(strings.TrimRight(string(s[:min(len(s), 6)]), " "))
	case t == types.Bytea:
		return types.BytesValue(g.text(name, i, count) + pick(g, "", "", "", "\x00", "\xff", strings.Repeat("x", 50)))
	}
	return types.BytesValue(g.text(name, i, count))
}

// calls returns a call of each signature.
func (g generator) calls() (calls []call) {
	for _, name := range function.Names() {
		for _, f := range function.Lookup(name) {
			c := call{name: name, types: slices.Clone(f.Args)}
			if f.Variadic {
				c.types = append(c.types, slices.Repeat([]types.Type{types.Unknown}, g.IntN(3))...)
			}
			for i, t := range c.types {
				if t == types.Char {
					t = pick(g, char6, char6, t)
				} else if t == types.Unknown && f.Variadic {
					t = pick(g, types.Text, char6, types.Int4, types.Bool)
				} else if t == types.Unknown {
					t = pick(g, types.Int4, types.Bool)
				}
				c.types[i], c.values = t, append(c.values, g.value(name, i, len(c.types), t))
			}
			calls = append(calls, c)
		}
	}
	return calls
}

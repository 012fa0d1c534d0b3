package values_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
)

const elementNames = "bool,int2,int8,float4,float8,numeric,text,bpchar,bytea,date,time,timestamp,timestamptz,interval,uuid,jsonb"

func (g generator) element() types.Kind { return typeNamed(g.oneOf(elementNames)).Kind }

func hasMap(f *function.Func) bool {
	return f.Result == types.AnyMap || slices.Contains(f.Args, types.AnyMap)
}

func (c call) isNested() bool {
	return c.target.Kind.IsNested() || strings.Contains(c.name, "json") || slices.ContainsFunc(c.args, func(l literal) bool { return l.t.Kind.IsNested() })
}

func (g generator) several(separator string, item func() string) string {
	items := make([]string, g.IntN(4))
	for i := range items {
		items[i] = item()
	}
	return strings.Join(items, separator)
}

const keyNames = "a,ab,i,0,1,-1,"

func (g generator) json(depth int) string {
	switch g.IntN(2 + depth) {
	case 0, 1:
		return g.oneOf(`null,true,false,0,1,1.0,-2.5,1e3,40000,1e40,"a","ab","","\u00e9\t"`)
	case 2, 4:
		return "[" + g.several(" ,", func() string { return g.json(depth - 1) }) + "]"
	}
	return "{" + g.several(", ", func() string { return `"` + g.oneOf(keyNames) + `": ` + g.json(depth-1) }) + "}"
}

func (g generator) nestedText(t types.Type) string {
	if !t.Kind.IsArray() {
		return g.json(3)
	}
	return "{" + g.several(",", func() string {
		text := g.oneOf(keyNames)
		if g.IntN(9) == 0 {
			return "NULL"
		} else if t.Kind.Scalar() != types.KindText {
			text = g.text(t.DeclaredElement())
		}
		return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(text) + `"`
	}) + "}"
}

// damaged returns text with a piece of syntax put in, or in the place of a character.
func (g generator) damaged(text string) string {
	runes := []rune(text)
	at := g.IntN(len(runes))
	return string(runes[:at]) + pick(g, strings.Split(`|,|"|\| |}|]|[|:|-|.|0|e|null|\ud800|\u0000`+"|\t|\f", "|")...) + string(runes[at+g.IntN(2):])
}

func (g generator) nestedCasts() (calls []call) {
	for range 100 {
		from, to := types.Type{Kind: g.element().Array()}, types.ArrayOf(g.variant(typeNamed(g.oneOf(elementNames+",varchar(3),timestamp(0)"))))
		calls = append(calls,
			call{"cast", []literal{{from, g.text(from)}}, to},
			call{name: "to_jsonb", args: []literal{{from, g.text(from)}}},
			call{"cast", []literal{{types.JSONB, g.json(1)}}, typeNamed(g.oneOf("bool,int2,int8,float4,numeric,json,text,date"))})
		for _, t := range []types.Type{types.JSON, types.JSONB, types.ArrayOf(types.Text)} {
			calls = append(calls, call{"cast", []literal{{types.Text, g.damaged(g.text(t))}}, t})
		}
	}
	return calls
}

func TestNestedCastsAgainstPostgres(t *testing.T) { compare(t, *rounds, generator.nestedCasts) }

// TestNestedOrderAgainstPostgres sorts values by their keys, which also decide equality.
func TestNestedOrderAgainstPostgres(t *testing.T) {
	conn, g, env := connect(t), newGenerator(), types.DefaultEnv()
	if _, err := conn.Exec(t.Context(), "SET TimeZone = UTC"); err != nil {
		t.Fatal(err)
	}
	for range 100 * *rounds {
		typ := pick(g, types.JSONB, types.Type{Kind: g.element().Array()})
		a, b := literal{typ, g.text(typ)}, literal{typ, g.text(typ)}
		x, errX := codec.Parse(typ, a.text, env)
		y, errY := codec.Parse(typ, b.text, env)
		if errX != nil || errY != nil {
			continue
		}
		var want int
		sql := "SELECT (a > b)::int - (a < b)::int FROM (SELECT " + a.String() + " a, " + b.String() + " b) t"
		if err := conn.QueryRow(t.Context(), sql, pgx.QueryExecModeExec).Scan(&want); err != nil {
			t.Fatal(sql, err)
		}
		if got := key.Compare(typ, x, y); got != want {
			t.Errorf("%s against %s: got %d, want %d", a, b, got, want)
		}
	}
}

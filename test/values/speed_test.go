package values_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// ordinary returns a batch of values such as tables hold, in no order.
func ordinary(b *testing.B, g generator, t types.Type, env *types.Env) *vector.Vector {
	values := make([]types.Value, vector.BatchRows)
	for i := range values {
		text := fmt.Sprintf("%d-%02d-%02d %02d:%02d:%02d", 2020+g.IntN(5), 1+g.IntN(12), 1+g.IntN(28), g.IntN(24), g.IntN(60), g.IntN(60))
		switch {
		case t.IsInteger():
			text = fmt.Sprint(1 + g.IntN(40000))
		case t.Kind == types.KindNumeric || t.Kind == types.KindFloat8:
			text = fmt.Sprintf("%d.%02d", 1+g.IntN(100000), g.IntN(100))
		}
		var err error
		if values[i], err = codec.Parse(t, text, env); err != nil {
			b.Fatal(err)
		}
	}
	return vector.Of(t, values...)
}

func eachBatch(b *testing.B, run func()) {
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*vector.BatchRows), "ns/row")
}

// BenchmarkCalls times the hottest calls. An argument without text is a column.
func BenchmarkCalls(b *testing.B) {
	column := func(name string) literal { return literal{t: typeNamed(name)} }
	apply := func(name string, args ...literal) call { return call{name: name, args: args} }
	unit := func(name string) literal { return literal{types.Text, name} }
	money, total, ts, tz := column("numeric(15,2)"), column("numeric(33,2)"), column("timestamp"), column("timestamptz")
	var calls []call
	for _, arg := range []literal{column("int4"), column("int8"), column("numeric(9,2)"), money, total, column("numeric")} {
		calls = append(calls, apply("+", arg, arg), apply("-", arg, arg), apply("*", arg, arg), apply("/", arg, arg))
	}
	calls = append(calls, apply("*", total, column("numeric(5,0)")), apply("/", total, column("numeric(19,0)")),
		apply("round", column("numeric"), literal{types.Int4, "1"}), apply("extract", unit("year"), column("date")), apply("extract", unit("epoch"), ts),
		call{"cast", []literal{money}, types.Float8}, call{"cast", []literal{total}, types.Float8}, call{"cast", []literal{total}, money.t},
		call{"cast", []literal{column("date")}, types.Timestamp}, call{"cast", []literal{ts}, types.TimestampTZ})
	for _, arg := range []literal{ts, tz} {
		for _, name := range []string{"year", "hour", "dow"} {
			calls = append(calls, apply("extract", unit(name), arg))
		}
		for _, name := range []string{"minute", "day", "month"} {
			calls = append(calls, apply("date_trunc", unit(name), arg))
		}
		calls = append(calls, apply("date_bin", literal{types.Interval, "15 min"}, arg, literal{arg.t, "2001-01-01"}), call{"cast", []literal{arg}, types.Date})
	}
	for _, c := range calls {
		name := c.name
		for _, arg := range c.args {
			name += " " + cmp.Or(arg.text, typeName(arg.t))
		}
		if c.name == "cast" {
			name += " to " + typeName(c.target)
		}
		b.Run(name, func(b *testing.B) { timeCall(b, c, "UTC") })
		if c.target == types.TimestampTZ || c.args[len(c.args)-1] == tz {
			b.Run(name+" in New York", func(b *testing.B) { timeCall(b, c, "America/New_York") })
		}
	}
}

func timeCall(b *testing.B, c call, zone string) {
	g, env, constants := newGenerator(), newEnv(b, zone), 0
	columns, first := make([]*vector.Vector, len(c.args)), call{name: c.name, target: c.target}
	for i, arg := range c.args {
		if arg.text != "" {
			constants, columns[i] = constants|1<<i, vector.New(arg.t, vector.BatchRows)
		} else {
			columns[i] = ordinary(b, g, arg.t, env)
			arg.text = codec.Format(arg.t, columns[i].Value(0), env)
		}
		first.args = append(first.args, arg)
	}
	bound, err := first.bind(env, constants)
	if err != nil {
		b.Fatal(err)
	}
	run := bound.compile()
	eachBatch(b, func() { run(columns, vector.BatchRows) })
}

func BenchmarkText(b *testing.B) {
	env := types.DefaultEnv()
	for _, t := range []types.Type{types.Int8, types.NumericOf(15, 2), types.Numeric, types.Float8, types.Date, types.Timestamp, types.TimestampTZ} {
		values, texts, printer := ordinary(b, newGenerator(), t, env), vector.New(types.Text, vector.BatchRows), codec.TextPrinter(t, env)
		for row := range values.Len {
			texts.SetBytes(row, printer(nil, values, row))
		}
		b.Run("print "+typeName(t), func(b *testing.B) {
			var text []byte
			eachBatch(b, func() {
				text = text[:0]
				for row := range values.Len {
					text = printer(text, values, row)
				}
			})
		})
		b.Run("parse "+typeName(t), func(b *testing.B) {
			out := new(vector.Vector)
			eachBatch(b, func() {
				out.Reset(t, texts.Len)
				if _, err := codec.ParseText(texts, out, env); err != nil {
					b.Fatal(err)
				}
			})
		})
	}
}

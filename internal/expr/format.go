package expr

import (
	"strings"
	"unicode"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
)

// maxFormatBytes cuts an expression's text short: shared nodes can make it enormous.
const maxFormatBytes = 1000

var opNames = map[Op]string{
	OpEq: "=", OpNe: "<>", OpLt: "<", OpLe: "<=", OpGt: ">", OpGe: ">=", OpSame: "IS NOT DISTINCT FROM",
	OpAnd: "AND", OpOr: "OR", OpCoalesce: "COALESCE", OpGreatest: "GREATEST", OpLeast: "LEAST",
	OpScalar: "SUBQUERY", OpExists: "EXISTS", OpAny: "ANY",
}

// Format spells e for people, much as SQL would.
func (e *Expr) Format(name func(ColumnID) string, env *types.Env) string {
	f := formatter{name: name, env: env}
	f.write(e)
	if f.Len() > maxFormatBytes {
		f.WriteString("...")
	}
	return f.String()
}

type formatter struct {
	strings.Builder
	name func(ColumnID) string
	env  *types.Env
}

// write appends strings, expressions and comma-separated lists of expressions.
func (f *formatter) write(parts ...any) {
	for _, part := range parts {
		if f.Len() > maxFormatBytes {
			return
		}
		switch part := part.(type) {
		case string:
			f.WriteString(part)
		case *Expr:
			f.expr(part)
		case []*Expr:
			f.join(part, ", ")
		}
	}
}

func (f *formatter) join(args []*Expr, separator string) {
	for i, arg := range args {
		if i > 0 {
			f.write(separator)
		}
		f.write(arg)
	}
}

func (f *formatter) expr(e *Expr) {
	switch e.Op {
	case OpColumn:
		f.write(f.name(e.Column))
	case OpParam:
		f.write("$", f.name(e.Column))
	case OpConst:
		f.write(f.constant(e))
	case OpCall:
		f.call(e)
	case OpIn:
		f.write("(", e.Args[0], " IN (", e.Args[1:], "))")
	case OpIsNull:
		f.write("(", e.Args[0], " IS NULL)")
	case OpNot:
		f.write("NOT ", e.Args[0])
	case OpCase:
		args := e.Args
		for f.write("CASE"); len(args) > 1; args = args[2:] {
			f.write(" WHEN ", args[0], " THEN ", args[1])
		}
		f.write(" ELSE ", args[0], " END")
	case OpCoalesce, OpGreatest, OpLeast, OpScalar, OpExists, OpAny:
		f.write(opNames[e.Op], "(", e.Args, ")")
	default:
		f.write("(")
		f.join(e.Args, " "+opNames[e.Op]+" ")
		f.write(")")
	}
}

func (f *formatter) constant(e *Expr) string {
	if e.Value.Null {
		return "NULL"
	}
	text := codec.Format(e.Type, e.Value, f.env)
	if e.Type.IsInteger() || e.Type.Kind == types.KindNumeric {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}

func (f *formatter) call(e *Expr) {
	switch name := e.Func.Name; {
	case e.IsRelabel():
		f.write(e.Args[0])
	case name == "cast":
		f.write(e.Args[0], "::", e.Type.String())
	case len(e.Args) == 2 && !unicode.IsLetter(rune(name[0])):
		f.write("(", e.Args[0], " "+name+" ", e.Args[1], ")")
	default:
		f.write(name, "(", e.Args, ")")
	}
}

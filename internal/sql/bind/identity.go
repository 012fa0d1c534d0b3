package bind

import (
	"math"
	"strconv"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

var serialTypes = map[string]types.Type{
	"smallserial": types.Int2, "serial2": types.Int2, "serial": types.Int4, "serial4": types.Int4, "bigserial": types.Int8, "serial8": types.Int8,
}

var integerLimits = map[types.Type]int64{types.Int2: math.MaxInt16, types.Int4: math.MaxInt32, types.Int8: math.MaxInt64}

// declareColumn gives a column its name and type, and for a serial type what that stands for.
func declareColumn(table string, def *ast.ColumnDef) catalog.Column {
	n := def.TypeName
	t, serial := serialTypes[builtinName(n.Names)]
	if !serial || len(n.ArrayBounds)+len(n.Typmods) > 0 {
		return catalog.Column{Name: def.Colname, Type: bindType(n)}
	}
	c := catalog.Column{Name: def.Colname, Type: t}
	giveSequence(table, &c, catalog.Serial, nil)
	return c
}

func bindIdentity(table string, c *catalog.Column, constraint *ast.Constraint) {
	if c.Sequence != nil {
		failf(constraint.Location, sqlerr.SyntaxError, "multiple identity specifications for column %q", c.Name)
	}
	generated := catalog.ByDefault
	if constraint.GeneratedWhen == "a" {
		generated = catalog.Always
	}
	giveSequence(table, c, generated, constraint.Options)
}

func identityLimit(t types.Type) int64 {
	if integerLimits[t] == 0 {
		failf(noLocation, sqlerr.InvalidParameterValue, "identity column type must be smallint, integer, or bigint")
	}
	return integerLimits[t]
}

func integerOption(option *ast.DefElem) int64 {
	n, err := strconv.ParseInt(optionText(option), 10, 64)
	if err != nil {
		failf(option.Location, sqlerr.InvalidParameterValue, "%s must be a bigint: %s", option.Defname, optionText(option))
	}
	return n
}

func giveSequence(table string, c *catalog.Column, generated catalog.Generated, options []*ast.Node) {
	limit, given := identityLimit(c.Type), map[string]*ast.DefElem{}
	for _, node := range options {
		option := node.GetDefElem()
		switch option.Defname {
		case "start", "increment", "minvalue", "maxvalue", "cache":
		default:
			refuseIf(option.Defname != "cycle" || optionIsOn(option), option.Location, "this option of a sequence")
		}
		if given[option.Defname] != nil {
			failf(option.Location, sqlerr.SyntaxError, "conflicting or redundant options")
		}
		given[option.Defname] = option
	}
	value := func(name string, otherwise int64) int64 {
		if given[name].GetArg() == nil {
			return otherwise
		}
		return integerOption(given[name])
	}
	s := catalog.Sequence{Name: table + "_" + c.Name + "_seq", Generated: generated, Step: value("increment", 1)}
	if s.Step < 0 {
		s.Min, s.Max = value("minvalue", -limit-1), value("maxvalue", -1)
		s.Start = value("start", s.Max)
	} else {
		s.Min, s.Max = value("minvalue", 1), value("maxvalue", limit)
		s.Start = value("start", s.Min)
	}
	if s.Step == 0 || value("cache", 1) < 1 {
		failf(noLocation, sqlerr.InvalidParameterValue, "INCREMENT must not be zero, and CACHE must be positive")
	}
	checkSequence(&s, c.Type, s.Start)
	c.Sequence, c.NotNull = s.Restarted(s.Start), true
}

func checkSequence(s *catalog.Sequence, t types.Type, first int64) {
	switch limit := identityLimit(t); {
	case s.Min < -limit-1 || s.Max > limit:
		failf(noLocation, sqlerr.InvalidParameterValue, "MINVALUE (%d) or MAXVALUE (%d) is out of range for sequence data type %s", s.Min, s.Max, t)
	case s.Min >= s.Max:
		failf(noLocation, sqlerr.InvalidParameterValue, "MINVALUE (%d) must be less than MAXVALUE (%d)", s.Min, s.Max)
	case first < s.Min || first > s.Max:
		failf(noLocation, sqlerr.InvalidParameterValue, "the first value (%d) must lie between MINVALUE (%d) and MAXVALUE (%d)", first, s.Min, s.Max)
	}
}

// nextValue draws from a column's sequence.
func (b *binder) nextValue(c catalog.Column) *expr.Expr {
	draw := b.Catalog.Sequence(c.Sequence)
	kernel := function.Stateless(func(_ []*vector.Vector, out *vector.Vector) error { return draw(out.Words[:out.Len]) })
	b.volatileCalls++
	next := expr.Call(&function.Func{Name: "nextval", Result: types.Int8, Kernel: kernel, Volatile: true, Local: true}, types.Int8)
	return b.convertFor(operand{Expr: next}, c, "default expression")
}

// assign converts a value that a statement gives to a column, if the column takes one.
func (b *binder) assign(o operand, to catalog.Column, what string) *expr.Expr {
	e := b.convertFor(o, to, what)
	switch {
	case !to.IsIdentity() || b.overriding == ast.OverridingKind_OVERRIDING_SYSTEM_VALUE:
	case b.overriding == ast.OverridingKind_OVERRIDING_USER_VALUE:
		return b.nextValue(to)
	case to.Sequence.Generated == catalog.Always:
		fail(noLocation, sqlerr.New(sqlerr.GeneratedAlways, "cannot put a non-DEFAULT value into column %q", to.Name).
			WithDetail("Column %q is an identity column defined as GENERATED ALWAYS.", to.Name).
			WithHint("INSERT can use OVERRIDING SYSTEM VALUE to override."))
	}
	return e
}

func (a *Alteration) refuseIdentity(c *catalog.Column) {
	if c.IsIdentity() {
		failf(noLocation, sqlerr.SyntaxError, "column %q of relation %q is an identity column", c.Name, a.was.Name)
	}
}

// alterIdentity is RESTART, SET GENERATED or DROP IDENTITY.
func (a *Alteration) alterIdentity(command *ast.AlterTableCmd) {
	ordinal := a.ordinal(command.Name)
	c := &a.Next.Columns[ordinal]
	if !c.IsIdentity() {
		a.skipOrFail(command, sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "column %q of relation %q is not an identity column", c.Name, a.was.Name))
		return
	}
	if command.Subtype == ast.AlterTableType_AT_DropIdentity {
		c.Sequence = nil
		return
	}
	for _, node := range command.Def.GetList().GetItems() {
		switch option, s := node.GetDefElem(), *c.Sequence; option.Defname {
		case "restart":
			first := s.Start
			if option.Arg != nil {
				first = integerOption(option)
			}
			checkSequence(&s, c.Type, first)
			a.Next.RestartSequence(ordinal, first)
		case "generated":
			if s.Generated = catalog.ByDefault; integerOption(option) == 'a' {
				s.Generated = catalog.Always
			}
			c.Sequence = &s
		default:
			refuseIf(true, option.Location, "changing this option of a sequence")
		}
	}
}

// retypeIdentity moves the bounds of a sequence that were those of its column's old type.
func retypeIdentity(c *catalog.Column, old types.Type) {
	s, was, limit := *c.Sequence, identityLimit(old), identityLimit(c.Type)
	if s.Max == was {
		s.Max = limit
	}
	if s.Min == -was-1 {
		s.Min = -limit - 1
	}
	checkSequence(&s, c.Type, s.First)
	c.Sequence = &s
}

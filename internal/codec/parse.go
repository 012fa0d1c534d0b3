package codec

import (
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// ParseText reads in, a flat vector of valid UTF-8, into out, which was Reset to the target
// type and in.Len rows. It copies NULLs, and applies the type's modifiers as an assignment does.
// Strings borrow in.Data.
func ParseText(in, out *vector.Vector, env *types.Env) (badRow int, err error) {
	out.AddNulls(in.Nulls)
	if out.Type.IsString() || out.Type.Kind == types.KindUnknown {
		return FitStrings(in, out, false)
	}
	if out.Type.Kind.IsNested() {
		return parseNested(in, out, env, false)
	}
	p := parser{in: in, out: out, env: env}
	if out.Type.Kind == types.KindTimestampTZ {
		p.zone = datetime.NewZone(env.Zone)
	}
	for row := p.scan(0); row < in.Len; row = p.scan(row + 1) {
		if err := p.parse(row); err != nil {
			return row, err
		}
	}
	roundTimes(out)
	return 0, nil
}

type parser struct {
	in, out *vector.Vector
	env     *types.Env
	// zone is set for timestamptz alone.
	zone *datetime.Zone
}

// scan reads ordinary spellings from the given row on, and returns the first row that is
// neither one nor NULL.
func (p *parser) scan(from int) int {
	switch t := p.out.Type; {
	case t.IsInteger():
		return scanIntegers(p.in, p.out, from)
	case t == types.Numeric:
		return scanUnconstrained(p.in, p.out, from)
	case t.Kind == types.KindNumeric:
		return scanNumerics(p.in, p.out, from)
	case t.Layout() == types.LayoutFloat64:
		return scanFloats(p.in, p.out, from)
	case t.Kind == types.KindDate:
		return scanDates(p.in, p.out, from)
	case t.Kind == types.KindTimestamp || t.Kind == types.KindTimestampTZ:
		return scanTimestamps(p.in, p.out, from, p.zone)
	}
	for from < p.in.Len && p.in.IsNull(from) {
		from++
	}
	return from
}

// parse reads one row in PostgreSQL's full syntax.
func (p *parser) parse(row int) (err error) {
	text, out := p.in.Bytes(row), p.out
	switch kind := out.Type.Kind; kind {
	case types.KindBool:
		out.Words[row], err = parseBool(text)
	case types.KindInt2, types.KindInt4, types.KindInt8:
		out.Words[row], err = parseInteger(text, kind)
	case types.KindFloat4, types.KindFloat8:
		out.Floats()[row], err = parseFloat(text, kind)
	case types.KindNumeric:
		n, err := numeric.Parse(text)
		if err != nil {
			return err
		}
		return SetNumber(out, row, n)
	case types.KindBytea:
		return parseBytea(text, out, row)
	case types.KindDate:
		out.Words[row], err = datetime.ParseDate(string(text), p.env)
	case types.KindTime:
		out.Words[row], err = datetime.ParseTime(string(text), p.env)
	case types.KindTimestamp, types.KindTimestampTZ:
		out.Words[row], err = datetime.ParseTimestamp(string(text), p.env, p.zone)
	case types.KindInterval:
		var v datetime.Interval
		v, err = datetime.ParseInterval(string(text), datetime.Qualifier{})
		out.Wides()[row] = v.Wide()
	case types.KindUUID:
		out.Wides()[row], err = parseUUID(text)
	}
	return err
}

// roundTimes applies the precision of a time or timestamp, and leaves other types alone.
func roundTimes(v *vector.Vector) {
	if k := v.Type.Kind; v.Type.Width == 0 || k < types.KindTime || k > types.KindTimestampTZ {
		return
	}
	for row, micros := range v.Words {
		v.Words[row] = datetime.Round(micros, int(v.Type.Width)-1)
	}
}

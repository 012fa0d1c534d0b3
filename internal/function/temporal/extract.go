package temporal

import (
	"math"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	const doc = "A field of a date, time or interval, such as its year or hour."
	for _, t := range []types.Type{types.Date, types.Time, types.Timestamp, types.TimestampTZ, types.Interval} {
		f := function.Define("extract", doc, specialised(extractKernel), types.Numeric, types.Text, t)
		f.Resolve, f.Bounds = resolveExtract, extractBounds
		part := specialised(extractKernel)
		if t == types.Date {
			part = onMidnights(1, part)
		}
		function.Define("date_part", doc, part, types.Float8, types.Text, t)
	}
}

func constantField(call *function.Call) (field, bool) {
	if call.Consts[0] == nil {
		return field{}, false
	}
	f, err := findField(call.Consts[0].Bytes, call.Args[1], call.Env)
	return f, err == nil
}

// resolveExtract makes a constant field fixed-point, which is many times faster to group by.
// The price is that the year of an infinite date, which is infinite, becomes an error. A
// constant that is infinite keeps the general form.
func resolveExtract(call *function.Call) {
	f, ok := constantField(call)
	if v := call.Consts[1]; v != nil && !v.Null && infinityAt(vector.Of(call.Args[1], *v), 0) != 0 {
		ok = false
	}
	if call.Result = types.Numeric; ok {
		call.Result = f.result
	}
}

func extractBounds(call *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	f, ok := constantField(call)
	t := call.Args[1]
	if !ok || f.words == nil || call.Result.Layout() != types.LayoutInt64 || t.Layout() != types.LayoutInt64 ||
		infinityOf(t, lo[1]) != 0 || infinityOf(t, hi[1]) != 0 {
		return 0, 0, false
	}
	if f.cycles {
		return f.lo, f.hi, true
	}
	ends := vector.Of(t, types.IntValue(lo[1]), types.IntValue(hi[1]))
	if t.Kind == types.KindTimestampTZ {
		// A clock may be put back, though never by more than a day.
		ends.Words[0] -= datetime.MicrosPerDay
		ends.Words[1] += datetime.MicrosPerDay
	}
	var results [2]int64
	f.words(results[:], ends)
	return results[0], results[1], true
}

func extractKernel(call *function.Call, texts []string) (function.Kernel, error) {
	f, err := findField(texts[0], call.Args[1], call.Env)
	if err != nil {
		return nil, err
	}
	var scratch []int64
	return func(args []*vector.Vector, out *vector.Vector) (err error) {
		in := args[1]
		switch layout := out.Type.Layout(); {
		case layout == types.LayoutInt64 && f.words != nil:
			f.words(out.Words, in)
		case layout == types.LayoutInt128 && f.wides != nil:
			f.wides(out.Wides(), in)
		case layout == types.LayoutFloat64:
			f.readFloats(in, out)
		default:
			scratch = memory.Resize(nil, scratch[:0], in.Len)
			err = f.readNumbers(in, out, scratch)
		}
		if err == nil && mayBeInfinite(in) {
			err = f.readInfinities(texts[0], in, out)
		}
		return err
	}, nil
}

func (f *field) readFloats(in, out *vector.Vector) {
	floats := out.Floats()
	if f.float == nil && f.words != nil {
		if f.words(out.Words, in); f.result.Scale == 0 {
			kernel.IntToFloat(floats, out.Words)
			return
		}
	}
	unit := int64(numeric.Pow10(int(f.result.Scale)).Lo)
	for row := range floats {
		switch {
		case out.IsNull(row):
		case f.float != nil:
			floats[row] = f.float(in, row)
		case f.words != nil:
			floats[row] = splitFloat(out.Words[row], unit)
		default:
			coefficient, _ := numeric.New(f.number(in, row).Coefficient(), 0).Float(64)
			floats[row] = coefficient / float64(unit)
		}
	}
}

func (f *field) readNumbers(in, out *vector.Vector, scratch []int64) (err error) {
	if f.words != nil {
		f.words(scratch, in)
	}
	wides, wide := out.Wides(), out.Type.Layout() == types.LayoutInt128
	for row := 0; row < in.Len && err == nil; row++ {
		switch {
		case out.IsNull(row):
		case f.words != nil:
			err = codec.SetNumber(out, row, numeric.New(types.Widen(scratch[row]), int(f.result.Scale)))
		case wide:
			wides[row] = f.number(in, row).Coefficient()
		default:
			err = codec.SetNumber(out, row, f.number(in, row))
		}
	}
	return err
}

// readInfinities replaces what was computed for infinite rows.
func (f *field) readInfinities(name string, in, out *vector.Vector) error {
	for row := range in.Len {
		switch sign := infinityAt(in, row); {
		case sign == 0 || out.IsNull(row):
		case f.cycles:
			out.SetNull(row)
		case out.Type.IsFixed():
			return sqlerr.Unsupported("extracting %s from an infinite %s", name, in.Type.Kind).
				WithHint("Use date_part, which returns Infinity, or leave these rows out with isfinite.")
		case out.Type.Kind == types.KindNumeric:
			out.SetBytes(row, numeric.Infinity(sign).Append(nil))
		default:
			out.Floats()[row] = math.Inf(sign)
		}
	}
	return nil
}

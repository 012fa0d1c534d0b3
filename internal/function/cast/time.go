package cast

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

// timeKernel converts between dates, times, timestamps and intervals.
func timeKernel(from, to types.Type, env *types.Env) function.Kernel {
	zone, digits := datetime.NewZone(env.Zone), 6
	if to.Width != 0 {
		digits = int(to.Width) - 1
	}
	// local is what a clock reads at a timestamp of either kind.
	local := func(ts int64) int64 {
		if from.Kind == types.KindTimestampTZ {
			return zone.Local(ts)
		}
		return ts
	}
	switch {
	case from.Kind == to.Kind:
		return function.Unary(func(micros int64) (int64, error) { return datetime.Round(micros, digits), nil })
	case to.Kind == types.KindInterval:
		return function.Unary(func(micros int64) (types.Int128, error) { return datetime.Interval{Micros: micros}.Wide(), nil })
	case from.Kind == types.KindInterval:
		return function.Unary(func(w types.Int128) (int64, error) {
			v := datetime.IntervalOf(w)
			if v.Infinity() != 0 {
				return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot convert infinite interval to time")
			}
			return datetime.Round((v.Micros%datetime.MicrosPerDay+datetime.MicrosPerDay)%datetime.MicrosPerDay, digits), nil
		})
	case to.Kind == types.KindDate:
		return toDate(from, zone)
	case to.Kind == types.KindTime:
		return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
			_, clock := datetime.Split(local(args[0].Words[row]))
			if out.Words[row] = datetime.Round(clock, digits); datetime.Infinite(args[0].Words[row]) {
				out.SetNull(row)
			}
			return nil
		})
	}
	return shiftOr(from, to, zone, function.Unary(func(ts int64) (_ int64, err error) {
		if from.Kind == types.KindDate {
			if ts, err = datetime.DateToTimestamp(ts); err != nil {
				return 0, err
			}
		}
		if ts = local(ts); to.Kind == types.KindTimestampTZ {
			if ts, err = zone.Instant(ts); err != nil && from.Kind == types.KindDate {
				err = datetime.ErrDateForTimestamp
			}
		} else if !datetime.ValidTimestamp(ts) && !datetime.Infinite(ts) {
			err = datetime.ErrTimestampRange
		}
		return datetime.Round(ts, digits), err
	}))
}

// shiftOr converts a batch to timestamps by one multiplication and addition, if its values are
// ordinary and far from any change of the clocks. It leaves other batches to each.
func shiftOr(from, to types.Type, zone *datetime.Zone, each function.Kernel) function.Kernel {
	const reach = 1 << 56 // Two millennia, far from where a timestamp ends.
	unit, direction := int64(1), int64(0)
	if from.Kind == types.KindDate {
		unit = datetime.MicrosPerDay
	} else if to.Width != 0 {
		return each
	}
	if from.Kind == types.KindTimestampTZ {
		direction = 1
	} else if to.Kind == types.KindTimestampTZ {
		direction = -1
	}
	return func(args []*vector.Vector, out *vector.Vector) error {
		lo, hi := kernel.MinMax(args[0].Words)
		if lo > hi || lo < -reach/unit || hi > reach/unit {
			return each(args, out)
		}
		offset, _, last := zone.Span(lo*unit - datetime.MicrosPerDay)
		if direction != 0 && hi*unit+datetime.MicrosPerDay > last {
			return each(args, out)
		}
		kernel.MulAdd(out.Words, args[0].Words, unit, direction*offset)
		return nil
	}
}

// toDate has a loop of its own, as a timestamp's date is a common grouping key.
func toDate(from types.Type, zone *datetime.Zone) function.Kernel {
	offset, fixed := zone.Fixed()
	zoned := from.Kind == types.KindTimestampTZ && (offset != 0 || !fixed)
	return func(args []*vector.Vector, out *vector.Vector) error {
		dates := out.Words
		for row, ts := range args[0].Words {
			if zoned && !out.IsNull(row) {
				ts = zone.Local(ts)
			}
			dates[row] = datetime.TimestampToDate(ts)
		}
		return nil
	}
}

// allowForZone widens the results for the least and greatest argument into bounds: a clock may
// be put back, though never by more than a day.
func allowForZone(call *function.Call, lo, hi int64) (_, _ int64, ok bool) {
	from, to := call.Args[0].Kind, call.Result.Kind
	if (from == types.KindTimestampTZ) == (to == types.KindTimestampTZ) {
		return lo, hi, true
	}
	if _, fixed := datetime.NewZone(call.Env.Zone).Fixed(); fixed {
		return lo, hi, true
	}
	if to == types.KindDate {
		return lo - 1, hi + 1, true
	}
	return lo - datetime.MicrosPerDay, hi + datetime.MicrosPerDay, !datetime.Infinite(lo) && !datetime.Infinite(hi)
}

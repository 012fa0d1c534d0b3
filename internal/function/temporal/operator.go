// Package temporal has the operators and functions of dates, times, timestamps and intervals.
package temporal

import (
	"math"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

// prepare makes one worker's kernel.
type prepare = func(*function.Call) (function.Kernel, error)

var timestamps = []types.Type{types.Timestamp, types.TimestampTZ}

func init() {
	const forward, back = "Moves a date or time forward.", "Moves a date or time back."
	defineCommutative("+", forward, moveDates(1), types.Date, types.Date, types.Int4).Bounds = movedDateBounds(1)
	function.Define("-", back, moveDates(-1), types.Date, types.Date, types.Int4).Bounds = movedDateBounds(-1)
	function.Define("-", "The days between two dates.", function.Stateless(subtractDates), types.Int4, types.Date, types.Date).Bounds = dateDifferenceBounds
	defineCommutative("+", "Joins a date and a time.", binary(joinDateAndTime), types.Timestamp, types.Date, types.Time)

	defineCommutative("+", forward, onMidnights(0, moveTimestamps(1)), types.Timestamp, types.Date, types.Interval)
	function.Define("-", back, onMidnights(0, moveTimestamps(-1)), types.Timestamp, types.Date, types.Interval)
	defineCommutative("+", forward, moveTimes(1, "add infinite interval to"), types.Time, types.Time, types.Interval)
	function.Define("-", back, moveTimes(-1, "subtract infinite interval from"), types.Time, types.Time, types.Interval)

	const between = "The interval between two times."
	function.Define("-", between, binary(func(a, b int64) (types.Int128, error) {
		return datetime.Interval{Micros: a - b}.Wide(), nil
	}), types.Interval, types.Time, types.Time).Total = true
	for _, t := range timestamps {
		defineCommutative("+", forward, moveTimestamps(1), t, t, types.Interval)
		function.Define("-", back, moveTimestamps(-1), t, t, types.Interval)
		function.Define("-", between, binary(subtractTimestamps), types.Interval, t, t)
	}
}

func binary[A, B, R function.Scalar](f func(A, B) (R, error)) prepare {
	return function.Stateless(function.Binary(f))
}

// defineCommutative registers an operator for both orders of its operands, and returns the given one.
func defineCommutative(symbol, doc string, p prepare, result, left, right types.Type) *function.Func {
	function.Define(symbol, doc, func(call *function.Call) (function.Kernel, error) {
		k, err := p(&function.Call{
			Args: []types.Type{call.Args[1], call.Args[0]}, Consts: []*types.Value{call.Consts[1], call.Consts[0]},
			Result: call.Result, Env: call.Env,
		})
		return func(args []*vector.Vector, out *vector.Vector) error {
			return k([]*vector.Vector{args[1], args[0]}, out)
		}, err
	}, result, right, left)
	return function.Define(symbol, doc, p, result, left, right)
}

// onMidnights lets a kernel for timestamps take a date as the given argument.
func onMidnights(arg int, p prepare) prepare {
	return func(call *function.Call) (function.Kernel, error) {
		converted := *call
		converted.Args = append([]types.Type(nil), call.Args...)
		converted.Args[arg] = types.Timestamp
		k, err := p(&converted)
		convert, midnights, passed := function.Unary(datetime.DateToTimestamp), new(vector.Vector), []*vector.Vector(nil)
		return func(args []*vector.Vector, out *vector.Vector) error {
			midnights.Reset(types.Timestamp, out.Len)
			midnights.Nulls = out.Nulls
			if err := convert(args[arg:], midnights); err != nil {
				return err
			}
			passed = append(passed[:0], args...)
			passed[arg] = midnights
			return k(passed, out)
		}, err
	}
}

// zoneOf returns the session's zone for a timestamptz, and nil for other types.
func zoneOf(t types.Type, env *types.Env) *datetime.Zone {
	if t.Kind != types.KindTimestampTZ {
		return nil
	}
	return datetime.NewZone(env.Zone)
}

func allValidDates(dates []int64) bool {
	lo, hi := kernel.MinMax(dates)
	return datetime.ValidDate(lo) && datetime.ValidDate(hi)
}

func moveDates(sign int64) prepare {
	each := function.Binary(func(date, days int64) (int64, error) {
		if !datetime.ValidDate(date) {
			return date, nil
		}
		if date += sign * days; !datetime.ValidDate(date) {
			return 0, datetime.ErrDateRange
		}
		return date, nil
	})
	return function.Stateless(func(args []*vector.Vector, out *vector.Vector) error {
		kernel.MulAdd(out.Words, args[1].Words, sign, 0)
		kernel.Add(out.Words, out.Words, args[0].Words)
		if allValidDates(args[0].Words) && allValidDates(out.Words) {
			return nil
		}
		return each(args, out)
	})
}

func movedDateBounds(sign int64) func(*function.Call, []int64, []int64) (int64, int64, bool) {
	return func(_ *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
		a, b := sign*lo[1], sign*hi[1]
		return lo[0] + min(a, b), hi[0] + max(a, b), allValidDates([]int64{lo[0], hi[0]}) && lo[1] >= math.MinInt32 && hi[1] <= math.MaxInt32
	}
}

var subtractEachDate = function.Binary(func(a, b int64) (int64, error) {
	if !datetime.ValidDate(a) || !datetime.ValidDate(b) {
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot subtract infinite dates")
	}
	return a - b, nil
})

func subtractDates(args []*vector.Vector, out *vector.Vector) error {
	if !allValidDates(args[0].Words) || !allValidDates(args[1].Words) {
		return subtractEachDate(args, out)
	}
	kernel.Sub(out.Words, args[0].Words, args[1].Words)
	return nil
}

func dateDifferenceBounds(_ *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	return lo[0] - hi[1], hi[0] - lo[1], allValidDates(lo) && allValidDates(hi)
}

func joinDateAndTime(date, clock int64) (int64, error) {
	ts, err := datetime.DateToTimestamp(date)
	if err != nil {
		return 0, err
	}
	return datetime.Interval{Micros: clock}.AddTo(ts, nil)
}

func moveTimes(sign int64, verb string) prepare {
	return binary(func(clock int64, w types.Int128) (int64, error) {
		v := datetime.IntervalOf(w)
		if v.Infinity() != 0 {
			return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "cannot %s time", verb)
		}
		return (clock + sign*(v.Micros%datetime.MicrosPerDay) + datetime.MicrosPerDay) % datetime.MicrosPerDay, nil
	})
}

func moveTimestamps(sign int64) prepare {
	return func(call *function.Call) (function.Kernel, error) {
		zone, evenDays := zoneOf(call.Args[0], call.Env), true
		if zone != nil {
			_, evenDays = zone.Fixed()
		}
		each := function.Binary(func(ts int64, w types.Int128) (int64, error) {
			v, err := datetime.Interval{}.Plus(datetime.IntervalOf(w), sign)
			if err != nil {
				return 0, err
			}
			return v.AddTo(ts, zone)
		})
		return func(args []*vector.Vector, out *vector.Vector) error {
			if args[1].Const && out.Len > 0 {
				v := datetime.IntervalOf(args[1].Wides()[0])
				if v.Months == 0 && (v.Days == 0 || evenDays) && shiftAll(out.Words, args[0].Words, v, sign) {
					return nil
				}
			}
			return each(args, out)
		}, nil
	}
}

// shiftAll adds an interval of constant length, and reports whether every step stayed in range.
func shiftAll(dst, src []int64, v datetime.Interval, sign int64) bool {
	const reach = 1 << 56 // Two millennia, far from where an int64 wraps.
	lo, hi := kernel.MinMax(src)
	days := int64(v.Days)
	if max(days, -days) > reach/datetime.MicrosPerDay || v.Micros > reach || v.Micros < -reach ||
		lo < datetime.MinTimestamp+2*reach || hi > datetime.MaxTimestamp-2*reach {
		return false
	}
	kernel.MulAdd(dst, src, 1, sign*(days*datetime.MicrosPerDay+v.Micros))
	return true
}

// infiniteDifference is a - b where either is infinite.
func infiniteDifference(a, b int64) (types.Int128, error) {
	switch {
	case a == b:
		return types.Int128{}, datetime.ErrIntervalRange
	case a < b:
		return datetime.PastInterval.Wide(), nil
	}
	return datetime.FutureInterval.Wide(), nil
}

func subtractTimestamps(a, b int64) (types.Int128, error) {
	if datetime.Infinite(a) || datetime.Infinite(b) {
		return infiniteDifference(a, b)
	}
	micros := a - b
	if micros < 0 != (a < b) {
		return types.Int128{}, datetime.ErrIntervalRange
	}
	return datetime.Interval{Days: int32(micros / datetime.MicrosPerDay), Micros: micros % datetime.MicrosPerDay}.Wide(), nil
}

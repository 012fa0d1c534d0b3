package temporal

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	for _, t := range timestamps {
		function.Define("age", "The years, months, days and time from the second timestamp to the first.",
			func(call *function.Call) (function.Kernel, error) {
				zone := zoneOf(t, call.Env)
				return function.Binary(func(a, b int64) (types.Int128, error) { return age(a, b, zone) }), nil
			}, types.Interval, t, t)
		function.Define("age", "The years, months, days and time from a timestamp to the start of today.",
			func(call *function.Call) (_ function.Kernel, err error) {
				zone, midnight := zoneOf(t, call.Env), today(call.Env)*datetime.MicrosPerDay
				if zone != nil {
					midnight, err = zone.Instant(midnight)
				}
				return function.Unary(func(b int64) (types.Int128, error) { return age(midnight, b, zone) }), err
			}, types.Interval, t)
	}
	for _, t := range []types.Type{types.Date, types.Timestamp, types.TimestampTZ, types.Interval} {
		function.Register(&function.Func{
			Name: "isfinite", Doc: "Whether a value is neither infinity nor -infinity.", Args: []types.Type{t}, Result: types.Bool,
			Test: func(*function.Call) (function.Test, error) { return keepFinite, nil }, Total: true,
		})
	}
}

func keepFinite(args []*vector.Vector, keep vector.Mask) error {
	if !mayBeInfinite(args[0]) {
		return nil
	}
	for row := range keep.Rows() {
		if infinityAt(args[0], row) != 0 {
			keep.Clear(row)
		}
	}
	return nil
}

// age subtracts field by field, and borrows the days of the earlier timestamp's month.
func age(a, b int64, zone *datetime.Zone) (types.Int128, error) {
	if datetime.Infinite(a) || datetime.Infinite(b) {
		return infiniteDifference(a, b)
	}
	sign := int64(1)
	if a < b {
		a, b, sign = b, a, -1
	}
	if zone != nil {
		a, b = zone.Local(a), zone.Local(b)
	}
	laterDate, laterClock := datetime.Split(a)
	date, clock := datetime.Split(b)
	laterYear, laterMonth, laterDay := datetime.Civil(laterDate)
	year, month, day := datetime.Civil(date)
	months, days, micros := (laterYear-year)*12+laterMonth-month, laterDay-day, laterClock-clock
	if micros < 0 {
		days, micros = days-1, micros+datetime.MicrosPerDay
	}
	for days < 0 {
		months, days = months-1, days+datetime.MonthDays(year, month)
	}
	return wide(datetime.NewInterval(sign*months, sign*days, types.Widen(sign*micros)))
}

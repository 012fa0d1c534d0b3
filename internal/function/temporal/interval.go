package temporal

import (
	"math"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
)

func init() {
	t := types.Interval
	function.Define("+", "Adds intervals.", binary(datetime.AddIntervals), t, t, t)
	function.Define("-", "Subtracts intervals.", binary(func(a, b types.Int128) (types.Int128, error) {
		return wide(datetime.IntervalOf(a).Plus(datetime.IntervalOf(b), -1))
	}), t, t, t)
	defineCommutative("*", "Multiplies an interval.", binary(multiplyInterval), t, t, types.Float8)
	function.Define("/", "Divides an interval.", binary(divideInterval), t, t, types.Float8)

	defineOnInterval("-", "Negates an interval.", datetime.Interval.Neg)
	defineOnInterval("justify_hours", "Turns each 24 hours of an interval into a day.", justify(true, false))
	defineOnInterval("justify_days", "Turns each 30 days of an interval into a month.", justify(false, true))
	defineOnInterval("justify_interval", "Turns hours into days and days into months, with one sign throughout.", justify(true, true))
}

func wide(v datetime.Interval, err error) (types.Int128, error) { return v.Wide(), err }

func defineOnInterval(name, doc string, f func(datetime.Interval) (datetime.Interval, error)) {
	function.Define(name, doc, function.Stateless(function.Unary(func(w types.Int128) (types.Int128, error) {
		return wide(f(datetime.IntervalOf(w)))
	})), types.Interval, types.Interval)
}

func multiplyInterval(w types.Int128, factor float64) (types.Int128, error) {
	v := datetime.IntervalOf(w)
	if v.Infinity() != 0 || math.IsInf(factor, 0) {
		return infiniteInterval(float64(v.Span().Compare(types.Int128{})) * factor)
	}
	return scaleInterval(v, func(x float64) float64 { return float64(x * factor) })
}

func divideInterval(w types.Int128, divisor float64) (types.Int128, error) {
	v := datetime.IntervalOf(w)
	switch {
	case divisor == 0:
		return w, numeric.ErrDivisionByZero
	case v.Infinity() != 0:
		return infiniteInterval(float64(v.Infinity()) / divisor)
	}
	return scaleInterval(v, func(x float64) float64 { return x / divisor })
}

// infiniteInterval has the sign of direction, which must have one.
func infiniteInterval(direction float64) (types.Int128, error) {
	if direction == 0 || math.IsNaN(direction) {
		return types.Int128{}, datetime.ErrIntervalRange
	}
	return datetime.InfiniteInterval(int(math.Copysign(1, direction))).Wide(), nil
}

// scaleInterval scales each part. Fractions of months spill into days, and of days into time,
// each rounded to a millionth so that the error of floats does not cost a whole unit.
func scaleInterval(v datetime.Interval, scale func(float64) float64) (types.Int128, error) {
	tidy := func(f float64) float64 { return math.RoundToEven(f*1e6) / 1e6 }
	months, monthFraction := math.Modf(scale(float64(v.Months)))
	days, dayFraction := math.Modf(scale(float64(v.Days)))
	spiltDays := tidy(monthFraction * datetime.DaysPerMonth)
	seconds := tidy((dayFraction + spiltDays - math.Trunc(spiltDays)) * secondsPerDay)
	carried := math.Trunc(seconds / secondsPerDay)
	micros := math.RoundToEven(scale(float64(v.Micros)) + float64((seconds-carried*secondsPerDay)*datetime.MicrosPerSecond))
	if !fitsBits(months, 32) || !fitsBits(days, 32) || !fitsBits(micros, 64) {
		return types.Int128{}, datetime.ErrIntervalRange
	}
	return wide(datetime.NewInterval(int64(months), int64(days+carried)+int64(spiltDays), types.Widen(int64(micros))))
}

// fitsBits reports whether a signed integer of the given size holds f.
func fitsBits(f float64, bits int) bool {
	limit := float64(uint64(1) << (bits - 1))
	return f >= -limit && f < limit
}

// justify carries hours into days, days into months, or both, and then borrows so that the
// parts concerned agree in sign.
func justify(hours, days bool) func(datetime.Interval) (datetime.Interval, error) {
	return func(v datetime.Interval) (datetime.Interval, error) {
		if v.Infinity() != 0 {
			return v, nil
		}
		m, d, micros := int64(v.Months), int64(v.Days), v.Micros
		if hours {
			d, micros = d+micros/datetime.MicrosPerDay, micros%datetime.MicrosPerDay
		}
		if days {
			m, d = m+d/datetime.DaysPerMonth, d%datetime.DaysPerMonth
			below := d
			if hours && d == 0 {
				below = micros
			}
			step := borrow(m, below)
			m, d = m-step, d+step*datetime.DaysPerMonth
		}
		if hours {
			step := borrow(d, micros)
			d, micros = d-step, micros+step*datetime.MicrosPerDay
		}
		return datetime.NewInterval(m, d, types.Widen(micros))
	}
}

// borrow is the sign of upper if lower has the other, and otherwise zero.
func borrow(upper, lower int64) int64 {
	switch {
	case upper > 0 && lower < 0:
		return 1
	case upper < 0 && lower > 0:
		return -1
	}
	return 0
}

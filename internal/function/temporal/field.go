package temporal

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// field reads one unit from the finite values of one type.
type field struct {
	// result is the tightest type of the field's values.
	result types.Type
	// A field that cycles lies from lo to hi. One that does not is infinite for an infinite value.
	cycles bool
	lo, hi int64
	// words writes the coefficients of a batch. A field that a word cannot hold has number instead.
	words  func(dst []int64, in *vector.Vector)
	number func(in *vector.Vector, row int) numeric.Number
	// wides, if set, is number for a batch.
	wides func(dst []types.Int128, in *vector.Vector)
	// float, if set, is date_part's own arithmetic for the field.
	float func(in *vector.Vector, row int) float64
}

func cycling(lo, hi int64, scale int) field {
	return field{result: types.Fixed(numeric.Digits(types.Widen(hi)), scale), cycles: true, lo: lo, hi: hi}
}

func growing(digits, scale int) field { return field{result: types.Fixed(digits, scale)} }

// findField fails for a unit that the type does not have.
func findField(name string, t types.Type, env *types.Env) (f field, err error) {
	unit := datetime.UnitOf(name)
	switch {
	case unit == datetime.NoUnit:
		return f, errUnknownUnit(name, t)
	case t.Kind == types.KindDate:
		f = dateField(unit)
	case t.Kind == types.KindTime:
		f = timeField(unit)
	case t.Kind == types.KindInterval:
		f = intervalField(unit)
	default:
		f = timestampField(unit, zoneOf(t, env))
	}
	if f.words == nil && f.number == nil {
		return f, errUnsupportedUnit(name, t)
	}
	return f, nil
}

// withoutYearZero numbers years as people do: 1 BC is -1.
func withoutYearZero(year int64) int64 {
	if year <= 0 {
		return year - 1
	}
	return year
}

func floorDiv(a, b int64) int64 {
	if a < 0 {
		a -= b - 1
	}
	return a / b
}

// calendarField describes a unit that depends on the date alone, or returns no function.
func calendarField(unit datetime.Unit) (field, func(date int64) int64) {
	const yearDigits = 7
	ofYear := func(f func(year int64) int64) func(int64) int64 {
		return func(date int64) int64 { year, _, _ := datetime.Civil(date); return f(year) }
	}
	switch unit {
	case datetime.Day:
		return cycling(1, 31, 0), func(date int64) int64 { _, _, day := datetime.Civil(date); return day }
	case datetime.Month:
		return cycling(1, 12, 0), func(date int64) int64 { _, month, _ := datetime.Civil(date); return month }
	case datetime.Quarter:
		return cycling(1, 4, 0), func(date int64) int64 { _, month, _ := datetime.Civil(date); return (month + 2) / 3 }
	case datetime.Week:
		return cycling(1, 53, 0), func(date int64) int64 { _, week := datetime.ISOWeek(date); return week }
	case datetime.DayOfWeek:
		return cycling(0, 6, 0), func(date int64) int64 { return (datetime.Weekday(date) + 1) % 7 }
	case datetime.ISODayOfWeek:
		return cycling(1, 7, 0), func(date int64) int64 { return datetime.Weekday(date) + 1 }
	case datetime.DayOfYear:
		return cycling(1, 366, 0), func(date int64) int64 {
			year, _, _ := datetime.Civil(date)
			return date - datetime.Date(year, 1, 1) + 1
		}
	case datetime.ISOYear:
		return growing(yearDigits, 0), func(date int64) int64 { year, _ := datetime.ISOWeek(date); return withoutYearZero(year) }
	case datetime.Year:
		return growing(yearDigits, 0), ofYear(withoutYearZero)
	case datetime.Decade:
		return growing(yearDigits, 0), ofYear(func(year int64) int64 { return floorDiv(year, 10) })
	case datetime.Century, datetime.Millennium:
		return growing(yearDigits, 0), ofYear(func(year int64) int64 { return withoutYearZero(floorDiv(year-1, unit.Months()/12) + 1) })
	}
	return field{}, nil
}

const secondsPerDay = datetime.MicrosPerDay / datetime.MicrosPerSecond

func dateField(unit datetime.Unit) field {
	f, ofDate := calendarField(unit)
	switch {
	case ofDate != nil:
		memo := dateMemo{compute: ofDate}
		f.words = func(dst []int64, in *vector.Vector) { memo.apply(dst, in.Words) }
	case unit == datetime.Julian:
		f = growing(10, 0)
		f.words = func(dst []int64, in *vector.Vector) { kernel.MulAdd(dst, in.Words, 1, datetime.JulianDays) }
	case unit == datetime.Epoch:
		f = growing(15, 0)
		f.words = func(dst []int64, in *vector.Vector) {
			kernel.MulAdd(dst, in.Words, secondsPerDay, datetime.UnixDays*secondsPerDay)
		}
	}
	return f
}

// clockField describes a unit up to Hour, and returns its loop over times or timestamps.
func clockField(unit datetime.Unit) (field, func(dst, src []int64)) {
	// Counting from a midnight before every timestamp makes the arithmetic unsigned.
	const origin = datetime.MinTimestamp - 8*datetime.MicrosPerDay
	switch unit {
	case datetime.Hour:
		return cycling(0, 23, 0), func(dst, src []int64) {
			for row, micros := range src {
				dst[row] = int64(uint32(uint64(micros-origin)/datetime.MicrosPerHour) % 24)
			}
		}
	case datetime.Minute:
		return cycling(0, 59, 0), func(dst, src []int64) {
			for row, micros := range src {
				dst[row] = int64(uint64(micros-origin) / datetime.MicrosPerMinute % 60)
			}
		}
	}
	return cycling(0, datetime.MicrosPerMinute-1, 3*int(unit-datetime.Microsecond)), func(dst, src []int64) {
		for row, micros := range src {
			dst[row] = int64(uint64(micros-origin) % datetime.MicrosPerMinute)
		}
	}
}

func timeField(unit datetime.Unit) (f field) {
	switch {
	case unit == datetime.Hour:
		f = cycling(0, 24, 0)
		f.words = func(dst []int64, in *vector.Vector) {
			for row, micros := range in.Words {
				dst[row] = micros / datetime.MicrosPerHour
			}
		}
	case unit < datetime.Hour:
		return timestampField(unit, nil)
	case unit == datetime.Epoch:
		f = cycling(0, datetime.MicrosPerDay, 6)
		f.words = func(dst []int64, in *vector.Vector) { copy(dst, in.Words) }
		f.float = func(in *vector.Vector, row int) float64 { return float64(in.Words[row]) / datetime.MicrosPerSecond }
	}
	return f
}

func timestampField(unit datetime.Unit, zone *datetime.Zone) field {
	f, ofDate := calendarField(unit)
	var loop func(dst, src []int64)
	switch {
	case ofDate != nil:
		loop = (&dateMemo{compute: ofDate}).applyToTimestamps
	case unit <= datetime.Hour:
		f, loop = clockField(unit)
	case unit == datetime.Epoch:
		return epochField()
	case unit == datetime.Julian:
		return julianField(zone)
	case zone != nil:
		return offsetField(unit, zone)
	default:
		return f
	}
	f.words = func(dst []int64, in *vector.Vector) { loop(dst, localTimes(dst, in, zone)) }
	return f
}

func epochField() field {
	f := growing(19, 6)
	since1970 := func(ts int64) types.Int128 {
		return types.Widen(ts).Add(types.Widen(datetime.UnixDays * datetime.MicrosPerDay))
	}
	f.number = func(in *vector.Vector, row int) numeric.Number { return numeric.New(since1970(in.Words[row]), 6) }
	f.wides = func(dst []types.Int128, in *vector.Vector) {
		for row, ts := range in.Words {
			dst[row] = since1970(ts)
		}
	}
	return f
}

func julianField(zone *datetime.Zone) field {
	split := func(ts int64) (day, clock int64) {
		if zone != nil {
			ts = zone.Local(ts)
		}
		date, clock := datetime.Split(ts)
		return date + datetime.JulianDays, clock
	}
	return field{
		result: types.Numeric,
		number: func(in *vector.Vector, row int) numeric.Number {
			day, clock := split(in.Words[row])
			fraction, _ := numeric.FromInt(clock).Div(numeric.FromInt(datetime.MicrosPerDay)) // Neither step can fail.
			sum, _ := fraction.Add(numeric.FromInt(day))
			return sum
		},
		float: func(in *vector.Vector, row int) float64 {
			day, clock := split(in.Words[row])
			return float64(day) + splitFloat(clock, datetime.MicrosPerSecond)/secondsPerDay
		},
	}
}

// splitFloat divides as PostgreSQL's date_part does: whole seconds and their fraction apart.
func splitFloat(micros, unit int64) float64 {
	fraction := micros % datetime.MicrosPerSecond
	return float64((micros-fraction)/unit) + float64(fraction)/float64(unit)
}

func offsetField(unit datetime.Unit, zone *datetime.Zone) field {
	const weekSeconds = 7 * secondsPerDay
	f := cycling(-weekSeconds, weekSeconds, 0)
	f.words = func(dst []int64, in *vector.Vector) {
		kernel.Sub(dst, localTimes(dst, in, zone), in.Words)
		for row, offset := range dst {
			switch dst[row] = offset / datetime.MicrosPerSecond; unit {
			case datetime.TimezoneHour:
				dst[row] /= 3600
			case datetime.TimezoneMinute:
				dst[row] = dst[row] / 60 % 60
			}
		}
	}
	return f
}

func intervalField(unit datetime.Unit) (f field) {
	var read func(datetime.Interval) int64
	switch {
	case unit <= datetime.Minute:
		f, _ = clockField(unit)
		f.lo, read = -f.hi, func(v datetime.Interval) int64 { return v.Micros % datetime.MicrosPerMinute }
		if unit == datetime.Minute {
			read = func(v datetime.Interval) int64 { return v.Micros / datetime.MicrosPerMinute % 60 }
		}
	case unit == datetime.Hour:
		f, read = growing(10, 0), func(v datetime.Interval) int64 { return v.Micros / datetime.MicrosPerHour }
	case unit == datetime.Day:
		f, read = growing(10, 0), func(v datetime.Interval) int64 { return int64(v.Days) }
	case unit == datetime.Week:
		f, read = cycling(-1<<29, 1<<29, 0), func(v datetime.Interval) int64 { return int64(v.Days / 7) }
	case unit == datetime.Month:
		f, read = cycling(-11, 11, 0), func(v datetime.Interval) int64 { return int64(v.Months % 12) }
	case unit == datetime.Quarter:
		f, read = cycling(-4, 4, 0), func(v datetime.Interval) int64 { return int64(v.Months%12/3 + (v.Months>>31 | 1)) }
	case unit <= datetime.Millennium:
		f, read = growing(9, 0), func(v datetime.Interval) int64 { return int64(v.Months) / unit.Months() }
	case unit == datetime.Epoch:
		return intervalEpochField()
	default:
		return f
	}
	f.words = func(dst []int64, in *vector.Vector) {
		for row, w := range in.Wides() {
			dst[row] = read(datetime.IntervalOf(w))
		}
	}
	return f
}

func intervalEpochField() field {
	const secondsPerYear = 365.25 * secondsPerDay
	parts := func(v datetime.Interval) (years, months, days int64) {
		return int64(v.Months/12) * secondsPerYear, int64(v.Months%12) * datetime.DaysPerMonth * secondsPerDay, int64(v.Days) * secondsPerDay
	}
	f := growing(22, 6)
	f.number = func(in *vector.Vector, row int) numeric.Number {
		v := datetime.IntervalOf(in.Wides()[row])
		years, months, days := parts(v)
		return numeric.New(types.Widen(years+months+days).Mul(types.Widen(datetime.MicrosPerSecond)).Add(types.Widen(v.Micros)), 6)
	}
	f.float = func(in *vector.Vector, row int) float64 {
		v := datetime.IntervalOf(in.Wides()[row])
		years, months, days := parts(v)
		return float64(v.Micros)/datetime.MicrosPerSecond + float64(years) + float64(months) + float64(days)
	}
	return f
}

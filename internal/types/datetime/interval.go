package datetime

import (
	"math"

	"github.com/basalt/basalt/internal/types"
)

// Interval is a length of time in three parts, which no calendar can convert into one another.
type Interval struct {
	Months, Days int32
	Micros       int64
}

// The infinite intervals.
var (
	PastInterval   = Interval{math.MinInt32, math.MinInt32, math.MinInt64}
	FutureInterval = Interval{math.MaxInt32, math.MaxInt32, math.MaxInt64}
)

// IntervalOf reads an interval as it lies in a vector.
func IntervalOf(w types.Int128) Interval {
	return Interval{Months: int32(w.Hi >> 32), Days: int32(w.Hi), Micros: int64(w.Lo)}
}

// Wide is the interval as it lies in a vector.
func (v Interval) Wide() types.Int128 {
	return types.Int128{Lo: uint64(v.Micros), Hi: int64(v.Months)<<32 | int64(uint32(v.Days))}
}

// InfiniteInterval returns the infinity with the sign of direction.
func InfiniteInterval(direction int) Interval {
	if direction < 0 {
		return PastInterval
	}
	return FutureInterval
}

// Infinity is 1 or -1 for the infinities, and otherwise 0.
func (v Interval) Infinity() int {
	switch v {
	case PastInterval:
		return -1
	case FutureInterval:
		return 1
	}
	return 0
}

// Span is the interval in microseconds, with months of 30 days. Intervals compare by it.
func (v Interval) Span() types.Int128 {
	days := types.Widen(int64(v.Months)*DaysPerMonth + int64(v.Days))
	return days.Mul(types.Widen(MicrosPerDay)).Add(types.Widen(v.Micros))
}

// NewInterval returns a finite interval, if its parts are in range.
func NewInterval(months, days int64, micros types.Int128) (Interval, error) {
	v := Interval{int32(months), int32(days), int64(micros.Lo)}
	if int64(v.Months) != months || int64(v.Days) != days || !micros.IsInt64() || v.Infinity() != 0 {
		return Interval{}, ErrIntervalRange
	}
	return v, nil
}

// Plus returns v + sign*other, for a sign of 1 or -1.
func (v Interval) Plus(other Interval, sign int64) (Interval, error) {
	if a, b := v.Infinity(), other.Infinity()*int(sign); a|b != 0 {
		if a+b == 0 {
			return Interval{}, ErrIntervalRange
		}
		return InfiniteInterval(a + b), nil
	}
	return NewInterval(int64(v.Months)+sign*int64(other.Months), int64(v.Days)+sign*int64(other.Days),
		types.Widen(v.Micros).Add(types.Widen(other.Micros).Mul(types.Widen(sign))))
}

// Neg returns -v.
func (v Interval) Neg() (Interval, error) { return Interval{}.Plus(v, -1) }

// AddIntervals adds two intervals as they lie in a vector.
func AddIntervals(a, b types.Int128) (types.Int128, error) {
	sum, err := IntervalOf(a).Plus(IntervalOf(b), 1)
	return sum.Wide(), err
}

// AddTo moves a timestamp by the interval. Months and days go by the zone's clock, or by the
// timestamp itself if zone is nil. A day past the end of a month becomes its last.
func (v Interval) AddTo(ts int64, zone *Zone) (int64, error) {
	if direction := v.Infinity(); direction != 0 {
		end := int64(FutureTimestamp)
		if direction < 0 {
			end = PastTimestamp
		}
		if ts == ^end {
			return 0, ErrTimestampRange
		}
		return end, nil
	}
	if Infinite(ts) {
		return ts, nil
	}
	ok := true
	if v.Months != 0 {
		ts, ok = moveDate(ts, int64(v.Months), 0, zone)
	}
	if v.Days != 0 && ok {
		ts, ok = moveDate(ts, 0, int64(v.Days), zone)
	}
	sum := ts + v.Micros
	if !ok || sum < ts != (v.Micros < 0) || !ValidTimestamp(sum) {
		return 0, ErrTimestampRange
	}
	return sum, nil
}

func moveDate(ts, months, days int64, zone *Zone) (int64, bool) {
	if zone != nil {
		ts = zone.Local(ts)
	}
	date, clock := Split(ts)
	if months != 0 {
		year, month, day := Civil(date)
		if months += (year-originYear)*12 + month - 1; months < 12 {
			return 0, false
		}
		year, month = months/12+originYear, months%12+1
		date = Date(year, month, min(day, MonthDays(year, month)))
	}
	ts, ok := Join(date+days, clock)
	if zone == nil || !ok {
		return ts, ok && ValidTimestamp(ts)
	}
	ts, err := zone.Instant(ts)
	return ts, err == nil
}

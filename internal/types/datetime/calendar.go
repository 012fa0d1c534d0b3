// Package datetime is PostgreSQL's calendar: dates, times, timestamps and intervals, with
// their zones and their text.
//
// Dates count days, and timestamps microseconds, from 2000-01-01 in the proleptic Gregorian
// calendar. Years are astronomical: year 0 is 1 BC.
package datetime

import (
	"math"
	"time"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Lengths of time, in microseconds.
const (
	MicrosPerSecond = 1_000_000
	MicrosPerMinute = 60 * MicrosPerSecond
	MicrosPerHour   = 60 * MicrosPerMinute
	MicrosPerDay    = 24 * MicrosPerHour
)

// DaysPerMonth is the length of a month where an interval has no calendar to go by.
const DaysPerMonth = 30

// How far 2000-01-01 lies after other epochs.
const (
	UnixDays   = 10957
	JulianDays = 2451545
)

// The infinities, and the inclusive ranges of finite values.
const (
	PastDate        = math.MinInt32
	FutureDate      = math.MaxInt32
	PastTimestamp   = math.MinInt64
	FutureTimestamp = math.MaxInt64

	MinDate      = -JulianDays // 4714-11-24 BC
	MaxDate      = 2145031948  // 5874897-12-31
	MinTimestamp = MinDate * MicrosPerDay
	MaxTimestamp = (lastTimestampDate+1)*MicrosPerDay - 1

	lastTimestampDate = 106751982 // 294276-12-31
)

// The errors of results that their types cannot hold.
var (
	ErrDateRange      = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range")
	ErrTimestampRange = sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range")
	ErrIntervalRange  = sqlerr.New(sqlerr.DatetimeFieldOverflow, "interval out of range")
)

// ValidDate reports whether a date is finite and in range.
func ValidDate(date int64) bool { return MinDate <= date && date <= MaxDate }

// ValidTimestamp reports whether a timestamp is finite and in range.
func ValidTimestamp(ts int64) bool { return MinTimestamp <= ts && ts <= MaxTimestamp }

// Infinite reports whether a timestamp is one of the infinities.
func Infinite(ts int64) bool { return ts == PastTimestamp || ts == FutureTimestamp }

// Calendar arithmetic counts from a 1 March before every date, so that it is unsigned and each
// leap day ends a year.
const (
	daysPerEra  = 146097 // 400 years
	originYear  = -6000
	originShift = (2000-originYear)/400*daysPerEra - 60
)

// Civil splits a date, by the affine functions of Neri and Schneider.
func Civil(date int64) (year, month, day int64) {
	quarters := 4*uint64(date+originShift) + 3
	inCentury := uint32(quarters%daysPerEra) | 3
	monthAndDay := 2141*(inCentury%1461/4) + 197913
	year, month = int64(quarters/daysPerEra*100)+int64(inCentury/1461)+originYear, int64(monthAndDay>>16)
	if month > 12 {
		year, month = year+1, month-12
	}
	return year, month, int64(monthAndDay&0xffff/2141 + 1)
}

// Date is the inverse of Civil. A day past the month's end runs into the next.
func Date(year, month, day int64) int64 {
	if month <= 2 {
		year, month = year-1, month+12
	}
	y := uint64(year - originYear)
	return int64(y*1461/4-y/100+y/400) + (979*month-2919)>>5 + day - 1 - originShift
}

// MonthDays is the length of a month.
func MonthDays(year, month int64) int64 {
	switch {
	case month != 2:
		return 30 + (month^month>>3)&1
	case year&3 == 0 && (year%100 != 0 || year%400 == 0):
		return 29
	}
	return 28
}

// Weekday counts from Monday, which is 0.
func Weekday(date int64) int64 { return int64(uint64(date+originShift+2) % 7) }

// ISOWeek returns a date's week, and the year that the week belongs to.
func ISOWeek(date int64) (year, week int64) {
	thursday := date - Weekday(date) + 3
	year, _, _ = Civil(thursday)
	return year, (thursday-Date(year, 1, 1))/7 + 1
}

// Split parts a finite timestamp into its date and its time of day.
func Split(ts int64) (date, clock int64) {
	since := uint64(ts + originShift*MicrosPerDay)
	return int64(since/MicrosPerDay) - originShift, int64(since % MicrosPerDay)
}

// Join is the inverse of Split. The result, which a zone's offset may yet bring into range,
// is only promised not to have wrapped or become infinite.
func Join(date, clock int64) (ts int64, ok bool) {
	return date*MicrosPerDay + clock, MinDate-2 <= date && date <= lastTimestampDate+2
}

// DateToTimestamp returns a date's midnight.
func DateToTimestamp(date int64) (int64, error) {
	switch {
	case date == PastDate:
		return PastTimestamp, nil
	case date == FutureDate:
		return FutureTimestamp, nil
	case date > lastTimestampDate:
		return 0, ErrDateForTimestamp
	}
	return date * MicrosPerDay, nil
}

// ErrDateForTimestamp is the error of a date whose midnight no timestamp holds.
var ErrDateForTimestamp = sqlerr.New(sqlerr.DatetimeFieldOverflow, "date out of range for timestamp")

// TimestampToDate returns a timestamp's date.
func TimestampToDate(ts int64) int64 {
	switch ts {
	case PastTimestamp:
		return PastDate
	case FutureTimestamp:
		return FutureDate
	}
	date, _ := Split(ts)
	return date
}

// Round keeps the given count of a time's or timestamp's fractional digits.
func Round(micros int64, digits int) int64 {
	if digits >= 6 || Infinite(micros) {
		return micros
	}
	unit := int64(math.Pow10(6 - digits))
	if micros < 0 {
		return (micros - unit/2) / unit * unit
	}
	return (micros + unit/2) / unit * unit
}

const unixSeconds = UnixDays * MicrosPerDay / MicrosPerSecond

// FromTime returns an instant as a timestamptz.
func FromTime(t time.Time) int64 { return t.UnixMicro() - unixSeconds*MicrosPerSecond }

// ToTime returns a finite timestamptz as an instant.
func ToTime(ts int64) time.Time {
	return time.Unix(ts/MicrosPerSecond+unixSeconds, ts%MicrosPerSecond*1000)
}

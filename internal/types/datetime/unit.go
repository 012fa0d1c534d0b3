package datetime

import "strings"

// Unit is a part of a date, time or interval.
type Unit uint8

// The units. Those up to Millennium are lengths of time, in ascending order.
const (
	NoUnit Unit = iota
	Microsecond
	Millisecond
	Second
	Minute
	Hour
	Day
	Week
	Month
	Quarter
	Year
	Decade
	Century
	Millennium
	DayOfWeek
	ISODayOfWeek
	DayOfYear
	ISOYear
	Julian
	Epoch
	Timezone
	TimezoneHour
	TimezoneMinute
)

// keywordBytes is how much of a word PostgreSQL compares.
const keywordBytes = 10

var units = func() map[string]Unit {
	byName := map[string]Unit{}
	for unit, names := range [...]string{
		Microsecond:    "microsecon us usec usecs usecond useconds",
		Millisecond:    "millisecon ms msec msecs msecond mseconds",
		Second:         "second seconds s sec secs",
		Minute:         "minute minutes m min mins",
		Hour:           "hour hours h hr hrs",
		Day:            "day days d",
		Week:           "week weeks w",
		Month:          "month months mon mons",
		Quarter:        "quarter qtr",
		Year:           "year years y yr yrs",
		Decade:         "decade decades dec decs",
		Century:        "century centuries c cent",
		Millennium:     "millennium millennia mil mils",
		DayOfWeek:      "dow",
		ISODayOfWeek:   "isodow",
		DayOfYear:      "doy",
		ISOYear:        "isoyear",
		Julian:         "julian j jd",
		Epoch:          "epoch",
		Timezone:       "timezone",
		TimezoneHour:   "timezone_h",
		TimezoneMinute: "timezone_m",
	} {
		for name := range strings.FieldsSeq(names) {
			byName[name] = Unit(unit)
		}
	}
	return byName
}()

// UnitOf reads a unit's name in any case, or returns NoUnit.
func UnitOf(name string) Unit { return units[strings.ToLower(name[:min(len(name), keywordBytes)])] }

// Micros is the length of a unit up to Week.
func (u Unit) Micros() int64 {
	return [...]int64{0, 1, 1000, MicrosPerSecond, MicrosPerMinute, MicrosPerHour, MicrosPerDay, 7 * MicrosPerDay}[u]
}

// Months is the length of a unit from Month to Millennium.
func (u Unit) Months() int64 { return [...]int64{1, 3, 12, 120, 1200, 12000}[u-Month] }

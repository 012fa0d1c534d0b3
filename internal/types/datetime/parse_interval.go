package datetime

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/basalt/basalt/internal/types"
)

// Qualifier is the fields that follow SQL's INTERVAL '1:30' HOUR TO MINUTE. The zero Qualifier is none.
type Qualifier struct{ First, Last Unit }

// ParseInterval reads an interval in PostgreSQL's, SQL's or ISO 8601's spelling. The qualifier
// gives a bare number its unit, and drops what is finer than its last field.
func ParseInterval(text string, q Qualifier) (Interval, error) {
	var sum intervalSum
	err := sum.read(text, q)
	if errors.Is(err, errSyntax) {
		sum = intervalSum{}
		err = sum.readISO(text)
	}
	if err != nil {
		return Interval{}, explain(err, "interval", text)
	}
	if sum.infinity != 0 {
		return InfiniteInterval(sum.infinity), nil
	}
	v, err := NewInterval(sum.years*12+sum.months, sum.days, sum.micros)
	if q.Last > Second {
		v = v.Truncate(q.Last)
	}
	return v, err
}

// Truncate drops what is finer than a unit of time other than Week.
func (v Interval) Truncate(u Unit) Interval {
	switch {
	case v.Infinity() != 0:
	case u >= Month:
		v = Interval{Months: v.Months - v.Months%int32(u.Months())}
	case u == Day:
		v.Micros = 0
	default:
		v.Micros -= v.Micros % u.Micros()
	}
	return v
}

// intervalSum adds up the terms of an interval.
type intervalSum struct {
	years, months, days int64
	micros              types.Int128
	infinity            int
	// seen has a bit for each unit that was given.
	seen uint32
}

const (
	secondUnits = 1<<Second | 1<<Millisecond | 1<<Microsecond
	clockUnits  = 1<<Hour | 1<<Minute | secondUnits
)

func (s *intervalSum) claim(units uint32) error {
	if s.seen&units != 0 {
		return errSyntax
	}
	s.seen |= units
	return nil
}

// add adds a count of a unit. Its fraction spills into the finer parts.
func (s *intervalSum) add(u Unit, whole int64, fraction float64) error {
	if u >= Day && whole != int64(int32(whole)) {
		return errField
	}
	spill := int64(MicrosPerDay)
	switch {
	case u >= Year:
		s.years += whole * u.Months() / 12
		s.months += int64(math.RoundToEven(fraction * float64(u.Months()/12) * 12))
		fraction = 0
	case u == Month:
		s.months += whole
		fraction = s.addDays(fraction * DaysPerMonth)
	case u == Week:
		s.days += whole * 7
		fraction = s.addDays(fraction * 7)
	case u == Day:
		s.days += whole
	default:
		spill = u.Micros()
		s.micros = s.micros.Add(types.Widen(whole).Mul(types.Widen(spill)))
	}
	micros, rest := math.Modf(fraction * float64(spill))
	s.micros = s.micros.Add(types.Widen(int64(micros + math.RoundToEven(rest))))
	return s.check()
}

func (s *intervalSum) addDays(days float64) (fraction float64) {
	whole, fraction := math.Modf(days)
	s.days += int64(whole)
	return fraction
}

func (s *intervalSum) check() error {
	if min(s.years, s.months, s.days) < math.MinInt32 || max(s.years, s.months, s.days) > math.MaxInt32 || !s.micros.IsInt64() {
		return errField
	}
	return nil
}

// read goes from right to left, so that it meets each unit before its number.
func (s *intervalSum) read(text string, q Qualifier) error {
	tokens, err := tokenize(nil, text)
	if err != nil {
		return err
	}
	if len(tokens) == 1 && strings.TrimLeft(tokens[0].text, "+-") == "infinity" {
		if s.infinity = 1; tokens[0].text[0] == '-' {
			s.infinity = -1
		}
		return nil
	}
	unit, awaitsNumber, ago := max(q.Last, Second), false, false
	for i, t := range slices.Backward(tokens) {
		switch {
		case t.text == "ago" && i == len(tokens)-1:
			ago, unit = true, NoUnit
			continue
		case t.shape == shapeWord:
			if unit = UnitOf(t.text); awaitsNumber || unit == NoUnit {
				return errSyntax
			}
		case t.shape != shapeCompound && strings.Contains(t.text, ":"):
			unit, err = Day, s.readClock(t, q)
		default:
			unit, err = s.readCount(t.text, unit)
		}
		if err != nil {
			return err
		}
		awaitsNumber = t.shape == shapeWord
	}
	if s.seen == 0 || awaitsNumber {
		return errSyntax
	}
	if ago {
		s.years, s.months, s.days, s.micros = -s.years, -s.months, -s.days, s.micros.Neg()
	}
	return s.check()
}

func (s *intervalSum) readClock(t token, q Qualifier) error {
	c, err := parseClock(strings.TrimLeft(t.text, "+-"), q == Qualifier{Minute, Second})
	if err != nil {
		if t.shape == shapeSigned {
			return errSyntax
		}
		return err
	}
	s.micros = types.Widen(c.hour).Mul(types.Widen(MicrosPerHour)).Add(types.Widen(c.withinHour()))
	if err := s.check(); err != nil {
		return err
	}
	if t.text[0] == '-' {
		s.micros = s.micros.Neg()
	}
	return s.claim(clockUnits)
}

// readCount reads a number or years-months, and returns the unit of a bare number to its left.
func (s *intervalSum) readCount(text string, unit Unit) (Unit, error) {
	whole, rest, err := cutInteger(text, 64)
	if err != nil {
		return unit, err
	}
	sign := int64(1)
	if text[0] == '-' {
		sign = -1
	}
	if at(rest, 0) == '-' {
		var months int64
		if months, rest, err = cutInteger(rest[1:], 32); err != nil || uint64(months) > 11 || whole != int64(int32(whole)) {
			return unit, errField
		}
		if whole, unit = whole*12+sign*months, Month; rest != "" {
			return unit, errSyntax
		}
	}
	fraction, err := parseFraction(rest)
	if err != nil || unit == NoUnit || unit == Quarter || unit > Millennium {
		return unit, errSyntax
	}
	if err := s.add(unit, whole, fraction*float64(sign)); err != nil {
		return unit, err
	}
	switch {
	case unit == Second && fraction != 0:
		return unit, s.claim(secondUnits)
	case unit == Hour:
		return Day, s.claim(1 << Hour)
	}
	return unit, s.claim(1 << unit)
}

// readISO reads P1Y2M3DT4H5M6S, P0001-02-03T04:05:06 or P00010203T040506.
func (s *intervalSum) readISO(text string) error {
	rest, ok := strings.CutPrefix(text, "P")
	if !ok || rest == "" {
		return errSyntax
	}
	date, clocks, _ := strings.Cut(rest, "T")
	err := s.readISOHalf(date, "YMDW", []Unit{Year, Month, Day, Week}, '-', 8)
	for more := true; more && err == nil; {
		var clock string
		// T may come again, but not after a time without designators.
		if clock, clocks, more = strings.Cut(clocks, "T"); more && clock != "" && !strings.ContainsAny(clock, "HMS") {
			return errSyntax
		}
		err = s.readISOHalf(clock, "HMS", []Unit{Hour, Minute, Second}, ':', 6)
	}
	return err
}

func (s *intervalSum) readISOHalf(text, designators string, units []Unit, separator byte, runTogetherDigits int) error {
	if len(text) == runTogetherDigits && skip(text, 0, digits) == len(text) {
		n := len(text)
		text = text[:n-4] + string(separator) + text[n-4:n-2] + string(separator) + text[n-2:]
	}
	positional := !strings.ContainsAny(text, designators)
	for position := 0; text != ""; position++ {
		end := skip(text, 1, digits+".")
		if c := at(text, end); c == 'e' || c == 'E' {
			end = skip(text, min(end+2, len(text)), digits)
		}
		count, err := strconv.ParseFloat(text[:end], 64)
		index := strings.IndexByte(designators, at(text, end))
		if positional && position < 3 && (end == len(text) || text[end] == separator && end+1 < len(text)) {
			index = position
		}
		if err != nil || index < 0 || text[0] == '+' {
			return errSyntax
		}
		if math.Abs(count) > 1e15 {
			return errField
		}
		whole, fraction := math.Modf(count)
		if err := s.add(units[index], int64(whole), fraction); err != nil {
			return err
		}
		text = text[min(end+1, len(text)):]
	}
	return nil
}

package csv

import (
	"bytes"
	"time"
)

// dateOrder is how to read a date of three numbers that does not start with a full year.
type dateOrder uint8

const (
	unknownOrder dateOrder = iota
	dayFirst
	monthFirst
	yearFirst
)

// dateRule is what is known of a file's dates.
type dateRule struct {
	order dateOrder
	// stated says that the user gave the order. Only then is 03/04/26 a date.
	stated bool
}

// moment is a date, a time of day, or both.
type moment struct {
	year, month, day, hour int
	// minutes runs from the colon after the hour to the end of the seconds, and is empty for a date.
	minutes, zone []byte
	// ordered says that the value's meaning depends on the dateOrder.
	ordered bool
	// respelt says that the value is not in ISO 8601 form.
	respelt bool
}

// datePart is a number of some digits, or with no digits the name of a month.
type datePart struct{ value, digits int }

func smallNumber(digits []byte) (n int) {
	for _, d := range digits {
		n = 10*n + int(d-'0')
	}
	return n
}

func cutDatePart(b []byte) (part datePart, rest []byte, ok bool) {
	if digits, rest := cutDigits(b); len(digits) > 0 {
		return datePart{smallNumber(digits), len(digits)}, rest, len(digits) <= 2 || len(digits) == 4
	}
	n := 0
	for n < len(b) && b[n]|0x20-'a' < 26 {
		n++
	}
	for month := time.January; month <= time.December && n >= 3; month++ {
		if name := month.String(); n <= len(name) && bytes.EqualFold(b[:n], []byte(name[:n])) {
			return datePart{value: int(month)}, b[n:], true
		}
	}
	return part, b, false
}

// readDate reads a date, which a time and a zone may follow.
func (m *moment) readDate(b []byte, rule dateRule) bool {
	var parts [3]datePart
	var marks [2][]byte
	for i := range parts {
		var ok bool
		if parts[i], b, ok = cutDatePart(b); !ok {
			return false
		}
		if i < len(marks) {
			n := 0
			for n < min(2, len(b)) && (b[n] == '-' || b[n] == '/' || b[n] == '.' || b[n] == ' ' || b[n] == ',') {
				n++
			}
			marks[i], b = b[:n], b[n:]
		}
	}
	if !m.arrange(parts, marks, rule) || m.year < 1 || m.month < 1 || m.month > 12 || m.day < 1 ||
		m.day > 28 && time.Date(m.year, time.Month(m.month), m.day, 0, 0, 0, 0, time.UTC).Day() != m.day {
		return false
	}
	if len(b) == 0 {
		return true
	}
	if b[0] == ',' {
		b, m.respelt = b[1:], true
	}
	return len(b) > 0 && (b[0] == ' ' || b[0] == 'T') && m.readClock(b[1:])
}

// arrange decides which part is the year, the month and the day.
func (m *moment) arrange(parts [3]datePart, marks [2][]byte, rule dateRule) bool {
	named := parts[0].digits == 0 || parts[1].digits == 0
	if !named && (len(marks[0]) != 1 || len(marks[1]) != 1 || marks[0][0] != marks[1][0] || marks[0][0] == ' ' || marks[0][0] == ',') {
		return false
	}
	year, month, day := parts[2], parts[1], parts[0]
	switch {
	case parts[0].digits == 4 || rule.order == yearFirst:
		year, day = day, year
	case parts[0].digits == 0:
		month, day = day, month
	case named, marks[0][0] == '.' && !rule.stated: // Nobody puts the month first in 03.04.2026.
	default:
		if m.ordered = true; rule.order == monthFirst {
			month, day = day, month
		}
	}
	m.year, m.month, m.day = year.value, month.value, day.value
	m.respelt = parts[0].digits != 4 || month.digits != 2 || day.digits != 2 || marks[0][0] != '-'
	if year.digits == 2 && rule.stated {
		m.year = 1970 + (m.year+30)%100 // PostgreSQL's window
	} else if year.digits != 4 {
		return false
	}
	return day.digits == 1 || day.digits == 2
}

// readClock reads a time of day, which a zone may follow.
func (m *moment) readClock(b []byte) bool {
	hour, minutes := cutDigits(b)
	rest, ok := cutSixtieths(minutes)
	if len(hour) == 0 || len(hour) > 2 || !ok {
		return false
	}
	if rest, ok = cutSixtieths(rest); ok && len(rest) > 1 && rest[0] == '.' {
		var decimals []byte
		// More than microseconds would be rounded away.
		if decimals, rest = cutDigits(rest[1:]); len(decimals) == 0 || len(decimals) > 9 || len(bytes.TrimRight(decimals, "0")) > 6 {
			return false
		}
	}
	m.hour, m.minutes = smallNumber(hour), minutes[:len(minutes)-len(rest)]
	if len(rest) == 0 {
		return m.hour < 24
	}
	rest = bytes.TrimLeft(rest, " \u202f")
	if len(rest) >= 2 && rest[1]|0x20 == 'm' && (rest[0]|0x20 == 'a' || rest[0]|0x20 == 'p') && m.hour >= 1 && m.hour <= 12 {
		if m.hour %= 12; rest[0]|0x20 == 'p' {
			m.hour += 12
		}
		rest, m.respelt = bytes.TrimLeft(rest[2:], " "), true
	}
	m.zone = rest
	return m.hour < 24 && (len(rest) == 0 || isZone(rest))
}

// cutSixtieths removes a colon and two digits below 60.
func cutSixtieths(b []byte) ([]byte, bool) {
	if len(b) < 3 || b[0] != ':' || b[1]-'0' > 5 || !isDigit(b[2]) {
		return b, false
	}
	return b[3:], true
}

func isZone(b []byte) bool {
	if b[0] != '+' && b[0] != '-' {
		return string(b) == "Z" || string(b) == "UTC" || string(b) == "GMT"
	}
	const maxOffsetHours = 15
	digits, rest := cutDigits(b[1:])
	if len(digits) == 2 {
		rest, _ = cutSixtieths(rest)
	} else if len(digits) != 4 || digits[2] > '5' {
		return false
	}
	return len(rest) == 0 && smallNumber(digits[:2]) <= maxOffsetHours
}

// appendISO appends the moment as ISO 8601 spells it.
func (m *moment) appendISO(dst []byte) []byte {
	pair := func(dst []byte, n int) []byte { return append(dst, byte('0'+n/10), byte('0'+n%10)) }
	if m.year != 0 {
		dst = pair(pair(dst, m.year/100), m.year%100)
		dst = pair(append(pair(append(dst, '-'), m.month), '-'), m.day)
		if len(m.minutes) == 0 {
			return dst
		}
		dst = append(dst, ' ')
	}
	return append(append(pair(dst, m.hour), m.minutes...), m.zone...)
}

package datetime

import (
	"strings"
	"time"

	"github.com/basalt/basalt/internal/types"
)

// parts is a set of the things that a date and time can state, each at most once.
type parts uint16

const (
	hasYear parts = 1 << iota
	hasMonth
	hasDay
	hasClock
	hasZone
	hasEra
	hasMeridiem
	hasWeekday
	hasSpecial

	hasDate = hasYear | hasMonth | hasDay
)

// reading gathers a date and time from tokens, guessing each one's role from those before it.
type reading struct {
	env      *types.Env
	timeOnly bool

	seen             parts
	year, month, day int64
	// date is the result. It is set early, with counted, by a token that gives it whole.
	date     int64
	clock    clock
	offset   int64
	location *time.Location
	// infinity is an infinite timestamp, or zero.
	infinity int64
	// prefix is 't' or 'j' after the word that announces a time or a Julian day.
	prefix byte

	counted, dayOfYear, shortYear, namedMonth, abbreviated, bc, pm bool
}

func (r *reading) claim(p parts) error {
	if r.seen&p != 0 {
		return errSyntax
	}
	r.seen |= p
	return nil
}

func (r *reading) read(text string) error {
	var buf [8]token
	tokens, err := tokenize(buf[:0], text)
	// Before a time and a named zone, 1999.008 is a date and not a time with a fraction.
	if r.timeOnly && len(tokens) > 1 && tokens[len(tokens)-1].shape == shapeCompound && tokens[0].shape == shapeNumber && strings.Contains(tokens[0].text, ".") {
		tokens[0].shape = shapeCompound
	}
	for i := 0; i < len(tokens) && err == nil; i++ {
		// A lone time may follow a date, but nothing else in it is one.
		mayBeDate := !r.timeOnly || i == 0 && len(tokens) > 1 && (tokens[1].shape == shapeClock || tokens[len(tokens)-1].shape == shapeCompound)
		err = r.readToken(tokens[i], mayBeDate)
	}
	if err != nil {
		return err
	}
	return r.finish()
}

func (r *reading) readToken(t token, mayBeDate bool) (err error) {
	prefix := r.prefix
	r.prefix = 0
	switch {
	case prefix == 'j' && (t.shape == shapeNumber || t.shape == shapeCompound):
		return r.readJulian(t.text)
	case t.shape == shapeClock && prefix != 'j':
		if r.clock, err = parseClock(t.text, false); err != nil {
			return err
		}
		if !r.clock.isTimeOfDay() && !r.timeOnly {
			return errField
		}
		return r.claim(hasClock)
	case t.shape == shapeCompound && (prefix == 0 || isDigit(t.text[0]) && !r.timeOnly):
		if prefix == 0 && mayBeDate && r.seen&(hasMonth|hasDay) != hasMonth|hasDay {
			return r.readDate(t.text)
		}
		return r.readZoneOrZonedClock(t.text)
	case t.shape == shapeNumber && (prefix == 't' || r.timeOnly):
		return r.readRunTogether(t.text, false)
	case prefix != 0:
		return errSyntax
	case t.shape == shapeSigned:
		return r.readOffset(t.text)
	case t.shape == shapeWord:
		return r.readWord(t.text)
	}
	point := strings.IndexByte(t.text, '.')
	switch {
	case point >= 0 && r.seen&hasDate == 0:
		return r.readDate(t.text)
	case point > 2, len(t.text) >= 6 && (r.seen&hasDate == 0 || r.seen&hasClock == 0):
		return r.readRunTogether(t.text, r.seen&hasDate != hasDate)
	}
	return r.readNumber(t.text, r.namedMonth)
}

func (r *reading) readOffset(s string) (err error) {
	if r.offset, err = parseOffset(s); err != nil {
		return err
	}
	return r.claim(hasZone)
}

// readZoneOrZonedClock reads europe/paris or 040506-08.
func (r *reading) readZoneOrZonedClock(s string) (err error) {
	if !isDigit(s[0]) {
		if r.location, err = FindZone(s, r.env.Zone); err != nil {
			return err
		}
		return r.claim(hasZone)
	}
	minus := strings.IndexByte(s, '-')
	if minus < 0 || r.seen&hasClock != 0 {
		return errSyntax
	}
	if err := r.readOffset(s[minus:]); err != nil {
		return err
	}
	return r.readRunTogether(s[:minus], false)
}

func (r *reading) readJulian(s string) error {
	day, rest, err := cutInteger(s, 32)
	if err != nil {
		return err
	}
	r.date, r.counted = day-JulianDays, true
	if err := r.claim(hasDate); err != nil || rest == "" {
		return err
	}
	if rest[0] == '-' {
		return r.readOffset(rest)
	}
	fraction, err := parseFraction(rest)
	if err != nil {
		return err
	}
	r.clock.micros = int64(fraction * MicrosPerDay)
	return r.claim(hasClock)
}

// readDate reads a whole date with separators. A month's name is taken first, as it settles
// what the numbers are.
func (r *reading) readDate(s string) error {
	var buf [3]string
	numbers, named := buf[:0], false
	for s != "" {
		if s = strings.TrimLeft(s, "+-/_.:"); s == "" {
			return errSyntax
		}
		end := skip(s, 0, digits)
		if end > 0 {
			numbers = append(numbers, s[:end])
		} else {
			end, named = skip(s, 0, letters), true
			if r.month = monthOf(s[:end]); r.month == 0 || r.claim(hasMonth) != nil {
				return errSyntax
			}
		}
		s = s[min(end+1, len(s)):]
	}
	for _, number := range numbers {
		if err := r.readNumber(number, named); err != nil {
			return err
		}
	}
	if r.seen&^hasZone != hasDate {
		return errSyntax
	}
	return nil
}

// readNumber reads the next part of a date.
func (r *reading) readNumber(s string, namedMonth bool) error {
	n, rest, err := cutInteger(s, 32)
	switch {
	case err != nil:
		return err
	case len(rest) == len(s):
		return errSyntax
	case r.seen&hasDate == hasDate || rest != "" && len(s)-len(rest) > 2:
		return r.readRunTogether(s, false)
	case rest != "":
		if r.clock.micros, err = parseMicros(rest); err != nil {
			return err
		}
	}
	long, role := len(s) > 2, hasDay
	switch r.seen & hasDate {
	case 0:
		if long {
			role = hasYear
		} else if !r.env.DayFirst {
			role = hasMonth
		}
	case hasYear:
		if role = hasMonth; len(s) == 3 && 1 <= n && n <= 366 {
			r.month, r.day, r.dayOfYear = 1, n, true
			return r.claim(hasMonth | hasDay)
		}
	case hasMonth:
		if namedMonth && long {
			role = hasYear
		}
	case hasDay:
		role = hasMonth
	case hasMonth | hasDay:
		role = hasYear
	case hasYear | hasDay:
		return errSyntax
	}
	switch role {
	case hasYear:
		r.year, r.shortYear = n, !long
	case hasMonth:
		r.month = n
	default:
		r.day = n
	}
	return r.claim(role)
}

// readRunTogether reads 20240131, 240131, 0405 or 040506.7.
func (r *reading) readRunTogether(s string, asDate bool) (err error) {
	pair := func(i int) int64 { return int64(s[i]-'0')*10 + int64(s[i+1]-'0') }
	end := skip(s, 0, digits)
	if asDate && end == len(s) && end >= 6 {
		r.month, r.day, r.shortYear = pair(end-4), pair(end-2), end == 6
		if r.year, _, err = cutInteger(s[:end-4], 32); err != nil {
			return err
		}
		return r.claim(hasDate)
	}
	if end != 4 && end != 6 {
		return errSyntax
	}
	if r.clock = (clock{hour: pair(0), minute: pair(2)}); end == 6 {
		r.clock.second = pair(4)
	}
	if r.clock.micros, err = parseMicros(s[end:]); err != nil {
		return err
	}
	return r.claim(hasClock)
}

// monthOf returns the month that a word names, or zero.
func monthOf(word string) int64 {
	for month := time.January; month <= time.December; month++ {
		if name := month.String(); strings.EqualFold(word, name) || strings.EqualFold(word, name[:3]) {
			return int64(month)
		}
	}
	if word == "sept" {
		return int64(time.September)
	}
	return 0
}

func isWeekday(word string) bool {
	switch word {
	case "sun", "sunday", "mon", "monday", "tue", "tues", "tuesday", "wed", "weds", "wednesday",
		"thu", "thur", "thurs", "thursday", "fri", "friday", "sat", "saturday":
		return true
	}
	return false
}

// isKeyword reports whether a word stands alone even where a digit follows it.
func isKeyword(word string) bool {
	switch word {
	case "t", "j", "jd", "julian", "at", "on", "am", "pm", "ad", "bc", "allballs", "epoch", "infinity", "now", "today", "tomorrow", "yesterday",
		"y", "m", "d", "h", "mm", "s":
		return true
	}
	return monthOf(word) != 0 || isWeekday(word)
}

func (r *reading) readWord(word string) (err error) {
	switch word {
	case "at", "on":
		return nil
	case "t", "j", "jd", "julian":
		if r.prefix = word[0]; word == "t" && !r.timeOnly && r.seen&hasDate != hasDate {
			return errSyntax
		}
		return nil
	case "am", "pm":
		r.pm = word == "pm"
		return r.claim(hasMeridiem)
	case "ad", "bc":
		r.bc = word == "bc"
		return r.claim(hasEra)
	case "allballs":
		return r.claim(hasClock | hasZone)
	case "now":
		r.offset = NewZone(r.env.Zone).Offset(r.env.TransactionTime)
		r.date, r.clock.micros = Split(r.env.TransactionTime + r.offset)
		r.counted = true
		return r.claim(hasDate | hasClock | hasZone)
	}
	if !r.timeOnly {
		if handled, err := r.readDateWord(word); handled {
			return err
		}
	}
	if r.location = abbreviatedZone(word, r.env.Zone); r.location != nil {
		r.abbreviated = true
	} else if r.location = namedZone(word); r.location == nil {
		return errSyntax
	}
	return r.claim(hasZone)
}

func (r *reading) readDateWord(word string) (handled bool, err error) {
	const everything = hasSpecial | hasDate | hasClock | hasZone
	switch word {
	case "infinity", "+infinity":
		r.infinity, r.counted = FutureTimestamp, true
		return true, r.claim(everything)
	case "-infinity":
		r.infinity, r.counted = PastTimestamp, true
		return true, r.claim(everything)
	case "epoch":
		r.date, r.counted = -UnixDays, true
		return true, r.claim(everything)
	case "yesterday", "today", "tomorrow":
		r.date, _ = Split(NewZone(r.env.Zone).Local(r.env.TransactionTime))
		r.date, r.counted = r.date+map[string]int64{"yesterday": -1, "tomorrow": 1}[word], true
		return true, r.claim(hasDate)
	}
	month := monthOf(word)
	if month == 0 {
		if !isWeekday(word) {
			return false, nil
		}
		return true, r.claim(hasWeekday)
	}
	role := hasMonth
	// In "8 january", the number that was taken for a month is the day.
	if r.seen&(hasMonth|hasDay) == hasMonth && !r.namedMonth && 1 <= r.month && r.month <= 31 {
		r.day, role = r.month, hasDay
	}
	r.month, r.namedMonth = month, true
	return true, r.claim(role)
}

func (r *reading) finish() error {
	if r.prefix != 0 {
		return errSyntax
	}
	if !r.counted {
		if err := r.countDate(); err != nil {
			return err
		}
	}
	if r.seen&hasMeridiem != 0 {
		if r.clock.hour > 12 {
			return errField
		}
		if r.clock.hour %= 12; r.pm {
			r.clock.hour += 12
		}
	}
	required := hasDate
	if r.timeOnly {
		if required = hasClock; !r.clock.isTimeOfDay() {
			return errField
		}
	}
	// A zone's offset means nothing without a date, unless it never changes.
	if r.timeOnly && r.location != nil && !r.abbreviated {
		if _, fixed := NewZone(r.location).Fixed(); !fixed {
			required |= hasDate
		}
	}
	if r.seen&required != required {
		return errSyntax
	}
	return nil
}

// countDate checks the year, month and day, and sets the date from them.
func (r *reading) countDate() error {
	const pivotYear = 70
	switch {
	case r.seen&hasYear == 0:
	case r.shortYear && !r.bc:
		if r.year += 1900; r.year < 1900+pivotYear {
			r.year += 100
		}
	case r.year <= 0:
		return errField
	case r.bc:
		r.year = 1 - r.year
	}
	switch {
	case r.dayOfYear:
	case r.seen&hasMonth != 0 && (r.month < 1 || r.month > 12), r.seen&hasDay != 0 && (r.day < 1 || r.day > 31):
		return errMonthOrDay
	case r.seen&hasDate == hasDate && r.day > MonthDays(r.year, r.month):
		return errField
	}
	r.date = Date(max(r.year, originYear+1), r.month, r.day)
	return nil
}

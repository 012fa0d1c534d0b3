package datetime

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/basalt/basalt/internal/sqlerr"
)

// The faults that the parsers find. explain words them for a user.
var (
	errSyntax     = errors.New("bad syntax")
	errField      = errors.New("field out of range")
	errMonthOrDay = errors.New("month or day out of range")
	errOffset     = errors.New("zone offset out of range")
)

func explain(fault error, typeName, text string) error {
	const fieldMessage = `date/time field value out of range: "%s"`
	switch {
	case errors.Is(fault, errSyntax):
		return sqlerr.New(sqlerr.InvalidDatetimeFormat, `invalid input syntax for type %s: "%s"`, typeName, text)
	case errors.Is(fault, errField) && typeName == "interval":
		return sqlerr.New(sqlerr.IntervalFieldOverflow, `interval field value out of range: "%s"`, text)
	case errors.Is(fault, errField):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, fieldMessage, text)
	case errors.Is(fault, errMonthOrDay):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, fieldMessage, text).WithHint(`Perhaps you need a different "DateStyle" setting.`)
	case errors.Is(fault, errOffset):
		return sqlerr.New(sqlerr.InvalidTimeZoneDisplacement, `time zone displacement out of range: "%s"`, text)
	case errors.Is(fault, ErrDateRange), errors.Is(fault, ErrTimestampRange):
		return sqlerr.New(sqlerr.DatetimeFieldOverflow, `%v: "%s"`, fault, text)
	}
	return fault
}

// shape is what a token looks like. What it means depends on the tokens around it.
type shape uint8

const (
	shapeNumber   shape = iota // 12, 20240131, 5.25
	shapeClock                 // 04:05:06.7
	shapeCompound              // 2024-01-31, 31/jan/24, europe/paris
	shapeSigned                // -08, +05:30, -1.5
	shapeWord                  // january, pm, -infinity
)

type token struct {
	shape shape
	text  string
}

// PostgreSQL refuses more tokens than this, and somewhat fewer bytes in them.
const (
	maxTokens     = 25
	maxTokenBytes = 256
)

const (
	digits  = "0123456789"
	letters = "abcdefghijklmnopqrstuvwxyz"
	spaces  = " \t\n\r\v\f"
)

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c-'a' < 26 }

// skip returns the end of the run of the set's characters that starts at from.
func skip(s string, from int, set string) int {
	for from < len(s) && strings.IndexByte(set, s[from]) >= 0 {
		from++
	}
	return from
}

// at reads past the end as zero.
func at(s string, i int) byte {
	if i < len(s) {
		return s[i]
	}
	return 0
}

// tokenize appends the lower-case tokens of text.
func tokenize(tokens []token, text string) ([]token, error) {
	total := 0
	for s := strings.ToLower(text); s != ""; {
		var next token
		var end int
		switch c := s[0]; {
		case isDigit(c):
			next.shape, end = scanNumeric(s)
		case c == '.':
			end = skip(s, 1, digits)
		case isLetter(c):
			next.shape, end = scanWord(s)
		case c == '+' || c == '-':
			start := skip(s, 1, spaces)
			if next.shape, end = shapeWord, skip(s, start, letters); isDigit(at(s, start)) {
				next.shape, end = shapeSigned, skip(s, start, digits+":.-")
			}
			if end == start {
				return nil, errSyntax
			}
			if start > 1 {
				next.text = s[:1] + s[start:end]
			}
		case ' ' < c && c <= '~' || strings.IndexByte(spaces, c) >= 0:
			s = s[1:]
			continue
		default:
			return nil, errSyntax
		}
		if next.text == "" {
			next.text = s[:end]
		}
		if total += len(next.text); len(tokens) == maxTokens || total > maxTokenBytes {
			return nil, errSyntax
		}
		tokens, s = append(tokens, next), s[end:]
	}
	return tokens, nil
}

func scanNumeric(s string) (shape, int) {
	end := skip(s, 0, digits)
	switch separator := at(s, end); separator {
	case ':':
		return shapeClock, skip(s, end, digits+":.")
	case '-', '/', '.':
		more := !isDigit(at(s, end+1))
		if second := skip(s, end+1, digits); !more && at(s, second) != separator {
			if separator == '.' {
				return shapeNumber, second
			}
			return shapeCompound, second
		}
		for end < len(s) && (isDigit(s[end]) || s[end] == separator || more && isLetter(s[end])) {
			end++
		}
		return shapeCompound, end
	}
	return shapeNumber, end
}

func scanWord(s string) (shape, int) {
	end := skip(s, 0, letters)
	c := at(s, end)
	if c == '-' || c == '/' || c == '.' || (c == '+' || isDigit(c)) && !isKeyword(s[:end]) {
		return shapeCompound, skip(s, end, letters+digits+"+-/_.:")
	}
	return shapeWord, end
}

// cutInteger reads a leading integer of the given bits, with an optional sign. None reads as zero.
func cutInteger(s string, bits int) (n int64, rest string, err error) {
	start := 0
	if c := at(s, 0); c == '-' || c == '+' {
		start = 1
	}
	end := skip(s, start, digits)
	if end == start {
		return 0, s, nil
	}
	if n, err = strconv.ParseInt(s[:end], 10, bits); err != nil {
		return 0, "", errField
	}
	return n, s[end:], nil
}

// parseFraction reads nothing, or a point and any digits.
func parseFraction(s string) (float64, error) {
	if s == "" || s == "." {
		return 0, nil
	}
	if s[0] != '.' || skip(s, 1, digits) < len(s) {
		return 0, errSyntax
	}
	return strconv.ParseFloat(s, 64)
}

func parseMicros(fraction string) (int64, error) {
	f, err := parseFraction(fraction)
	return int64(math.RoundToEven(f * MicrosPerSecond)), err
}

// clock is a time as it was written.
type clock struct{ hour, minute, second, micros int64 }

// parseClock reads h:m, h:m:s or m:s.f. If minuteFirst is set, it reads two parts as m:s.
func parseClock(s string, minuteFirst bool) (c clock, err error) {
	if c.hour, s, err = cutInteger(s, 64); err != nil {
		return c, err
	}
	if at(s, 0) != ':' {
		return c, errSyntax
	}
	if c.minute, s, err = cutInteger(s[1:], 32); err != nil {
		return c, err
	}
	if at(s, 0) == ':' {
		if c.second, s, err = cutInteger(s[1:], 32); err != nil {
			return c, err
		}
	} else if s != "" || minuteFirst {
		c = clock{minute: c.hour, second: c.minute}
	}
	if c.micros, err = parseMicros(s); err != nil {
		return c, err
	}
	if c.minute < 0 || c.minute > 59 || c.second < 0 || c.second > 60 {
		return c, errField
	}
	return c, nil
}

// withinHour is the clock's microseconds but for its hours.
func (c clock) withinHour() int64 {
	return c.minute*MicrosPerMinute + c.second*MicrosPerSecond + c.micros
}

func (c clock) total() int64 { return c.hour*MicrosPerHour + c.withinHour() }

// isTimeOfDay allows a leap second, and the midnight that ends a day.
func (c clock) isTimeOfDay() bool {
	return c.hour <= 24 && c.minute < 60 && c.second <= 60 && c.total() <= MicrosPerDay
}

// parseOffset reads +h, +hhmm, +h:m or +h:m:s as microseconds east.
func parseOffset(s string) (int64, error) {
	var parts [3]int64
	rest, count := s, 0
	for ; count == 0 || count < len(parts) && at(rest, 0) == ':'; count++ {
		var err error
		if parts[count], rest, err = cutInteger(rest[1:], 32); err != nil {
			return 0, errOffset
		}
	}
	if count == 1 && rest == "" && len(s) > 3 {
		parts[0], parts[1] = parts[0]/100, parts[0]%100
	}
	if uint64(parts[0]) > 15 || uint64(parts[1]) > 59 || uint64(parts[2]) > 59 {
		return 0, errOffset
	}
	if rest != "" {
		return 0, errSyntax
	}
	east := clock{hour: parts[0], minute: parts[1], second: parts[2]}.total()
	if s[0] == '-' {
		return -east, nil
	}
	return east, nil
}

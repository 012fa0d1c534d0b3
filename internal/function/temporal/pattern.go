package temporal

import (
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/basalt/basalt/internal/types/datetime"
)

// pattern makes the piece that a word of a to_char template stands for.
type pattern func(modifiers) piece

// patterns has each word in every case that PostgreSQL knows it.
var patterns = func() map[string]pattern {
	all := numberPatterns()
	all["TZH"], all["OF"], all["Y,YYY"] = offsetPattern(false), offsetPattern(true), groupedYear
	all["FX"] = func(modifiers) piece { return func(dst []byte, _ *moment) []byte { return dst } }
	byName := map[string]pattern{}
	for name, p := range all {
		byName[name], byName[strings.ToLower(name)] = p, p
	}
	for _, word := range wordPatterns() {
		for name := range strings.FieldsSeq(word.names) {
			if name[1] >= 'a' {
				byName[name] = word.inCase(func(s string) string { return s })
			}
			byName[strings.ToUpper(name)], byName[strings.ToLower(name)] = word.inCase(strings.ToUpper), word.inCase(strings.ToLower)
		}
	}
	return byName
}()

func numberPatterns() map[string]pattern {
	ofClock := func(width int, unit, cycle int64) pattern {
		return numberPattern(width, func(m *moment) int64 { return m.clock / unit % cycle })
	}
	ofDate := func(width int, unit datetime.Unit) pattern {
		_, read := calendarField(unit)
		return numberPattern(width, func(m *moment) int64 { return read(m.date) })
	}
	_, dayOfYear := calendarField(datetime.DayOfYear)
	hour12 := numberPattern(2, func(m *moment) int64 { return (m.clock/datetime.MicrosPerHour+11)%12 + 1 })
	seconds := ofClock(0, datetime.MicrosPerSecond, secondsPerDay)
	offsetMinutes := numberPattern(2, func(m *moment) int64 { return max(m.offset(), -m.offset()) / datetime.MicrosPerMinute % 60 })
	all := map[string]pattern{
		"HH": hour12, "HH12": hour12, "HH24": ofClock(2, datetime.MicrosPerHour, 24),
		"MI": ofClock(2, datetime.MicrosPerMinute, 60), "SS": ofClock(2, datetime.MicrosPerSecond, 60), "SSSS": seconds, "SSSSS": seconds,
		"MM": numberPattern(2, func(m *moment) int64 { return m.month }), "DD": numberPattern(2, func(m *moment) int64 { return m.day }),
		"DDD": ofDate(3, datetime.DayOfYear), "ID": ofDate(0, datetime.ISODayOfWeek), "IW": ofDate(2, datetime.Week),
		"Q": ofDate(0, datetime.Quarter), "CC": ofDate(2, datetime.Century),
		"D":  numberPattern(0, func(m *moment) int64 { return (datetime.Weekday(m.date)+1)%7 + 1 }),
		"W":  numberPattern(0, func(m *moment) int64 { return (m.day + 6) / 7 }),
		"WW": numberPattern(2, func(m *moment) int64 { return (dayOfYear(m.date) + 6) / 7 }),
		"J":  numberPattern(0, func(m *moment) int64 { return m.date + datetime.JulianDays }),
		"IDDD": numberPattern(3, func(m *moment) int64 {
			_, week := datetime.ISOWeek(m.date)
			return (week-1)*7 + datetime.Weekday(m.date) + 1
		}),
		"TZM": func(modifiers) piece { return offsetMinutes(modifiers{}) },
	}
	for digits := 1; digits <= 6; digits++ {
		all["FF"+strconv.Itoa(digits)] = alwaysPadded(ofClock(digits, int64(math.Pow10(6-digits)), int64(math.Pow10(digits))))
	}
	all["MS"], all["US"] = all["FF3"], all["FF6"]
	for digits, cycle := range map[int]int64{1: 10, 2: 100, 3: 1000, 4: math.MaxInt64} {
		all["YYYY"[:digits]] = numberPattern(digits, func(m *moment) int64 { return yearOfEra(m.year) % cycle })
		all["IYYY"[:digits]] = numberPattern(digits, func(m *moment) int64 {
			year, _ := datetime.ISOWeek(m.date)
			return yearOfEra(year) % cycle
		})
	}
	return all
}

func yearOfEra(year int64) int64 { return max(year, 1-year) }

func appendPadded(dst []byte, n int64, width int) []byte {
	if n < 0 {
		dst, n = append(dst, '-'), -n
	}
	for limit := int64(10); width > 1; width, limit = width-1, limit*10 {
		if n < limit {
			dst = append(dst, '0')
		}
	}
	return strconv.AppendInt(dst, n, 10)
}

func (mods modifiers) appendOrdinal(dst []byte, n int64) []byte {
	if mods.ordinal == "" {
		return dst
	}
	suffix := "th"
	if n = max(n, -n); n%100/10 != 1 && 1 <= n%10 && n%10 <= 3 {
		suffix = [...]string{"st", "nd", "rd"}[n%10-1]
	}
	if mods.ordinal == "TH" {
		suffix = strings.ToUpper(suffix)
	}
	return append(dst, suffix...)
}

func (mods modifiers) width(padded int) int {
	if mods.compact {
		return 0
	}
	return padded
}

func numberPattern(width int, read func(*moment) int64) pattern {
	return func(mods modifiers) piece {
		return func(dst []byte, m *moment) []byte {
			n := read(m)
			return mods.appendOrdinal(appendPadded(dst, n, mods.width(width)), n)
		}
	}
}

func alwaysPadded(p pattern) pattern {
	return func(mods modifiers) piece { return p(modifiers{ordinal: mods.ordinal}) }
}

func groupedYear(mods modifiers) piece {
	return func(dst []byte, m *moment) []byte {
		year := yearOfEra(m.year)
		return mods.appendOrdinal(appendPadded(append(strconv.AppendInt(dst, year/1000, 10), ','), year%1000, 3), year)
	}
}

func offsetPattern(withMinutes bool) pattern {
	return func(mods modifiers) piece {
		mods.compact = mods.compact && withMinutes
		return func(dst []byte, m *moment) []byte {
			sign, seconds := byte('+'), m.offset()/datetime.MicrosPerSecond
			if seconds < 0 {
				sign, seconds = '-', -seconds
			}
			if dst = appendPadded(append(dst, sign), seconds/3600, mods.width(2)); withMinutes && seconds%3600 != 0 {
				dst = appendPadded(append(dst, ':'), seconds/60%60, 2)
			}
			return dst
		}
	}
}

// wordPattern prints a word in the case of its pattern, padded to a width.
type wordPattern struct {
	names string
	width int
	read  func(*moment) string
}

func wordPatterns() []wordPattern {
	month := func(m *moment) string { return time.Month(m.month).String() }
	weekday := func(m *moment) string { return time.Weekday((datetime.Weekday(m.date) + 1) % 7).String() }
	meridiem := func(words ...string) func(*moment) string {
		return func(m *moment) string { return words[m.clock/(12*datetime.MicrosPerHour)] }
	}
	era := func(words ...string) func(*moment) string {
		return func(m *moment) string { return words[min(max(m.year, 0), 1)] }
	}
	romanMonths := strings.Fields("I II III IV V VI VII VIII IX X XI XII")
	return []wordPattern{
		{"Month", 9, month}, {"Mon", 0, func(m *moment) string { return month(m)[:3] }},
		{"Day", 9, weekday}, {"Dy", 0, func(m *moment) string { return weekday(m)[:3] }},
		{"AM PM", 0, meridiem("AM", "PM")}, {"A.M. P.M.", 0, meridiem("A.M.", "P.M.")},
		{"BC AD", 0, era("BC", "AD")}, {"B.C. A.D.", 0, era("B.C.", "A.D.")},
		{"RM", 4, func(m *moment) string { return romanMonths[m.month-1] }},
		{"TZ", 0, func(m *moment) string {
			if m.zone == nil {
				return ""
			}
			return m.zone.Abbreviation(m.instant)
		}},
	}
}

func (w wordPattern) inCase(convert func(string) string) pattern {
	return func(mods modifiers) piece {
		mods.compact = mods.compact || mods.translated && w.names != "RM"
		return func(dst []byte, m *moment) []byte {
			word := convert(w.read(m))
			dst = append(dst, word...)
			for range mods.width(w.width) - len(word) {
				dst = append(dst, ' ')
			}
			return dst
		}
	}
}

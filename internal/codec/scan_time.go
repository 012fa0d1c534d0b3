package codec

import (
	"math/bits"

	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

const (
	dateBytes      = len("2000-01-01")
	timestampBytes = len("2000-01-01 00:00:00")
)

// threePairs reads eight characters such as 23:59:01 or 24-12-31.
func threePairs(w uint64, separator byte) (a, b, c int64, ok bool) {
	const separators = 1<<16 | 1<<40
	w ^= zeroChars ^ uint64('0'^separator)*separators
	ok = nonDigits(w)|w&(0xff*separators) == 0
	w = w*10 + w>>8
	return int64(byte(w)), int64(byte(w >> 24)), int64(byte(w >> 48)), ok
}

// scanDate reads yyyy-mm-dd.
func scanDate(data []byte, at int) (date int64, ok bool) {
	year, month, day, ok := threePairs(load(data, at+2), '-')
	thousands, hundreds := data[at]-'0', data[at+1]-'0'
	year += int64(thousands)*1000 + int64(hundreds)*100
	ok = ok && thousands < 10 && hundreds < 10 && year > 0 && uint64(month-1) < 12 &&
		(uint64(day-1) < 28 || day > 0 && day <= datetime.MonthDays(year, month))
	return datetime.Date(year, month, day), ok
}

func scanDates(in, out *vector.Vector, from int) int {
	spans, data, words := in.Spans(), in.Data, out.Words
	for row := from; row < len(spans); row++ {
		ok := spans[row].Len() == dateBytes
		if ok {
			words[row], ok = scanDate(data, spans[row].Offset())
		}
		if !ok && !in.IsNull(row) {
			return row
		}
	}
	return len(spans)
}

func scanTimestamps(in, out *vector.Vector, from int, zone *datetime.Zone) int {
	spans, data, words := in.Spans(), in.Data, out.Words
	for row := from; row < len(spans); row++ {
		var ok bool
		if words[row], ok = scanTimestamp(data, spans[row], zone); !ok && !in.IsNull(row) {
			return row
		}
	}
	return len(spans)
}

// scanTimestamp reads an ISO 8601 date, with or without a time, fraction and offset.
func scanTimestamp(data []byte, span vector.Span, zone *datetime.Zone) (ts int64, ok bool) {
	at, end := span.Offset(), span.Offset()+span.Len()
	if span.Len() != dateBytes && span.Len() < timestampBytes {
		return 0, false
	}
	date, ok := scanDate(data, at)
	ts, at = date*datetime.MicrosPerDay, at+dateBytes
	if at < end {
		hour, minute, second, valid := threePairs(load(data, at+1), ':')
		ok = ok && valid && (data[at] == ' ' || data[at] == 'T') && hour < 24 && minute < 60 && second < 60
		ts, at = ts+((hour*60+minute)*60+second)*datetime.MicrosPerSecond, at+timestampBytes-dateBytes
	}
	if at+1 < end && data[at] == '.' {
		// The load ends with the text, so it needs no bytes beyond.
		size := min(end-at-1, 8)
		w := (load(data, at+1+size-8) ^ zeroChars) >> (uint(-8*size) & 63)
		size = min(size, bits.TrailingZeros64(nonDigits(w))>>3)
		ok = ok && size > 0 && size <= 6
		ts, at = ts+int64(eightDigits(w&(1<<(uint(8*size)&63)-1)<<16)), at+1+size
	}
	switch {
	case !ok:
		return 0, false
	case at < end:
		east, ok := scanOffset(data[at:end])
		if zone != nil {
			ts -= east
		}
		return ts, ok
	case zone == nil:
		return ts, true
	}
	ts, err := zone.Instant(ts)
	return ts, err == nil
}

// scanOffset reads Z, +hh or +hh:mm.
func scanOffset(s []byte) (east int64, ok bool) {
	pair := func(at int, limit int64) int64 {
		tens, ones := int64(s[at]-'0'), int64(s[at+1]-'0')
		ok = ok && ones < 10 && tens*10+ones <= limit
		return tens*10 + ones
	}
	if len(s) != len("+00") && len(s) != len("+00:00") {
		return 0, string(s) == "Z"
	}
	ok = (s[0] == '+' || s[0] == '-') && (len(s) == 3 || s[3] == ':')
	if east = pair(1, 15) * datetime.MicrosPerHour; len(s) > 3 {
		east += pair(4, 59) * datetime.MicrosPerMinute
	}
	if s[0] == '-' {
		return -east, ok
	}
	return east, ok
}

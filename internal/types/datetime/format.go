package datetime

import (
	"encoding/binary"
	"math/bits"
	"strconv"

	"github.com/basalt/basalt/internal/types/numeric"
)

func appendPair(dst []byte, separator byte, n int64) []byte {
	return append(dst, separator, '0'+byte(n)/10, '0'+byte(n)%10)
}

// appendCivil appends a date without its era, and reports whether that is BC.
func appendCivil(dst []byte, date int64) (_ []byte, bc bool) {
	year, month, day := Civil(date)
	if bc = year <= 0; bc {
		year = 1 - year
	}
	if year > 9999 {
		dst, year = strconv.AppendInt(dst, year/10000, 10), year%10000
	}
	high := byte(uint64(year) / 100)
	return appendPairs(append(dst, '0'+high/10, '0'+high%10), uint64(year)%100, uint64(month), uint64(day), '-'), bc
}

// appendPairs appends three numbers of two digits, with a separator between them, as one word.
func appendPairs(dst []byte, a, b, c uint64, separator byte) []byte {
	n := a | b<<24 | c<<48
	tens := n * 103 >> 10 & (15 | 15<<24 | 15<<48)
	return binary.LittleEndian.AppendUint64(dst, (tens|(n-tens*10)<<8|numeric.ZeroDigits)^uint64('0'^separator)*(1<<16|1<<40))
}

func appendEra(dst []byte, bc bool) []byte {
	if bc {
		return append(dst, " BC"...)
	}
	return dst
}

func appendInfinity(dst []byte, past bool) []byte {
	if past {
		return append(dst, "-infinity"...)
	}
	return append(dst, "infinity"...)
}

// AppendDate appends a date in the ISO style.
func AppendDate(dst []byte, date int64) []byte {
	if date == PastDate || date == FutureDate {
		return appendInfinity(dst, date < 0)
	}
	return appendEra(appendCivil(dst, date))
}

// AppendTime appends a time of day. It reads micros as unsigned, so that an interval's
// magnitude prints too.
func AppendTime(dst []byte, micros int64) []byte {
	seconds, fraction := uint64(micros)/MicrosPerSecond, uint64(micros)%MicrosPerSecond
	hours, seconds := seconds/3600, seconds%3600
	if hours > 99 {
		dst, hours = strconv.AppendUint(dst, hours/100, 10), hours%100
	}
	if dst = appendPairs(dst, hours, seconds/60, seconds%60, ':'); fraction == 0 {
		return dst
	}
	digits := numeric.SpreadDigits(fraction) >> 16
	end := len(dst) + 1 + (bits.Len64(digits)+7)/8
	return binary.LittleEndian.AppendUint64(dst, '.'|(digits|numeric.ZeroDigits)<<8)[:end]
}

// AppendTimestamp appends a timestamp in the ISO style or, if zone is not nil, a timestamptz.
func AppendTimestamp(dst []byte, ts int64, zone *Zone) []byte {
	if Infinite(ts) {
		return appendInfinity(dst, ts < 0)
	}
	var offset int64
	if zone != nil {
		offset = zone.Offset(ts)
	}
	date, clock := Split(ts + offset)
	dst, bc := appendCivil(dst, date)
	dst = AppendTime(append(dst, ' '), clock)
	if zone != nil {
		dst = appendOffset(dst, offset)
	}
	return appendEra(dst, bc)
}

func appendOffset(dst []byte, east int64) []byte {
	if east == 0 {
		return append(dst, "+00"...)
	}
	sign, seconds := byte('+'), east/MicrosPerSecond
	if seconds < 0 {
		sign, seconds = '-', -seconds
	}
	if hours := seconds / 3600; hours > 99 {
		dst = strconv.AppendInt(append(dst, sign), hours, 10)
	} else {
		dst = appendPair(dst, sign, hours)
	}
	if seconds%3600 != 0 {
		dst = appendPair(dst, ':', seconds/60%60)
	}
	if seconds%60 != 0 {
		dst = appendPair(dst, ':', seconds%60)
	}
	return dst
}

// AppendText appends the interval in the postgres style.
func (v Interval) AppendText(dst []byte) []byte {
	if v.Infinity() != 0 {
		return appendInfinity(dst, v.Micros < 0)
	}
	start, afterNegative := len(dst), false
	begin := func(negative bool) {
		if len(dst) > start {
			dst = append(dst, ' ')
		}
		if negative {
			dst = append(dst, '-')
		} else if afterNegative {
			dst = append(dst, '+')
		}
		afterNegative = negative
	}
	for i, count := range [...]int64{int64(v.Months / 12), int64(v.Months % 12), int64(v.Days)} {
		if count == 0 {
			continue
		}
		begin(count < 0)
		dst = append(strconv.AppendInt(dst, max(count, -count), 10), [...]string{" year", " mon", " day"}[i]...)
		if count != 1 {
			dst = append(dst, 's')
		}
	}
	if v.Micros == 0 && len(dst) > start {
		return dst
	}
	begin(v.Micros < 0)
	return AppendTime(dst, max(v.Micros, -v.Micros))
}

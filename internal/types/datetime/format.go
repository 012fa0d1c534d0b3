package datetime

import "strconv"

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
		dst = strconv.AppendInt(dst, year, 10)
	} else {
		high, low := byte(year/100), byte(year%100)
		dst = append(dst, '0'+high/10, '0'+high%10, '0'+low/10, '0'+low%10)
	}
	return appendPair(appendPair(dst, '-', month), '-', day), bc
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
	seconds, fraction := int64(uint64(micros)/MicrosPerSecond), int64(uint64(micros)%MicrosPerSecond)
	if hours := seconds / 3600; hours > 99 {
		dst = strconv.AppendInt(dst, hours, 10)
	} else {
		dst = append(dst, '0'+byte(hours)/10, '0'+byte(hours)%10)
	}
	dst = appendPair(appendPair(dst, ':', seconds/60%60), ':', seconds%60)
	if fraction == 0 {
		return dst
	}
	a, b, c := byte(fraction/10000), byte(fraction/100%100), byte(fraction%100)
	dst = append(dst, '.', '0'+a/10, '0'+a%10, '0'+b/10, '0'+b%10, '0'+c/10, '0'+c%10)
	for dst[len(dst)-1] == '0' {
		dst = dst[:len(dst)-1]
	}
	return dst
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

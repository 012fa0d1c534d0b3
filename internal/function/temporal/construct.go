package temporal

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	date := []types.Type{types.Int4, types.Int4, types.Int4}
	clock := []types.Type{types.Int4, types.Int4, types.Float8}
	both := slices.Concat(date, clock)
	function.Define("make_date", "A date from its year, month and day.", wordOfRow(makeDate), types.Date, date...)
	function.Define("make_time", "A time from its hour, minute and second.", wordOfRow(makeTime), types.Time, clock...)
	const doc = "A timestamp from its year, month, day, hour, minute and second."
	function.Define("make_timestamp", doc, wordOfRow(makeTimestamp), types.Timestamp, both...)
	function.Define("make_timestamptz", doc, func(call *function.Call) (function.Kernel, error) {
		zone := datetime.NewZone(call.Env.Zone)
		return wordOfRow(func(args []*vector.Vector, row int) (int64, error) {
			local, err := makeTimestamp(args, row)
			if err != nil {
				return 0, err
			}
			return zone.Instant(local)
		})(call)
	}, types.TimestampTZ, both...)

	parts := append([]types.Type{types.Int4}, both...)
	for count := range len(parts) + 1 {
		function.Define("make_interval", "An interval from years, months, weeks, days, hours, minutes and seconds, each zero unless given.",
			function.Stateless(function.EachRow(makeInterval)), types.Interval, parts[:count]...)
	}
	function.Define("to_timestamp", "The instant that is some seconds after 1970 began in UTC.",
		function.Stateless(function.Unary(fromUnixSeconds)), types.TimestampTZ, types.Float8)
}

func wordOfRow(f func(args []*vector.Vector, row int) (int64, error)) prepare {
	return function.Stateless(function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) (err error) {
		out.Words[row], err = f(args, row)
		return err
	}))
}

func errOverflow(format string, args ...any) error {
	return sqlerr.New(sqlerr.DatetimeFieldOverflow, format, args...)
}

// showFloat spells a float in a message, as C's %g does.
func showFloat(f float64) string {
	switch {
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	}
	return strconv.FormatFloat(f, 'g', 6, 64)
}

func makeDate(args []*vector.Vector, row int) (int64, error) {
	year, month, day := args[0].Words[row], args[1].Words[row], args[2].Words[row]
	named := year != 0 && year != math.MinInt32
	if year < 0 && named {
		year++
	}
	if !named || month < 1 || month > 12 || day < 1 || day > datetime.MonthDays(year, month) {
		return 0, errOverflow("date field value out of range: %d-%02d-%02d", year, month, day)
	}
	const yearBeforeAll = -5000
	date := datetime.Date(max(year, yearBeforeAll), month, day)
	if !datetime.ValidDate(date) {
		return 0, errOverflow("date out of range: %d-%02d-%02d", year, month, day)
	}
	return date, nil
}

func showClock(args []*vector.Vector, row int) string {
	return fmt.Sprintf("%d:%02d:%02s", args[0].Words[row], args[1].Words[row], showFloat(args[2].Floats()[row]))
}

func makeTime(args []*vector.Vector, row int) (int64, error) {
	hour, minute := args[0].Words[row], args[1].Words[row]
	micros := math.RoundToEven(args[2].Floats()[row] * datetime.MicrosPerSecond)
	if uint64(hour) <= 24 && uint64(minute) < 60 && micros >= 0 && micros <= datetime.MicrosPerMinute {
		if clock := (hour*60+minute)*datetime.MicrosPerMinute + int64(micros); clock <= datetime.MicrosPerDay {
			return clock, nil
		}
	}
	return 0, errOverflow("time field value out of range: %s", showClock(args, row))
}

func makeTimestamp(args []*vector.Vector, row int) (int64, error) {
	date, err := makeDate(args, row)
	if err != nil {
		return 0, err
	}
	clock, err := makeTime(args[3:], row)
	if err != nil {
		return 0, err
	}
	ts, ok := datetime.Join(date, clock)
	if !ok || !datetime.ValidTimestamp(ts) {
		return 0, errOverflow("timestamp out of range: %d-%02d-%02d %s", args[0].Words[row], args[1].Words[row], args[2].Words[row], showClock(args[3:], row))
	}
	return ts, nil
}

func makeInterval(args []*vector.Vector, out *vector.Vector, row int) (err error) {
	var n [6]int64
	var seconds float64
	for i, arg := range args {
		if i < len(n) {
			n[i] = arg.Words[row]
		} else {
			seconds = arg.Floats()[row]
		}
	}
	micros := math.RoundToEven(seconds * datetime.MicrosPerSecond)
	switch {
	case math.IsInf(micros, 0) && !math.IsInf(seconds, 0):
		return cast.ErrFloatOverflow
	case !fitsBits(micros, 64):
		return datetime.ErrIntervalRange
	}
	clock := types.Widen((n[4]*60 + n[5]) * datetime.MicrosPerMinute).Add(types.Widen(int64(micros)))
	out.Wides()[row], err = wide(datetime.NewInterval(n[0]*12+n[1], n[2]*7+n[3], clock))
	return err
}

func fromUnixSeconds(seconds float64) (int64, error) {
	switch {
	case math.IsNaN(seconds):
		return 0, errOverflow("timestamp cannot be NaN")
	case math.IsInf(seconds, 1):
		return datetime.FutureTimestamp, nil
	case math.IsInf(seconds, -1):
		return datetime.PastTimestamp, nil
	}
	micros := math.RoundToEven((seconds - datetime.UnixDays*secondsPerDay) * datetime.MicrosPerSecond)
	if !fitsBits(micros, 64) || !datetime.ValidTimestamp(int64(micros)) {
		return 0, errOverflow(`timestamp out of range: "%s"`, showFloat(seconds))
	}
	return int64(micros), nil
}

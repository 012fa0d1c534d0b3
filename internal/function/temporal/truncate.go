package temporal

import (
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	const doc = "Drops what is finer than a unit, such as an hour or a month."
	for _, t := range timestamps {
		function.Define("date_trunc", doc, specialised(truncateKernel), t, types.Text, t).Bounds = truncateBounds
		function.Define("date_bin", "The start of the stride, counted from an origin, that holds a timestamp.",
			function.Stateless(binTimestamps), t, types.Interval, t, t)
	}
	function.Define("date_trunc", doc, specialised(truncateKernel), types.TimestampTZ, types.Text, types.TimestampTZ, types.Text)
	function.Define("date_trunc", doc, specialised(truncateIntervals), types.Interval, types.Text, types.Interval)
}

func truncationUnit(name string, t types.Type) (datetime.Unit, error) {
	switch unit := datetime.UnitOf(name); {
	case unit >= datetime.Timezone:
		return 0, errUnsupportedUnit(name, t)
	case unit == datetime.NoUnit || unit > datetime.Millennium:
		return 0, errUnknownUnit(name, t)
	default:
		return unit, nil
	}
}

func truncateIntervals(call *function.Call, texts []string) (function.Kernel, error) {
	unit, err := truncationUnit(texts[0], call.Args[1])
	if unit == datetime.Week {
		err = errUnsupportedUnit(texts[0], call.Args[1]).WithDetail("Months usually have fractional weeks.")
	}
	if err != nil {
		return nil, err
	}
	each := function.Unary(func(w types.Int128) (types.Int128, error) { return datetime.IntervalOf(w).Truncate(unit).Wide(), nil })
	return func(args []*vector.Vector, out *vector.Vector) error { return each(args[1:], out) }, nil
}

// firstDay returns the first date of the week, month or longer unit that holds a date.
func firstDay(date int64, unit datetime.Unit) int64 {
	year, month, _ := datetime.Civil(date)
	switch unit {
	case datetime.Week:
		return date - datetime.Weekday(date)
	case datetime.Month, datetime.Quarter, datetime.Year:
		return datetime.Date(year, month-(month-1)%unit.Months(), 1)
	case datetime.Decade:
		return datetime.Date(floorDiv(year, 10)*10, 1, 1)
	}
	years := unit.Months() / 12
	return datetime.Date(floorDiv(year-1, years)*years+1, 1, 1)
}

// truncationLoop truncates timestamps that have no zone. Its slices may be the same.
func truncationLoop(unit datetime.Unit) func(dst, src []int64) {
	switch {
	case unit == datetime.Microsecond:
		return func(dst, src []int64) { copy(dst, src) }
	case unit <= datetime.Day:
		return func(dst, src []int64) { floorAll(dst, src, unit.Micros()) }
	}
	memo := dateMemo{compute: func(date int64) int64 { return firstDay(date, unit) }}
	return func(dst, src []int64) {
		memo.applyToTimestamps(dst, src)
		kernel.MulAdd(dst, dst, datetime.MicrosPerDay, 0)
	}
}

// floorAll rounds down to multiples of a stride of 2 or more.
func floorAll(dst, src []int64, stride int64) {
	d, dst := numeric.NewDivisor(uint64(stride)), dst[:len(src)]
	for row, ts := range src {
		dst[row] = d.Floored(ts) * stride
	}
}

func truncateKernel(call *function.Call, texts []string) (function.Kernel, error) {
	// Results have a Zone of their own, so that neither's memory of its last offset is spoilt.
	zone, resultZone := zoneOf(call.Args[1], call.Env), zoneOf(call.Args[1], call.Env)
	if len(call.Args) == 3 {
		location, err := datetime.FindZone(texts[1], call.Env.Zone)
		if err != nil {
			return nil, err
		}
		location = datetime.HomeZone(location)
		zone, resultZone = datetime.NewZone(location), datetime.NewZone(location)
	}
	unit, err := truncationUnit(texts[0], call.Args[1])
	if err != nil {
		return nil, err
	}
	keepsOffset := true
	if zone != nil && unit >= datetime.Day {
		_, keepsOffset = zone.Fixed()
	}
	loop, scratch := truncationLoop(unit), []int64(nil)
	return func(args []*vector.Vector, out *vector.Vector) error {
		in, dst := args[1], out.Words
		scratch = memory.Resize(nil, scratch[:0], in.Len)
		local := localTimes(scratch, in, zone)
		loop(dst, local)
		if !keepsOffset {
			toInstants(dst, out.Nulls, resultZone)
		} else if &local[0] != &in.Words[0] {
			kernel.Sub(dst, dst, local)
			kernel.Add(dst, dst, in.Words)
		}
		return checkMoved(in, out)
	}, nil
}

// toInstants converts local times in place. One that is out of range becomes an infinity.
func toInstants(times []int64, nulls vector.Mask, zone *datetime.Zone) {
	local, instant := int64(datetime.PastTimestamp), int64(datetime.PastTimestamp)
	for row, ts := range times {
		if ts != local && (nulls == nil || !nulls.Has(row)) {
			var err error
			if instant, err = zone.Instant(ts); err != nil {
				instant = datetime.PastTimestamp
			}
			local = ts
		}
		times[row] = instant
	}
}

func truncateBounds(call *function.Call, lo, hi []int64) (_, _ int64, ok bool) {
	if call.Consts[0] == nil || !datetime.ValidTimestamp(lo[1]) || !datetime.ValidTimestamp(hi[1]) {
		return 0, 0, false
	}
	k, err := truncateKernel(call, []string{call.Consts[0].Bytes})
	if err != nil {
		return 0, 0, false
	}
	// A clock may be put back, though never by more than a day.
	var slack int64
	if zone := zoneOf(call.Args[1], call.Env); zone != nil {
		if _, fixed := zone.Fixed(); !fixed {
			slack = datetime.MicrosPerDay
		}
	}
	ends, results := vector.Of(call.Args[1], types.IntValue(lo[1]-slack), types.IntValue(hi[1]+slack)), vector.New(call.Result, 2)
	err = k([]*vector.Vector{nil, ends}, results)
	return results.Words[0], results.Words[1], err == nil
}

func binTimestamps(args []*vector.Vector, out *vector.Vector) error {
	if args[0].Const && args[2].Const && out.Len > 0 {
		const reach = 1 << 56 // Two millennia, far from where a timestamp ends.
		origin := args[2].Words[0]
		stride, err := binStride(datetime.IntervalOf(args[0].Wides()[0]), origin)
		lo, hi := kernel.MinMax(args[1].Words)
		if err == nil && stride > 1 && min(lo, origin) > -reach && max(hi, origin, stride) < reach {
			kernel.MulAdd(out.Words, args[1].Words, 1, -origin)
			floorAll(out.Words, out.Words, stride)
			kernel.MulAdd(out.Words, out.Words, 1, origin)
			return nil
		}
	}
	return binEachTimestamp(args, out)
}

var binEachTimestamp = function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
	ts, origin := args[1].Words[row], args[2].Words[row]
	if out.Words[row] = ts; datetime.Infinite(ts) {
		return nil
	}
	stride, err := binStride(datetime.IntervalOf(args[0].Wides()[row]), origin)
	if err != nil {
		return err
	}
	if ts-origin < 0 != (ts < origin) {
		return datetime.ErrIntervalRange
	}
	into := (ts - origin) % stride
	if into < 0 {
		into += stride
	}
	if out.Words[row] = ts - into; out.Words[row] > ts || !datetime.ValidTimestamp(ts-into) {
		return datetime.ErrTimestampRange
	}
	return nil
})

func binStride(v datetime.Interval, origin int64) (int64, error) {
	span := v.Span()
	switch {
	case datetime.Infinite(origin):
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "origin out of range")
	case v.Infinity() != 0:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamps cannot be binned into infinite intervals")
	case v.Months != 0:
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "timestamps cannot be binned into intervals containing months or years")
	case !span.IsInt64():
		return 0, datetime.ErrIntervalRange
	case int64(span.Lo) <= 0:
		return 0, sqlerr.New(sqlerr.DatetimeFieldOverflow, "stride must be greater than zero")
	}
	return int64(span.Lo), nil
}

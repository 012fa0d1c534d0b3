package temporal

import (
	"time"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	for _, name := range []string{"now", "current_timestamp", "transaction_timestamp"} {
		defineClock(name, "When the transaction began.", types.TimestampTZ, func(env *types.Env) int64 { return env.TransactionTime })
	}
	defineClock("statement_timestamp", "When the statement began.", types.TimestampTZ, func(env *types.Env) int64 { return env.StatementTime })
	defineClock("clock_timestamp", "The present moment.", types.TimestampTZ, func(*types.Env) int64 { return datetime.FromTime(time.Now()) }).Volatile = true
	defineClock("localtimestamp", "The local date and time when the transaction began.", types.Timestamp, localNow)
	defineClock("current_date", "The local date when the transaction began.", types.Date, today)
	defineClock("localtime", "The local time when the transaction began.", types.Time, func(env *types.Env) int64 {
		_, clock := datetime.Split(localNow(env))
		return clock
	})

	const doc = "Converts between an instant and a zone's clock, as AT TIME ZONE does."
	for i, t := range timestamps {
		other := timestamps[1-i]
		function.Define("timezone", doc, specialised(atNamedZone), other, types.Text, t)
		function.Define("timezone", doc, function.Stateless(function.EachRow(atOffset)), other, types.Interval, t)
		function.Define("timezone", doc, func(call *function.Call) (function.Kernel, error) { return atZone(t, call.Env.Zone), nil }, other, t)
	}
}

func localNow(env *types.Env) int64 { return datetime.NewZone(env.Zone).Local(env.TransactionTime) }

func today(env *types.Env) int64 { return datetime.TimestampToDate(localNow(env)) }

func defineClock(name, doc string, result types.Type, read func(*types.Env) int64) *function.Func {
	f := function.Define(name, doc, func(call *function.Call) (function.Kernel, error) {
		return func(_ []*vector.Vector, out *vector.Vector) error {
			memory.Fill(out.Words, read(call.Env))
			return nil
		}, nil
	}, result)
	f.Total = true
	return f
}

func atNamedZone(call *function.Call, texts []string) (function.Kernel, error) {
	location, err := datetime.FindZone(texts[0], call.Env.Zone)
	if err != nil {
		return nil, err
	}
	return atZone(call.Args[1], location), nil
}

// atZone converts its last argument, of the given type, to the other kind of timestamp.
func atZone(from types.Type, location *time.Location) function.Kernel {
	zone := datetime.NewZone(location)
	if from.Kind == types.KindTimestamp {
		each := function.Unary(zone.Instant)
		return func(args []*vector.Vector, out *vector.Vector) error { return each(args[len(args)-1:], out) }
	}
	return func(args []*vector.Vector, out *vector.Vector) error {
		in := args[len(args)-1]
		copy(out.Words, localTimes(out.Words, in, zone))
		return checkMoved(in, out)
	}
}

// checkMoved follows a loop that moved timestamps by less than a millennium without looking:
// it passes infinities through, and refuses results that are out of range.
func checkMoved(in, out *vector.Vector) error {
	const millennium = 366_000 * datetime.MicrosPerDay
	if lo, hi := kernel.MinMax(in.Words); lo > datetime.MinTimestamp+millennium && hi < datetime.MaxTimestamp-millennium {
		return nil
	}
	for row, ts := range in.Words {
		if datetime.Infinite(ts) {
			out.Words[row] = ts
		} else if !datetime.ValidTimestamp(out.Words[row]) && !out.IsNull(row) {
			return datetime.ErrTimestampRange
		}
	}
	return nil
}

func atOffset(args []*vector.Vector, out *vector.Vector, row int) (err error) {
	offset, ts := datetime.IntervalOf(args[0].Wides()[row]), args[1].Words[row]
	switch {
	case datetime.Infinite(ts):
		out.Words[row] = ts
		return nil
	case offset.Infinity() != 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" must be finite`, offset.AppendText(nil))
	case offset.Months != 0 || offset.Days != 0:
		return sqlerr.New(sqlerr.InvalidParameterValue, `interval time zone "%s" must not include months or days`, offset.AppendText(nil))
	}
	if offset = offset.Truncate(datetime.Second); out.Type.Kind == types.KindTimestampTZ {
		offset.Micros = -offset.Micros
	}
	out.Words[row], err = offset.AddTo(ts, nil)
	return err
}

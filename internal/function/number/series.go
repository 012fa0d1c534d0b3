package number

import (
	"context"
	"math"
	"time"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

func init() {
	define := func(rows func(*function.Call, []types.Value) (function.Set, error), args ...types.Type) {
		function.Register(&function.Func{
			Name: "generate_series", Args: args, Result: args[0], Rows: rows,
			Doc: "The values from a start to a stop, inclusive, by a step that is 1 unless given.",
		})
	}
	for _, t := range integers[1:] {
		define(integerSeries, t, t)
		define(integerSeries, t, t, t)
	}
	define(numericSeries, types.Numeric, types.Numeric)
	define(numericSeries, types.Numeric, types.Numeric, types.Numeric)
	define(timestampSeries, types.Timestamp, types.Timestamp, types.Interval)
	define(timestampSeries, types.TimestampTZ, types.TimestampTZ, types.Interval)
}

var (
	errZeroStep      = sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot equal zero")
	errSeriesTooLong = sqlerr.New(sqlerr.ProgramLimitExceeded, "generate_series would give too many rows")
)

// progression is a series of words with a constant step.
type progression struct{ start, step, count int64 }

func newProgression(start, stop, step int64) (function.Set, error) {
	distance, stride := uint64(stop-start), uint64(step)
	if step < 0 {
		distance, stride = -distance, -stride
	}
	switch {
	case step == 0:
		return nil, errZeroStep
	case start != stop && start < stop != (step > 0):
		return progression{}, nil
	}
	// No query can reach the rows past this, so they need no number.
	return progression{start, step, int64(min(distance/stride, math.MaxInt64/2)) + 1}, nil
}

func (p progression) Len() int64 { return p.count }

func (p progression) Fill(from int64, out *vector.Vector) error {
	next, words := p.start+from*p.step, out.Words
	for row := range words {
		words[row] = next
		next += p.step
	}
	return nil
}

func integerSeries(_ *function.Call, args []types.Value) (function.Set, error) {
	args = append(args[:len(args):len(args)], types.IntValue(1))
	return newProgression(args[0].Word, args[1].Word, args[2].Word)
}

type numericProgression struct {
	start, step numeric.Number
	count       int64
}

func numericSeries(call *function.Call, args []types.Value) (function.Set, error) {
	numbers := [3]numeric.Number{2: numeric.FromInt(1)}
	for i, arg := range args {
		numbers[i] = numeric.Of(call.Args[i], arg)
		if role := [...]string{"start value", "stop value", "step size"}[i]; numbers[i].IsNaN() {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be NaN", role)
		} else if !numbers[i].IsFinite() {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, "%s cannot be infinity", role)
		}
	}
	start, step := numbers[0], numbers[2]
	if step.Sign() == 0 {
		return nil, errZeroStep
	}
	distance, err := numbers[1].Sub(start)
	if err != nil || distance.Sign() == -step.Sign() {
		return progression{}, err
	}
	steps, err := distance.Quotient(step)
	count, ok := steps.Int64()
	if err != nil || !ok || count > math.MaxInt64/2 {
		return nil, errSeriesTooLong
	}
	return numericProgression{start, step, count + 1}, nil
}

func (p numericProgression) Len() int64 { return p.count }

func (p numericProgression) Fill(from int64, out *vector.Vector) (err error) {
	for row := range out.Len {
		// The first value keeps its own scale.
		n := p.start
		if steps := from + int64(row); steps > 0 {
			if n, err = p.step.Mul(numeric.FromInt(steps)); err == nil {
				n, err = n.Add(p.start)
			}
		}
		if err == nil {
			err = codec.SetNumber(out, row, n)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// calendarSeries has steps whose length depends on where they start, so each value comes from
// the one before. It is walked once, and remembers every markRows-th value.
type calendarSeries struct {
	step datetime.Interval
	// location is nil for timestamps without a zone.
	location *time.Location
	marks    []int64
	count    int64
}

const (
	markRows = 512
	// maxCalendarRows is more than the days that there are. A step such as "1 mon -29 days" may never arrive.
	maxCalendarRows = 1 << 27
)

func timestampSeries(call *function.Call, args []types.Value) (function.Set, error) {
	start, stop := args[0].Word, args[1].Word
	s := &calendarSeries{step: datetime.IntervalOf(args[2].Wide())}
	evenDays := true
	if call.Args[0].Kind == types.KindTimestampTZ {
		s.location = call.Env.Zone
		_, evenDays = s.zone().Fixed()
	}
	span := s.step.Span()
	direction := span.Compare(types.Int128{})
	switch {
	case direction == 0:
		return nil, errZeroStep
	case s.step.Infinity() != 0:
		return nil, sqlerr.New(sqlerr.InvalidParameterValue, "step size cannot be infinite")
	case start != stop && start < stop != (direction > 0):
		return progression{}, nil
	case datetime.Infinite(start) || datetime.Infinite(stop):
		return nil, errSeriesTooLong
	case s.step.Months == 0 && (s.step.Days == 0 || evenDays) && span.IsInt64():
		return newProgression(start, stop, int64(span.Lo))
	}
	zone := s.zone()
	for ts := start; ts == stop || ts < stop == (direction > 0); s.count++ {
		if s.count%markRows == 0 {
			s.marks = append(s.marks, ts)
			select {
			case <-call.Env.Done:
				return nil, context.Canceled
			default:
			}
		}
		var err error
		if ts, err = s.step.AddTo(ts, zone); err != nil {
			return nil, err
		}
		if s.count == maxCalendarRows {
			return nil, errSeriesTooLong
		}
	}
	return s, nil
}

func (s *calendarSeries) zone() *datetime.Zone {
	if s.location == nil {
		return nil
	}
	return datetime.NewZone(s.location)
}

func (s *calendarSeries) Len() int64 { return s.count }

func (s *calendarSeries) Fill(from int64, out *vector.Vector) (err error) {
	zone, ts := s.zone(), s.marks[from/markRows]
	for row := -int(from % markRows); row < out.Len && err == nil; row++ {
		if row >= 0 {
			out.Words[row] = ts
		}
		ts, err = s.step.AddTo(ts, zone)
	}
	return err
}

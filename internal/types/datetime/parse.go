package datetime

import (
	"github.com/basalt/basalt/internal/types"
)

// ParseDate reads any of PostgreSQL's spellings of a date. A time and a zone are ignored.
func ParseDate(text string, env *types.Env) (int64, error) {
	r := reading{env: env}
	err := r.read(text)
	switch {
	case err != nil:
		return 0, explain(err, "date", text)
	case r.infinity != 0:
		return TimestampToDate(r.infinity), nil
	case !ValidDate(r.date):
		return 0, explain(ErrDateRange, "date", text)
	}
	return r.date, nil
}

// ParseTime reads a time of day. A date and a zone are ignored.
func ParseTime(text string, env *types.Env) (int64, error) {
	r := reading{env: env, timeOnly: true}
	if err := r.read(text); err != nil {
		return 0, explain(err, "time", text)
	}
	return r.clock.total(), nil
}

// ParseTimestamp reads a timestamp, ignoring any zone in it. If zone is not nil it reads a
// timestamptz, which is in that zone unless the text has its own.
func ParseTimestamp(text string, env *types.Env, zone *Zone) (int64, error) {
	r := reading{env: env}
	ts, err := r.timestamp(text, zone)
	switch {
	case err == nil:
		return ts, nil
	case zone == nil:
		return 0, explain(err, "timestamp", text)
	}
	return 0, explain(err, "timestamp with time zone", text)
}

func (r *reading) timestamp(text string, zone *Zone) (int64, error) {
	if err := r.read(text); err != nil || r.infinity != 0 {
		return r.infinity, err
	}
	ts, ok := Join(r.date, r.clock.total())
	switch {
	case !ok || zone == nil:
	case r.location != nil:
		return NewZone(r.location).Instant(ts)
	case r.seen&hasZone == 0:
		return zone.Instant(ts)
	default:
		ts -= r.offset
	}
	if !ok || !ValidTimestamp(ts) {
		return 0, ErrTimestampRange
	}
	return ts, nil
}

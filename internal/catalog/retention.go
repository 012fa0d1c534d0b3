package catalog

import (
	"strings"
	"time"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

func parseRetention(text string) (datetime.Interval, error) {
	value, err := codec.Parse(types.Interval, text, types.DefaultEnv())
	// A bare number would be seconds, and whoever meant days would lose the table.
	if err != nil || strings.Trim(text, " +.0123456789") == "" {
		return datetime.Interval{}, invalid("invalid value for retention: %q", text).WithHint("Give an interval with its unit, such as '90 days'.")
	}
	const maxDays = maxBucketYears * 366
	switch span := datetime.IntervalOf(value.Wide()); {
	case span.Months > maxBucketYears*12 || span.Days > maxDays || span.Micros > maxDays*microsPerDay:
		return span, invalid("retention must be at most %d years: %q", maxBucketYears, text)
	case span.Months < 0 || span.Days < 0 || span.Micros < 0 || span == datetime.Interval{}:
		return span, invalid("retention must be positive: %q", text)
	default:
		return span, nil
	}
}

// Expired lists the groups whose whole bucket is older than the table's retention. Those of NULL
// and infinity never are, nor is one whose bucket was cut by earlier options.
func (s *Snapshot) Expired(table *Relation, now time.Time) (parts []*Part) {
	o := &table.Options
	if o.Retention == (datetime.Interval{}) {
		return nil
	}
	now = now.UTC()
	then := now.AddDate(0, -int(o.Retention.Months), 0)
	if then.Day() != now.Day() { // The month is shorter, and AddDate has run into the next.
		then = then.AddDate(0, 0, -then.Day())
	}
	kind := table.Columns[table.Ordinal(o.TimeKey)].Type.Kind
	micros := datetime.FromTime(then) - int64(o.Retention.Days)*microsPerDay - o.Retention.Micros
	oldestKept, _, _ := o.BucketOf(kind, floorDiv(micros, microsPerDay/unitsPerDay(kind)))
	for part := range s.Contents(table.ID).Parts() {
		if g := part.Group; g != nil && g.Layout == o.Layout && g.Bucket < oldestKept {
			parts = append(parts, part)
		}
	}
	return parts
}

// Expire drops a table's expired groups, by the options that it has at the commit.
func (e *Edit) Expire(table ID, now time.Time) {
	if current := e.RelationByID(table); current != nil {
		for _, part := range e.Expired(current, now) {
			e.setPart(table, part.Position, nil)
		}
	}
}

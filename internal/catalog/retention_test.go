package catalog

import (
	"testing"
	"time"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
)

func TestOnlyWholeBucketsExpire(t *testing.T) {
	now := time.Date(2024, 3, 31, 12, 0, 0, 0, time.UTC)
	for _, c := range []struct {
		key                           types.Type
		bucket, retention, gone, kept string
	}{
		{types.TimestampTZ, "1 hour", "90 minutes", "2024-03-31 09:59:59", "2024-03-31 10:00"},
		{types.Timestamp, "1 day", "1 month", "2024-02-28 23:59", "2024-02-29"},
		{types.Date, "1 day", "1 day", "2024-03-29", "2024-03-30"},
		{types.Date, "1 month", "30 years", "1994-02-28", "1994-03-01"},
		{types.Date, "1 day", "1 day", "-infinity", "infinity"},
	} {
		table := &Relation{ID: FirstID, Columns: []Column{{Name: "t", Type: c.key}}}
		var err error
		if table.Options, err = ParseOptions(table.Columns, []Option{{"timekey", "t"}, {"time_bucket", c.bucket}, {"retention", c.retention}}); err != nil {
			t.Fatal(err)
		}
		e := &Edit{Snapshot: emptySnapshot()}
		for position, text := range map[Position]string{"gone": c.gone, "kept": c.kept} {
			value, err := codec.Parse(c.key, text, types.DefaultEnv())
			if err != nil {
				t.Fatal(err)
			}
			bucket, _, _ := table.Options.BucketOf(c.key.Kind, value.Word)
			e.setPart(table.ID, position, &Part{Position: position, Group: &Group{Bucket: bucket}})
		}
		e.setPart(table.ID, "other layout", &Part{Group: &Group{Bucket: BucketMinusInfinity, Layout: 1}})
		if expired := e.Expired(table, now); len(expired) != 1 || expired[0].Position != "gone" {
			t.Errorf("%+v: %d groups expired", c, len(expired))
		}
	}
}

package catalog_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/types"
)

// parse reads options spelled as name=value;name=value.
func parse(with string) (catalog.Options, error) {
	var given []catalog.Option
	for item := range strings.SplitSeq(with, ";") {
		name, value, _ := strings.Cut(item, "=")
		given = append(given, catalog.Option{Name: name, Value: value})
	}
	options, err := catalog.ParseOptions([]catalog.Column{
		{Name: "ts", Type: types.Timestamp}, {Name: "day", Type: types.Date}, {Name: "Site", Type: types.Int4}, {Name: `a,"b`, Type: types.Text},
	}, given)
	options.Given = nil
	return options, err
}

func TestOptions(t *testing.T) {
	for with, want := range map[string]catalog.Options{
		"timekey=ts":                        {TimeKey: 1, BucketWidth: 24 * time.Hour.Microseconds()},
		"time_bucket=90 minutes;timekey=TS": {TimeKey: 1, BucketWidth: 90 * time.Minute.Microseconds()},
		"timekey=day;time_bucket=1 week":    {TimeKey: 2, BucketWidth: 7},
		"timekey=day;time_bucket=1 year":    {TimeKey: 2, BucketMonths: 12},
		`clustering_key= Site,"a,""b" , ts`: {ClusteringKey: []uint32{3, 4, 1}},
		"segment_size=4GB":                  {SegmentBytes: 4 << 30},
		"segment_size=1.5 mib":              {SegmentBytes: 3 << 19},
		"segment_size=65536":                {SegmentBytes: 64 << 10},
	} {
		if got, err := parse(with); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v; want %+v", with, got, err, want)
		}
	}
	for with, complaint := range map[string]string{
		"fillfactor=1":                         "unrecognized",
		"timekey=ts;timekey=ts":                "more than once",
		"timekey=Site":                         "must be a date or a timestamp",
		"timekey=ts,day":                       "one column",
		"time_bucket=1 day":                    "needs a timekey",
		"timekey=ts;time_bucket=soon":          "invalid value",
		"timekey=ts;time_bucket=0":             "positive",
		"timekey=ts;time_bucket=-1 day":        "positive",
		"timekey=ts;time_bucket=1 month 1 day": "cannot mix",
		"timekey=ts;time_bucket=2000 years":    "at most",
		"timekey=day;time_bucket=1 hour":       "whole days",
		`clustering_key="site"`:                "does not exist",
		"clustering_key=ts,":                   "must list column names",
		"clustering_key=ts, ts":                "twice",
		"segment_size=large":                   "invalid value",
		"segment_size=1kB":                     "between",
		"segment_size=100kB":                   "multiple",
	} {
		if _, err := parse(with); err == nil || !strings.Contains(err.Error(), complaint) {
			t.Errorf("%s: got %v, want %q", with, err, complaint)
		}
	}
}

func TestBucketsFollowTheCalendar(t *testing.T) {
	micros := func(day string) int64 {
		at, err := time.Parse(time.DateOnly, day)
		must(t, err)
		return at.UnixMicro() - time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC).UnixMicro()
	}
	for _, c := range [][4]string{
		{"1 day", "1969-12-31", "1969-12-31", "1970-01-01"},
		{"1 month", "2024-02-29", "2024-02-01", "2024-03-01"},
		{"3 months", "1999-12-31", "1999-10-01", "2000-01-01"},
		{"100 years", "1066-10-14", "1000-01-01", "1100-01-01"},
	} {
		options, err := parse("timekey=ts;time_bucket=" + c[0])
		must(t, err)
		if bucket, lo, hi := options.BucketOf(types.KindTimestamp, micros(c[1])+1); int64(bucket) != lo || lo != micros(c[2]) || hi != micros(c[3])-1 {
			t.Errorf("%v: got bucket %d of [%d, %d]", c, bucket, lo, hi)
		}
	}
}

func TestABucketHoldsItsRange(t *testing.T) {
	const firstDay, lastDate, lastDay, day = -2451545, 2145031948, 106751982, 24 * 60 * 60 * 1_000_000
	rapid.Check(t, func(t *rapid.T) {
		key, kind, values := "ts", types.KindTimestamp, rapid.OneOf(rapid.Int64Range(firstDay*day, (lastDay+1)*day-1), rapid.SampledFrom([]int64{math.MinInt64, math.MaxInt64}))
		if rapid.Bool().Draw(t, "date") {
			key, kind, values = "day", types.KindDate, rapid.OneOf(rapid.Int64Range(firstDay, lastDate), rapid.SampledFrom([]int64{math.MinInt32, math.MaxInt32}))
		}
		width := rapid.SampledFrom([]string{"1 day", "7 days", "366000 days", "1 month", "5 months", "1000 years"}).Draw(t, "width")
		options, _ := parse("timekey=" + key + ";time_bucket=" + width)
		value := values.Draw(t, "value")
		bucket, lo, hi := options.BucketOf(kind, value)
		first, _, _ := options.BucketOf(kind, lo)
		last, _, _ := options.BucketOf(kind, hi)
		if value < lo || value > hi || first != bucket || last != bucket || bucket.Start(kind).Word != lo {
			t.Fatalf("bucket %d is said to hold [%d, %d], whose buckets are %d and %d", bucket, lo, hi, first, last)
		}
	})
}

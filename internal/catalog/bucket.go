package catalog

import (
	"math"
	"time"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
)

// Bucket is a table's partition. It is the lowest value of the time key that it can hold, or
// zero in a table that has no time key.
type Bucket int64

// NULL and each infinity have a bucket of their own.
const (
	BucketMinusInfinity Bucket = math.MinInt64
	BucketInfinity      Bucket = math.MaxInt64 - 1
	BucketNull          Bucket = math.MaxInt64
)

const (
	secondsPerDay = 24 * 60 * 60
	microsPerDay  = secondsPerDay * 1_000_000
	// epochYear begins at day zero.
	epochYear = 2000
)

var epoch = time.Date(epochYear, 1, 1, 0, 0, 0, 0, time.UTC)

// unitsPerDay is a day in the values of a time key.
func unitsPerDay(kind types.Kind) int64 {
	if kind == types.KindDate {
		return 1
	}
	return microsPerDay
}

func floorDiv(a, b int64) int64 {
	if a%b < 0 {
		return a/b - 1
	}
	return a / b
}

// BucketOf returns the bucket of a time key's value, which is not NULL, and a range of values
// that share it. Buckets are counted from 2000-01-01 UTC.
func (o *Options) BucketOf(kind types.Kind, value int64) (bucket Bucket, lo, hi int64) {
	lowest, highest := int64(math.MinInt64), int64(math.MaxInt64)
	if kind == types.KindDate {
		lowest, highest = math.MinInt32, math.MaxInt32
	}
	switch {
	case value <= lowest:
		return BucketMinusInfinity, value, value
	case value >= highest:
		return BucketInfinity, value, value
	}
	width := o.BucketWidth
	if o.BucketMonths == 0 {
		lo = floorDiv(value, width) * width
	} else {
		unit, months := unitsPerDay(kind), int64(o.BucketMonths)
		year, month, _ := epoch.AddDate(0, 0, int(floorDiv(value, unit))).Date()
		first := floorDiv(int64(year-epochYear)*12+int64(month)-1, months) * months
		day := func(month int64) int64 {
			return (epoch.AddDate(0, int(month), 0).Unix() - epoch.Unix()) / secondsPerDay
		}
		lo, width = day(first)*unit, (day(first+months)-day(first))*unit
	}
	if lo > highest-width {
		return Bucket(lo), lo, highest - 1
	}
	return Bucket(lo), max(lo, lowest+1), lo + width - 1
}

// Start is the value of the time key, of the given kind, at which the bucket starts.
func (b Bucket) Start(kind types.Kind) types.Value {
	isDate := kind == types.KindDate
	switch {
	case b == BucketNull:
		return types.Null
	case b == BucketInfinity && isDate:
		return types.IntValue(math.MaxInt32)
	case b == BucketInfinity:
		return types.IntValue(math.MaxInt64)
	case b == BucketMinusInfinity && isDate:
		return types.IntValue(math.MinInt32)
	}
	return types.IntValue(int64(b))
}

// BucketText is the time at which a bucket starts, in UTC; "NULL"; or empty with no time key.
func (r *Relation) BucketText(bucket Bucket) string {
	ordinal := r.Ordinal(r.Options.TimeKey)
	if ordinal < 0 {
		return ""
	}
	if bucket == BucketNull {
		return "NULL"
	}
	t := r.Columns[ordinal].Type
	return codec.Format(t, bucket.Start(t.Kind), types.DefaultEnv())
}

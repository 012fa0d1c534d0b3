package catalog

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
)

const (
	defaultSegmentBytes = 4 << 30
	maxSegmentBytes     = 1 << 40
	// codingBlockBytes is the unit of parity, which a segment's size must be a multiple of.
	codingBlockBytes = 64 << 10

	leastSegmentRows, mostSegmentRows = 1000, 1 << 40

	defaultTimeBucket = "1 day"
	// maxBucketYears keeps the bounds of every bucket inside an int64.
	maxBucketYears = 1000
)

// MaxSegmentBytes is the size past which a segment group is split.
func (o *Options) MaxSegmentBytes() int64 { return cmp.Or(o.SegmentBytes, defaultSegmentBytes) }

// MaxSegmentRows is the count of rows at which a segment ends.
func (o *Options) MaxSegmentRows() int64 { return cmp.Or(o.SegmentRows, mostSegmentRows) }

// Ordered reports whether the table keeps its rows exactly in load order.
func (o *Options) Ordered() bool { return o.TimeKey == 0 && len(o.ClusteringKey) == 0 }

func invalid(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, format, args...)
}

// ParseOptions checks a table's WITH clause. It numbers the columns, as CreateRelation would.
func ParseOptions(columns []Column, given []Option) (Options, error) {
	numberColumns(columns)
	o := Options{Given: given}
	var timeKey Column
	seen, timeBucket := map[string]bool{}, defaultTimeBucket
	for _, option := range given {
		if seen[option.Name] {
			return o, invalid("parameter %q specified more than once", option.Name)
		}
		seen[option.Name] = true
		var err error
		switch option.Name {
		case "timekey":
			timeKey, err = parseTimeKey(columns, option)
		case "time_bucket":
			timeBucket = option.Value
		case "clustering_key":
			var key []Column
			key, err = parseColumns(columns, option)
			for _, c := range key {
				o.ClusteringKey = append(o.ClusteringKey, c.ID)
			}
		case "segment_size":
			o.SegmentBytes, err = ParseSegmentSize(option.Value)
		case "segment_rows":
			if o.SegmentRows, err = strconv.ParseInt(strings.TrimSpace(option.Value), 10, 64); err != nil || o.SegmentRows < leastSegmentRows || o.SegmentRows > mostSegmentRows {
				err = invalid("segment_rows must be an integer from %d to %d: %q", leastSegmentRows, mostSegmentRows, option.Value)
			}
		case "retention":
			o.Retention, err = parseRetention(option.Value)
		case SpaceOption: // It names an object, so it becomes the relation's SpaceID.
		default:
			err = invalid("unrecognized parameter %q", option.Name).
				WithHint("A table's parameters are timekey, time_bucket, clustering_key, retention, segment_size, segment_rows and storagespace.")
		}
		if err != nil {
			return o, err
		}
	}
	if o.TimeKey = timeKey.ID; o.TimeKey != 0 {
		return o, o.setBucket(timeKey.Type.Kind, timeBucket)
	}
	for _, name := range []string{"time_bucket", "retention"} {
		if seen[name] {
			return o, invalid("%s needs a timekey", name)
		}
	}
	return o, nil
}

// SetOptions gives a revised table some options, and takes others back to their defaults.
func (r *Relation) SetOptions(set []Option, reset []string) error {
	old := r.Options
	changed := slices.Clone(reset)
	for _, option := range set {
		changed = append(changed, option.Name)
	}
	kept := slices.DeleteFunc(slices.Clone(old.Given), func(o Option) bool { return slices.Contains(changed, o.Name) })
	o, err := ParseOptions(r.Columns, append(kept, set...))
	if err != nil {
		return err
	}
	if !slices.Contains(changed, "segment_size") {
		o.SegmentBytes = old.SegmentBytes // It may have come from the storage space.
	}
	o.Layout = old.Layout
	if o.TimeKey != old.TimeKey || o.BucketMonths != old.BucketMonths || o.BucketWidth != old.BucketWidth ||
		!slices.Equal(o.ClusteringKey, old.ClusteringKey) || o.MaxSegmentRows() < old.MaxSegmentRows() || o.MaxSegmentBytes() < old.MaxSegmentBytes() {
		o.Layout++
	}
	r.Options = o
	return nil
}

// RenameColumn renames a column of a revised relation, also in the options that list it.
func (r *Relation) RenameColumn(ordinal int, name string) {
	r.Columns[ordinal].Name = name
	r.Options.Given = slices.Clone(r.Options.Given)
	keys := map[string][]uint32{"timekey": {r.Options.TimeKey}, "clustering_key": r.Options.ClusteringKey}
	for i, option := range r.Options.Given {
		var names []string
		for _, id := range keys[option.Name] {
			names = append(names, QuoteName(r.Columns[r.Ordinal(id)].Name))
		}
		if names != nil {
			r.Options.Given[i].Value = strings.Join(names, ", ")
		}
	}
}

var plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)

// QuoteName spells a name so that a list of names reads it back exactly.
func QuoteName(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// listedName matches the first name of a list, and what ends it.
var listedName = regexp.MustCompile(`^\s*(?:"((?:[^"]|"")+)"|([^",]*?))\s*(,|$)`)

// parseColumns reads a list of column names. As in SQL, one in double quotes is exact and any
// other is folded to lower case, unless it only matches as it is written.
func parseColumns(columns []Column, option Option) (list []Column, err error) {
	for rest, more := option.Value, true; more; {
		match := listedName.FindStringSubmatch(rest)
		if match == nil || match[1]+match[2] == "" {
			return nil, invalid("%s must list column names, separated by commas: %q", option.Name, option.Value)
		}
		rest, more = rest[len(match[0]):], match[3] == ","
		name := strings.ReplaceAll(match[1], `""`, `"`) + match[2]
		i := slices.IndexFunc(columns, func(c Column) bool { return match[2] != "" && c.Name == strings.ToLower(name) })
		if i < 0 {
			i = slices.IndexFunc(columns, func(c Column) bool { return c.Name == name })
		}
		switch {
		case i < 0:
			return nil, sqlerr.New(sqlerr.UndefinedColumn, "column %q named in %s does not exist", name, option.Name)
		case slices.Contains(list, columns[i]):
			return nil, sqlerr.New(sqlerr.DuplicateColumn, "column %q appears twice in %s", name, option.Name)
		}
		list = append(list, columns[i])
	}
	return list, nil
}

func parseTimeKey(columns []Column, option Option) (Column, error) {
	list, err := parseColumns(columns, option)
	if err != nil {
		return Column{}, err
	}
	if len(list) > 1 {
		return Column{}, invalid("timekey must name one column: %q", option.Value)
	}
	key := list[0]
	if kind := key.Type.Kind; kind != types.KindDate && kind != types.KindTimestamp && kind != types.KindTimestampTZ {
		return Column{}, invalid("timekey column %q has type %s, and must be a date or a timestamp", key.Name, key.Type)
	}
	return key, nil
}

func (o *Options) setBucket(kind types.Kind, text string) error {
	value, err := codec.Parse(types.Interval, text, types.DefaultEnv())
	if err != nil {
		return invalid("invalid value for time_bucket: %q", text).WithHint("Give an interval, such as '1 hour', '1 day' or '1 month'.")
	}
	const maxDays = maxBucketYears * 366
	span := datetime.IntervalOf(value.Wide())
	micros := int64(span.Days)*microsPerDay + span.Micros
	switch {
	case span.Months > maxBucketYears*12 || span.Days > maxDays || span.Micros > maxDays*microsPerDay:
		return invalid("time_bucket must be at most %d years: %q", maxBucketYears, text)
	case span.Months < 0 || span.Days < 0 || span.Micros < 0 || span == datetime.Interval{}:
		return invalid("time_bucket must be positive: %q", text)
	case span.Months > 0 && micros > 0:
		return invalid("time_bucket cannot mix months with days or time: %q", text)
	case kind == types.KindDate && micros%microsPerDay != 0:
		return invalid("time_bucket must be whole days for a timekey of type date: %q", text)
	}
	o.BucketMonths, o.BucketWidth = int(span.Months), micros/(microsPerDay/unitsPerDay(kind))
	return nil
}

// decimalUnit matches kB, MB and their kin, which stand for powers of two, as in PostgreSQL.
var decimalUnit = regexp.MustCompile(`(?i)([kmgt])b?\s*$`)

// ParseSize reads a number of bytes, which may have a unit.
func ParseSize(text string) (uint64, error) {
	return humanize.ParseBytes(decimalUnit.ReplaceAllString(strings.TrimSpace(text), "${1}iB"))
}

// ParseSegmentSize reads a segment_size.
func ParseSegmentSize(text string) (int64, error) {
	size, err := ParseSize(text)
	switch {
	case err != nil:
		return 0, invalid("invalid value for segment_size: %q", text).WithHint("Give a size, such as '256MB' or '4GB'.")
	case size < codingBlockBytes || size > maxSegmentBytes:
		return 0, invalid("segment_size must be between 64kB and 1TB, and a multiple of the 64 KiB coding block: %q", text)
	case size%codingBlockBytes != 0:
		return 0, invalid("segment_size must be a multiple of the 64 KiB coding block: %q", text)
	}
	return int64(size), nil
}

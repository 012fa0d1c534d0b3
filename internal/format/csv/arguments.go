package csv

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// noQuote turns quoting off. It is no character of any valid input.
const noQuote = 0

// looseRules are for files as people save them. Any line end will do, blank records and empty
// fields past the last column are ignored, a quote acts only at the start of a field, and ""
// is NULL as an empty field is.
type looseRules struct {
	skipLines int64
	// spaced says that the spaces at the start of a field belong to the delimiter.
	spaced    bool
	spellings []spelling
}

// arguments are those of read_csv.
type arguments struct {
	named map[string]string
	opts  Options
	conventions
	sampleBytes int64
}

func (a *arguments) has(name string) bool {
	_, found := a.named[name]
	return found
}

func parseArguments(named map[string]string) (*arguments, error) {
	a := &arguments{named: named, opts: Defaults(CSV), sampleBytes: sampleBytes}
	a.opts.loose = new(looseRules)
	for _, name := range slices.Sorted(maps.Keys(named)) {
		if err := a.set(name, named[name]); err != nil {
			return nil, err
		}
	}
	if !a.has("escape") || a.opts.Quote == noQuote {
		a.opts.Escape = a.opts.Quote
	}
	if o := a.opts; isLineEnd(o.Delimiter) || isLineEnd(o.Quote) || isLineEnd(o.Escape) || o.Delimiter == o.Quote {
		return nil, invalid("read_csv: delimiter and quote must differ, and neither can end a line")
	}
	return a, nil
}

func (a *arguments) set(name, value string) error {
	valid, want := len(value) == 1, "a single one-byte character"
	switch name {
	case "delimiter":
		if value == `\t` {
			value, valid = "\t", true
		}
		a.opts.Delimiter = firstByte(value)
	case "quote":
		a.opts.Quote, valid = firstByte(value), len(value) <= 1
	case "escape":
		a.opts.Escape = firstByte(value)
	case "null":
		a.opts.Null, valid = value, true
	case "header":
		header, err := codec.Parse(types.Bool, value, types.DefaultEnv())
		if valid, want = err == nil, "true or false"; header.Word != 0 {
			a.opts.Header = HasHeader
		}
	case "skip":
		lines, err := strconv.ParseInt(value, 10, 64)
		a.opts.loose.skipLines, valid, want = lines, err == nil && lines >= 0, "a count of lines"
	case "decimal":
		a.styles, a.styleStated = [2]bool{value == ".", value == ","}, true
		valid, want = value == "." || value == ",", "'.' or ','"
	case "date_format":
		a.dates = dateRule{order: orderOf(value), stated: true}
		valid, want = a.dates.order != unknownOrder, "'DMY', 'MDY', 'YMD' or a pattern such as 'DD/MM/YYYY'"
	case "sample":
		a.sampleBytes, valid, want = 1<<62, value == "all", "'all'"
	default:
		return sqlerr.New(sqlerr.UndefinedFunction, "read_csv has no argument %q", name).
			WithHint("Its arguments are columns, date_format, decimal, delimiter, escape, header, null, quote, sample and skip.")
	}
	if !valid {
		return invalid("read_csv: %s must be %s, not %q", name, want, value)
	}
	return nil
}

func firstByte(s string) byte { return cmp.Or(s, "\x00")[0] }

// orderOf reads the order of day, month and year from a pattern in any of the usual notations.
func orderOf(pattern string) dateOrder {
	pattern = strings.ToLower(pattern)
	if strings.Contains(pattern, "mmdd") || strings.Contains(pattern, "ddmm") || strings.Contains(pattern, "%m%d") || strings.Contains(pattern, "%d%m") {
		return unknownOrder // Dates without separators are not read.
	}
	day, month, year := strings.IndexByte(pattern, 'd'), strings.IndexAny(pattern, "mb"), strings.IndexByte(pattern, 'y')
	switch {
	case min(day, month, year) < 0:
	case day < month && month < year:
		return dayFirst
	case month < day && day < year:
		return monthFirst
	case year < month && month < day:
		return yearFirst
	}
	return unknownOrder
}

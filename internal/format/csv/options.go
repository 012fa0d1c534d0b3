package csv

import (
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/format"
	"github.com/basalt/basalt/internal/sqlerr"
)

// Column is one field of every record.
type Column = format.Column

// Format is the value of COPY's FORMAT option.
type Format uint8

// The formats. Package pgbinary reads and writes Binary.
const (
	Text Format = iota
	CSV
	Binary
)

// Header says what the first record is.
type Header uint8

// With MatchHeader, the first record must name the columns in order.
const (
	NoHeader Header = iota
	HasHeader
	MatchHeader
)

// Options describe a file. They come from Defaults, CopyOptions or Sniff.
type Options struct {
	Format                   Format
	Delimiter, Quote, Escape byte
	Null                     string
	Header                   Header
	// The ordinals of the columns that COPY's options of these names list.
	ForceQuote, ForceNull, ForceNotNull []int

	// loose is set by Sniff, and replaces COPY's strict rules.
	loose *looseRules
}

// Defaults are COPY's options where only the format is given.
func Defaults(f Format) Options {
	if f == CSV {
		return Options{Format: f, Delimiter: ',', Quote: '"', Escape: '"'}
	}
	return Options{Format: f, Delimiter: '\t', Null: `\N`}
}

// CopyOption is one option of a COPY statement, as it was written.
type CopyOption struct {
	// Name is in lower case.
	Name string
	// Value is a string, word, number or boolean as text: "true" if there was none, and "*" for a star.
	Value string
	// Columns is a list of names in parentheses.
	Columns []string
}

// CopyOptions checks the options of a COPY of the named columns by PostgreSQL's rules.
// The statement is COPY FROM if from is set, and otherwise COPY TO.
func CopyOptions(written []CopyOption, columns []string, from bool) (Options, error) {
	f := Text
	for i, option := range written {
		if slices.ContainsFunc(written[:i], func(o CopyOption) bool { return o.Name == option.Name }) {
			return Options{}, sqlerr.New(sqlerr.SyntaxError, "conflicting or redundant options")
		}
		if option.Name == "format" {
			var known bool
			if f, known = map[string]Format{"text": Text, "csv": CSV, "binary": Binary}[option.Value]; !known {
				return Options{}, invalid("COPY format %q not recognized", option.Value)
			}
		}
	}
	o := Defaults(f)
	o.Escape = 0
	for _, option := range written {
		if err := o.set(option, columns, from); err != nil {
			return Options{}, err
		}
	}
	if o.Escape == 0 {
		o.Escape = o.Quote
	}
	return o, o.check()
}

func (o *Options) set(option CopyOption, columns []string, from bool) (err error) {
	name := strings.ToUpper(option.Name)
	switch option.Name {
	case "delimiter", "null":
		if o.Format == Binary {
			return sqlerr.New(sqlerr.SyntaxError, "cannot specify %s in BINARY mode", name)
		}
	case "quote", "escape", "force_quote", "force_null", "force_not_null":
		if o.Format != CSV {
			return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s requires CSV mode", name)
		}
		if strings.HasPrefix(name, "FORCE") && from == (name == "FORCE_QUOTE") {
			if from {
				return sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s cannot be used with COPY FROM", name)
			}
			return invalid("COPY %s cannot be used with COPY TO", name)
		}
	}
	switch option.Name {
	case "format":
	case "delimiter":
		o.Delimiter, err = oneByte(option)
	case "quote":
		o.Quote, err = oneByte(option)
	case "escape":
		o.Escape, err = oneByte(option)
	case "null":
		o.Null = option.Value
	case "header":
		err = o.setHeader(option.Value, from)
	case "force_quote":
		o.ForceQuote, err = ordinals(option, columns)
	case "force_null":
		o.ForceNull, err = ordinals(option, columns)
	case "force_not_null":
		o.ForceNotNull, err = ordinals(option, columns)
	case "encoding":
		if v := strings.ToLower(option.Value); v != "utf8" && v != "utf-8" && v != "unicode" {
			err = sqlerr.Unsupported("COPY encoding %q", option.Value).WithHint("Convert the data to UTF-8.")
		}
	case "freeze", "default", "on_error", "reject_limit", "log_verbosity":
		err = sqlerr.Unsupported("COPY option %s", name)
	default:
		err = sqlerr.New(sqlerr.SyntaxError, "option %q not recognized", option.Name)
	}
	return err
}

func (o *Options) setHeader(value string, from bool) error {
	switch strings.ToLower(value) {
	case "false", "off", "0":
		return nil
	case "true", "on", "1":
		o.Header = HasHeader
	case "match":
		if !from {
			return sqlerr.New(sqlerr.FeatureNotSupported, "cannot use %q with HEADER in COPY TO", value)
		}
		o.Header = MatchHeader
	default:
		return sqlerr.New(sqlerr.SyntaxError, `header requires a Boolean value or "match"`)
	}
	if o.Format == Binary {
		return sqlerr.New(sqlerr.FeatureNotSupported, "cannot specify HEADER in BINARY mode")
	}
	return nil
}

// check refuses combinations that could not be read back.
func (o *Options) check() error {
	switch {
	case isLineEnd(o.Delimiter):
		return invalid("COPY delimiter cannot be newline or carriage return")
	case isLineEnd(o.Quote) || isLineEnd(o.Escape):
		return invalid("COPY quote and escape cannot be newline or carriage return")
	case strings.ContainsAny(o.Null, "\r\n"):
		return invalid("COPY null representation cannot use newline or carriage return")
	case o.Format == Text && strings.IndexByte(`\.abcdefghijklmnopqrstuvwxyz0123456789`, o.Delimiter) >= 0:
		return invalid(`COPY delimiter cannot be "%c"`, o.Delimiter)
	case o.Format == CSV && o.Delimiter == o.Quote:
		return invalid("COPY delimiter and quote must be different")
	case strings.IndexByte(o.Null, o.Delimiter) >= 0:
		return invalid("COPY delimiter character must not appear in the NULL specification")
	case o.Format == CSV && strings.IndexByte(o.Null, o.Quote) >= 0:
		return invalid("CSV quote character must not appear in the NULL specification")
	}
	return nil
}

func oneByte(option CopyOption) (byte, error) {
	if len(option.Value) != 1 {
		return 0, sqlerr.New(sqlerr.FeatureNotSupported, "COPY %s must be a single one-byte character", option.Name)
	}
	return option.Value[0], nil
}

func ordinals(option CopyOption, columns []string) ([]int, error) {
	var found []int
	if option.Columns == nil {
		if option.Value != "*" {
			return nil, invalid("argument to option %q must be a list of column names", option.Name)
		}
		for i := range columns {
			found = append(found, i)
		}
	}
	for _, name := range option.Columns {
		i := slices.Index(columns, name)
		if i < 0 {
			return nil, sqlerr.New(sqlerr.InvalidColumnReference, "%s column %q not referenced by COPY", strings.ToUpper(option.Name), name)
		}
		found = append(found, i)
	}
	return found, nil
}

func invalid(message string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidParameterValue, message, args...)
}

func isLineEnd(b byte) bool { return b == '\n' || b == '\r' }

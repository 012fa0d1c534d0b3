// Package answer holds query results as text and decides whether one engine's
// result is a correct answer, given the reference engine's.
package answer

import (
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Kind says how the values of a column are compared. Only the reference's
// kinds matter: the other engines' values are read as those kinds.
type Kind int

const (
	Text   Kind = iota // Byte for byte.
	Number             // Integers and decimals: exactly, whatever the trailing zeros.
	Float              // Floats, averages and quotients: within a tolerance.
	Time               // Dates and timestamps: as instants.
	Bool
)

// Column describes one column of a Table.
type Column struct {
	Name string
	Kind Kind
}

// Value is one cell, spelled as its engine spells it.
type Value struct {
	Text string
	Null bool
}

// Row is one row of a Table.
type Row []Value

// Table is the result of a query.
type Table struct {
	Columns []Column
	Rows    []Row
}

func (r Row) String() string {
	cells := make([]string, len(r))
	for i, v := range r {
		cells[i] = strconv.Quote(v.Text)
		if v.Null {
			cells[i] = "NULL"
		}
	}
	return "(" + strings.Join(cells, ", ") + ")"
}

// relativeTolerance allows for the order in which an engine adds up tens of
// millions of doubles.
const relativeTolerance = 1e-9

// Leniency widens the tolerance on Float columns for one engine.
type Leniency struct {
	// ShortQuotients accepts an error below one unit of the last decimal
	// place printed, for an engine that cuts a decimal quotient off at the
	// scale of the dividend.
	ShortQuotients bool
}

func (l Leniency) equal(kind Kind, want, got Value) bool {
	if want.Null || got.Null {
		return want.Null == got.Null
	}
	if kind != Float {
		return canonical(kind, want.Text) == canonical(kind, got.Text)
	}
	w, wantErr := strconv.ParseFloat(want.Text, 64)
	g, gotErr := strconv.ParseFloat(got.Text, 64)
	if wantErr != nil || gotErr != nil {
		return false
	}
	if math.IsNaN(w) || math.IsInf(w, 0) {
		return w == g || math.IsNaN(w) && math.IsNaN(g)
	}
	tolerance := relativeTolerance * math.Abs(w)
	if _, fraction, ok := strings.Cut(got.Text, "."); ok && l.ShortQuotients {
		tolerance = max(tolerance, math.Pow10(-len(fraction)))
	}
	return math.Abs(w-g) <= tolerance
}

var plainDecimal = regexp.MustCompile(`^-?\d+\.\d+$`)

// canonical gives every spelling of one exact value the same text.
func canonical(kind Kind, text string) string {
	switch kind {
	case Number:
		if plainDecimal.MatchString(text) {
			return strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
	case Time:
		for _, layout := range []string{time.DateTime, time.DateOnly, time.DateTime + "-07"} {
			if t, err := time.Parse(layout, text); err == nil {
				return t.UTC().Format(time.RFC3339Nano)
			}
		}
	case Bool:
		if b, err := strconv.ParseBool(text); err == nil {
			return strconv.FormatBool(b)
		}
	}
	return text
}

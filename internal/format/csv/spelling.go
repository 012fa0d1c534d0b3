package csv

import (
	"bytes"
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// spelling is how one column of a sniffed file writes its values.
type spelling struct {
	typ   types.Type
	style int
	dates dateRule
	// rewrite says that some values are not in the form that codec parses.
	rewrite bool
	// sample is set if only part of the file was seen, so the rest must be held to it.
	sample *profile
}

// conventions are what a whole file says, or the user, about spellings that one column leaves open.
type conventions struct {
	delimiter   byte
	styles      [2]bool
	styleStated bool
	dates       dateRule
}

// learn notes the conventions that some column can only be read by.
func (c *conventions) learn(profiles []profile) {
	shows := func(one, other traits) bool {
		return slices.ContainsFunc(profiles, func(p profile) bool { return p.has(other) && !p.has(one) })
	}
	if day, month := shows(notDayFirst, notMonthFirst), shows(notMonthFirst, notDayFirst); day != month {
		if c.dates.order = monthFirst; day {
			c.dates.order = dayFirst
		}
	}
	if slices.ContainsFunc(profiles, profile.spacesThousands) {
		for i := range profiles {
			profiles[i].traits |= spacedThousands
		}
	}
	if c.styleStated {
		return
	}
	for _, p := range profiles {
		// Dots between thousands alone prove nothing: 192.168.100.200 has them.
		c.styles[decimalPoint] = c.styles[decimalPoint] || p.isNumber(decimalPoint) && !p.isNumber(decimalComma)
		c.styles[decimalComma] = c.styles[decimalComma] ||
			p.isNumber(decimalComma) && !p.isNumber(decimalPoint) && p.numbers[decimalComma]&fractional != 0
	}
	if c.delimiter == ',' && c.styles[decimalPoint] {
		c.styles[decimalComma] = false // "1,2" is then a list.
	}
}

// settle chooses a column's spelling, and its type unless that is given.
func (c *conventions) settle(column Column, p profile) (spelling, error) {
	s := spelling{typ: column.Type, dates: c.dates}
	point, comma := p.isNumber(decimalPoint), p.isNumber(decimalComma)
	twoMeanings := point && comma && p.numbers[decimalPoint] != p.numbers[decimalComma]
	if c.styles[decimalComma] && (!c.styles[decimalPoint] && (c.styleStated || comma) || !point) {
		s.style = decimalComma
	}
	if s.typ == types.Unknown {
		s.typ = p.typeIn(s.style)
	}
	switch {
	case s.typ.IsString():
		return s, nil
	case isNumeric(s.typ):
		hasComma := p.numbers[decimalPoint]&respelt != 0
		if twoMeanings && c.styles[decimalPoint] == c.styles[decimalComma] && (hasComma || c.delimiter == ';') {
			return s, invalid("numbers in column %q are ambiguous: a mark before three digits, as in 1,234 or 1.234, could be decimal or separate thousands", column.Name).
				WithHint("Pass decimal => '.' or decimal => ',' to read_csv.")
		}
		s.rewrite = p.numbers[s.style]&respelt != 0
	case p.has(notDate):
		s.rewrite = !p.has(notTime) && p.has(hasRespeltMoment)
		if isDated(s.typ) {
			s.rewrite = true // The type was given, and most values may still be dates.
		}
	default:
		if s.rewrite = p.has(hasRespeltMoment); p.has(notDayFirst) {
			s.dates.order = monthFirst
		} else if p.has(notMonthFirst) {
			s.dates.order = dayFirst
		} else if p.has(hasOrderedDate) && s.dates.order == unknownOrder {
			return s, invalid("dates in column %q are ambiguous: each could have the day or the month first", column.Name).
				WithHint("Pass date_format => 'DMY' or date_format => 'MDY' to read_csv.")
		}
	}
	s.rewrite = s.rewrite || p.has(hasPadding)
	return s, nil
}

func isNumeric(t types.Type) bool { return t.Kind >= types.KindInt2 && t.Kind <= types.KindNumeric }

func isDated(t types.Type) bool {
	return t.Kind == types.KindDate || t.Kind == types.KindTimestamp || t.Kind == types.KindTimestampTZ
}

// verify finds the first value that the sample did not foresee, which parsing might damage.
func (s *spelling) verify(fields *vector.Vector) (badRow int, err error) {
	if s.sample == nil {
		return 0, nil
	}
	seen := *s.sample
	for row := range fields.Len {
		if fields.IsNull(row) {
			continue
		}
		before := seen
		if seen.add(fields.Bytes(row), s.dates); seen == before {
			continue
		}
		c := conventions{styleStated: true, dates: s.dates}
		c.styles[s.style] = true
		if now, err := c.settle(Column{}, seen); err != nil || now.typ != s.typ || now.dates != s.dates || now.rewrite && !s.rewrite {
			return row, sqlerr.New(sqlerr.InvalidTextRepresentation, "value %.100q is unlike the %s values at the start of the file", fields.Bytes(row), s.typ).
				WithHint("Pass sample => 'all' to read_csv, which then infers types from the whole file.")
		}
	}
	return 0, nil
}

// respell returns the fields in the form that codec parses, using out if they differ.
// A value that it cannot read is left for codec to accept or refuse.
func (s *spelling) respell(fields, out *vector.Vector) *vector.Vector {
	if !s.rewrite {
		return fields
	}
	out.Reset(types.Text, fields.Len)
	out.AddNulls(fields.Nulls)
	var plain []byte
	for row := range fields.Len {
		b := bytes.TrimSpace(fields.Bytes(row))
		var m moment
		switch {
		case len(b) == 0 || fields.IsNull(row):
			out.SetNull(row)
			continue
		case isNumeric(s.typ):
			var found numberTraits
			if plain, found = readNumber(plain[:0], b, s.style); found&notNumber == 0 {
				b = plain
			}
		case isDated(s.typ) && m.readDate(b, s.dates), s.typ.Kind == types.KindTime && m.readClock(b):
			plain = m.appendISO(plain[:0])
			b = plain
		}
		out.SetBytes(row, b)
	}
	return out
}

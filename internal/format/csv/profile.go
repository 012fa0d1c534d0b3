package csv

import (
	"bytes"

	"github.com/basalt/basalt/internal/types"
)

// profile is what a column's values have shown. Each value can only add traits, so the profiles
// of a file's parts merge in any order.
type profile struct {
	traits
	numbers [2]numberTraits // for each decimal style
}

type traits uint16

const (
	hasValue traits = 1 << iota
	hasDigit
	// hasPadding is a value that is empty or has white space around it.
	hasPadding
	notBool
	hasTrueLetter
	hasFalseLetter
	notUUID
	notTime
	notDayFirst
	notMonthFirst
	// hasOrderedDate is a date that reads differently day first and month first.
	hasOrderedDate
	hasClock
	hasZone
	lacksZone
	hasRespeltMoment
	// spacedThousands says that the file has numbers such as 1 234,5, so that 1 234 is one too.
	spacedThousands

	notDate = notDayFirst | notMonthFirst
)

func (p profile) has(t traits) bool { return p.traits&t == t }

func (p profile) isNumber(style int) bool {
	n := p.numbers[style]
	return p.has(hasDigit) && n&notNumber == 0 && (n&spaced == 0 || n&fractional != 0 || p.has(spacedThousands))
}

func (p profile) spacesThousands() bool {
	return p.isNumber(decimalPoint) && p.numbers[decimalPoint]&spaced != 0 || p.isNumber(decimalComma) && p.numbers[decimalComma]&spaced != 0
}

// onlyText reports whether no further value can change the column's type.
func (p profile) onlyText() bool {
	return p.has(notBool|notUUID|notTime|notDate) && p.numbers[0]&p.numbers[1]&notNumber != 0
}

func (p *profile) merge(other profile) {
	p.traits |= other.traits
	p.numbers[0] |= other.numbers[0]
	p.numbers[1] |= other.numbers[1]
}

// add notes a value that is not NULL. It tries only the types that are still possible.
func (p *profile) add(value []byte, rule dateRule) {
	b := bytes.TrimSpace(value)
	if len(b) < len(value) || len(b) == 0 {
		if p.traits |= hasPadding; len(b) == 0 {
			return
		}
	}
	p.traits |= hasValue
	if !p.has(hasDigit) && bytes.ContainsAny(b, "0123456789") {
		p.traits |= hasDigit
	}
	if !p.has(notBool) {
		p.traits |= boolTraits(b)
	}
	if !p.has(notUUID) && !isUUID(b) {
		p.traits |= notUUID
	}
	if !p.has(notTime) {
		var m moment
		if !m.readClock(b) || len(m.zone) > 0 {
			p.traits |= notTime
		} else if m.respelt {
			p.traits |= hasRespeltMoment
		}
	}
	if !p.has(notDate) {
		p.addDate(b, rule)
	}
	if digits, rest := cutDigits(b); len(rest) == 0 && len(digits) <= floatDigits && b[0] != '0' {
		return // the same in either style, and no news
	}
	var scratch [32]byte
	for style, known := range p.numbers {
		if known&notNumber == 0 {
			_, found := readNumber(scratch[:0], b, style)
			p.numbers[style] |= found
		}
	}
}

func (p *profile) addDate(b []byte, rule dateRule) {
	var m, other moment
	if !rule.stated {
		rule.order = dayFirst
	}
	switch ok := m.readDate(b, rule); {
	case m.ordered && !rule.stated:
		if !ok {
			p.traits |= notDayFirst
		}
		if !other.readDate(b, dateRule{order: monthFirst}) {
			p.traits |= notMonthFirst
		} else if m = other; m.day != m.month {
			p.traits |= hasOrderedDate
		}
	case !ok:
		p.traits |= notDate
	}
	if len(m.minutes) > 0 {
		p.traits |= hasClock
	}
	if len(m.zone) > 0 {
		p.traits |= hasZone
	} else {
		p.traits |= lacksZone
	}
	if m.respelt {
		p.traits |= hasRespeltMoment
	}
}

func boolTraits(b []byte) traits {
	switch {
	case string(b) == "t":
		return hasTrueLetter
	case string(b) == "f":
		return hasFalseLetter
	case bytes.EqualFold(b, []byte("true")), bytes.EqualFold(b, []byte("false")):
		return 0
	}
	return notBool
}

func isUUID(b []byte) bool {
	const shape = "00000000-0000-0000-0000-000000000000"
	if len(b) != len(shape) {
		return false
	}
	for i, c := range b {
		if isHex := isDigit(c) || c|0x20-'a' < 6; shape[i] == '-' && c != '-' || shape[i] != '-' && !isHex {
			return false
		}
	}
	return true
}

// typeIn is the type that holds every value unharmed, with numbers read in the given style.
func (p profile) typeIn(style int) types.Type {
	n := p.numbers[style]
	switch {
	case !p.has(hasValue):
		return types.Text
	case !p.has(notBool) && p.has(hasTrueLetter) == p.has(hasFalseLetter): // A column of only f is no boolean.
		return types.Bool
	case p.isNumber(style) && n&(fractional|pastBigint) == 0:
		return types.Int8
	case p.isNumber(style) && n&pastFloat == 0:
		return types.Float8
	case p.isNumber(style):
		return types.Numeric
	case !p.has(notUUID):
		return types.UUID
	case !p.has(notTime):
		return types.Time
	case p.has(notDate) || p.has(hasZone|lacksZone):
		return types.Text
	case p.has(hasZone):
		return types.TimestampTZ
	case p.has(hasClock):
		return types.Timestamp
	}
	return types.Date
}

// isTyped reports whether the values are more than text in some style.
func (p profile) isTyped() bool {
	return p.typeIn(decimalPoint) != types.Text || p.isNumber(decimalComma)
}

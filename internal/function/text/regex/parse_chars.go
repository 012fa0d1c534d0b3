package regex

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// namedClasses are those of the C locale.
var namedClasses = map[string]charSet{
	"alnum":  {{'0', '9'}, {'A', 'Z'}, {'a', 'z'}},
	"alpha":  {{'A', 'Z'}, {'a', 'z'}},
	"ascii":  {{0, 0x7f}},
	"blank":  {{'\t', '\t'}, {' ', ' '}},
	"cntrl":  {{0, 0x1f}, {0x7f, 0x9f}},
	"digit":  {{'0', '9'}},
	"graph":  {{'!', '~'}},
	"lower":  {{'a', 'z'}},
	"print":  {{' ', '~'}},
	"punct":  {{'!', '/'}, {':', '@'}, {'[', '`'}, {'{', '~'}},
	"space":  {{'\t', '\r'}, {' ', ' '}},
	"upper":  {{'A', 'Z'}},
	"word":   wordChars,
	"xdigit": {{'0', '9'}, {'A', 'F'}, {'a', 'f'}},
}

// What may follow a backslash, besides numbers.
var (
	escapedChars   = map[rune]rune{'a': '\a', 'b': '\b', 'B': '\\', 'e': 0x1b, 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t', 'v': '\v'}
	escapedClasses = map[rune]charSet{
		'd': namedClasses["digit"], 'D': namedClasses["digit"].complement(),
		's': namedClasses["space"], 'S': namedClasses["space"].complement(),
		'w': wordChars, 'W': wordChars.complement(),
	}
	escapedPlaces = map[rune]places{'A': textStart, 'Z': textEnd, 'm': wordStart, 'M': wordEnd, 'y': wordStart | wordEnd, 'Y': ^(wordStart | wordEnd)}
)

func (p *parser) char(c rune) *node { return p.chars(charSet{{c, c}}, false) }

func (p *parser) chars(set charSet, negated bool) *node {
	if p.IgnoreCase {
		set = set.withBothCases()
	}
	if !negated {
		return setNode(set.tidy())
	}
	if p.DotStopsAtNewline {
		set = append(set, charRange{'\n', '\n'})
	}
	return setNode(set.tidy().complement())
}

// parseEscape reads what follows a backslash outside brackets.
func (p *parser) parseEscape() *node {
	ahead := *p
	if holds, ok := escapedPlaces[ahead.take(badEscape)]; ok {
		*p = ahead
		return assertion(holds)
	}
	if number := p.seesReference(); number > 0 {
		failIf(number > p.groups, badReference)
		refuseIf(true, "a back reference")
	}
	c, class := p.parseEscapedChars()
	if class != nil {
		return setNode(class)
	}
	return p.char(c)
}

// seesReference returns the group that the digits after a backslash name, or zero if they are octal.
func (p *parser) seesReference() int {
	length := len(p.rest) - len(strings.TrimLeft(p.rest, digits))
	number, err := strconv.Atoi(p.rest[:length])
	if err != nil || p.rest[0] == '0' || length > 1 && number > p.groups {
		return 0
	}
	return number
}

// parseEscapedChars reads the character, or else the class, that follows a backslash.
func (p *parser) parseEscapedChars() (rune, charSet) {
	const hexDigits = digits + "abcdefABCDEF"
	if p.seesAny(digits) {
		failIf(p.seesReference() > 0, badEscape)
		most := 3
		if p.rest[0] > '3' {
			most = 2 // An octal escape is one byte.
		}
		return p.parseCode(digits[:8], 8, 1, most), nil
	}
	c := p.take(badEscape)
	switch {
	case !isLetter(c):
		return c, nil
	case c == 'c':
		return p.take(badEscape) & 0x1f, nil
	case c == 'u':
		return p.parseCode(hexDigits, 16, 4, 4), nil
	case c == 'U':
		return p.parseCode(hexDigits, 16, 8, 8), nil
	case c == 'x':
		return p.parseCode(hexDigits, 16, 1, 255), nil
	}
	failIf(escapedChars[c] == 0 && escapedClasses[c] == nil, badEscape)
	return escapedChars[c], escapedClasses[c]
}

func (p *parser) parseCode(allowed string, base, least, most int) rune {
	length := min(len(p.rest)-len(strings.TrimLeft(p.rest, allowed)), most)
	code, err := strconv.ParseInt(p.rest[:length], base, 32)
	failIf(err != nil || length < least || code > lastChar, badEscape)
	p.rest = p.rest[length:]
	return rune(code)
}

func (p *parser) parseBrackets() *node {
	var set charSet
	negated := p.eat("^")
	seesRange := func() bool { return p.seesAny("-") && !strings.HasPrefix(p.rest, "-]") }
	for start := true; start || !p.eat("]"); start = false {
		failIf(!start && p.rest == "-", badBrackets)
		failIf(!start && seesRange(), badRange)
		first, class := p.parseMember()
		if class != nil {
			set = append(set, class...)
			continue
		}
		last := first
		if seesRange() && p.eat("-") {
			last, class = p.parseMember()
			failIf(class != nil || last < first, badRange)
		}
		set = append(set, charRange{first, last})
	}
	failIf(len(set) > maxSize, tooComplex)
	return p.chars(set, negated)
}

// parseMember reads a character, or else a class, in brackets.
func (p *parser) parseMember() (rune, charSet) {
	for _, mark := range []string{":", ".", "="} {
		if !p.eat("[" + mark) {
			continue
		}
		name, rest, closed := strings.Cut(p.rest, mark+"]")
		failIf(!closed, badBrackets)
		if p.rest = rest; mark == ":" {
			failIf(namedClasses[name] == nil, badClass)
			return 0, namedClasses[name]
		}
		refuseIf(utf8.RuneCountInString(name) != 1, "a named collating element")
		c, _ := utf8.DecodeRuneInString(name)
		if mark == "=" {
			return 0, charSet{{c, c}}
		}
		return c, nil
	}
	if p.eat(`\`) {
		return p.parseEscapedChars()
	}
	return p.take(badBrackets), nil
}

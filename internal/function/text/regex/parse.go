package regex

import (
	"strings"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// maxRounds is PostgreSQL's limit on a bound.
	maxRounds = 255
	// These keep the stack and the automata small. They allow a choice of ten thousand words.
	maxDepth, maxSize, maxCost = 200, 200_000, 2_000_000
)

// PostgreSQL's words for what is wrong with a pattern.
const (
	badParentheses = "parentheses () not balanced"
	badBrackets    = "brackets [] not balanced"
	badBraces      = "braces {} not balanced"
	badCount       = "invalid repetition count(s)"
	badOperand     = "quantifier operand invalid"
	badEscape      = `invalid escape \ sequence`
	badRange       = "invalid character range"
	badClass       = "invalid character class"
	badOption      = "invalid embedded option"
	badReference   = "invalid backreference number"
	tooComplex     = "regular expression is too complex"
)

const spaces = " \t\n\v\f\r"

// parser reads a pattern. Its methods panic with the error that parse returns.
type parser struct {
	Options
	rest                 string
	groups, depth, atoms int
}

func failIf(wrong bool, problem string) {
	if wrong {
		panic(sqlerr.New(sqlerr.InvalidRegularExpression, "invalid regular expression: %s", problem))
	}
}

func refuseIf(present bool, feature string) {
	if present {
		panic(sqlerr.Unsupported("%s in a regular expression", feature))
	}
}

func (p *parser) eat(prefix string) (found bool) {
	p.rest, found = strings.CutPrefix(p.rest, prefix)
	return found
}

// take reads a character, which must be there.
func (p *parser) take(ifMissing string) rune {
	failIf(p.rest == "", ifMissing)
	c, size := utf8.DecodeRuneInString(p.rest)
	p.rest = p.rest[size:]
	return c
}

func (p *parser) seesAny(chars string) bool {
	return p.rest != "" && strings.IndexByte(chars, p.rest[0]) >= 0
}

func isLetter(c rune) bool { return 'a' <= c|0x20 && c|0x20 <= 'z' }

func (p *parser) skipBlanks() {
	for p.Expanded {
		if p.rest = strings.TrimLeft(p.rest, spaces); !p.eat("#") {
			return
		}
		_, p.rest, _ = strings.Cut(p.rest, "\n")
	}
}

func (p *parser) skipComments() {
	for p.skipBlanks(); p.eat("(?#"); p.skipBlanks() {
		_, p.rest, _ = strings.Cut(p.rest, ")")
	}
}

func (p *parser) parse() (root *node, err error) {
	defer sqlerr.Recover(&err)
	if p.Flavour != 'q' {
		p.parseOptions()
	}
	refuseIf(p.Flavour == 'b' || p.Flavour == 'e', "basic or extended POSIX syntax")
	if p.Flavour == 'q' {
		failIf(len(p.rest) > maxSize, tooComplex)
		var chars []*node
		for _, c := range p.rest {
			chars = append(chars, p.char(c))
		}
		return sequence(chars...), nil
	}
	root = p.parseChoice()
	failIf(p.rest != "", badParentheses)
	return root, nil
}

func (p *parser) parseOptions() {
	if p.eat("***=") {
		p.Flavour = 'q'
		return
	}
	if p.eat("***:") {
		p.Flavour = 0
	}
	if p.Flavour == 0 && len(p.rest) > 2 && isLetter(rune(p.rest[2])) && p.eat("(?") {
		for !p.eat(")") {
			failIf(!p.Set(p.take(badOption)), badOption)
		}
	}
}

func checked(n *node) *node {
	failIf(n.size > maxSize || n.cost > maxCost, tooComplex)
	return n
}

func (p *parser) parseChoice() *node {
	var branches []*node
	for more := true; more; more = p.eat("|") {
		var items []*node
		for p.skipComments(); p.rest != "" && !p.seesAny("|)"); p.skipComments() {
			items = append(items, p.parseItem())
		}
		branches = append(branches, branch(items))
		p.atoms++
		failIf(p.atoms > maxSize, tooComplex)
	}
	if len(branches) == 1 {
		return checked(branches[0])
	}
	return checked(parent(opChoice, longer, branches...))
}

func (p *parser) parseItem() *node {
	p.atoms++
	failIf(p.atoms > maxSize, tooComplex)
	failIf(p.seesQuantifier(), badOperand)
	parenthesised := p.seesAny("(")
	atom := p.parseAtom()
	if p.skipComments(); !p.seesQuantifier() {
		return atom
	}
	failIf(atom.op == opAssertion && !parenthesised, badOperand)
	least, most, prefers := 0, unbounded, longer
	switch p.take(badOperand) {
	case '+':
		least = 1
	case '?':
		most = 1
	case '{':
		least, most, prefers = p.parseBounds()
	}
	if p.eat("?") && prefers == longer {
		prefers = shorter
	}
	if most == 0 {
		return sequence()
	}
	return checked(repetition(atom, least, most, prefers))
}

const digits = "0123456789"

func (p *parser) seesQuantifier() bool {
	ahead := *p
	if !ahead.eat("{") {
		return p.seesAny("*+?")
	}
	ahead.skipBlanks()
	return ahead.seesAny(digits)
}

func (p *parser) parseBounds() (least, most int, prefers preference) {
	count := func() (n int) {
		for p.skipBlanks(); p.seesAny(digits); p.skipBlanks() {
			n = n*10 + int(p.take(badBraces)-'0')
			failIf(n > maxRounds, badCount)
		}
		return n
	}
	least = count()
	if most = least; p.eat(",") {
		most, prefers = unbounded, longer
		if p.skipBlanks(); p.seesAny(digits) {
			most = count()
		}
	}
	failIf(p.take(badBraces) != '}' || most != unbounded && most < least, badCount)
	return least, most, prefers
}

func (p *parser) parseAtom() *node {
	anchor := func(ofText, ofLine places) *node {
		if p.AnchorsAtNewline {
			return assertion(ofLine)
		}
		return assertion(ofText)
	}
	switch {
	case p.eat("("):
		return p.parseGroup()
	case p.eat("^"):
		return anchor(textStart, lineStart)
	case p.eat("$"):
		return anchor(textEnd, lineEnd)
	case p.eat("."):
		return p.chars(nil, true)
	case p.eat("[[:<:]]"):
		return assertion(wordStart)
	case p.eat("[[:>:]]"):
		return assertion(wordEnd)
	case p.eat("["):
		return p.parseBrackets()
	case p.eat(`\`):
		return p.parseEscape()
	}
	return p.char(p.take(badOperand))
}

func (p *parser) parseGroup() *node {
	refuseIf(p.eat("?=") || p.eat("?!") || p.eat("?<=") || p.eat("?<!"), "lookahead or lookbehind")
	number := 0
	if !p.eat("?:") {
		p.groups++
		number = p.groups
	}
	p.depth++
	failIf(p.depth > maxDepth, tooComplex)
	n := p.parseChoice()
	p.depth--
	failIf(!p.eat(")"), badParentheses)
	if number > 0 {
		n = parent(opGroup, indifferent, n)
		n.group, n.captures = number, true
	}
	return n
}

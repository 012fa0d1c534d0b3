// Package regex matches PostgreSQL's advanced regular expressions, under the C collation.
//
// Package regexp cannot stand in: where several matches are possible it prefers the one that
// backtracking would find first, while PostgreSQL makes the whole match as long, or as short, as
// it can be, and then each part of it from left to right. So does this package. A lazily built
// automaton finds the match, and smaller ones split it among the groups. Nothing backtracks, which
// is why back references and lookaround are refused.
package regex

import (
	"unicode/utf8"

	"github.com/basalt/basalt/internal/vector"
)

// Options are the flags of a pattern.
type Options struct {
	IgnoreCase bool
	// DotStopsAtNewline applies to . and [^...], and AnchorsAtNewline to ^ and $.
	DotStopsAtNewline, AnchorsAtNewline bool
	// Expanded ignores white space and # comments.
	Expanded bool
	// Flavour is 0 for an advanced expression, or else the flag b, e or q.
	Flavour rune
}

// Set applies a flag, and reports whether it is one.
func (o *Options) Set(flag rune) bool {
	switch flag {
	case 'b', 'e', 'q':
		o.Flavour = flag
	case 'c', 'i':
		o.IgnoreCase = flag == 'i'
	case 'm', 'n', 'p', 's', 'w':
		o.DotStopsAtNewline, o.AnchorsAtNewline = flag != 's' && flag != 'w', flag != 's' && flag != 'p'
	case 't', 'x':
		o.Expanded = flag == 'x'
	default:
		return false
	}
	return true
}

// Range is some bytes of a string. A group that took no part in a match is at -1.
type Range struct{ From, To int }

// Regexp is a compiled pattern. It learns as it runs, so it serves one goroutine.
type Regexp struct {
	// Groups is the number of capturing parentheses.
	Groups int
	// Literal is contained in every match.
	Literal []byte
	// Anchored is set if a match can only be at the start of the text.
	Anchored bool

	root     *node
	alphabet alphabet
	// anyEnd finds where the first match ends, and everyStart where each starts.
	anyEnd, everyStart *automaton

	text []byte
	// next is where the search of text goes on.
	next int
	// starts has the offsets at which a match starts, or is empty until they are needed.
	starts, scratch vector.Mask
	groups          []Range
}

// Compile parses a pattern.
func Compile(pattern string, options Options) (*Regexp, error) {
	p := parser{rest: pattern, Options: options}
	root, err := p.parse()
	if err != nil {
		return nil, err
	}
	re := &Regexp{Groups: p.groups, Literal: root.literal(), root: root, Anchored: root.anchored(), groups: make([]Range, p.groups+1)}
	re.alphabet.init(root)
	anything := repetition(setNode(everything), 0, unbounded, longer)
	re.everyStart = &automaton{alphabet: &re.alphabet, node: sequence(root, anything), backward: true}
	if re.anyEnd = re.forward(root); !re.Anchored {
		re.anyEnd = re.forward(sequence(anything, root))
	}
	return re, nil
}

// Matches reports whether some part of text matches.
func (re *Regexp) Matches(text []byte) bool {
	return re.anyEnd.findEnd(text, 0, len(text), shorter, nil) >= 0
}

// Search makes Next look at text from an offset on. Anchors still see all of it.
func (re *Regexp) Search(text []byte, from int) {
	re.text, re.next, re.starts = text, from, re.starts[:0]
}

// Next returns the next match that does not overlap the last.
func (re *Regexp) Next() (match Range, found bool) {
	text := re.text
	if re.next > len(text) || re.Anchored && re.next > 0 {
		return match, false
	}
	if !re.Anchored {
		if len(re.starts) == 0 {
			re.starts = re.everyStart.findStarts(re.starts, text, 0, len(text))
		}
		if match.From = firstFrom(re.starts, re.next); match.From < 0 {
			return match, false
		}
	}
	match.To = re.forward(re.root).findEnd(text, match.From, len(text), re.root.prefers, nil)
	if re.next = match.To; match.To == match.From {
		_, size := utf8.DecodeRune(text[match.To:])
		re.next += max(size, 1)
	}
	return match, match.To >= 0
}

// Split returns a match that Next found and then its groups, in a slice that the next call reuses.
func (re *Regexp) Split(match Range) []Range {
	for i := range re.groups {
		re.groups[i] = Range{-1, -1}
	}
	re.groups[0] = match
	re.split(re.root, match.From, match.To)
	return re.groups
}

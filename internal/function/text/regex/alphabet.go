package regex

import (
	"cmp"
	"maps"
	"slices"
	"unicode/utf8"
)

// charSet is a set of characters. Once tidy, its ranges are in order and apart.
type (
	charSet   []charRange
	charRange struct{ first, last rune }
)

// lastChar is the greatest that an escape may spell.
const lastChar = 1<<31 - 2

var (
	everything = charSet{{0, lastChar}}
	wordChars  = charSet{{'0', '9'}, {'A', 'Z'}, {'_', '_'}, {'a', 'z'}}
)

func (s charSet) tidy() charSet {
	slices.SortFunc(s, func(a, b charRange) int { return cmp.Compare(a.first, b.first) })
	merged := s[:0]
	for _, r := range s {
		if n := len(merged); n > 0 && r.first <= merged[n-1].last+1 {
			merged[n-1].last = max(merged[n-1].last, r.last)
		} else {
			merged = append(merged, r)
		}
	}
	return merged
}

func (s charSet) has(c rune) bool {
	i, _ := slices.BinarySearchFunc(s, c, func(r charRange, c rune) int { return cmp.Compare(r.last, c) })
	return i < len(s) && s[i].first <= c
}

func (s charSet) complement() (rest charSet) {
	var next rune
	for _, r := range s {
		if r.first > next {
			rest = append(rest, charRange{next, r.first - 1})
		}
		next = r.last + 1
	}
	if next <= lastChar {
		rest = append(rest, charRange{next, lastChar})
	}
	return rest
}

func (s charSet) withBothCases() charSet {
	for _, r := range s {
		for _, a := range [...]rune{'A', 'a'} {
			const caseBit = 'a' - 'A'
			if first, last := max(r.first, a), min(r.last, a+25); first <= last {
				s = append(s, charRange{first ^ caseBit, last ^ caseBit})
			}
		}
	}
	return s
}

// neighbour is what an assertion can know of the character on one side of it.
type neighbour uint8

const (
	edge neighbour = iota
	newline
	word
	other
	neighbours
)

// places is a set of the pairs of neighbours that an offset can have.
type places uint16

func placesWhere(holds func(before, after neighbour) bool) (p places) {
	for i := range neighbours * neighbours {
		if holds(i/neighbours, i%neighbours) {
			p |= 1 << i
		}
	}
	return p
}

func (p places) has(before, after neighbour) bool { return p>>(before*neighbours+after)&1 != 0 }

var (
	textStart = placesWhere(func(before, _ neighbour) bool { return before == edge })
	textEnd   = placesWhere(func(_, after neighbour) bool { return after == edge })
	lineStart = placesWhere(func(before, _ neighbour) bool { return before <= newline })
	lineEnd   = placesWhere(func(_, after neighbour) bool { return after <= newline })
	wordStart = placesWhere(func(before, after neighbour) bool { return before != word && after == word })
	wordEnd   = placesWhere(func(before, after neighbour) bool { return before == word && after != word })
)

// alphabet cuts the characters into classes: ranges within which a pattern tells none apart.
type alphabet struct {
	// firsts has the first character of each class, and kinds what kind of neighbour it is.
	firsts []rune
	kinds  []neighbour
	ascii  [utf8.RuneSelf]uint8
}

func (a *alphabet) init(root *node) {
	cuts := map[rune]bool{0: true}
	cut := func(s charSet) {
		for _, r := range s {
			cuts[r.first], cuts[r.last+1] = true, true
		}
	}
	var lines, words bool
	var visit func(n *node)
	visit = func(n *node) {
		cut(n.set)
		switch n.holds {
		case 0, textStart, textEnd:
		case lineStart, lineEnd:
			lines = true
			cut(charSet{{'\n', '\n'}})
		default:
			words = true
			cut(wordChars)
		}
		for _, sub := range n.subs {
			visit(sub)
		}
	}
	visit(root)
	delete(cuts, lastChar+1)
	a.firsts = slices.Sorted(maps.Keys(cuts))
	for _, c := range a.firsts {
		kind := other
		if lines && c == '\n' {
			kind = newline
		} else if words && wordChars.has(c) {
			kind = word
		}
		a.kinds = append(a.kinds, kind)
	}
	for c := range a.ascii {
		a.ascii[c] = uint8(a.classOf(rune(c)))
	}
}

func (a *alphabet) classOf(c rune) int {
	i, found := slices.BinarySearch(a.firsts, c)
	if !found {
		i--
	}
	return i
}

// neighbourAt classifies the character that a byte of text, which may be out of range, is part of.
func (a *alphabet) neighbourAt(text []byte, at int) neighbour {
	switch {
	case uint(at) >= uint(len(text)):
		return edge
	case text[at] >= utf8.RuneSelf:
		return other
	}
	return a.kinds[a.ascii[text[at]]]
}

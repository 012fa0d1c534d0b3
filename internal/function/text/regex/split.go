package regex

import (
	"math/bits"

	"github.com/basalt/basalt/internal/vector"
)

func (re *Regexp) forward(n *node) *automaton {
	if n.forward == nil {
		n.forward = &automaton{alphabet: &re.alphabet, node: n}
	}
	return n.forward
}

// fits reports whether n matches exactly text[from:to].
func (re *Regexp) fits(n *node, from, to int) bool {
	return re.forward(n).findEnd(re.text, from, to, longer, nil) == to
}

// startsOf returns each distance from from at which n matches up to to. The next call overwrites it.
func (re *Regexp) startsOf(n *node, from, to int) vector.Mask {
	if n.backward == nil {
		n.backward = &automaton{alphabet: &re.alphabet, node: n, backward: true}
	}
	re.scratch = n.backward.findStarts(re.scratch, re.text, from, to)
	return re.scratch
}

// split sets the groups within n, which matches text[from:to].
func (re *Regexp) split(n *node, from, to int) {
	for n != nil && n.captures {
		switch n.op {
		case opGroup:
			re.groups[n.group] = Range{from, to}
			n = n.subs[0]
		case opChoice:
			choices := n.subs
			for len(choices) > 1 && !re.fits(choices[0], from, to) {
				choices = choices[1:]
			}
			n = choices[0]
		case opSequence:
			middle := re.divide(n.subs[0], n.subs[1], from, to)
			re.split(n.subs[0], from, middle)
			n, from = n.subs[1], middle
		default:
			n, from = re.lastRound(n, from, to)
		}
	}
}

// divide returns where first ends, if it has its preference and second follows up to to.
func (re *Regexp) divide(first, second *node, from, to int) int {
	// The end that first likes best nearly always suits second too.
	middle := re.forward(first).findEnd(re.text, from, to, first.prefers, nil)
	if re.fits(second, middle, to) {
		return middle
	}
	starts := re.startsOf(second, from, to)
	return re.forward(first).findEnd(re.text, from, to, first.prefers, func(end int) bool { return starts.Has(end - from) })
}

// lastRound returns what a repetition repeats and where it last starts, or nil if it never does.
func (re *Regexp) lastRound(n *node, from, to int) (body *node, start int) {
	body = n.subs[0]
	switch {
	case n.least > 0:
		return body, re.divide(n.fewer(), body, from, to)
	case from == to && (body.prefers == shorter || !re.fits(body, from, to)):
		return nil, from
	case from == to || n.most == 1:
		return body, from
	}
	var starts vector.Mask
	for start = from; ; {
		if starts == nil || n.most != unbounded {
			n = n.fewer()
			starts = re.startsOf(n, from, to)
		}
		end := re.forward(body).findEnd(re.text, start, to, body.prefers, func(end int) bool { return end > start && starts.Has(end-from) })
		if end == to {
			return body, start
		}
		start = end
	}
}

// firstFrom returns the first set row of m that is at least from, or -1.
func firstFrom(m vector.Mask, from int) int {
	for ; from>>6 < len(m); from = from | 63 + 1 {
		if word := m[from>>6] >> (from & 63); word != 0 {
			return from + bits.TrailingZeros64(word)
		}
	}
	return -1
}

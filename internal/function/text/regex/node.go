package regex

import (
	"slices"
	"unicode/utf8"
)

type op uint8

const (
	opSet op = iota
	opAssertion
	opSequence
	opChoice
	opRepetition
	opGroup
)

// preference is how much a node takes when it has the choice. One that has none takes all it can.
type preference uint8

const (
	indifferent preference = iota
	longer
	shorter
)

const unbounded = -1

// node is a part of a pattern. A sequence that captures has two parts.
type node struct {
	op   op
	subs []*node
	// set is the characters of opSet, and holds the places of opAssertion.
	set   charSet
	holds places
	// least and most bound a repetition, and group numbers a group.
	least, most, group int

	prefers preference
	// mixed is set if both preferences occur within the node, and captures if a group does.
	mixed, captures bool
	// size estimates the instructions of the node, and cost those of every automaton that
	// splitting it among its groups may need.
	size, cost int

	forward, backward *automaton
	oneFewer          *node
}

func setNode(set charSet) *node    { return &node{op: opSet, set: set, size: 1} }
func assertion(holds places) *node { return &node{op: opAssertion, holds: holds, size: 1} }

// parent makes a node whose preference, unless it is given one, is the first among its parts.
func parent(op op, prefers preference, subs ...*node) *node {
	n := &node{op: op, subs: subs, prefers: prefers, size: 1}
	for _, sub := range subs {
		n.mixed = n.mixed || sub.mixed || clash(n.prefers, sub.prefers)
		if n.prefers == indifferent {
			n.prefers = sub.prefers
		}
		n.captures = n.captures || sub.captures
		n.size += sub.size
		n.cost += sub.cost
	}
	if n.captures {
		n.cost += n.size
	}
	return n
}

func clash(a, b preference) bool { return a|b == longer|shorter }

func sequence(subs ...*node) *node { return parent(opSequence, indifferent, subs...) }

func repetition(body *node, least, most int, prefers preference) *node {
	n := parent(opRepetition, prefers, body)
	n.least, n.most = least, most
	if n.size *= max(least, most, 1); n.captures {
		n.cost += n.size * max(most, 1)
	}
	return n
}

// fewer is a repetition less one round.
func (n *node) fewer() *node {
	if n.oneFewer == nil {
		n.oneFewer = repetition(n.subs[0], max(n.least-1, 0), max(n.most-1, unbounded), n.prefers)
	}
	return n.oneFewer
}

// branch joins items into parts that are each given their preference as a whole. As in PostgreSQL,
// an item is a part of its own only if it captures or disagrees with those before it.
func branch(items []*node) *node {
	var parts []*node
	start, prefers := 0, indifferent
	endRun := func(end int) {
		if end > start {
			parts = append(parts, sequence(items[start:end]...))
		}
		start, prefers = end+1, indifferent
	}
	for i, item := range items {
		if item.captures || item.mixed || clash(prefers, item.prefers) {
			endRun(i)
			parts = append(parts, item)
		} else {
			prefers |= item.prefers
		}
	}
	endRun(len(items))
	if len(parts) == 0 {
		return sequence()
	}
	whole := parts[len(parts)-1]
	for _, part := range slices.Backward(parts[:len(parts)-1]) {
		whole = sequence(part, whole)
	}
	return whole
}

// anchored reports whether n is sure to match only at the start of the text.
func (n *node) anchored() bool {
	switch n.op {
	case opAssertion:
		return n.holds == textStart
	case opChoice:
		return !slices.ContainsFunc(n.subs, func(sub *node) bool { return !sub.anchored() })
	case opSequence, opGroup:
		return len(n.subs) > 0 && n.subs[0].anchored()
	}
	return false
}

// literal returns the longest text that it can show to be in every match.
func (n *node) literal() (longest []byte) {
	var run []byte
	var visit func(n *node)
	visit = func(n *node) {
		switch {
		case n.op == opSequence || n.op == opGroup || n.op == opAssertion:
			for _, sub := range n.subs {
				visit(sub)
			}
		case n.op == opSet && len(n.set) == 1 && n.set[0].first == n.set[0].last:
			if run = utf8.AppendRune(run, n.set[0].first); len(run) > len(longest) {
				longest = run
			}
		case n.op == opRepetition && n.least > 0:
			visit(n.subs[0])
			run = nil
		default:
			run = nil
		}
	}
	visit(n)
	return longest
}

package regex

import "slices"

// instruction is a state of a nondeterministic automaton. It reads a character or checks an
// assertion, as its leaf says, or else forks.
type instruction struct {
	leaf       *node
	next, fork int32
}

// program is a node as Thompson's construction lays it out. Instruction 0 accepts.
type program struct {
	instructions []instruction
	backward     bool
	// visited has the number of the last closure to reach each instruction.
	visited  []uint64
	closures uint64
	stack    []int32
}

func (p *program) add(i instruction) int32 {
	p.instructions, p.visited = append(p.instructions, i), append(p.visited, 0)
	return int32(len(p.instructions) - 1)
}

// emit returns the entry to instructions that match n and go on to next.
func (p *program) emit(n *node, next int32) int32 {
	switch n.op {
	case opSet, opAssertion:
		return p.add(instruction{leaf: n, next: next})
	case opChoice:
		entry := p.emit(n.subs[0], next)
		for _, sub := range n.subs[1:] {
			entry = p.add(instruction{next: entry, fork: p.emit(sub, next)})
		}
		return entry
	case opRepetition:
		return p.emitRepetition(n, next)
	}
	lastFirst := slices.Backward(n.subs)
	if p.backward {
		lastFirst = slices.All(n.subs)
	}
	for _, sub := range lastFirst {
		next = p.emit(sub, next)
	}
	return next
}

func (p *program) emitRepetition(n *node, next int32) int32 {
	body, entry, required := n.subs[0], next, n.least
	if n.most == unbounded {
		loop := p.add(instruction{next: next})
		entry = p.emit(body, loop)
		if p.instructions[loop].fork = entry; required == 0 {
			return loop
		}
		required--
	}
	for range n.most - n.least {
		entry = p.add(instruction{next: next, fork: p.emit(body, entry)})
	}
	for range required {
		entry = p.emit(body, entry)
	}
	return entry
}

// close follows threads up to where each must read a character, between the neighbours that were
// read last and will be read next. It appends where those that can read c then are to moved.
func (p *program) close(moved, threads []int32, last, next neighbour, c rune) (_ []int32, accepts bool) {
	if p.backward {
		last, next = next, last
	}
	p.closures++
	stack := append(p.stack[:0], threads...)
	for len(stack) > 0 {
		at := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; p.visited[at] == p.closures {
			continue
		}
		p.visited[at] = p.closures
		switch i := p.instructions[at]; {
		case at == 0:
			accepts = true
		case i.leaf == nil:
			stack = append(stack, i.next, i.fork)
		case i.leaf.holds.has(last, next):
			stack = append(stack, i.next)
		case i.leaf.set.has(c):
			moved = append(moved, i.next)
		}
	}
	p.stack = stack
	return moved, accepts
}

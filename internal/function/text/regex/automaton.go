package regex

import (
	"bytes"
	"slices"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// maxCachedWords bounds the states that an automaton remembers. Past it, it starts afresh.
const maxCachedWords = 1 << 17

// A state is an offset in the table, at which lie its flags, its number, and the state that follows
// on each class of characters, or zero if that is not yet known.
const (
	flagsAt = iota
	numberAt
	classesAt
)

// The flags. The lowest say, for each kind of next character, whether the state accepts.
const (
	acceptsAlways = 1<<neighbours - 1
	// dead has no threads.
	dead = 1 << neighbours
	// idle is left by no character, and waiting only by the byte at exitShift.
	idle, waiting = dead << 1, dead << 2
	exitShift     = 8
)

// automaton is the deterministic automaton of a node, built as the text calls for its states.
type automaton struct {
	alphabet *alphabet
	node     *node
	backward bool

	program program
	entry   int32
	table   []int32
	// starts has the first state after each kind of neighbour.
	starts [neighbours]int32
	// members has the threads of each state and then the neighbour that it read last.
	members     [][]int32
	states      map[string]int32
	cachedWords int
	scratch     []int32
}

func (a *automaton) start(last neighbour) int32 {
	if state := a.starts[last]; state != 0 {
		return state
	}
	return a.addStart(last)
}

func (a *automaton) addStart(last neighbour) int32 {
	if a.table == nil {
		a.program.backward = a.backward
		a.entry = a.program.emit(a.node, a.program.add(instruction{}))
		a.forget()
	}
	a.starts[last] = a.intern([]int32{a.entry, int32(last)})
	return a.starts[last]
}

func (a *automaton) forget() {
	a.table, a.members, a.states = append(a.table[:0], 0), nil, map[string]int32{}
	a.starts, a.cachedWords = [neighbours]int32{}, 0
}

func (a *automaton) intern(members []int32) int32 {
	key := memory.View[byte](members)
	if state, ok := a.states[string(key)]; ok {
		return state
	}
	threads, last := members[:len(members)-1], neighbour(members[len(members)-1])
	var flags int32
	if len(threads) == 0 {
		flags = dead
	}
	for next := range neighbours {
		if _, accepts := a.program.close(nil, threads, last, next, -1); accepts {
			flags |= 1 << next
		}
	}
	state := int32(len(a.table))
	a.table = append(append(a.table, flags, int32(len(a.members))), make([]int32, len(a.alphabet.firsts))...)
	a.members, a.states[string(key)] = append(a.members, slices.Clone(members)), state
	a.cachedWords += 2*len(members) + len(a.alphabet.firsts)
	return state
}

// move returns, in scratch space, the members of the state that follows on a class.
func (a *automaton) move(members []int32, class int) []int32 {
	next := a.alphabet.kinds[class]
	moved, _ := a.program.close(a.scratch[:0], members[:len(members)-1], neighbour(members[len(members)-1]), next, a.alphabet.firsts[class])
	slices.Sort(moved)
	a.scratch = append(slices.Compact(moved), int32(next))
	return a.scratch
}

// step returns the state that follows on a character. It may move the table.
func (a *automaton) step(state int32, c rune) int32 {
	class := a.alphabet.classOf(c)
	slot := int(state) + classesAt + class
	if a.table[slot] != 0 {
		return a.table[slot]
	}
	members := a.members[a.table[state+numberAt]]
	moved := a.move(members, class)
	if a.cachedWords > maxCachedWords {
		a.forget()
		return a.intern(moved)
	}
	next := a.intern(moved)
	if a.table[slot] = next; next == state && !a.backward {
		a.table[state+flagsAt] |= a.shortcut(members, a.table[state+flagsAt]&acceptsAlways)
	}
	return next
}

// shortcut returns the flags of a state that text can be skipped in, such as that of .* or [^/]+.
func (a *automaton) shortcut(members []int32, accepts int32) int32 {
	const maxClasses = 64 // bounds the cost of asking
	firsts := a.alphabet.firsts
	if len(firsts) > maxClasses || accepts != 0 && accepts != 1<<edge && accepts != acceptsAlways {
		return 0
	}
	flags := int32(idle)
	for class, c := range firsts {
		if slices.Equal(a.move(members, class), members) {
			continue
		}
		if flags != idle || c >= utf8.RuneSelf || class+1 == len(firsts) || firsts[class+1] != c+1 {
			return 0
		}
		flags = waiting | c<<exitShift
	}
	return flags
}

// stays reports whether a byte is known to leave a state as it is. A loop over such bytes does not
// wait for each look-up in turn.
func (a *alphabet) stays(table []int32, state int32, b byte) bool {
	return b < utf8.RuneSelf && table[int(state)+classesAt+int(a.ascii[b])] == state
}

// findEnd returns the preferred end of a match that starts at from and ends by to, or -1.
// If allowed is not nil, it picks among the ends.
func (a *automaton) findEnd(text []byte, from, to int, prefers preference, allowed func(end int) bool) int {
	alphabet, end := a.alphabet, -1
	state := a.start(alphabet.neighbourAt(text, from-1))
	table, part := a.table, text[:to]
	// Most patterns ask nothing of the next character but that it exists.
	accepts := func(flags int32, at int) bool {
		return flags&acceptsAlways == acceptsAlways || flags>>alphabet.neighbourAt(text, at)&1 != 0
	}
	for at := from; ; {
		if flags := table[state]; flags != 0 {
			if flags&dead != 0 {
				return end
			}
			if flags >= idle && allowed == nil && (prefers != shorter || flags&acceptsAlways != acceptsAlways) {
				skipped := -1
				if flags&waiting != 0 {
					skipped = bytes.IndexByte(part[at:], byte(flags>>exitShift))
				}
				if at += skipped; skipped < 0 {
					at = to
				}
			}
			if accepts(flags, at) && (allowed == nil || allowed(at)) {
				if end = at; prefers == shorter {
					return end
				}
			}
		} else {
			for at < len(part) && alphabet.stays(table, state, part[at]) {
				at++
			}
		}
		if at >= len(part) {
			return end
		}
		if b := part[at]; b < utf8.RuneSelf {
			if next := table[int(state)+classesAt+int(alphabet.ascii[b])]; next != 0 {
				state = next
				at++
				continue
			}
		}
		c, size := utf8.DecodeRune(part[at:])
		state = a.step(state, c)
		table, at = a.table, at+size
	}
}

// findStarts reads backwards from to, and returns the distances from from at which a match starts.
// It reuses the memory of starts.
func (a *automaton) findStarts(starts vector.Mask, text []byte, from, to int) vector.Mask {
	starts = starts.None(to - from + 1)
	alphabet := a.alphabet
	state := a.start(alphabet.neighbourAt(text, to))
	table := a.table
	for at := to; ; {
		if flags := table[state]; flags != 0 {
			if flags&dead != 0 {
				return starts
			}
			if flags>>alphabet.neighbourAt(text, at-1)&1 != 0 {
				starts.Set(at - from)
			}
		} else {
			for at > from && alphabet.stays(table, state, text[at-1]) {
				at--
			}
		}
		if at <= from {
			return starts
		}
		if b := text[at-1]; b < utf8.RuneSelf {
			if next := table[int(state)+classesAt+int(alphabet.ascii[b])]; next != 0 {
				state = next
				at--
				continue
			}
		}
		c, size := utf8.DecodeLastRune(text[from:at])
		state = a.step(state, c)
		table, at = a.table, at-size
	}
}

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// asm emits one function for one instruction set. Instructions take their operands in Go's
// order, destination last; the helpers take theirs in reading order and return new registers.
type asm struct {
	*build.Context
	avx512 bool
	labels int
	tables map[string]operand.Mem
}

type (
	gp  = reg.GPVirtual
	op  = operand.Op
	mem = operand.Mem
)

func imm8(n int) op  { return operand.U8(n) }
func imm32(n int) op { return operand.I32(n) }

// at is the memory that a register points at.
func at(pointer gp) mem { return mem{Base: pointer} }

// indexed is element index of an array whose elements take size bytes.
func indexed(base, index gp, size int) mem { return mem{Base: base, Index: index, Scale: uint8(size)} }

// arg loads a parameter of 64 bits.
func (g *asm) arg(name string) gp { return g.Load(g.Param(name), g.GP64()).(gp) }

// base loads the address of a slice parameter's first element.
func (g *asm) base(name string) gp { return g.Load(g.Param(name).Base(), g.GP64()).(gp) }

// length loads the least length of some slice parameters.
func (g *asm) length(name string, others ...string) gp {
	n := g.Load(g.Param(name).Len(), g.GP64()).(gp)
	for _, other := range others {
		g.lower(n, g.length(other))
	}
	return n
}

// result stores a named result.
func (g *asm) result(name string, r reg.Register) { g.Store(r, g.Return(name)) }

// flag stores a boolean result.
func (g *asm) flag(name string, value bool) {
	n := 0
	if value {
		n = 1
	}
	g.result(name, g.number(n).As8())
}

func (g *asm) ret() {
	g.VZEROUPPER()
	g.RET()
}

func (g *asm) number(n int) gp {
	r := g.GP64()
	g.MOVQ(operand.I64(n), r)
	return r
}

// fetch copies 64 bits from memory or a register to a new register.
func (g *asm) fetch(from op) gp {
	r := g.GP64()
	g.MOVQ(from, r)
	return r
}

// fetch32 is fetch for an unsigned value of 32 bits.
func (g *asm) fetch32(from op) gp {
	r := g.GP64()
	g.MOVL(from, r.As32())
	return r
}

func (g *asm) address(m mem) gp {
	r := g.GP64()
	g.LEAQ(m, r)
	return r
}

func (g *asm) popcount(of op) gp {
	r := g.GP64()
	g.POPCNTQ(of, r)
	return r
}

// lower sets r to the lesser of r and limit, as signed integers.
func (g *asm) lower(r, limit gp) {
	g.CMPQ(r, limit)
	g.CMOVQGT(limit, r)
}

// label returns a name that is unique in the function, for mark to place.
func (g *asm) label(name string) operand.LabelRef {
	g.labels++
	return operand.LabelRef(fmt.Sprint(name, g.labels))
}

func (g *asm) mark(l operand.LabelRef) { g.Label(string(l)) }

// unless emits code that is skipped if the conditional jump is taken.
func (g *asm) unless(jump func(op), body func()) {
	skip := g.label("skip")
	jump(skip)
	body()
	g.mark(skip)
}

// either emits taken for when the conditional jump is taken, and otherwise for when it is not.
func (g *asm) either(jump func(op), taken, otherwise func()) {
	end := g.label("end")
	g.unless(jump, func() {
		otherwise()
		g.JMP(end)
	})
	taken()
	g.mark(end)
}

// upTo repeats body while i <= last, adding step to i each time.
func (g *asm) upTo(i, last gp, step int, body func()) {
	g.CMPQ(i, last)
	g.unless(g.JGT, func() {
		loop := g.label("loop")
		g.mark(loop)
		body()
		g.ADDQ(imm32(step), i)
		g.CMPQ(i, last)
		g.JLE(loop)
	})
}

// row is the number index+offset, of which the second part is known while generating.
type row struct {
	index  gp
	offset int
}

func (r row) plus(n int) row { return row{r.index, r.offset + n} }

// column is an array whose elements take size bytes.
type column struct {
	base gp
	size int
}

func (g *asm) column(name string, size int) column { return column{g.base(name), size} }

func (c column) at(r row) mem { return indexed(c.base, r.index, c.size).Offset(r.offset * c.size) }

// unroll is how many copies of its body eachStep's main loop has.
const unroll = 4

// eachStep runs body on as many whole steps of rows as n holds, and returns the rows done. The
// slot, below unroll, tells the copies apart so that each can have its own accumulator.
func (g *asm) eachStep(n gp, step int, body func(r row, slot int)) gp {
	i := g.number(0)
	for _, copies := range []int{unroll, 1} {
		g.upTo(i, g.address(at(n).Offset(-copies*step)), copies*step, func() {
			for slot := range copies {
				body(row{i, slot * step}, slot)
			}
		})
	}
	return i
}

// eachWord runs body on the first row and the bits of each word of keep that is not zero. It
// returns the number of words, in a register that is also right if body jumps out of the loop.
func (g *asm) eachWord(words gp, body func(r row, word gp)) gp {
	keep, i := g.base("keep"), g.number(0)
	g.upTo(i, g.address(at(words).Offset(-1)), 1, func() {
		word := g.fetch(indexed(keep, i, 8))
		g.TESTQ(word, word)
		g.unless(g.JZ, func() {
			first := g.fetch(i)
			g.SHLQ(imm8(6), first)
			body(row{index: first}, word)
		})
	})
	return i
}

// wholeWords is the number of words of keep whose 64 rows are all in the named slices.
func (g *asm) wholeWords(name string, others ...string) gp {
	words := g.length(name, others...)
	g.SHRQ(imm8(6), words)
	g.lower(words, g.length("keep"))
	return words
}

// filter ANDs into each word of keep that is not zero the mask that pass gives for its 64 rows,
// and sets the result "done". The named slices bound the rows. A last, partial word is done by
// stepping back over rows already seen, so with fewer than 64 rows it does nothing.
func (g *asm) filter(columns []string, pass func(r row, word gp) gp) {
	last := g.length("keep")
	g.SHLQ(imm8(6), last)
	for _, name := range columns {
		g.lower(last, g.length(name))
	}
	g.flag("done", false)
	g.SUBQ(imm8(64), last)
	g.unless(g.JLT, func() {
		g.flag("done", true)
		keep, i, overlap, again := g.base("keep"), g.number(0), g.number(0), g.label("again")
		g.mark(again)
		g.upTo(i, last, 64, func() {
			word := g.fetch(at(keep))
			g.TESTQ(word, word)
			g.unless(g.JZ, func() {
				g.SHLXQ(overlap, word, word)
				passed := pass(row{index: i}, word)
				g.SHRXQ(overlap, passed, passed)
				g.ANDQ(passed, at(keep))
			})
			g.ADDQ(imm8(8), keep)
		})
		g.MOVQ(i, overlap)
		g.SUBQ(last, overlap)
		g.MOVQ(last, i)
		g.CMPQ(overlap, imm8(64))
		g.JLT(again)
	})
}

package main

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

func init() {
	theme("strings",
		kernel{name: "foldStrings", signature: "(dst []int64, spans []uint64, data []byte) (done int)", body: foldStrings},
		kernel{name: "copyStrings", signature: "(dst []byte, at int, spans []uint64, data []byte) (end, done int)", body: copyStrings},
		kernel{name: "filterStringsEq", signature: "(keep, aSpans []uint64, aData []byte, bSpans []uint64, bData []byte) (done bool)", body: filterStringsEq},
		kernel{name: "search", signature: "(text, needle []byte) (at int, found bool)", body: search},
		kernel{name: "asciiPrefix", signature: "(text []byte) (done int)", body: asciiPrefix},
		kernel{name: "measureSpans", signature: "(spans []uint64) (size, gaps, done int)", body: measureSpans},
		kernel{name: "flipCase", signature: "(dst, src []byte, first int) (done int)", body: flipCase},
		kernel{name: "matchBytes", signature: "(dst []uint64, data []byte, b int) (words int)", body: matchBytes},
	)
}

const spanLengthBits = 30

// text is the bytes that spans point into.
type text struct {
	*asm
	start gp
	// lastPiece, in AVX2, is the last address from which a whole piece can be read.
	lastPiece gp
	spill     mem
}

// pieceBytes is how much of a string is handled at once.
const pieceBytes = 32

func (g *asm) text(name string) text {
	t := text{asm: g, start: g.base(name)}
	if !g.avx512 {
		t.lastPiece, t.spill = g.address(indexed(t.start, g.length(name), 1).Offset(-pieceBytes)), g.AllocLocal(pieceBytes)
	}
	return t
}

// locate returns the address and length of a span's string.
func (t text) locate(span op) (pointer, length gp) {
	pointer = t.fetch(span)
	length = t.fetch(pointer)
	t.SHRQ(imm8(spanLengthBits), pointer)
	t.ADDQ(t.start, pointer)
	t.ANDQ(imm32(1<<spanLengthBits-1), length)
	return pointer, length
}

// piece loads up to pieceBytes bytes, with zeros after them.
func (t text) piece(pointer, length gp) vec {
	v := t.YMM()
	if t.avx512 {
		t.VMOVDQU8_Z(at(pointer), t.firstLanes(length), v)
		return v
	}
	t.CMPQ(pointer, t.lastPiece)
	t.either(t.JLE, func() { t.VMOVDQU(at(pointer), v) }, func() {
		i := t.fetch(length)
		t.countDown(i, func() {
			b := t.GP8()
			t.MOVB(indexed(pointer, i, 1), b)
			t.MOVB(b, t.spill.Idx(i, 1))
		})
		t.VMOVDQU(t.spill, v)
	})
	return t.and(v, t.greater(8, t.splat(8, length), t.table(8, func(i int) int { return i })))
}

// countDown runs body with i one less each time, down to zero.
func (g *asm) countDown(i gp, body func()) {
	loop, test := g.label("loop"), g.label("test")
	g.JMP(test)
	g.mark(loop)
	body()
	g.mark(test)
	g.DECQ(i)
	g.JGE(loop)
}

// whileLonger runs body, and takes step from length and adds it to the pointers, until length is
// at most step.
func (g *asm) whileLonger(length gp, step int, pointers []gp, body func()) {
	g.CMPQ(length, imm8(step))
	g.unless(g.JLE, func() {
		loop := g.label("loop")
		g.mark(loop)
		body()
		for _, pointer := range pointers {
			g.ADDQ(imm8(step), pointer)
		}
		g.SUBQ(imm8(step), length)
		g.CMPQ(length, imm8(step))
		g.JGT(loop)
	})
}

// eachString runs body on each span, in a loop that is not unrolled, and returns its counter.
func (g *asm) eachString(n gp, body func(r row)) gp {
	i := g.number(0)
	g.DECQ(n)
	g.upTo(i, n, 1, func() { body(row{index: i}) })
	return i
}

func foldStrings(g *asm) {
	dst, spans, data := g.column("dst", 8), g.column("spans", 8), g.text("data")
	firstKey, secondKey := g.GP64(), g.GP64()
	g.MOVQ(operand.U64(mixFactor), firstKey)
	g.MOVQ(operand.U64(combineFactor), secondKey)
	g.result("done", g.eachString(g.length("dst", "spans"), func(r row) {
		pointer, length := data.locate(spans.at(r))
		h := g.fetch(length)
		g.IMULQ(secondKey, h)
		fold := func(second gp) {
			g.XORQ(firstKey, reg.RDX)
			g.XORQ(second, h)
			g.MULXQ(h, h, second)
			g.XORQ(second, h)
			g.ADDQ(secondKey, h)
		}
		g.whileLonger(length, 16, []gp{pointer}, func() {
			g.MOVQ(at(pointer), reg.RDX)
			fold(g.fetch(at(pointer).Offset(8)))
		})
		last, second := data.piece(pointer, length), g.GP64()
		g.VMOVQ(last.AsX(), reg.RDX)
		g.VPEXTRQ(imm8(1), last.AsX(), second)
		fold(second)
		g.MOVQ(h, dst.at(r))
	}))
}

// copyStrings stops at a string for which dst lacks room, counting in AVX2 a piece to spare.
func copyStrings(g *asm) {
	dst, end, room, spans, data := g.base("dst"), g.arg("at"), g.length("dst"), g.column("spans", 8), g.text("data")
	if !g.avx512 {
		g.SUBQ(imm8(pieceBytes), room)
	}
	full := g.label("full")
	done := g.eachString(g.length("spans"), func(r row) {
		from, length := data.locate(spans.at(r))
		g.CMPQ(g.address(indexed(end, length, 1)), room)
		g.JGT(full)
		span, to := g.fetch(end), g.address(indexed(dst, end, 1))
		g.SHLQ(imm8(spanLengthBits), span)
		g.ORQ(length, span)
		g.MOVQ(span, spans.at(r))
		g.ADDQ(length, end)
		g.whileLonger(length, pieceBytes, []gp{from, to}, func() {
			v := g.YMM()
			g.VMOVDQU(at(from), v)
			g.VMOVDQU(v, at(to))
		})
		if g.avx512 {
			v, k := g.YMM(), g.firstLanes(length)
			g.VMOVDQU8_Z(at(from), k, v)
			g.VMOVDQU8(v, k, at(to))
		} else {
			g.VMOVDQU(data.piece(from, length), at(to))
		}
	})
	g.mark(full)
	g.result("end", end)
	g.result("done", done)
}

// filterStringsEq compares lengths a vector at a time, and then the bytes of the rows that remain.
func filterStringsEq(g *asm) {
	a, b, lengthBits := g.text("aData"), g.text("bData"), g.constant(64, 1<<spanLengthBits-1)
	// Too few registers remain to hold the addresses of the spans.
	spanAt := func(name string, r row) mem { return g.column(name, 8).at(r) }
	g.filter([]string{"aSpans", "bSpans"}, func(r row, word gp) gp {
		aSpans, bSpans := spanAt("aSpans", r), spanAt("bSpans", r)
		g.ANDQ(g.maskOf(64, func(first int) cond {
			return g.equal(64, g.and(lengthBits, aSpans.Offset(8*first)), g.and(lengthBits, bSpans.Offset(8*first)))
		}), word)
		passed, loop := g.AllocLocal(8), g.label("loop")
		g.MOVQ(word, passed)
		g.unless(g.JZ, func() {
			g.mark(loop)
			i, differences, x := g.GP64(), g.YMM(), g.YMM()
			g.TZCNTQ(word, i)
			g.ADDQ(r.index, i)
			aAt, _ := a.locate(spanAt("aSpans", row{index: i}))
			bAt, length := b.locate(spanAt("bSpans", row{index: i}))
			g.VPXOR(differences, differences, differences)
			g.whileLonger(length, pieceBytes, []gp{aAt, bAt}, func() {
				g.VMOVDQU(at(aAt), x)
				g.VPXOR(at(bAt), x, x)
				g.VPOR(x, differences, differences)
			})
			g.VPXOR(a.piece(aAt, length), b.piece(bAt, length), x)
			g.VPOR(x, differences, differences)
			failed, none := g.GP64(), g.number(0)
			g.BLSIQ(word, failed)
			g.VPTEST(differences, differences)
			g.CMOVQEQ(none, failed)
			g.XORQ(failed, passed)
			g.BLSRQ(word, word)
			g.JNZ(loop)
		})
		return g.fetch(passed)
	})
}

// search tests the needle's first, middle and last bytes at a vector of places at once, and the
// rest only where those match. If it finds nothing, no match starts before at.
func search(g *asm) {
	text, needle, size, step := g.base("text"), g.base("needle"), g.length("needle"), g.lanes(8)
	middle := g.fetch(size)
	g.SHRQ(imm8(1), middle)
	var probes [3]struct {
		text gp
		want vec
	}
	for i, offset := range []gp{g.number(0), middle, g.address(at(size).Offset(-1))} {
		probes[i].text, probes[i].want = g.address(indexed(text, offset, 1)), g.apply(g.VPBROADCASTB, indexed(needle, offset, 1))
	}
	i, places := g.number(0), g.address(at(g.length("text")).Offset(1))
	g.SUBQ(size, places)
	try := func(equal func(want vec, text mem) cond) {
		matches := equal(probes[0].want, indexed(probes[0].text, i, 1))
		for _, p := range probes[1:] {
			matches = g.both(matches, equal(p.want, indexed(p.text, i, 1)))
		}
		candidates, next, differs := g.bitsOf(8, matches), g.label("next"), g.label("differs")
		g.TESTQ(candidates, candidates)
		g.unless(g.JZ, func() {
			g.mark(next)
			place := g.GP64()
			g.TZCNTQ(candidates, place)
			g.ADDQ(i, place)
			g.skipUnlessEqual(g.address(indexed(probes[0].text, place, 1)), needle, size, differs)
			g.result("at", place)
			g.flag("found", true)
			g.ret()
			g.mark(differs)
			g.BLSRQ(candidates, candidates)
			g.JNZ(next)
		})
	}
	g.upTo(i, g.address(at(places).Offset(-step)), step, func() {
		g.PREFETCHT0(indexed(probes[0].text, i, 1).Offset(prefetchBytes))
		try(func(want vec, text mem) cond { return g.equal(8, want, text) })
	})
	if g.avx512 {
		g.SUBQ(i, places)
		rest := g.firstLanes(places)
		try(func(want vec, text mem) cond { return g.test(g.VPCMPEQB, text, want, rest) })
		g.MOVQ(g.length("text"), i)
	}
	g.result("at", i)
	g.flag("found", false)
}

// skipUnlessEqual jumps to differs unless two strings of the same size, at most 64, are equal.
func (g *asm) skipUnlessEqual(a, b, size gp, differs op) {
	if g.avx512 {
		const notEqual = 4
		within := g.firstLanes(size)
		g.testAny(g.test(g.VPCMPB, imm8(notEqual), at(a), g.apply(fixed(g.VMOVDQU8_Z), at(b), within), within))
		g.JNZ(differs)
		return
	}
	i := g.fetch(size)
	g.countDown(i, func() {
		x := g.GP8()
		g.MOVB(indexed(a, i, 1), x)
		g.CMPB(x, indexed(b, i, 1))
		g.JNE(differs)
	})
}

// asciiPrefix passes over whole vectors of ASCII.
func asciiPrefix(g *asm) {
	text, zero, i, stop := g.base("text"), g.zero(), g.number(0), g.label("stop")
	g.upTo(i, g.address(at(g.length("text")).Offset(-g.lanes(8))), g.lanes(8), func() {
		g.testAny(g.greater(8, zero, indexed(text, i, 1)))
		g.JNZ(stop)
	})
	g.mark(stop)
	g.result("done", i)
}

// measureSpans ORs into gaps the distance from the end of each string to the start of the next.
func measureSpans(g *asm) {
	spans, lengthBits, sizes, gaps := g.column("spans", 8), g.constant(64, 1<<spanLengthBits-1), g.accumulators(g.zero()), g.accumulators(g.zero())
	offset := func(r row) vec { return g.shiftRight(64, g.load(spans.at(r)), spanLengthBits) }
	g.result("done", g.eachStep(g.address(at(g.length("spans")).Offset(-1)), g.lanes(64), func(r row, slot int) {
		length := g.and(lengthBits, spans.at(r))
		g.VPADDQ(length, sizes[slot], sizes[slot])
		g.move(g.or(gaps[slot], g.sub(64, offset(r.plus(1)), g.add(64, offset(r), length))), gaps[slot])
	}))
	g.result("size", g.total(sizes[:]))
	g.result("gaps", g.union(gaps[:]...))
}

// flipCase moves the alphabet to the bottom of the signed bytes, where one comparison finds it.
func flipCase(g *asm) {
	const letters, caseBit = 26, 0x20
	dst, src := g.column("dst", 1), g.column("src", 1)
	shift, past, bit := g.sub(8, g.constant(8, 0x80), g.splat(8, g.arg("first"))), g.constant(8, 0x80+letters), g.constant(8, caseBit)
	g.result("done", g.eachStep(g.length("dst", "src"), g.lanes(8), func(r row, _ int) {
		v := g.load(src.at(r))
		g.move(g.choose(8, g.greater(8, past, g.add(8, v, shift)), g.xor(v, bit), v), dst.at(r))
	}))
}

func matchBytes(g *asm) {
	dst, data, want, words := g.column("dst", 8), g.base("data"), g.splat(8, g.arg("b")), g.length("data")
	g.SHRQ(imm8(6), words)
	g.lower(words, g.length("dst"))
	g.result("words", g.eachRow(words, func(r row) {
		g.PREFETCHT0(at(data).Offset(prefetchBytes))
		g.MOVQ(g.maskOf(8, func(first int) cond { return g.equal(8, want, at(data).Offset(first)) }), dst.at(r))
		g.ADDQ(imm8(64), data)
	}))
}

package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/reg"
)

func init() {
	kernels := []kernel{
		{name: "maskRows", signature: "(dst []uint32, keep []uint64) (written, words int)", body: maskRows},
		{name: "compressBits", signature: "(dst, src, keep []uint64) (done bool)", body: compressBits, forms: onlyAVX2},
		{name: "depositBits", signature: "(keep, passed []uint64) (done bool)", body: depositBits, forms: onlyAVX2},
		{name: "maskToBools", signature: "(dst []int64, keep []uint64) (words int)", body: maskToBools},
		{name: "blend", signature: "(dst, src []int64, keep []uint64) (words int)", body: blend},
		{name: "rank", signature: "(dst []uint32, v []int64, base int64, set []uint64, before []uint32) (done int)", body: rank, forms: onlyAVX2},
		{name: "prefetch", signature: "(base *byte, index []uint32, shift int)", body: prefetch, forms: onlyAVX2},
	}
	for _, lane := range []int{32, 64} {
		kernels = append(kernels, compressColumn(lane), gatherRows(lane), gatherTiny(lane))
	}
	theme("move", kernels...)
}

// compress writes the kept rows' values densely to dst, whose elements take size bytes, and sets
// the results "written" and "words". It compresses into a register, which is far faster than into
// memory on some processors. AVX2 stores whole vectors, so it stops short of dst's end.
func (g *asm) compress(lane, size int, words gp, valuesOf func(r row) func(first int) vec) {
	step := g.lanes(lane)
	g.emitKept(lane, size, words, step, func(out gp, r row, word gp) {
		values := valuesOf(r)
		for first := 0; first < 64; first += step {
			v, kept := values(first), g.takeBits(word, step)
			count := g.popcount(kept)
			if g.avx512 {
				k := g.K()
				g.KMOVQ(kept, k)
				v = g.apply(byLane(lane, fixed(g.VPCOMPRESSB_Z), fixed(g.VPCOMPRESSW_Z), fixed(g.VPCOMPRESSD_Z), fixed(g.VPCOMPRESSQ_Z)), v, k)
				byLane(lane, g.VMOVDQU8, g.VMOVDQU16, g.VMOVDQU32, g.VMOVDQU64)(v, g.firstLanes(count), at(out))
			} else {
				g.move(g.apply(g.VPERMD, v, g.keptLanes(lane, kept)), at(out))
			}
			g.LEAQ(indexed(out, count, lane/8), out)
		}
	})
}

// emitKept runs emit, which advances out, on each word of keep for whose rows dst has room. In
// AVX2 it must have room for slack more.
func (g *asm) emitKept(lane, size int, words gp, slack int, emit func(out gp, r row, word gp)) {
	out, full := g.base("dst"), g.label("full")
	end := g.address(indexed(out, g.length("dst"), size))
	if !g.avx512 {
		g.SUBQ(imm32(slack*lane/8), end)
	}
	done := g.eachWord(words, func(r row, word gp) {
		g.CMPQ(g.address(indexed(out, g.popcount(word), lane/8)), end)
		g.JGT(full)
		emit(out, r, word)
	})
	g.mark(full)
	g.result("words", done)
	g.SUBQ(g.base("dst"), out)
	g.SHRQ(imm8(map[int]int{8: 0, 16: 1, 32: 2, 64: 3}[lane]), out)
	g.result("written", out)
}

// takeBits shifts the low n bits out of word.
func (g *asm) takeBits(word gp, n int) gp {
	if n == 64 {
		return word
	}
	low := g.fetch32(word.As32())
	if n < 32 {
		g.ANDQ(imm32(1<<n-1), low)
	}
	g.SHRQ(imm8(n), word)
	return low
}

// keptLanes is the AVX2 permutation that moves the kept lanes to the front.
func (g *asm) keptLanes(lane int, kept gp) vec {
	return g.widen(8, 32, indexed(g.global(fmt.Sprint("keptLanes", lane)), kept, 8))
}

func compressColumn(lane int) kernel {
	signature := fmt.Sprintf("(dst, src []%s, keep []uint64) (written, words int)", element(lane))
	return kernel{name: fmt.Sprint("compress", lane), signature: signature, body: func(g *asm) {
		src := g.column("src", lane/8)
		g.compress(lane, lane/8, g.wholeWords("src"), func(r row) func(int) vec {
			return func(first int) vec { return g.load(src.at(r.plus(first))) }
		})
	}}
}

func maskRows(g *asm) {
	if g.avx512 {
		maskRowsAVX512(g)
		return
	}
	const few = 4
	eight := g.constant(32, 8)
	g.emitKept(32, 4, g.length("keep"), 8, func(out gp, r row, word gp) {
		count := g.popcount(word)
		g.CMPQ(count, imm8(few))
		g.either(g.JLE, func() {
			for i := range few {
				bit := g.GP64()
				g.TZCNTQ(word, bit)
				g.ADDQ(r.index, bit)
				g.MOVL(bit.As32(), at(out).Offset(4*i))
				g.BLSRQ(word, word)
			}
			g.LEAQ(indexed(out, count, 4), out)
		}, func() {
			first := g.splat(32, r.index)
			for range 8 {
				kept := g.takeBits(word, 8)
				g.move(g.add(32, g.keptLanes(32, kept), first), at(out))
				g.LEAQ(indexed(out, g.popcount(kept), 4), out)
				first = g.add(32, first, eight)
			}
		})
	})
}

// maskRowsAVX512 compresses the bytes 0 to 63 and widens them. It does not skip zero words: in a
// sparse mask that branch is unpredictable, and costs more than the work.
func maskRowsAVX512(g *asm) {
	out, keep, room, n, i := g.base("dst"), g.base("keep"), g.length("dst"), g.number(0), g.number(0)
	numbers, first, sixtyFour, full := g.load(g.table(8, func(i int) int { return i })), g.zero(), g.constant(32, 64), g.label("full")
	g.upTo(i, g.address(at(g.length("keep")).Offset(-1)), 1, func() {
		word, kept := g.fetch(indexed(keep, i, 8)), g.K()
		count := g.popcount(word)
		g.SUBQ(count, room)
		g.JLT(full)
		g.KMOVQ(word, kept)
		rows, written := g.apply(fixed(g.VPCOMPRESSB_Z), numbers, kept), g.firstLanes(count)
		g.VMOVDQU32(g.add(32, g.widen(8, 32, rows.AsX()), first), written, indexed(out, n, 4))
		g.CMPQ(count, imm8(16))
		g.unless(g.JLE, func() {
			for part := 1; part < 4; part++ {
				x := g.XMM()
				g.VEXTRACTI32X4(imm8(part), rows, x)
				g.VMOVDQU32(g.add(32, g.widen(8, 32, x), first), g.test(fixed(g.KSHIFTRQ), imm8(16*part), written), indexed(out, n, 4).Offset(64*part))
			}
		})
		g.ADDQ(count, n)
		g.VPADDD(sixtyFour, first, first)
	})
	g.mark(full)
	g.result("written", n)
	g.result("words", i)
}

// compressBits needs dst to be zero.
func compressBits(g *asm) {
	dst, src, n := g.base("dst"), g.base("src"), g.number(0)
	g.eachWord(g.length("keep", "src"), func(r row, word gp) {
		g.SHRQ(imm8(6), r.index)
		bits := g.fetch(indexed(src, r.index, 8))
		g.PEXTQ(word, bits, bits)
		first, last := g.bitRange(n, word)
		low, high := g.GP64(), g.number(0)
		g.SHLXQ(reg.RCX, bits, low)
		g.SHLQ(reg.CL, bits, high)
		g.ORQ(low, indexed(dst, first, 8))
		g.ORQ(high, indexed(dst, last, 8))
	})
	g.flag("done", true)
}

// depositBits needs passed to have a word. It does not skip zero words, which in a thin mask costs
// more than the work, so it must keep their place in passed within bounds.
func depositBits(g *asm) {
	keep, passed, lastWord, n := g.column("keep", 8), g.base("passed"), g.address(at(g.length("passed")).Offset(-1)), g.number(0)
	g.eachRow(g.length("keep"), func(r row) {
		word := g.fetch(keep.at(r))
		first, _ := g.bitRange(n, word)
		g.lower(first, lastWord)
		second := g.address(at(first).Offset(1))
		g.lower(second, lastWord)
		bits := g.fetch(indexed(passed, first, 8))
		g.SHRQ(reg.CL, g.fetch(indexed(passed, second, 8)), bits)
		g.PDEPQ(word, bits, bits)
		g.MOVQ(bits, keep.at(r))
	})
	g.flag("done", true)
}

// bitRange advances the position n over as many bits as word has set. It returns the first and
// last words that they touch, and leaves the old position in CX, the count of double shifts.
func (g *asm) bitRange(n, word gp) (first, last gp) {
	g.MOVQ(n, reg.RCX)
	first = g.fetch(n)
	g.SHRQ(imm8(6), first)
	g.ADDQ(g.popcount(word), n)
	last = g.address(at(n).Offset(-1))
	g.SHRQ(imm8(6), last)
	return first, last
}

func maskToBools(g *asm) {
	dst, keep, one, i := g.base("dst"), g.base("keep"), g.constant(64, 1), g.number(0)
	g.upTo(i, g.address(at(g.wholeWords("dst")).Offset(-1)), 1, func() {
		kept := g.condsOf(64, g.fetch(indexed(keep, i, 8)))
		for first := 0; first < 64; first += g.lanes(64) {
			g.move(g.where(kept(first), one), at(dst).Offset(8*first))
		}
		g.ADDQ(imm32(8*64), dst)
	})
	g.result("words", i)
}

func blend(g *asm) {
	dst, src := g.column("dst", 8), g.column("src", 8)
	g.result("words", g.eachWord(g.wholeWords("dst", "src"), func(r row, word gp) {
		kept := g.condsOf(64, word)
		for first := 0; first < 64; first += g.lanes(64) {
			to := dst.at(r.plus(first))
			g.move(g.choose(64, kept(first), src.at(r.plus(first)), g.load(to)), to)
		}
	}))
}

// gatherRows uses scalar loads, which no gather instruction beats on every processor. Nothing
// depends on them, so their cache misses overlap.
func gatherRows(lane int) kernel {
	signature := fmt.Sprintf("(dst, src []%s, rows []uint32) (done int)", element(lane))
	return kernel{name: fmt.Sprint("gather", lane), signature: signature, forms: onlyAVX2, body: func(g *asm) {
		dst, src, rows, fetch := g.column("dst", lane/8), g.base("src"), g.column("rows", 4), g.fetch
		if lane == 32 {
			fetch = g.fetch32
		}
		g.result("done", g.eachRow(g.length("dst", "rows"), func(r row) {
			g.storeScalar(lane, fetch(indexed(src, g.fetch32(rows.at(r)), lane/8)), dst.at(r))
		}))
	}}
}

// gatherTiny is for a source that permute can hold.
func gatherTiny(lane int) kernel {
	signature := fmt.Sprintf("(dst []%s, src *[%d]%[1]s, rows []uint32) (done int)", element(lane), 1024/lane)
	return kernel{name: fmt.Sprint("gatherTiny", lane), signature: signature, body: func(g *asm) {
		dst, src, rows := g.column("dst", lane/8), g.arg("src"), g.column("rows", 4)
		g.result("done", g.eachStep(g.length("dst", "rows"), g.lanes(lane), func(r row, _ int) {
			var index vec
			if lane == 32 {
				index = g.load(rows.at(r))
			} else if index = g.widen(32, 64, rows.at(r)); !g.avx512 {
				// Row i is the 32-bit lanes 2i and 2i+1.
				index = g.apply(g.VPSHUFD, imm8(0xa0), g.add(32, index, index))
				index = g.add(32, index, g.each(64, 1<<32))
			}
			g.move(g.permute(lane, index, at(src)), dst.at(r))
		}))
	}}
}

func rank(g *asm) {
	dst, v, base, set, before := g.column("dst", 4), g.column("v", 8), g.arg("base"), g.base("set"), g.base("before")
	g.result("done", g.eachRow(g.length("dst", "v"), func(r row) {
		k := g.fetch(v.at(r))
		g.SUBQ(base, k)
		word := g.fetch(k)
		g.SHRQ(imm8(6), word)
		g.ANDQ(imm8(63), k)
		g.BZHIQ(k, indexed(set, word, 8), k)
		g.POPCNTQ(k, k)
		g.ADDL(indexed(before, word, 4), k.As32())
		g.MOVL(k.As32(), dst.at(r))
	}))
}

func prefetch(g *asm) {
	base, index, shift := g.arg("base"), g.column("index", 4), g.arg("shift")
	g.eachRow(g.length("index"), func(r row) {
		offset := g.fetch32(index.at(r))
		g.SHLXQ(shift, offset, offset)
		g.PREFETCHT0(indexed(base, offset, 1))
	})
}

package main

import "fmt"

func init() {
	theme("decode",
		expandRuns(32), expandRuns(64),
		kernel{name: "max32", signature: "(codes []uint32) (pair uint64, done int)", body: max32},
		kernel{name: "spansFromLengths", signature: "(lengths []int64, offset int64) (total, union int64, done int)", body: spansFromLengths, forms: onlyAVX512},
	)
}

// expandRuns makes each vector of rows by permuting a window of values, of which there are at
// least a vector. A row's place in the window is the count of the runs that start up to it.
func expandRuns(lane int) kernel {
	signature := fmt.Sprintf("(dst, values []%s, keep []uint64) (done, run int)", element(lane))
	return kernel{name: fmt.Sprint("expandRuns", lane), signature: signature, body: func(g *asm) {
		step := g.lanes(lane)
		dst, values, starts, words := g.base("dst"), g.base("values"), g.base("keep"), g.wholeWords("dst")
		lastWindow, i, run := g.address(at(g.length("values")).Offset(-step)), g.number(0), g.number(0)
		g.DECQ(words)
		g.unless(g.JLT, func() { // Row 0 starts no further run.
			g.BTQ(imm8(0), at(starts))
			g.SBBQ(run, run)
		})
		g.upTo(i, words, 1, func() {
			word := g.fetch(indexed(starts, i, 8))
			for first := 0; first < 64; first += step {
				bits := g.takeBits(word, step)
				g.BTRQ(imm8(0), bits)
				g.ADCQ(imm8(0), run)
				window, skipped := g.fetch(run), g.fetch(run)
				g.lower(window, lastWindow)
				g.SUBQ(window, skipped)
				g.ADDQ(g.popcount(bits), run)
				permute := g.bySet(byLane(lane, nil, nil, g.VPERMD, g.VPERMQ), g.VPERMD)
				g.move(g.apply(permute, indexed(values, window, lane/8), g.runningCounts(lane, bits, skipped)), at(dst).Offset(first*lane/8))
			}
			g.ADDQ(imm32(8*lane), dst)
		})
		g.SHLQ(imm8(6), i)
		g.result("done", i)
		g.result("run", run)
	}}
}

// runningCounts is the permutation whose lane i is start plus the count of bits 0 to i.
func (g *asm) runningCounts(lane int, bits, start gp) vec {
	if g.avx512 {
		upTo := g.and(g.splat(lane, bits), g.table(lane, func(i int) int { return 2<<i - 1 }))
		return g.add(lane, g.apply(byLane(lane, nil, nil, g.VPOPCNTD, g.VPOPCNTQ), upTo), g.splat(lane, start))
	}
	// A multiplication sums the bits, a byte each. A lane of 64 bits is two lanes of 32.
	const eachByte, evenBytes = 0x0101010101010101, 0x0001000100010001
	counts, x := g.GP64(), g.XMM()
	g.PDEPQ(g.each(64, map[int]int{32: eachByte, 64: evenBytes}[lane]), bits, counts)
	g.ADDQ(start, counts)
	g.IMULQ(g.each(64, eachByte*(lane/32)), counts)
	if lane == 64 {
		g.ADDQ(g.each(64, evenBytes<<8), counts)
	}
	g.VMOVQ(counts, x)
	return g.widen(8, 32, x)
}

// max32 returns the greatest of the even codes and that of the odd ones.
func max32(g *asm) {
	codes, most := g.column("codes", 4), g.accumulators(g.zero())
	g.result("done", g.eachStep(g.length("codes"), g.lanes(32), func(r row, slot int) {
		g.VPMAXUD(codes.at(r), most[slot], most[slot])
	}))
	g.result("pair", g.reduce(most[:], func(a, b vec) vec { return g.apply(g.VPMAXUD, a, b) }))
}

func spansFromLengths(g *asm) {
	lengths, zero, last := g.column("lengths", 8), g.zero(), g.constant(64, 7)
	offset, union := g.splat(64, g.arg("offset")), g.zero()
	g.result("done", g.eachStep(g.length("lengths"), 8, func(r row, _ int) {
		length := g.load(lengths.at(r))
		ends := length
		for shift := 1; shift < 8; shift *= 2 {
			ends = g.add(64, ends, g.apply(g.VALIGNQ, imm8(8-shift), zero, ends))
		}
		starts := g.add(64, g.sub(64, ends, length), offset)
		g.move(g.or(g.apply(g.VPSLLQ, imm8(spanLengthBits), starts), length), lengths.at(r))
		g.VPADDQ(g.apply(g.VPERMQ, ends, last), offset, offset)
		g.VPORQ(length, union, union)
	}))
	total := g.GP64()
	g.VMOVQ(offset.AsX(), total)
	g.SUBQ(g.arg("offset"), total)
	g.result("total", total)
	g.result("union", g.union(union))
}

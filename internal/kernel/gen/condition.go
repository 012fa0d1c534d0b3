package main

import "github.com/mmcloughlin/avo/reg"

// cond is true or false for each lane: a mask register in AVX-512, and in AVX2 a vector whose
// lanes are all ones or all zeros.
type cond = reg.Register

func (g *asm) test(f instruction, sources ...op) cond {
	var c cond = g.YMM()
	if g.avx512 {
		c = g.K()
	}
	f(append(sources, c)...)
	return c
}

func (g *asm) equal(lane int, a vec, b op) cond {
	return g.test(byLane(lane, g.VPCMPEQB, g.VPCMPEQW, g.VPCMPEQD, g.VPCMPEQQ), b, a)
}

// greater compares signed lanes.
func (g *asm) greater(lane int, a vec, b op) cond {
	return g.test(byLane(lane, g.VPCMPGTB, g.VPCMPGTW, g.VPCMPGTD, g.VPCMPGTQ), b, a)
}

// atMost32 compares unsigned lanes of 32 bits.
func (g *asm) atMost32(a vec, b op) cond {
	if g.avx512 {
		return g.test(g.VPCMPUD, imm8(2), b, a)
	}
	return g.equal(32, a, g.apply(g.VPMINUD, b, a))
}

// hasBits is true where a has all the bits of b.
func (g *asm) hasBits(lane int, a vec, b op) cond { return g.equal(lane, g.and(a, b), b) }

func (g *asm) both(a, b cond) cond { return g.test(g.bySet(fixed(g.KANDQ), fixed(g.VPAND)), a, b) }

// butNot is true where a is and b is not.
func (g *asm) butNot(a, b cond) cond { return g.test(g.bySet(fixed(g.KANDNQ), fixed(g.VPANDN)), a, b) }

// testAny clears the zero flag if any lane is true.
func (g *asm) testAny(c cond) {
	if g.avx512 {
		g.KORTESTQ(c, c)
	} else {
		g.VPTEST(c, c)
	}
}

// choose takes each lane from yes where c is true, and otherwise from no.
func (g *asm) choose(lane int, c cond, yes op, no vec) vec {
	if g.avx512 {
		return g.apply(byLane(lane, g.VPBLENDMB, g.VPBLENDMW, g.VPBLENDMD, g.VPBLENDMQ), yes, no, c)
	}
	v := g.vec()
	g.VPBLENDVB(c, yes, no, v)
	return v
}

// where zeroes the 64-bit lanes in which c is false.
func (g *asm) where(c cond, v op) vec {
	if g.avx512 {
		return g.apply(fixed(g.VMOVDQU64_Z), v, c)
	}
	return g.and(c.(vec), v)
}

// gather loads base[index] into the lanes where c is true, and zero into the others.
func (g *asm) gather(lane int, base gp, index vec, c cond) vec {
	f, v := byLane(lane, nil, nil, fixed(g.VPGATHERDD), fixed(g.VPGATHERQQ)), g.zero()
	source := mem{Base: base, Index: index, Scale: uint8(lane / 8)}
	if g.avx512 {
		spent := g.K()
		g.KMOVQ(c, spent)
		f(source, spent, v)
	} else {
		f(g.load(c), source, v)
	}
	return v
}

// bitsOf returns one bit for each lane. AVX2 has no such instruction for lanes of 16 bits.
func (g *asm) bitsOf(lane int, c cond) gp {
	r := g.GP64()
	switch {
	case g.avx512:
		g.KMOVQ(c, r)
	case lane == 8:
		g.VPMOVMSKB(c, r.As32())
	case lane == 32:
		g.VMOVMSKPS(c, r.As32())
	default:
		g.VMOVMSKPD(c, r.As32())
	}
	return r
}

// maskOf returns the mask of 64 rows. It calls test with the first row of each vector, in order.
func (g *asm) maskOf(lane int, test func(first int) cond) gp {
	step := g.lanes(lane)
	if g.avx512 {
		var join func(first, rows int) cond
		join = func(first, rows int) cond {
			if rows == step {
				return test(first)
			}
			unpack := byLane(rows, nil, fixed(g.KUNPCKBW), fixed(g.KUNPCKWD), fixed(g.KUNPCKDQ))
			return g.test(unpack, join(first, rows/2), join(first+rows/2, rows/2))
		}
		return g.bitsOf(lane, join(0, 64))
	}
	if lane == 16 {
		return g.maskOf(8, func(first int) cond {
			low, high := test(first), test(first+step)
			return g.inOrder(g.apply(g.VPACKSSWB, high, low))
		})
	}
	word := g.bitsOf(lane, test(0))
	for first := step; first < 64; first += step {
		part := g.bitsOf(lane, test(first))
		g.SHLQ(imm8(first), part)
		g.ORQ(part, word)
	}
	return word
}

// not inverts a mask in place.
func (g *asm) not(word gp) gp {
	g.NOTQ(word)
	return word
}

// condsOf is the inverse of maskOf, for lanes of 32 or 64 bits. In AVX-512, bits past the last
// lane are arbitrary.
func (g *asm) condsOf(lane int, word gp) func(first int) cond {
	if g.avx512 {
		all := g.K()
		g.KMOVQ(word, all)
		return func(first int) cond { return g.test(fixed(g.KSHIFTRQ), imm8(first), all) }
	}
	all := g.splat(64, word)
	return func(first int) cond {
		v := g.shiftRight(64, all, first)
		if lane == 32 {
			v = g.apply(g.VPSHUFD, imm8(0), v)
		}
		return g.hasBits(lane, v, g.table(lane, func(i int) int { return 1 << i }))
	}
}

// firstLanes is an AVX-512 mask of the first n lanes, where n is below 256.
func (g *asm) firstLanes(n gp) cond {
	r, k := g.number(-1), g.K()
	g.BZHIQ(n, r, r)
	g.KMOVQ(r, k)
	return k
}

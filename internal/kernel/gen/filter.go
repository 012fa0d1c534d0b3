package main

func init() {
	theme("filter",
		kernel{name: "filterRange", signature: "(keep []uint64, v []int64, lo, hi int64) (done bool)", body: func(g *asm) {
			v, outside := g.column("v", 8), g.outside(64)
			g.filter([]string{"v"}, func(r row, _ gp) gp {
				return g.not(g.maskOf(64, func(first int) cond { return outside(g.load(v.at(r.plus(first)))) }))
			})
		}},
		comparison("filterGreater", (*asm).greater),
		comparison("filterEq", (*asm).equal),
		kernel{name: "matchCodes", signature: "(keep []uint64, codes []uint32, code uint64) (done bool)", body: func(g *asm) {
			codes, code := g.column("codes", 4), g.splat(32, g.arg("code"))
			g.filter([]string{"codes"}, func(r row, _ gp) gp {
				return g.maskOf(32, func(first int) cond { return g.equal(32, code, codes.at(r.plus(first))) })
			})
		}},
		kernel{name: "filterChanges", signature: "(keep []uint64, a, b []int64) (descents uint64, done bool)", body: filterChanges},
		kernel{name: "filterCodes", signature: "(keep []uint64, codes []uint32, set []uint64) (done bool)", body: func(g *asm) {
			codes := g.column("codes", 4)
			g.filterSet([]string{"codes"}, func(r row) func(int) vec {
				return func(first int) vec { return g.load(codes.at(r.plus(first))) }
			})
		}},
		kernel{name: "filterSet", signature: "(keep []uint64, v []int64, base int64, set []uint64) (done bool)", body: filterValuesInSet},
	)
}

// outside tests lanes against the parameters lo and hi, where lo <= hi, with one comparison:
// x-lo > hi-lo as unsigned numbers, which flipping both sign bits makes a signed comparison.
func (g *asm) outside(lane int) func(x vec) cond {
	sign, lo := g.constant(lane, 1<<(lane-1)), g.splat(lane, g.arg("lo"))
	shift, limit := g.xor(lo, sign), g.xor(g.sub(lane, g.splat(lane, g.arg("hi")), lo), sign)
	return func(x vec) cond { return g.greater(lane, g.sub(lane, x, shift), limit) }
}

// comparison keeps the rows where the test holds, or if invert is all ones, where it does not.
func comparison(name string, test func(g *asm, lane int, a vec, b op) cond) kernel {
	return kernel{name: name, signature: "(keep []uint64, a, b []int64, invert uint64) (done bool)", body: func(g *asm) {
		a, b, invert := g.column("a", 8), g.column("b", 8), g.arg("invert")
		g.filter([]string{"a", "b"}, func(r row, _ gp) gp {
			passed := g.maskOf(64, func(first int) cond { return test(g, 64, g.load(a.at(r.plus(first))), b.at(r.plus(first))) })
			g.XORQ(invert, passed)
			return passed
		})
	}}
}

// filterChanges keeps the rows where a and b differ. Descents is not zero if some a exceeds its b.
func filterChanges(g *asm) {
	a, b, descents := g.column("a", 8), g.column("b", 8), g.number(0)
	g.filter([]string{"a", "b"}, func(r row, _ gp) gp {
		return g.not(g.maskOf(64, func(first int) cond {
			x, y := g.load(a.at(r.plus(first))), g.load(b.at(r.plus(first)))
			g.ORQ(g.bitsOf(64, g.greater(64, x, y)), descents)
			return g.equal(64, x, y)
		}))
	})
	g.result("descents", descents)
}

func filterValuesInSet(g *asm) {
	v, base, zero := g.column("v", 8), g.splat(64, g.arg("base")), g.zero()
	g.filterSet([]string{"v"}, func(r row) func(int) vec {
		return func(first int) vec {
			a := g.sub(64, g.load(v.at(r.plus(first))), base)
			b := g.sub(64, g.load(v.at(r.plus(first+g.lanes(64)))), base)
			return g.choose(32, g.equal(32, g.narrow(a, b, 1), zero), g.narrow(a, b, 0), g.load(g.each(32, -1)))
		}
	})
}

// filterSet keeps the rows whose 32-bit key is in the parameter set, which has at least 1,024 bits
// and fewer than 2^32. Gathers are slow, so where a vector's keys lie in one window of the set, as
// they do if it is small or they are clustered, their words come from a permutation of that window.
func (g *asm) filterSet(columns []string, keysOf func(r row) func(first int) vec) {
	window := 8
	if g.avx512 {
		window = 32
	}
	set, lastWindow := g.base("set"), g.length("set")
	size := g.fetch(lastWindow)
	g.SHLQ(imm8(6), size)
	g.DECQ(size)
	lastKey := g.splat(32, size)
	g.LEAQ(indexed(lastWindow, lastWindow, 1).Offset(-window), lastWindow)
	g.filter(columns, func(r row, word gp) gp {
		keys, kept := keysOf(r), g.condsOf(32, word)
		return g.maskOf(32, func(first int) cond {
			key := keys(first)
			index, wanted := g.shiftRight(32, key, 5), g.both(g.atMost32(key, lastKey), kept(first))
			start, words := g.GP64(), g.vec()
			g.VMOVD(index.AsX(), start.As32())
			g.lower(start, lastWindow)
			near := g.sub(32, index, g.splat(32, start))
			g.testAny(g.butNot(wanted, g.atMost32(near, g.each(32, window-1))))
			g.either(g.JZ,
				func() { g.move(g.permute(32, near, indexed(set, start, 4)), words) },
				func() { g.move(g.gather(32, set, index, wanted), words) })
			bit := g.apply(g.VPSRLVD, g.and(key, g.each(32, 31)), words)
			return g.both(wanted, g.hasBits(32, bit, g.each(32, 1)))
		})
	})
}

// permute looks up lanes in a table: two vectors of them in AVX-512, and eight of 32 bits in AVX2.
func (g *asm) permute(lane int, index vec, table mem) vec {
	if !g.avx512 {
		return g.apply(g.VPERMD, table, index)
	}
	v := g.load(table)
	byLane(lane, nil, nil, g.VPERMT2D, g.VPERMT2Q)(table.Offset(64), index, v)
	return v
}

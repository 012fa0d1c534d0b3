package main

import "math"

func init() {
	theme("arithmetic",
		binary("add", func(g *asm, a, b vec) vec { return g.add(64, a, b) }),
		binary("sub", func(g *asm, a, b vec) vec { return g.sub(64, a, b) }),
		binary("mul", (*asm).mul64),
		kernel{name: "mulAdd", signature: "(dst, a []int64, mul, add int64) (done int)", body: func(g *asm) {
			mul, add := g.splat(64, g.arg("mul")), g.splat(64, g.arg("add"))
			g.mapColumns([]string{"a"}, func(v []vec) vec { return g.add(64, g.mul64(v[0], mul), add) })
		}},
		kernel{name: "addKey64", signature: "(dst, v []int64, base, stride int64) (done int)", body: func(g *asm) {
			base, stride := g.splat(64, g.arg("base")), g.splat(64, g.arg("stride"))
			g.mapColumns([]string{"dst", "v"}, func(v []vec) vec { return g.add(64, v[0], g.mul64(g.sub(64, v[1], base), stride)) })
		}},
		kernel{name: "addKey", signature: "(dst []uint32, v []int64, base, stride int64) (done int)", body: func(g *asm) {
			v, base := g.column("v", 8), g.splat(32, g.arg("base"))
			addKey(g, func(r row) vec {
				return g.sub(32, g.narrow(g.load(v.at(r)), g.load(v.at(r.plus(g.lanes(64)))), 0), base)
			})
		}},
		kernel{name: "addKey32", signature: "(dst, v []uint32, stride int64) (done int)", body: func(g *asm) {
			v := g.column("v", 4)
			addKey(g, func(r row) vec { return g.load(v.at(r)) })
		}},
		kernel{name: "minMax", signature: "(v []int64) (lo, hi int64, done int)", body: minMax},
		kernel{name: "sum", signature: "(v []int64) (sum int64, done int)", body: sum},
		kernel{name: "sumKept", signature: "(v []int64, keep []uint64) (sum int64, words int)", body: sumKept},
	)
}

// mapColumns sets dst from the same rows of the named slices, all of 64-bit elements, and sets
// the result "done".
func (g *asm) mapColumns(names []string, f func(inputs []vec) vec) {
	dst, columns := g.column("dst", 8), make([]column, len(names))
	for i, name := range names {
		columns[i] = g.column(name, 8)
	}
	g.result("done", g.eachStep(g.length("dst", names...), g.lanes(64), func(r row, _ int) {
		var inputs []vec
		for _, c := range columns {
			inputs = append(inputs, g.load(c.at(r)))
		}
		g.move(f(inputs), dst.at(r))
	}))
}

func binary(name string, f func(g *asm, a, b vec) vec) kernel {
	return kernel{name: name, signature: "(dst, a, b []int64) (done int)", body: func(g *asm) {
		g.mapColumns([]string{"a", "b"}, func(v []vec) vec { return f(g, v[0], v[1]) })
	}}
}

func addKey(g *asm, codes func(row) vec) {
	dst, stride := g.column("dst", 4), g.splat(32, g.arg("stride"))
	g.result("done", g.eachStep(g.length("dst", "v"), g.lanes(32), func(r row, _ int) {
		g.move(g.add(32, g.apply(g.VPMULLD, stride, codes(r)), dst.at(r)), dst.at(r))
	}))
}

func minMax(g *asm) {
	least := func(a, b vec) vec { return g.choose(64, g.greater(64, a, b), b, a) }
	greatest := func(a, b vec) vec { return g.choose(64, g.greater(64, a, b), a, b) }
	if g.avx512 {
		least = func(a, b vec) vec { return g.apply(g.VPMINSQ, a, b) }
		greatest = func(a, b vec) vec { return g.apply(g.VPMAXSQ, a, b) }
	}
	v, lo, hi := g.column("v", 8), g.accumulators(g.constant(64, math.MaxInt64)), g.accumulators(g.constant(64, 1<<63))
	g.result("done", g.eachStep(g.length("v"), g.lanes(64), func(r row, slot int) {
		x := g.load(v.at(r))
		g.move(least(lo[slot], x), lo[slot])
		g.move(greatest(hi[slot], x), hi[slot])
	}))
	g.result("lo", g.reduce(lo[:], least))
	g.result("hi", g.reduce(hi[:], greatest))
}

func sum(g *asm) {
	v, sums := g.column("v", 8), g.accumulators(g.zero())
	g.result("done", g.eachStep(g.length("v"), g.lanes(64), func(r row, slot int) {
		g.VPADDQ(v.at(r), sums[slot], sums[slot])
	}))
	g.result("sum", g.total(sums[:]))
}

func (g *asm) total(sums []vec) gp {
	return g.reduce(sums, func(a, b vec) vec { return g.add(64, a, b) })
}

func (g *asm) union(all ...vec) gp {
	return g.reduce(all, func(a, b vec) vec { return g.or(a, b) })
}

func sumKept(g *asm) {
	v, sums, step := g.column("v", 8), g.accumulators(g.zero()), g.lanes(64)
	g.result("words", g.eachWord(g.wholeWords("v"), func(r row, word gp) {
		kept := g.condsOf(64, word)
		for first := 0; first < 64; first += step {
			if sum, x := sums[first/step%unroll], v.at(r.plus(first)); g.avx512 {
				g.VPADDQ(x, sum, kept(first), sum)
			} else {
				g.VPADDQ(g.where(kept(first), x), sum, sum)
			}
		}
	}))
	g.result("sum", g.total(sums[:]))
}

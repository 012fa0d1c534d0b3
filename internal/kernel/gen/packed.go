package main

import "fmt"

func init() {
	kernels := []kernel{
		{name: "filterPacked", signature: "(keep []uint64, src []byte, plan *byte, lo, hi uint64) (done bool)", body: filterPacked},
		{name: "filterPackedSet", signature: "(keep []uint64, src []byte, plan *byte, offset int64, set []uint64) (done bool)", body: filterPackedSet},
		{name: "filterPackedBytes", signature: "(keep []uint64, src []byte, plan *byte, set *[16]uint64) (done bool)", body: filterPackedBytes},
		{name: "unpackKept", signature: "(dst, src []byte, plan *byte, base uint64, keep []uint64) (written, words int)", body: unpackKept},
		{name: "pack", signature: "(dst []byte, src []int64, base int64, width int, plan *byte) (done int)", body: pack, forms: onlyAVX512},
	}
	for _, lane := range []int{32, 64} {
		kernels = append(kernels, unpack(lane), unpackRows(lane), widenCodes(lane))
	}
	theme("packed", kernels...)
}

// forLane emits body for each of some lanes, and runs the one that chosen names.
func (g *asm) forLane(chosen op, lanes []int, body func(lane int)) {
	last := len(lanes) - 1
	for _, lane := range lanes[:last] {
		g.CMPQ(chosen, imm8(lane))
		g.unless(g.JNE, func() {
			body(lane)
			g.ret()
		})
	}
	body(lanes[last])
}

func (g *asm) plannedLane() op { return at(g.arg("plan")).Offset(planLane) }

func unpack(lane int) kernel {
	signature := fmt.Sprintf("(dst []%s, src []byte, plan *byte, base uint64) (done int)", element(lane))
	return kernel{name: fmt.Sprint("unpack", lane), signature: signature, body: func(g *asm) {
		u, dst, base, step := g.unpacker(lane), g.column("dst", lane/8), g.splat(lane, g.arg("base")), 512/lane
		g.result("done", g.eachStep(g.length("dst"), step, func(r row, _ int) {
			for first := 0; first < step; first += g.lanes(lane) {
				g.move(g.add(lane, u.next(), base), dst.at(r.plus(first)))
			}
		}))
	}}
}

// element is the Go type of the values in a lane.
func element(lane int) string { return map[int]string{32: "uint32", 64: "int64"}[lane] }

func filterPacked(g *asm) {
	g.forLane(g.plannedLane(), []int{8, 16, 32, 64}, func(lane int) {
		u, outside := g.unpacker(lane), g.outside(lane)
		g.filter(nil, func(r row, _ gp) gp {
			u.seek(r)
			return g.not(g.maskOf(lane, func(int) cond { return outside(u.next()) }))
		})
	})
}

func filterPackedSet(g *asm) {
	u, offset := g.unpacker(32), g.splat(32, g.arg("offset"))
	g.filterSet(nil, func(r row) func(int) vec {
		u.seek(r)
		return func(int) vec { return g.add(32, u.next(), offset) }
	})
}

// filterPackedBytes looks up values of at most 8 bits in the first 256 bits of a set.
func filterPackedBytes(g *asm) {
	half := func(offset int) vec {
		v, source := g.vec(), at(g.arg("set")).Offset(offset)
		if g.avx512 {
			g.VBROADCASTI32X4(source, v)
		} else {
			g.VBROADCASTI128(source, v)
		}
		return v
	}
	u, low, high, zero := g.unpacker(8), half(0), half(16), g.zero()
	bitOf, seven, fifteen := g.load(g.table(8, func(i int) int { return 1 << (i % 8) })), g.constant(8, 7), g.constant(8, 15)
	g.filter(nil, func(r row, _ gp) gp {
		u.seek(r)
		return g.maskOf(8, func(int) cond {
			v := u.next()
			index := g.and(g.shiftRight(16, v, 3), fifteen)
			bytes := g.choose(8, g.greater(8, zero, v), g.apply(g.VPSHUFB, index, high), g.apply(g.VPSHUFB, index, low))
			return g.hasBits(8, bytes, g.apply(g.VPSHUFB, g.and(v, seven), bitOf))
		})
	})
}

// unpackKept writes the kept values, plus base, in the plan's lanes.
func unpackKept(g *asm) {
	lanes := []int{32, 64}
	if g.avx512 {
		lanes = []int{8, 16, 32, 64}
	}
	g.forLane(g.plannedLane(), lanes, func(lane int) {
		u, base := g.unpacker(lane), g.splat(lane, g.arg("base"))
		g.compress(lane, 1, g.length("keep"), func(r row) func(int) vec {
			u.seek(r)
			return func(int) vec { return g.add(lane, u.next(), base) }
		})
	})
}

// widenCodes sets dst[i] to base plus the i-th element of src, which has narrower lanes and may
// be the end of dst's own memory.
func widenCodes(to int) kernel {
	signature := fmt.Sprintf("(dst []%s, src []byte, lane int, base uint64)", element(to))
	return kernel{name: fmt.Sprint("widen", to), signature: signature, body: func(g *asm) {
		g.forLane(g.arg("lane"), []int{8, 16, 32}[:to/32+1], func(from int) {
			dst, src, n, base := g.column("dst", to/8), g.column("src", from/8), g.length("dst"), g.arg("base")
			bases := g.splat(to, base)
			i := g.eachStep(n, g.lanes(to), func(r row, _ int) {
				g.move(g.add(to, g.widen(from, to, src.at(r)), bases), dst.at(r))
			})
			g.DECQ(n)
			g.upTo(i, n, 1, func() {
				r, v := row{index: i}, g.GP64()
				map[int]func(a, b op){8: g.MOVBLZX, 16: g.MOVWLZX, 32: g.MOVL}[from](src.at(r), v.As32())
				g.ADDQ(base, v)
				g.storeScalar(to, v, dst.at(r))
			})
		})
	}}
}

func (g *asm) storeScalar(lane int, v gp, to mem) {
	if lane == 32 {
		g.MOVL(v.As32(), to)
	} else {
		g.MOVQ(v, to)
	}
}

// unpackRows reads values of at most 57 bits at given rows. It has no branch to mispredict, so
// many cache misses overlap. The rows may be the end of dst's own memory.
func unpackRows(lane int) kernel {
	signature := fmt.Sprintf("(dst []%s, src []byte, width int, base uint64, rows []uint32)", element(lane))
	return kernel{name: fmt.Sprint("unpackRows", lane), signature: signature, forms: onlyAVX2, body: func(g *asm) {
		dst, src, rows, width, base := g.column("dst", lane/8), g.base("src"), g.column("rows", 4), g.arg("width"), g.arg("base")
		g.eachRow(g.length("dst", "rows"), func(r row) {
			bit := g.fetch32(rows.at(r))
			g.IMULQ(width, bit)
			v := g.fetch(bit)
			g.SHRQ(imm8(3), v)
			g.ANDQ(imm8(7), bit)
			g.SHRXQ(bit, indexed(src, v, 1), v)
			g.BZHIQ(width, v, v)
			g.ADDQ(base, v)
			g.storeScalar(lane, v, dst.at(r))
		})
	}}
}

// eachRow is eachStep for scalar code.
func (g *asm) eachRow(n gp, body func(r row)) gp {
	return g.eachStep(n, 1, func(r row, _ int) { body(r) })
}

// pack makes width bytes of eight values, for a width of at most 57. Below 8 bits, PEXT squeezes
// their low bytes together. From there on, a byte has bits of at most one even and one odd value.
func pack(g *asm) {
	out, src, width, plan := g.base("dst"), g.column("src", 8), g.arg("width"), at(g.arg("plan"))
	base, mask, written := g.splat(64, g.arg("base")), g.fetch(plan.Offset(planMask)), g.firstLanes(width)
	loop := func(squeeze func(raw vec) vec) func() {
		return func() {
			g.result("done", g.eachStep(g.length("src"), 8, func(r row, _ int) {
				g.VMOVDQU8(squeeze(g.sub(64, g.load(src.at(r)), base)), written, at(out))
				g.ADDQ(width, out)
			}))
		}
	}
	even, odd, shift, masks := g.load(plan.Offset(planLow)), g.load(plan.Offset(planHigh)), g.load(plan.Offset(planShift)), g.splat(64, mask)
	hasEven, hasOdd := g.greater(8, even, g.each(8, -1)), g.greater(8, odd, g.each(8, -1))
	g.CMPQ(width, imm8(8))
	g.either(g.JLT, loop(func(raw vec) vec {
		v, bytes := g.vec(), g.GP64()
		g.VPMOVQB(raw, v.AsX())
		g.VMOVQ(v.AsX(), bytes)
		g.PEXTQ(mask, bytes, bytes)
		return g.splat(64, bytes)
	}), loop(func(raw vec) vec {
		v := g.apply(g.VPSLLVQ, shift, g.and(raw, masks))
		fromEven, fromOdd := g.vec(), g.vec()
		g.VPERMB_Z(v, even, hasEven, fromEven)
		g.VPERMB_Z(v, odd, hasOdd, fromOdd)
		return g.or(fromEven, fromOdd)
	}))
}

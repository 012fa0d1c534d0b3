package main

import "math"

func init() {
	theme("float",
		floatOp("addFloat", false, func(g *asm) instruction { return g.VADDPD }),
		floatOp("subFloat", false, func(g *asm) instruction { return g.VSUBPD }),
		floatOp("mulFloat", true, func(g *asm) instruction { return g.VMULPD }),
		floatOp("divFloat", true, func(g *asm) instruction { return g.VDIVPD }),
		kernel{name: "intToFloat", signature: "(dst []float64, a []int64) (done int)", body: intToFloat},
		kernel{name: "sumFloat", signature: "(sums *[16]float64, v []float64) (done int)", body: sumFloat},
		kernel{name: "floatKeys", signature: "(dst []int64, v []float64) (done int)", body: floatKeys},
	)
}

// floatOp gathers suspicion in sign bits: adding one to an exponent of all ones carries into the
// sign, and so does taking one from a zero magnitude.
func floatOp(name string, zeroIsSuspect bool, operation func(*asm) instruction) kernel {
	return kernel{name: name, signature: "(dst, a, b []float64) (signs int64, done int)", body: func(g *asm) {
		signs, magnitudeBits, exponentUnit, one := g.zero(), g.constant(64, math.MaxInt64), g.constant(64, 1<<52), g.constant(64, 1)
		g.mapColumns([]string{"a", "b"}, func(v []vec) vec {
			result := g.apply(operation(g), v[1], v[0])
			magnitude := g.and(result, magnitudeBits)
			suspect := g.add(64, magnitude, exponentUnit)
			if zeroIsSuspect {
				suspect = g.or(suspect, g.sub(64, magnitude, one))
			}
			g.move(g.or(signs, suspect), signs)
			return result
		})
		g.result("signs", g.union(signs))
	}}
}

func intToFloat(g *asm) {
	if g.avx512 {
		g.mapColumns([]string{"a"}, func(v []vec) vec { return g.apply(g.VCVTQQ2PD, v[0]) })
		return
	}
	// Each half becomes the mantissa of a float with a known offset. Removing the offsets from the
	// high half is exact, so only the last addition rounds.
	lowOffset, highOffset := g.constant(64, math.Float64bits(0x1p52)), g.constant(64, math.Float64bits(0x1p84+0x1p63))
	offsets := g.constant(64, math.Float64bits(0x1p84+0x1p63+0x1p52))
	g.mapColumns([]string{"a"}, func(v []vec) vec {
		low := g.vec()
		g.VPBLENDD(imm8(0x55), v[0], lowOffset, low)
		high := g.xor(g.shiftRight(64, v[0], 32), highOffset)
		return g.apply(g.VADDPD, low, g.apply(g.VSUBPD, offsets, high))
	})
}

func sumFloat(g *asm) {
	const strands = 16
	v, out, step := g.column("v", 8), g.arg("sums"), g.lanes(64)
	sums := g.accumulators(g.zero())
	g.result("done", g.eachStep(g.length("v"), strands, func(r row, _ int) {
		for i, sum := range sums[:strands/step] {
			g.VADDPD(v.at(r.plus(i*step)), sum, sum)
		}
	}))
	for i, sum := range sums[:strands/step] {
		g.move(sum, at(out).Offset(8*i*step))
	}
}

func floatKeys(g *asm) {
	zero, greatest, infinity := g.zero(), g.constant(64, math.MaxInt64), g.constant(64, math.Float64bits(math.Inf(1)))
	g.mapColumns([]string{"v"}, func(v []vec) vec {
		magnitude := g.and(v[0], greatest)
		key := g.choose(64, g.greater(64, zero, v[0]), g.sub(64, zero, magnitude), magnitude)
		return g.choose(64, g.greater(64, magnitude, infinity), greatest, key)
	})
}

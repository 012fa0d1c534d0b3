package main

import (
	"fmt"
	"math/bits"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// vec is a vector register of the instruction set's full size. A parameter called lane is the
// size of its elements in bits.
type vec = reg.VecVirtual

func (g *asm) vec() vec {
	if g.avx512 {
		return g.ZMM()
	}
	return g.YMM()
}

// lanes is how many elements a vector holds.
func (g *asm) lanes(lane int) int {
	if g.avx512 {
		return 512 / lane
	}
	return 256 / lane
}

// instruction is an instruction that has several forms.
type instruction = func(...op)

// byLane picks among the forms for 8, 16, 32 and 64 bits.
func byLane(lane int, forms ...instruction) instruction {
	return forms[bits.TrailingZeros(uint(lane))-3]
}

// fixed adapts an instruction that always has three operands.
func fixed(f func(a, b, c op)) instruction { return func(o ...op) { f(o[0], o[1], o[2]) } }

// bySet picks the form for the instruction set.
func (g *asm) bySet(avx512, avx2 instruction) instruction {
	if g.avx512 {
		return avx512
	}
	return avx2
}

// apply emits an instruction whose last operand is a new vector.
func (g *asm) apply(f instruction, sources ...op) vec {
	v := g.vec()
	f(append(sources, v)...)
	return v
}

func (g *asm) move(from, to op) {
	if g.avx512 {
		g.VMOVDQU64(from, to)
	} else {
		g.VMOVDQU(from, to)
	}
}

func (g *asm) load(from op) vec {
	v := g.vec()
	g.move(from, v)
	return v
}

func (g *asm) zero() vec {
	v := g.vec()
	g.bySet(g.VPXORQ, fixed(g.VPXOR))(v, v, v)
	return v
}

// splat copies the low bits of a register to every lane.
func (g *asm) splat(lane int, r gp) vec {
	broadcast := byLane(lane, g.VPBROADCASTB, g.VPBROADCASTW, g.VPBROADCASTD, g.VPBROADCASTQ)
	switch {
	case !g.avx512:
		x := g.XMM()
		g.VMOVQ(r, x)
		return g.apply(broadcast, x)
	case lane == 64:
		return g.apply(broadcast, r)
	}
	return g.apply(broadcast, r.As32())
}

// constant is a register with the same value in every lane. Call it outside loops.
func (g *asm) constant(lane int, value uint64) vec { return g.splat(lane, g.number(int(value))) }

// table is a vector in read-only memory.
func (g *asm) table(lane int, element func(i int) int) mem {
	words := make([]uint64, g.lanes(64))
	for i := range g.lanes(lane) {
		words[i*lane/64] |= uint64(element(i)) & (1<<lane - 1) << (i * lane % 64)
	}
	key := fmt.Sprint(words)
	if _, ok := g.tables[key]; !ok {
		g.tables[key] = g.StaticGlobal(fmt.Sprint("table", len(g.tables)))
		g.DataAttributes(attr.RODATA | attr.NOPTR)
		for _, word := range words {
			g.AppendDatum(operand.U64(word))
		}
	}
	return g.tables[key]
}

// each is constant in memory, for where registers are scarce.
func (g *asm) each(lane, value int) mem { return g.table(lane, func(int) int { return value }) }

// global is the address of a variable of package kernel.
func (g *asm) global(name string) gp {
	return g.address(operand.NewDataAddr(operand.Symbol{Name: "·" + name}, 0))
}

func (g *asm) and(a vec, b op) vec { return g.apply(g.bySet(g.VPANDQ, fixed(g.VPAND)), b, a) }
func (g *asm) or(a vec, b op) vec  { return g.apply(g.bySet(g.VPORQ, fixed(g.VPOR)), b, a) }
func (g *asm) xor(a vec, b op) vec { return g.apply(g.bySet(g.VPXORQ, fixed(g.VPXOR)), b, a) }

func (g *asm) add(lane int, a vec, b op) vec {
	return g.apply(byLane(lane, g.VPADDB, g.VPADDW, g.VPADDD, g.VPADDQ), b, a)
}

func (g *asm) sub(lane int, a vec, b op) vec {
	return g.apply(byLane(lane, g.VPSUBB, g.VPSUBW, g.VPSUBD, g.VPSUBQ), b, a)
}

// shiftRight shifts zeros in.
func (g *asm) shiftRight(lane int, a vec, n int) vec {
	return g.apply(byLane(lane, nil, g.VPSRLW, g.VPSRLD, g.VPSRLQ), imm8(n), a)
}

// mul64 keeps the low 64 bits of each product.
func (g *asm) mul64(a, b vec) vec {
	if g.avx512 {
		return g.apply(g.VPMULLQ, b, a)
	}
	cross := g.add(64, g.apply(g.VPMULUDQ, g.shiftRight(64, a, 32), b), g.apply(g.VPMULUDQ, g.shiftRight(64, b, 32), a))
	return g.add(64, g.apply(g.VPMULUDQ, a, b), g.apply(g.VPSLLQ, imm8(32), cross))
}

// narrow returns the low (half 0) or high (half 1) 32 bits of the 64-bit lanes of a and then b.
func (g *asm) narrow(a, b vec, half int) vec {
	if !g.avx512 {
		return g.inOrder(g.apply(g.VSHUFPS, imm8(0x88+0x55*half), b, a))
	}
	v := g.load(g.table(32, func(i int) int { return 2*i + half }))
	g.VPERMI2D(b, a, v)
	return v
}

// inOrder undoes the interleaving of an AVX2 instruction that packs each half on its own.
func (g *asm) inOrder(v vec) vec { return g.apply(g.VPERMQ, imm8(0xd8), v) }

// widen loads as many unsigned elements of one size as fill a vector with another.
func (g *asm) widen(from, to int, source op) vec {
	return g.apply(map[[2]int]instruction{
		{8, 32}: g.VPMOVZXBD, {16, 32}: g.VPMOVZXWD,
		{8, 64}: g.VPMOVZXBQ, {16, 64}: g.VPMOVZXWQ, {32, 64}: g.VPMOVZXDQ,
	}[[2]int{from, to}], source)
}

// accumulators returns a copy of start for each slot of eachStep.
func (g *asm) accumulators(start vec) (all [unroll]vec) {
	for i := range all {
		all[i] = g.load(start)
	}
	return all
}

// reduce combines all the 64-bit lanes of some vectors.
func (g *asm) reduce(all []vec, combine func(a, b vec) vec) gp {
	v := all[0]
	for _, other := range all[1:] {
		v = combine(v, other)
	}
	if g.avx512 {
		v = combine(v, g.apply(g.VSHUFI64X2, imm8(0x4e), v, v))
	}
	v = combine(v, g.apply(g.VPERMQ, imm8(0x4e), v))
	v = combine(v, g.apply(g.VPSHUFD, imm8(0x4e), v))
	r := g.GP64()
	g.VMOVQ(v.AsX(), r)
	return r
}

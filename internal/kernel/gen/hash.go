package main

// These equal their namesakes in package kernel.
const (
	mixFactor     = 0xd6e8feb86659fd93
	combineFactor = 0x9e3779b97f4a7c15
)

func init() {
	theme("hash",
		kernel{name: "hash", signature: "(dst, v []int64) (done int)", body: func(g *asm) { hash(g, "v") }},
		kernel{name: "hashMore", signature: "(dst, v []int64) (done int)", body: func(g *asm) { hash(g, "v", "dst") }},
		kernel{name: "filterBloom", signature: "(keep []uint64, hashes []int64, bloom []uint64) (done bool)", body: filterBloom},
	)
}

// hash mixes the sum of some columns.
func hash(g *asm, columns ...string) {
	factor, seed := g.constant(64, mixFactor), g.constant(64, combineFactor)
	fold := func(x vec) vec { return g.xor(x, g.shiftRight(64, x, 32)) }
	g.mapColumns(columns, func(inputs []vec) vec {
		x := seed
		for _, input := range inputs {
			x = g.add(64, x, input)
		}
		return fold(g.mul64(fold(g.mul64(fold(x), factor)), factor))
	})
}

func filterBloom(g *asm) {
	hashes, bloom := g.column("hashes", 8), g.base("bloom")
	lastWord, one, bitNumber := g.splat(64, g.address(at(g.length("bloom")).Offset(-1))), g.constant(64, 1), g.constant(64, 63)
	g.filter([]string{"hashes"}, func(r row, word gp) gp {
		kept := g.condsOf(64, word)
		return g.maskOf(64, func(first int) cond {
			h := g.load(hashes.at(r.plus(first)))
			pattern := g.apply(g.VPSLLVQ, g.and(h, bitNumber), one)
			for shift := 6; shift < 24; shift += 6 {
				pattern = g.or(pattern, g.apply(g.VPSLLVQ, g.and(g.shiftRight(64, h, shift), bitNumber), one))
			}
			return g.hasBits(64, g.gather(64, bloom, g.and(g.shiftRight(64, h, 32), lastWord), kept(first)), pattern)
		})
	})
}

package main

// The offsets of the fields of kernel.packingPlan.
const (
	planLow    = 0
	planHigh   = 64
	planShift  = 128
	planMask   = 192
	planLane   = 200
	planWidth  = 208
	planStride = 216
	planPieces = 224
)

// prefetchBytes is how far ahead packed data is requested. Chunks stream from main memory, and
// are read in calls too short for the processor's own prefetcher to get ahead.
const prefetchBytes = 4096

// unpacker turns packed data into vectors, as the parameter plan directs.
type unpacker struct {
	*asm
	lane           int
	stride         gp
	pieces         [3]gp // AVX2: where the second to fourth 16 bytes of output start in the input
	low, shift     [2]vec
	high, mask     vec
	cursor         gp
	vectorsEmitted int
}

func (g *asm) unpacker(lane int) *unpacker {
	u := &unpacker{asm: g, lane: lane, cursor: g.base("src")}
	field := at(g.arg("plan")).Offset
	u.stride, u.mask = g.fetch(field(planStride)), g.apply(g.VPBROADCASTQ, field(planMask))
	u.low[0], u.shift[0] = g.load(field(planLow)), g.load(field(planShift))
	switch {
	case g.avx512 && lane >= 32:
		u.high = g.load(field(planHigh))
	case !g.avx512 && lane == 64:
		u.low[1], u.shift[1] = g.load(field(planLow+32)), g.load(field(planShift+32))
		u.pieces[1], u.pieces[2] = g.fetch(field(planPieces+16)), g.fetch(field(planPieces+24))
	}
	if !g.avx512 {
		u.pieces[0] = g.fetch(field(planPieces + 8))
	}
	return u
}

// seek moves to a row that is a multiple of eight. It loads the parameters anew, to spare registers.
func (u *unpacker) seek(r row) {
	u.cursor = u.fetch(r.index)
	u.SHRQ(imm8(3), u.cursor)
	u.IMULQ(at(u.arg("plan")).Offset(planWidth), u.cursor)
	u.ADDQ(u.base("src"), u.cursor)
}

// next returns the next vector of raw values.
func (u *unpacker) next() vec {
	if !u.avx512 {
		return u.nextAVX2()
	}
	u.PREFETCHT0(at(u.cursor).Offset(prefetchBytes))
	packed := u.load(at(u.cursor))
	u.ADDQ(u.stride, u.cursor)
	v := u.apply(u.VPERMB, packed, u.low[0])
	if u.lane <= 16 {
		return u.and(u.apply(u.VPMULTISHIFTQB, v, u.shift[0]), u.mask)
	}
	// A wide value can straddle more bytes than its lane has.
	byLane(u.lane, nil, nil, u.VPSHRDVD, u.VPSHRDVQ)(u.shift[0], u.apply(u.VPERMB, packed, u.high), v)
	return u.and(v, u.mask)
}

func (u *unpacker) nextAVX2() vec {
	if u.lane > 8 {
		return u.shuffleAVX2()
	}
	low, high := u.shuffleAVX2(), u.shuffleAVX2()
	return u.inOrder(u.apply(u.VPACKUSWB, high, low))
}

// shuffleAVX2 loads each half of a vector on its own, since bytes move only within halves. Four
// values need not end on a byte, so 64-bit lanes alternate between two shuffles.
func (u *unpacker) shuffleAVX2() vec {
	odd, phase := u.vectorsEmitted%2 == 1, 0
	u.vectorsEmitted++
	first, second := at(u.cursor), indexed(u.cursor, u.pieces[0], 1)
	if odd && u.lane == 64 {
		phase, first, second = 1, indexed(u.cursor, u.pieces[1], 1), indexed(u.cursor, u.pieces[2], 1)
	}
	if !odd {
		u.PREFETCHT0(at(u.cursor).Offset(prefetchBytes))
	}
	v := u.vec()
	u.VBROADCASTI128(first, v)
	u.VINSERTI128(imm8(1), second, v, v)
	if odd || u.lane < 64 {
		u.ADDQ(u.stride, u.cursor)
	}
	v = u.apply(u.VPSHUFB, u.low[phase], v)
	if u.lane <= 16 {
		// These lanes have no variable shift: multiply each value to the top, and shift all down.
		return u.apply(u.VPSRLW, u.mask.AsX(), u.apply(u.VPMULLW, u.shift[0], v))
	}
	return u.and(u.apply(byLane(u.lane, nil, nil, u.VPSRLVD, u.VPSRLVQ), u.shift[phase], v), u.mask)
}

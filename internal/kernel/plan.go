package kernel

import "math/bits"

// packingPlan directs the assembly that moves values between a bit stream and the lanes of a
// vector. One routine thus serves every width. The generator knows the offsets of the fields.
type packingPlan struct {
	low, high [64]byte // the source of each byte of the result, and of the bits that do not fit there
	shift     [64]byte // each lane's distance from its value's first bit
	mask      uint64
	lane      int // bits; zero if this width cannot be unpacked into such lanes
	width     int
	stride    int    // bytes of input that a step consumes
	pieces    [4]int // AVX2: where the input for each 16 bytes of output starts
}

var (
	// unpackPlans is indexed by width, and by lanes of 8, 16, 32 and 64 bits.
	unpackPlans [65][4]packingPlan
	packPlans   [maxLoadWidth + 1]packingPlan
)

// maxLoadWidth is the widest value that lies within eight bytes wherever it starts.
const maxLoadWidth = 57

func (p *packingPlan) address() *byte { return &p.low[0] }

// narrowestPlan returns the plan for the narrowest lanes from least to most bits, or nil.
func narrowestPlan(width, least, most int) *packingPlan {
	for lane := least; lane <= most; lane *= 2 {
		if p := &unpackPlans[width][bits.TrailingZeros(uint(lane))-3]; p.lane != 0 {
			return p
		}
	}
	return nil
}

func makePlans() {
	for width := 1; width <= 64; width++ {
		for i := range unpackPlans[width] {
			p, lane := &unpackPlans[width][i], 8<<i
			*p = packingPlan{lane: lane, width: width}
			switch {
			case width > lane || level == levelPortable:
				p.lane = 0
			case level == levelAVX2:
				p.planAVX2()
			default:
				p.planAVX512()
			}
		}
		if width <= maxLoadWidth {
			packPlans[width].planPack(width)
		}
	}
}

// repeated fills a word with copies of a lane.
func repeated(value uint64, lane int) uint64 { return value * (^uint64(0) / lowBits(lane)) }

func (p *packingPlan) planAVX512() {
	size := p.lane / 8
	p.stride, p.mask = 64/size*p.width/8, repeated(lowBits(p.width), p.lane)
	for b := range p.low {
		bit := b / size * p.width
		if p.lane <= 16 {
			// Each 8 bytes get the input of all their lanes, from which any byte can pick its bits.
			start := b &^ 7 / size * p.width / 8
			p.low[b], p.shift[b] = byte(start+b%8), byte(bit-8*start+b%size*8)
			continue
		}
		p.low[b], p.high[b] = byte(bit/8+b%size), byte(bit/8+b%size+size)
		if b%size == 0 {
			p.shift[b] = byte(bit % 8)
		}
	}
}

// planAVX2 makes lanes of 8 bits by way of lanes of 16.
func (p *packingPlan) planAVX2() {
	lane := max(p.lane, 16)
	size := lane / 8
	p.stride, p.mask = max(32/size, 8)*p.width/8, repeated(lowBits(p.width), lane)
	if lane == 16 {
		p.mask = uint64(16 - p.width)
	}
	for piece := range p.pieces {
		p.pieces[piece] = piece * 16 / size * p.width / 8
	}
	for b := range p.low {
		bit := b / size * p.width
		spare := lane - p.width - bit%8
		if spare < 0 {
			p.lane = 0
			return
		}
		p.low[b] = byte(bit/8 - p.pieces[b/16] + b%size)
		if lane == 16 {
			p.shift[b] = byte(uint(1) << spare >> (b % 2 * 8))
		} else if b%size == 0 {
			p.shift[b] = byte(bit % 8)
		}
	}
}

// planPack names, for each byte of output, its sources among the even (low) and odd (high) values.
func (p *packingPlan) planPack(width int) {
	const none = 0xff
	p.mask = lowBits(width)
	if width < 8 {
		p.mask = repeated(p.mask, 8)
	}
	for b := range p.low {
		p.low[b], p.high[b] = none, none
	}
	for i := range 8 {
		bit, sources := i*width, [2]*[64]byte{&p.low, &p.high}[i%2]
		p.shift[8*i] = byte(bit % 8)
		for b := bit / 8; 8*b < bit+width; b++ {
			sources[b] = byte(8*i + b - bit/8)
		}
	}
}

package encoding

import (
	"math"
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// blockShift sizes the blocks that have a base and width of their own. Smaller blocks would
	// save a bit a row on sorted data, but cost as much in calls as the kernels take to scan them.
	blockShift = 10
	blockRows  = 1 << blockShift
	// wholeShift makes one block of any stream.
	wholeShift = 17
)

// frame bounds the quotients of a block, which are stored less low, in as many bits as span has.
type frame struct{ low, span uint64 }

func (f frame) width() int { return bits.Len64(f.span) }

// packed is frame-of-reference coding: a row is base + step*quotient. A constant has a span of
// zero, and so no data.
type packed struct {
	rows   int
	base   int64
	step   uint64
	span   uint64 // the greatest quotient
	shift  uint   // the rows of a block, as a power of two
	blocks []block
	data   []byte

	scratch []int64
}

type block struct {
	frame
	width, offset int
}

func (p *packed) reset(r *field.Reader, rows int) {
	p.rows, p.base, p.span, p.step, p.shift = rows, r.Varint(), r.Uvarint(), 1, wholeShift
	p.blocks = append(p.blocks[:0], block{frame: frame{0, p.span}, width: bits.Len64(p.span)})
	if p.span != 0 {
		p.step = r.Uvarint()
		if over, reach := bits.Mul64(p.step, p.span); p.step == 0 || over != 0 || reach > uint64(math.MaxInt64-p.base) {
			r.Fail("%d steps of %d from %d leave the range of integers", p.span, p.step, p.base)
		}
		if rows > blockRows && r.Count("the flag for blocks", 0, 1) == 1 {
			p.readBlocks(r)
		}
	}
	if r.Err() == nil {
		last := len(p.blocks) - 1
		p.data = padded(r.Bytes(p.blocks[last].offset + kernel.PackedBytes(rows-last<<p.shift, p.blocks[last].width)))
	}
}

func (p *packed) readBlocks(r *field.Reader) {
	p.shift, p.blocks = blockShift, p.blocks[:0]
	words, offset := readWords[uint64](r, 2*((p.rows+blockRows-1)/blockRows)), 0
	for ; len(words) >= 2; words = words[2:] {
		f := frame{words[0], words[1]}
		if f.low > p.span || f.span > p.span-f.low {
			r.Fail("block %d reaches past its stream's span of %d", len(p.blocks), p.span)
		}
		p.blocks = append(p.blocks, block{f, f.width(), offset})
		offset += blockRows / 8 * f.width()
	}
}

// padded extends a field of a chunk over the bytes that kernels may read after it.
func padded(data []byte) []byte { return data[:min(len(data)+kernel.Padding, cap(data))] }

func (p *packed) value(quotient uint64) int64 { return p.base + int64(quotient*p.step) }

// piece returns the block that holds row from, where its part of [from, to) ends, and that part's data.
func (p *packed) piece(from, to int) (b *block, end int, data []byte) {
	i := from >> (p.shift & 63)
	b, start := &p.blocks[i], i<<(p.shift&63)
	return b, min(to, start+1<<(p.shift&63)), p.data[b.offset+(from-start)>>3*b.width:]
}

// unpack decodes quotients, plus add, with the kernels of one lane type.
func unpack[T int64 | uint32](p *packed, dst []T, from, to int, keep vector.Mask, add T,
	all func([]T, []byte, T, int), kept func([]T, []byte, T, int, []uint64),
) {
	for at := from; len(dst) > 0; {
		b, end, data := p.piece(at, to)
		n := end - at
		if keep == nil {
			all(dst[:n], data, add+T(b.low), b.width)
		} else {
			part := maskOf(keep, at-from, end-from)
			if n = len(dst); end < to {
				n = part.Count()
			}
			if n > 0 {
				kept(dst[:n], data, add+T(b.low), b.width, part)
			}
		}
		dst, at = dst[n:], end
	}
}

func (p *packed) decode(dst []int64, from, to int, keep vector.Mask) {
	if p.step == 1 {
		unpack(p, dst, from, to, keep, p.base, kernel.Unpack64, kernel.UnpackKept64)
		return
	}
	unpack(p, dst, from, to, keep, 0, kernel.Unpack64, kernel.UnpackKept64)
	kernel.MulAdd(dst, dst, int64(p.step), p.base)
}

// decode32 is decode for codes, which are written with a step of one.
func (p *packed) decode32(dst []uint32, from, to int, keep vector.Mask) {
	if p.step != 1 || p.span > math.MaxUint32 {
		panic(damaged("codes take %d steps of %d", p.span, p.step))
	}
	unpack(p, dst, from, to, keep, uint32(p.base), kernel.Unpack32, kernel.UnpackKept32)
}

// quotients returns the q in [0, span] for which base + step*q lies in [lo, hi].
func quotients(base int64, step, span uint64, lo, hi int64) (first, last uint64, ok bool) {
	if hi < base {
		return 0, 0, false
	}
	if lo > base {
		first = (uint64(lo-base)-1)/step + 1
	}
	last = min(uint64(hi-base)/step, span)
	return first, last, first <= last
}

func (p *packed) filterRange(keep vector.Mask, lo, hi int64) {
	first, last, ok := quotients(p.base, p.step, p.span, lo, hi)
	if !ok {
		clear(keep)
		return
	}
	for at := 0; at < p.rows; {
		b, end, data := p.piece(at, p.rows)
		switch high := b.low + b.span; {
		case last < b.low || first > high:
			clear(maskOf(keep, at, end))
		case first > b.low || last < high:
			kernel.FilterPacked(maskOf(keep, at, end), data, b.width, max(first, b.low)-b.low, min(last, high)-b.low)
		}
		at = end
	}
}

func (p *packed) filterSet(keep vector.Mask, set bitSet) {
	if p.step != 1 || p.span > math.MaxInt64/2 {
		filterDecoded(p, p.rows, keep, set, &p.scratch)
		return
	}
	for at := 0; at < p.rows; {
		b, end, data := p.piece(at, p.rows)
		part := maskOf(keep, at, end)
		at = end
		if !part.Any() {
			continue
		}
		// A block of clustered keys reaches little of the set, which then fits in registers.
		lo, hi := p.value(b.low), p.value(b.low+b.span)
		near, covers := set.within(lo, hi)
		worthReading := len(near.words) <= 16*len(part)
		switch {
		case worthReading && !near.words.Any():
			clear(part)
		case worthReading && covers && near.hasAll(lo, hi):
		default:
			kernel.FilterPackedSet(part, data, b.width, lo-near.base, near.words)
		}
	}
}

package erasure

import (
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// BlockBytes is the size of a coding block.
	BlockBytes = 64 << 10
	// The tail of a small group has smaller blocks, about blocksPerGroup of them, so that the
	// last of each segment wastes little. Below leastBlockBytes, checksums would waste more.
	blocksPerGroup  = 512
	leastBlockBytes = 4 << 10

	codeVersion = 1
	sumBytes    = 8
)

// Code is all that is needed, with the sizes of the segments, to find every block of a group.
type Code struct {
	Version int
	// Parity is how many blocks of each stripe are parity.
	Parity int
	// Bands is the number of whole bands, whose blocks have BlockBytes.
	Bands      int64 `json:",omitempty"`
	BlockBytes int64
	// TailBlockBytes is the size of the blocks of the last band.
	TailBlockBytes int64
}

// band is some bytes of every segment, which are coded together.
//
// Its blocks, counted segment after segment, are dealt to its stripes in turn. No segment has
// more blocks than there are stripes, so none has two in one stripe, and a stripe's parity goes to
// members that have no data in it. Every member thus holds one block of each stripe, however
// unequal the segments are. With width 5, parity 2 and three blocks in each segment:
//
//	          stripe 0   1   2   3   4
//	member 0         d0  d1  d2  P   P
//	member 1         d2  P   P   d0  d1
//	member 2         P   d0  d1  d2  Q
//	member 3         d1  d2  Q   Q   d0
//	member 4         Q   Q   d0  d1  d2
type band struct {
	data, parity int
	blockBytes   int64
	// bytes is how much of each segment the band takes, and first the number of its first block.
	bytes, first []int64
	// shares counts each member's parity records.
	shares  []int64
	stripes []stripe
}

// stripe is its data blocks, and then its parity.
type stripe []block

// block is a range of a segment, or a record of a parity file. The offset counts from the start
// of the band. A data block that a stripe lacks has no bytes, and counts as zeros.
type block struct {
	member        int
	offset, bytes int64
}

func ceilDiv(a, b int64) int64 { return (a + b - 1) / b }

func newBand(parity int, blockBytes int64, bytes []int64) *band {
	width := len(bytes)
	b := &band{data: width - parity, parity: parity, blockBytes: blockBytes, bytes: bytes, first: make([]int64, width), shares: make([]int64, width)}
	var blocks int64
	for member, size := range bytes {
		b.first[member] = blocks
		blocks += ceilDiv(size, blockBytes)
	}
	count := max(ceilDiv(blocks, int64(b.data)), ceilDiv(slices.Max(bytes), blockBytes))
	b.stripes = make([]stripe, count)
	all := make([]block, int(count)*width)
	for i := range b.stripes {
		b.stripes[i] = all[i*width:][:width]
	}
	for member, size := range bytes {
		for offset := int64(0); offset < size; offset += blockBytes {
			number, slot := b.locate(member, offset)
			b.stripes[number][slot] = block{member, offset, min(blockBytes, size-offset)}
		}
	}
	taken := make([]bool, width)
	for _, s := range b.stripes {
		clear(taken)
		for _, d := range s[:b.data] {
			taken[d.member] = taken[d.member] || d.bytes > 0
		}
		for member, slot := 0, b.data; slot < width; member++ {
			if !taken[member] {
				s[slot] = block{member, b.shares[member] * b.recordBytes(), b.recordBytes()}
				b.shares[member]++
				slot++
			}
		}
	}
	return b
}

// wholeBand is a band before the last. It has as many stripes as members, so that the parity
// makes one full turn.
func wholeBand(width, parity int, blockBytes int64) *band {
	return newBand(parity, blockBytes, slices.Repeat([]int64{int64(width-parity) * blockBytes}, width))
}

// locate finds the block that holds a byte of a segment.
func (b *band) locate(member int, offset int64) (stripe, slot int) {
	number, count := b.first[member]+offset/b.blockBytes, int64(len(b.stripes))
	return int(number % count), int(number / count)
}

// recordBytes is the size of a parity block, the checksums of its stripe's data, and its own.
func (b *band) recordBytes() int64 { return b.blockBytes + int64(b.data+1)*sumBytes }

// tailBlockBytes chooses the blocks of a group's last band.
func tailBlockBytes(groupBytes, blockBytes int64) int64 {
	for blockBytes > leastBlockBytes && blockBytes*blocksPerGroup > groupBytes {
		blockBytes /= 2
	}
	return blockBytes
}

// layout finds the blocks of a coded group.
type layout struct {
	whole, tail *band
	bands       int64
}

// layout refuses a record that no writer of this version makes.
func (g Group) layout() (*layout, error) {
	c, width := g.Code, len(g.Segments)
	if c.Version != codeVersion {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "the parity of segment group %q has format version %d, but this server reads only version %d",
			g.Segments[0].Identity(), c.Version, codeVersion).WithHint("Use the release of Basalt that wrote it, or a newer one.")
	}
	rest := make([]int64, width)
	for i, s := range g.Segments {
		rest[i] = s.Bytes - c.Bands*int64(width-c.Parity)*c.BlockBytes
	}
	if c.Parity >= width || c.BlockBytes <= 0 || c.TailBlockBytes <= 0 || c.Bands < 0 || slices.Min(rest) < 0 {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "the record of segment group %q does not fit its segments", g.Segments[0].Identity())
	}
	return &layout{wholeBand(width, c.Parity, c.BlockBytes), newBand(c.Parity, c.TailBlockBytes, rest), c.Bands}, nil
}

// spot names a block of a group.
type spot struct {
	band         int64
	stripe, slot int
}

func (l *layout) band(number int64) *band {
	if number < l.bands {
		return l.whole
	}
	return l.tail
}

// extent is a block's place in its member's segment or parity file.
type extent struct {
	part
	offset, bytes int64
}

// part is one of a member's two files.
type part struct {
	member   int
	isParity bool
}

func (l *layout) extent(at spot) extent {
	b := l.band(at.band)
	found := b.stripes[at.stripe][at.slot]
	e := extent{part{found.member, at.slot >= b.data}, found.offset, found.bytes}
	e.offset += at.band * l.bandBytes(e.part)
	return e
}

// bandBytes is how much of a file each whole band takes.
func (l *layout) bandBytes(p part) int64 {
	if p.isParity {
		return l.whole.shares[p.member] * l.whole.recordBytes()
	}
	return l.whole.bytes[p.member]
}

// dataSpot finds the block that holds a byte of a segment.
func (l *layout) dataSpot(member int, offset int64) spot {
	number := min(offset/l.whole.bytes[member], l.bands)
	stripe, slot := l.band(number).locate(member, offset-number*l.whole.bytes[member])
	return spot{number, stripe, slot}
}

// spotsOf lists a member's data blocks in a band, and then its parity.
func (l *layout) spotsOf(member int, number int64) (spots []spot) {
	b := l.band(number)
	for offset := int64(0); offset < b.bytes[member]; offset += b.blockBytes {
		stripe, slot := b.locate(member, offset)
		spots = append(spots, spot{number, stripe, slot})
	}
	for i, s := range b.stripes {
		if slot := slices.IndexFunc(s[b.data:], func(p block) bool { return p.member == member }); slot >= 0 {
			spots = append(spots, spot{number, i, b.data + slot})
		}
	}
	return spots
}

package kernel

import "encoding/binary"

// MatchBytes sets dst to the mask of the bytes of data that equal b.
func MatchBytes(dst []uint64, data []byte, b byte) {
	const (
		ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f
		// gatherTops moves the top bit of each byte into the highest byte.
		gatherTops = 0x0002040810204081
	)
	for i := matchBytesSIMD(dst, data, int(b)); i < len(dst); i++ {
		block := data[i*64 : min(i*64+64, len(data))]
		var mask uint64
		at := 0
		for ; at+8 <= len(block); at += 8 {
			differs := binary.LittleEndian.Uint64(block[at:]) ^ ones*uint64(b)
			equal := ^(differs&low7 + low7 | differs | low7)
			mask |= equal * gatherTops >> 56 << at
		}
		for ; at < len(block); at++ {
			mask |= boolBit(block[at] == b) << at
		}
		dst[i] = mask
	}
}

package erasure

import (
	"encoding/binary"
	"sync"

	"github.com/klauspost/reedsolomon"
	"github.com/zeebo/xxh3"
)

// coders holds an encoder for each pair of data and parity widths. Each remembers the matrices
// that it has inverted.
var coders sync.Map

// zeros stands for the data blocks that a stripe lacks.
var zeros [BlockBytes]byte

// coder computes and checks the parity records of one group.
//
//	record: | parity block | checksum of each data block (8) | checksum of all that (8) |
//
// A data block's checksum is needed only to rebuild another block of its stripe, which takes an
// intact parity block too. So it lives in each of those, and the segments stay plain files.
type coder struct {
	reedsolomon.Encoder
	identity [16]byte
}

func newCoder(identity [16]byte, data, parity int) (coder, error) {
	key := [2]int{data, parity}
	encoder, ok := coders.Load(key)
	if !ok {
		fresh, err := reedsolomon.New(data, parity, reedsolomon.WithMaxGoroutines(1))
		if err != nil {
			return coder{}, err
		}
		encoder, _ = coders.LoadOrStore(key, fresh)
	}
	return coder{encoder.(reedsolomon.Encoder), identity}, nil
}

// sum covers a block's place as well as its bytes, so that a good block in the wrong place fails.
func (c coder) sum(at spot, data []byte) uint64 {
	var place [len(c.identity) + 16]byte
	copy(place[:], c.identity[:])
	binary.LittleEndian.PutUint64(place[16:], uint64(at.band))
	binary.LittleEndian.PutUint32(place[24:], uint32(at.stripe))
	binary.LittleEndian.PutUint32(place[28:], uint32(at.slot))
	return xxh3.HashSeed(data, xxh3.Hash(place[:]))
}

// putSums writes the checksums of a stripe's data blocks.
func (c coder) putSums(sums []byte, at spot, data [][]byte) {
	for slot, block := range data {
		binary.LittleEndian.PutUint64(sums[slot*sumBytes:], c.sum(spot{at.band, at.stripe, slot}, block))
	}
}

// seal writes a record's own checksum.
func (c coder) seal(at spot, record []byte) {
	end := len(record) - sumBytes
	binary.LittleEndian.PutUint64(record[end:], c.sum(at, record[:end]))
}

func (c coder) sealed(at spot, record []byte) bool {
	end := len(record) - sumBytes
	return binary.LittleEndian.Uint64(record[end:]) == c.sum(at, record[:end])
}

// sumsOf is the part of a record that has the data blocks' checksums.
func (b *band) sumsOf(record []byte) []byte { return record[b.blockBytes : len(record)-sumBytes] }

// encode fills each member's parity records of a band. Its data is followed by zeros up to a
// whole block.
func (c coder) encode(b *band, number int64, data, parity [][]byte) error {
	shards := make([][]byte, b.data+b.parity)
	for i, s := range b.stripes {
		for slot, block := range s {
			switch {
			case slot >= b.data:
				shards[slot] = parity[block.member][block.offset:][:b.blockBytes]
			case block.bytes > 0:
				shards[slot] = data[block.member][block.offset:][:b.blockBytes]
			default:
				shards[slot] = zeros[:b.blockBytes]
			}
		}
		if err := c.Encode(shards); err != nil {
			return err
		}
		sums := b.sumsOf(shards[b.data][:b.recordBytes()])
		c.putSums(sums, spot{band: number, stripe: i}, shards[:b.data])
		for slot := b.data; slot < len(shards); slot++ {
			record := shards[slot][:b.recordBytes()]
			copy(b.sumsOf(record), sums)
			c.seal(spot{number, i, slot}, record)
		}
	}
	return nil
}

// Package segment writes and reads the immutable files that hold a table's rows.
//
//	| the chunks of slab 0, by column | those of slab 1 | ... | footer | trailer |
//	trailer: | footer's length (4) | version (4) | checksum (8) | magic (8) |
//
// The trailer's checksum covers the footer, and the footer holds every chunk's, so each byte is
// verified before it is used. docs/file-format.md has the details.
package segment

import (
	"encoding/binary"
	"math"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
)

const (
	formatVersion = 1
	magic         = "BASALTSG"
	// trailerBytes and the trailer's meaning are the same in every version, so that a newer file can
	// be told from a damaged one.
	trailerBytes = 24
	// unsummedBytes end the trailer: the checksum and the magic.
	unsummedBytes = 16
)

// The footer is a list of tagged sections, so that indexes and the like can be added beside these.
// A reader skips an unknown section if its tag is at least firstOptionalSection.
const (
	sectionColumns = 1 + iota
	sectionSlabs
	sectionSketches

	firstOptionalSection = 128
)

// footerSlab stands for the footer where a checksum wants a slab's number.
const footerSlab = -1

// checksum covers the place of some bytes as well as the bytes, so that good data in the wrong
// place fails.
func checksum(data []byte, identity Identity, slab int, columnID uint32) uint64 {
	var place [len(identity) + 8]byte
	copy(place[:], identity[:])
	binary.LittleEndian.PutUint32(place[len(identity):], uint32(slab))
	binary.LittleEndian.PutUint32(place[len(identity)+4:], columnID)
	return xxh3.HashSeed(data, xxh3.Hash(place[:]))
}

func appendTrailer(footer []byte, identity Identity, version uint32) []byte {
	footer = binary.LittleEndian.AppendUint32(footer, uint32(len(footer)))
	footer = binary.LittleEndian.AppendUint32(footer, version)
	return append(binary.LittleEndian.AppendUint64(footer, checksum(footer, identity, footerSlab, 0)), magic...)
}

func appendColumns(dst []byte, columns []Column) []byte {
	dst = field.AppendCount(dst, len(columns))
	for _, c := range columns {
		dst = append(field.AppendCount(dst, int(c.ID)), byte(c.Type.Kind), c.Type.Digits)
		dst = field.AppendCount(binary.AppendVarint(dst, int64(c.Type.Scale)), int(c.Type.Width))
	}
	return dst
}

func readColumns(f *field.Reader) []Column {
	const leastColumnBytes = 5
	columns := make([]Column, f.Count("the count of columns", 0, f.Len()/leastColumnBytes))
	for i := range columns {
		c := &columns[i]
		c.ID = uint32(f.Count("a column's ID", 0, math.MaxUint32))
		if c.Type.Kind = types.Kind(f.Byte()); !c.Type.Kind.Valid() {
			f.Fail("column %d has the unknown type %d", c.ID, uint8(c.Type.Kind))
		}
		c.Type.Digits, c.Type.Scale = f.Byte(), int16(f.Varint())
		c.Type.Width = int32(f.Count("a column's width", 0, math.MaxInt32))
	}
	return columns
}

// chunkRecord is what the footer says of a chunk. Its offset follows from the sizes before it.
type chunkRecord struct {
	size  int
	sum   uint64
	stats encoding.Stats
}

// leastRecordBytes is the size of the shortest chunkRecord.
const leastRecordBytes = 11

func (c *chunkRecord) append(dst []byte, t types.Type) []byte {
	return c.stats.Append(binary.LittleEndian.AppendUint64(field.AppendCount(dst, c.size), c.sum), t)
}

func readChunkRecord(f *field.Reader, t types.Type, rows int, room int64) chunkRecord {
	return chunkRecord{f.Count("a chunk's size", 1, int(room)), f.Uint64(), encoding.ReadStats(f, t, rows)}
}

package index

import (
	"encoding/binary"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/storage/field"
)

// A file has the indexes of some consecutive slabs:
//
//	| slab 0: pages, directory | slab 1 | ... | footer | trailer |
//	trailer: | footer's length (4) | version (4) | checksum (8) |
//
// The trailer's checksum covers the footer, the footer has each directory's, and a directory each
// of its pages'. So a lookup verifies the little that it reads.
const (
	formatVersion = 1
	// trailerBytes and the trailer's meaning are the same in every version.
	trailerBytes = 16
	sumBytes     = 8
	// entryBytes is a directory's record of a page: first and last term, checksum and end (4 bytes).
	entryBytes = 28
)

// Identity says what a file is the index of. Its checksums cover that, so no other file passes for it.
type Identity string

func (id Identity) sum(data []byte) uint64 { return xxh3.HashSeed(data, xxh3.HashString(string(id))) }

// Writer makes a file in memory.
type Writer struct {
	identity     Identity
	data, footer []byte
}

// NewWriter starts a file.
func NewWriter(identity Identity) *Writer { return &Writer{identity: identity} }

// Size is about how many bytes the file has so far.
func (w *Writer) Size() int { return len(w.data) }

// Add appends the index of the next slab.
func (w *Writer) Add(b *Built) {
	w.data = append(w.data, b.data...)
	start := len(w.data)
	for _, p := range b.pages {
		for _, word := range []uint64{uint64(p.first), uint64(p.last), w.identity.sum(b.data[p.from:p.to])} {
			w.data = binary.LittleEndian.AppendUint64(w.data, word)
		}
		w.data = binary.LittleEndian.AppendUint32(w.data, uint32(p.to))
	}
	w.footer = field.AppendCount(field.AppendCount(w.footer, len(b.data)), len(b.pages))
	w.footer = binary.LittleEndian.AppendUint64(w.footer, w.identity.sum(w.data[start:]))
}

// Finish returns the file.
func (w *Writer) Finish() []byte { return w.finish(formatVersion) }

func (w *Writer) finish(version uint32) []byte {
	end := binary.LittleEndian.AppendUint32(w.footer, uint32(len(w.footer)))
	end = binary.LittleEndian.AppendUint32(end, version)
	return binary.LittleEndian.AppendUint64(append(w.data, end...), w.identity.sum(end))
}

// directory lists a slab's pages in records of one size, and so is searched as it is stored.
type directory []byte

func (d directory) pages() int { return len(d) / entryBytes }

func (d directory) word(page, i int) uint64 {
	return binary.LittleEndian.Uint64(d[page*entryBytes+8*i:])
}

func (d directory) page(i int) page {
	p := page{first: int64(d.word(i, 0)), last: int64(d.word(i, 1)), to: d.end(i)}
	if i > 0 {
		p.from = d.end(i - 1)
	}
	return p
}

func (d directory) sum(i int) uint64 { return d.word(i, 2) }

func (d directory) end(i int) int { return int(binary.LittleEndian.Uint32(d[(i+1)*entryBytes-4:])) }

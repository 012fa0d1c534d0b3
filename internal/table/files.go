package table

import (
	"encoding/binary"
	"maps"
	"sync"
	"sync/atomic"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/storage/foundation"
)

// lotBits of a file's sequence count the files of its lot.
const lotBits = 28

// lot is a range of file names. A node holds it from before the first byte of any of them until
// their commit is decided, whichever node does the writing.
type lot struct {
	Epoch  uint32
	Number uint64
}

func lotOf(id foundation.FileID) lot { return lot{id.Epoch, id.Sequence >> lotBits} }

// namer gives out the names of a lot. It is safe for concurrent use.
type namer struct {
	lot
	count atomic.Uint64
}

func (n *namer) next(kind foundation.Kind) foundation.FileID {
	count := n.count.Add(1)
	if count >= 1<<lotBits {
		panic("a transaction has run out of file names") // The metadata could not list so many.
	}
	return foundation.FileID{Epoch: n.Epoch, Sequence: n.Number<<lotBits | count, Kind: kind}
}

// files holds a node's lots.
type files struct {
	cluster string

	mu sync.Mutex
	// epoch is the newest that the node is known to have had.
	epoch    uint32
	lastLot  uint64
	releases uint64
	held     map[uint64]bool
}

func (f *files) renew(epoch uint32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.epoch = max(f.epoch, epoch)
}

func (f *files) hold() lot {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.lastLot++
	f.held[f.lastLot] = true
	return lot{f.epoch, f.lastLot}
}

func (f *files) release(lots ...lot) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, l := range lots {
		delete(f.held, l.Number)
		f.releases++
	}
}

func (f *files) report() report {
	f.mu.Lock()
	defer f.mu.Unlock()
	return report{Epoch: f.epoch, LastLot: f.lastLot, Releases: f.releases, Held: maps.Clone(f.held)}
}

// identity is what a file's checksums cover, so that no other file passes for it.
func (f *files) identity(id foundation.FileID) (identity [16]byte) {
	binary.LittleEndian.PutUint32(identity[0:], uint32(xxh3.HashString(f.cluster)))
	binary.LittleEndian.PutUint32(identity[4:], id.Epoch)
	binary.LittleEndian.PutUint64(identity[8:], id.Sequence)
	return identity
}

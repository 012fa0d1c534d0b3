package table

import (
	"context"
	"encoding/binary"
	"log/slog"
	"maps"
	"sync"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// files names new files, and holds each from before its first byte until its commit is decided.
type files struct {
	cluster string
	epoch   uint32

	mu       sync.Mutex
	sequence uint64
	releases uint64
	held     map[foundation.FileID]struct{}
}

func (f *files) hold(kind foundation.Kind) foundation.FileID {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.sequence++
	id := foundation.FileID{Epoch: f.epoch, Sequence: f.sequence, Kind: kind}
	f.held[id] = struct{}{}
	return id
}

func (f *files) release(ids ...foundation.FileID) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, id := range ids {
		delete(f.held, id)
		f.releases++
	}
}

// identity is what a file's checksums cover, so that no other file passes for it.
func (f *files) identity(id foundation.FileID) (identity [16]byte) {
	binary.LittleEndian.PutUint32(identity[0:], uint32(xxh3.HashString(f.cluster)))
	binary.LittleEndian.PutUint32(identity[4:], id.Epoch)
	binary.LittleEndian.PutUint64(identity[8:], id.Sequence)
	return identity
}

// Sealed reports whether a run has stopped growing.
func (s *Store) Sealed(run *catalog.Run) bool {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	_, open := s.files.held[run.Log]
	return !open
}

// Activity is a number that grows whenever a commit or an abandoned file may have left work
// for maintenance.
func (s *Store) Activity() uint64 {
	s.files.mu.Lock()
	defer s.files.mu.Unlock()
	return s.files.releases + s.catalog.Snapshot().Version()
}

// Reachable returns the files that must stay: true for those of the newest snapshot, and false
// for those that only a reader or a writer holds. A file that existed before the call, and is
// not among them, is garbage for ever; the store drops what it had cached of such files.
func (s *Store) Reachable(ctx context.Context) (map[foundation.FileID]bool, error) {
	// Writers come first: one that has let go of a file has also finished its commit.
	s.files.mu.Lock()
	held, sequence := maps.Clone(s.files.held), s.files.sequence
	s.files.mu.Unlock()
	roots, err := s.catalog.Roots(ctx)
	if err != nil {
		return nil, err
	}
	reachable, seen := map[foundation.FileID]bool{}, map[*catalog.Contents]bool{}
	for id := range held {
		reachable[id] = false
	}
	for i, root := range roots {
		for _, contents := range root.Stored() {
			if seen[contents] {
				continue
			}
			seen[contents] = true
			for part := range contents.Parts() {
				for _, id := range part.Files() {
					reachable[id] = reachable[id] || i == 0
				}
			}
		}
	}
	s.opened.prune(roots[0], func(id foundation.FileID) bool {
		_, ok := reachable[id]
		return !ok && (id.Epoch < s.files.epoch || id.Sequence <= sequence)
	})
	// Collection must go on without a new stamp, for it is what frees a full disk.
	if err := s.stamp(ctx); err != nil {
		slog.Warn("could not stamp the data folder", "error", err)
	}
	return reachable, nil
}

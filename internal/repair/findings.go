package repair

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/erasure"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// fileID names a file on one node. The copies of a page log share their name.
type fileID struct {
	Node string
	File foundation.FileID
}

type fileSet = map[fileID]bool

// A finding about a file that no table has is kept for keepUnknown, since this node's catalog
// may be behind the reporter's.
const keepUnknown = time.Minute

// findings is the files that reads and scrubs have found at fault. The elected admin keeps them
// until the files are replaced; other nodes, until they have told it.
type findings struct {
	mu    sync.Mutex
	files map[fileID]finding
	// added is signalled by each new finding.
	added chan struct{}
}

type finding struct {
	fileID
	// Absent is only a reason to probe: the file may have been collected, or may be put back.
	Absent bool
	at     time.Time
}

func newFindings() findings {
	return findings{files: map[fileID]finding{}, added: make(chan struct{}, 1)}
}

// isFault tells a file's own fault from one of the network, or of the reader.
func isFault(err error) bool {
	if _, unreachable := rpc.Unreachable(err); unreachable {
		return false
	}
	return sqlerr.Is(err, sqlerr.UndefinedFile) || sqlerr.Is(err, sqlerr.DataCorrupted) || sqlerr.Is(err, sqlerr.IOError)
}

func (f *findings) report(d erasure.Damage) {
	absent := sqlerr.Is(d.Err, sqlerr.UndefinedFile)
	if isFault(d.Err) && f.add(finding{fileID: fileID{d.Node, d.File}, Absent: absent}) && !absent {
		slog.Warn("found a damaged file", "node", d.Node, "file", d.File, "error", d.Err)
	}
}

func (f *findings) add(found finding) (isNew bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if old, known := f.files[found.fileID]; known && (found.Absent || !old.Absent) {
		return false
	}
	found.at = time.Now()
	f.files[found.fileID] = found
	signal(f.added)
	return true
}

func (f *findings) list() []finding {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Collect(maps.Values(f.files))
}

func (f *findings) damaged() fileSet {
	set := fileSet{}
	for _, found := range f.list() {
		if !found.Absent {
			set[found.fileID] = true
		}
	}
	return set
}

// forget drops the findings about a file that are older than a time.
func (f *findings) forget(id fileID, before time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.files[id].at.After(before) {
		delete(f.files, id)
	}
}

// prune drops the findings about files that have been replaced.
func (f *findings) prune(snapshot *catalog.Snapshot) {
	before := time.Now().Add(-keepUnknown)
	old := fileSet{}
	for _, found := range f.list() {
		if found.at.Before(before) {
			old[found.fileID] = true
		}
	}
	if len(old) == 0 {
		return
	}
	for h := range holdings(snapshot) {
		for _, file := range h.files() {
			delete(old, fileID{h.Node, file.File})
		}
	}
	for id := range old {
		f.forget(id, before)
	}
}

// forward gets each new finding to the elected admin, however long there is none.
func (r *Repairer) forward(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-r.findings.added:
		}
		if t := r.term.Load(); t != nil {
			t.lookAgain()
		} else if err := r.handOver(ctx); err != nil {
			signal(r.findings.added)
		}
		sleep(ctx, roundInterval) // A query that meets much damage makes one report of it.
	}
}

func (r *Repairer) handOver(ctx context.Context) error {
	list := r.findings.list()
	if _, err := askLeader(ctx, r, reportMethod, list); err != nil || r.term.Load() != nil {
		return err
	}
	for _, found := range list {
		r.findings.forget(found.fileID, found.at)
	}
	return nil
}

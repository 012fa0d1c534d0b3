package table

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/storage/foundation"
)

var (
	usageMethod  = rpc.Method[uint64, usage]{Plane: rpc.Admin, Name: "table.usage"}
	forgetMethod = rpc.Method[[]foundation.FileID, struct{}]{Plane: rpc.Admin, Name: "table.forget"}
)

// ErrUnsure says that no file can be judged for now, since a node that may be reading is silent.
var ErrUnsure = errors.New("a node did not say which files it reads")

// usage lists the files that a node has use for, beyond those of its newest snapshot.
type usage struct {
	// Pinned are in snapshots that are being read. Cached are merely open.
	Pinned, Cached []foundation.FileID
}

// Verdict says which files are garbage. Since no name is used twice, it holds for ever, even if
// whoever acts on it is paused meanwhile.
//
// A file is garbage if, in this order: a survey shows that its commit is decided; a snapshot that
// is confirmed afterwards lacks it, as every later one therefore will; and no node, once it has
// caught up with that snapshot, has an earlier one pinned that has it.
type Verdict struct {
	survey          *Survey
	Snapshot        *catalog.Snapshot
	current, pinned fileSet
}

type fileSet map[foundation.FileID]bool

func (f fileSet) addAll(snapshot *catalog.Snapshot, seen map[*catalog.Contents]bool) {
	for _, contents := range snapshot.Stored() {
		if seen[contents] {
			continue
		}
		seen[contents] = true
		for part := range contents.Parts() {
			for _, id := range part.Files() {
				f[id] = true
			}
		}
	}
}

// Judge completes a survey to a verdict, and has the nodes drop what they had cached of garbage.
func (v *Survey) Judge(ctx context.Context) (*Verdict, error) {
	s := v.store
	snapshot, err := s.catalog.Confirm(ctx)
	if err != nil {
		return nil, err
	}
	verdict := &Verdict{survey: v, Snapshot: snapshot, current: fileSet{}, pinned: fileSet{}}
	answers := askAll(ctx, s, snapshot, usageMethod, snapshot.Version())
	for _, a := range answers {
		if a.err != nil {
			return nil, errors.Join(ErrUnsure, a.err)
		}
		for _, id := range a.reply.Pinned {
			verdict.pinned[id] = true
		}
	}
	verdict.current.addAll(snapshot, map[*catalog.Contents]bool{})
	for _, a := range answers {
		if dead := slices.DeleteFunc(a.reply.Cached, func(id foundation.FileID) bool { return !verdict.Garbage(id) }); len(dead) > 0 {
			_, _ = forgetMethod.Call(ctx, s.endpoint, a.node.Name, dead) // If this fails, the node lists them again.
		}
	}
	return verdict, nil
}

// Current reports whether a file is in the verdict's snapshot.
func (v *Verdict) Current(id foundation.FileID) bool { return v.current[id] }

// Garbage reports whether nothing can ever reach a file.
func (v *Verdict) Garbage(id foundation.FileID) bool {
	return v.survey.decided(id) && !v.current[id] && !v.pinned[id]
}

func (s *Store) usage(ctx context.Context, version uint64) (usage, error) {
	if _, err := s.catalog.Reach(ctx, version); err != nil {
		return usage{}, err
	}
	// A process whose name another has taken must not answer for that one.
	if _, err := s.epoch(ctx); err != nil {
		return usage{}, err
	}
	snapshots, newest := s.catalog.Pinned()
	current, pinned, cached, seen := fileSet{}, fileSet{}, fileSet{}, map[*catalog.Contents]bool{}
	current.addAll(newest, seen)
	for _, snapshot := range snapshots {
		pinned.addAll(snapshot, seen)
	}
	maps.DeleteFunc(pinned, func(id foundation.FileID, _ bool) bool { return current[id] })
	s.opened.prune(s.cache, newest, func(id foundation.FileID) bool {
		if !current[id] {
			cached[id] = true
		}
		return false
	})
	return usage{slices.Collect(maps.Keys(pinned)), slices.Collect(maps.Keys(cached))}, nil
}

func (s *Store) forget(_ context.Context, garbage []foundation.FileID) (struct{}, error) {
	dead := fileSet{}
	for _, id := range garbage {
		dead[id] = true
	}
	s.opened.prune(s.cache, s.catalog.Snapshot(), func(id foundation.FileID) bool { return dead[id] })
	return struct{}{}, nil
}

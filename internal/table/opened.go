package table

import (
	"maps"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/blob"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/storage/segment"
)

// source is some slabs of a view: a group, or pages that are encoded in memory.
type source struct {
	// file is a group's first, and places parallel to its slabs. Pages have neither.
	file      foundation.FileID
	places    []Place
	slabs     []segment.Slab
	addSketch func(sketch *encoding.Sketch, ordinal int)

	// origin has the slabs from its position first on. They show layers, which delete some rows.
	origin
	first   int64
	layers  []*delta.Changes
	deleted int64
}

func slabsOf(sources []source) []segment.Slab {
	slabs := make([]segment.Slab, 0, len(sources))
	for _, s := range sources {
		slabs = append(slabs, s.slabs...)
	}
	return slabs
}

// opened is what the store keeps of the files that it has read, so that a new view reads only
// what is new.
type opened struct {
	views    sharedMap[catalog.ID, *View]
	groups   sharedMap[groupKey, *openGroup]
	segments sharedMap[foundation.FileID, *segment.Reader]
	// counters has, by its key, what the node has reserved of each sequence.
	counters sharedMap[uint64, *counter]
	indexes  sharedMap[foundation.FileID, *index.Reader]
	runs     sharedMap[runKey, *openRun]
	// amendments has a group under its first file alone.
	amendments sharedMap[runKey, *amendments]
}

// tableFile is a table's share of a file.
type tableFile struct {
	table catalog.ID
	file  foundation.FileID
}

// prune forgets dead files, views that hold on to them, and groups that show earlier columns.
func (o *opened) prune(cache *blob.Cache, newest *catalog.Snapshot, dead func(foundation.FileID) bool) {
	o.views.deleteIf(func(id catalog.ID, view *View) bool {
		files := filesOf(view.sources)
		outdated := view.contents != newest.Contents(id) || newest.RelationByID(id) == nil
		return outdated && (len(files) == 0 || slices.ContainsFunc(files, dead))
	})
	shapes := map[catalog.ID]uint64{}
	for relation := range newest.Stored() {
		shapes[relation.ID] = layoutOf(relation).shape
	}
	o.groups.deleteIf(func(_ groupKey, open *openGroup) bool {
		if shape, stored := shapes[open.table]; stored && shape != open.shape {
			return true
		}
		lost := func(g *catalog.Group) bool { return slices.ContainsFunc(g.Files(), dead) }
		return lost(open.group) || slices.ContainsFunc(indexFiles(open.group), lost)
	})
	o.indexes.deleteIf(func(id foundation.FileID, reader *index.Reader) bool {
		if dead(id) {
			reader.Close()
		}
		return dead(id)
	})
	o.segments.deleteIf(func(id foundation.FileID, reader *segment.Reader) bool {
		if dead(id) {
			reader.Close()
		}
		return dead(id)
	})
	o.amendments.deleteIf(func(key runKey, a *amendments) bool {
		if dead(key.file) {
			a.drop(cache)
		}
		return dead(key.file)
	})
	o.counters.deleteIf(func(key uint64, c *counter) bool { return !newest.RelationByID(c.sequence.Table).HasSequence(key) })
	o.runs.deleteIf(func(key runKey, _ *openRun) bool { return dead(key.file) })
}

// sharedMap is a map that is safe for concurrent use. The zero sharedMap is empty.
type sharedMap[K comparable, V any] struct {
	mu      sync.RWMutex
	entries map[K]V
}

func (t *sharedMap[K, V]) get(key K) (V, bool) {
	t.mu.RLock()
	defer t.mu.RUnlock()
	value, ok := t.entries[key]
	return value, ok
}

func (t *sharedMap[K, V]) set(key K, value V) { t.put(key, value, true) }

// add returns the key's value, which becomes the given one only if there is none.
func (t *sharedMap[K, V]) add(key K, value V) V { return t.put(key, value, false) }

func (t *sharedMap[K, V]) put(key K, value V, replace bool) V {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.entries == nil {
		t.entries = map[K]V{}
	}
	if _, ok := t.entries[key]; replace || !ok {
		t.entries[key] = value
	}
	return t.entries[key]
}

func (t *sharedMap[K, V]) deleteIf(doomed func(K, V) bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.entries, doomed)
}

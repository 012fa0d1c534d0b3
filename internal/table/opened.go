package table

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/segment"
)

// source is some slabs of a view: a segment, or pages that are encoded in memory.
type source struct {
	file      foundation.FileID // zero for pages
	slabs     []segment.Slab
	addSketch func(sketch *encoding.Sketch, ordinal int)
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
	segments sharedMap[foundation.FileID, *openSegment]
	runs     sharedMap[runKey, *openRun]
	damaged  sharedMap[tableFile, struct{}]
}

// tableFile is a table's share of a file.
type tableFile struct {
	table catalog.ID
	file  foundation.FileID
}

type openSegment struct {
	reader *segment.Reader
	source
}

// appendGroup opens a group's segments.
func (s *Store) appendGroup(ctx context.Context, sources []source, l layout, group *catalog.Group) ([]source, error) {
	for _, stored := range group.Segments {
		open, ok := s.opened.segments.get(stored.File)
		if !ok {
			var err error
			if open, err = s.openSegment(ctx, l, stored); err != nil {
				return nil, s.opened.note(tableFile{l.relation.ID, stored.File}, err)
			}
			open = s.opened.segments.add(stored.File, open)
		}
		sources = append(sources, open.source)
	}
	return sources, nil
}

func (s *Store) openSegment(ctx context.Context, l layout, stored catalog.Segment) (*openSegment, error) {
	file := s.node.Open(stored.File, stored.Bytes)
	reader, err := segment.Open(ctx, file, s.files.identity(stored.File), s.cache)
	if err != nil {
		return nil, err
	}
	slabs, rows := reader.Slabs(l.columns), int64(0)
	for i, slab := range slabs {
		slabs[i] = &watchedSlab{slab, &s.opened, tableFile{l.relation.ID, stored.File}}
		rows += int64(slab.Rows())
	}
	if rows != stored.Rows {
		return nil, sqlerr.New(sqlerr.DataCorrupted, "segment file %q has %d rows, and should have %d", file.Name(), rows, stored.Rows)
	}
	addSketch := func(sketch *encoding.Sketch, ordinal int) { reader.AddToSketch(l.columns[ordinal].ID, sketch) }
	return &openSegment{reader, source{stored.File, slabs, addSketch}}, nil
}

// watchedSlab records the damage that scans find.
type watchedSlab struct {
	segment.Slab
	opened *opened
	place  tableFile
}

func (w *watchedSlab) Chunk(ctx context.Context, ordinal int) ([]byte, func(), error) {
	data, release, err := w.Slab.Chunk(ctx, ordinal)
	return data, release, w.opened.note(w.place, err)
}

// note records that a read failed, if for damage, and returns the error.
func (o *opened) note(place tableFile, err error) error {
	if sqlerr.Is(err, sqlerr.DataCorrupted) {
		o.damaged.set(place, struct{}{})
	}
	return err
}

// prune forgets dead files, and views that hold on to them.
func (o *opened) prune(newest *catalog.Snapshot, dead func(foundation.FileID) bool) {
	o.views.deleteIf(func(id catalog.ID, view *View) bool {
		files := filesOf(view.sources)
		outdated := view.contents != newest.Contents(id) || newest.RelationByID(id) == nil
		return outdated && (len(files) == 0 || slices.ContainsFunc(files, dead))
	})
	o.segments.deleteIf(func(id foundation.FileID, open *openSegment) bool {
		if dead(id) {
			open.reader.Close()
		}
		return dead(id)
	})
	o.runs.deleteIf(func(key runKey, _ *openRun) bool { return dead(key.file) })
	o.damaged.deleteIf(func(key tableFile, _ struct{}) bool { return dead(key.file) })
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

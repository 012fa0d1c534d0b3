package table

import (
	"context"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/types"
)

// The states of a file. A file is known to be damaged once a read has found it so.
const (
	StateIntact  = "intact"
	StateDamaged = "damaged"
	StateMissing = "missing"
)

// SegmentInfo is a row of sys.segments.
type SegmentInfo struct {
	Table *catalog.Relation
	// Bucket is the time at which the bucket starts, in UTC; "NULL"; or empty with no time key.
	Bucket string
	// Group is the name of the group's first file, without its extension.
	Group, Node string
	Rows, Bytes int64
	State, File string
}

// PageInfo is a row of sys.pages: one run of pages.
type PageInfo struct {
	Table              *catalog.Relation
	Node               string
	Pages, Rows, Bytes int64
	State, File        string
}

// Segments describes the committed segments of every table.
func (s *Statement) Segments(ctx context.Context) (list []SegmentInfo) {
	for relation, contents := range s.catalog.Stored() {
		for part := range contents.Parts() {
			if part.Group == nil {
				continue
			}
			group, _, _ := strings.Cut(part.Group.Segments[0].File.String(), ".")
			for _, segment := range part.Group.Segments {
				state, file := s.txn.store.examine(ctx, relation.ID, segment.File, segment.Bytes)
				list = append(list, SegmentInfo{relation, bucketText(relation, part.Group.Bucket), group, segment.Node, segment.Rows, segment.Bytes, state, file})
			}
		}
	}
	return list
}

// Pages describes the committed pages of every table.
func (s *Statement) Pages(ctx context.Context) (list []PageInfo) {
	for relation, contents := range s.catalog.Stored() {
		for part := range contents.Parts() {
			if part.Run == nil {
				continue
			}
			live := part.Run.Live()
			for _, node := range part.Run.Nodes {
				state, file := s.txn.store.examine(ctx, relation.ID, part.Run.Log, part.Run.Last.End())
				list = append(list, PageInfo{relation, node, live.Pages, live.Rows, live.Bytes, state, file})
			}
		}
	}
	return list
}

func bucketText(relation *catalog.Relation, bucket catalog.Bucket) string {
	ordinal := relation.Ordinal(relation.Options.TimeKey)
	if ordinal < 0 {
		return ""
	}
	if bucket == catalog.BucketNull {
		return "NULL"
	}
	t := relation.Columns[ordinal].Type
	return codec.Format(t, bucket.Start(t.Kind), types.DefaultEnv())
}

// examine returns the state and the path of a file, of which a table needs the given length.
func (s *Store) examine(ctx context.Context, table catalog.ID, id foundation.FileID, needed int64) (state, path string) {
	path = s.node.Open(id, needed).Name()
	size, err := s.node.Size(ctx, id)
	_, damaged := s.opened.damaged.get(tableFile{table, id})
	switch {
	case sqlerr.Is(err, sqlerr.UndefinedFile):
		return StateMissing, path
	case err != nil || size < needed || damaged:
		return StateDamaged, path
	}
	return StateIntact, path
}

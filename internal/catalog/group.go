package catalog

import (
	"github.com/basalt/basalt/internal/storage/erasure"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// Group is a segment group: segments of one bucket that are written and retired together.
type Group struct {
	Bucket Bucket `json:",omitempty"`
	// Space is the storage space that the group was written for.
	Space ID `json:",omitempty"`
	// Layout is the Options.Layout that gave the bucket and the order of the rows.
	Layout   uint32 `json:",omitempty"`
	Segments []Segment
	Code     erasure.Code `json:",omitzero"`
	// Order gives the segment of each slab, in the order of the rows. A lone segment needs none.
	Order []uint8 `json:",omitempty"`
	// Narrow marks a group that was written while too few nodes were up. It is as safe as any,
	// but takes more room, until compaction writes it again.
	Narrow bool `json:",omitempty"`
	// Deltas amend the segments, oldest first.
	Deltas []Delta `json:",omitempty"`
}

// Segment is one file of a group.
type Segment = erasure.Segment

// Member is the part of a group that is lost, verified and restored as one.
type Member = erasure.Member

// Stored describes the group's files.
func (g *Group) Stored() erasure.Group { return erasure.Group{Segments: g.Segments, Code: g.Code} }

// Members lists the group's members.
func (g *Group) Members() []Member { return g.Stored().Members() }

// With returns the group with a member in its new place.
func (g Group) With(m Member) *Group {
	g.Segments = g.Stored().With(m).Segments
	return &g
}

// Files lists the group's files, parity and copies included, but not its deltas. No two nodes have the same one.
func (g *Group) Files() (files []foundation.FileID) {
	for _, m := range g.Members() {
		files = append(files, m.Files()...)
	}
	return files
}

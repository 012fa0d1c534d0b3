// Package erasure keeps the segments of a group safe across nodes: by Reed-Solomon parity or, if
// the group is small, by copies. It places, writes, reads, verifies and restores their bytes, and
// knows nothing of what the bytes mean. docs/file-format.md has the format.
package erasure

import (
	"cmp"
	"slices"

	"github.com/basalt/basalt/internal/storage/foundation"
)

// Group is what the metadata records of a group's files. It is immutable.
type Group struct {
	Segments []Segment
	// Code is zero if the segments are copied, or not protected at all.
	Code Code
}

// Segment is one file of rows, with what is kept beside it.
type Segment struct {
	File        foundation.FileID
	Node        string
	Rows, Bytes int64
	// Sum is the XXH3-64 of the whole file.
	Sum uint64
	// Origin is the name under which the segment was written, if it has another now.
	Origin foundation.FileID `json:",omitzero"`
	// Parity is Node's share of a coded group's parity.
	Parity ParityFile `json:",omitzero"`
	// Copies are the segment's other files, in a group that is not coded.
	Copies []Copy `json:",omitempty"`
}

// ParityFile is a file of parity records.
type ParityFile struct {
	File  foundation.FileID
	Bytes int64
	Sum   uint64
}

// Copy is a file that has a segment's bytes.
type Copy struct {
	Node string
	File foundation.FileID
}

// Identity is the name that the segment's checksums cover, wherever it has moved.
func (s *Segment) Identity() foundation.FileID { return cmp.Or(s.Origin, s.File) }

// Holders lists the files that have the segment whole.
func (s *Segment) Holders() []Copy { return append([]Copy{{s.Node, s.File}}, s.Copies...) }

// Member is the unit of loss and repair: a coded segment with the parity beside it, or one copy
// of a segment.
type Member struct {
	// Segment is an index of the group's segments, and Holder one of that segment's holders.
	Segment, Holder int
	Node            string
	File            foundation.FileID
	// ParityFile is zero if the group is not coded.
	ParityFile foundation.FileID `json:",omitzero"`
	// Bytes is the size of both files.
	Bytes int64
}

// Files lists the member's one or two files.
func (m Member) Files() []foundation.FileID {
	if m.ParityFile == (foundation.FileID{}) {
		return []foundation.FileID{m.File}
	}
	return []foundation.FileID{m.File, m.ParityFile}
}

// Renamed returns the member with new names for its files.
func (m Member) Renamed(newFile func(foundation.Kind) foundation.FileID) Member {
	if m.File = newFile(foundation.Segment); len(m.Files()) > 1 {
		m.ParityFile = newFile(foundation.Parity)
	}
	return m
}

// Coded reports whether the group has parity.
func (g Group) Coded() bool { return g.Code.Parity > 0 }

// Members lists the group's members, by segment.
func (g Group) Members() []Member {
	members := make([]Member, 0, len(g.Segments))
	for i := range g.Segments {
		s := &g.Segments[i]
		members = append(members, Member{i, 0, s.Node, s.File, s.Parity.File, s.Bytes + s.Parity.Bytes})
		for j, c := range s.Copies {
			members = append(members, Member{Segment: i, Holder: j + 1, Node: c.Node, File: c.File, Bytes: s.Bytes})
		}
	}
	return members
}

// Peers lists the members that protect each other with m, itself included. They must stay on
// distinct nodes.
func (g Group) Peers(m Member) []Member {
	return slices.DeleteFunc(g.Members(), func(other Member) bool { return !g.Coded() && other.Segment != m.Segment })
}

// Tolerance is how many more members the group can lose, whichever they are. It is negative if
// rows are lost already.
func (g Group) Tolerance(lost func(Member) bool) int {
	left := make([]int, len(g.Segments))
	total := g.Code.Parity - len(g.Segments)
	for _, m := range g.Members() {
		if !lost(m) {
			left[m.Segment]++
			total++
		}
	}
	if g.Coded() {
		return total
	}
	return slices.Min(left) - 1
}

// With returns the group with a member in its new place.
func (g Group) With(m Member) Group {
	g.Segments = slices.Clone(g.Segments)
	s := &g.Segments[m.Segment]
	if m.Holder > 0 {
		s.Copies = slices.Clone(s.Copies)
		s.Copies[m.Holder-1] = Copy{m.Node, m.File}
	} else {
		if m.File != s.File {
			s.Origin = s.Identity()
		}
		s.Node, s.File, s.Parity.File = m.Node, m.File, m.ParityFile
	}
	return g
}

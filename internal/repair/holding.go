package repair

import (
	"iter"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// holding is what one node has of a part: a member of a group, or a copy of a run of pages.
type holding struct {
	part *catalog.Part
	catalog.Member
}

// extent is a file, and the length that it must have.
type extent struct {
	File  foundation.FileID
	Bytes int64
}

func (h holding) id() fileID { return fileID{h.Node, h.File} }

// files lists the file of rows, and then any of parity.
func (h holding) files() []extent {
	if h.part.Run != nil {
		return []extent{{h.File, h.part.Run.Last.End()}}
	}
	segment := &h.part.Group.Segments[h.Segment]
	files := []extent{{h.File, segment.Bytes}}
	if h.ParityFile != (foundation.FileID{}) {
		files = append(files, extent{h.ParityFile, segment.Parity.Bytes})
	}
	return files
}

func holdingsOf(part *catalog.Part) (list []holding) {
	for _, m := range part.Members() {
		list = append(list, holding{part, m})
	}
	return list
}

// parts yields the files of deltas too, each as a part of its own.
func parts(snapshot *catalog.Snapshot) iter.Seq2[*catalog.Relation, *catalog.Part] {
	return func(yield func(*catalog.Relation, *catalog.Part) bool) {
		for relation, contents := range snapshot.Stored() {
			for part := range contents.Units() {
				if !yield(relation, part) {
					return
				}
			}
		}
	}
}

func holdings(snapshot *catalog.Snapshot) iter.Seq[holding] {
	return func(yield func(holding) bool) {
		for _, part := range parts(snapshot) {
			for _, h := range holdingsOf(part) {
				if !yield(h) {
					return
				}
			}
		}
	}
}

// byNode sorts out the holdings of the parts that are wanted.
func byNode(snapshot *catalog.Snapshot, wanted func(*catalog.Part) bool) map[string][]holding {
	nodes := map[string][]holding{}
	for _, part := range parts(snapshot) {
		if wanted(part) {
			for _, h := range holdingsOf(part) {
				nodes[h.Node] = append(nodes[h.Node], h)
			}
		}
	}
	return nodes
}

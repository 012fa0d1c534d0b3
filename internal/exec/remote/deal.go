package remote

import (
	"slices"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/table"
)

// NodesOf counts the nodes that would scan a table. It returns zero if that is this node alone.
func (s *Service) NodesOf(view *table.View) int {
	nodes := slices.Compact(slices.Sorted(slices.Values(s.deal(view, nil))))
	if len(nodes) == 1 && nodes[0] == s.endpoint.Name() {
		return 0
	}
	return len(nodes)
}

// deal returns the node that is to scan each slab, of those that are up and not shunned: one that
// has its bytes if possible. The choice is the same from query to query, so that caches stay warm.
func (s *Service) deal(view *table.View, shunned []string) []string {
	usable := slices.DeleteFunc(member.Up(s.roster, member.Foundation), func(node string) bool { return slices.Contains(shunned, node) })
	holders := map[*table.SegmentRef][]string{}
	nodes := make([]string, len(view.Slabs()))
	for i, place := range view.Places() {
		if nodes[i] = s.endpoint.Name(); place.Segment == nil || len(usable) == 0 {
			continue
		}
		if holders[place.Segment] == nil {
			holders[place.Segment] = slices.DeleteFunc(slices.Clone(place.Segment.Nodes()), func(node string) bool { return !slices.Contains(usable, node) })
		}
		candidates := holders[place.Segment]
		if len(candidates) == 0 {
			candidates = usable
		}
		if nodes[i] = candidates[0]; len(candidates) > 1 {
			file := place.Segment.Group.Segments[place.Segment.Index].File
			nodes[i] = rendezvous(candidates, uint64(file.Epoch)<<48^file.Sequence<<24^uint64(place.Slab))
		}
	}
	return nodes
}

// rendezvous picks a node for a key, in a way that the loss of another node does not change.
func rendezvous(nodes []string, key uint64) (chosen string) {
	var best uint64
	for _, node := range nodes {
		if weight := xxh3.HashStringSeed(node, key); weight >= best {
			chosen, best = node, weight
		}
	}
	return chosen
}

// shareOf lists a node's slabs among those in [from, to).
func shareOf(view *table.View, dealt []string, node string, from, to int) (s share, rows int64) {
	s.Relation = view.Relation()
	groups := map[*catalog.Group]int{}
	for i, place := range view.Places()[from:to] {
		if dealt[from+i] != node {
			continue
		}
		ref := slabRef{from + i, inMemory}
		if place.Segment != nil {
			group := place.Segment.Group
			if _, ok := groups[group]; !ok {
				groups[group], s.Groups = len(s.Groups), append(s.Groups, group)
			}
			ref = slabRef{from + i, groups[group], place.Segment.Index, place.Slab}
		}
		s.Slabs, rows = append(s.Slabs, ref), rows+int64(view.Slabs()[from+i].Rows())
	}
	return s, rows
}

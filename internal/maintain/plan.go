package maintain

import (
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
)

const (
	// fanIn is the most groups in a merge: a sorted one holds a slab of each in memory.
	fanIn = 8
	// tierGroups is the fewest groups that the background merges.
	tierGroups = 4
	// tinyBytes is the size below which groups count as equal, since rewriting one costs less
	// than its fsync.
	tinyBytes = 128 << 10
	// smallBytes is the size above which a group scans as fast as any.
	smallBytes = 32 << 20
	// leastGrowth is the part of its size, as a divisor, that a group must gain to be rewritten.
	leastGrowth = 32
	// movedGroups is how many the background moves at a time, so that other work gets its turn.
	movedGroups = 8
	// A group's deltas are folded in once the fraction 1/foldShare of its rows has changed. The
	// background also waits for foldRows, lest a few busy rows be rewritten every second.
	foldShare = 5
	foldRows  = 1024
)

// policy says which groups are worth merging.
type policy int

const (
	// background merges only where each input's size at least doubles, so a row is rewritten a
	// logarithmic number of times, and a bucket keeps a logarithmic number of groups.
	background policy = iota
	// thorough also merges small groups, unless all but one of them are mere stragglers.
	thorough
	// pagesOnly merges and moves nothing.
	pagesOnly
)

// task is the inputs of one rewrite, in load order.
type task = []*catalog.Part

func totalBytes(parts []*catalog.Part) (total int64) {
	for _, part := range parts {
		total += part.Size().Bytes
	}
	return total
}

// stretches returns the parts that are wanted, in lists that may each be rewritten as one:
// neighbours if the table keeps its order, and otherwise the parts of a bucket.
func stretches(options *catalog.Options, parts []*catalog.Part, wanted func(*catalog.Part) bool) (lists []task) {
	byKey, gaps := map[int64]task{}, int64(0)
	for _, part := range parts {
		switch {
		case !wanted(part):
			gaps++
		case options.Ordered():
			byKey[gaps] = append(byKey[gaps], part)
		case part.Group != nil:
			byKey[int64(part.Group.Bucket)] = append(byKey[int64(part.Group.Bucket)], part)
		default:
			byKey[0] = append(byKey[0], part)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		lists = append(lists, byKey[key])
	}
	return lists
}

func conversions(options *catalog.Options, parts []*catalog.Part, sealed func(*catalog.Run) bool) []task {
	return stretches(options, parts, func(part *catalog.Part) bool { return part.Run != nil && sealed(part.Run) })
}

// merges leaves alone the groups that have fullBytes, or a third of segment_rows.
func (p policy) merges(options *catalog.Options, parts []*catalog.Part, fullBytes int64) (tasks []task) {
	open := func(part *catalog.Part) bool {
		return part.Group != nil && part.Group.Layout == options.Layout &&
			part.Size().Bytes < fullBytes && part.Size().Rows < options.MaxSegmentRows()/3
	}
	for _, groups := range stretches(options, parts, open) {
		for len(groups) > 1 {
			n := p.worthMerging(groups[:min(len(groups), fanIn)])
			if n > 1 {
				tasks = append(tasks, groups[:n])
			}
			groups = groups[max(n, 1):]
		}
	}
	return tasks
}

// worthMerging is the length of the longest prefix of groups that the policy would merge.
func (p policy) worthMerging(groups []*catalog.Part) (n int) {
	var total, largest int64
	for i, group := range groups {
		size := max(group.Size().Bytes, tinyBytes)
		total, largest = total+size, max(largest, size)
		if i+1 >= tierGroups && 2*largest <= total || p == thorough && largest < smallBytes && total-largest >= largest/leastGrowth {
			n = i + 1
		}
	}
	return n
}

// worthFolding reports whether a group should be rewritten for its deltas.
func (p policy) worthFolding(part *catalog.Part) bool {
	deleted, updated := part.Changed()
	size, changed := part.Size(), deleted+updated
	if changed*foldShare >= size.Rows+deleted && (changed >= foldRows || size.Rows == 0) {
		return true
	}
	return p == thorough && changed > 0 && (size.Bytes < smallBytes || changed*foldShare >= size.Rows+deleted)
}

// strays reports whether a file of the part is in another storage space than the given one.
func strays(part *catalog.Part, space catalog.ID) bool {
	for unit := range part.Units() {
		if unit.SpaceID() != space {
			return true
		}
	}
	return false
}

// moves rewrites single groups: those of another storage space than the table's, narrow ones once
// enough nodes are up, and those that have changed much.
func (p policy) moves(parts []*catalog.Part, space catalog.Space, nodesUp int) (tasks []task) {
	for _, part := range parts {
		if g := part.Group; g != nil && (strays(part, space.ID) || p.worthFolding(part) || g.Narrow && nodesUp >= space.Width) {
			if tasks = append(tasks, task{part}); p == background && len(tasks) == movedGroups {
				break
			}
		}
	}
	return tasks
}

// relayouts rewrites, one by one, the groups that were cut and sorted by earlier options.
func (p policy) relayouts(options *catalog.Options, parts []*catalog.Part) (tasks []task) {
	for _, part := range parts {
		if part.Group != nil && part.Group.Layout != options.Layout {
			if tasks = append(tasks, task{part}); p == background && len(tasks) == movedGroups {
				break
			}
		}
	}
	return tasks
}

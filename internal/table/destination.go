package table

import (
	"math"
	"sync/atomic"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/storage/erasure"
)

const (
	// A group leaves out the spare nodes, so only many groups fill all nodes evenly. Each group
	// therefore adds at most the fraction 1/memberShare to what a node has of the table.
	memberShare = 18
	// But no segment is made smaller than leastSegmentBytes for that, nor a group than
	// leastGroupBytes: the scan pays for each slab.
	leastSegmentBytes = 320 << 10
	leastGroupBytes   = 2 * smallGroupBytes
)

// destination is where an output's groups go, and how large they grow.
type destination struct {
	space        catalog.Space
	placer       *erasure.Placer
	segmentBytes int64
	// scratch is set if the rows are never committed.
	scratch bool
	// nodes counts those of the space, up or down, that the groups are to spread over.
	nodes int
	// tableBytes is the size of the table, with what the output has added.
	tableBytes atomic.Int64
}

func (t *Txn) tableDestination(relation *catalog.Relation) *destination {
	snapshot, g := t.definitions(), &t.store.groups
	d := g.sizing(snapshot, relation)
	d.placer = t.newPlacer(d.space)
	if d.space.ID != 0 {
		d.placer.Stored = g.storedBytes(snapshot, d.space.ID)
		return d
	}
	// The built-in space keeps a table together, if possible on the writer's own disk.
	home := g.disks.Endpoint.Name()
	if t.store.node == nil {
		for part := range snapshot.Contents(relation.ID).Parts() {
			if part.Group != nil {
				home = part.Group.Segments[0].Node
			}
		}
	}
	d.placer.Stored = map[string]int64{home: math.MinInt64}
	return d
}

// scratchDestination is for rows that are never committed: this node's disk, or else the table's
// space, so that they are no easier to lose than the rest of the load.
func (t *Txn) scratchDestination(relation *catalog.Relation) *destination {
	snapshot, g := t.definitions(), &t.store.groups
	d := &destination{space: snapshot.SpaceOf(relation), segmentBytes: math.MaxInt64 / catalog.MaxWidth, scratch: true}
	if t.store.node != nil {
		d.space, _ = snapshot.SpaceByID(0)
	}
	d.placer = t.newPlacer(d.space)
	d.placer.Stored = map[string]int64{g.disks.Endpoint.Name(): math.MinInt64}
	return d
}

func (t *Txn) newPlacer(space catalog.Space) *erasure.Placer {
	g := &t.store.groups
	return &erasure.Placer{Roster: g.disks.Roster, Admits: space.Admits, Ledger: g.ledgers.add(space.ID, new(erasure.Ledger)), NewFile: t.newFile}
}

// sizing returns a destination that has no placer yet.
func (g *groupStore) sizing(snapshot *catalog.Snapshot, relation *catalog.Relation) *destination {
	d := &destination{space: snapshot.SpaceOf(relation), segmentBytes: relation.Options.MaxSegmentBytes()}
	d.tableBytes.Store(snapshot.Contents(relation.ID).Bytes())
	for _, m := range g.disks.Roster.Members() {
		if d.space.ID != 0 && m.Roles.Has(member.Foundation) && d.space.Admits(m.Name) {
			d.nodes++
		}
	}
	return d
}

// mostBytes is the most that segment_size lets a group take. Segments are only nearly equal.
func (d *destination) mostBytes(width int) int64 {
	if width == 1 {
		return d.segmentBytes
	}
	return d.segmentBytes / 10 * 9 * int64(width)
}

// groupBytes is the size past which a group of some width is ended.
func (d *destination) groupBytes(width int) int64 {
	if d.nodes <= d.space.Width {
		return d.mostBytes(width)
	}
	segmentBytes := max(leastSegmentBytes, d.tableBytes.Load()/int64(d.nodes*memberShare))
	return min(d.mostBytes(width), max(leastGroupBytes, segmentBytes*int64(d.space.Width)))
}

// fullShare is the fraction of groupBytes below which a writer never ends a group for its size.
const fullShare = 3

// FullGroupBytes is the size from which compaction should leave a table's groups alone. A writer
// never ends a smaller one for its size, so merging always ends.
func (s *Store) FullGroupBytes(snapshot *catalog.Snapshot, relation *catalog.Relation) int64 {
	d := s.groups.sizing(snapshot, relation)
	return d.groupBytes(max(1, min(d.space.Width, len(s.Eligible(d.space))))) / fullShare
}

// tableUsage is the bytes that a table's groups take, by storage space and node.
type tableUsage struct {
	contents *catalog.Contents
	bytes    map[spaceNode]int64
}

type spaceNode struct {
	space catalog.ID
	node  string
}

// storedBytes is how much each node has of a space. Only tables that have changed are counted again.
func (g *groupStore) storedBytes(snapshot *catalog.Snapshot, space catalog.ID) map[string]int64 {
	stored := map[string]int64{}
	for relation, contents := range snapshot.Stored() {
		usage, _ := g.usage.get(relation.ID)
		if usage == nil || usage.contents != contents {
			usage = usageOf(contents)
			g.usage.set(relation.ID, usage)
		}
		for key, bytes := range usage.bytes {
			if key.space == space {
				stored[key.node] += bytes
			}
		}
	}
	g.usage.deleteIf(func(table catalog.ID, _ *tableUsage) bool { return snapshot.RelationByID(table) == nil })
	return stored
}

func usageOf(contents *catalog.Contents) *tableUsage {
	usage := &tableUsage{contents, map[spaceNode]int64{}}
	for part := range contents.Units() {
		if part.Group == nil {
			continue
		}
		for _, m := range part.Group.Members() {
			usage.bytes[spaceNode{part.Group.Space, m.Node}] += m.Bytes
		}
	}
	return usage
}

package catalog

import "slices"

// BuiltInSpace names the storage space that always exists: one copy, on any Foundation node.
// Its ID is zero.
const BuiltInSpace = "builtin"

// SpaceOption is the option by which a table or a cluster names its storage space.
const SpaceOption = "storagespace"

const (
	kindSpace   objectKind = "storage space"
	kindCluster objectKind = "cluster"
)

// StorageSpace says how the rows of its tables are kept safe.
type StorageSpace struct {
	ID   ID
	Name string
	// A segment group has Width segments, and survives the loss of ParityWidth of them.
	Width, ParityWidth int
	// SegmentBytes is the segment_size that new tables take, or zero for the default.
	SegmentBytes int64 `json:",omitempty"`
}

// Cluster is the Foundation nodes that hold a storage space. A space has at most one.
type Cluster struct {
	ID      ID
	Name    string
	SpaceID ID
	// Participants is sorted. If it is empty, every Foundation node takes part, even a later one.
	Participants []string `json:",omitempty"`
	// Drained is sorted, and lists the nodes that are to hold nothing of the space.
	Drained []string `json:",omitempty"`
}

func (s *StorageSpace) identify() (*ID, name) { return &s.ID, name{0, kindSpace, s.Name} }
func (c *Cluster) identify() (*ID, name)      { return &c.ID, name{0, kindCluster, c.Name} }

// Admits reports whether a Foundation node may be given the cluster's files.
func (c *Cluster) Admits(node string) bool {
	return (len(c.Participants) == 0 || slices.Contains(c.Participants, node)) && !slices.Contains(c.Drained, node)
}

// Space is a storage space with its cluster: all that a writer needs to place files.
type Space struct {
	StorageSpace
	// Cluster is nil for the built-in space, and for one that can have no tables yet.
	Cluster *Cluster
}

var builtInSpace = StorageSpace{Name: BuiltInSpace, Width: 1}

// Copies is how many nodes hold a page, or a group that is too small to code.
func (s Space) Copies() int { return s.ParityWidth + 1 }

// Admits reports whether a Foundation node may be given the space's files.
func (s Space) Admits(node string) bool {
	return s.ID == 0 || s.Cluster != nil && s.Cluster.Admits(node)
}

// SpaceOf returns the space that a table's new rows go to. The table may be a transaction's own,
// or as an older snapshot had it.
func (s *Snapshot) SpaceOf(table *Relation) Space {
	if current := s.RelationByID(table.ID); current != nil {
		table = current
	}
	space, _ := s.SpaceByID(table.SpaceID)
	return space
}

// SpaceByID finds a storage space. One that was dropped has width 1 and admits no node.
func (s *Snapshot) SpaceByID(id ID) (space Space, ok bool) {
	if id == 0 {
		return Space{StorageSpace: builtInSpace}, true
	}
	found := find[*StorageSpace](s.objects, id)
	if found == nil {
		return Space{StorageSpace: StorageSpace{ID: id, Width: 1}}, false
	}
	space.StorageSpace = *found
	for _, cluster := range s.Clusters() {
		if cluster.SpaceID == id {
			space.Cluster = cluster
		}
	}
	return space, true
}

// Space finds a storage space.
func (s *Snapshot) Space(text string) (space Space, ok bool) {
	if found := find[*StorageSpace](s.names, name{0, kindSpace, text}); found != nil {
		return s.SpaceByID(found.ID)
	}
	return Space{StorageSpace: builtInSpace}, text == BuiltInSpace
}

// Spaces lists the built-in storage space, and then the others.
func (s *Snapshot) Spaces() []Space {
	list := []Space{{StorageSpace: builtInSpace}}
	for _, found := range children[*StorageSpace](s, 0, kindSpace) {
		space, _ := s.SpaceByID(found.ID)
		list = append(list, space)
	}
	return list
}

// Cluster finds a cluster.
func (s *Snapshot) Cluster(text string) *Cluster {
	return find[*Cluster](s.names, name{0, kindCluster, text})
}

// Clusters lists the clusters.
func (s *Snapshot) Clusters() []*Cluster { return children[*Cluster](s, 0, kindCluster) }

// Adding returns the cluster with more nodes, or with drained ones back in use.
func (c Cluster) Adding(nodes []string) Cluster {
	if len(c.Participants) > 0 {
		c.Participants = union(c.Participants, nodes)
	}
	c.Drained = slices.DeleteFunc(slices.Clone(c.Drained), func(node string) bool { return slices.Contains(nodes, node) })
	return c
}

// Draining returns the cluster with nodes that are to be emptied.
func (c Cluster) Draining(nodes []string) Cluster {
	c.Drained = union(c.Drained, nodes)
	return c
}

// Only returns the cluster with just these nodes.
func (c Cluster) Only(nodes []string) Cluster {
	c.Participants, c.Drained = union(nodes, nil), nil
	return c
}

func union(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

// TablesIn lists the tables that belong to a storage space, or still have rows in it.
func (s *Snapshot) TablesIn(space ID) (tables []*Relation) {
	for o := range values(s.objects) {
		table, ok := o.(*Relation)
		if !ok || table.IsView() {
			continue
		}
		in := table.SpaceID == space
		for part := range s.Contents(table.ID).Units() {
			in = in || part.SpaceID() == space
		}
		if in {
			tables = append(tables, table)
		}
	}
	return tables
}

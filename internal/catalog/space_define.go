package catalog

import (
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
)

// MaxWidth is the most segments in a group: the size of Reed-Solomon's field.
const MaxWidth = 256

func (s *StorageSpace) check() error {
	switch {
	case s.Width < 1 || s.Width > MaxWidth:
		return invalid("width must be between 1 and %d: %d", MaxWidth, s.Width)
	case s.ParityWidth < 0:
		return invalid("parity_width must not be negative: %d", s.ParityWidth)
	case s.ParityWidth >= s.Width:
		return invalid("parity_width (%d) must be below width (%d)", s.ParityWidth, s.Width).
			WithHint("The width counts the parity too.")
	}
	return nil
}

// CreateSpace adds a storage space. It can have tables once it has a cluster.
func (e *Edit) CreateSpace(s *StorageSpace) error {
	if _, taken := e.Space(s.Name); taken {
		return sqlerr.New(sqlerr.DuplicateObject, "storage space %q already exists", s.Name)
	}
	if err := s.check(); err != nil {
		return err
	}
	return e.create(s)
}

// CreateCluster gives a storage space its nodes. Foundations names every Foundation node.
func (e *Edit) CreateCluster(c *Cluster, foundations []string) error {
	space, ok := e.SpaceByID(c.SpaceID)
	switch {
	case e.Cluster(c.Name) != nil:
		return sqlerr.New(sqlerr.DuplicateObject, "cluster %q already exists", c.Name)
	case !ok:
		return droppedMeanwhile(sqlerr.UndefinedObject, "the storage space of cluster %q", c.Name)
	case space.ID == 0:
		return invalid("storage space %q is built in, and takes no cluster", space.Name)
	case space.Cluster != nil:
		return sqlerr.New(sqlerr.DuplicateObject, "a storage space has one cluster, and %q already has %q", space.Name, space.Cluster.Name)
	}
	if err := c.checkWidth(&space.StorageSpace, foundations); err != nil {
		return err
	}
	return e.create(c)
}

func (c *Cluster) checkWidth(space *StorageSpace, foundations []string) error {
	nodes := slices.DeleteFunc(slices.Clone(foundations), func(node string) bool { return !c.Admits(node) })
	if space.Width > len(nodes) {
		return invalid("width (%d) of storage space %q must not be above the node count (%d) of cluster %q", space.Width, space.Name, len(nodes), c.Name).
			WithDetail("Each segment of a group needs a Foundation node of its own.")
	}
	return nil
}

// SetSpace sends a table's new rows to a storage space. Compaction then moves the others.
func (e *Edit) SetSpace(table *Relation, space ID) error {
	current, err := e.Current(table)
	if err != nil {
		return err
	}
	moved := *current
	moved.SpaceID = space
	if err := e.checkSpace(&moved); err != nil {
		return err
	}
	return e.store(&moved)
}

func (e *Edit) checkSpace(table *Relation) error {
	switch space, ok := e.SpaceByID(table.SpaceID); {
	case !ok:
		return droppedMeanwhile(sqlerr.UndefinedObject, "the storage space of table %q", table.Name)
	case space.ID != 0 && space.Cluster == nil:
		return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "storage space %q has no cluster", space.Name).
			WithHint("Give it nodes with CREATE CLUSTER name WITH (storagespace = '%s').", space.Name)
	}
	return nil
}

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

// AlterSpace changes a storage space. Its code is fixed while it has tables. Foundations names
// every Foundation node.
func (e *Edit) AlterSpace(id ID, foundations []string, alter func(*StorageSpace)) error {
	old, err := e.ownSpace(id)
	if err != nil {
		return err
	}
	altered := old.StorageSpace
	alter(&altered)
	if err := altered.check(); err != nil {
		return err
	}
	if altered.Width == old.Width && altered.ParityWidth == old.ParityWidth {
		return e.store(&altered)
	}
	if tables := e.TablesIn(id); len(tables) > 0 {
		return sqlerr.New(sqlerr.ObjectInUse, "width and parity_width cannot change while storage space %q has tables", old.Name).
			WithDetail("It has table %s.", tables[0].Name).WithHint(moveHint)
	}
	if old.Cluster != nil {
		if err := old.Cluster.checkWidth(&altered, foundations); err != nil {
			return err
		}
	}
	return e.store(&altered)
}

const moveHint = "Move tables to another space with ALTER TABLE ... SET (storagespace = ...)."

func (e *Edit) ownSpace(id ID) (Space, error) {
	space, ok := e.SpaceByID(id)
	switch {
	case !ok:
		return space, droppedMeanwhile(sqlerr.UndefinedObject, "the storage space")
	case id == 0:
		return space, sqlerr.New(sqlerr.WrongObjectType, "storage space %q is built in, and cannot be changed", space.Name)
	}
	return space, nil
}

// DropSpace drops a storage space that has no cluster.
func (e *Edit) DropSpace(id ID) error {
	space, err := e.ownSpace(id)
	if err != nil {
		return err
	}
	if space.Cluster != nil {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop storage space %q while it has a cluster", space.Name).
			WithHint("Drop cluster %q first.", space.Cluster.Name)
	}
	e.deleteObject(&space.StorageSpace)
	return nil
}

// AlterCluster changes which nodes a cluster admits. Repair then moves the files.
func (e *Edit) AlterCluster(id ID, foundations []string, alter func(Cluster) Cluster) error {
	old := find[*Cluster](e.objects, id)
	if old == nil {
		return droppedMeanwhile(sqlerr.UndefinedObject, "the cluster")
	}
	altered := alter(*old)
	// A cluster that has lost nodes may take new ones, even if they are too few as yet.
	if slices.ContainsFunc(foundations, func(node string) bool { return old.Admits(node) && !altered.Admits(node) }) {
		space, _ := e.SpaceByID(old.SpaceID)
		if err := altered.checkWidth(&space.StorageSpace, foundations); err != nil {
			return err
		}
	}
	return e.store(&altered)
}

// DropCluster drops a cluster whose storage space has no tables.
func (e *Edit) DropCluster(id ID) error {
	cluster := find[*Cluster](e.objects, id)
	if cluster == nil {
		return droppedMeanwhile(sqlerr.UndefinedObject, "the cluster")
	}
	if tables := e.TablesIn(cluster.SpaceID); len(tables) > 0 {
		return sqlerr.New(sqlerr.DependentObjectsStillExist, "cannot drop cluster %q while its storage space has tables", cluster.Name).
			WithDetail("It has table %s.", tables[0].Name).WithHint(moveHint)
	}
	e.deleteObject(cluster)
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

package tabletest

import (
	"errors"
	"sync"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/catalog/catalogtest"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc/rpctest"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
)

// Cluster is several stores in one process, on simulated metadata, disks and networks.
type Cluster struct {
	Network  *rpctest.Network
	Metadata *catalog.Memory
	t        testing.TB
}

// Node is one run of a node's process.
type Node struct {
	*table.Store
	Name  string
	Roles member.Role
	// Folder is nil unless it is a Foundation node.
	Folder *vfs.Memory
	// Link is its way to the metadata.
	Link *catalogtest.Flaky
	// Stop closes the store, unless it has been closed.
	Stop func() error
}

// NewCluster returns a cluster with no nodes, which lasts as long as the test.
func NewCluster(t testing.TB) *Cluster {
	return &Cluster{Network: rpctest.New(t), Metadata: new(catalog.Memory), t: t}
}

// Add starts a node. The first makes Database and Schema.
func (c *Cluster) Add(name string, roles member.Role) *Node {
	c.t.Helper()
	var folder *vfs.Memory
	if roles.Has(member.Foundation) {
		folder = vfs.NewMemory()
	}
	n, err := c.Start(name, roles, folder)
	must(c.t, err)
	if len(n.Catalog().Databases()) == 0 {
		Bootstrap(c.t, n.Store)
	}
	return n
}

// Start runs a node on a folder, in place of any earlier process of that name.
func (c *Cluster) Start(name string, roles member.Role, folder *vfs.Memory) (_ *Node, err error) {
	n := &Node{Name: name, Roles: roles, Folder: folder, Link: &catalogtest.Flaky{Backend: c.Metadata}}
	cfg := table.ClusterConfig{Backend: n.Link, Endpoint: c.Network.Add(name, roles), Roster: c.Network.Roster(name), Pool: Pool(c.t, 256<<20)}
	if folder != nil {
		cfg.Disk = foundation.NewLocal(name, folder)
	}
	if n.Store, err = table.Join(c.t.Context(), cfg); err != nil {
		return nil, err
	}
	n.Stop = sync.OnceValue(n.Close)
	c.t.Cleanup(func() { must(c.t, n.Stop()) })
	return n, nil
}

// CreateSpace commits a storage space on all Foundation nodes.
func CreateSpace(t testing.TB, store *table.Store, name string, width, parityWidth int) catalog.ID {
	t.Helper()
	space, cluster := &catalog.StorageSpace{Name: name, Width: width, ParityWidth: parityWidth}, &catalog.Cluster{Name: name}
	nodes := member.Up(store.Roster(), member.Foundation)
	must(t, store.Alter(t.Context(), func(e *catalog.Edit) error {
		err := e.CreateSpace(space)
		cluster.SpaceID = space.ID
		return errors.Join(err, e.CreateCluster(cluster, nodes))
	}))
	return space.ID
}

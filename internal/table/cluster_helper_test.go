package table_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/catalog/catalogtest"
	"github.com/basalt/basalt/internal/maintain"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table/tabletest"
)

var (
	sqlNodes    = []string{"sql-1", "sql-2"}
	loaderNodes = []string{"loader-1", "loader-2"}
	foundations = []string{"foundation-1", "foundation-2", "foundation-3", "foundation-4"}
)

const adminNode = "admin"

// inBubble runs a subtest on a simulated clock.
func inBubble(t *testing.T, name string, test func(*testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// cluster has a node for each role, a storage space of width 3 and parity 1, and no grace period.
type cluster struct {
	*tabletest.Cluster
	t     *testing.T
	names []string
	space catalog.ID
	// prepare, if set, is shown each node that starts again.
	prepare func(*clusterNode)

	mu    sync.Mutex
	nodes map[string]*clusterNode
}

type clusterNode struct {
	*world
	process *tabletest.Node
}

func newCluster(t *testing.T) *cluster {
	// A bubble must outlast the endpoints' timers.
	t.Cleanup(func() { time.Sleep(time.Minute) })
	c := &cluster{Cluster: tabletest.NewCluster(t), t: t, nodes: map[string]*clusterNode{}}
	for role, names := range map[member.Role][]string{member.SQL: sqlNodes, member.Loader: loaderNodes, member.Foundation: foundations, member.Admin: {adminNode}} {
		for _, name := range names {
			c.adopt(c.Add(name, role))
		}
	}
	c.names, c.space = slices.Sorted(maps.Keys(c.nodes)), tabletest.CreateSpace(t, c.node(adminNode).Store, "wide", 3, 1)
	return c
}

func (c *cluster) adopt(process *tabletest.Node) {
	n := &clusterNode{&world{TB: c.t, Store: process.Store, Maintainer: maintain.New(process.Store), disk: process.Folder}, process}
	if n.Grace = 0; c.prepare != nil {
		c.prepare(n)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.nodes[process.Name] = n
}

func (c *cluster) node(name string) *clusterNode {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.nodes[name]
}

func (c *cluster) create(name string, options ...catalog.Option) *catalog.Relation {
	return tabletest.CreateTableIn(c.t, c.node(sqlNodes[0]).Store, c.space, name, columns(), options...)
}

// loseRequests makes every node's writes to the metadata go astray, though never two in a row.
func (c *cluster) loseRequests(seed uint64) {
	c.prepare = func(n *clusterNode) {
		random, calm := rand.New(rand.NewPCG(seed, uint64(slices.Index(c.names, n.process.Name)))), 0
		n.process.Link.SetFault(func() catalogtest.Fault {
			if calm--; calm > 0 {
				return catalogtest.None
			}
			calm = 3 + random.IntN(10)
			return catalogtest.LoseRequest + catalogtest.Fault(random.IntN(4))
		})
	}
	for _, name := range c.names {
		c.prepare(c.node(name))
	}
}

// kill cuts a node off for good, and returns what a power cut leaves of its disk.
func (c *cluster) kill(name string, random *rand.Rand) *vfs.Memory {
	process := c.node(name).process
	process.Link.Cut.Store(true)
	if c.Network.Down(name); process.Folder == nil {
		return nil
	}
	return process.Folder.Crash(random)
}

func (c *cluster) restart(name string, folder *vfs.Memory) {
	process, err := c.Start(name, c.node(name).process.Roles, folder)
	must(c.t, err)
	c.adopt(process)
}

func (c *cluster) healAll() {
	for _, name := range c.names {
		c.Network.Heal(name)
	}
	time.Sleep(3 * time.Second) // Nodes that were fenced take new epochs.
}

// files lists what the Foundation nodes have.
func (c *cluster) files() (files []string) {
	for _, name := range foundations {
		ids, err := c.node(name).Disk(name).List(c.t.Context())
		must(c.t, err)
		for _, id := range ids {
			files = append(files, fileOn(name, id))
		}
	}
	slices.Sort(files)
	return files
}

func fileOn(node string, id foundation.FileID) string { return node + ":" + id.String() }

// expectTidy heals the cluster, and checks that after a VACUUM each node's files are exactly those
// that are referenced.
func (c *cluster) expectTidy() {
	c.t.Helper()
	c.healAll()
	sql := c.node(sqlNodes[1])
	must(c.t, sql.Vacuum(c.t.Context()))
	snapshot, err := sql.Confirm(c.t.Context())
	must(c.t, err)
	var want []string
	for _, contents := range snapshot.Stored() {
		for part := range contents.Parts() {
			if part.Run != nil {
				c.t.Fatalf("the run %+v is left", part.Run)
			}
			for _, m := range part.Group.Members() {
				for _, id := range m.Files() {
					want = append(want, fileOn(m.Node, id))
				}
			}
		}
	}
	if slices.Sort(want); !slices.Equal(c.files(), want) {
		c.t.Fatalf("the disks have %v, want %v", c.files(), want)
	}
}

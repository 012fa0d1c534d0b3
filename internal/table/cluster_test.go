package table_test

import (
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/table/tabletest"
)

// onCluster runs a test with a table, and the two SQL nodes.
func onCluster(t *testing.T, test func(c *cluster, a, b *clusterNode, relation *catalog.Relation)) {
	synctest.Test(t, func(t *testing.T) {
		c := newCluster(t)
		test(c, c.node(sqlNodes[0]), c.node(sqlNodes[1]), c.create("t"))
	})
}

func (c *cluster) parts(relation *catalog.Relation) []*catalog.Part {
	snapshot, err := c.node(adminNode).Confirm(c.t.Context())
	must(c.t, err)
	return slices.Collect(snapshot.Contents(relation.ID).Parts())
}

func (c *cluster) lead() { c.node(adminNode).lead() }

func TestAStatementCostsOneRead(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		link := b.process.Link
		for id := range int64(10) {
			must(c.t, a.insert(relation, id))
			reads, swaps := link.Reads.Load(), link.Swaps.Load()
			b.expect(nil, relation, span(0, id+1)...)
			if reads, swaps = link.Reads.Load()-reads, link.Swaps.Load()-swaps; reads != 1 || swaps != 0 {
				c.t.Fatalf("a statement took %d reads and %d writes", reads, swaps)
			}
		}
	})
}

func TestAnIdleClusterWritesNothing(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		c.lead()
		must(c.t, errors.Join(a.insert(relation, 1), b.insert(relation, 2)))
		c.Network.Down(loaderNodes[0])
		time.Sleep(20 * time.Second)
		if parts := c.parts(relation); len(parts) != 1 || len(c.files()) != len(parts[0].Files()) {
			c.t.Errorf("at rest there are %d parts, and the files %v", len(parts), c.files())
		}
		var writes atomic.Int64
		for _, name := range c.names {
			writes.Add(-c.node(name).process.Link.Swaps.Load())
			if disk := c.node(name).disk; disk != nil {
				disk.SetFault(func(string) error { writes.Add(1); return nil })
			}
		}
		time.Sleep(time.Minute)
		for _, name := range c.names {
			writes.Add(c.node(name).process.Link.Swaps.Load())
		}
		if writes.Load() != 0 {
			c.t.Errorf("there were %d writes", writes.Load())
		}
	})
}

func TestAPinOnAnotherNodeKeepsFiles(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		must(c.t, errors.Join(a.insert(relation, span(0, bulkRows)...), a.insert(relation, bulkRows)))
		reader := b.begin()
		reader.KeepSnapshot()
		must(c.t, run(reader, func(*table.Statement) error { return nil }))
		must(c.t, errors.Join(a.Alter(c.t.Context(), drop(relation)), a.Vacuum(c.t.Context())))

		// Neither a cut that the roster does not show, nor one within the grace period, ends the pin.
		c.node(adminNode).Grace = time.Minute
		for _, cut := range []func(string){c.Network.Cut, c.Network.Down} {
			cut(sqlNodes[1])
			must(c.t, a.Vacuum(c.t.Context()))
		}
		c.healAll()
		b.expect(reader, relation, span(0, bulkRows+1)...)
		reader.Rollback()
		c.expectTidy()
	})
}

func TestAFencedNodeLosesOnlyItsOpenLoads(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		must(c.t, b.insert(relation, -1))
		bulk, small := b.begin(), b.begin()
		must(c.t, errors.Join(write(bulk, relation, span(0, bulkRows)...), write(small, relation, -2)))
		c.Network.Down(sqlNodes[1])
		must(c.t, a.Vacuum(c.t.Context()))
		if files, parts := c.files(), c.parts(relation); len(files) != len(parts[0].Files()) {
			c.t.Errorf("the files %v are left", files)
		}
		c.Network.Heal(sqlNodes[1])
		must(c.t, small.Commit(c.t.Context()))
		wantCode(c.t, bulk.Commit(c.t.Context()), sqlerr.SerializationFailure)
		must(c.t, b.insert(relation, span(0, bulkRows)...))
		c.expectTidy()
		a.expect(nil, relation, append([]int64{-1, -2}, span(0, bulkRows)...)...)
	})
}

func TestPagesOutliveTheirNodes(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		must(c.t, a.insert(relation, 1))
		first := c.parts(relation)[0].Run
		c.Network.Cut(first.Nodes[0]) // The roster has yet to notice.
		must(c.t, a.insert(relation, 2))
		b.expect(nil, relation, 1, 2)

		c.healAll()
		replaceFile(c.t, c.node(first.Nodes[0]).disk, first.Log.String(), make([]byte, first.Last.End()))
		wantCode(c.t, a.VerifyRun(c.t.Context(), first, first.Nodes[0]), sqlerr.DataCorrupted)
		c.node(adminNode).expect(nil, relation, 1, 2)

		c.Network.Down(first.Nodes[1])
		if _, err := a.readAs(relation, rowOf); err == nil || !strings.Contains(err.Error(), strings.Join(first.Nodes, ", ")) {
			c.t.Errorf("with both copies lost: got %v", err)
		}
		for _, name := range foundations[1:] {
			c.Network.Down(name)
		}
		wantCode(c.t, a.insert(relation, 3), sqlerr.ObjectNotInPrerequisiteState)
		c.expectTidy()
		a.expect(nil, relation, 1, 2)
	})
}

func TestABacklogOfPagesSlowsCommitsWhileNodesAreDown(t *testing.T) {
	onCluster(t, func(c *cluster, a, _ *clusterNode, relation *catalog.Relation) {
		must(c.t, a.Alter(c.t.Context(), func(e *catalog.Edit) error {
			backlog := catalog.Page{Log: foundation.FileID{Kind: foundation.PageLog}, Rows: 1}
			backlog.Frame.Length = 48 << 20
			return e.AppendPage(relation, backlog)
		}))
		for down, slow := range []bool{false, false, true} {
			for _, name := range foundations[:down] {
				c.Network.Down(name)
			}
			began := time.Now()
			if must(c.t, a.insert(relation, 1)); time.Since(began) > 100*time.Millisecond != slow {
				c.t.Errorf("with %d nodes down a commit took %v", down, time.Since(began))
			}
		}
	})
}

func TestALoaderDies(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		txn := a.begin()
		err := run(txn, func(s *table.Statement) error {
			writer, err := s.NewWriter(c.t.Context(), relation)
			must(c.t, errors.Join(err, appendAll(writer, batchesOf(span(0, bulkRows), rowOf))))
			for _, name := range loaderNodes {
				c.Network.Cut(name)
			}
			return writer.Close()
		})
		if txn.Rollback(); err == nil || !strings.Contains(err.Error(), "loader-") {
			c.t.Errorf("got %v, want an error that names the Loader", err)
		}
		// New work passes over Loaders that are gone, first one and then both.
		must(c.t, errors.Join(a.insert(relation, span(0, bulkRows)...), a.insert(relation, bulkRows)))
		c.Network.Heal(loaderNodes[0])
		for id := range int64(2) {
			must(c.t, errors.Join(a.insert(relation, bulkRows+1+id), a.Vacuum(c.t.Context())))
		}
		c.expectTidy()
		b.expect(nil, relation, span(0, bulkRows+3)...)
	})
}

func TestATableMovesToItsSpace(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		c.lead()
		safer := tabletest.CreateSpace(c.t, a.Store, "safer", 4, 2)
		must(c.t, errors.Join(a.insert(relation, span(0, bulkRows)...), a.insert(relation, bulkRows)))
		must(c.t, b.Alter(c.t.Context(), func(e *catalog.Edit) error { return e.SetSpace(relation, safer) }))
		must(c.t, a.insert(relation, bulkRows+1))
		time.Sleep(20 * time.Second)
		for _, part := range c.parts(relation) {
			if part.Group == nil || part.Group.Space != safer {
				c.t.Errorf("%+v has not moved", part)
			}
		}
		c.Network.Down(foundations[0])
		c.Network.Down(foundations[1])
		b.expect(nil, relation, span(0, bulkRows+2)...)
	})
}

// However far an older copy of the metadata is taken, it never passes for the newer.
func TestOlderMetadataNeverCatchesUpWithADisk(t *testing.T) {
	onCluster(t, func(c *cluster, a, _ *clusterNode, relation *catalog.Relation) {
		older := c.Metadata.Clone()
		must(c.t, errors.Join(a.insert(relation, 1), a.Vacuum(c.t.Context())))
		restored := tabletest.NewCluster(c.t)
		restored.Metadata = older
		sql := restored.Add(sqlNodes[0], member.SQL)
		for i := range 100 {
			tabletest.CreateTable(c.t, sql.Store, strings.Repeat("t", i+2), columns())
		}
		for _, name := range foundations {
			if _, err := restored.Start(name, member.Foundation, c.node(name).disk.Crash(nil)); err == nil || !strings.Contains(err.Error(), "older") {
				c.t.Errorf("%s: got %v", name, err)
			}
		}
	})
}

func TestAForeignDiskStopsCollection(t *testing.T) {
	onCluster(t, func(c *cluster, a, _ *clusterNode, relation *catalog.Relation) {
		must(c.t, errors.Join(a.insert(relation, 1), a.Alter(c.t.Context(), drop(relation))))
		before := c.files()
		must(c.t, a.Disk(foundations[3]).SetStamp(c.t.Context(), foundation.Stamp{Cluster: "other"}))
		if err := a.Vacuum(c.t.Context()); err == nil || !strings.Contains(err.Error(), "another cluster") || !slices.Equal(c.files(), before) {
			c.t.Errorf("got %v and the files %v, want %v", err, c.files(), before)
		}
		c.restart(foundations[3], vfs.NewMemory())
		c.expectTidy()
	})
}

func TestVacuumFindsTheElectedAdmin(t *testing.T) {
	onCluster(t, func(c *cluster, a, _ *clusterNode, relation *catalog.Relation) {
		c.adopt(c.Add("a spare admin", member.Admin))
		must(c.t, a.insert(relation, 1))
		wantCode(c.t, a.Vacuum(c.t.Context()), sqlerr.ObjectNotInPrerequisiteState)
		time.AfterFunc(time.Second, c.lead)
		c.expectTidy()
	})
}

func TestALoadKeepsItsOrderAcrossLoaders(t *testing.T) {
	table.SetLegBytes(t, 1<<20)
	onCluster(t, func(c *cluster, a, b *clusterNode, relation *catalog.Relation) {
		must(c.t, a.insert(relation, span(0, 3*bulkRows)...))
		if groups := len(c.parts(relation)); groups < 4 {
			c.t.Errorf("the load made %d groups", groups)
		}
		b.expect(nil, relation, span(0, 3*bulkRows)...)
		c.expectTidy()
	})
}

func TestATransactionLoadsIntoItsOwnSpace(t *testing.T) {
	onCluster(t, func(c *cluster, a, b *clusterNode, _ *catalog.Relation) {
		space, nodes := &catalog.StorageSpace{Name: "own", Width: 2, ParityWidth: 1}, &catalog.Cluster{Name: "own"}
		relation := &catalog.Relation{Name: "own", SchemaID: tabletest.SchemaID(a.Store), Columns: columns()}
		must(c.t, a.atomically(func(txn *table.Txn) error {
			return errors.Join(alter(txn, func(e *catalog.Edit) error {
				err := e.CreateSpace(space)
				nodes.SpaceID, relation.SpaceID = space.ID, space.ID
				return errors.Join(err, e.CreateCluster(nodes, foundations), e.CreateRelation(relation))
			}), write(txn, relation, span(0, bulkRows)...), write(txn, relation, bulkRows))
		}))
		c.Network.Down(foundations[0])
		b.expect(nil, relation, span(0, bulkRows+1)...)
	})
}

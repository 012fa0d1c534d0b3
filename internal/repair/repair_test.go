package repair_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/table/tabletest"
)

func TestALostNodeIsRebuiltAfterTheGracePeriod(t *testing.T) {
	inWorld(t, 5, 4, 1, func(w *world) {
		s := w.create(codedRows)
		contents, before := w.contents(s), w.members(s)
		lost := before[1].Node
		// One that comes back in time costs nothing.
		w.Network.Down(lost)
		time.Sleep(grace - moment)
		if states, left := w.states(s), w.health(s)[0].Tolerance(); states != "intact missing intact intact" || left != 0 {
			w.Fatalf("the group is %s, and can lose %d", states, left)
		}
		w.Network.Heal(lost)
		time.Sleep(grace)
		if !slices.Equal(w.members(s), before) {
			w.Fatal("the group changed")
		}
		w.Network.Down(lost)
		time.Sleep(grace + moment)
		w.expectWhole(s, contents)
		// Its files are garbage when it returns.
		w.Network.Heal(lost)
		time.Sleep(moment)
		if files, _ := w.nodes[lost].Folder.List(); len(files) != 1 {
			w.Fatalf("%s still has %v", lost, files)
		}
	})
}

func TestWhatEndsTheWaitForANode(t *testing.T) {
	for name, lose := range map[string]func(w *world, node string){
		"a shorter grace period": func(w *world, node string) {
			w.Network.Down(node)
			time.Sleep(moment)
			w.set(func(s *repair.Settings) { s.GracePeriod = time.Second })
		},
		"dropping it": func(w *world, node string) {
			w.Network.Down(node)
			w.Network.List.Remove(node)
		},
		"silence that the roster misses": func(w *world, node string) {
			w.Network.Cut(node)
			time.Sleep(grace + 15*time.Second)
		},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, 3, 3, 1, func(w *world) {
				s := w.create(copiedRows)
				contents := w.contents(s)
				lose(w, w.members(s)[0].Node)
				time.Sleep(moment)
				w.expectWhole(s, contents)
			})
		})
	}
}

func TestTheScrubFindsWhatNoQueryReads(t *testing.T) {
	inWorld(t, 4, 4, 1, func(w *world) {
		coded, copied := w.create(codedRows), w.create(copiedRows)
		want := [][][]byte{w.contents(coded), w.contents(copied)}
		parity, spare := w.members(coded)[2], w.members(copied)[1]
		w.flip(parity.Node, parity.ParityFile, 0.5)
		w.flip(spare.Node, spare.File, 0.5)
		time.Sleep(time.Minute)
		if w.members(coded)[2] != parity {
			w.Fatal("a scrub ran although it was turned off")
		}
		w.set(func(s *repair.Settings) { s.ScrubInterval = 24 * time.Hour })
		time.Sleep(2 * moment)
		w.expectWhole(coded, want[0])
		w.expectWhole(copied, want[1])
	})
}

func TestTheScrubHasDamagedPagesConverted(t *testing.T) {
	inWorld(t, 3, 3, 1, func(w *world) {
		s := w.create(copiedRows)
		w.insert(s, 10)
		log := w.members(s)[3]
		w.flip(log.Node, log.File, 0.5)
		w.set(func(s *repair.Settings) { s.ScrubInterval = time.Second })
		time.Sleep(moment + time.Second) // Sound pages would wait for 10 seconds.
		if slices.Contains(w.members(s), log) {
			w.Fatal("the pages are still there")
		}
		w.expectWhole(s, nil)
	})
}

func TestADegradedReadQueuesARepair(t *testing.T) {
	inWorld(t, 4, 4, 1, func(w *world) {
		s := w.create(codedRows)
		contents, m := w.contents(s), w.members(s)[0]
		w.flip(m.Node, m.File, 0.1)
		// The report waits for an admin.
		w.resign()
		w.expectRows(w.sql.Store, s)
		time.Sleep(moment)
		if states := w.states(s); states != "damaged intact intact intact" {
			w.Fatalf("the group is %s", states)
		}
		w.elect("standby")
		time.Sleep(moment)
		w.expectWhole(s, contents)
	})
}

func TestAWipedDiskIsRefilled(t *testing.T) {
	inWorld(t, 4, 4, 1, func(w *world) {
		s := w.create(codedRows)
		contents, m := w.contents(s), w.members(s)[3]
		for _, file := range m.Files() {
			w.remove(m.Node, file)
		}
		time.Sleep(10*time.Second + moment)
		w.expectWhole(s, contents)
	})
}

func TestBadGroupsAndDisksDoNotStopTheQueue(t *testing.T) {
	inWorld(t, 3, 3, 1, func(w *world) {
		hopeless, s := w.create(copiedRows), w.create(copiedRows)
		for _, m := range w.members(hopeless) {
			w.flip(m.Node, m.File, 0.5)
		}
		contents, m := w.contents(s), w.members(s)[0]
		w.remove(m.Node, m.File)
		w.nodes[m.Node].Folder.SetFault(func(string) error { return syscall.ENOSPC })
		w.set(func(s *repair.Settings) { s.ScrubInterval = time.Second })
		time.Sleep(3 * moment)
		w.nodes[m.Node].Folder.SetFault(nil)
		w.expectWhole(s, contents)
		if health := w.health(hopeless)[0]; health.Failure == "" || health.Tolerance() >= 0 {
			w.Fatalf("the hopeless group is said to be %+v", health)
		}
	})
}

func TestTheMostEndangeredGoFirstAtTheSetRate(t *testing.T) {
	inWorld(t, 3, 3, 2, func(w *world) {
		for range 8 {
			w.create(copiedRows)
		}
		// Each file counts as 64 kB, and so takes one of the node's two turns for 2 seconds.
		w.set(func(s *repair.Settings) { s.RepairRate = 64 << 10 })
		w.resign()
		endangered := w.tables[5]
		for _, s := range w.tables {
			for _, m := range w.members(s) {
				if m.Node == "f0" || m.Node == "f1" && s == endangered {
					w.remove(m.Node, m.File)
				}
			}
		}
		whole := func() (n int) {
			for _, s := range w.tables {
				n += w.health(s)[0].Tolerance() / 2
			}
			return n
		}
		w.elect("admin")
		time.Sleep(2500 * time.Millisecond)
		if left, n := w.health(endangered)[0].Tolerance(), whole(); left == 0 || n > 4 {
			w.Fatalf("the endangered group can lose %d, and %d groups are whole", left, n)
		}
		if time.Sleep(10 * time.Second); whole() != len(w.tables) {
			w.Fatalf("only %d groups are whole", whole())
		}
	})
}

func TestNewNodesFillAndDrainedOnesEmpty(t *testing.T) {
	inWorld(t, 2, 2, 1, func(w *world) {
		for range 12 {
			w.create(copiedRows)
		}
		expectShares := func(nodes ...string) {
			w.Helper()
			bytes, byNode := w.snapshot().Usage(w.space)
			for _, node := range nodes {
				if share := 2 * bytes / int64(len(nodes)); byNode[node] < share*95/100 || len(byNode) != len(nodes) {
					w.Fatalf("the nodes have %v", byNode)
				}
			}
		}
		// A reader of the old places keeps them.
		first := w.tables[0]
		old := tabletest.View(w, w.sql.Store, first.Relation)
		w.add("f2", member.Foundation)
		w.add("f3", member.Foundation)
		time.Sleep(15 * time.Second)
		expectShares("f0", "f1", "f2", "f3")
		w.alterCluster(func(c catalog.Cluster) catalog.Cluster { return c.Draining([]string{"f0", "f1"}) })
		time.Sleep(moment)
		expectShares("f2", "f3")
		w.must(w.sql.maintainer.Vacuum(w.Context()))
		w.expectView(old, first)

		version := w.snapshot().Version()
		if time.Sleep(2 * time.Minute); w.snapshot().Version() != version {
			w.Fatal("an even cluster went on committing")
		}
		for _, s := range w.tables {
			w.expectWhole(s, nil)
		}
	})
}

func TestGroupsSpreadToANewZone(t *testing.T) {
	inWorld(t, 4, 4, 2, func(w *world) {
		s := w.create(codedRows)
		contents := w.contents(s)
		for _, name := range []string{"x0", "x1", "x2"} {
			w.add(name, member.Foundation)
			w.Network.List.Put(member.Member{Name: name, Roles: member.Foundation, Zone: "x", Up: true})
		}
		time.Sleep(15 * time.Second)
		if inX := slices.DeleteFunc(w.members(s), func(m catalog.Member) bool { return !strings.HasPrefix(m.Node, "x") }); len(inX) != 2 {
			w.Fatalf("the group is on %v", w.members(s))
		}
		w.expectWhole(s, contents)
	})
}

func TestTheBuiltInSpaceStaysUntilItsTablesAreMoved(t *testing.T) {
	inWorld(t, 1, 0, 0, func(w *world) {
		s := w.create(codedRows)
		before := w.members(s)
		w.add("f1", member.Foundation)
		w.add("f2", member.Foundation)
		w.space = tabletest.CreateSpace(w, w.sql.Store, "wide", 3, 1)
		if time.Sleep(time.Minute); !slices.Equal(w.members(s), before) {
			w.Fatal("the table moved")
		}
		w.must(w.sql.Alter(w.Context(), func(e *catalog.Edit) error { return e.SetSpace(s.Relation, w.space) }))
		time.Sleep(moment)
		w.expectWhole(s, nil)
		w.Network.Down("f0")
		w.expectRows(w.nodes["f2"].Store, s)
	})
}

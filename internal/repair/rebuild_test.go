package repair_test

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair"
	"github.com/basalt/basalt/internal/sqlerr"
)

var seeds = flag.Uint64("seeds", 4, "how many seeds the randomised test tries")

// harm does one of the things that can happen to a member, and returns the node if it is lost.
func (w *world) harm(m catalog.Member) (lost []string) {
	files := m.Files()
	switch file := files[w.random.IntN(len(files))]; w.random.IntN(5) {
	case 0:
		w.Network.Down(m.Node)
		return []string{m.Node}
	case 1:
		w.Network.Cut(m.Node)
		return []string{m.Node}
	case 2:
		w.remove(m.Node, file)
	default:
		w.flip(m.Node, file, w.random.Float64())
	}
	return nil
}

func TestRebuildUndoesAnyHarmUpToTheParity(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			inWorld(t, 7, 5, 2, func(w *world) {
				w.random = rand.New(rand.NewPCG(seed, 0))
				s := w.create([]int{codedRows, codedRows, copiedRows}[seed%3])
				contents := w.contents(s)
				for range 4 {
					var lost []string
					members := w.members(s)
					for _, i := range w.random.Perm(len(members))[:2] {
						lost = append(lost, w.harm(members[i])...)
					}
					w.mustRebuild()
					w.expectWhole(s, contents)
					for _, node := range lost {
						w.Network.Heal(node)
					}
				}
				if written := w.mustRebuild(); written != (repair.Written{}) {
					w.Fatalf("a whole cluster was sent %+v", written)
				}
			})
		})
	}
}

func TestRebuildMendsMoreFilesThanTheParityIfTheirStripesDiffer(t *testing.T) {
	inWorld(t, 3, 3, 1, func(w *world) {
		s := w.create(codedRows)
		contents := w.contents(s)
		for i, m := range w.members(s) {
			w.flip(m.Node, m.File, 0.1+0.35*float64(i))
		}
		if written := w.mustRebuild(); written.Segments != 3 {
			w.Fatalf("wrote %+v", written)
		}
		w.expectWhole(s, contents)
	})
}

func (w *world) expectRefusal(code sqlerr.Code, words ...string) {
	w.Helper()
	_, err := w.rebuild()
	if !sqlerr.Is(err, code) || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(err.Error(), word) }) {
		w.Fatalf("got %v, want %s with %q", err, code, words)
	}
}

func TestRebuildSaysWhatStopsIt(t *testing.T) {
	inWorld(t, 4, 4, 1, func(w *world) {
		coded, copied := w.create(codedRows), w.create(copiedRows)
		lost := w.members(copied)[0].Node
		w.Network.Down(lost)
		w.expectRefusal(sqlerr.ObjectNotInPrerequisiteState, "no spare node", lost)
		w.expectWhole(copied, nil)

		second := w.members(copied)[1].Node
		w.Network.Down(second)
		w.expectRefusal(sqlerr.DataCorrupted, "more than its parity", lost, second)
		w.Network.Heal(lost)
		w.Network.Heal(second)

		m := w.members(coded)[0]
		w.remove(m.Node, m.File)
		w.nodes[m.Node].Folder.SetFault(func(string) error { return syscall.ENOSPC })
		w.expectRefusal(sqlerr.DiskFull, "could not rebuild")
		w.nodes[m.Node].Folder.SetFault(nil)
		w.mustRebuild()
		w.expectWhole(coded, nil)
	})
}

func TestRebuildEmptiesADrainedNodeOfPagesToo(t *testing.T) {
	inWorld(t, 3, 2, 1, func(w *world) {
		s := w.create(copiedRows)
		w.insert(s, 10)
		drained := w.members(s)[2].Node
		w.alterCluster(func(c catalog.Cluster) catalog.Cluster { return c.Draining([]string{drained}) })
		if w.mustRebuild(); w.holds(drained) {
			w.Fatalf("the table is on %v", w.members(s))
		}
		w.expectWhole(s, nil)
	})
}

func TestRebuildDoesNotPassOverPagesThatItCannotConvert(t *testing.T) {
	inWorld(t, 3, 2, 1, func(w *world) {
		s := w.create(copiedRows)
		w.insert(s, 10)
		txn := w.sql.Begin()
		statement, err := txn.Statement(w.Context())
		w.must(err)
		w.must(statement.Truncate(w.Context(), s.Relation))
		w.Network.Down(w.members(s)[2].Node)
		w.expectRefusal(sqlerr.ObjectInUse, "pages")
		txn.Rollback()
		w.mustRebuild()
		w.expectWhole(s, nil)
	})
}

func TestRebuildDoesNotWaitForAThrottledMove(t *testing.T) {
	inWorld(t, 3, 3, 1, func(w *world) {
		s := w.create(codedRows)
		w.set(func(s *repair.Settings) { s.RepairRate = 1 << 10 })
		m := w.members(s)[0]
		w.remove(m.Node, m.File)
		time.Sleep(10*time.Second + moment)
		if states := w.states(s); states != "rebuilding intact intact" {
			w.Fatalf("the group is %s", states)
		}
		start := time.Now()
		if w.mustRebuild(); time.Since(start) > moment {
			w.Fatalf("it took %v on the simulated clock", time.Since(start))
		}
		w.expectWhole(s, nil)
	})
}

func TestRebuildDoesNotGoByALaggingRoster(t *testing.T) {
	inWorld(t, 3, 2, 1, func(w *world) {
		w.unannounced = []string{w.members(w.create(copiedRows))[0].Node}
		w.Network.Down(w.unannounced[0])
		if written := w.mustRebuild(); written.Segments > 0 {
			w.Fatalf("wrote %+v", written)
		}
	})
}

// At each operation of a move in turn, the disk fails and the admin loses the lead.
func TestRebuildOutlivesItsAdmin(t *testing.T) {
	inWorld(t, 3, 3, 1, func(w *world) {
		s := w.create(copiedRows)
		contents, admins := w.contents(s), []string{"admin", "standby"}
		for step, reached := 0, true; reached; step++ {
			m := w.members(s)[0]
			w.remove(m.Node, m.File)
			arrived, done := make(chan struct{}), make(chan struct{})
			var mu sync.Mutex
			count := 0
			w.nodes[m.Node].Folder.SetFault(func(string) error {
				mu.Lock()
				defer mu.Unlock()
				if count++; count == step+1 {
					close(arrived)
					return syscall.EIO
				}
				return nil
			})
			var err error
			go func() {
				_, err = w.rebuild()
				close(done)
			}()
			select {
			case <-arrived:
				w.elect(admins[(step+1)%2])
			case <-done:
				reached = false
			}
			<-done
			w.must(err)
			w.nodes[m.Node].Folder.SetFault(nil)
			w.expectWhole(s, contents)
			time.Sleep(moment)
			w.must(w.sql.maintainer.Vacuum(w.Context()))
			if files, _ := w.nodes[m.Node].Folder.List(); len(files) != 2 {
				w.Fatalf("step %d left %v", step, files)
			}
		}
	})
}

func TestAMoveAndACompactionNeverUndoEachOther(t *testing.T) {
	inWorld(t, 3, 2, 1, func(w *world) {
		s := w.create(copiedRows)
		read := slices.Collect(w.snapshot().Contents(s.ID).Parts())
		m := w.members(s)[0]
		w.remove(m.Node, m.File)
		w.mustRebuild()
		moved := slices.Collect(w.snapshot().Contents(s.ID).Parts())
		// A compaction that read the group before the move may still commit, but a second move may not.
		w.must(w.sql.Alter(w.Context(), func(e *catalog.Edit) error { return e.Replace(read, []*catalog.Group{moved[0].Group}) }))
		err := w.sql.Alter(w.Context(), func(e *catalog.Edit) error { return e.MoveMember(s.ID, read[0].Position, m, m) })
		if !sqlerr.Is(err, sqlerr.SerializationFailure) {
			w.Fatalf("got %v", err)
		}
		w.expectWhole(s, nil)
	})
}

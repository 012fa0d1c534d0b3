package table_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

func lock(ctx context.Context, txn *table.Txn, relation *catalog.Relation) error {
	return run(txn, func(s *table.Statement) error { return s.Lock(ctx, relation) })
}

// onTwoNodes runs a test with two tables: on a lone server, and on two SQL nodes.
func onTwoNodes(t *testing.T, test func(t *testing.T, a, b *world, x, y *catalog.Relation)) {
	inBubble(t, "alone", func(t *testing.T) {
		w := newWorld(t)
		test(t, w, w, w.create("x"), w.create("y"))
	})
	inBubble(t, "cluster", func(t *testing.T) {
		c := newCluster(t)
		test(t, c.node(sqlNodes[0]).world, c.node(sqlNodes[1]).world, c.create("x"), c.create("y"))
	})
}

func TestWritersQueueInOrder(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b *world, x, _ *catalog.Relation) {
		holder, order := a.begin(), make(chan int, 4)
		must(t, lock(t.Context(), holder, x))
		// One that gives up holds up nobody, and neither inserts nor maintenance wait for long.
		brief, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if lock(brief, b.begin(), x) == nil {
			t.Fatal("two transactions have the lock")
		}
		must(t, b.insert(x, 1))
		wantCode(t, b.Vacuum(t.Context()), sqlerr.LockNotAvailable)
		for i := range cap(order) {
			txn := []*world{a, b}[i%2].Begin()
			go func() {
				defer txn.Rollback()
				if err := lock(t.Context(), txn, x); err != nil {
					t.Error(err)
				}
				order <- i
			}()
			time.Sleep(time.Second)
		}
		if len(order) > 0 {
			t.Fatal("a writer did not wait")
		}
		must(t, holder.Commit(t.Context()))
		for i := range cap(order) {
			if got := <-order; got != i {
				t.Fatalf("writer %d had turn %d", got, i)
			}
		}
		time.Sleep(time.Second)
		if snapshot, err := a.Confirm(t.Context()); err != nil || len(snapshot.Claims()) > 0 {
			t.Fatalf("claims are left, or %v", err)
		}
	})
}

func TestADeadlockFailsTheWriterThatClosesIt(t *testing.T) {
	onTwoNodes(t, func(t *testing.T, a, b *world, x, y *catalog.Relation) {
		first, second, outcome := a.begin(), b.begin(), make(chan error)
		must(t, lock(t.Context(), first, x))
		must(t, truncate(second, y))
		go func() { outcome <- lock(t.Context(), first, y) }()
		time.Sleep(time.Second)
		// To strengthen a lock that another waits for is no deadlock.
		must(t, lock(t.Context(), second, y))
		wantCode(t, lock(t.Context(), second, x), sqlerr.DeadlockDetected)
		second.Rollback()
		must(t, <-outcome)
	})
}

func TestAFencedNodeLosesItsLocksAndChanges(t *testing.T) {
	inBubble(t, "cluster", func(t *testing.T) {
		c := newCluster(t)
		a, b, x := c.node(sqlNodes[0]), c.node(sqlNodes[1]), c.create("x")
		must(t, a.insert(x, 1, 2))
		paused := a.begin()
		must(t, change(paused, x, 0, only(1)))
		c.Network.Down(sqlNodes[0])
		must(t, b.Vacuum(t.Context()))
		must(t, b.change(x, 0, only(2)))
		c.healAll()
		wantCode(t, paused.Commit(t.Context()), sqlerr.SerializationFailure)
		a.expectVersions(nil, x, versionsOf(1))
	})
}

// Neither writers nor maintenance fail or starve each other, and no change is lost.
func TestConcurrentChangesAllTakeEffect(t *testing.T) {
	const writers, commits = 4, 25
	onTwoNodes(t, func(t *testing.T, a, b *world, x, _ *catalog.Relation) {
		must(t, a.insert(x, span(0, writers*commits)...))
		want := versionsOf(span(0, writers*commits)...)
		var running sync.WaitGroup
		for writer := range int64(writers) {
			ids, w := span(writer*commits, commits), []*world{a, b}[writer%2]
			for _, id := range ids {
				want.change(id%3, only(id))
			}
			running.Go(func() {
				for _, id := range ids {
					if err := w.change(x, id%3, only(id)); err != nil {
						t.Error(err)
					}
					if rand.IntN(4) == 0 {
						if err := w.Vacuum(t.Context()); err != nil {
							t.Error(err)
						}
					}
				}
			})
		}
		running.Wait()
		a.expectVersions(nil, x, want)
	})
}

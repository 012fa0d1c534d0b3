package catalog_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/catalog/catalogtest"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/page"
)

// join opens the catalog, which has the fixture's table, as one of many nodes.
func join(t testing.TB, backend catalog.Backend, name string) *fixture {
	t.Helper()
	c, err := catalog.Open(t.Context(), backend, catalog.Config{Node: name, Shared: true})
	must(t, err)
	t.Cleanup(c.Close)
	s := c.Snapshot()
	return &fixture{t, c, s.Relation(s.Schema(s.Database("d").ID, "s").ID, "t")}
}

func prepared(t testing.TB) *catalog.Memory {
	memory := new(catalog.Memory)
	open(t, memory, func(*fixture) {})
	return memory
}

func (f *fixture) confirm() *catalog.Snapshot {
	f.Helper()
	s, err := f.Confirm(f.Context())
	must(f, err)
	return s
}

// distant is a backend at the end of a slow line. It counts the times that it is read whole.
type distant struct {
	catalog.Backend
	latency time.Duration
	loads   atomic.Int64
}

func (d *distant) Read(ctx context.Context, from string) (map[string][]byte, error) {
	if time.Sleep(d.latency); from == "" {
		d.loads.Add(1)
	}
	defer time.Sleep(d.latency)
	return d.Backend.Read(ctx, from)
}

func (d *distant) Swap(ctx context.Context, swap catalog.Swap) (map[string][]byte, error) {
	time.Sleep(d.latency)
	defer time.Sleep(d.latency)
	return d.Backend.Swap(ctx, swap)
}

func TestANodeCatchesUp(t *testing.T) {
	memory := prepared(t)
	line := &distant{Backend: memory}
	a, b := join(t, memory, "a"), join(t, line, "b")
	var rows int64
	for _, c := range []struct{ commits, groups, loads int }{{1, 1, 0}, {100, 1, 0}, {1, stagedGroups, 0}, {1, 3000, 1}, {2100, 1, 1}} {
		line.loads.Store(0)
		for range c.commits {
			must(t, a.appendGroups(c.groups))
		}
		rows += int64(c.commits * c.groups)
		if got := b.confirm().Contents(b.table.ID).Rows(); got != rows || line.loads.Load() != int64(c.loads) {
			t.Fatalf("after %+v the other node has %d rows of %d, and has read everything %d times", c, got, rows, line.loads.Load())
		}
		must(t, a.commit(func(e *catalog.Edit) error { return e.Truncate(a.table, a.Snapshot()) }))
		rows = 0
		must(t, a.commit(nil))
		b.confirm()
	}
	if records, _ := memory.Read(t.Context(), ""); len(records) > 2100 {
		t.Errorf("%d records are left", len(records))
	}
}

func TestNamesAndIDsAcrossNodes(t *testing.T) {
	memory := prepared(t)
	a, b := join(t, memory, "a"), join(t, memory, "b")
	define := func(r *catalog.Relation) catalog.Change {
		return func(e *catalog.Edit) error { return e.CreateRelation(r) }
	}
	first, second, third := newTable(a.table.SchemaID, "u"), newTable(a.table.SchemaID, "u"), newTable(a.table.SchemaID, "u")
	_, errA := a.Preview(a.Snapshot(), define(first))
	_, errB := b.Preview(b.Snapshot(), define(second))
	if must(t, errors.Join(errA, errB)); first.ID == second.ID {
		t.Fatalf("both nodes gave out ID %d", first.ID)
	}
	must(t, a.commit(define(first)))
	wantCode(t, b.commit(define(second)), sqlerr.DuplicateTable)

	// The name passes to another table in one commit, which b must replay and then build on.
	must(t, a.commit(func(e *catalog.Edit) error {
		return errors.Join(e.DropRelations([]catalog.ID{first.ID}, false), e.CreateRelation(third))
	}))
	must(t, b.commit(func(e *catalog.Edit) error { return e.AppendGroup(third, groupOf(1)) }))
	if found := b.Snapshot().Relation(third.SchemaID, "u"); found == nil || found.ID != third.ID {
		t.Errorf("the name leads to %v, want ID %d", found, third.ID)
	}
}

// Near nodes commit without a pause, and a far one makes staged commits among them.
func TestNoNodeStarves(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		memory := prepared(t)
		far := join(t, &distant{Backend: memory, latency: 20 * time.Millisecond}, "far")
		var (
			near    sync.WaitGroup
			done    atomic.Bool
			commits [3]int64
		)
		for i := range commits {
			f := join(t, &distant{Backend: memory, latency: time.Duration(i+1) * time.Millisecond}, fmt.Sprint(i))
			near.Go(func() {
				for ; !done.Load() && f.appendGroups(1) == nil; commits[i]++ {
				}
			})
		}
		var rows int64
		for _, groups := range []int{1, 1, stagedGroups, 1, stagedGroups, 1} {
			time.Sleep(100 * time.Millisecond)
			began := time.Now()
			if err := far.appendGroups(groups); err != nil || time.Since(began) > time.Second {
				t.Errorf("a commit of %d groups took %v: %v", groups, time.Since(began), err)
			}
			rows += int64(groups)
		}
		done.Store(true)
		near.Wait()
		if slices.Max(commits[:]) > 5*slices.Min(commits[:]) {
			t.Errorf("the near nodes made %v commits", commits)
		}
		far.confirm()
		far.expectRows(rows + commits[0] + commits[1] + commits[2])
	})
}

// Every node's requests are lost, delayed and repeated. A group is known by its Bytes.
func TestAnswersAreTrueAmongManyNodes(t *testing.T) {
	for seed := range uint64(8) {
		synctest.Test(t, func(t *testing.T) {
			memory := prepared(t)
			var (
				nodes                 sync.WaitGroup
				mu                    sync.Mutex
				acknowledged, unknown = map[int64]int{}, map[int64]int{}
			)
			for n := range int64(4) {
				random := rand.New(rand.NewPCG(seed, uint64(n)))
				flaky := &catalogtest.Flaky{Backend: memory}
				f := join(t, &distant{Backend: flaky, latency: time.Duration(1 + random.IntN(1e6))}, fmt.Sprint(n))
				faults := rand.New(rand.NewPCG(seed, random.Uint64()))
				flaky.SetFault(func() catalogtest.Fault { return catalogtest.Fault(max(0, faults.IntN(12)-7)) })
				nodes.Go(func() {
					for i := range int64(25) {
						id, groups := n*100+i, 1+130*(random.IntN(10)/9)
						if random.IntN(12) == 0 {
							time.AfterFunc(time.Duration(random.IntN(5e6)), func() { flaky.Cut.Store(true) })
						}
						err := f.commit(func(e *catalog.Edit) (err error) {
							for range groups {
								group := groupOf(1)
								group.Segments[0].Bytes = id
								err = errors.Join(err, e.AppendGroup(f.table, group))
							}
							return err
						})
						flaky.Cut.Store(false)
						mu.Lock()
						if err == nil {
							acknowledged[id] = groups
						} else if sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
							unknown[id] = groups
						}
						mu.Unlock()
					}
					time.Sleep(time.Second)
					flaky.Cut.Store(false)
				})
			}
			nodes.Wait()
			found := map[int64]int{}
			for part := range join(t, memory, "judge").contents().Parts() {
				found[part.Size().Bytes]++
			}
			maps.DeleteFunc(found, func(id int64, groups int) bool { return unknown[id] == groups })
			if !maps.Equal(found, acknowledged) || len(acknowledged) < 50 {
				t.Errorf("seed %d: found %v, want %v", seed, found, acknowledged)
			}
		})
	}
}

// swapped is a backend that can be exchanged for another.
type swapped struct{ catalog.Backend }

func TestReplacedMetadataStopsANode(t *testing.T) {
	for _, commits := range []int{0, 3, 10} {
		memory := prepared(t)
		backend := &swapped{memory}
		f := join(t, backend, "a")
		older := memory.Clone()
		for range 4 {
			must(t, f.appendGroups(1))
		}
		// The older copy ends behind the node, level with it, or ahead.
		other := join(t, older, "b")
		for range commits {
			must(t, other.appendGroups(1))
		}
		backend.Backend = older
		_, err := f.Confirm(t.Context())
		for _, err := range []error{err, f.appendGroups(1)} {
			if err == nil || !strings.Contains(err.Error(), "older copy") {
				t.Errorf("after %d commits to the older copy: got %v", commits, err)
			}
		}
	}
}

func TestPagesOfAlternatingNodesShareRuns(t *testing.T) {
	open(t, new(catalog.Memory), func(f *fixture) {
		const pages = 1000
		for i := range int64(pages) {
			p := catalog.Page{Log: foundation.FileID{Epoch: uint32(i % 2), Kind: foundation.PageLog}, Rows: 1}
			p.Frame, p.Previous = page.Ref{Offset: i, Length: 1}, page.Ref{Offset: i - 2, Length: 1}
			must(t, f.commit(func(e *catalog.Edit) error { return e.AppendPage(f.table, p) }))
		}
		if runs := len(slices.Collect(f.contents().Parts())); runs != 32 {
			t.Errorf("the pages are in %d runs", runs)
		}
		f.expectRows(pages)
	})
}

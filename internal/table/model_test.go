package table_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
)

// modelTable is what a table must hold.
type modelTable struct {
	relation    *catalog.Relation
	ids         []int64
	truncations int
}

// modelTxn is an open transaction on one table.
type modelTxn struct {
	*table.Txn
	node  *table.Store
	table *modelTable
	// kept is the table as of the first statement, if the transaction keeps its snapshot.
	kept *modelTable
	own  []int64
	// removed is what TRUNCATE saw, and truncations the count that its first statement saw, or -1.
	removed     map[int64]bool
	truncations int
}

// seen is the committed state that the transaction reads.
func (m *modelTxn) seen() *modelTable {
	if m.kept != nil {
		return m.kept
	}
	return m.table
}

func (m *modelTxn) applied(to *modelTable) []int64 {
	return append(slices.DeleteFunc(slices.Clone(to.ids), func(id int64) bool { return m.removed[id] }), m.own...)
}

// doomed reports whether another transaction has also replaced the table's rows.
func (m *modelTxn) doomed(by *modelTable) bool {
	return m.truncations >= 0 && by.truncations > m.truncations && len(m.own) > 0
}

type model struct {
	// world is the node that takes the next step.
	*world
	random *rand.Rand
	// upset does something bad, such as cutting the power.
	upset  func()
	tables []*modelTable
	txns   []*modelTxn
	nextID int64
}

// Interleaved transactions, maintenance and power cuts always show what the model holds.
func TestModel(t *testing.T) {
	for seed := range *seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			m, metadata := &model{random: rand.New(rand.NewPCG(seed, 0))}, new(catalog.Memory)
			m.world = openWorld(t, metadata, vfs.NewMemory(), 256<<20)
			m.upset = func() {
				metadata, m.txns = metadata.Clone(), nil
				m.world = openWorld(t, metadata, m.disk.Crash(m.random), 256<<20)
				m.expectCommitted()
			}
			for i := range uint64(2) {
				m.tables = append(m.tables, &modelTable{relation: m.create(fmt.Sprint(i), layouts[(seed+i)%uint64(len(layouts))]...)})
			}
			for range 300 {
				m.step()
			}
			m.upset()
			m.expectTidy()
			m.expectCommitted()
		})
	}
}

// The same holds when each step is on another node, requests to the metadata go astray, a
// Foundation node is down, and nodes lose power.
func TestModelOfACluster(t *testing.T) {
	for seed := range (*seeds + 1) / 2 {
		inBubble(t, fmt.Sprint(seed), func(t *testing.T) {
			m, c := &model{random: rand.New(rand.NewPCG(seed, 1))}, newCluster(t)
			c.loseRequests(seed)
			for i := range uint64(2) {
				m.tables = append(m.tables, &modelTable{relation: c.create(fmt.Sprint(i), layouts[(seed+i)%uint64(len(layouts))]...)})
			}
			m.upset = func() {
				c.healAll()
				name := c.names[m.random.IntN(len(c.names))]
				m.txns = slices.DeleteFunc(m.txns, func(txn *modelTxn) bool { return txn.node == c.node(name).Store })
				c.restart(name, c.kill(name, m.random))
				c.Network.Down(foundations[m.random.IntN(len(foundations))])
			}
			for step := range 300 {
				if step%50 == 49 {
					m.upset()
				}
				m.world = c.node(sqlNodes[m.random.IntN(len(sqlNodes))]).world
				m.step()
			}
			for _, txn := range m.txns {
				txn.Rollback()
			}
			m.world = c.node(sqlNodes[0]).world
			m.expectCommitted()
			c.expectTidy()
			m.expectCommitted()
		})
	}
}

func (m *model) expectCommitted() {
	for _, t := range m.tables {
		m.expect(nil, t.relation, t.ids...)
	}
}

func (m *model) step() {
	switch n := m.random.IntN(100); {
	case n < 1:
		m.upset()
	case n < 4:
		must(m, m.Vacuum(m.Context()))
	case n < 8:
		must(m, m.SealPages(m.Context()))
	case n < 18:
		must(m, m.Tick(m.Context()))
	case len(m.txns) == 0 || n < 45 && len(m.txns) < 4:
		txn := &modelTxn{Txn: m.begin(), node: m.Store, table: m.tables[n%2], removed: map[int64]bool{}, truncations: -1}
		if m.txns = append(m.txns, txn); n%3 == 0 {
			txn.KeepSnapshot()
			txn.kept = new(*txn.table)
		}
		m.write(txn)
	default:
		i := m.random.IntN(len(m.txns))
		if txn := m.txns[i]; !m.advance(txn) {
			txn.Rollback()
			m.txns = slices.Delete(m.txns, i, i+1)
		}
	}
}

func (m *model) write(txn *modelTxn) {
	count := 1 + m.random.Int64N(1<<m.random.IntN(10))
	if m.random.IntN(80) == 0 {
		count = bulkRows
	}
	ids := span(m.nextID, count)
	must(m, write(txn.Txn, txn.table.relation, ids...))
	m.nextID, txn.own = m.nextID+count, append(txn.own, ids...)
}

// advance takes one step of a transaction, and reports whether that is still open.
func (m *model) advance(txn *modelTxn) bool {
	t := txn.table
	switch n := m.random.IntN(20); {
	case n < 9 || txn.doomed(t):
		if err := txn.Commit(m.Context()); txn.doomed(t) {
			wantCode(m, err, sqlerr.SerializationFailure)
			return false
		} else {
			must(m, err)
		}
		if t.ids = txn.applied(t); txn.truncations >= 0 {
			t.truncations++
		}
		return false
	case n < 10:
		return false
	case n < 12:
		must(m, truncate(txn.Txn, t.relation))
		for _, id := range slices.Concat(t.ids, txn.seen().ids) {
			txn.removed[id] = true
		}
		if txn.own = nil; txn.truncations < 0 {
			txn.truncations = txn.seen().truncations
		}
	case n < 15:
		m.write(txn)
	default:
		m.expect(txn.Txn, t.relation, txn.applied(txn.seen())...)
	}
	return true
}

// Each writer commits numbered rows to two tables at once, while maintenance never rests.
func TestConcurrentCommitsAreAtomicAndOrdered(t *testing.T) {
	const writers, commits = 8, 150
	w := newWorld(t)
	plain, bucketed := w.create("plain"), w.create("bucketed", option("timekey", "ts"))
	var writing, watching sync.WaitGroup
	for writer := range int64(writers) {
		writing.Go(func() {
			for _, id := range span(writer*commits, commits) {
				if err := w.atomically(func(txn *table.Txn) error {
					return errors.Join(write(txn, plain, id), write(txn, bucketed, id))
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	var done atomic.Bool
	var earlier []int64
	for _, watch := range []func() error{
		func() error { return w.Vacuum(t.Context()) },
		func() error {
			txn := w.Begin()
			defer txn.Rollback()
			txn.KeepSnapshot()
			ordered, err := read(txn, plain)
			other, otherErr := read(txn, bucketed)
			if err := errors.Join(err, otherErr); err != nil {
				return err
			}
			slices.Sort(other)
			if !slices.Equal(slices.Sorted(slices.Values(ordered)), other) || len(ordered) < len(earlier) || !slices.Equal(ordered[:len(earlier)], earlier) {
				return fmt.Errorf("after %v, a snapshot has %v and %v", earlier, ordered, other)
			}
			earlier = ordered
			return nil
		},
	} {
		watching.Go(func() {
			for !done.Load() {
				if err := watch(); err != nil {
					t.Error(err)
					return
				}
				runtime.Gosched()
			}
		})
	}
	writing.Wait()
	done.Store(true)
	watching.Wait()
	w.expectTidy()
	w.expect(nil, bucketed, span(0, writers*commits)...)
}

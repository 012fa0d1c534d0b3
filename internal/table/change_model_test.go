package table_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/vfs"
	"github.com/basalt/basalt/internal/table"
)

// changeModel is one table under inserts, deletes and updates.
type changeModel struct {
	*world
	random *rand.Rand
	// bulk allows slow, large inserts, and is set for the seeds that only a campaign reaches.
	bulk bool
	// hop moves to another node, and upset does something bad.
	hop, upset func()

	relation *catalog.Relation
	rows     versions
	// changedAt has, by id, when a row was last deleted or updated.
	changedAt map[int64]int
	// clock counts commits and rounds of maintenance.
	clock, lastChange, lastRewrite int
	nextID, lastVersion            int64
	// old are transactions that keep their snapshots.
	old []*changeTxn
}

type changeTxn struct {
	*table.Txn
	rows    versions
	since   int
	touched map[int64]bool
	// firstOwn is the least id that it may have inserted.
	firstOwn int64
}

func newChangeModel(seed uint64) *changeModel {
	return &changeModel{random: rand.New(rand.NewPCG(seed, 2)), bulk: seed >= 6, hop: func() {}, rows: versions{}, changedAt: map[int64]int{}}
}

// Deletes and updates, amid inserts, maintenance and power cuts, always show what the model holds.
func TestModelOfChanges(t *testing.T) {
	for seed := range *seeds {
		inBubble(t, fmt.Sprint(seed), func(t *testing.T) {
			m, metadata := newChangeModel(seed), new(catalog.Memory)
			m.world = openWorld(t, metadata, vfs.NewMemory(), 256<<20)
			m.upset = func() {
				metadata = metadata.Clone()
				m.world = openWorld(t, metadata, m.disk.Crash(m.random), 256<<20)
			}
			m.relation = m.create("t", layouts[seed%uint64(len(layouts))]...)
			m.play(80)
			m.expectTidy()
			m.expectVersions(nil, m.relation, m.rows)
		})
	}
}

// The same holds across nodes that lose power and requests, while one Foundation node is down.
func TestModelOfChangesInACluster(t *testing.T) {
	for seed := range (*seeds + 2) / 3 {
		inBubble(t, fmt.Sprint(seed), func(t *testing.T) {
			m, c := newChangeModel(seed), newCluster(t)
			c.loseRequests(seed)
			m.hop = func() { m.world = c.node(sqlNodes[m.random.IntN(len(sqlNodes))]).world }
			m.upset = func() {
				c.healAll()
				name := c.names[m.random.IntN(len(c.names))]
				c.restart(name, c.kill(name, m.random))
				c.Network.Down(foundations[m.random.IntN(len(foundations))])
				m.hop()
			}
			m.relation = c.create("t", layouts[seed%uint64(len(layouts))]...)
			m.play(80)
			c.expectTidy()
			m.expectVersions(nil, m.relation, m.rows)
		})
	}
}

func (m *changeModel) play(steps int) {
	for range steps {
		m.hop()
		switch n := m.random.IntN(100); {
		case n < 4:
			m.forgetOld()
			m.upset()
			m.expectVersions(nil, m.relation, m.rows)
		case n < 24:
			m.maintain(false)
		case n < 36:
			txn := m.start()
			txn.KeepSnapshot()
			m.expectVersions(txn.Txn, m.relation, txn.rows)
			m.old = append(m.old, txn)
		case n < 48 && len(m.old) > 0:
			txn := m.old[0]
			m.old = m.old[1:]
			m.finish(txn)
		default:
			m.finish(m.start())
		}
	}
	m.forgetOld()
	m.expectVersions(nil, m.relation, m.rows)
}

func (m *changeModel) forgetOld() {
	for _, txn := range m.old {
		txn.Rollback()
	}
	m.old = nil
}

// maintain may be told that the table is locked only in the middle of a transaction.
func (m *changeModel) maintain(inTransaction bool) {
	m.clock++
	m.lastRewrite = m.clock
	if m.random.IntN(4) == 0 {
		if err := m.Vacuum(m.Context()); !inTransaction || !sqlerr.Is(err, sqlerr.LockNotAvailable) {
			must(m, err)
		}
	} else {
		must(m, m.Convert(m.Context()))
	}
}

func (m *changeModel) start() *changeTxn {
	return &changeTxn{m.begin(), maps.Clone(m.rows), m.clock, map[int64]bool{}, 0}
}

// finish runs some statements and commits, as a rule. A change to a row that was changed since the
// snapshot must fail. Any other may only if the table was both changed and rewritten since.
func (m *changeModel) finish(txn *changeTxn) {
	defer txn.Rollback()
	txn.firstOwn = m.nextID
	for range 1 + m.random.IntN(4) {
		saved, before := txn.Savepoint(), *txn
		before.rows, before.touched = maps.Clone(txn.rows), maps.Clone(txn.touched)
		if conflict, err := m.statement(txn); conflict {
			if err == nil {
				err = txn.Commit(m.Context())
			}
			wantCode(m, err, sqlerr.SerializationFailure)
			return
		} else if sqlerr.Is(err, sqlerr.SerializationFailure) && m.lastChange > txn.since && m.lastRewrite > txn.since {
			return
		} else {
			must(m, err)
		}
		if m.random.IntN(6) == 0 {
			txn.RollbackTo(saved)
			*txn = before
		}
		if m.random.IntN(10) == 0 {
			m.maintain(true)
		}
	}
	m.expectVersions(txn.Txn, m.relation, txn.rows)
	if m.random.IntN(8) == 0 {
		return
	}
	must(m, txn.Commit(m.Context()))
	m.clock++
	for id := range txn.touched {
		delete(m.rows, id)
		if version, kept := txn.rows[id]; kept {
			m.rows[id] = version
		}
		if m.changedAt[id] = m.clock; id < txn.firstOwn {
			m.lastChange = m.clock
		}
	}
}

func (m *changeModel) statement(txn *changeTxn) (conflict bool, err error) {
	var ids []int64
	if n := m.random.IntN(10); n < 3 {
		ids = span(m.nextID, 1+m.random.Int64N(1<<m.random.IntN(11)))
		if m.bulk && m.random.IntN(30) == 0 {
			ids = span(m.nextID, bulkRows)
		}
		m.nextID += int64(len(ids))
		maps.Copy(txn.rows, versionsOf(ids...))
		err = write(txn.Txn, m.relation, ids...)
	} else {
		step, version := int64(1)<<m.random.IntN(11)+m.random.Int64N(2), int64(0)
		if m.lastVersion++; n > 4 {
			version = m.lastVersion
		}
		picked := every(step, m.random.Int64N(step))
		ids, err = txn.rows.change(version, picked), change(txn.Txn, m.relation, version, picked)
	}
	for _, id := range ids {
		txn.touched[id] = true
	}
	return slices.ContainsFunc(ids, func(id int64) bool { return m.changedAt[id] > txn.since }), err
}

package table_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

// A transaction of the chaos test adds the ids from its number times idsPerTxn, to two tables.
const idsPerTxn = 1 << 16

// chaos is a cluster whose nodes all work at once, while they are paused, cut off and killed.
type chaos struct {
	*cluster
	tables []*catalog.Relation
	done   atomic.Bool
	// upsets is odd while a node is in trouble.
	upsets atomic.Int64

	ledgerMu sync.Mutex
	// sizes has the row count of every transaction that was begun, and outcomes what its client was told.
	sizes    []int64
	outcomes map[int64]error
	paused   map[string]time.Time
}

// Every acknowledged commit is there whole, no other in part, and none that was refused.
func TestChaos(t *testing.T) {
	for seed := range (*seeds + 2) / 3 {
		inBubble(t, fmt.Sprint(seed), func(t *testing.T) {
			c := &chaos{cluster: newCluster(t), outcomes: map[int64]error{}, paused: map[string]time.Time{}}
			c.tables = []*catalog.Relation{c.create("plain"), c.create("keyed", option("clustering_key", "id"))}
			c.loseRequests(seed)
			c.slowRequests()
			var workers sync.WaitGroup
			var streams atomic.Uint64
			repeat := func(pause time.Duration, work func(*rand.Rand)) {
				random := rand.New(rand.NewPCG(seed, streams.Add(1)))
				workers.Go(func() {
					for !c.done.Load() {
						work(random)
						nap(random, pause)
					}
				})
			}
			for _, name := range sqlNodes {
				repeat(400*time.Millisecond, func(random *rand.Rand) { c.commit(name, random) })
				repeat(400*time.Millisecond, func(random *rand.Rand) { c.commit(name, random) })
				repeat(2*time.Second, func(random *rand.Rand) { c.audit(name, random) })
			}
			// Two nodes believe that they lead.
			repeat(time.Second, func(*rand.Rand) { _ = c.node(adminNode).Vacuum(context.Background()) })
			repeat(time.Second, func(*rand.Rand) { _ = c.node(sqlNodes[0]).Tick(context.Background()) })

			random := rand.New(rand.NewPCG(seed, 0))
			for range 8 {
				nap(random, 3*time.Second)
				c.upset(random)
			}
			c.done.Store(true)
			workers.Wait()
			c.expectTidy()
			c.audit(sqlNodes[1], random)
			if acknowledged := len(c.acknowledged()); acknowledged < 50 {
				t.Errorf("only %d of %d commits were acknowledged", acknowledged, len(c.sizes))
			}
		})
	}
}

func nap(random *rand.Rand, longest time.Duration) {
	time.Sleep(time.Duration(random.Int64N(int64(longest))))
}

// slowRequests delays requests to the metadata and their replies, and holds up a paused node's.
func (c *chaos) slowRequests() {
	lose := c.prepare
	c.prepare = func(n *clusterNode) {
		lose(n)
		n.process.Link.SetLag(func() {
			c.ledgerMu.Lock()
			until := c.paused[n.process.Name]
			c.ledgerMu.Unlock()
			time.Sleep(max(time.Until(until), rand.N(time.Millisecond<<rand.IntN(6))))
		})
	}
	for _, name := range c.names {
		c.prepare(c.node(name))
	}
}

func (c *chaos) upset(random *rand.Rand) {
	c.upsets.Add(1)
	defer c.upsets.Add(1)
	names := slices.Concat(c.names, sqlNodes, sqlNodes, []string{adminNode})
	name, duration := names[random.IntN(len(names))], time.Duration(random.Int64N(int64(4*time.Second)))
	link := c.node(name).process.Link
	switch random.IntN(5) {
	case 0:
		folder := c.kill(name, random)
		time.Sleep(duration)
		c.restart(name, folder)
	case 1:
		c.ledgerMu.Lock()
		c.paused[name] = time.Now().Add(duration)
		c.ledgerMu.Unlock()
		fallthrough
	case 2:
		c.Network.Down(name)
		time.Sleep(duration)
	case 3:
		c.Network.Cut(name)
		time.Sleep(duration)
	case 4:
		link.Cut.Store(true)
		time.Sleep(duration)
		link.Cut.Store(false)
	}
	c.Network.Heal(name)
}

func (c *chaos) commit(name string, random *rand.Rand) {
	size := 1 + random.Int64N(20)
	if random.IntN(150) == 0 {
		size = bulkRows
	}
	c.ledgerMu.Lock()
	number := int64(len(c.sizes))
	c.sizes = append(c.sizes, size)
	c.ledgerMu.Unlock()
	err := c.excused(func() error {
		return c.node(name).atomically(func(txn *table.Txn) error {
			for _, relation := range c.tables {
				if err := write(txn, relation, span(number*idsPerTxn, size)...); err != nil {
					return err
				}
				nap(random, time.Duration(1+size/bulkRows*20)*100*time.Millisecond)
			}
			return nil
		})
	})
	c.ledgerMu.Lock()
	defer c.ledgerMu.Unlock()
	c.outcomes[number] = err
}

// excused runs work that may fail only if some node is in trouble meanwhile.
func (c *chaos) excused(work func() error) error {
	before := c.upsets.Load()
	err := work()
	if sqlerr.Is(err, sqlerr.Internal) || err != nil && before%2 == 0 && c.upsets.Load() == before && !errors.Is(err, catalog.ErrFenced) {
		c.t.Errorf("for no good reason: %v", err)
	}
	return err
}

func (c *chaos) acknowledged() (numbers []int64) {
	c.ledgerMu.Lock()
	defer c.ledgerMu.Unlock()
	for number, err := range c.outcomes {
		if err == nil {
			numbers = append(numbers, number)
		}
	}
	return numbers
}

// audit reads both tables from one snapshot, which it keeps for a while first.
func (c *chaos) audit(name string, random *rand.Rand) {
	acknowledged, found := c.acknowledged(), []map[int64]int64{{}, {}}
	if c.excused(func() error {
		txn := c.node(name).Begin()
		defer txn.Rollback()
		return run(txn, func(s *table.Statement) error {
			for i, relation := range c.tables {
				nap(random, time.Second)
				view, err := s.View(context.Background(), relation)
				if err != nil {
					return err
				}
				ids, err := idsOf(view, rowOf)
				if err != nil {
					return err
				}
				for _, id := range ids {
					found[i][id/idsPerTxn]++
				}
			}
			return nil
		})
	}) != nil {
		return
	}
	if !maps.Equal(found[0], found[1]) {
		c.t.Errorf("one snapshot has %v and %v", found[0], found[1])
	}
	for _, number := range acknowledged {
		if found[0][number] == 0 {
			c.t.Errorf("transaction %d was acknowledged, but %s does not see it", number, name)
		}
	}
	c.ledgerMu.Lock()
	defer c.ledgerMu.Unlock()
	for number, rows := range found[0] {
		if err := c.outcomes[number]; rows != c.sizes[number] || err != nil && !sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
			c.t.Errorf("transaction %d has %d of its %d rows there, and its client was told: %v", number, rows, c.sizes[number], err)
		}
	}
}

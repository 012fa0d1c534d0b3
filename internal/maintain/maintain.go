// Package maintain keeps stored tables in shape: it converts pages to segment groups, merges
// small groups, and deletes the files that nothing can reach.
//
// Each step is an ordinary commit that names its inputs, so it may race statements or be cut
// off by a crash. What it leaves behind then is garbage like any other.
package maintain

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

const (
	// tickInterval is how often the background looks for work. An idle cluster writes nothing.
	tickInterval = time.Second
	// pageTicks is how long pages may wait in a log that is not full.
	pageTicks = 10
	// maxBackoffTicks is the longest that a table, or the collector, rests after failing.
	maxBackoffTicks = 64
	// sweepTicks is how often an idle cluster is looked over all the same, for the files of a
	// writer that went on after its transaction had ended, and for buckets that have expired.
	sweepTicks = 600
	// Collection lists every file, so after one that takes over slowCollection the background
	// waits collectionRest times as long.
	slowCollection = 500 * time.Millisecond
	collectionRest = 10
)

// Maintainer is a node's part in conversion, compaction and collection. Every node has one, and
// that of the elected admin does the scheduling.
type Maintainer struct {
	// Grace is how long a node that is down keeps its open transactions, and holds up collection.
	// It may be set before the first use.
	Grace time.Duration

	store *table.Store
	// term is the context of the last Run.
	term atomic.Pointer[context.Context]

	board    board
	throttle throttle

	// turn lets one round run at a time, and guards the rest.
	turn *semaphore.Weighted
	tick int
	// activity is the cluster's, as of the last round that left nothing to do.
	activity table.Activity
	// restUntil is when the background may collect again.
	restUntil time.Time
	// silentSince has, by epoch, when each node that does not answer first failed to.
	silentSince map[uint32]time.Time
	// pagesSince is the tick at which an open log was first seen to have pages, or zero.
	pagesSince int
	failures   map[catalog.ID]backoff
}

// collector stands for the collector among the tables that have failed.
const collector catalog.ID = 0

type backoff struct{ ticks, until int }

// New returns a maintainer that works only when it is called, or while Run lasts.
func New(store *table.Store) *Maintainer {
	m := &Maintainer{Grace: defaultGrace, store: store, turn: semaphore.NewWeighted(1), failures: map[catalog.ID]backoff{}}
	m.board.running, m.board.putOff = map[*Task]bool{}, map[catalog.ID]Task{}
	tasksMethod.Handle(store.Endpoint(), m.serveTasks)
	vacuumMethod.Handle(store.Endpoint(), m.serveVacuum)
	return m
}

// Tick does one round of background work. A table that fails does not hold up the others.
func (m *Maintainer) Tick(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.turn.Release(1)
	m.tick++
	if m.pagesSince != 0 && m.tick-m.pagesSince >= pageTicks {
		m.pagesSince = 0
		err = m.store.SealPages(ctx)
	}
	survey, surveyErr := m.survey(ctx)
	if surveyErr != nil || survey.Activity() == m.activity && m.tick%sweepTicks != 0 {
		return errors.Join(err, surveyErr)
	}
	idle := true
	var due []catalog.ID
	for relation, contents := range m.store.Catalog().Stored() {
		if survey.Truncating(relation.ID) {
			idle = false
		}
		for part := range contents.Parts() {
			if part.Run != nil {
				m.notePages(!survey.Sealed(part.Run))
			}
			idle = idle && part.Run == nil && !part.Group.Narrow && !background.worthFolding(part) && part.Group.Layout == relation.Options.Layout
		}
		if m.isDue(relation.ID) {
			due = append(due, relation.ID)
		}
	}
	for i, failure := range m.compactAll(ctx, survey, due, background, &m.throttle) {
		if errors.Is(failure, errThrottled) {
			idle, failure = false, nil
		}
		err = errors.Join(err, m.noteOutcome(due[i], failure))
	}
	if began := time.Now(); m.isDue(collector) && !began.Before(m.restUntil) {
		left, failure := m.collect(ctx)
		if took := time.Since(began); took > slowCollection && len(m.silentSince) == 0 {
			m.restUntil = time.Now().Add(collectionRest * took)
		}
		idle = idle && !left.files
		m.notePages(left.pageLogs)
		err = errors.Join(err, m.noteOutcome(collector, failure))
	} else {
		idle = false
	}
	for id := range m.failures {
		if id != collector && m.store.Catalog().Contents(id).Rows() == 0 {
			delete(m.failures, id)
		}
	}
	if idle && len(m.failures) == 0 {
		m.activity = survey.Activity()
	}
	return err
}

func (m *Maintainer) notePages(present bool) {
	if present && m.pagesSince == 0 {
		m.pagesSince = m.tick
	}
}

// isDue reports false if some work has failed lately.
func (m *Maintainer) isDue(id catalog.ID) bool { return m.tick >= m.failures[id].until }

func (m *Maintainer) noteOutcome(id catalog.ID, err error) error {
	if err == nil {
		delete(m.failures, id)
		return nil
	}
	ticks := min(max(2*m.failures[id].ticks, 2), maxBackoffTicks)
	m.failures[id] = backoff{ticks, m.tick + ticks}
	return err
}

func (m *Maintainer) vacuum(ctx context.Context, request vacuumRequest) (err error) {
	defer sqlerr.Recover(&err)
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.turn.Release(1)
	if err := m.store.SealPages(ctx); err != nil {
		return err
	}
	m.pagesSince = 0
	survey, err := m.survey(ctx)
	if err != nil {
		return err
	}
	tables := request.Tables
	if len(tables) == 0 {
		tables = m.storedTables()
	}
	var busy []string
	for i, failure := range m.compactAll(ctx, survey, tables, request.Policy, nil) {
		if !errors.Is(failure, table.ErrBusy) {
			err = errors.Join(err, failure)
		} else if relation := m.store.Catalog().RelationByID(tables[i]); relation != nil {
			busy = append(busy, strconv.Quote(relation.Name))
		}
	}
	_, collectErr := m.collect(ctx)
	if err = errors.Join(err, collectErr); err != nil || busy == nil {
		return err
	}
	return sqlerr.New(sqlerr.LockNotAvailable, "passed over %s, which an open transaction is changing", strings.Join(busy, ", ")).
		WithHint("The background does the work once that transaction ends.")
}

func (m *Maintainer) storedTables() (tables []catalog.ID) {
	for relation := range m.store.Catalog().Stored() {
		tables = append(tables, relation.ID)
	}
	return tables
}

// Package maintain keeps stored tables in shape: it converts pages to segment groups, merges
// small groups, and deletes the files that nothing can reach.
//
// Each step is an ordinary commit that names its inputs, so it may race statements or be cut
// off by a crash. What it leaves behind then is garbage like any other.
package maintain

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

const (
	// tickInterval is how often the background looks for work. An idle store costs it no I/O.
	tickInterval = time.Second
	// pageTicks is how long pages may wait in a log that is not full.
	pageTicks = 10
	// maxBackoffTicks is the longest that a table, or the collector, rests after failing.
	maxBackoffTicks = 64
)

// Maintainer is the one owner of a store's conversion, compaction and collection.
type Maintainer struct {
	store *table.Store
	stop  func()

	// turn lets one round run at a time, and guards the rest.
	turn *semaphore.Weighted
	tick int
	// activity is the store's, as of the last round that left nothing to do.
	activity uint64
	// pagesSince is the tick at which the open log was first seen to have pages, or zero.
	pagesSince int
	failures   map[catalog.ID]backoff
}

// collector stands for the collector among the tables that have failed.
const collector catalog.ID = 0

type backoff struct{ ticks, until int }

// New returns a maintainer that works only when it is called.
func New(store *table.Store) *Maintainer {
	return &Maintainer{store: store, stop: func() {}, turn: semaphore.NewWeighted(1), failures: map[catalog.ID]backoff{}}
}

// Start returns a maintainer that also works in the background.
func Start(store *table.Store) *Maintainer {
	m := New(store)
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	m.stop = func() {
		cancel()
		<-stopped
	}
	go func() {
		defer close(stopped)
		for {
			if err := m.Tick(ctx); err != nil && ctx.Err() == nil {
				slog.Warn("background maintenance failed, and will be tried again", "error", err)
			}
			select {
			case <-ctx.Done():
				return
			case <-time.After(tickInterval):
			}
		}
	}()
	return m
}

// Close abandons the background work, and waits for it to stop.
func (m *Maintainer) Close() { m.stop() }

// Tick does one round of background work. A table that fails does not hold up the others.
func (m *Maintainer) Tick(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.turn.Release(1)
	m.tick++
	activity := m.store.Activity()
	if activity == m.activity {
		return nil
	}
	if m.pagesSince != 0 && m.tick-m.pagesSince >= pageTicks {
		m.pagesSince = 0
		err = m.store.SealPages()
	}
	idle := true
	for relation, contents := range m.store.Catalog().Stored() {
		if m.store.Truncating(relation.ID) {
			idle = false
		}
		for part := range contents.Parts() {
			if part.Run != nil {
				idle = false
				m.notePages(!m.store.Sealed(part.Run))
			}
		}
		err = errors.Join(err, m.try(relation.ID, func() error { return m.compact(ctx, relation.ID, background) }))
	}
	err = errors.Join(err, m.try(collector, func() error {
		held, err := m.collect(ctx)
		idle = idle && len(held) == 0
		m.notePages(slices.ContainsFunc(held, isPageLog))
		return err
	}))
	for id := range m.failures {
		if id != collector && m.store.Catalog().Contents(id).Rows() == 0 {
			delete(m.failures, id)
		}
	}
	if idle && len(m.failures) == 0 {
		m.activity = activity
	}
	return err
}

func (m *Maintainer) notePages(present bool) {
	if present && m.pagesSince == 0 {
		m.pagesSince = m.tick
	}
}

// try runs work, unless it has failed lately.
func (m *Maintainer) try(id catalog.ID, work func() error) error {
	last := m.failures[id]
	if m.tick < last.until {
		return nil
	}
	err := work()
	if err == nil {
		delete(m.failures, id)
		return nil
	}
	ticks := min(max(2*last.ticks, 2), maxBackoffTicks)
	m.failures[id] = backoff{ticks, m.tick + ticks}
	return err
}

// Vacuum converts the pages and merges the small groups of some tables, or of all if none is
// given, and then collects. A table that fails does not hold up the others.
func (m *Maintainer) Vacuum(ctx context.Context, tables ...catalog.ID) (err error) {
	defer sqlerr.Recover(&err)
	if err := m.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer m.turn.Release(1)
	if err := m.store.SealPages(); err != nil {
		return err
	}
	m.pagesSince = 0
	if len(tables) == 0 {
		for relation := range m.store.Catalog().Stored() {
			tables = append(tables, relation.ID)
		}
	}
	for _, id := range tables {
		err = errors.Join(err, m.compact(ctx, id, thorough))
	}
	_, collectErr := m.collect(ctx)
	return errors.Join(err, collectErr)
}

package maintain

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// A request looks for the elected admin every leaderPause, until leaderTimeout.
	leaderPause   = 100 * time.Millisecond
	leaderTimeout = 30 * time.Second
)

// vacuumMethod reports false if the node does not lead.
var vacuumMethod = rpc.Method[vacuumRequest, bool]{Plane: rpc.Admin, Name: "maintain.vacuum"}

type vacuumRequest struct {
	Tables []catalog.ID
	Policy policy
}

// Run does the cluster's background work, and its VACUUMs, until ctx ends. The elected admin calls
// it. If two run for a while, they only waste work.
func (m *Maintainer) Run(ctx context.Context) {
	m.term.Store(&ctx)
	defer func() {
		// Await any VACUUM, which ends with the term.
		_ = m.turn.Acquire(context.WithoutCancel(ctx), 1)
		m.turn.Release(1)
	}()
	var (
		relief sync.WaitGroup
		ticks  atomic.Int64
	)
	defer relief.Wait()
	relief.Go(func() {
		seen := int64(-1)
		repeat(ctx, pageTicks*tickInterval, func(ctx context.Context) error {
			if ticks.Load() == seen {
				return m.relieve(ctx)
			}
			seen = ticks.Load()
			return nil
		})
	})
	repeat(ctx, tickInterval, func(ctx context.Context) error {
		defer ticks.Add(1)
		return m.Tick(ctx)
	})
}

func repeat(ctx context.Context, pause time.Duration, work func(context.Context) error) {
	for {
		if err := work(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("background maintenance failed, and will be tried again", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
	}
}

// relieve converts pages while a long compaction keeps the turn, lest they pile up behind it.
func (m *Maintainer) relieve(ctx context.Context) (err error) {
	defer sqlerr.Recover(&err)
	if err := m.store.SealPages(ctx); err != nil {
		return err
	}
	survey, err := m.store.Survey(ctx)
	if err != nil {
		return err
	}
	return errors.Join(m.compactAll(ctx, survey, m.storedTables(), pagesOnly, nil)...)
}

// Vacuum converts the pages and merges the small groups of some tables, or of all if none is
// given, moves their groups to their storage spaces, and then collects. A table that fails does
// not hold up the others. If all else succeeds, LockNotAvailable names the tables that were locked.
func (m *Maintainer) Vacuum(ctx context.Context, tables ...catalog.ID) error {
	return m.request(ctx, vacuumRequest{tables, thorough})
}

// Convert is Vacuum that merges only what the background would.
func (m *Maintainer) Convert(ctx context.Context, tables ...catalog.ID) error {
	return m.request(ctx, vacuumRequest{tables, background})
}

// request has the elected admin do a VACUUM. A lone admin needs no election.
func (m *Maintainer) request(ctx context.Context, request vacuumRequest) error {
	for deadline := time.Now().Add(leaderTimeout); time.Now().Before(deadline); {
		for _, node := range member.Up(m.store.Roster(), member.Admin) {
			var led bool
			var err error
			if node == m.store.Endpoint().Name() {
				led, err = m.serveVacuum(ctx, request)
			} else {
				led, err = vacuumMethod.Call(ctx, m.store.Endpoint(), node, request)
			}
			if gone, _ := rpc.Unreachable(err); gone != node && (led || err != nil) {
				return err
			}
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(leaderPause):
		}
	}
	return sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "no admin node leads the cluster, so none can do its maintenance")
}

func (m *Maintainer) serveVacuum(ctx context.Context, request vacuumRequest) (led bool, err error) {
	term := m.term.Load()
	if term == nil && m.isLoneAdmin() {
		return true, m.vacuum(ctx, request)
	}
	if term == nil || (*term).Err() != nil {
		return false, nil
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(*term, cancel)()
	if err = m.vacuum(ctx, request); (*term).Err() != nil {
		return false, nil
	}
	return true, err
}

func (m *Maintainer) isLoneAdmin() bool {
	for _, other := range m.store.Roster().Members() {
		if other.Roles.Has(member.Admin) && other.Name != m.store.Endpoint().Name() {
			return false
		}
	}
	return true
}

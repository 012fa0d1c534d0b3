package table

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// A claim that waits for another node reads the metadata after a pause, which doubles.
	leastLockPoll   = 250 * time.Microsecond
	longestLockPoll = 20 * time.Millisecond
	// lockPatience is how long maintenance waits for a table's writers.
	lockPatience = time.Second
)

// ErrBusy says that maintenance has given up waiting for a transaction that changes the table.
var ErrBusy = errors.New("the table is locked by a transaction")

// locks is a node's part in the tables' write locks. A cluster keeps the queues in its metadata,
// where a commit checks its claims and drops them in the same write. A lone server keeps them here.
type locks struct {
	mu      sync.Mutex
	lastTxn uint64
	// wanted has this node's claims. Any other that bears its name is left over.
	wanted map[catalog.Claim]bool
	queues catalog.Claims
	// released is closed, and replaced, when this node has dropped a claim.
	released chan struct{}
}

// Lock makes the transaction the only one that may delete or update a table's rows, until it ends.
// It waits its turn. Statements that start afterwards see what the earlier holders did, unless the
// transaction keeps its snapshot.
func (s *Statement) Lock(ctx context.Context, relation *catalog.Relation) error {
	relation, err := s.table(relation)
	if err != nil {
		return err
	}
	return s.txn.lock(ctx, relation, false)
}

// Still keeps deletes and updates, but not other maintenance, away from a table until the
// transaction ends. It waits only briefly, and then fails with ErrBusy.
func (t *Txn) Still(ctx context.Context, relation *catalog.Relation) error {
	bounded, cancel := context.WithTimeoutCause(ctx, lockPatience, ErrBusy)
	defer cancel()
	err := t.lock(bounded, relation, true)
	if err != nil && errors.Is(context.Cause(bounded), ErrBusy) {
		return ErrBusy
	}
	return err
}

// BeingChanged reports whether, as far as the node knows, a transaction has or awaits a table's lock.
func (s *Store) BeingChanged(table catalog.ID) bool {
	claims, _ := s.claims()
	return slices.ContainsFunc(claims, func(c catalog.Claim) bool { return c.Table == table && !c.Shared })
}

func (t *Txn) holds(table catalog.ID, shared bool) bool {
	return slices.ContainsFunc(t.claims, func(c catalog.Claim) bool { return c.Table == table && (shared || !c.Shared) })
}

func (t *Txn) lock(ctx context.Context, relation *catalog.Relation, shared bool) error {
	if t.holds(relation.ID, shared) {
		return nil
	}
	s := t.store
	epoch, err := s.epoch(ctx)
	if err != nil {
		return err
	}
	s.locks.mu.Lock()
	if t.number == 0 {
		s.locks.lastTxn++
		t.number = s.locks.lastTxn
	}
	claim := catalog.Claim{Owner: catalog.Owner{Node: s.endpoint.Name(), Epoch: epoch, Txn: t.number}, Table: relation.ID, Shared: shared}
	s.locks.wanted[claim] = true
	s.locks.mu.Unlock()
	if err = s.enqueue(ctx, claim, relation); err == nil {
		err = s.await(ctx, claim)
	}
	if err != nil {
		s.unlock(claim)
		return err
	}
	t.claims = append(t.claims, claim)
	return nil
}

func (s *Store) enqueue(ctx context.Context, claim catalog.Claim, relation *catalog.Relation) (err error) {
	join := func(claims catalog.Claims) (catalog.Claims, error) {
		claims, deadlock := claims.With(claim)
		if deadlock {
			return claims, sqlerr.New(sqlerr.DeadlockDetected, "deadlock detected").
				WithDetail("The write lock of table %q is held by a transaction that waits for this one.", relation.Name)
		}
		return claims, nil
	}
	if s.alone {
		s.locks.mu.Lock()
		defer s.locks.mu.Unlock()
		s.locks.queues, err = join(s.locks.queues)
		return err
	}
	err = s.catalog.Commit(ctx, func(e *catalog.Edit) error {
		claims, err := join(e.Claims())
		e.SetClaims(claims)
		return err
	})
	if sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
		return sqlerr.New(sqlerr.IOError, "could not lock table %q: the metadata cannot be reached", relation.Name)
	}
	return err
}

// claims returns the queues, and a channel that is closed when this node next shortens them.
func (s *Store) claims() (catalog.Claims, <-chan struct{}) {
	s.locks.mu.Lock()
	defer s.locks.mu.Unlock()
	if s.alone {
		return s.locks.queues, s.locks.released
	}
	return s.catalog.Snapshot().Claims(), s.locks.released
}

func (s *Store) await(ctx context.Context, claim catalog.Claim) error {
	for pause := leastLockPoll; ; pause = min(2*pause, longestLockPoll) {
		claims, released := s.claims()
		if granted, listed := claims.Granted(claim); granted {
			// The last holder's commit may be in doubt.
			return s.catalog.Settle(ctx)
		} else if !listed {
			return catalog.ErrFenced
		}
		var poll <-chan time.Time
		if !s.alone {
			poll = time.After(pause)
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-released:
		case <-poll:
			if _, err := s.catalog.Confirm(ctx); err != nil {
				return err
			}
		}
	}
}

// unlock gives up claims. It does not wait for the metadata: if that write fails, follow repeats it.
func (s *Store) unlock(claims ...catalog.Claim) {
	s.locks.mu.Lock()
	for _, claim := range claims {
		delete(s.locks.wanted, claim)
	}
	s.locks.queues = s.locks.queues.Without(func(c catalog.Claim) bool { return !s.locks.wanted[c] })
	s.locks.mu.Unlock()
	s.locks.wake()
	s.dropLeftoverClaims()
}

func (l *locks) wake() {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.released)
	l.released = make(chan struct{})
}

func (s *Store) dropLeftoverClaims() {
	leftover := func(c catalog.Claim) bool {
		s.locks.mu.Lock()
		defer s.locks.mu.Unlock()
		return c.Node == s.endpoint.Name() && !s.locks.wanted[c]
	}
	if slices.ContainsFunc(s.catalog.Snapshot().Claims(), leftover) {
		s.catalog.Submit(func(e *catalog.Edit) error {
			e.SetClaims(e.Claims().Without(leftover))
			return nil
		}, func(error) { s.locks.wake() })
	}
}

// release drops the claims of a commit. It fails if a write lock has lapsed, for then another
// transaction may have changed what this one read.
func release(e *catalog.Edit, claims []catalog.Claim) error {
	if len(claims) == 0 {
		return nil
	}
	live := e.Claims()
	for _, claim := range claims {
		if !claim.Shared && !slices.Contains(live, claim) {
			return catalog.ErrFenced
		}
	}
	e.SetClaims(live.Without(func(c catalog.Claim) bool { return slices.Contains(claims, c) }))
	return nil
}

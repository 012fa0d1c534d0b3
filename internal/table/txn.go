package table

import (
	"context"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/foundation"
	"github.com/basalt/basalt/internal/storage/page"
	"github.com/basalt/basalt/internal/vector"
)

var errEnded = sqlerr.New(sqlerr.NoActiveSQLTransaction, "the transaction has ended")

// Txn is a transaction. One goroutine uses it at a time, and must end it.
type Txn struct {
	store *Store
	ended bool

	keepSnapshot bool
	kept         *catalog.Snapshot
	statements   []*Statement
	writers      []*Writer
	changers     []*Changer

	// number names the transaction in claims, which are the locks that it holds.
	number uint64
	claims []catalog.Claim
	edits  edits
	// reserved is what the edits count against the memory budget.
	reserved int64

	// changes is the DDL so far; preview is previewBase with all of it.
	changes              []catalog.Change
	preview, previewBase *catalog.Snapshot

	tables    map[catalog.ID]*ownRows
	truncated []catalog.ID
	arena     *memory.Arena

	// counters has, by key, the sequences that the transaction has made.
	counters sharedMap[uint64, *counter]

	// retired has the pages that only savepoints still need.
	savepoints []*Savepoint
	retired    []*vector.Batch

	// lots has the files of the transaction's writers, which run on whichever goroutine. Those
	// of this node take their names from names.
	lotsMu sync.Mutex
	lots   []lot
	names  *namer
}

// Begin starts a transaction, in which each statement sees all that was committed before it.
func (s *Store) Begin() *Txn { return &Txn{store: s} }

// KeepSnapshot makes the next statement's snapshot serve all later ones, as REPEATABLE READ asks.
func (t *Txn) KeepSnapshot() { t.keepSnapshot = true }

// Statement starts a statement. Several may be open at once.
func (t *Txn) Statement(ctx context.Context) (*Statement, error) {
	if t.ended {
		return nil, errEnded
	}
	c := t.store.catalog
	if t.kept == nil {
		if _, err := c.Confirm(ctx); err != nil {
			return nil, err
		}
		// A pin counts only while the node has an epoch.
		if _, err := t.store.epoch(ctx); err != nil {
			return nil, err
		}
	}
	if t.keepSnapshot && t.kept == nil {
		t.kept = c.Pin(nil)
	}
	return t.statementOn(c.Pin(t.kept))
}

// Latest starts a statement on the newest snapshot, even if the transaction keeps an older one.
// It is for checking keys.
func (t *Txn) Latest(ctx context.Context) (*Statement, error) {
	if t.ended {
		return nil, errEnded
	}
	if _, err := t.store.catalog.Confirm(ctx); err != nil {
		return nil, err
	}
	return t.statementOn(t.store.catalog.Pin(nil))
}

func (t *Txn) statementOn(pinned *catalog.Snapshot) (*Statement, error) {
	s := &Statement{txn: t, base: pinned}
	t.statements = append(t.statements, s)
	var err error
	if s.catalog, err = t.previewOf(s.base); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

func (t *Txn) previewOf(base *catalog.Snapshot) (*catalog.Snapshot, error) {
	if len(t.changes) == 0 {
		return base, nil
	}
	if base != t.previewBase {
		preview, err := t.store.catalog.Preview(base, t.changes...)
		if err != nil {
			return nil, err
		}
		t.preview, t.previewBase = preview, base
	}
	return t.preview, nil
}

// Commit makes all of the transaction durable and visible, or none of it, and ends it. Only the
// code TransactionResolutionUnknown leaves open which.
func (t *Txn) Commit(ctx context.Context) (err error) {
	if t.ended {
		return errEnded
	}
	defer t.Rollback()
	defer sqlerr.Recover(&err)
	if len(t.writers)+len(t.changers) > 0 {
		return sqlerr.New(sqlerr.Internal, "commit with a writer still open")
	}
	t.recordDraws()
	deltas, err := t.storeEdits(ctx)
	if err != nil {
		return err
	}
	c, hasPages := &commit{node: t.store.endpoint.Name(), lots: t.lots, changes: slices.Concat(t.changes, deltas)}, false
	if !t.store.alone {
		c.claims = t.claims
	}
	for _, own := range t.tables {
		for _, part := range own.parts {
			a := addition{table: own.relation, group: part.group}
			if part.group == nil {
				if part.rows.Len == 0 {
					continue
				}
				a.space = t.definitions().SpaceOf(own.relation)
				a.encoded, a.page.Rows, hasPages = page.Encode(own.columns, part.rows), int64(part.rows.Len), true
			}
			c.appends = append(c.appends, a)
		}
	}
	switch {
	case len(c.changes) == 0 && len(c.appends) == 0:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case hasPages:
		return t.store.log.commit(ctx, c)
	}
	return t.store.catalog.Commit(ctx, c.apply)
}

// Rollback ends the transaction, unless it has ended. Its files are left to the collector.
func (t *Txn) Rollback() {
	if t.ended {
		return
	}
	t.ended = true
	for len(t.writers) > 0 {
		t.writers[0].Abort()
	}
	for len(t.changers) > 0 {
		t.changers[0].Abort()
	}
	if len(t.claims) > 0 {
		t.store.unlock(t.claims...)
	}
	if t.reserved > 0 {
		t.store.pool.Release(t.reserved)
	}
	for len(t.statements) > 0 {
		t.statements[0].Close()
	}
	if t.kept != nil {
		t.store.catalog.Unpin(t.kept)
	}
	for _, table := range t.truncated {
		t.store.countTruncation(table, -1)
	}
	if len(t.lots) > 0 {
		t.store.files.release(t.lots...)
	}
	if t.arena != nil {
		t.arena.Close()
	}
	t.tables, t.edits = nil, nil
}

// definitions returns recent definitions, with those that the transaction has changed.
func (t *Txn) definitions() *catalog.Snapshot {
	if t.preview != nil {
		return t.preview
	}
	return t.store.catalog.Snapshot()
}

// newLot holds file names until the transaction ends.
func (t *Txn) newLot() lot {
	t.lotsMu.Lock()
	defer t.lotsMu.Unlock()
	return t.addLot()
}

func (t *Txn) addLot() lot {
	l := t.store.files.hold()
	t.lots = append(t.lots, l)
	return l
}

// newFile names a file, for any node, that stays until the transaction ends.
func (t *Txn) newFile(kind foundation.Kind) foundation.FileID {
	t.lotsMu.Lock()
	defer t.lotsMu.Unlock()
	if t.names == nil {
		t.names = &namer{lot: t.addLot()}
	}
	return t.names.next(kind)
}

func without[T comparable](list []T, item T) []T {
	return slices.DeleteFunc(list, func(other T) bool { return other == item })
}

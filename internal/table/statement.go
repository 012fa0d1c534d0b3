package table

import (
	"context"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
)

// Statement reads one snapshot, whose files stay until it closes, and writes for its transaction.
type Statement struct {
	txn *Txn
	// base is the pinned snapshot, or nil once closed; catalog adds the transaction's changes.
	base, catalog *catalog.Snapshot
}

// Close ends the statement, and with it the life of its views. It may be called again.
func (s *Statement) Close() {
	if s.base != nil {
		s.txn.store.catalog.Unpin(s.base)
		s.base, s.txn.statements = nil, without(s.txn.statements, s)
	}
}

// Catalog is the snapshot, with the definitions that the transaction has changed.
func (s *Statement) Catalog() *catalog.Snapshot { return s.catalog }

// table returns the statement's version of a table.
func (s *Statement) table(relation *catalog.Relation) (*catalog.Relation, error) {
	switch {
	case s.base == nil:
		return nil, errEnded
	case relation.IsView():
		return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", relation.Name)
	}
	relation, err := s.catalog.Current(relation)
	if err != nil {
		return nil, err
	}
	if own := s.txn.tables[relation.ID]; own != nil {
		return relation, own.follow(relation)
	}
	return relation, nil
}

// View reads a table, with what the transaction has done to its rows.
func (s *Statement) View(ctx context.Context, relation *catalog.Relation) (_ *View, err error) {
	defer sqlerr.Recover(&err)
	if relation, err = s.table(relation); err != nil {
		return nil, err
	}
	view, err := s.txn.store.view(ctx, relation, s.catalog.Contents(relation.ID))
	if own := s.txn.tables[relation.ID]; own != nil && err == nil {
		view, err = own.extend(ctx, view)
	}
	if err != nil {
		return nil, err
	}
	return s.txn.edited(ctx, view, s.catalog.Contents(relation.ID))
}

// Alter makes a change part of the transaction, if it succeeds on the statement's snapshot.
func (s *Statement) Alter(change catalog.Change) error {
	if s.base == nil {
		return errEnded
	}
	t := s.txn
	before, err := t.previewOf(s.base)
	if err != nil {
		return err
	}
	after, err := t.store.catalog.Preview(before, change)
	if err != nil {
		return err
	}
	for id, own := range t.tables {
		if was, now := before.RelationByID(id), after.RelationByID(id); was != nil && now != nil && was.Revision != now.Revision {
			if err := own.follow(was); err != nil {
				return err
			}
			own.adopt(now)
		}
	}
	t.changes = append(t.changes, change)
	t.preview, t.previewBase, s.catalog = after, s.base, after
	// Rows go with a table that we drop. If someone else drops it, they fail the commit.
	for id, own := range t.tables {
		if before.RelationByID(id) != nil && after.RelationByID(id) == nil {
			own.discard()
		}
	}
	t.edits = t.edits.without(func(id catalog.ID) bool { return before.RelationByID(id) != nil && after.RelationByID(id) == nil })
	return nil
}

// Truncate empties a table of the rows that are committed now, and of the transaction's own.
func (s *Statement) Truncate(ctx context.Context, relation *catalog.Relation) error {
	relation, err := s.table(relation)
	if err != nil {
		return err
	}
	t := s.txn
	if err := t.lock(ctx, relation, true); err != nil {
		return err
	}
	if !slices.Contains(t.truncated, relation.ID) {
		t.truncated = append(t.truncated, relation.ID)
		t.store.countTruncation(relation.ID, 1)
	}
	seen, err := t.store.catalog.Confirm(ctx)
	if err != nil {
		return err
	}
	own := t.own(relation)
	own.discard()
	t.edits = t.edits.without(func(id catalog.ID) bool { return id == relation.ID })
	return s.Alter(func(e *catalog.Edit) error {
		// Two transactions that each replace the rows must not leave the rows of both.
		if now := e.RelationByID(relation.ID); now != nil && now.Truncations > relation.Truncations && len(own.parts) > 0 {
			return catalog.ConcurrentUpdate(relation, "truncated")
		}
		return e.Truncate(relation, seen)
	})
}

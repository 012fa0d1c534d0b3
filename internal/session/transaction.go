package session

import (
	"context"

	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

// Status is the state of a session's transaction, as ReadyForQuery spells it.
type Status byte

// The states. An Idle session may have an implicit transaction, which Sync commits.
const (
	Idle    Status = 'I'
	InBlock Status = 'T'
	Failed  Status = 'E'
)

var errFailedTransaction = sqlerr.New(sqlerr.InFailedSQLTransaction, "current transaction is aborted, commands ignored until end of transaction block")

// transaction is the zero value between transactions.
type transaction struct {
	// store is nil until a statement takes a snapshot.
	store *table.Txn
	// started is a timestamptz, or zero before the first statement.
	started int64
	// block is set by BEGIN. A block that has failed has been rolled back, to its last savepoint if any.
	block, failed bool
	// used is set once a statement has run on a snapshot.
	used       bool
	savepoints []savepoint
}

// Status is the state of the transaction.
func (s *Session) Status() Status {
	switch {
	case s.txn.failed:
		return Failed
	case s.txn.block:
		return InBlock
	}
	return Idle
}

// Sync commits the implicit transaction.
func (s *Session) Sync() error {
	if s.txn.block {
		return nil
	}
	return s.commit()
}

// Fail rolls the transaction back after an error.
func (s *Session) Fail() {
	if n := len(s.txn.savepoints); n > 0 {
		s.returnTo(n - 1)
		s.txn.failed = true
		return
	}
	block := s.txn.block
	s.rollback()
	s.txn.block, s.txn.failed = block, block
}

func (s *Session) commit() (err error) {
	s.closePortals()
	if s.txn.store != nil {
		err = s.txn.store.Commit(s.ctx)
	}
	s.txn = transaction{}
	s.settings.endTransaction(err == nil)
	return err
}

func (s *Session) rollback() {
	s.closePortals()
	if s.txn.store != nil {
		s.txn.store.Rollback()
	}
	s.txn = transaction{}
	s.settings.endTransaction(false)
}

func (s *Session) beginStore() {
	if s.txn.store == nil {
		s.txn.store = s.engine.Store.Begin()
	}
}

// snapshot starts a statement of the transaction.
func (s *Session) snapshot(ctx context.Context) (*table.Statement, error) {
	s.beginStore()
	if s.settings.current.isolation == repeatableRead {
		s.txn.store.KeepSnapshot()
	}
	return s.txn.store.Statement(ctx)
}

func (s *Session) begin(begin *bind.Begin) error {
	if s.txn.block {
		s.notify(warning, sqlerr.New(sqlerr.ActiveSQLTransaction, "there is already a transaction in progress"))
	}
	if err := s.apply(begin.Modes, true); err != nil {
		return err
	}
	s.txn.block = true
	return nil
}

func (s *Session) end(end *bind.End) (tag string, err error) {
	if !s.txn.block {
		if end.Chain {
			return "", sqlerr.New(sqlerr.NoActiveSQLTransaction, "AND CHAIN can only be used in transaction blocks")
		}
		s.notify(warning, sqlerr.New(sqlerr.NoActiveSQLTransaction, "there is no transaction in progress"))
	}
	modes := s.settings.current.text
	if end.Commit && !s.txn.failed {
		tag, err = "COMMIT", s.commit()
	} else {
		tag = "ROLLBACK"
		s.rollback()
	}
	if err != nil || !end.Chain {
		return tag, err
	}
	next := new(bind.Begin)
	for _, name := range transactionModes {
		next.Modes = append(next.Modes, bind.Setting{Name: name, Values: []string{modes[name]}})
	}
	return tag, s.begin(next)
}

func (s *Session) discard(p *Portal, discard *bind.Discard) error {
	if !discard.All {
		return nil
	}
	if err := p.requireAlone(discard.Tag); err != nil {
		return err
	}
	clear(s.statements)
	s.settings.resetAll()
	return s.commit()
}

// requireAlone refuses, inside a larger transaction, a command that cannot be rolled back.
func (p *Portal) requireAlone(command string) error {
	if p.inBlock() || p.session.txn.used {
		return sqlerr.New(sqlerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
	return nil
}

func (p *Portal) inBlock() bool { return p.session.txn.block || p.statement.batched }

func (p *Portal) requireWritable(command string) error {
	if p.session.settings.current.readOnly {
		return sqlerr.New(sqlerr.ReadOnlySQLTransaction, "cannot execute %s in a read-only transaction", command)
	}
	return nil
}

package session

import (
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

// maxSavepoints bounds those that are open at once. Some drivers make one for each statement,
// and release none.
const maxSavepoints = 1_000_000

// savepoint is what ROLLBACK TO restores.
type savepoint struct {
	name             string
	store            *table.Savepoint
	pending, current *config
	// portals were open already, and outlive a rollback.
	portals map[string]*Portal
}

func (s *Session) requireBlock(command string) error {
	if !s.txn.block {
		return sqlerr.New(sqlerr.NoActiveSQLTransaction, "%s can only be used in transaction blocks", command)
	}
	return nil
}

func (s *Session) savepoint(name string) error {
	if err := s.requireBlock("SAVEPOINT"); err != nil {
		return err
	}
	if len(s.txn.savepoints) >= maxSavepoints {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "a transaction may have at most %d open savepoints", maxSavepoints)
	}
	s.beginStore()
	portals := maps.Clone(s.portals)
	maps.DeleteFunc(portals, func(_ string, p *Portal) bool { return p.done || p == s.active.Load() })
	s.txn.savepoints = append(s.txn.savepoints, savepoint{name, s.txn.store.Savepoint(), s.settings.pending, s.settings.current, portals})
	return nil
}

// findSavepoint returns the place of the newest savepoint of a name.
func (s *Session) findSavepoint(command, name string) (int, error) {
	if err := s.requireBlock(command); err != nil {
		return 0, err
	}
	for i, saved := range slices.Backward(s.txn.savepoints) {
		if saved.name == name {
			return i, nil
		}
	}
	return 0, sqlerr.New(sqlerr.InvalidSavepointSpecification, "savepoint %q does not exist", name)
}

func (s *Session) release(name string) error {
	i, err := s.findSavepoint("RELEASE SAVEPOINT", name)
	if err == nil {
		s.txn.store.Release(s.txn.savepoints[i].store)
		s.txn.savepoints = s.txn.savepoints[:i]
	}
	return err
}

func (s *Session) rollbackTo(name string) error {
	i, err := s.findSavepoint("ROLLBACK TO SAVEPOINT", name)
	if err == nil {
		s.returnTo(i)
		s.txn.failed = false
	}
	return err
}

// returnTo undoes what followed a savepoint, which becomes the last.
func (s *Session) returnTo(i int) {
	saved := s.txn.savepoints[i]
	for name, p := range s.portals {
		if saved.portals[name] != p || p.failed {
			s.ClosePortal(name)
		}
	}
	s.txn.store.RollbackTo(saved.store)
	s.txn.savepoints = s.txn.savepoints[:i+1]
	s.settings.pending, s.settings.current = saved.pending, saved.current
}

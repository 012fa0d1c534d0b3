package session

import (
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
)

// systemOnly has the settings that are about the cluster, and that no session can have its own of.
var systemOnly = map[string]bool{}

func (p *Portal) alterSystem(alter *bind.AlterSystem) error {
	s := p.session
	if err := p.requireAlone("ALTER SYSTEM"); err != nil {
		return err
	}
	if err := s.requireSuperuser("run ALTER SYSTEM"); err != nil {
		return err
	}
	change, err := s.systemChange(strings.ToLower(alter.Name), alter.Values)
	if err != nil {
		return err
	}
	if err := p.snapshot.Alter(func(e *catalog.Edit) error { return e.AlterSettings(change) }); err != nil {
		return err
	}
	return s.commit()
}

// systemChange checks a value, so that no session will be unable to start with it.
func (s *Session) systemChange(name string, values []string) (func(map[string]string), error) {
	switch definition, known := definitions[name]; {
	case name == "":
		return func(system map[string]string) { clear(system) }, nil
	case !known:
		return nil, unknownSetting(name)
	case definition.parse == nil || slices.Contains(transactionModes, name):
		return nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, "parameter %q cannot be changed", definition.name)
	case values == nil:
		return func(system map[string]string) { delete(system, name) }, nil
	}
	value, err := s.spell(name, values)
	if err != nil {
		return nil, err
	}
	trial := s.settings.current.clone()
	if err := trial.assign(name, value); err != nil {
		return nil, err
	}
	return func(system map[string]string) { system[name] = trial.text[name] }, nil
}

// adopt takes up the values of ALTER SYSTEM, except those that the session has chosen itself. It
// waits for the end of a transaction that has set anything, and reports whether it changed anything.
func (s *settings) adopt(system *catalog.Settings) bool {
	if system == s.system || s.current != s.committed {
		return false
	}
	rebase := func(c *config) *config {
		c = c.clone()
		for name, definition := range definitions {
			value, given := system.Value(name)
			if _, was := s.system.Value(name); !c.chosen[name] && (given || was) {
				// A node of another version may have stored a value that this one does not take.
				if !given || c.assign(name, value) != nil {
					_ = c.assign(name, definition.initial)
				}
			}
		}
		return c.betweenTransactions()
	}
	s.initial, s.committed = rebase(s.initial), rebase(s.committed)
	s.pending, s.current, s.system = s.committed, s.committed, system
	return true
}

// followSystem lets the first statement of a transaction see an ALTER SYSTEM that came before it.
func (p *Portal) followSystem(snapshot *catalog.Snapshot) {
	if s := p.session; !s.txn.block && !s.txn.used && s.settings.adopt(snapshot.Settings()) {
		p.configure()
	}
}

// definitionsForControl is for a statement that takes no snapshot. Only SHOW is worth a read, and
// even that works while the metadata is out of reach.
func (p *Portal) definitionsForControl() *catalog.Snapshot {
	store := p.session.engine.Store
	if bind.Shows(p.statement.tree) {
		if confirmed, err := store.Confirm(p.ctx); err == nil {
			return confirmed
		}
	}
	return store.Catalog()
}

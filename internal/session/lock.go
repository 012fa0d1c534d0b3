package session

import (
	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
)

// change is the statement's change to a table's rows, or nil if running it makes none.
func (p *Portal) change() *bind.Change {
	bound := p.bound
	if explain, ok := bound.(*bind.Explain); ok && explain.Analyze {
		bound = explain.Statement
	}
	if load, ok := bound.(*bind.CopyFrom); ok {
		return load.Insert
	}
	change, _ := bound.(*bind.Change)
	return change
}

// lockTarget takes the write lock of the table that the statement changes, if it needs that. It then
// binds the statement again, which under READ COMMITTED shows it all that the last holder did.
func (p *Portal) lockTarget() error {
	for locked := catalog.ID(0); ; {
		change := p.change()
		// The name may have passed to another table during the wait.
		if change == nil || !change.NeedsLock() || change.Relation.ID == locked || p.session.settings.current.readOnly {
			return nil
		}
		if err := p.lock(change.Relation); err != nil {
			return err
		}
		locked = change.Relation.ID
		var err error
		if p.bound, err = bind.Statement(p.bindContext(p.params), p.statement.tree); err != nil {
			return err
		}
		fields, err := p.describe()
		if err != nil {
			return err
		}
		if !sameShape(fields, p.fields) {
			return ErrResultChanged
		}
	}
}

// lock takes a table's write lock, and then a new snapshot.
func (p *Portal) lock(table *catalog.Relation) error {
	if err := p.snapshot.Lock(p.ctx, table); err != nil {
		return err
	}
	snapshot, err := p.session.snapshot(p.ctx)
	if err != nil {
		return err
	}
	p.snapshot.Close()
	p.snapshot, p.tables = snapshot, nil
	return nil
}

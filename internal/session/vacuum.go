package session

import (
	"context"
	"maps"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

func (p *Portal) vacuum(vacuum *bind.Vacuum) (tag string, err error) {
	tables, err := p.vacuumTargets(vacuum.Tables)
	if err != nil {
		return "", err
	}
	if !vacuum.Compact {
		return "ANALYZE", analyze(p.ctx, p.snapshot, tables)
	}
	if err := p.requireAlone("VACUUM"); err != nil {
		return "", err
	}
	s := p.session
	if err := p.commitAndGoOn(); err != nil {
		return "VACUUM", err
	}
	if err := p.maintain(idsOf(tables)...); err != nil || !vacuum.Analyze {
		return "VACUUM", err
	}
	txn := s.engine.Store.Begin()
	defer txn.Rollback()
	snapshot, err := txn.Statement(p.ctx)
	if err != nil {
		return "", err
	}
	return "VACUUM", analyze(p.ctx, snapshot, tables)
}

// maintain has some tables vacuumed now, and warns of any that a transaction keeps from that.
func (p *Portal) maintain(tables ...catalog.ID) error {
	err := p.session.engine.Maintainer.Vacuum(p.ctx, tables...)
	if sqlerr.Is(err, sqlerr.LockNotAvailable) {
		p.session.notify(warning, sqlerr.From(err))
		return nil
	}
	return err
}

// commitAndGoOn ends the transaction before long work, since its snapshots would keep the files
// that are replaced. Only this portal lives on, so that it can be cancelled.
func (p *Portal) commitAndGoOn() error {
	maps.DeleteFunc(p.session.portals, func(_ string, other *Portal) bool { return other == p })
	return p.session.commit()
}

// analyze gathers statistics from the files, which the first query would otherwise do. They are
// written with the rows, and so are never stale.
func analyze(ctx context.Context, snapshot *table.Statement, tables []*catalog.Relation) error {
	for _, relation := range tables {
		if snapshot.Catalog().RelationByID(relation.ID) == nil {
			continue
		}
		if _, err := snapshot.View(ctx, relation); err != nil {
			return err
		}
	}
	return nil
}

func (p *Portal) vacuumTargets(listed []bind.Name) (tables []*catalog.Relation, err error) {
	for _, name := range listed {
		relation, err := p.relation(name, "relation")
		if err != nil {
			return nil, err
		}
		if relation.IsView() {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a table", relation.Name)
		}
		tables = append(tables, relation)
	}
	if len(listed) == 0 {
		for _, relation := range p.relations() {
			if !relation.IsView() {
				tables = append(tables, relation)
			}
		}
	}
	return tables, nil
}

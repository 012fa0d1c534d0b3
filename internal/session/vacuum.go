package session

import (
	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
)

func (p *Portal) vacuum(vacuum *bind.Vacuum) (tag string, err error) {
	tables, err := p.vacuumTargets(vacuum.Tables)
	if err != nil {
		return "", err
	}
	tag = "ANALYZE"
	if vacuum.Compact {
		tag = "VACUUM"
		if err := p.compact(tables); err != nil {
			return "", err
		}
	}
	if !vacuum.Analyze {
		return tag, nil
	}
	// Statistics are written with the rows and are never stale. What is left is to gather them
	// from the files, which the first query would otherwise do.
	for _, relation := range tables {
		if p.snapshot.Catalog().RelationByID(relation.ID) == nil {
			continue
		}
		if _, err := p.snapshot.View(p.ctx, relation); err != nil {
			return "", err
		}
	}
	return tag, nil
}

// compact works outside any snapshot, which would keep the files that it replaces.
func (p *Portal) compact(tables []*catalog.Relation) (err error) {
	if err := p.requireAlone("VACUUM"); err != nil {
		return err
	}
	s := p.session
	s.txn.store.Rollback()
	s.txn.store = nil
	if err := s.engine.Maintainer.Vacuum(p.ctx, idsOf(tables)...); err != nil {
		return err
	}
	p.snapshot, err = s.snapshot(p.ctx)
	return err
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

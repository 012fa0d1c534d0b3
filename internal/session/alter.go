package session

import (
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

func (p *Portal) alter(alter *bind.Alter) (tag string, err error) {
	tag = "ALTER " + strings.ToUpper(alter.Kind)
	if err := p.requireWritable(tag); err != nil {
		return "", err
	}
	relation, err := p.lockAltered(alter)
	if err != nil {
		absent := sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.InvalidSchemaName)
		return tag, p.session.failOrSkip(err, alter.IfExists && absent)
	}
	if err := p.requireUnread([]*catalog.Relation{relation}); err != nil {
		return "", err
	}
	moved := false
	for step := range alter.Steps() {
		alteration, err := alter.Bind(p.bindContext(nil), step, p.snapshot.Catalog().RelationByID(relation.ID))
		if err == nil {
			err = p.applyAlteration(alteration)
		}
		if err != nil {
			return "", err
		}
		moved = moved || alteration.Space != nil
	}
	if moved {
		return tag, p.awaitMove(relation)
	}
	return tag, nil
}

// lockAltered finds the relation, as it is once the transactions that were changing it have ended.
func (p *Portal) lockAltered(alter *bind.Alter) (*catalog.Relation, error) {
	for locked := catalog.ID(0); ; {
		relation, err := p.relation(alter.Name, "relation")
		switch {
		case err != nil:
			return nil, err
		case relation.Kind() != alter.Kind && (!alter.AlsoViews || !relation.IsView()):
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", relation.Name, alter.Kind)
		case relation.IsView() || relation.ID == locked:
			return relation, nil
		}
		if err := p.lock(relation); err != nil {
			return nil, err
		}
		locked = relation.ID
	}
}

func (p *Portal) applyAlteration(a *bind.Alteration) error {
	if a.Skipped != nil {
		return p.session.failOrSkip(a.Skipped, true)
	}
	if a.Schema != "" {
		schema, err := p.homeOf(bind.Name{Schema: a.Schema})
		if err != nil {
			return err
		}
		a.Next.SchemaID = schema.ID
	}
	if a.Space != nil {
		space, err := p.space(a.Space.Value, a.Space.Location)
		if err == nil {
			err = p.snapshot.Alter(func(e *catalog.Edit) error { return e.SetSpace(a.Next, space.ID) })
		}
		if err != nil {
			return err
		}
	}
	if views := p.snapshot.Catalog().Readers(a.Next.ID, a.Cascade); len(views) > 0 {
		if err := p.drop(views, views, func(e *catalog.Edit) error { return e.DropRelations(idsOf(views), true) }); err != nil {
			return err
		}
	}
	if err := p.prepareRows(a); err != nil {
		return err
	}
	if err := p.snapshot.Alter(func(e *catalog.Edit) error { return e.AlterRelation(a.Next) }); err != nil || a.Rows == nil {
		return err
	}
	_, err := p.write(a.Rows, p.query, nil)
	return err
}

// prepareRows checks the table's rows against the new definition, or clears them away for their
// replacements, whose query goes on reading the table as it was.
func (p *Portal) prepareRows(a *bind.Alteration) error {
	if a.Searches == nil && a.Rows == nil {
		return nil
	}
	if err := p.snapshot.RequireAllRows(p.ctx, a.Next); err != nil {
		return err
	}
	if a.Rows != nil {
		return p.snapshot.Truncate(p.ctx, a.Next)
	}
	for _, search := range a.Searches {
		if err := p.query(search.Query, func(batch *vector.Batch) error {
			if batch.Len > 0 {
				return search.Violation
			}
			return nil
		}); err != nil {
			return err
		}
	}
	return nil
}

func (p *Portal) restartSequences(table catalog.ID) error {
	was := p.snapshot.Catalog().RelationByID(table)
	next := was.Revise()
	for ordinal, c := range next.Columns {
		if c.Sequence != nil {
			next.RestartSequence(ordinal, c.Sequence.Start)
		}
	}
	if next.Rules == was.Rules {
		return nil
	}
	return p.snapshot.Alter(func(e *catalog.Edit) error { return e.AlterRelation(next) })
}

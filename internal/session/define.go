package session

import (
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
)

func (p *Portal) createSchema(create *bind.CreateSchema) error {
	if err := p.requireWritable("CREATE SCHEMA"); err != nil {
		return err
	}
	if isReserved(create.Name) {
		return sqlerr.New(sqlerr.ReservedName, "unacceptable schema name %q", create.Name).
			WithDetail(`The names sys and information_schema, and the prefix "pg_", are reserved.`)
	}
	schema := &catalog.Schema{Name: create.Name, DatabaseID: p.session.database.ID}
	err := p.snapshot.Alter(func(e *catalog.Edit) error { return e.CreateSchema(schema) })
	return p.session.failOrSkip(err, create.IfNotExists && sqlerr.Is(err, sqlerr.DuplicateSchema))
}

func (p *Portal) dropSchemas(drop *bind.DropSchemas) error {
	if err := p.requireWritable("DROP SCHEMA"); err != nil {
		return err
	}
	for i, name := range drop.Names {
		var err error
		switch schema := p.schema(name); {
		case slices.Contains(drop.Names[:i], name):
		case name == systemSchema:
			err = sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to drop schema %q", name)
		case schema == nil:
			err = p.session.failOrSkip(noSchema(name), drop.IfExists)
		default:
			held := p.snapshot.Catalog().Relations(schema.ID)
			err = p.drop(held, held, func(e *catalog.Edit) error { return e.DropSchema(schema.ID, drop.Cascade) })
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *Portal) createTable(create *bind.CreateTable, run runner) (tag string, err error) {
	if err := p.requireWritable(create.Tag); err != nil {
		return "", err
	}
	schema, err := p.homeOf(create.Name)
	if err != nil {
		return "", sqlerr.From(err).At(create.Location)
	}
	relation := &catalog.Relation{Name: create.Name.Name, SchemaID: schema.ID, Columns: create.Columns, Options: create.Options, Constraints: create.Constraints}
	if err := p.place(relation); err != nil {
		return "", err
	}
	err = p.snapshot.Alter(func(e *catalog.Edit) error { return e.CreateRelation(relation) })
	if err != nil || create.Query == nil {
		return create.Tag, p.session.failOrSkip(err, create.IfNotExists && sqlerr.Is(err, sqlerr.DuplicateTable))
	}
	ordinals := make([]int, len(relation.Columns))
	for i := range ordinals {
		ordinals[i] = i
	}
	insert, err := bind.InsertFrom(p.bindContext(nil), relation, ordinals, create.Query)
	if err != nil {
		return "", err
	}
	rows, err := p.write(insert, run, nil)
	return countTag("SELECT ", rows), err
}

func (p *Portal) createView(create *bind.CreateView) error {
	if err := p.requireWritable("CREATE VIEW"); err != nil {
		return err
	}
	schema, err := p.homeOf(create.Name)
	if err != nil {
		return err
	}
	view := &catalog.Relation{
		Name: create.Name.Name, SchemaID: schema.ID, Columns: create.Columns,
		Query: create.Query, SearchPath: slices.Collect(p.searchPath), Sources: create.Sources,
	}
	old := p.snapshot.Catalog().Relation(schema.ID, view.Name)
	if old == nil || !create.Replace {
		return p.snapshot.Alter(func(e *catalog.Edit) error { return e.CreateRelation(view) })
	}
	view.ID = old.ID
	return p.snapshot.Alter(func(e *catalog.Edit) error { return e.ReplaceView(view) })
}

func (p *Portal) dropRelations(drop *bind.DropRelations) (tag string, err error) {
	tag = "DROP " + strings.ToUpper(drop.Kind)
	if err := p.requireWritable(tag); err != nil {
		return "", err
	}
	var doomed []*catalog.Relation
	for _, name := range drop.Names {
		relation, err := p.relation(name, drop.Kind)
		switch {
		case err != nil:
			absent := sqlerr.Is(err, sqlerr.UndefinedTable) || sqlerr.Is(err, sqlerr.InvalidSchemaName)
			if err := p.session.failOrSkip(err, drop.IfExists && absent); err != nil {
				return "", err
			}
		case relation.Kind() != drop.Kind:
			return "", sqlerr.New(sqlerr.WrongObjectType, "%q is not a %s", relation.Name, drop.Kind).
				WithHint("Use DROP %s to remove a %s.", strings.ToUpper(relation.Kind()), relation.Kind())
		case !slices.Contains(doomed, relation):
			doomed = append(doomed, relation)
		}
	}
	if len(doomed) == 0 {
		return tag, nil
	}
	ids := idsOf(doomed)
	return tag, p.drop(doomed, nil, func(e *catalog.Edit) error { return e.DropRelations(ids, drop.Cascade) })
}

// drop makes a change that drops relations, and tells of those that the statement did not name:
// the unnamed among them, and the views that go with them.
func (p *Portal) drop(doomed, unnamed []*catalog.Relation, change catalog.Change) error {
	if err := p.requireUnread(doomed); err != nil {
		return err
	}
	unnamed = slices.Concat(unnamed, p.snapshot.Catalog().Dependents(idsOf(doomed)...))
	if err := p.snapshot.Alter(change); err != nil || len(unnamed) == 0 {
		return err
	}
	const mostListed = 100
	var lines []string
	for _, relation := range unnamed[:min(len(unnamed), mostListed)] {
		lines = append(lines, "drop cascades to "+relation.Kind()+" "+catalog.QuoteName(relation.Name))
	}
	message := sqlerr.New(sqlerr.SuccessfulCompletion, "%s", lines[0])
	if len(unnamed) > 1 {
		message = sqlerr.New(sqlerr.SuccessfulCompletion, "drop cascades to %d other objects", len(unnamed)).WithDetail("%s", strings.Join(lines, "\n"))
	}
	p.session.notify(notice, message)
	return nil
}

func (p *Portal) truncate(truncate *bind.Truncate) error {
	if err := p.requireWritable("TRUNCATE TABLE"); err != nil {
		return err
	}
	for _, name := range truncate.Tables {
		relation, err := p.relation(name, "relation")
		if err == nil {
			err = p.requireUnread([]*catalog.Relation{relation})
		}
		if err == nil {
			err = p.snapshot.Truncate(p.ctx, relation)
		}
		if err == nil && truncate.RestartIdentity {
			err = p.restartSequences(relation.ID)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// requireUnread refuses to take rows from under the session's own open portals.
func (p *Portal) requireUnread(relations []*catalog.Relation) error {
	for _, other := range p.session.portals {
		for _, relation := range relations {
			if slices.Contains(other.tables, relation.ID) {
				return sqlerr.New(sqlerr.ObjectInUse, "table %q is being used by active queries in this session", relation.Name)
			}
		}
	}
	return nil
}

func idsOf(relations []*catalog.Relation) []catalog.ID {
	ids := make([]catalog.ID, len(relations))
	for i, relation := range relations {
		ids[i] = relation.ID
	}
	return ids
}

package catalog

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/basalt/basalt/internal/sqlerr"
)

// MaxColumns is the most columns in a relation: PostgreSQL's own limit.
const MaxColumns = 1600

var duplicateCodes = map[objectKind]sqlerr.Code{
	kindDatabase: sqlerr.DuplicateDatabase,
	kindSchema:   sqlerr.DuplicateSchema,
	kindRelation: sqlerr.DuplicateTable,
	kindUser:     sqlerr.DuplicateObject,
}

// create adds an object. The first run gives it its ID, and later runs of the change keep that.
func (e *Edit) create(o object) error {
	id, name := o.identify()
	if _, taken := e.names.Get(name); taken {
		return sqlerr.New(duplicateCodes[name.kind], "%s %q already exists", name.kind, name.text)
	}
	if *id == 0 {
		var err error
		if *id, err = e.newID(); err != nil {
			return err
		}
	}
	return e.store(o)
}

func (e *Edit) store(o object) error {
	if data, err := json.Marshal(o); err != nil || len(data) > maxRecordBytes {
		_, name := o.identify()
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "the definition of %s %q is longer than the limit of %d bytes", name.kind, name.text, maxRecordBytes)
	}
	e.putObject(o)
	return nil
}

func droppedMeanwhile(code sqlerr.Code, format string, args ...any) error {
	return sqlerr.New(code, "%s was dropped by a concurrent transaction", fmt.Sprintf(format, args...))
}

// CreateDatabase adds a database with no schema.
func (e *Edit) CreateDatabase(d *Database) error { return e.create(d) }

// CreateUser adds a user.
func (e *Edit) CreateUser(u *User) error { return e.create(u) }

// ReplaceUser changes the user that has u's ID and name.
func (e *Edit) ReplaceUser(u *User) error {
	if old := e.User(u.Name); old == nil || old.ID != u.ID {
		return sqlerr.New(sqlerr.UndefinedObject, "role %q does not exist", u.Name)
	}
	return e.store(u)
}

// CreateSchema adds a schema.
func (e *Edit) CreateSchema(s *Schema) error {
	if e.DatabaseByID(s.DatabaseID) == nil {
		return droppedMeanwhile(sqlerr.InvalidCatalogName, "the database of schema %q", s.Name)
	}
	return e.create(s)
}

// CreateRelation adds a table or view, and numbers its columns.
func (e *Edit) CreateRelation(r *Relation) error {
	if err := e.checkRelation(r); err != nil {
		return err
	}
	if err := e.create(r); err != nil {
		return err
	}
	for _, c := range r.Columns {
		if c.Sequence != nil && c.Sequence.Table == 0 {
			c.Sequence.Table = r.ID
		}
	}
	return nil
}

func numberColumns(columns []Column) {
	for i := range columns {
		if columns[i].ID == 0 {
			columns[i].ID = uint32(i + 1)
		}
	}
}

func (e *Edit) checkRelation(r *Relation) error {
	if e.SchemaByID(r.SchemaID) == nil {
		return droppedMeanwhile(sqlerr.InvalidSchemaName, "the schema of %s %q", r.Kind(), r.Name)
	}
	if err := e.checkSources(r); err != nil {
		return err
	}
	if e.IndexedTable(r.SchemaID, r.Name) != nil {
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", r.Name)
	}
	if len(r.Columns) > MaxColumns {
		return sqlerr.New(sqlerr.TooManyColumns, "tables can have at most %d columns", MaxColumns)
	}
	seen := make(map[string]bool, len(r.Columns))
	for _, c := range r.Columns {
		if seen[c.Name] {
			return sqlerr.New(sqlerr.DuplicateColumn, "column %q specified more than once", c.Name)
		}
		seen[c.Name] = true
	}
	numberColumns(r.Columns)
	return e.checkSpace(r)
}

// ReplaceView redefines the view that has r's ID and name. Columns may only be added.
func (e *Edit) ReplaceView(r *Relation) error {
	old := e.RelationByID(r.ID)
	switch {
	case old == nil:
		return droppedMeanwhile(sqlerr.UndefinedTable, "view %q", r.Name)
	case !old.IsView():
		return sqlerr.New(sqlerr.WrongObjectType, "%q is not a view", r.Name)
	case len(r.Columns) < len(old.Columns):
		return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot drop columns from view")
	}
	for i, was := range old.Columns {
		switch now := r.Columns[i]; {
		case now.Name != was.Name:
			return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change name of view column %q to %q", was.Name, now.Name)
		case now.Type.Declared() != was.Type.Declared():
			return sqlerr.New(sqlerr.InvalidTableDefinition, "cannot change data type of view column %q from %s to %s", was.Name, was.Type, now.Type)
		}
	}
	if err := e.checkRelation(r); err != nil {
		return err
	}
	if old.Name != r.Name || old.SchemaID != r.SchemaID {
		return ConcurrentUpdate(r, "renamed")
	}
	replaced := *r
	replaced.Revision = old.Revision + 1
	return e.store(&replaced)
}

// DropDatabase drops a database and all that it holds.
func (e *Edit) DropDatabase(id ID) error {
	database := e.DatabaseByID(id)
	if database == nil {
		return droppedMeanwhile(sqlerr.InvalidCatalogName, "the database")
	}
	for _, schema := range e.Schemas(id) {
		if err := e.DropSchema(schema.ID, true); err != nil {
			return err
		}
	}
	e.deleteObject(database)
	return nil
}

// DropSchema drops a schema and, with cascade, its relations and the views of them.
func (e *Edit) DropSchema(id ID, cascade bool) error {
	schema := e.SchemaByID(id)
	if schema == nil {
		return droppedMeanwhile(sqlerr.InvalidSchemaName, "the schema")
	}
	var ids []ID
	relations := e.Relations(id)
	if len(relations) > 0 && !cascade {
		return stillNeeded("schema "+schema.Name, relations)
	}
	for _, r := range relations {
		ids = append(ids, r.ID)
	}
	e.deleteObject(schema)
	return e.DropRelations(ids, true)
}

// DropRelations drops tables and views and, with cascade, the views of them.
func (e *Edit) DropRelations(ids []ID, cascade bool) error {
	var doomed []*Relation
	for _, id := range ids {
		r := e.RelationByID(id)
		if r == nil {
			return droppedMeanwhile(sqlerr.UndefinedTable, "the relation")
		}
		doomed = append(doomed, r)
	}
	dependents := e.Dependents(ids...)
	switch {
	case cascade || len(dependents) == 0:
	case len(doomed) == 1:
		return stillNeeded(doomed[0].Kind()+" "+doomed[0].Name, dependents)
	default:
		return stillNeeded("", dependents)
	}
	for _, r := range append(doomed, dependents...) {
		e.deleteObject(r)
	}
	return nil
}

// stillNeeded refuses to drop an object, or several if what is empty.
func stillNeeded(what string, dependents []*Relation) error {
	const mostListed = 100
	message := "cannot drop " + what + " because other objects depend on it"
	if what == "" {
		message, what = "cannot drop desired object(s) because other objects depend on them", "them"
	}
	var lines []string
	for _, r := range dependents[:min(len(dependents), mostListed)] {
		lines = append(lines, fmt.Sprintf("%s %s depends on %s", r.Kind(), r.Name, what))
	}
	return sqlerr.New(sqlerr.DependentObjectsStillExist, "%s", message).
		WithDetail("%s", strings.Join(lines, "\n")).
		WithHint("Use DROP ... CASCADE to drop the dependent objects too.")
}

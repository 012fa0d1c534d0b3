package session

import (
	"context"
	"iter"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
)

// names is the bind.Catalog of a portal.
type names struct{ portal *Portal }

func (n names) Lookup(_ context.Context, name bind.Name) (bind.Entry, error) {
	return n.portal.lookup(name)
}

func (n names) Relation(id catalog.ID) *catalog.Relation {
	return n.portal.snapshot.Catalog().RelationByID(id)
}

func (n names) View(ctx context.Context, relation *catalog.Relation) (*table.View, error) {
	n.portal.tables = append(n.portal.tables, relation.ID)
	return n.portal.snapshot.View(ctx, relation)
}

func (n names) Sequence(sequence *catalog.Sequence) func([]int64) error {
	n.portal.numbersRows = true
	return n.portal.snapshot.Sequence(n.portal.ctx, sequence)
}

func (n names) ResolveFile(path string) (string, error) { return n.portal.session.resolveFile(path) }

// searchPath yields the names on the path, whether or not they exist.
func (p *Portal) searchPath(yield func(string) bool) {
	for _, schema := range p.config.searchPath {
		if schema == "$user" {
			schema = p.session.user.Name
		}
		if !yield(schema) {
			return
		}
	}
}

func (p *Portal) schema(name string) *catalog.Schema {
	return p.snapshot.Catalog().Schema(p.session.database.ID, name)
}

// currentSchema is the first on the path that exists, or empty.
func (p *Portal) currentSchema() string {
	for name := range p.searchPath {
		if name == systemSchema || p.schema(name) != nil {
			return name
		}
	}
	return ""
}

func (p *Portal) checkDatabase(name bind.Name) error {
	if name.Database != "" && name.Database != p.session.database.Name {
		return sqlerr.Unsupported("a reference to another database")
	}
	return nil
}

// lookup returns the zero Entry if nothing has the name.
func (p *Portal) lookup(name bind.Name) (bind.Entry, error) {
	if err := p.checkDatabase(name); err != nil {
		return bind.Entry{}, err
	}
	if name.Schema == "pg_catalog" || name.Schema == "information_schema" {
		return bind.Entry{}, sqlerr.Unsupported("schema %s", name.Schema).WithHint("sys.tables and sys.columns describe the tables.")
	}
	if name.Schema != "" {
		return p.lookupIn(name.Schema, name.Name), nil
	}
	for schema := range p.searchPath {
		if entry := p.lookupIn(schema, name.Name); entry.Schema != "" {
			return entry, nil
		}
	}
	return bind.Entry{}, nil
}

func (p *Portal) lookupIn(schemaName, name string) bind.Entry {
	if schemaName == systemSchema {
		if system, ok := systemTables[name]; ok {
			return bind.Entry{Schema: schemaName, System: system.bind(p)}
		}
	} else if schema := p.schema(schemaName); schema != nil {
		if relation := p.snapshot.Catalog().Relation(schema.ID, name); relation != nil {
			return bind.Entry{Schema: schemaName, Relation: relation}
		}
	}
	return bind.Entry{}
}

// relation finds a table or view that is to be changed. Kind is what an error calls it.
func (p *Portal) relation(name bind.Name, kind string) (*catalog.Relation, error) {
	entry, err := p.lookup(name)
	switch {
	case err != nil || entry.Relation != nil:
		return entry.Relation, err
	case entry.System != nil:
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied: %q is a system relation", name.Name)
	case name.Schema != "" && name.Schema != systemSchema && p.schema(name.Schema) == nil:
		return nil, noSchema(name.Schema)
	}
	return nil, sqlerr.New(sqlerr.UndefinedTable, "%s %q does not exist", kind, name.Name)
}

// homeOf finds the schema in which a relation of that name is created.
func (p *Portal) homeOf(name bind.Name) (*catalog.Schema, error) {
	if err := p.checkDatabase(name); err != nil {
		return nil, err
	}
	if name.Schema == "" {
		if name.Schema = p.currentSchema(); name.Schema == "" {
			return nil, sqlerr.New(sqlerr.InvalidSchemaName, "no schema has been selected to create in")
		}
	}
	if isReserved(name.Schema) {
		return nil, sqlerr.New(sqlerr.InsufficientPrivilege, "permission denied to create in schema %q", name.Schema)
	}
	if schema := p.schema(name.Schema); schema != nil {
		return schema, nil
	}
	return nil, noSchema(name.Schema)
}

// relations yields the tables and views of the session's database, by schema and name.
func (p *Portal) relations() iter.Seq2[*catalog.Schema, *catalog.Relation] {
	snapshot := p.snapshot.Catalog()
	return func(yield func(*catalog.Schema, *catalog.Relation) bool) {
		for _, schema := range snapshot.Schemas(p.session.database.ID) {
			for _, relation := range snapshot.Relations(schema.ID) {
				if !yield(schema, relation) {
					return
				}
			}
		}
	}
}

func isReserved(schema string) bool {
	return schema == systemSchema || schema == "information_schema" || strings.HasPrefix(schema, "pg_")
}

func noSchema(name string) error {
	return sqlerr.New(sqlerr.InvalidSchemaName, "schema %q does not exist", name)
}

func noDatabase(name string) error {
	return sqlerr.New(sqlerr.InvalidCatalogName, "database %q does not exist", name)
}

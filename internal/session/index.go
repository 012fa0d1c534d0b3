package session

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/types"
)

var indexesTable = systemTable{slices.Concat(
	textColumns("schema_name", "table_name", "index_name", "column_name", "kind"),
	countColumns("segments", "indexed_segments", "bytes")), listIndexes}

func (p *Portal) createIndex(create *bind.CreateIndex) error {
	if err := p.requireWritable("CREATE INDEX"); err != nil {
		return err
	}
	// No build holds up a writer, so CONCURRENTLY asks for nothing more.
	if create.Concurrently {
		if err := p.requireAlone("CREATE INDEX CONCURRENTLY"); err != nil {
			return err
		}
	}
	relation, err := p.relation(create.Table, "relation")
	if err != nil {
		return err
	}
	if relation.IsView() {
		return sqlerr.New(sqlerr.WrongObjectType, "cannot create index on relation %q", relation.Name).WithDetail("This operation is not supported for views.")
	}
	ix := catalog.Index{Name: create.Name}
	if ix.Name == "" {
		ix.Name = p.nameForIndex(relation, create.Columns)
	}
	for _, name := range create.Columns {
		at := slices.IndexFunc(relation.Columns, func(c catalog.Column) bool { return c.Name == name })
		if at < 0 {
			return sqlerr.New(sqlerr.UndefinedColumn, "column %q does not exist", name)
		}
		column := relation.Columns[at]
		kind := cmp.Or(create.Kind, index.KindFor(column.Type))
		if !kind.Serves(column.Type) {
			return sqlerr.Unsupported("an index of kind %s on column %q of type %s", kind, name, column.Type)
		}
		ix.Keys = append(ix.Keys, catalog.IndexKey{Column: column.ID, Kind: kind})
	}
	if err := p.snapshot.Alter(func(e *catalog.Edit) error { return e.CreateIndex(relation, ix) }); err != nil {
		return p.session.failOrSkip(err, create.IfNotExists && sqlerr.Is(err, sqlerr.DuplicateTable))
	}
	return p.snapshot.BuildIndexes(p.ctx, relation)
}

// nameForIndex makes up a free name: table_column_idx, and then table_column_idx1.
func (p *Portal) nameForIndex(relation *catalog.Relation, columns []string) string {
	const maxBytes = 63
	snapshot, stem := p.snapshot.Catalog(), relation.Name+"_"+strings.Join(columns, "_")
	for n, suffix := 1, "_idx"; ; n, suffix = n+1, "_idx"+strconv.Itoa(n) {
		name := strings.ToValidUTF8(stem[:min(len(stem), maxBytes-len(suffix))], "") + suffix
		if snapshot.Relation(relation.SchemaID, name) == nil && snapshot.IndexedTable(relation.SchemaID, name) == nil {
			return name
		}
	}
}

func (p *Portal) dropIndexes(drop *bind.DropIndexes) error {
	if err := p.requireWritable("DROP INDEX"); err != nil {
		return err
	}
	for i, name := range drop.Names {
		if slices.Contains(drop.Names[:i], name) {
			continue
		}
		relation, err := p.indexedTable(name)
		if err == nil {
			err = p.snapshot.Alter(func(e *catalog.Edit) error { return e.DropIndex(relation, name.Name) })
		}
		absent := sqlerr.Is(err, sqlerr.UndefinedObject) || sqlerr.Is(err, sqlerr.InvalidSchemaName)
		if err := p.session.failOrSkip(err, drop.IfExists && absent); err != nil {
			return err
		}
	}
	return nil
}

// indexedTable finds the table of an index.
func (p *Portal) indexedTable(name bind.Name) (*catalog.Relation, error) {
	if err := p.checkDatabase(name); err != nil {
		return nil, err
	}
	path := slices.Collect(p.searchPath)
	if name.Schema != "" {
		if path = []string{name.Schema}; name.Schema != systemSchema && p.schema(name.Schema) == nil {
			return nil, noSchema(name.Schema)
		}
	}
	for _, schemaName := range path {
		if p.lookupIn(schemaName, name.Name).Schema != "" {
			return nil, sqlerr.New(sqlerr.WrongObjectType, "%q is not an index", name.Name)
		}
		if schema := p.schema(schemaName); schema != nil {
			if relation := p.snapshot.Catalog().IndexedTable(schema.ID, name.Name); relation != nil {
				return relation, nil
			}
		}
	}
	return nil, sqlerr.New(sqlerr.UndefinedObject, "index %q does not exist", name.Name)
}

func listIndexes(_ context.Context, p *Portal) (rows [][]types.Value) {
	for schema, relation := range p.relations() {
		for _, ix := range relation.Indexes {
			for _, key := range ix.Keys {
				row := []types.Value{
					text(schema.Name), text(relation.Name), text(ix.Name), text(relation.Columns[relation.Ordinal(key.Column)].Name), text(string(key.Kind)),
				}
				rows = append(rows, append(row, measureIndex(relation, p.snapshot.Catalog().Contents(relation.ID), key)...))
			}
		}
	}
	return rows
}

func measureIndex(relation *catalog.Relation, contents *catalog.Contents, key catalog.IndexKey) []types.Value {
	var segments, indexed, bytes int64
	for part := range contents.Parts() {
		if part.Group == nil {
			continue
		}
		before := bytes
		for _, d := range part.Group.Deltas {
			if relation.Uses(d) && d.Index.IndexKey == key {
				bytes += d.Bytes()
			}
		}
		if segments += int64(len(part.Group.Segments)); bytes > before {
			indexed += int64(len(part.Group.Segments))
		}
	}
	return []types.Value{count(segments), count(indexed), count(bytes)}
}

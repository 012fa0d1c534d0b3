package bind

import (
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sql/plan"
)

// A view's text goes on using the names that its relations and their columns had when it was
// made. Its catalog.Sources say what they stood for.

// namedRelation is one mention of a table or view, and its plan.
type namedRelation struct {
	Entry
	node plan.Node
}

// sources describes the relations that the statement has named, and what it has read of them.
func (b *binder) sources() (sources []catalog.Source) {
	for _, named := range b.named {
		relation := named.Relation
		i := slices.IndexFunc(sources, func(s catalog.Source) bool { return s.ID == relation.ID })
		if i < 0 {
			source := catalog.Source{ID: relation.ID, Schema: named.Schema, Name: relation.Name}
			for _, c := range relation.Columns {
				source.Columns = append(source.Columns, catalog.SourceColumn{ID: c.ID, Name: c.Name})
			}
			i, sources = len(sources), append(sources, source)
		}
		if scan, ok := named.node.(*plan.Scan); ok && !relation.IsView() {
			for _, ordinal := range scan.Ordinals {
				sources[i].Columns[ordinal].Read = relation.Columns[ordinal].Type
			}
		}
	}
	return sources
}

// lookupForView finds what a name meant when the view was made, whatever has been made or renamed since.
func (b *binder) lookupForView(name Name) Entry {
	path := b.view.SearchPath
	if name.Schema != "" {
		path = []string{name.Schema}
	}
	for _, name.Schema = range path {
		for _, source := range b.view.Sources {
			if source.Schema == name.Schema && source.Name == name.Name {
				return Entry{Schema: source.Schema, Relation: b.Catalog.Relation(source.ID)}
			}
		}
		if entry := must(b.Catalog.Lookup(b.Ctx, name)); entry.System != nil {
			return entry
		}
	}
	return Entry{}
}

// columnsAsViewKnows turns a relation's columns into those that it had when a view was made. One
// that has been dropped keeps its place, for a list of aliases, but the view never reads it.
func columnsAsViewKnows(view, relation *catalog.Relation, now []*column) (then []*column) {
	source := view.Sources[slices.IndexFunc(view.Sources, func(s catalog.Source) bool { return s.ID == relation.ID })]
	for _, known := range source.Columns {
		c := new(column)
		if ordinal := relation.Ordinal(known.ID); ordinal >= 0 {
			c = now[ordinal]
		}
		c.name, then = known.Name, append(then, c)
	}
	return then
}

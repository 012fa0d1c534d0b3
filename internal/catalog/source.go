package catalog

import (
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

// Source is a relation that a view names, as it was when the view was made. The view's text is
// bound against this, and so keeps its meaning when names change or columns come and go.
type Source struct {
	ID           ID
	Schema, Name string
	Columns      []SourceColumn
}

// SourceColumn is a column of a Source.
type SourceColumn struct {
	ID   uint32
	Name string
	// Read is the type of a table's column that the view reads, and otherwise zero.
	Read types.Type `json:",omitzero"`
}

// checkSources fails if what a view reads has changed since it was bound.
func (e *Edit) checkSources(view *Relation) error {
	for _, source := range view.Sources {
		now := e.RelationByID(source.ID)
		if now == nil {
			return droppedMeanwhile(sqlerr.UndefinedTable, "a relation that view %q reads", view.Name)
		}
		for _, c := range source.Columns {
			if i := now.Ordinal(c.ID); c.Read != (types.Type{}) && (i < 0 || now.Columns[i].Type != c.Read) {
				return ConcurrentUpdate(now, "altered")
			}
		}
	}
	return nil
}

// Readers lists the views that read a column of a table.
func (s *Snapshot) Readers(table ID, column uint32) []*Relation {
	return slices.DeleteFunc(s.Dependents(table), func(view *Relation) bool {
		return !slices.ContainsFunc(view.Sources, func(source Source) bool {
			return source.ID == table && slices.ContainsFunc(source.Columns, func(c SourceColumn) bool {
				return c.ID == column && c.Read != (types.Type{})
			})
		})
	})
}

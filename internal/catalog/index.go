package catalog

import (
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/types"
)

// IndexRows is a delta that indexes a column of some of a group's slabs.
const IndexRows DeltaKind = "index"

// Index is what CREATE INDEX defines. Its name is among those of its schema's relations.
type Index struct {
	Name string
	Keys []IndexKey
}

// IndexKey is one column of an index. Files belong to a key and not to a name: the same key gives
// the same bytes, so indexes that have it share them.
type IndexKey struct {
	Column uint32
	Kind   index.Kind
}

// IndexPiece says what a delta of the kind IndexRows covers. All the pieces of a key come and go together.
type IndexPiece struct {
	IndexKey
	// Type is the column's at the time. A piece of another type than it has now is not used.
	Type types.Type
	// First and Slabs count the group's slabs in the order of their rows.
	First, Slabs int
}

// IndexKeys lists the different keys of a table's indexes.
func (r *Relation) IndexKeys() (keys []IndexKey) {
	for _, ix := range r.Indexes {
		for _, key := range ix.Keys {
			if i := r.Ordinal(key.Column); i >= 0 && key.Kind.Serves(r.Columns[i].Type) && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// Uses reports whether a delta is a piece of one of the table's indexes.
func (r *Relation) Uses(d Delta) bool {
	return r.CanUse(d) && slices.Contains(r.IndexKeys(), d.Index.IndexKey)
}

// CanUse reports whether a delta indexes one of the table's columns as it is now.
func (r *Relation) CanUse(d Delta) bool {
	if d.Kind != IndexRows {
		return false
	}
	i := r.Ordinal(d.Index.Column)
	return i >= 0 && r.Columns[i].Type == d.Index.Type
}

// hasNoUseFor reports whether a delta is a piece of an index that the table no longer has.
func (r *Relation) hasNoUseFor(d Delta) bool { return d.Kind == IndexRows && !r.Uses(d) }

// MissingIndexes lists the keys that a group of the table lacks.
func (r *Relation) MissingIndexes(g *Group) []IndexKey {
	return slices.DeleteFunc(r.IndexKeys(), func(key IndexKey) bool {
		return slices.ContainsFunc(g.Deltas, func(d Delta) bool { return r.Uses(d) && d.Index.IndexKey == key })
	})
}

// IndexesFit reports whether a part has the table's indexes, and no others. Pages need none.
func (r *Relation) IndexesFit(part *Part) bool {
	return part.Group == nil || len(r.MissingIndexes(part.Group)) == 0 && !slices.ContainsFunc(part.Group.Deltas, r.hasNoUseFor)
}

func indexNames(o object) (names []name) {
	if table, ok := o.(*Relation); ok {
		for _, ix := range table.Indexes {
			names = append(names, name{table.SchemaID, kindIndex, ix.Name})
		}
	}
	return names
}

// IndexedTable returns the table that has the index of some name, or nil.
func (s *Snapshot) IndexedTable(schema ID, text string) *Relation {
	return find[*Relation](s.names, name{schema, kindIndex, text})
}

// CreateIndex defines an index. It is for AddIndexPieces to give it to the table's groups.
func (e *Edit) CreateIndex(table *Relation, ix Index) error {
	current, err := e.Current(table)
	if err != nil {
		return err
	}
	if err := e.requireFreeName(current.SchemaID, ix.Name); err != nil {
		return err
	}
	if slices.ContainsFunc(ix.Keys, func(key IndexKey) bool { return current.Ordinal(key.Column) < 0 }) {
		return droppedMeanwhile(sqlerr.UndefinedColumn, "a column of index %q", ix.Name)
	}
	changed := *current
	changed.Indexes = append(slices.Clone(current.Indexes), ix)
	return e.store(&changed)
}

// DropIndex drops an index, and the files that no other one shares.
func (e *Edit) DropIndex(table *Relation, text string) error {
	current, err := e.Current(table)
	if err != nil {
		return err
	}
	changed := *current
	changed.Indexes = slices.DeleteFunc(slices.Clone(current.Indexes), func(ix Index) bool { return ix.Name == text })
	if len(changed.Indexes) == len(current.Indexes) {
		return droppedMeanwhile(sqlerr.UndefinedObject, "index %q", text)
	}
	e.putObject(&changed)
	for part := range e.Contents(table.ID).Parts() {
		e.AddIndexPieces(part, nil)
	}
	return nil
}

// carryIndexes gives a table's next revision the indexes that it has now, but for those that lose a column.
func (e *Edit) carryIndexes(current, next *Relation) error {
	next.Indexes = slices.DeleteFunc(slices.Clone(current.Indexes), func(ix Index) bool {
		return slices.ContainsFunc(ix.Keys, func(key IndexKey) bool { return next.Ordinal(key.Column) < 0 })
	})
	for _, ix := range next.Indexes {
		if next.SchemaID != current.SchemaID {
			if err := e.requireFreeName(next.SchemaID, ix.Name); err != nil {
				return err
			}
		}
		for _, key := range ix.Keys {
			if column := next.Columns[next.Ordinal(key.Column)]; !key.Kind.Serves(column.Type) {
				return sqlerr.Unsupported("an index of kind %s on column %q of type %s", key.Kind, column.Name, column.Type).WithHint("Drop index %q first.", ix.Name)
			}
		}
	}
	return nil
}

func (e *Edit) requireFreeName(schema ID, text string) error {
	if e.Relation(schema, text) != nil || e.IndexedTable(schema, text) != nil {
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", text)
	}
	return nil
}

// AddIndexPieces gives a group those of some pieces that it lacks, and takes away the ones that are
// of no more use. If the group is gone it does nothing, since indexes change no answer.
func (e *Edit) AddIndexPieces(seen *Part, pieces []Delta) {
	table, now := e.RelationByID(seen.Table), e.Contents(seen.Table).At(seen.Position)
	if table == nil || !seen.SameStorage(now) || table.IndexesFit(now) {
		return
	}
	deltas, missing := slices.DeleteFunc(slices.Clone(now.Deltas()), table.hasNoUseFor), table.MissingIndexes(now.Group)
	for _, piece := range pieces {
		if table.Uses(piece) && slices.Contains(missing, piece.Index.IndexKey) {
			deltas = append(deltas, piece)
		}
	}
	e.setPart(now.Table, now.Position, now.WithDeltas(deltas))
}

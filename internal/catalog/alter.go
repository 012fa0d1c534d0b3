package catalog

import (
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Revise returns a copy of r to change, and to give to AlterRelation.
func (r *Relation) Revise() *Relation {
	next := *r
	next.Revision++
	next.Columns = slices.Clone(r.Columns)
	for _, c := range r.Columns {
		next.LastColumn = max(next.LastColumn, c.ID)
	}
	return &next
}

// AddColumn gives a revised table a last column, with an ID that no stored file has.
func (r *Relation) AddColumn(c Column) {
	r.LastColumn++
	if c.ID = r.LastColumn; c.Sequence != nil {
		c.Sequence.Table = r.ID
	}
	r.Columns = append(r.Columns, c)
}

// DropColumn takes a column from a revised table, and all that involves it.
func (r *Relation) DropColumn(ordinal int) {
	id := r.Columns[ordinal].ID
	r.Constraints = slices.DeleteFunc(slices.Clone(r.Constraints), func(c Constraint) bool { return slices.Contains(c.Columns, id) })
	r.Columns = slices.Delete(r.Columns, ordinal, ordinal+1)
}

// ConstraintsOn lists the constraints that involve a column.
func (r *Relation) ConstraintsOn(column uint32) []Constraint {
	return slices.DeleteFunc(slices.Clone(r.Constraints), func(c Constraint) bool { return !slices.Contains(c.Columns, column) })
}

// AlterRelation replaces a definition with its next revision.
func (e *Edit) AlterRelation(revised *Relation) error {
	current, err := e.Current(revised)
	if err != nil {
		return err
	}
	if current.Revision+1 != revised.Revision {
		return ConcurrentUpdate(current, "altered")
	}
	if other := e.Relation(revised.SchemaID, revised.Name); other != nil && other.ID != revised.ID {
		return sqlerr.New(sqlerr.DuplicateTable, "relation %q already exists", revised.Name)
	}
	for _, c := range current.Columns {
		i := revised.Ordinal(c.ID)
		if i >= 0 && revised.Columns[i].Type == c.Type {
			continue
		}
		if readers := e.Readers(current.ID, c.ID); len(readers) > 0 && i < 0 {
			return stillNeeded("column "+c.Name+" of table "+current.Name, readers)
		} else if len(readers) > 0 {
			return sqlerr.New(sqlerr.FeatureNotSupported, "cannot alter type of a column used by a view or rule").
				WithDetail("View %s depends on column %q.", readers[0].Name, c.Name)
		}
	}
	// These change without a revision.
	next := *revised
	next.SpaceID, next.Truncations, next.Drawn = current.SpaceID, current.Truncations, current.Drawn
	if err := e.carryIndexes(current, &next); err != nil {
		return err
	}
	if err := e.checkRelation(&next); err != nil {
		return err
	}
	return e.store(&next)
}

// RequireNoRowsSince fails if a table has been given rows after a snapshot. A change that has
// looked at all the rows needs this, since plain inserts wait for no lock.
func (e *Edit) RequireNoRowsSince(table *Relation, seen *Snapshot) error {
	for part := range e.Contents(table.ID).Parts() {
		if part.LastBlock > seen.LastBlock {
			return ConcurrentUpdate(table, "written to")
		}
	}
	return nil
}

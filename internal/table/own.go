package table

import (
	"context"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// pageBytes is the most that a page takes as vectors. A statement with more writes segments.
	pageBytes = 2 << 20
	// maxOwnPages is how many pages of a table a transaction keeps in memory before it turns
	// them into segments.
	maxOwnPages = 8
)

// layout is a table as the storage layer knows it.
type layout struct {
	relation *catalog.Relation
	columns  []segment.Column
	// shape is a hash of the columns. What is cached by ordinal serves only layouts of one shape.
	shape uint64
}

func layoutOf(relation *catalog.Relation) layout {
	columns := make([]segment.Column, len(relation.Columns))
	for i, c := range relation.Columns {
		columns[i] = segment.Column{ID: c.ID, Type: c.Type, Missing: c.Missing}
	}
	return layout{relation, columns, shapeOf(columns)}
}

// ownRows is what a transaction has added to one table.
type ownRows struct {
	layout
	txn   *Txn
	parts []*ownPart
	// view is base with the parts, or nil if they have changed.
	view, base *View
}

// ownPart is a group or a page.
type ownPart struct {
	group *catalog.Group
	rows  *vector.Batch
	// encoded is rows for reading, or nil.
	encoded []source
}

func (t *Txn) own(relation *catalog.Relation) *ownRows {
	if t.tables == nil {
		t.tables, t.arena = map[catalog.ID]*ownRows{}, t.store.pool.NewArena()
	}
	if t.tables[relation.ID] == nil {
		t.tables[relation.ID] = &ownRows{layout: layoutOf(relation), txn: t}
	}
	return t.tables[relation.ID]
}

// truncate drops all but the first n parts.
func (o *ownRows) truncate(n int) {
	for _, part := range o.parts[n:] {
		if part.rows != nil {
			o.txn.retire(part.rows)
		}
	}
	o.parts, o.view = o.parts[:n], nil
}

func (o *ownRows) discard() { o.truncate(0) }

func (o *ownRows) addGroups(groups []*catalog.Group) {
	for _, group := range groups {
		o.parts = append(o.parts, &ownPart{group: group})
	}
	o.view = nil
}

// addRows takes over a batch of the transaction's arena.
func (o *ownRows) addRows(ctx context.Context, rows *vector.Batch) error {
	o.view = nil
	first := len(o.parts)
	for first > 0 && o.parts[first-1].rows != nil {
		first--
	}
	pages := o.parts[first:]
	if len(pages) > 0 {
		if last := pages[len(pages)-1]; ownedBytes(last.rows)+ownedBytes(rows) <= pageBytes {
			last.rows.Append(rows)
			last.encoded = nil
			rows.Release()
			return nil
		}
	}
	// An open changer names rows by their places in these pages.
	if len(pages) >= maxOwnPages && len(o.txn.changers) == 0 {
		groups, err := fill(o.txn.newSink(ctx, o.layout), func(add func(*vector.Batch) error) error {
			for _, page := range pages {
				if err := o.txn.eachEditedRow(ctx, o.layout, page, add); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
		o.truncate(first)
		o.addGroups(groups)
	}
	o.parts = append(o.parts, &ownPart{rows: rows})
	return nil
}

// extend returns a committed view with the transaction's rows after its own.
func (o *ownRows) extend(ctx context.Context, base *View) (*View, error) {
	if len(o.parts) == 0 {
		return base, nil
	}
	if o.view != nil && o.base == base {
		return o.view, nil
	}
	store, sources := o.txn.store, slices.Clone(base.sources)
	for _, part := range o.parts {
		var err error
		start := len(sources)
		if part.group != nil {
			sources, err = store.appendGroup(ctx, sources, o.layout, part.group)
		} else if part.encoded == nil {
			part.encoded = store.encodeInMemory(o.layout, part.rows)
		}
		if err != nil {
			return nil, err
		}
		sources = append(sources, part.encoded...)
		locate(sources[start:], origin{own: part}, 0)
	}
	o.view, o.base = newView(store, base.relation, sources, base), base
	return o.view, nil
}

package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// A row's ID is the position of its slab in a View's Slabs, shifted by RowBits, plus its row.
const (
	// RowID is the ordinal under which a scan gives it.
	RowID   = -1
	RowBits = 17
)

// MovesRow reports whether a column decides where its row is stored. To change it, delete the row
// and insert it again.
func MovesRow(relation *catalog.Relation, ordinal int) bool {
	id := relation.Columns[ordinal].ID
	return id == relation.Options.TimeKey || slices.Contains(relation.Options.ClusteringKey, id)
}

// Changer deletes and updates rows of a view for one statement. Calls may come from any goroutine,
// one at a time, and name rows in any order. A deletion wins over an update, and a later update
// over an earlier.
type Changer struct {
	ctx  context.Context
	txn  *Txn
	view *View

	deleted []int64
	updated map[int]*newValues // by ordinal
	// reserved is what the changes count against the memory budget.
	reserved int64
	// err ends the changer: it is the first failure, or errEnded.
	err error
}

type newValues struct {
	rowIDs []int64
	values *vector.Vector
}

// NewChanger starts changing the rows of one of the statement's views. It takes the table's lock,
// if the transaction lacks it. A Writer of the same statement must not be closed before this call.
func (s *Statement) NewChanger(ctx context.Context, view *View) (*Changer, error) {
	if err := s.Lock(ctx, view.relation); err != nil {
		return nil, err
	}
	c := &Changer{ctx: ctx, txn: s.txn, view: view, updated: map[int]*newValues{}}
	s.txn.changers = append(s.txn.changers, c)
	return c, nil
}

// Delete removes rows.
func (c *Changer) Delete(rowIDs []int64) error {
	if c.err == nil {
		if c.err = c.admit(rowIDs, 0); c.err == nil {
			c.deleted = append(c.deleted, rowIDs...)
		}
	}
	return c.err
}

// Update copies new values, of any vector form, for the columns at some ordinals. None of them MovesRow.
func (c *Changer) Update(rowIDs []int64, ordinals []int, values *vector.Batch) error {
	if c.err == nil && len(rowIDs) > 0 {
		c.err = c.update(rowIDs, ordinals, values)
	}
	return c.err
}

func (c *Changer) update(rowIDs []int64, ordinals []int, values *vector.Batch) (err error) {
	defer sqlerr.Recover(&err)
	relation := c.view.relation
	if err := c.admit(rowIDs, copiedBytes(values, 0, values.Len)+8*len(rowIDs)*len(ordinals)); err != nil {
		return err
	}
	for i, ordinal := range ordinals {
		column, v := &relation.Columns[ordinal], values.Columns[i]
		if MovesRow(relation, ordinal) || v.Len != len(rowIDs) {
			return sqlerr.New(sqlerr.Internal, "column %q cannot be updated in place with %d values for %d rows", column.Name, v.Len, len(rowIDs))
		}
		if err := checkColumn(relation, column, v); err != nil {
			return err
		}
		c.set(ordinal, rowIDs, v)
	}
	return nil
}

func (c *Changer) set(ordinal int, rowIDs []int64, values *vector.Vector) {
	if c.updated[ordinal] == nil {
		c.updated[ordinal] = &newValues{values: vector.New(c.view.relation.Columns[ordinal].Type, 0)}
	}
	u := c.updated[ordinal]
	u.rowIDs = append(u.rowIDs, rowIDs...)
	u.values.Append(values)
}

// admit checks some rows, and reserves memory for them and for some bytes more.
func (c *Changer) admit(rowIDs []int64, bytes int) error {
	for _, id := range rowIDs {
		if slab := uint64(id >> RowBits); slab >= uint64(len(c.view.slabs)) || rowOf(id) >= c.view.slabs[slab].Rows() {
			return sqlerr.New(sqlerr.Internal, "table %q has no row %d", c.view.relation.Name, id)
		}
	}
	// Sorting and merging make a copy.
	size := 2 * int64(bytes+8*len(rowIDs))
	if err := c.txn.store.pool.Reserve(size); err != nil {
		return err
	}
	c.reserved += size
	return nil
}

func rowOf(rowID int64) int { return int(rowID & (1<<RowBits - 1)) }

// Close gives the changes to the transaction. If it fails, it gives none. A row that another
// transaction has changed since the view's snapshot is a SerializationFailure.
func (c *Changer) Close() (err error) {
	defer c.Abort()
	defer sqlerr.Recover(&err)
	if c.err != nil {
		return c.err
	}
	changes, err := c.byPart()
	if err == nil {
		err = c.txn.addEdits(c.ctx, c.view.relation, changes)
	}
	if err == nil {
		c.txn.reserved, c.reserved = c.txn.reserved+c.reserved, 0
	}
	return err
}

// byPart sorts out the changes. A part that has several sources may come several times.
func (c *Changer) byPart() (list []partChanges, _ error) {
	slices.Sort(c.deleted)
	c.deleted = slices.DeleteFunc(slices.Compact(c.deleted), func(id int64) bool {
		gone := c.view.slabs[id>>RowBits].Deleted()
		return gone != nil && gone.Has(rowOf(id))
	})
	for _, u := range c.updated {
		u.sort()
	}
	slab := 0
	for i := range c.view.sources {
		s := &c.view.sources[i]
		changes, err := c.changesOf(s, slab)
		if err != nil {
			return nil, err
		}
		if slab += len(s.slabs); changes.Count() > 0 {
			list = append(list, partChanges{s.origin, changes})
		}
	}
	return list, nil
}

// sort puts the rows in order, and keeps the last value of each.
func (u *newValues) sort() {
	ascends := true
	for i := 1; i < len(u.rowIDs) && ascends; i++ {
		ascends = u.rowIDs[i-1] < u.rowIDs[i]
	}
	if ascends {
		return
	}
	type entry struct {
		rowID int64
		index uint32
	}
	entries := make([]entry, len(u.rowIDs))
	for i, id := range u.rowIDs {
		entries[i] = entry{id, uint32(i)}
	}
	slices.SortFunc(entries, func(a, b entry) int {
		if a.rowID == b.rowID {
			return cmp.Compare(b.index, a.index)
		}
		return cmp.Compare(a.rowID, b.rowID)
	})
	entries = slices.CompactFunc(entries, func(a, b entry) bool { return a.rowID == b.rowID })
	picks := make([]uint32, len(entries))
	for i, e := range entries {
		u.rowIDs[i], picks[i] = e.rowID, e.index
	}
	u.rowIDs, u.values = u.rowIDs[:len(entries)], delta.Pick(u.values, picks)
}

// changesOf takes out the share of the next source, which starts at a slab of the view.
func (c *Changer) changesOf(s *source, slab int) (*delta.Changes, error) {
	from, to := int64(slab)<<RowBits, int64(slab+len(s.slabs))<<RowBits
	// The IDs become positions in place.
	take := func(rowIDs *[]int64) []int64 {
		list := slices.Clip(delta.Within(*rowIDs, from, to))
		*rowIDs = (*rowIDs)[len(list):]
		for i := range list {
			list[i] += s.first - from
		}
		return list
	}
	changes := &delta.Changes{Deleted: take(&c.deleted), Columns: map[uint32]*delta.Column{}}
	for ordinal, u := range c.updated {
		taken := u.values.Len - len(u.rowIDs)
		rows := take(&u.rowIDs)
		if len(rows) == 0 {
			continue
		}
		column := &delta.Column{Rows: rows, Values: new(vector.Vector)}
		column.Values.Slice(u.values, taken, taken+len(rows))
		for i, slab := range s.slabs {
			first := s.positionOf(i)
			nulls, err := c.storedNulls(storedOf(slab), ordinal, u.values.Type, first, delta.Within(column.Rows, first, first+int64(slab.Rows())))
			if err != nil {
				return nil, err
			}
			column.StoredNull = append(column.StoredNull, nulls...)
		}
		changes.Columns[c.view.relation.Columns[ordinal].ID] = column
	}
	return changes, nil
}

// storedNulls returns those of some positions of a slab, which starts at first, where a column is NULL.
func (c *Changer) storedNulls(slab segment.Slab, ordinal int, t types.Type, first int64, positions []int64) ([]int64, error) {
	switch nulls := slab.Stats(ordinal).Nulls; {
	case nulls == 0 || len(positions) == 0:
		return nil, nil
	case nulls == slab.Rows():
		return positions, nil
	}
	chunk, release, err := slab.Chunk(c.ctx, ordinal)
	if err != nil {
		return nil, err
	}
	defer release()
	reader, isNull := encoding.NewReader(nil), vector.Mask(nil).All(slab.Rows())
	if err := reader.Reset(t, chunk); err != nil {
		return nil, err
	}
	reader.FilterNull(isNull, true)
	return slices.DeleteFunc(slices.Clone(positions), func(position int64) bool { return !isNull.Has(int(position - first)) }), nil
}

// Abort drops the changes, unless the changer was closed.
func (c *Changer) Abort() {
	if c.reserved > 0 {
		c.txn.store.pool.Release(c.reserved)
	}
	c.deleted, c.updated, c.reserved, c.err = nil, nil, 0, errEnded
	c.txn.changers = without(c.txn.changers, c)
}

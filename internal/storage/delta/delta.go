// Package delta describes deleted rows and updated values, and stores them. It names a row by a
// position, which only has to grow with the row's place in what is amended.
package delta

import (
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Changes amends some rows. It is immutable, and every list of positions in it strictly ascends.
type Changes struct {
	Deleted []int64
	// Columns is by ID.
	Columns map[uint32]*Column
}

// Column gives some rows of a column new values.
type Column struct {
	Rows []int64
	// Values is flat, and parallel to Rows.
	Values *vector.Vector
	// StoredNull lists those of Rows that are NULL beneath all deltas, so that NULLs can be counted
	// without reading the column.
	StoredNull []int64
}

// Count is the number of deleted rows and new values.
func (c *Changes) Count() int {
	count := len(c.Deleted)
	for _, column := range c.Columns {
		count += len(column.Rows)
	}
	return count
}

// Updated lists the rows that have a new value in any column.
func (c *Changes) Updated() (rows []int64) {
	for _, column := range c.Columns {
		rows = union(rows, column.Rows)
	}
	return rows
}

// Merge returns the effect of some changes, which are given oldest first.
func Merge(layers ...*Changes) *Changes {
	merged := &Changes{Columns: map[uint32]*Column{}}
	// The newest are the smallest, as a rule, so starting with them copies least.
	for _, older := range slices.Backward(layers) {
		merged.Deleted = union(older.Deleted, merged.Deleted)
		for id, column := range older.Columns {
			merged.Columns[id] = column.Then(merged.Columns[id])
		}
	}
	return merged
}

// With returns the changes with a column replaced.
func (c *Changes) With(id uint32, column *Column) *Changes {
	with := &Changes{c.Deleted, map[uint32]*Column{}}
	maps.Copy(with.Columns, c.Columns)
	with.Columns[id] = column
	return with
}

// Then returns the effect of c and a newer column, which may be nil.
func (c *Column) Then(newer *Column) *Column {
	if newer == nil {
		return c
	}
	rows := union(c.Rows, newer.Rows)
	picks, i, j := make([]uint32, len(rows)), 0, 0
	for n, row := range rows {
		if i < len(c.Rows) && c.Rows[i] == row {
			picks[n], i = uint32(i), i+1
		}
		if j < len(newer.Rows) && newer.Rows[j] == row {
			picks[n], j = uint32(len(c.Rows)+j), j+1
		}
	}
	both := vector.New(newer.Values.Type, 0)
	both.Append(c.Values)
	both.Append(newer.Values)
	return &Column{rows, Pick(both, picks), union(c.StoredNull, newer.StoredNull)}
}

// Pick copies some rows of a flat vector, and keeps nothing of the others.
func Pick(values *vector.Vector, rows []uint32) *vector.Vector {
	picked := new(vector.Vector)
	if picked.Gather(values, rows); values.Type.Layout() != types.LayoutBytes {
		return picked
	}
	owned := vector.New(values.Type, 0)
	owned.Append(picked)
	return owned
}

func union(a, b []int64) []int64 {
	if len(a) == 0 {
		return b
	}
	if len(b) == 0 || slices.Equal(a, b) {
		return a
	}
	all := make([]int64, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		if all = append(all, least); a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
	}
	return append(append(all, a...), b...)
}

func bounds(positions []int64, from, to int64) (i, j int) {
	i, _ = slices.BinarySearch(positions, from)
	j, _ = slices.BinarySearch(positions, to)
	return i, j
}

// Within returns the positions that lie in [from, to).
func Within(positions []int64, from, to int64) []int64 {
	i, j := bounds(positions, from, to)
	return positions[i:j]
}

// Within returns the column's rows that lie in [from, to), or nil if it has none.
func (c *Column) Within(from, to int64) *Column {
	i, j := bounds(c.Rows, from, to)
	if i == j {
		return nil
	}
	values := new(vector.Vector)
	values.Slice(c.Values, i, j)
	return &Column{c.Rows[i:j], values, Within(c.StoredNull, from, to)}
}

// SamePositions is slices.Equal, but quick for two cuts of one list.
func SamePositions(a, b []int64) bool {
	return len(a) == len(b) && (len(a) == 0 || &a[0] == &b[0] || slices.Equal(a, b))
}

// Equal reports whether two columns give the same rows the same bits.
func (c *Column) Equal(other *Column) bool {
	if !SamePositions(c.Rows, other.Rows) {
		return false
	}
	if &c.Rows[0] == &other.Rows[0] && &c.Values.Words[0] == &other.Values.Words[0] {
		return true
	}
	for i := range c.Rows {
		if c.Values.Value(i) != other.Values.Value(i) {
			return false
		}
	}
	return true
}

// Patch makes out the stored values, whose first has the position first, with the column's in
// their places. It borrows from scratch.
func (c *Column) Patch(out, scratch, stored *vector.Vector, first int64) {
	scratch.Reset(stored.Type, 0)
	scratch.Append(stored)
	scratch.Append(c.Values)
	scratch.Const = false
	words := stored.Type.Words()
	for i, position := range c.Rows {
		to, from := int(position-first), stored.Len+i
		copy(scratch.Words[to*words:][:words], scratch.Words[from*words:])
		if scratch.IsNull(from) {
			scratch.OwnNulls().Set(to)
		} else if scratch.IsNull(to) {
			scratch.OwnNulls().Clear(to)
		}
	}
	out.Slice(scratch, 0, stored.Len)
}

// Touches reports whether any row in [from, to) is changed.
func (c *Changes) Touches(from, to int64) bool {
	for _, column := range c.Columns {
		if len(Within(column.Rows, from, to)) > 0 {
			return true
		}
	}
	return len(Within(c.Deleted, from, to)) > 0
}

package exectest

import (
	"slices"

	"github.com/basalt/basalt/internal/order"
)

// Sorted returns the table's rows in order, where those that tie keep theirs.
func (t *Table) Sorted(keys ...order.Key) []Row {
	type keyed struct{ row, keys Row }
	all := make([]keyed, len(t.Rows))
	for i, row := range t.Rows {
		all[i] = keyed{row, make(Row, len(keys))}
		for at, k := range keys {
			all[i].keys[at] = Plain(t.Types[k.Column], row[k.Column])
		}
	}
	slices.SortStableFunc(all, func(a, b keyed) int {
		for at, k := range keys {
			switch x, y := a.keys[at], b.keys[at]; {
			case x == y:
			case x.Null && k.NullsFirst, y.Null && !k.NullsFirst:
				return -1
			case x.Null || y.Null:
				return 1
			case k.Descending:
				return Compare(t.Types[k.Column], y, x)
			default:
				return Compare(t.Types[k.Column], x, y)
			}
		}
		return 0
	})
	rows := make([]Row, len(all))
	for i := range all {
		rows[i] = all[i].row
	}
	return rows
}

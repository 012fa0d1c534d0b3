package execute

import (
	"fmt"
	"strings"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/sort"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// maxTopRows is the limit above which keeping the best rows saves little over sorting them all.
const maxTopRows = 1 << 20

// sort compiles a sort of which only the first count rows may be wanted.
func (c *compiler) sort(n *plan.Sort, needed plan.Set, sieves []sieve, count int64) stream {
	needed = needed.Clone()
	for _, k := range n.Keys {
		needed.Add(k.Column.ID)
	}
	threshold := &exec.Sieve{Prefers: exec.Least}
	if first := n.Keys[0]; count != plan.NoLimit && key.Type(first.Column.Type).Layout() == types.LayoutInt64 {
		if sieves = append(sieves, sieve{Sieve: threshold, column: first.Column.ID}); first.Descending {
			threshold.Prefers = exec.Greatest
		}
	}
	in := c.only(n.Input, needed, sieves)
	keys := make([]order.Key, len(n.Keys))
	for i, k := range n.Keys {
		keys[i] = order.Key{Column: in.position(k.Column.ID), Descending: k.Descending, NullsFirst: k.NullsFirst}
	}
	var s stream
	if count == plan.NoLimit {
		s = c.describe(in.with(&sort.Sort{Input: in.Input, Keys: keys}), n, "Sort", in)
	} else {
		s = c.describe(in.with(&sort.Top{Input: in.Input, Keys: keys, Count: int(count), Sieve: threshold}), n, fmt.Sprint("Top ", count), in)
	}
	if c.describing {
		s.description.rows = min(s.description.rows, float64(uint64(count)))
		s.description.details = append(s.description.details, "Keys: "+c.formatSortKeys(n.Keys))
	}
	return s
}

func (c *compiler) formatSortKeys(keys []plan.SortKey) string {
	texts := make([]string, len(keys))
	for i, k := range keys {
		if texts[i] = c.query.Columns.Name(k.Column.ID); k.Descending {
			texts[i] += " DESC"
		}
		if k.NullsFirst != k.Descending {
			texts[i] += map[bool]string{true: " NULLS FIRST", false: " NULLS LAST"}[k.NullsFirst]
		}
	}
	return strings.Join(texts, ", ")
}

func (c *compiler) limit(n *plan.Limit, needed plan.Set) stream {
	if n.Partition != nil {
		in := c.only(n.Input, needed.Union(plan.SetOf(n.Partition...)), nil)
		op := &sort.PerGroup{Input: in.Input, Offset: n.Offset, Count: n.Count}
		for _, column := range n.Partition {
			op.Keys = append(op.Keys, order.Key{Column: in.position(column.ID)})
		}
		return c.describe(in.with(op), n, "Limit for each outer row", in)
	}
	var in stream
	if sorted, ok := n.Input.(*plan.Sort); ok && n.Count > 0 && n.Count <= maxTopRows && n.Offset <= maxTopRows {
		if in = c.sort(sorted, needed, nil, n.Offset+n.Count); n.Offset == 0 {
			return in
		}
	} else {
		in = c.only(n.Input, needed, nil)
	}
	return c.describe(in.with(&exec.Limit{Input: in.Input, Offset: n.Offset, Count: n.Count}), n, "Limit", in)
}

package execute

import (
	"fmt"
	"slices"

	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/exec/scan"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

// scan compiles top, which is either n or a filter on it.
func (c *compiler) scan(top plan.Node, n *plan.Scan, conditions []*expr.Expr, needed plan.Set, sieves []sieve) stream {
	op := &scan.Scan{Slabs: n.View.Slabs(), Conditions: conditions}
	var columns []plan.Column
	var sieved []*expr.Expr
	for i, column := range n.Columns {
		op.Columns = append(op.Columns, scan.Column{ID: column.ID, Ordinal: n.Ordinals[i], Type: column.Type})
		if needed.Has(column.ID) {
			op.Output, columns = append(op.Output, i), append(columns, column)
		}
		for _, s := range sieves {
			if use := (scan.Sieve{Sieve: s.Sieve, Column: i, SparesLeast: s.sparesLeast}); s.column == column.ID && !slices.Contains(op.Sieves, use) {
				s.Used, op.Sieves, sieved = true, append(op.Sieves, use), append(sieved, column.Expr())
			}
		}
	}
	if f := c.fragment; f != nil {
		f.Tables, f.nodes = append(f.Tables, remote.Table{Scan: op, View: n.View}), max(f.nodes, c.cluster.NodesOf(n.View))
	}
	s := c.describe(newStream(op, columns), top, "Scan "+n.Name)
	c.detail(s, "Filter", conditions...)
	c.detail(s, "Sieves", sieved...)
	if c.measuring {
		s.description.outcome = func() []string {
			blocks := fmt.Sprintf("Blocks: %d, skipped %d", op.Blocks.Load(), op.Skipped.Load())
			if indexed := op.Indexed.Load(); indexed > 0 {
				blocks += fmt.Sprintf(", by index %d", indexed)
			}
			return []string{blocks, fmt.Sprintf("Read: %d bytes", op.Bytes.Load())}
		}
	}
	return s
}

// Package distribute adds to an optimised plan the exchanges that let it run where its tables lie.
package distribute

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/analysis"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/table"
)

// minValuesPerSlab is how many values a sorted column needs for its ranges to divide rows evenly.
const minValuesPerSlab = 16

// Cluster is what the planner knows of where queries run.
type Cluster struct {
	// NodesOf counts the nodes that would scan a table, or is zero if that is the SQL node alone.
	NodesOf func(*table.View) int
	// FewRows is how many rows are too few to be worth dividing among nodes.
	FewRows float64
}

type planner struct {
	Cluster
	query    *plan.Query
	analyzer *analysis.Analyzer
	ranges   map[plan.Ranges]*plan.Ranges
}

// placed is a plan, and where its rows are.
type placed struct {
	node plan.Node
	// nodes is zero if the rows are all on the SQL node.
	nodes int

	// keys, if set, promises that rows which agree in them are on one node, the one that ranges or
	// else their hash gives. Each key is any of a set of equal columns.
	keys   []plan.Set
	ranges *plan.Ranges
	// homes has the sorted columns whose rows are still where they were scanned.
	homes map[expr.ColumnID]*plan.Ranges
	// moved says that the rows have been sent elsewhere on their way from the scan, and waits that
	// producing them involves any exchange.
	moved, waits bool
}

// Query changes q in place.
func Query(q *plan.Query, analyzer *analysis.Analyzer, cluster Cluster) {
	p := &planner{Cluster: cluster, query: q, analyzer: analyzer, ranges: map[plan.Ranges]*plan.Ranges{}}
	for _, s := range q.Subplans {
		s.Root = gather(p.place(s.Root)).node
	}
	q.Root = gather(p.place(q.Root)).node
}

func (p *planner) rows(in placed) float64 { return p.analyzer.Of(in.node).Rows }

func (p *planner) place(node plan.Node) (out placed) {
	switch n := node.(type) {
	case *plan.Scan:
		return p.scan(n)
	case *plan.Join:
		out = p.join(n)
	case *plan.Aggregate:
		out = p.aggregate(n)
	case *plan.Union:
		out = p.union(n)
	case *plan.Limit:
		out = p.limit(n)
	case *plan.Sort:
		n.Input, out.node = gather(p.place(n.Input)).node, n
	default:
		inputs := plan.Inputs(node)
		if inputs == nil {
			return placed{node: node}
		}
		out = p.place(*inputs[0])
		*inputs[0], out.node = out.node, node
		if _, ok := (*inputs[0]).(*plan.Scan); ok {
			return out
		}
	}
	p.analyzer.Refresh(node)
	return out
}

func (p *planner) scan(n *plan.Scan) placed {
	if float64(n.View.Rows()) <= p.FewRows {
		return placed{node: n}
	}
	out := placed{node: n, nodes: p.NodesOf(n.View), homes: map[expr.ColumnID]*plan.Ranges{}}
	for i, column := range n.Columns {
		if c := p.analyzer.Of(n).Columns[column.ID]; c.Sorted && c.Domain >= minValuesPerSlab*float64(len(n.View.Slabs())) {
			ranges := plan.Ranges{View: n.View, Ordinal: n.Ordinals[i]}
			if p.ranges[ranges] == nil {
				p.ranges[ranges] = &ranges
			}
			out.homes[column.ID] = p.ranges[ranges]
		}
	}
	return out
}

func gather(in placed) placed {
	if in.nodes == 0 {
		return in
	}
	return placed{node: &plan.Exchange{Kind: plan.Gather, Input: in.node}}
}

// scatter makes rows part of a fragment, if they are not.
func scatter(in placed, nodes int) placed {
	if in.nodes > 0 {
		return in
	}
	return placed{node: &plan.Exchange{Kind: plan.Scatter, Input: in.node}, nodes: nodes}
}

// dividedBy returns, for each key by which the rows are divided, its position among some columns.
// It returns nil if the rows are not divided by any of those.
func (in *placed) dividedBy(columns []plan.Column) (positions []int) {
	for _, equal := range in.keys {
		i := slices.IndexFunc(columns, func(c plan.Column) bool { return equal.Has(c.ID) })
		if i < 0 {
			return nil
		}
		positions = append(positions, i)
	}
	return positions
}

// has reports whether the rows are divided by exactly these keys and ranges.
func (in *placed) has(keys []plan.Column, ranges *plan.Ranges) bool {
	return in.ranges == ranges && slices.EqualFunc(in.keys, keys, func(equal plan.Set, c plan.Column) bool { return equal.Has(c.ID) })
}

func (in *placed) isHome(keys []plan.Column, ranges *plan.Ranges) bool {
	return ranges != nil && in.homes[keys[0].ID] == ranges
}

// shuffle divides rows by the ranges of one key, or if those are nil by the hash of any keys.
func shuffle(in placed, keys []plan.Column, ranges *plan.Ranges) placed {
	if in.has(keys, ranges) {
		return in
	}
	n := &plan.Exchange{Kind: plan.Shuffle, Input: in.node, Keys: keys, Ranges: ranges, Home: in.isHome(keys, ranges)}
	out := placed{node: n, nodes: in.nodes, ranges: ranges, moved: in.moved || !n.Home, waits: true}
	for _, c := range keys {
		out.keys = append(out.keys, plan.SetOf(c))
	}
	return out
}

// column returns a column of in that holds e, which it adds if need be.
func (p *planner) column(in *placed, e *expr.Expr) plan.Column {
	if e.Op == expr.OpColumn {
		return plan.ColumnOf(e)
	}
	c := p.query.Columns.New("key", e.Type)
	in.node = &plan.Project{Input: in.node, Computed: []plan.Computed{{Column: c, Expr: e}}}
	return c
}

func (p *planner) union(n *plan.Union) placed {
	inputs, out := make([]placed, len(n.Inputs)), placed{node: n}
	for k, input := range n.Inputs {
		inputs[k] = p.place(input)
		out.nodes, out.moved, out.waits = max(out.nodes, inputs[k].nodes), out.moved || inputs[k].moved, out.waits || inputs[k].waits
	}
	for k, in := range inputs {
		if out.nodes > 0 {
			in = scatter(in, out.nodes)
		}
		n.Inputs[k] = in.node
	}
	return out
}

// limit has each node send no more rows than could be wanted.
func (p *planner) limit(n *plan.Limit) placed {
	input := &n.Input
	sort, sorted := n.Input.(*plan.Sort)
	if sorted {
		input = &sort.Input
	}
	in := p.place(*input)
	// A node that has enough stops, which it may not do while others wait for its rows.
	if wanted := n.Offset + n.Count; in.nodes > 0 && n.Partition == nil && n.Count > 0 && wanted > 0 && (sorted || !in.waits) {
		if sorted {
			in.node = &plan.Sort{Input: in.node, Keys: sort.Keys}
		}
		in.node = &plan.Limit{Input: in.node, Count: wanted}
	}
	*input = gather(in).node
	return placed{node: n}
}

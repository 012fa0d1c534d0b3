package execute

import (
	"fmt"
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/analysis"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// compiler turns an optimised plan into operators.
type compiler struct {
	env      *types.Env
	query    *plan.Query
	analyzer *analysis.Analyzer

	// cluster is nil on a machine that is alone, and fragment nil outside a gather.
	cluster  *remote.Service
	fragment *fragment

	shared map[*plan.Shared]exec.Input
	params map[expr.ColumnID]*expr.Expr

	describing, measuring bool
	main                  *description
	subplans              []*description
}

// stream is a compiled node. Its description is nil unless the compiler is describing.
type stream struct {
	exec.Input
	description *description
}

// with returns another operator that has the same columns and description.
func (s stream) with(op exec.Operator) stream {
	s.Operator = op
	return s
}

func (s stream) position(id expr.ColumnID) int {
	i := slices.Index(s.Layout, id)
	if i < 0 {
		panic(fmt.Sprintf("column %d is not among %v", id, s.Layout))
	}
	return i
}

// keep returns the positions and the columns of those of s that are in a set.
func (s stream) keep(needed plan.Set) (positions []int, columns []plan.Column) {
	for i, id := range s.Layout {
		if needed.Has(id) {
			positions, columns = append(positions, i), append(columns, plan.Column{ID: id, Type: s.Types[i]})
		}
	}
	return positions, columns
}

func newStream(op exec.Operator, columns []plan.Column) stream {
	s := stream{Input: exec.Input{Operator: op, Layout: make([]expr.ColumnID, len(columns)), Types: typesOf(columns)}}
	for i, c := range columns {
		s.Layout[i] = c.ID
	}
	return s
}

// sieve is an exec.Sieve on its way down to the scans of a column.
type sieve struct {
	*exec.Sieve
	column expr.ColumnID
	// partial says that the sieve knows only the keys that belong to this node, by ranges if those
	// are set. Once it has passed the exchange of those ranges, it sparesLeast.
	partial, sparesLeast bool
	ranges               *plan.Ranges
}

// appendSieve adds a sieve on e, if e is in effect a column.
func appendSieve(sieves []sieve, s sieve, e *expr.Expr) []sieve {
	e = e.Unlabelled()
	if s.column = e.Column; e.Op != expr.OpColumn || slices.Contains(sieves, s) {
		return sieves
	}
	return append(sieves, s)
}

// follow returns the sieves on the given columns, moved to the columns that those merely copy.
func follow(sieves []sieve, columns []plan.Computed) (followed []sieve) {
	for _, s := range sieves {
		for _, c := range columns {
			if c.Column.ID == s.column {
				followed = appendSieve(followed, s, c.Expr)
			}
		}
	}
	return followed
}

// settled returns the sieves that do not change while rows flow.
func settled(sieves []sieve) []sieve {
	return slices.DeleteFunc(slices.Clone(sieves), func(s sieve) bool { return s.Prefers != exec.Neither })
}

// compile returns at least those of a node's columns that are needed. It may drop the rows that
// a sieve rejects, and ignores sieves on columns that the node does not have.
func (c *compiler) compile(node plan.Node, needed plan.Set, sieves []sieve) stream {
	switch n := node.(type) {
	case *plan.Scan:
		return c.scan(n, n, nil, needed, sieves)
	case *plan.External:
		return c.describe(newStream(&exec.External{Open: n.Open}, n.Columns), n, "Read "+n.Name)
	case *plan.Values:
		return c.describe(newStream(&exec.Values{Types: typesOf(n.Columns), Rows: n.Rows}, n.Columns), n, "Values")
	case *plan.SharedScan:
		return c.sharedScan(n)
	case *plan.Filter:
		return c.filter(n, needed, sieves)
	case *plan.Project:
		return c.project(n, needed, sieves)
	case *plan.Expand:
		return c.expand(n, needed, sieves)
	case *plan.Join:
		return c.join(n, needed, sieves)
	case *plan.Aggregate:
		return c.aggregate(n, sieves)
	case *plan.Sort:
		return c.sort(n, needed, settled(sieves), plan.NoLimit)
	case *plan.Exchange:
		return c.exchange(n, needed, sieves)
	case *plan.Limit:
		return c.limit(n, needed)
	}
	return c.union(node.(*plan.Union), needed, sieves)
}

// exactly compiles a node to the given columns, in their order.
func (c *compiler) exactly(node plan.Node, columns []plan.Column, sieves []sieve) stream {
	return arrange(c.compile(node, plan.SetOf(columns...), sieves), columns, nil)
}

// only compiles a node to the needed columns and no others, for an operator that stores its input.
func (c *compiler) only(node plan.Node, needed plan.Set, sieves []sieve) stream {
	in := c.compile(node, needed, sieves)
	_, columns := in.keep(needed)
	return arrange(in, columns, nil)
}

// arrange returns some of a stream's columns, followed by some computed ones.
func arrange(in stream, columns []plan.Column, computed []plan.Computed) stream {
	if len(computed) == 0 && slices.EqualFunc(in.Layout, columns, func(id expr.ColumnID, c plan.Column) bool { return id == c.ID }) {
		return in
	}
	project := &exec.Project{Input: in.Input}
	for _, column := range columns {
		project.Exprs = append(project.Exprs, column.Expr())
	}
	columns = slices.Clip(columns)
	for _, c := range computed {
		project.Exprs, columns = append(project.Exprs, c.Expr), append(columns, c.Column)
	}
	s := newStream(project, columns)
	s.description = in.description
	return s
}

func (c *compiler) sharedScan(n *plan.SharedScan) stream {
	var columns []plan.Column
	for i, source := range n.Shared.Output {
		if n.Shared.Read.Has(source.ID) {
			columns = append(columns, n.Columns[i])
		}
	}
	return c.describe(newStream(c.shared[n.Shared].Operator, columns), n, "Read subplan "+n.Shared.Name)
}

func (c *compiler) filter(n *plan.Filter, needed plan.Set, sieves []sieve) stream {
	if scan, ok := n.Input.(*plan.Scan); ok {
		return c.scan(n, scan, n.Conditions, needed, sieves)
	}
	in := c.compile(n.Input, needed.Union(plan.Reads(n.Conditions...)), sieves)
	positions, columns := in.keep(needed)
	s := c.describe(newStream(&exec.Filter{Input: in.Input, Condition: expr.And(n.Conditions...), Output: positions}, columns), n, "Filter", in)
	c.detail(s, "Condition", n.Conditions...)
	return s
}

func (c *compiler) project(n *plan.Project, needed plan.Set, sieves []sieve) stream {
	computed := slices.DeleteFunc(slices.Clone(n.Computed), func(c plan.Computed) bool { return !needed.Has(c.Column.ID) })
	reads := needed.Clone()
	for _, column := range computed {
		reads.AddReads(column.Expr)
	}
	in := c.compile(n.Input, reads, append(follow(sieves, computed), sieves...))
	_, columns := in.keep(needed)
	return arrange(in, columns, computed)
}

func (c *compiler) expand(n *plan.Expand, needed plan.Set, sieves []sieve) stream {
	var s stream
	if values, ok := n.Input.(*plan.Values); ok && len(values.Rows) == 1 && len(values.Columns) == 0 {
		s = c.describe(newStream(&exec.Generate{Call: n.Call}, []plan.Column{n.Column}), n, "Generate")
	} else {
		reads := needed.Union(plan.Reads(n.Call))
		in := c.only(n.Input, reads, sieves)
		_, columns := in.keep(reads)
		s = c.describe(newStream(&exec.Expand{Input: in.Input, Call: n.Call}, append(columns, n.Column)), n, "Expand", in)
	}
	c.detail(s, "Call", n.Call)
	return s
}

func (c *compiler) union(n *plan.Union, needed plan.Set, sieves []sieve) stream {
	columns := slices.DeleteFunc(slices.Clone(n.Columns), func(c plan.Column) bool { return !needed.Has(c.ID) })
	union, inputs := new(exec.Union), make([]stream, len(n.Inputs))
	for k, input := range n.Inputs {
		var sources []plan.Computed
		var reads plan.Set
		for i, column := range n.Columns {
			if needed.Has(column.ID) {
				sources = append(sources, plan.Computed{Column: column, Expr: n.From[k][i].Expr()})
				reads.Add(n.From[k][i].ID)
			}
		}
		inputs[k] = arrange(c.compile(input, reads, follow(sieves, sources)), nil, sources)
		union.Inputs = append(union.Inputs, inputs[k].Input)
	}
	return c.describe(newStream(union, columns), n, "Union all", inputs...)
}

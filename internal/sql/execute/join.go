package execute

import (
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/exchange"
	"github.com/basalt/basalt/internal/exec/join"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/types"
)

// A build side's strings are stored once each if there are at most maxRepetitive of them, and
// each is in rowsPerRepetitive rows.
const maxRepetitive, rowsPerRepetitive = 1 << 12, 8

// joinSide is one input of a join while it is compiled.
type joinSide struct {
	node   plan.Node
	keys   []*expr.Expr
	rows   join.Rows
	sieves []sieve
	// returned says whether the join returns the side's columns.
	returned bool
}

// loneRows says which rows of the left and right sides each kind returns by themselves.
var loneRows = map[plan.JoinKind][2]join.Rows{
	plan.Left: {join.Unmatched}, plan.Single: {join.Unmatched}, plan.Full: {join.Unmatched, join.Unmatched},
	plan.Semi: {join.Matched}, plan.Anti: {join.Unmatched}, plan.Mark: {join.Marked},
}

func (c *compiler) join(n *plan.Join, needed plan.Set, sieves []sieve) stream {
	left := &joinSide{node: n.Left, rows: loneRows[n.Kind][0], returned: true}
	right := &joinSide{node: n.Right, rows: loneRows[n.Kind][1], returned: n.Kind.Pairs()}
	op := &join.Join{Pairs: n.Kind.Pairs(), Single: n.Kind == plan.Single, Test: n.Test}
	leftColumns := plan.OutputSet(n.Left)
	addKey := func(condition *expr.Expr) bool {
		l, r, ok := plan.Equality(condition, leftColumns)
		if ok {
			left.keys, right.keys, op.NullsMatch = append(left.keys, l), append(right.keys, r), append(op.NullsMatch, condition.Op == expr.OpSame)
			op.Sieves = append(op.Sieves, new(exec.Sieve))
		}
		return ok
	}
	if residual := slices.DeleteFunc(slices.Clone(n.Conditions), addKey); len(residual) > 0 {
		op.Residual = expr.And(residual...)
	}
	passSieves(n.Kind, left, right, sieves)
	if n.Test != nil && n.Test.Op == expr.OpEq && len(n.Conditions) == 0 && addKey(n.Test) {
		op.Test, op.KeyIsTest = nil, true
	}
	mark := n.Mark
	if n.Kind == plan.Anti && n.Test != nil {
		left.rows, mark = join.Marked, c.query.Columns.New("matched", types.Bool)
	}

	probe, build := left, right
	if n.BuildLeft {
		probe, build = right, left
	}
	shared := offerSieves(n, op, probe)
	build.sieves = settled(build.sieves)
	reads := plan.Reads(op.Residual, op.Test)
	collectives := c.collectives()
	probed, probeColumns := c.joinSide(&op.Probe, probe, needed, reads)
	op.Shared = slices.DeleteFunc(shared, func(s join.SharedSieve) bool { return !s.Sieve.Used })
	op.Collective = c.collectives() > collectives || len(op.Shared) > 0
	if len(op.Shared) > 0 {
		c.fragment.collectives++
	}
	built, buildColumns := c.joinSide(&op.Build, build, needed, reads)
	op.Repetitive = c.repetitive(build.node, op.Build.Input)

	columns := append(probeColumns, buildColumns...)
	if left.rows == join.Marked {
		columns = append(columns, mark)
	}
	s := newStream(op, columns)
	if n.Kind == plan.Anti && n.Test != nil {
		positions, kept := s.keep(needed)
		s = newStream(&exec.Filter{Input: s.Input, Condition: expr.Not(mark.Expr()), Output: positions}, kept)
	}
	title := n.Kind.String() + " join"
	if n.BuildLeft {
		title = "Reversed " + title
	}
	s = c.describe(s, n, title, probed, built)
	c.detail(s, "Condition", n.Conditions...)
	if n.Test != nil {
		c.detail(s, "Test", n.Test)
	}
	return s
}

// offerSieves gives the probe side the join's own sieves, and returns those that need all nodes' keys.
func offerSieves(n *plan.Join, op *join.Join, probe *joinSide) (shared []join.SharedSieve) {
	for i, k := range probe.keys {
		if probe.rows != join.None && probe.rows != join.Matched || op.NullsMatch[i] {
			continue
		}
		s := sieve{Sieve: op.Sieves[i], partial: n.Partitioned}
		if k.Op == expr.OpColumn && k.Column == n.RangeKey.ID {
			s.ranges = n.Ranges
		}
		if probe.sieves = appendSieve(probe.sieves, s, k); n.SharesKeys {
			pooled := join.SharedSieve{Key: i, Sieve: new(exec.Sieve), Pool: new(exchange.Pool)}
			shared, probe.sieves = append(shared, pooled), appendSieve(probe.sieves, sieve{Sieve: pooled.Sieve}, k)
		}
	}
	return shared
}

// passSieves gives each side the sieves from above that it may apply, to their own columns or to
// keys that equal those.
func passSieves(kind plan.JoinKind, left, right *joinSide, sieves []sieve) {
	if kind == plan.Full {
		return
	}
	across := func(from, to *joinSide) (crossed []sieve) {
		for _, s := range settled(sieves) {
			for i, k := range from.keys {
				if k.Op == expr.OpColumn && k.Column == s.column && !s.sparesLeast {
					crossed = appendSieve(crossed, s, to.keys[i])
				}
			}
		}
		return crossed
	}
	left.sieves, right.sieves = slices.Clone(sieves), across(left, right)
	if kind == plan.Inner {
		left.sieves, right.sieves = append(left.sieves, across(right, left)...), append(right.sieves, sieves...)
	}
}

// joinSide compiles a side into out, and returns the columns that the join takes from it.
func (c *compiler) joinSide(out *join.Side, side *joinSide, needed, reads plan.Set) (stream, []plan.Column) {
	if !side.returned {
		needed = nil
	}
	stored := needed.Union(reads)
	var computed []plan.Computed
	keys := make([]expr.ColumnID, len(side.keys))
	for i, k := range side.keys {
		if keys[i] = k.Column; k.Op == expr.OpColumn {
			stored.Add(k.Column)
			continue
		}
		column := c.query.Columns.New("", k.Type)
		keys[i], computed = column.ID, append(computed, plan.Computed{Column: column, Expr: k})
	}
	in := c.compile(side.node, stored.Union(plan.Reads(side.keys...)), side.sieves)
	_, columns := in.keep(stored)
	in = arrange(in, columns, computed)
	out.Input, out.Rows = in.Input, side.rows
	for _, id := range keys {
		out.Keys = append(out.Keys, in.position(id))
	}
	out.Output, columns = in.keep(needed)
	return in, columns
}

// repetitive lists the columns of strings that have few distinct values.
func (c *compiler) repetitive(node plan.Node, in exec.Input) (positions []int) {
	facts := c.analyzer.Of(node)
	for i, id := range in.Layout {
		distinct := facts.Distinct(facts.Columns[id])
		if in.Types[i].Layout() == types.LayoutBytes && distinct <= maxRepetitive && distinct*rowsPerRepetitive <= facts.Rows {
			positions = append(positions, i)
		}
	}
	return positions
}

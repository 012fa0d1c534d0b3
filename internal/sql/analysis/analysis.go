// Package analysis works out what is known of a plan's rows: promises, which operators may rely
// on, and estimates, which only guide choices.
package analysis

import (
	"context"
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
)

// Column describes a column or an expression. The zero Column knows nothing.
type Column struct {
	// These are promises. Lo and Hi hold, if Bounded, for every value that is not NULL.
	NotNull, Bounded bool
	// Sorted promises that a column of layout Int64 ascends within each batch, and that a value between a
	// batch's first and last is in no other batch.
	Sorted bool
	Lo, Hi int64

	// Domain estimates how many different values the rows draw from, or is zero if that is unknown.
	// It does not shrink when rows are dropped for other reasons.
	Domain float64
}

// Facts describes a node's rows.
type Facts struct {
	// Rows is an estimate of at least one, and Source the same before any were filtered out.
	Rows, Source float64
	Columns      map[expr.ColumnID]Column
}

// Domain is Column.Domain, with a guess in place of zero.
func (f *Facts) Domain(c Column) float64 {
	if c.Domain == 0 {
		return f.Source
	}
	return c.Domain
}

// Distinct estimates how many different values the rows have.
func (f *Facts) Distinct(c Column) float64 { return min(f.Domain(c), f.Rows) }

// Analyzer remembers the facts of nodes, so a node must not change its meaning once it is asked about.
type Analyzer struct {
	ctx   context.Context
	env   *types.Env
	known map[plan.Node]*Facts
	// columns counts those of all the known facts.
	columns int
}

// maxColumns bounds an analyzer's memory to a few hundred megabytes.
const maxColumns = 1 << 22

// ErrTooComplex refuses a statement whose planning would take too much time or memory.
var ErrTooComplex = sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
	WithHint("Use fewer subqueries or joins, or store some of their results in tables.")

// New returns an analyzer for one statement.
func New(ctx context.Context, env *types.Env) *Analyzer { return &Analyzer{ctx: ctx, env: env} }

// Of returns a node's facts, which the caller must not change. It may panic with ErrTooComplex.
func (a *Analyzer) Of(node plan.Node) *Facts {
	f := a.known[node]
	if f == nil {
		if a.known == nil {
			a.known = map[plan.Node]*Facts{}
		}
		f = a.derive(node)
		f.Rows = min(max(f.Rows, 1), maxRows)
		f.Source = min(max(f.Source, f.Rows), maxRows)
		if a.columns += len(f.Columns); a.columns > maxColumns {
			panic(ErrTooComplex)
		}
		a.known[node] = f
	}
	return f
}

// Refresh derives a node's promises again after its inputs have changed, and keeps its estimate.
func (a *Analyzer) Refresh(node plan.Node) {
	if old := a.known[node]; old != nil {
		delete(a.known, node)
		a.columns -= len(old.Columns)
		a.Expect(node, old.Rows)
	}
}

// Expect replaces the estimate of a node's rows by a better one.
func (a *Analyzer) Expect(node plan.Node, rows float64) { a.Of(node).Rows = min(max(rows, 1), maxRows) }

const (
	// maxRows keeps products of estimates finite.
	maxRows = 1e30
	// guessedSetRows is the size of a set-returning call that cannot be asked.
	guessedSetRows = 100
)

func newFacts(rows float64) *Facts { return &Facts{Rows: rows, Columns: map[expr.ColumnID]Column{}} }

func (f *Facts) clone() *Facts { return &Facts{f.Rows, f.Source, maps.Clone(f.Columns)} }

// forgetOrder withdraws the promise of order from all but some columns.
func (f *Facts) forgetOrder(except ...expr.ColumnID) *Facts {
	for id, c := range f.Columns {
		if c.Sorted && !slices.Contains(except, id) {
			c.Sorted = false
			f.Columns[id] = c
		}
	}
	return f
}

func (a *Analyzer) derive(node plan.Node) *Facts {
	switch n := node.(type) {
	case *plan.Scan:
		return scanFacts(n)
	case *plan.External:
		return newFacts(n.Rows)
	case *plan.Values:
		return newFacts(float64(len(n.Rows)))
	case *plan.SharedScan:
		in := a.Of(n.Shared.Root)
		f := newFacts(in.Rows)
		for i, c := range n.Columns {
			if source := n.Shared.Output[i].ID; n.Shared.Read.Has(source) {
				f.Columns[c.ID] = in.Columns[source]
			}
		}
		f.Source = in.Source
		return f
	case *plan.Filter:
		return a.filterFacts(n)
	case *plan.Project:
		f := a.Of(n.Input).clone()
		for _, c := range n.Computed {
			f.Columns[c.Column.ID] = a.Expr(f, c.Expr)
		}
		return f
	case *plan.Expand:
		return a.expandFacts(n)
	case *plan.Join:
		return a.joinFacts(n)
	case *plan.Aggregate:
		return a.aggregateFacts(n)
	case *plan.Sort:
		return a.Of(n.Input).clone().forgetOrder()
	case *plan.Exchange:
		// The rows that do move at home are the first run of a slab, and arrive as runs of their own.
		if n.Home {
			return a.Of(n.Input).clone().forgetOrder(n.Keys[0].ID)
		}
		return a.Of(n.Input).clone().forgetOrder()
	case *plan.Limit:
		f := a.Of(n.Input).clone()
		if n.Count != plan.NoLimit && n.Partition == nil {
			f.Rows = min(f.Rows, float64(n.Count))
		}
		return f
	}
	return a.unionFacts(node.(*plan.Union))
}

func scanFacts(n *plan.Scan) *Facts {
	f := newFacts(float64(n.View.Rows()))
	for i, column := range n.Columns {
		if n.Ordinals[i] == table.RowID {
			f.Columns[column.ID] = Column{NotNull: true, Domain: max(f.Rows, 1)}
			continue
		}
		stats := n.View.Stats(n.Ordinals[i])
		c := Column{NotNull: stats.Nulls == 0, Domain: max(stats.Distinct, 1)}
		if column.Type.Layout() == types.LayoutInt64 && !stats.Min.Null && !stats.Max.Null {
			c.Sorted = stats.Sorted
			c.bound(stats.Min.Word, stats.Max.Word)
		}
		f.Columns[column.ID] = c
	}
	return f
}

// bound adds a promise of bounds.
func (c *Column) bound(lo, hi int64) {
	if c.Bounded {
		lo, hi = max(lo, c.Lo), min(hi, c.Hi)
	}
	// Bounds that cross hold no value, so any will do.
	c.Bounded, c.Lo, c.Hi = true, lo, max(lo, hi)
	if c.Domain == 0 || c.span() < c.Domain {
		c.Domain = c.span()
	}
}

func (c *Column) span() float64 { return float64(uint64(c.Hi-c.Lo)) + 1 }

// either describes a value that is one of two.
func either(a, b Column) Column {
	c := Column{NotNull: a.NotNull && b.NotNull}
	if a.Domain != 0 && b.Domain != 0 {
		c.Domain = a.Domain + b.Domain
	}
	if a.Bounded && b.Bounded {
		c.bound(min(a.Lo, b.Lo), max(a.Hi, b.Hi))
	}
	return c
}

func (a *Analyzer) expandFacts(n *plan.Expand) *Facts {
	f := a.Of(n.Input).clone()
	rows := float64(guessedSetRows)
	if call := expr.Describe(n.Call.Args, n.Call.Type, a.env); plan.Reads(n.Call).Empty() {
		var args []types.Value
		for _, value := range call.Consts {
			if value != nil && !value.Null {
				args = append(args, *value)
			}
		}
		if len(args) == len(call.Args) {
			if set, err := n.Call.Func.Rows(call, args); err == nil {
				rows = float64(set.Len())
			}
		}
	}
	f.Rows, f.Source, f.Columns[n.Column.ID] = f.Rows*rows, f.Source*rows, Column{Domain: max(rows, 1)}
	return f
}

func (a *Analyzer) aggregateFacts(n *plan.Aggregate) *Facts {
	in, f := a.Of(n.Input), newFacts(1)
	f.Source = 1
	for _, k := range n.Keys {
		c := a.Expr(in, k.Expr)
		c.Sorted, c.Domain = false, in.Domain(c)
		f.Columns[k.Column.ID] = c
		f.Rows, f.Source = min(f.Rows*c.Domain, in.Rows), min(f.Source*c.Domain, in.Source)
	}
	for _, fold := range n.Folds {
		c := Column{NotNull: true}
		if fold.Func != function.CountRows && fold.Func != function.Count {
			arg := a.Expr(in, fold.Arg)
			if c = (Column{}); fold.Func == function.Min || fold.Func == function.Max || fold.Func == function.AnyRow {
				c = arg
			}
			c.Sorted, c.NotNull = false, arg.NotNull && len(n.Keys) > 0 && fold.Filter == nil
		}
		f.Columns[fold.Column.ID] = c
	}
	return f
}

func (a *Analyzer) unionFacts(n *plan.Union) *Facts {
	f := newFacts(0)
	for k, input := range n.Inputs {
		in := a.Of(input)
		f.Rows, f.Source = f.Rows+in.Rows, f.Source+in.Source
		for i, column := range n.Columns {
			c := in.Columns[n.From[k][i].ID]
			if c.Sorted = false; k > 0 {
				c = either(c, f.Columns[column.ID])
			}
			f.Columns[column.ID] = c
		}
	}
	return f
}

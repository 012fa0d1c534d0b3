package analysis

import (
	"maps"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

// Together returns the facts of the pairs of all the rows of several nodes.
func Together(parts ...*Facts) *Facts {
	f := newFacts(1)
	for _, part := range parts {
		maps.Copy(f.Columns, part.Columns)
		f.Rows, f.Source = min(f.Rows*part.Rows, maxRows), max(f.Source, part.Source)
	}
	return f
}

// readBy returns the facts of only those columns that some expressions read.
func (f *Facts) readBy(exprs []*expr.Expr) *Facts {
	read := &Facts{f.Rows, f.Source, map[expr.ColumnID]Column{}}
	expr.And(exprs...).Walk(func(e *expr.Expr) {
		if e.Op == expr.OpColumn {
			read.Columns[e.Column] = f.Columns[e.Column]
		}
	})
	return read
}

// Fanout estimates how many rows a join returns for each row of its left side. The facts of left
// need only cover the columns that the join reads.
func (a *Analyzer) Fanout(n *plan.Join, left *Facts) float64 {
	right := a.Of(n.Right)
	both := Together(left.readBy(n.Conditions), right)
	var rightColumns plan.Set
	for id := range right.Columns {
		rightColumns.Add(id)
	}
	// The left rows draw their keys from domain values, of which the right rows have distinct.
	domain, widest, distinct, residual := 1.0, 1.0, 1.0, 1.0
	for _, condition := range n.Conditions {
		r, l, ok := plan.Equality(condition, rightColumns)
		if !ok {
			residual *= a.Share(both, condition)
			continue
		}
		rightKey := a.Expr(right, r)
		keyDomain := max(left.Domain(a.Expr(left, l)), right.Domain(rightKey))
		domain, widest, distinct = domain*keyDomain, max(widest, keyDomain), min(distinct*right.Domain(rightKey), right.Rows)
	}
	// The parts of a composite key are seldom independent.
	domain = min(domain, max(widest, min(left.Source, right.Source)))
	pairs := right.Rows / domain * residual
	matched := min(distinct/domain, pairs, 1)
	switch n.Kind {
	case plan.Inner:
		return pairs
	case plan.Semi:
		return matched
	case plan.Anti:
		return max(1-matched, guessedShare)
	case plan.Left:
		return max(pairs, 1)
	case plan.Full:
		return max(pairs, 1, right.Rows/left.Rows)
	}
	return 1
}

func (a *Analyzer) joinFacts(n *plan.Join) *Facts {
	left, right := a.Of(n.Left), a.Of(n.Right)
	f := left.clone()
	f.Rows *= a.Fanout(n, left)
	// A probe side keeps its order unless its unmatched rows leave apart from the others.
	if n.BuildLeft || n.Kind == plan.Left || n.Kind == plan.Full {
		f.forgetOrder()
	}
	if n.Kind == plan.Full {
		for id, c := range f.Columns {
			c.NotNull = false
			f.Columns[id] = c
		}
	}
	if n.Kind.Pairs() {
		for id, c := range right.Columns {
			c.Sorted, c.NotNull = false, c.NotNull && n.Kind == plan.Inner
			f.Columns[id] = c
		}
		f.Source = max(f.Source, right.Source)
	}
	if n.Kind == plan.Mark {
		f.Columns[n.Mark.ID] = Column{NotNull: n.Test == nil, Bounded: true, Hi: 1, Domain: 2}
	}
	if n.Kind == plan.Inner {
		for _, condition := range n.Conditions {
			f.assume(condition)
			f.equate(condition)
		}
	}
	return f
}

// equate lets two columns that are equal share their bounds and their domain.
func (f *Facts) equate(e *expr.Expr) {
	if e.Op != expr.OpEq || e.Args[0].Op != expr.OpColumn || e.Args[1].Op != expr.OpColumn {
		return
	}
	for i, arg := range e.Args {
		c, other := f.Columns[arg.Column], f.Columns[e.Args[1-i].Column]
		if c.Domain = min(f.Domain(c), f.Domain(other)); other.Bounded {
			c.bound(other.Lo, other.Hi)
		}
		f.Columns[arg.Column] = c
	}
}

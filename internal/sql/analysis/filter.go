package analysis

import (
	"math"
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// guessedShare is the share of rows that pass a condition of which nothing is known.
	guessedShare = 0.25
	// trustedHits is how many rows of a sample must pass for their share to mean much.
	trustedHits = 4
	// maxSampleBytes bounds the memory for testing a sample, which is outside the budget.
	maxSampleBytes = 16 << 20
)

func (a *Analyzer) filterFacts(n *plan.Filter) *Facts {
	in := a.Of(n.Input)
	f, guessed, rest := in.clone(), 1.0, 1.0
	var sampled []*expr.Expr
	scan, overScan := n.Input.(*plan.Scan)
	for _, condition := range n.Conditions {
		f.assume(condition)
		if overScan && !condition.Any(func(e *expr.Expr) bool { return e.Op == expr.OpParam }) && !condition.IsVolatile() {
			sampled, guessed = append(sampled, condition), guessed*a.Share(in, condition)
		} else {
			rest *= a.Share(in, condition)
		}
	}
	if sampled != nil {
		// A sample that cannot be read or tested is no loss: the scan will report the fault.
		if hits, rows, err := a.testSample(scan, expr.And(sampled...)); err == nil && (hits >= trustedHits || rows == in.Rows) {
			guessed = hits / rows
		} else if err == nil {
			guessed = min(max(guessed, hits/rows), (hits+1)/rows)
		}
	}
	f.Rows *= guessed * rest
	return f
}

// assume adds what follows from a condition's being true.
func (f *Facts) assume(condition *expr.Expr) {
	var seen plan.Set
	condition.Walk(func(e *expr.Expr) {
		if e.Op != expr.OpColumn || seen.Has(e.Column) {
			return
		}
		seen.Add(e.Column)
		if c := f.Columns[e.Column]; !c.NotNull && condition.RejectsNulls(func(id expr.ColumnID) bool { return id == e.Column }) {
			c.NotNull = true
			f.Columns[e.Column] = c
		}
	})
	lo, hi := condition.ColumnBounds()
	if lo.Null && hi.Null {
		return
	}
	column := condition.Args[0]
	c := f.Columns[column.Column]
	if condition.Op == expr.OpEq || condition.Op == expr.OpIn {
		c.Domain = min(f.Domain(c), float64(len(condition.Args)-1))
	}
	if column.Type.Layout() == types.LayoutInt64 {
		if lo.Null {
			lo.Word = math.MinInt64
		}
		if hi.Null {
			hi.Word = math.MaxInt64
		}
		c.Domain = f.Domain(c)
		c.bound(lo.Word, hi.Word)
	}
	f.Columns[column.Column] = c
}

func (a *Analyzer) testSample(scan *plan.Scan, condition *expr.Expr) (hits, rows float64, err error) {
	defer sqlerr.Recover(&err)
	var layout []expr.ColumnID
	sample, reads := &vector.Batch{Len: 1}, plan.Reads(condition)
	for i, column := range scan.Columns {
		if !reads.Has(column.ID) {
			continue
		}
		v, err := scan.View.Sample(a.ctx, scan.Ordinals[i])
		if err != nil {
			return 0, 0, err
		}
		typed := new(vector.Vector)
		if typed.Borrow(v); v.Type.Words() != column.Type.Words() { // Statistics narrowed the numeric.
			typed.ResetRaw(column.Type, v.Len)
			for row, wide := range v.Wides() {
				typed.Words[row] = int64(wide.Lo)
			}
			typed.Nulls = v.Nulls
		}
		typed.Type = column.Type
		layout, sample.Columns, sample.Len = append(layout, column.ID), append(sample.Columns, typed), v.Len
	}
	if sample.Len == 0 {
		return 0, 1, nil
	}
	ev := expr.NewEvaluator(a.env, memory.NewHeapArena(maxSampleBytes), layout)
	test, keep := ev.Condition(condition), vector.Mask(nil).All(sample.Len)
	ev.Load(sample)
	test(keep, nil)
	return float64(keep.Count()), float64(sample.Len), nil
}

// Share guesses the share of rows that pass a condition.
func (a *Analyzer) Share(f *Facts, condition *expr.Expr) float64 {
	const maxDepth = 4 // Shared nodes could make a full walk take exponential time.
	return a.share(f, condition, maxDepth)
}

func (a *Analyzer) share(f *Facts, e *expr.Expr, depth int) float64 {
	if depth == 0 {
		return guessedShare
	}
	switch e.Op {
	case expr.OpConst:
		return float64(e.Value.Word)
	case expr.OpNot:
		return 1 - a.share(f, e.Args[0], depth-1)
	case expr.OpAnd:
		all := 1.0
		for _, arg := range e.Args {
			all *= a.share(f, arg, depth-1)
		}
		return all
	case expr.OpOr:
		none := 1.0
		for _, arg := range e.Args {
			none *= 1 - a.share(f, arg, depth-1)
		}
		return 1 - none
	case expr.OpEq, expr.OpSame, expr.OpNe, expr.OpIn:
		domain := f.Domain(a.Expr(f, e.Args[0]))
		if !slices.ContainsFunc(e.Args[1:], func(e *expr.Expr) bool { return e.Op == expr.OpConst }) {
			domain = max(domain, f.Domain(a.Expr(f, e.Args[1])))
		}
		equal := min(float64(len(e.Args)-1)/domain, 1)
		if e.Op == expr.OpNe {
			return max(1-equal, guessedShare)
		}
		return equal
	}
	if lo, hi := e.ColumnBounds(); !lo.Null || !hi.Null {
		if c := f.Columns[e.Args[0].Column]; c.Bounded && c.span() < math.MaxInt64 {
			passing := c
			if lo.Null {
				passing.bound(c.Lo, hi.Word)
			} else {
				passing.bound(lo.Word, c.Hi)
			}
			return passing.span() / c.span()
		}
	}
	return guessedShare
}

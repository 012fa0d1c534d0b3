// Package optimize rewrites a bound plan into one that can run, and runs well.
//
// Inside the package, a refusal unwinds as a panic with a *sqlerr.Error, which Query returns.
package optimize

import (
	"context"

	"github.com/basalt/basalt/internal/sql/analysis"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
)

type optimizer struct {
	ctx      context.Context
	env      *types.Env
	query    *plan.Query
	analyzer *analysis.Analyzer
	work     int
}

const (
	// maxWork bounds the steps that grow as the square of a plan's size, to a few seconds. A step
	// is a column that a node passes on; moving a condition past a node counts as conditionWork,
	// and listing a column of a shared plan, which takes memory, as sharedColumnWork.
	maxWork          = 1 << 25
	conditionWork    = 16
	sharedColumnWork = 8
)

// Query optimises q in place. Afterwards it has no subqueries, lateral joins or fold filters.
func Query(ctx context.Context, env *types.Env, q *plan.Query, analyzer *analysis.Analyzer) (err error) {
	defer sqlerr.Recover(&err)
	o := &optimizer{ctx: ctx, env: env, query: q, analyzer: analyzer}
	if _, ok := q.Root.(*plan.Values); ok {
		return nil
	}
	o.unnestAll()
	o.dropAliases()
	o.rewriteRoots(o.simplifyTree)
	o.rewriteRoots(o.pushFilters) // so that a subquery's domain is of filtered rows
	if o.decorrelateAll() {
		o.rewriteRoots(o.pushFilters)
	}
	o.prune()
	o.rewriteRoots(o.orderJoins)
	return nil
}

// rewriteRoots applies a pass to each subplan, and then to the main plan.
func (o *optimizer) rewriteRoots(pass func(plan.Node) plan.Node) {
	for _, s := range o.query.Subplans {
		s.Root = pass(s.Root)
	}
	o.query.Root = pass(o.query.Root)
}

// check stops the work if the statement is cancelled.
func (o *optimizer) check() {
	if o.ctx.Err() != nil {
		panic(sqlerr.From(context.Cause(o.ctx)))
	}
}

// spend counts work, and refuses a statement that takes too much.
func (o *optimizer) spend(work int) {
	if o.work += work; o.work > maxWork {
		panic(analysis.ErrTooComplex)
	}
}

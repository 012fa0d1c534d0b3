// Package execute optimises a bound query, compiles it into operators and runs them.
package execute

import (
	"context"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/analysis"
	"github.com/basalt/basalt/internal/sql/distribute"
	"github.com/basalt/basalt/internal/sql/optimize"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Progress tells how far a query has come.
type Progress = exec.Progress

// Options are what a query runs with.
type Options struct {
	Env     *types.Env
	Pool    *memory.Pool
	Workers int
	// Progress may be nil.
	Progress *Progress
	// Cluster, if not nil, runs fragments on the nodes that hold a table. FewRows are too few to be
	// worth dividing among nodes.
	Cluster *remote.Service
	FewRows int64
}

// A Program is an optimised query. It is either run or explained, once.
type Program struct {
	options  Options
	compiler compiler
}

// Prepare optimises a query, which it consumes.
func Prepare(ctx context.Context, q *plan.Query, options Options) (*Program, error) {
	analyzer := analysis.New(ctx, options.Env)
	if err := optimize.Query(ctx, options.Env, q, analyzer); err != nil {
		return nil, err
	}
	p := &Program{options, compiler{env: options.Env, query: q, analyzer: analyzer}}
	if cluster := options.Cluster; cluster != nil && !cluster.Alone() {
		p.compiler.cluster = cluster
		distribute.Query(q, analyzer, distribute.Cluster{NodesOf: cluster.NodesOf, FewRows: float64(options.FewRows)})
	}
	return p, nil
}

// Run calls emit with the result's batches, in order and one at a time.
func (p *Program) Run(ctx context.Context, emit func(*vector.Batch) error) error {
	o := p.options
	q := &exec.Query{Context: ctx, Env: o.Env, Pool: o.Pool, Workers: o.Workers, Progress: o.Progress}
	return q.Run(exec.Input{Operator: &p.compiler, Types: typesOf(p.compiler.query.Output)}, emit)
}

// Explain describes the operators that Run would use, a line each.
func (p *Program) Explain() (lines []string, err error) {
	defer sqlerr.Recover(&err)
	p.compiler.describing = true
	p.compiler.compileAll(nil)
	return p.compiler.explain(), nil
}

// Analyze is Run, and then describes the operators with what they did.
func (p *Program) Analyze(ctx context.Context, emit func(*vector.Batch) error) ([]string, error) {
	p.compiler.describing, p.compiler.measuring = true, true
	if err := p.Run(ctx, emit); err != nil {
		return nil, err
	}
	return p.compiler.explain(), nil
}

func typesOf(columns []plan.Column) []types.Type {
	list := make([]types.Type, len(columns))
	for i, c := range columns {
		list[i] = c.Type
	}
	return list
}

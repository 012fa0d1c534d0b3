// Package execute optimises a bound query, compiles it into operators and runs them.
package execute

import (
	"context"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/memory"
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
}

// A Program is a query that is ready to run, once.
type Program struct{}

// Prepare optimises and compiles a query, which it consumes.
func Prepare(context.Context, *plan.Query, Options) (*Program, error) {
	return nil, sqlerr.Unsupported("running a query")
}

// Run calls emit with the result's batches, in order and one at a time.
func (*Program) Run(context.Context, func(*vector.Batch) error) error { return nil }

// Explain describes the operators, a line each. After Run, analyze adds what they did.
func (*Program) Explain(bool) []string { return nil }

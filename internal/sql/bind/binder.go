package bind

import (
	"context"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// maxDepth bounds the nesting of expressions, joins, queries and views together, and with it
	// the recursion of every later walk over the plan.
	maxDepth = 4000
	// maxWork bounds the nodes bound, since views and CTEs that are expanded in place can double
	// at each level. A statement that parses has fewer.
	maxWork = 8_000_000
	// relationWork is what a relation counts for in maxWork, since it is costlier to plan.
	relationWork = 200
	// maxJoined bounds the relations in one FROM clause.
	maxJoined = 500
	// maxOutputs is PostgreSQL's bound on a select list.
	maxOutputs = 1664
	// maxParams is the most that the wire protocol can give values for.
	maxParams = 65535
)

// binder is the state of binding one statement.
type binder struct {
	*Context
	statement parse.Statement
	columns   *plan.Columns
	facts     map[expr.ColumnID]*facts
	// named lists the tables and views that a view's query names, while the view is being made.
	named []namedRelation
	// respellings is set while text that is to be stored is bound. Its keys are locations.
	respellings map[int32]respelling

	names
	// openViews lists the views being expanded, from the outermost in.
	openViews            []catalog.ID
	depth, deepest, work int
	// levels counts the query levels. While a WITH query is bound again, repeating is their
	// count at its start.
	levels, repeating int
	// overriding is what an INSERT says of the values that it gives to identity columns.
	overriding ast.OverridingKind
	// volatileCalls counts the calls bound so far that may not be repeated or dropped.
	volatileCalls int
}

// names is what names mean at the place being bound.
type names struct {
	scope *scope
	ctes  *cteList
	// view is the view whose text is being bound, if any.
	view *catalog.Relation
}

// facts is what the binder knows of a column besides its type.
type facts struct {
	// level is the query level that reads the column from its own plan.
	level *level
	// input is set if the column comes from that level's FROM clause, and so is gone after grouping.
	input bool
	// digits, if not zero, bounds an integer column.
	digits int
	// name is set for the result of a scalar subquery, which names a select-list item.
	name string
}

func (b *binder) factsOf(id expr.ColumnID) *facts {
	f := b.facts[id]
	if f == nil {
		if b.facts == nil {
			b.facts = map[expr.ColumnID]*facts{}
		}
		f = new(facts)
		b.facts[id] = f
	}
	return f
}

// descend enters a node; the caller ascends after it.
func (b *binder) descend() {
	b.depth++
	b.reach(b.depth)
	b.spend(1)
}

// reach notes that the plan nests to a depth.
func (b *binder) reach(depth int) {
	if b.deepest = max(b.deepest, depth); depth > maxDepth {
		fail(noLocation, sqlerr.New(sqlerr.StatementTooComplex, "statement is too complex").
			WithDetail("Expressions, queries and views may nest %d deep.", maxDepth))
	}
}

func (b *binder) ascend() { b.depth-- }

// spend counts work against maxWork, and notices now and then that the statement was cancelled.
func (b *binder) spend(work int) {
	const checkEvery = 1 << 14
	before := b.work
	if b.work += work; b.work/checkEvery == before/checkEvery {
		return
	}
	if b.work > maxWork {
		failf(noLocation, sqlerr.StatementTooComplex, "statement is too complex")
	}
	if b.Ctx.Err() != nil {
		panic(sqlerr.From(context.Cause(b.Ctx)))
	}
}

const noLocation = -1

// fail ends the binding with an error at a location of the tree, or at noLocation.
func fail(location int32, err *sqlerr.Error) {
	panic(err.At(int(location)))
}

// failf is fail with a new error.
func failf(location int32, code sqlerr.Code, format string, args ...any) {
	fail(location, sqlerr.New(code, format, args...))
}

// refuseIf ends the binding if the statement uses a feature that Basalt lacks.
func refuseIf(used bool, location int32, feature string) {
	if used {
		fail(location, sqlerr.Unsupported("%s", feature))
	}
}

// must ends the binding if a call failed.
func must[T any](value T, err error) T {
	if err != nil {
		panic(sqlerr.From(err))
	}
	return value
}

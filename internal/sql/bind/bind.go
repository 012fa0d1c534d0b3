// Package bind turns a parsed statement into a typed plan, by PostgreSQL's rules for names,
// types and grouping. Whatever the tree holds that Basalt does not implement is refused.
//
// Inside the package, a user's mistake unwinds as a panic with a *sqlerr.Error (see fail and
// must), which Statement returns as its error.
package bind

import (
	"context"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	_ "github.com/basalt/basalt/internal/function/builtin" // Fills the registry.
	"github.com/basalt/basalt/internal/sql/parse"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Context is what one statement is bound against.
type Context struct {
	Ctx     context.Context
	Env     *types.Env
	Catalog Catalog
	// Params is nil where a statement may have no parameters.
	Params *Params
}

// Params are the $1, $2, ... of a prepared statement.
type Params struct {
	// Types has each parameter's type. With Infer, binding extends the list and replaces each
	// types.Unknown, or fails if it cannot.
	Types []types.Type
	// Values has a value for each of Types, unless Infer is set.
	Values []types.Value
	// Infer binds without values. The result describes the statement, but must not be run.
	Infer bool
}

// Name is a relation's name as written. Database and Schema may be empty.
type Name struct{ Database, Schema, Name string }

// Catalog is a session's view of the database.
type Catalog interface {
	// Lookup finds a name, on the search path if it has no schema. It returns the zero Entry
	// if there is no such relation or schema.
	Lookup(ctx context.Context, name Name) (Entry, error)
	// Relation finds a table or view by its ID, or returns nil.
	Relation(id catalog.ID) *catalog.Relation
	// View reads a table in the statement's snapshot.
	View(ctx context.Context, relation *catalog.Relation) (*table.View, error)
	// Sequence returns a function that gives a sequence's next values.
	Sequence(sequence *catalog.Sequence) func(out []int64) error
	// ResolveFile returns the path at which to read a file of the server, if the session may.
	ResolveFile(path string) (string, error)
}

// Entry is what a name stands for: a table or view, or else a system relation.
type Entry struct {
	// Schema is the name of the schema in which it was found.
	Schema   string
	Relation *catalog.Relation
	System   *System
}

// System is a relation whose rows come from the server's own state.
type System struct {
	// Columns need only their names and types.
	Columns []catalog.Column
	// Rows is an estimate.
	Rows float64
	Open func(ctx context.Context) (vector.Source, error)
}

// Bound is a statement that is ready to run: a *Select, a *Change or a utility statement.
type Bound any

// Select is a query.
type Select struct {
	Query *plan.Query
	// Fields[i] describes Query.Output[i], whose type has the same kind but may have another
	// representation: values are printed by the Output type.
	Fields []Field
}

// Field describes a result column to a client.
type Field struct {
	Name string
	// Type is the declared type.
	Type types.Type
	// Table and Column (counted from 1) say where a bare column comes from, or are zero.
	Table  catalog.ID
	Column int
}

// Statement binds one statement.
func Statement(c *Context, s parse.Statement) (bound Bound, err error) {
	defer sqlerr.Recover(&err)
	b := &binder{Context: c, statement: s, columns: new(plan.Columns)}
	var result Bound
	if s.Command != nil {
		result = bindCommand(s.Command)
	} else {
		result = b.bindStatement(s.Node)
	}
	b.checkParams()
	return result, nil
}

func (b *binder) bindStatement(node *ast.Node) Bound {
	switch n := node.Node.(type) {
	case *ast.Node_SelectStmt:
		return b.bindSelect(node)
	case *ast.Node_InsertStmt:
		return b.bindInsert(n.InsertStmt)
	case *ast.Node_UpdateStmt:
		return b.bindUpdate(n.UpdateStmt)
	case *ast.Node_DeleteStmt:
		return b.bindDelete(n.DeleteStmt)
	case *ast.Node_MergeStmt:
		return b.bindMerge(n.MergeStmt)
	}
	return b.bindUtility(node)
}

// Package plan is the relational algebra that the binder builds and the optimiser rewrites.
//
// Columns are known by IDs that are unique in a statement, and each is defined by one node. An
// expression reads the columns of its node's inputs; inside a subquery or the right side of a
// lateral join it may also read columns from outside. A node has one parent: only a Shared
// plan is read from several places.
package plan

import (
	"context"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Column is a column that a node produces.
type Column struct {
	ID   expr.ColumnID
	Type types.Type
}

// Expr reads the column.
func (c Column) Expr() *expr.Expr { return expr.Column(c.ID, c.Type) }

// ColumnOf is the column that e names.
func ColumnOf(e *expr.Expr) Column { return Column{ID: e.Column, Type: e.Type} }

// Columns issues a statement's column IDs, and remembers a name for each, for EXPLAIN.
type Columns struct{ names []string }

// New issues a column.
func (c *Columns) New(name string, t types.Type) Column {
	c.names = append(c.names, name)
	return Column{ID: expr.ColumnID(len(c.names) - 1), Type: t}
}

// Twin issues a column with the name and type of another.
func (c *Columns) Twin(like Column) Column { return c.New(c.Name(like.ID), like.Type) }

// Name is the name that a column was issued with.
func (c *Columns) Name(id expr.ColumnID) string { return c.names[id] }

// Query is a bound statement that returns rows.
type Query struct {
	Root Node
	// Output picks the result's columns from Root's. A column may appear twice.
	Output  []Column
	Columns *Columns
	// Subplans is filled in by the optimiser. Each comes after those that it reads.
	Subplans []*Shared
}

// Node is a relational operator: one of the pointer types below.
type Node interface{ node() }

// Scan reads a table.
type Scan struct {
	Name string
	View *table.View
	// Columns[i] is the table's column Ordinals[i], or table.RowID. Its type may have fewer Digits than the table's.
	Columns  []Column
	Ordinals []int
}

// External reads rows from outside the tables: a file, a client or the server's own state.
type External struct {
	Name    string
	Columns []Column
	// Rows is an estimate.
	Rows float64
	// Open starts reading. The source's batches have all of Columns.
	Open func(ctx context.Context) (vector.Source, error)
}

// Values lists rows. One row of no columns is the input of a SELECT without FROM.
type Values struct {
	Columns []Column
	Rows    [][]*expr.Expr
}

// Shared is a plan that reads no outer columns, and is computed once however often it is read.
type Shared struct {
	Name   string
	Root   Node
	Output []Column

	// Param says that the plan has one column and at most one row, whose value stands for an
	// expr.OpParam of that column.
	Param bool
	// Read is the optimiser's list of the columns of Output that are worth keeping.
	Read Set
}

// SharedScan reads a Shared plan. Columns[i] stands for Shared.Output[i].
type SharedScan struct {
	Shared  *Shared
	Columns []Column
}

// Filter keeps the rows for which every condition is true.
type Filter struct {
	Input      Node
	Conditions []*expr.Expr
}

// Computed is a column and the expression that defines it.
type Computed struct {
	Column Column
	Expr   *expr.Expr
}

// Project adds columns to those of its input. The optimiser drops what nothing reads.
type Project struct {
	Input    Node
	Computed []Computed
}

// Expand repeats each input row for each row of a set-returning call, and adds that as Column.
type Expand struct {
	Input  Node
	Call   *expr.Expr
	Column Column
}

// JoinKind says which rows a join returns.
type JoinKind uint8

// The kinds. The binder makes the first five; a right join is a left join turned round.
const (
	Inner  JoinKind = iota
	Left            // also the unmatched left rows
	Full            // also the unmatched rows of both sides
	Semi            // the left rows that have a match
	Anti            // the left rows that have none
	Single          // as Left, but a second match is an error
	Mark            // the left rows, with a column that says whether each has a match
)

// Join pairs the rows for which every condition is true.
type Join struct {
	Kind        JoinKind
	Left, Right Node
	Conditions  []*expr.Expr
	// Lateral lets Right read Left's columns.
	Lateral bool

	// Mark is the column that a Mark join adds. With a Test, it is true if Test is true for some
	// match, else NULL if Test is NULL for some match, else false. An Anti join with a Test
	// returns the rows for which that would be false.
	Mark Column
	Test *expr.Expr
	// BuildLeft is the optimiser's choice of the side to hold in memory.
	BuildLeft bool
	// Partitioned says that each node has a part of the build side. If that was divided by Ranges
	// of the key RangeKey, those are set.
	Partitioned bool
	Ranges      *Ranges
	RangeKey    Column
	// SharesKeys has the nodes pool the build side's keys, to sieve rows before they are sent.
	SharesKeys bool
}

// Fold is one aggregate call.
type Fold struct {
	Column Column
	Func   function.Aggregate
	// Arg is nil for CountRows.
	Arg      *expr.Expr
	Distinct bool
	// Filter, if not nil, picks the rows to fold.
	Filter *expr.Expr
}

// Aggregate returns one row for each distinct list of keys, or one row in all if it has no keys.
// Its columns are the keys' and then the folds'. Without folds it is DISTINCT.
type Aggregate struct {
	Input Node
	Keys  []Computed
	Folds []Fold
}

// SortKey is one term of an ORDER BY.
type SortKey struct {
	Column                 Column
	Descending, NullsFirst bool
}

// Sort orders rows. Filter, Project, Expand and Limit keep that order.
type Sort struct {
	Input Node
	Keys  []SortKey
}

// NoLimit is the Count of a Limit that only skips rows.
const NoLimit = -1

// Limit skips Offset rows and returns the next Count.
type Limit struct {
	Input         Node
	Offset, Count int64
	// Partition, which only the optimiser sets, makes the count start again for each of its values.
	// The input is sorted by it.
	Partition []Column
}

// Union returns the rows of all inputs. Columns[i] is From[k][i] of Inputs[k], which has its
// layout and scale.
type Union struct {
	Inputs  []Node
	From    [][]Column
	Columns []Column
}

func (*Scan) node()       {}
func (*External) node()   {}
func (*Values) node()     {}
func (*SharedScan) node() {}
func (*Filter) node()     {}
func (*Project) node()    {}
func (*Expand) node()     {}
func (*Join) node()       {}
func (*Aggregate) node()  {}
func (*Sort) node()       {}
func (*Limit) node()      {}
func (*Union) node()      {}
func (*Exchange) node()   {}

// OneRow is the input of a SELECT without FROM.
func OneRow() *Values { return &Values{Rows: [][]*expr.Expr{nil}} }

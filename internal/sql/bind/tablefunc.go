package bind

import (
	"cmp"
	"context"
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/format/csv"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// tableFunction is a function of constant arguments that gives rows of several columns.
type tableFunction struct {
	usage, doc string
	bind       func(b *binder, call tableCall) *source
}

// tableCall has a table function's arguments, as text.
type tableCall struct {
	positional []string
	named      map[string]string
	// columns is the column definition list, if the call has one.
	columns  []catalog.Column
	location int32
}

var tableFunctions = map[string]tableFunction{
	"read_csv": {
		usage: "(path, option => value, …)",
		doc:   "Reads a CSV file of the server, finding its separator, header and column types.",
		bind:  (*binder).readCSV,
	},
}

func (b *binder) bindRangeFunction(n *ast.RangeFunction) *source {
	item := n.Functions[0].GetList().Items[0]
	location := locationOf(item)
	refuseIf(n.IsRowsfrom, location, "ROWS FROM")
	refuseIf(n.Ordinality, location, "WITH ORDINALITY")
	name, _ := columnName(item)
	call := item.GetFuncCall()
	if f, ok := tableFunctions[builtinName(call.GetFuncname())]; ok {
		src := f.bind(b, b.bindTableCall(call, n.Coldeflist))
		src.name(name, n.Alias)
		return src
	}
	if len(n.Coldeflist) > 0 {
		failf(locationOf(n.Coldeflist[0]), sqlerr.SyntaxError, `a column definition list is only allowed for functions returning "record"`)
	}

	var e *expr.Expr
	if call != nil {
		e = b.resolveCall(call)
	} else {
		e = b.known(b.bindExpr(item)).Expr
	}
	// The alias of a function of one column names that column too.
	columnName := cmp.Or(n.Alias.GetAliasname(), name)
	if returnsSet(e) {
		columnName = cmp.Or(e.Func.Column, columnName)
	}
	result := b.columns.New(columnName, e.Type)
	src := &source{columns: []*column{{name: b.columns.Name(result.ID), value: result.Expr()}}}
	if returnsSet(e) {
		src.node = &plan.Expand{Input: plan.OneRow(), Call: e, Column: result}
	} else {
		src.node = &plan.Project{Input: plan.OneRow(), Computed: []plan.Computed{{Column: result, Expr: e}}}
	}
	src.name(name, n.Alias).scalar = true
	return src
}

func (b *binder) bindTableCall(call *ast.FuncCall, definitions []*ast.Node) tableCall {
	refuseIf(call.AggStar || call.AggDistinct || len(call.AggOrder) > 0 || call.FuncVariadic, call.Location,
		"*, DISTINCT, ORDER BY or VARIADIC in a table function")
	c := tableCall{named: map[string]string{}, location: call.Location}
	for _, arg := range call.Args {
		named := arg.GetNamedArgExpr()
		if named == nil {
			c.positional = append(c.positional, b.constantText(arg))
			continue
		}
		if _, ok := c.named[named.Name]; ok {
			failf(named.Location, sqlerr.SyntaxError, `argument name "%s" used more than once`, named.Name)
		}
		c.named[named.Name] = b.constantText(named.Arg)
	}
	checkOutputCount(len(definitions))
	for _, node := range definitions {
		d := node.GetColumnDef()
		refuseIf(d.CollClause != nil, d.Location, "COLLATE in a column definition list")
		if slices.ContainsFunc(c.columns, func(earlier catalog.Column) bool { return earlier.Name == d.Colname }) {
			failf(d.Location, sqlerr.DuplicateColumn, `column name "%s" specified more than once`, d.Colname)
		}
		c.columns = append(c.columns, catalog.Column{Name: d.Colname, Type: bindType(d.TypeName)})
	}
	return c
}

// constantText evaluates an argument on which a table function's columns depend.
func (b *binder) constantText(node *ast.Node) string {
	e := b.coerce(b.bindExpr(node), types.Text, cast.Explicit)
	refuseIf(e.Any(readsRows), locationOf(node), "a column or subquery as an argument of this function")
	value := b.evaluate(e)
	refuseIf(value.Null, locationOf(node), "NULL or a parameter as an argument of this function")
	return value.Bytes
}

func (b *binder) readCSV(call tableCall) *source {
	if len(call.positional) != 1 {
		fail(call.location, sqlerr.New(sqlerr.UndefinedFunction, "read_csv takes one path, and then named options").
			WithHint("Write read_csv('file.csv', header => true)."))
	}
	path := must(b.Catalog.ResolveFile(call.positional[0]))
	var given []csv.Column
	for _, c := range call.columns {
		given = append(given, csv.Column{Name: c.Name, Type: c.Type})
	}
	found, options, rows, err := csv.Sniff(b.Ctx, path, call.named, given)
	if err != nil {
		fail(call.location, sqlerr.From(err))
	}
	checkOutputCount(len(found))
	columns := make([]catalog.Column, len(found))
	for i, c := range found {
		columns[i] = catalog.Column{Name: c.Name, Type: c.Type}
	}
	env := b.Env
	open := func(ctx context.Context) (vector.Source, error) { return csv.OpenFile(ctx, path, found, options, env) }
	return b.external(&plan.External{Name: "read_csv", Rows: float64(rows), Open: open}, columns)
}

package bind

import (
	"slices"
	"strconv"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

func (b *binder) bindValues(lists []*ast.Node) *query {
	b.enterLevel("VALUES")
	width := len(lists[0].GetList().Items)
	checkOutputCount(width)
	cells := make([][]operand, width)
	for _, list := range lists {
		for i, item := range rowItems(list, width) {
			cells[i] = append(cells[i], b.bindExpr(item))
		}
	}
	b.leaveLevel()

	rows := newRows(len(lists), width)
	q := &query{outputs: make([]output, width)}
	columns := make([]plan.Column, width)
	for i, operands := range cells {
		values, t := b.unify("VALUES", operands)
		for r, value := range values {
			rows[r][i] = value
		}
		name := "column" + strconv.Itoa(i+1)
		columns[i] = b.columns.New(name, t)
		q.outputs[i] = output{name, operand{Expr: columns[i].Expr(), node: operands[0].node, provenance: provenance{modified: commonModifiers(operands)}}}
	}
	q.root = b.planRows(columns, rows)
	return q
}

func rowItems(list *ast.Node, width int) []*ast.Node {
	items := list.GetList().Items
	if len(items) != width {
		failf(locationOf(items[0]), sqlerr.SyntaxError, "VALUES lists must all be the same length")
	}
	return items
}

func newRows(count, width int) [][]*expr.Expr {
	cells, rows := make([]*expr.Expr, count*width), make([][]*expr.Expr, count)
	for r := range rows {
		rows[r] = cells[r*width : (r+1)*width : (r+1)*width]
	}
	return rows
}

// planRows lists rows in order. A row that has a subquery or reads outer columns becomes a
// projection, so that a plan.Values needs nothing but evaluation.
func (b *binder) planRows(columns []plan.Column, rows [][]*expr.Expr) plan.Node {
	dependent := func(row []*expr.Expr) bool {
		return slices.ContainsFunc(row, func(e *expr.Expr) bool { return e.Op != expr.OpConst && e.Any(readsRows) })
	}
	if !slices.ContainsFunc(rows, dependent) {
		return &plan.Values{Columns: columns, Rows: rows}
	}
	union := &plan.Union{Columns: columns}
	for len(rows) > 0 {
		b.spend(relationWork)
		from := make([]plan.Column, len(columns))
		for i, c := range columns {
			from[i] = b.columns.New(b.columns.Name(c.ID), c.Type)
		}
		count := slices.IndexFunc(rows, dependent)
		if count < 0 {
			count = len(rows)
		}
		var input plan.Node = &plan.Values{Columns: from, Rows: rows[:count]}
		if count == 0 {
			project := &plan.Project{Input: plan.OneRow()}
			for i, e := range rows[0] {
				from[i].Type = e.Type
				project.Computed = append(project.Computed, plan.Computed{Column: from[i], Expr: e})
			}
			input, count = project, 1
		}
		union.Inputs, union.From, rows = append(union.Inputs, input), append(union.From, from), rows[count:]
	}
	return union
}

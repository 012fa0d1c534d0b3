package bind

import (
	"hash/maphash"
	"math"
	"sync/atomic"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
)

const clauseDefault = "DEFAULT expressions"

// defaultOf binds a column's stored default.
func (b *binder) defaultOf(c catalog.Column) (e *expr.Expr) {
	if c.Sequence != nil {
		return b.nextValue(c)
	}
	if c.Default == "" {
		return expr.Const(c.Type, types.Null)
	}
	b.inStoredText(nil, func() { e = b.defaultValue(parseDefault(c.Default), c) })
	return e
}

func (b *binder) defaultValue(node *ast.Node, c catalog.Column) *expr.Expr {
	b.enterLevel(clauseDefault)
	e := b.convertFor(b.bindExpr(node), c, "default expression")
	b.leaveLevel()
	return e
}

// bindDefault checks a column's DEFAULT, and returns the SQL to store.
func (b *binder) bindDefault(def *ast.ColumnDef, constraint *ast.Constraint, c catalog.Column) string {
	others := []int32{def.CollClause.GetLocation()}
	for _, node := range def.Constraints {
		others = append(others, node.GetConstraint().Location)
	}
	end := int32(math.MaxInt32)
	for _, location := range others {
		if location > constraint.Location {
			end = min(end, location)
		}
	}
	return b.textToStore(b.statement.Default(constraint.Location, end), func() { b.defaultValue(constraint.RawExpr, c) })
}

// maxRememberedDefault bounds the text of a default whose tree is kept.
const maxRememberedDefault = 256

type parsedDefault struct {
	text string
	node *ast.Node
}

// recentDefaults spares each INSERT a parse that would cost more than the rest of its binding.
var (
	recentDefaults [256]atomic.Pointer[parsedDefault]
	defaultsSeed   = maphash.MakeSeed()
)

func parseDefault(text string) *ast.Node {
	slot := &recentDefaults[maphash.String(defaultsSeed, text)%uint64(len(recentDefaults))]
	if recent := slot.Load(); recent != nil && recent.text == text {
		return recent.node
	}
	node := parseQuery("SELECT " + text).TargetList[0].GetResTarget().Val
	if len(text) <= maxRememberedDefault {
		slot.Store(&parsedDefault{text, node})
	}
	return node
}

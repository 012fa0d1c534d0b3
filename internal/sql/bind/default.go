package bind

import (
	"hash/maphash"
	"strings"
	"sync/atomic"

	"github.com/sqlc-dev/oliphant"
	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
)

const clauseDefault = "DEFAULT expressions"

// defaultOf binds a column's stored default.
func (b *binder) defaultOf(c catalog.Column) (e *expr.Expr) {
	if c.Default == "" {
		return expr.Const(c.Type, types.Null)
	}
	b.inStoredText(nil, func() { e = b.defaultValue(parseDefault(c.Default), c) })
	return e
}

func (b *binder) defaultValue(node *ast.Node, c catalog.Column) *expr.Expr {
	b.enterLevel(clauseDefault)
	e := b.assign(b.bindExpr(node), c, "default expression")
	b.leaveLevel()
	return e
}

// bindDefault checks a column's DEFAULT, and returns the SQL to store.
func (b *binder) bindDefault(node *ast.Node, c catalog.Column) string {
	e := b.defaultValue(node, c)
	if categories[c.Type.Kind] == categoryDatetime && e.Op == expr.OpConst && !e.Value.Null {
		// What such a literal means depends on the session that reads it, and on when.
		node = oliphant.MakeAConstStrNode(codec.Format(e.Type, e.Value, types.DefaultEnv()), noLocation)
	}
	list := []*ast.Node{oliphant.MakeResTargetNodeWithVal(node, noLocation)}
	statement := &ast.SelectStmt{TargetList: list, Op: ast.SetOperation_SETOP_NONE, LimitOption: ast.LimitOption_LIMIT_OPTION_DEFAULT}
	return strings.TrimPrefix(deparse(&ast.Node{Node: &ast.Node_SelectStmt{SelectStmt: statement}}), "SELECT ")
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

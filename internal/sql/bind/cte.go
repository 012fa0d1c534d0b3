package bind

import (
	"slices"

	"github.com/sqlc-dev/oliphant/ast"

	"github.com/basalt/basalt/internal/sql/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// cte is a WITH query. It is bound where it is defined; how it is planned is settled once its
// uses are counted.
type cte struct {
	definition *ast.CommonTableExpr
	// names are those of the place of definition.
	names names
	// bound is nil while the definition is being bound under RECURSIVE.
	bound                *query
	depth                int
	correlated, volatile bool
	// copies counts the references for which the query was bound again.
	copies int
	shared *plan.Shared
	// uses has a node for each reference, over a scan of shared.
	uses []*plan.Project
}

// cteList is one WITH clause, as far as it is visible, within those around it.
type cteList struct {
	byName map[string]int
	ctes   []*cte
	outer  *cteList
}

func (l *cteList) find(name string) *cte {
	for ; l != nil; l = l.outer {
		if i, ok := l.byName[name]; ok && i < len(l.ctes) {
			return l.ctes[i]
		}
	}
	return nil
}

// openWith brings a WITH clause, if any, into scope, and returns what closeWith restores.
func (b *binder) openWith(with *ast.WithClause) *cteList {
	outer := b.ctes
	if with == nil {
		return outer
	}
	all := &cteList{byName: map[string]int{}, outer: outer}
	for i, node := range with.Ctes {
		d := node.GetCommonTableExpr()
		if _, ok := all.byName[d.Ctename]; ok {
			failf(d.Location, sqlerr.DuplicateAlias, `WITH query name "%s" specified more than once`, d.Ctename)
		}
		refuseIf(d.Ctequery.GetSelectStmt() == nil, d.Location, "a statement that changes data in WITH")
		refuseIf(d.SearchClause != nil || d.CycleClause != nil, d.Location, "SEARCH or CYCLE")
		all.byName[d.Ctename], all.ctes = i, append(all.ctes, &cte{definition: d})
	}
	for i, c := range all.ctes {
		if b.ctes = all; !with.Recursive {
			b.ctes = &cteList{byName: all.byName, ctes: all.ctes[:i], outer: outer}
		}
		c.names = b.names
		reads, volatileCalls := b.scope.reads(), b.volatileCalls
		c.bound, c.depth = b.bindCTE(c)
		c.correlated, c.volatile = b.scope.reads() != reads, b.volatileCalls != volatileCalls
		c.shared = &plan.Shared{Name: c.definition.Ctename, Root: c.bound.root, Output: c.bound.columns()}
	}
	b.ctes = all
	return outer
}

// bindCTE also returns how deep the query nests, which adds to the depth of each use.
func (b *binder) bindCTE(c *cte) (q *query, depth int) {
	here, deepest, d := b.names, b.deepest, c.definition
	b.names, b.deepest = c.names, b.depth
	q = b.bindQuery(d.Ctequery.GetSelectStmt(), false)
	depth = b.deepest - b.depth
	b.names, b.deepest = here, max(deepest, b.deepest)
	if len(d.Aliascolnames) > len(q.outputs) {
		failf(d.Location, sqlerr.InvalidColumnReference, `WITH query "%s" has %d columns available but %d columns specified`,
			d.Ctename, len(q.outputs), len(d.Aliascolnames))
	}
	for i, name := range stringsOf(d.Aliascolnames) {
		q.outputs[i].name = name
	}
	return q, depth
}

func (b *binder) readCTE(c *cte, location int32) *query {
	refuseIf(c.bound == nil, location, "a WITH query that reads itself or a later one")
	if c.correlated || c.definition.Ctematerialized == ast.CTEMaterialize_CTEMaterializeNever && !c.volatile {
		c.copies++
		refuseIf(c.volatile && c.copies > 1, location, "reading twice a WITH query that has outer references and volatile functions")
		outer := b.repeating
		b.repeating = b.levels
		q, _ := b.bindCTE(c)
		b.repeating = outer
		return q
	}
	b.reach(b.depth + c.depth)
	b.spend(len(c.bound.outputs))
	scan := &plan.SharedScan{Shared: c.shared}
	use := &plan.Project{Input: scan}
	c.uses = append(c.uses, use)
	q := &query{root: use, outputs: slices.Clone(c.bound.outputs)}
	for i, o := range q.outputs {
		read := b.columns.New(o.name, o.Type)
		b.factsOf(read.ID).digits = b.factsOf(o.Column).digits
		scan.Columns, q.outputs[i].Expr = append(scan.Columns, read), read.Expr()
	}
	return q
}

// closeWith ends the scope that openWith began, and puts each query that was read once in its place.
func (b *binder) closeWith(outer *cteList) {
	if b.ctes == outer {
		return
	}
	for _, c := range b.ctes.ctes {
		if len(c.uses) != 1 || c.volatile || c.definition.Ctematerialized == ast.CTEMaterialize_CTEMaterializeAlways {
			continue
		}
		use := c.uses[0]
		for i, read := range use.Input.(*plan.SharedScan).Columns {
			use.Computed = append(use.Computed, plan.Computed{Column: read, Expr: c.shared.Output[i].Expr()})
		}
		use.Input = c.shared.Root
	}
	b.ctes = outer
}

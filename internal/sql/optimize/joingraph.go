package optimize

import (
	"cmp"
	"iter"
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/analysis"
	"github.com/basalt/basalt/internal/sql/plan"
)

// maxRelations is the size of a relationSet. A larger join is ordered in parts.
const maxRelations = 64

// relationSet has a bit for each relation of a joinGraph.
type relationSet uint64

func (s relationSet) within(other relationSet) bool { return s&^other == 0 }

func (s relationSet) first() int { return bits.TrailingZeros64(uint64(s)) }

func (s relationSet) all() iter.Seq[int] {
	return func(yield func(int) bool) {
		for ; s != 0 && yield(s.first()); s &= s - 1 {
		}
	}
}

// joinGraph is some joins that may be done in any order, as relations and the conditions between them.
type joinGraph struct {
	*optimizer
	// relations has the largest sources first.
	relations  []*relation
	classes    []*class
	predicates []predicate
	// facts covers the columns of all relations.
	facts *analysis.Facts
}

// relation is an input of the joins.
type relation struct {
	node    plan.Node
	facts   *analysis.Facts
	columns plan.Set

	// join is set if the relation is the right side of a join other than an inner one. It is then
	// joined by itself, in that way, to anything that has the relations it requires.
	join     *plan.Join
	requires relationSet
	keyed    bool
	// factor is what the relation multiplies a count of rows by, before conditions.
	factor float64
}

// class is some columns that are all equal, at most one of each relation.
type class struct {
	relations relationSet
	members   map[int]*expr.Expr
	domains   [maxRelations]float64
}

// predicate is a condition that is not the equality of two columns.
type predicate struct {
	condition *expr.Expr
	relations relationSet
	// sides has the relations of each operand, if the condition is an equality.
	sides [2]relationSet
	share float64
}

// orderJoins chooses the order of joins and their build sides, from the leaves up.
func (o *optimizer) orderJoins(node plan.Node) plan.Node {
	o.check()
	if reorderable(node) {
		g := &joinGraph{optimizer: o}
		conditions := g.gather(node, maxRelations)
		g.describe(conditions)
		return g.build(g.search())
	}
	for _, input := range plan.Inputs(node) {
		*input = o.orderJoins(*input)
	}
	switch n := node.(type) {
	case *plan.Aggregate:
		return o.trimAggregate(n)
	case *plan.Join:
		n.BuildLeft = n.Kind != plan.Single && n.Test == nil && o.analyzer.Of(n.Left).Rows < o.analyzer.Of(n.Right).Rows
	}
	return node
}

// reorderable reports whether node is a join, or a filter on one, that may change places with others.
func reorderable(node plan.Node) bool {
	steady := true
	plan.EachExpr(node, func(e *expr.Expr) { steady = steady && !e.IsVolatile() })
	switch n := node.(type) {
	case *plan.Filter:
		return steady && reorderable(n.Input)
	case *plan.Join:
		// A Single join must not see, and so complain of, rows that others would have dropped.
		return steady && n.Kind != plan.Full && n.Kind != plan.Single
	}
	return false
}

// gather adds at most room relations from under node, and returns the conditions that it passed.
func (g *joinGraph) gather(node plan.Node, room int) []*expr.Expr {
	if room == 1 || !reorderable(node) {
		g.relations = append(g.relations, &relation{node: g.orderJoins(node)})
		return nil
	}
	if n, ok := node.(*plan.Filter); ok {
		return append(g.gather(n.Input, room), n.Conditions...)
	}
	n, before := node.(*plan.Join), len(g.relations)
	conditions := g.gather(n.Left, room-1)
	if n.Kind == plan.Inner {
		return slices.Concat(conditions, g.gather(n.Right, room-(len(g.relations)-before)), n.Conditions)
	}
	n.Right = g.orderJoins(n.Right)
	g.relations = append(g.relations, &relation{node: n.Right, join: n})
	return conditions
}

// describe works out the graph's estimates and edges.
func (g *joinGraph) describe(conditions []*expr.Expr) {
	var facts []*analysis.Facts
	for _, r := range g.relations {
		r.facts, r.columns = g.analyzer.Of(r.node), plan.OutputSet(r.node)
		if facts, r.factor = append(facts, r.facts), r.facts.Rows; r.join != nil && r.join.Kind == plan.Mark {
			r.columns.Add(r.join.Mark.ID)
		}
	}
	slices.SortStableFunc(g.relations, func(a, b *relation) int { return cmp.Compare(b.facts.Source, a.facts.Source) })
	g.facts = analysis.Together(facts...)
	for i, r := range g.relations {
		if r.join != nil {
			g.describeJoin(i, r)
		}
	}
	for _, condition := range conditions {
		if !equatesColumns(condition) || !g.equate(condition.Args[0], condition.Args[1]) {
			p := predicate{condition: condition, relations: g.relationsOf(condition), share: g.analyzer.Share(g.facts, condition)}
			if condition.Op == expr.OpEq || condition.Op == expr.OpSame {
				p.sides = [2]relationSet{g.relationsOf(condition.Args[0]), g.relationsOf(condition.Args[1])}
			}
			if p.relations == 0 {
				p.relations = 1<<len(g.relations) - 1
			}
			g.predicates = append(g.predicates, p)
		}
	}
}

func (g *joinGraph) describeJoin(i int, r *relation) {
	n := r.join
	r.requires = g.relationsOf(append(slices.Clip(n.Conditions), n.Test)...) &^ (1 << i)
	if n.Test != nil && g.neverUnknown(n.Test) {
		n.Conditions, n.Test = append(n.Conditions, conjuncts(n.Test)...), nil
	}
	r.keyed = n.Test != nil || slices.ContainsFunc(n.Conditions, func(e *expr.Expr) bool {
		_, _, ok := plan.Equality(e, r.columns)
		return ok
	})
	left := *g.facts
	if r.requires != 0 {
		left.Source = g.relations[r.requires.first()].facts.Source
	}
	r.factor = g.analyzer.Fanout(n, &left)
}

// neverUnknown reports whether a condition is never NULL, wherever in the graph it is tested.
func (g *joinGraph) neverUnknown(condition *expr.Expr) bool {
	for i := range g.relationsOf(condition).all() {
		if join := g.relations[i].join; join != nil && join.Kind == plan.Left {
			return false
		}
	}
	return g.analyzer.Expr(g.facts, condition).NotNull
}

func (g *joinGraph) relationsOf(exprs ...*expr.Expr) (s relationSet) {
	reads := plan.Reads(exprs...)
	for i, r := range g.relations {
		if reads.Overlaps(r.columns) {
			s |= 1 << i
		}
	}
	return s
}

// equate puts two columns in one class, and reports whether it could.
func (g *joinGraph) equate(a, b *expr.Expr) bool {
	var pair [2]*class
	for k, column := range []*expr.Expr{a, b} {
		i := g.relationsOf(column).first()
		r := g.relations[i]
		if r.join != nil {
			return false
		}
		pair[k] = &class{relations: 1 << i, members: map[int]*expr.Expr{i: column}}
		pair[k].domains[i] = r.facts.Domain(r.facts.Columns[column.Column])
		for _, c := range g.classes {
			if member := c.members[i]; member != nil && member.Column == column.Column {
				pair[k] = c
			}
		}
	}
	if pair[0] == pair[1] || pair[0].relations&pair[1].relations != 0 {
		return pair[0] == pair[1]
	}
	for i, member := range pair[1].members {
		pair[0].members[i], pair[0].domains[i] = member, pair[1].domains[i]
	}
	pair[0].relations |= pair[1].relations
	g.classes = append(slices.DeleteFunc(g.classes, func(c *class) bool { return c == pair[0] || c == pair[1] }), pair[0])
	return true
}

// rows estimates the result of joining a set of relations, in whatever order.
func (g *joinGraph) rows(s relationSet) float64 {
	rows := 1.0
	for i := range s.all() {
		rows = min(rows*g.relations[i].factor/g.keyDomain(i, s&(1<<i-1)), 1e60)
	}
	for i := range g.predicates {
		if p := &g.predicates[i]; p.relations.within(s) {
			rows *= p.share
		}
	}
	return max(rows, 1)
}

// keyDomain estimates how many values the keys that join a relation to larger ones can take.
func (g *joinGraph) keyDomain(i int, larger relationSet) float64 {
	total := 1.0
	for partners := larger; partners != 0; partners &= partners - 1 {
		composite, widest := 1.0, 1.0
		for _, c := range g.classes {
			if shared := c.relations & larger; c.relations&(1<<i) != 0 && shared != 0 && shared.first() == partners.first() {
				narrowest := c.domains[shared.first()]
				for other := range shared.all() {
					narrowest = min(narrowest, c.domains[other])
				}
				domain := max(narrowest, c.domains[i])
				composite, widest = composite*domain, max(widest, domain)
			}
		}
		// A key of several columns has no more values than its table has rows.
		total *= min(composite, max(widest, g.relations[i].facts.Source))
	}
	return total
}

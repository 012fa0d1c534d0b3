package optimize

import (
	"math"
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

const (
	// exhaustiveRelations is the most relations whose every order is tried: 3^n steps, a millisecond.
	exhaustiveRelations = 10

	// What a row costs, as one that a join returns costs 1. Most probe rows that find no match
	// never leave their scan, thanks to sieves.
	buildRowCost = 3
	probeRowCost = 0.2
)

// joinTree is a way to join a set of relations. A leaf has no sides.
type joinTree struct {
	relations   relationSet
	rows, cost  float64
	left, right *joinTree
}

func (g *joinGraph) leaf(i int) *joinTree {
	return &joinTree{relations: 1 << i, rows: g.relations[i].facts.Rows}
}

// special returns the join by which a tree must be attached, or nil if that is an inner one.
func (g *joinGraph) special(t *joinTree) *plan.Join {
	if t.left != nil {
		return nil
	}
	return g.relations[t.relations.first()].join
}

// cost is that of joining two trees into the given number of rows, or infinite if they cannot
// be joined that way round.
func (g *joinGraph) cost(left, right *joinTree, rows float64) float64 {
	var keyed bool
	build, probe := right.rows, left.rows
	switch n := g.special(right); {
	case g.special(left) != nil:
		return math.Inf(1)
	case n == nil:
		keyed = g.keyed(left.relations, right.relations)
	case !g.relations[right.relations.first()].requires.within(left.relations):
		return math.Inf(1)
	default:
		if keyed = g.relations[right.relations.first()].keyed; buildsLeft(n, left, right) {
			build, probe = probe, build
		}
	}
	work := probeRowCost * probe
	if !keyed {
		work = build * probe
	}
	return left.cost + right.cost + buildRowCost*build + work + rows
}

func buildsLeft(n *plan.Join, left, right *joinTree) bool {
	return n.Test == nil && left.rows < right.rows
}

// keyed reports whether an equality links two sets of relations.
func (g *joinGraph) keyed(a, b relationSet) bool {
	for _, c := range g.classes {
		if c.relations&a != 0 && c.relations&b != 0 {
			return true
		}
	}
	for i := range g.predicates {
		x, y := g.predicates[i].sides[0], g.predicates[i].sides[1]
		if x != 0 && y != 0 && (x.within(a) && y.within(b) || x.within(b) && y.within(a)) {
			return true
		}
	}
	return false
}

func (g *joinGraph) search() *joinTree {
	if len(g.relations) > exhaustiveRelations {
		return g.searchGreedily()
	}
	best := make([]*joinTree, 1<<len(g.relations))
	for s := relationSet(1); int(s) < len(best); s++ {
		if s&(s-1) == 0 {
			best[s] = g.leaf(s.first())
			continue
		}
		t := joinTree{relations: s, rows: g.rows(s), cost: math.Inf(1)}
		for part := (s - 1) & s; part != 0; part = (part - 1) & s {
			if left, right := best[part], best[s&^part]; left != nil && right != nil && left.cost+right.cost < t.cost {
				if cost := g.cost(left, right, t.rows); cost < t.cost {
					t.cost, t.left, t.right = cost, left, right
				}
			}
		}
		if t.left != nil {
			best[s] = &t
		}
	}
	return best[len(best)-1]
}

// searchGreedily keeps making the join that adds the least cost.
func (g *joinGraph) searchGreedily() *joinTree {
	trees := make([]*joinTree, len(g.relations))
	for i := range trees {
		trees[i] = g.leaf(i)
	}
	estimates := map[relationSet]float64{}
	for len(trees) > 1 {
		g.check()
		var best joinTree
		least := math.Inf(1)
		for _, left := range trees {
			for _, right := range trees {
				if left == right {
					continue
				}
				s := left.relations | right.relations
				if estimates[s] == 0 {
					estimates[s] = g.rows(s)
				}
				if cost := g.cost(left, right, estimates[s]); cost-left.cost-right.cost < least {
					best, least = joinTree{s, estimates[s], cost, left, right}, cost-left.cost-right.cost
				}
			}
		}
		trees = append(slices.DeleteFunc(trees, func(t *joinTree) bool { return t == best.left || t == best.right }), &best)
	}
	return trees[0]
}

// build makes the plan of a tree. Each condition goes to the lowest place that has its relations.
func (g *joinGraph) build(t *joinTree) plan.Node {
	// A condition on the right side of a special join applies to the join's result.
	placed := func(p *predicate, t *joinTree) bool {
		return t != nil && p.relations.within(t.relations) && g.special(t) == nil
	}
	var conditions []*expr.Expr
	for i := range g.predicates {
		if p := &g.predicates[i]; placed(p, t) && !placed(p, t.left) && !placed(p, t.right) {
			conditions = append(conditions, p.condition)
		}
	}
	if t.left == nil {
		return filter(g.relations[t.relations.first()].node, conditions)
	}
	var node plan.Node
	if n := g.special(t.right); n != nil {
		n.Left, n.BuildLeft = g.build(t.left), buildsLeft(n, t.left, t.right)
		node = filter(n, conditions)
	} else {
		var keys []*expr.Expr
		for _, c := range g.classes {
			if left, right := c.relations&t.left.relations, c.relations&t.right.relations; left != 0 && right != 0 {
				keys = append(keys, expr.Predicate(expr.OpEq, c.members[left.first()], c.members[right.first()]))
			}
		}
		node = &plan.Join{Left: g.build(t.left), Right: g.build(t.right), Conditions: append(keys, conditions...)}
	}
	g.analyzer.Expect(node, t.rows)
	return node
}

package distribute

import (
	"math"

	"github.com/basalt/basalt/internal/sql/plan"
)

// sharedKeyCost is what sending and storing a key for a sieve costs, where a row costs 1.
const sharedKeyCost = 0.25

// side is an input of a join, with its columns of the join's keys.
type side struct {
	placed
	keys []plan.Column
	rows float64
}

// division is a way to bring matching rows together: by some of the keys, and their ranges or hash.
type division struct {
	positions []int
	ranges    *plan.Ranges
}

func (d division) of(s *side) (keys []plan.Column) {
	for _, i := range d.positions {
		keys = append(keys, s.keys[i])
	}
	return keys
}

// stays reports whether a side's rows are already where the division wants them, or nearly all.
func (d division) stays(s *side) bool { return s.has(d.of(s), d.ranges) || s.isHome(d.of(s), d.ranges) }

func (p *planner) join(n *plan.Join) placed {
	left, right := &side{placed: p.place(n.Left)}, &side{placed: p.place(n.Right)}
	nodes := max(left.nodes, right.nodes)
	if nodes == 0 {
		n.Left, n.Right = left.node, right.node
		return placed{node: n}
	}
	left.rows, right.rows = p.rows(left.placed), p.rows(right.placed)
	leftColumns := plan.OutputSet(left.node)
	for i, condition := range n.Conditions {
		if l, r, ok := plan.Equality(condition, leftColumns); ok {
			a, b := p.column(&left.placed, l), p.column(&right.placed, r)
			left.keys, right.keys, n.Conditions[i] = append(left.keys, a), append(right.keys, b), condition.WithArgs(a.Expr(), b.Expr())
		}
	}
	probe, build := left, right
	if n.BuildLeft = n.BuildLeft && left.keys != nil; n.BuildLeft {
		probe, build = right, left
	}
	// A build side whose rows are returned by themselves must have each of them on one node only.
	copyable := !n.BuildLeft && n.Kind != plan.Full
	best, cost := p.cheapestDivision(n, probe, build, nodes)

	out := placed{nodes: nodes}
	switch {
	case probe.nodes == 0 || !copyable && left.keys == nil:
		left.placed, right.placed, out.nodes = gather(left.placed), gather(right.placed), 0
	case copyable && build.nodes == 0:
		build.node, out = &plan.Exchange{Kind: plan.Publish, Input: build.node}, probe.placed
	case copyable && cost > 0 && build.rows*float64(nodes) <= max(cost, p.FewRows):
		build.node, out = &plan.Exchange{Kind: plan.Broadcast, Input: build.node}, probe.placed
		out.waits = true
	default:
		probe.placed = shuffle(probe.placed, best.of(probe), best.ranges)
		build.placed = shuffle(scatter(build.placed, nodes), best.of(build), best.ranges)
		n.Partitioned, n.SharesKeys = true, probe.moved && p.sievedShare(n, probe, build, nodes) < 1
		if n.Ranges = best.ranges; n.Ranges != nil {
			n.RangeKey = best.of(probe)[0]
		}
		out.moved, out.waits = probe.moved, true
		if n.Kind != plan.Full {
			out.ranges, out.keys = best.ranges, left.placed.keys
		}
		if n.Kind == plan.Inner {
			out.keys = make([]plan.Set, len(out.keys))
			for i := range out.keys {
				out.keys[i] = left.placed.keys[i].Union(right.placed.keys[i])
			}
		}
	}
	n.Left, n.Right, out.node = left.node, right.node, n
	return out
}

// cheapestDivision returns the division that sends the fewest rows, and how many those are.
func (p *planner) cheapestDivision(n *plan.Join, probe, build *side, nodes int) (best division, least float64) {
	var options []division
	for _, s := range []*side{probe, build} {
		if positions := s.dividedBy(s.keys); positions != nil {
			options = append(options, division{positions, s.ranges})
		}
		for i, k := range s.keys {
			if ranges := s.homes[k.ID]; ranges != nil {
				options = append(options, division{[]int{i}, ranges})
			}
		}
	}
	if probe.keys != nil {
		all := division{positions: make([]int, len(probe.keys))}
		for i := range all.positions {
			all.positions[i] = i
		}
		options = append(options, all)
	}
	least = math.Inf(1)
	for _, d := range options {
		cost := 0.0
		if !d.stays(build) {
			cost += build.rows
		}
		if !d.stays(probe) {
			cost += probe.rows * p.sievedShare(n, probe, build, nodes)
		} else if probe.moved {
			cost += build.rows * sharedKeyCost * float64(nodes)
		}
		if cost < least {
			best, least = d, cost
		}
	}
	return best, least
}

// sievedShare is what sending the probe side costs with a shared sieve, where without one it costs 1.
func (p *planner) sievedShare(n *plan.Join, probe, build *side, nodes int) float64 {
	if !n.BuildLeft && n.Kind != plan.Inner && n.Kind != plan.Semi || n.Kind == plan.Full {
		return 1
	}
	probed, built, passing := p.analyzer.Of(probe.node), p.analyzer.Of(build.node), 1.0
	for i, k := range probe.keys {
		passing = min(passing, built.Distinct(built.Columns[build.keys[i].ID])/probed.Domain(probed.Columns[k.ID]))
	}
	return min(passing+build.rows*sharedKeyCost*float64(nodes)/probe.rows, 1)
}

package execute

import (
	"fmt"

	"github.com/basalt/basalt/internal/exec/exchange"
	"github.com/basalt/basalt/internal/exec/remote"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/sql/plan"
)

// fragment is the part of a plan, beneath a gather, that is being compiled.
type fragment struct {
	*remote.Gather
	nodes  int
	ranges map[*plan.Ranges]*exchange.Ranges
	// collectives counts the operators at which nodes wait for each other.
	collectives int
}

func (c *compiler) exchange(n *plan.Exchange, needed plan.Set, sieves []sieve) stream {
	switch n.Kind {
	case plan.Gather:
		return c.gather(n, needed, sieves)
	case plan.Publish, plan.Scatter:
		return c.given(n, needed)
	}
	// A sieve that knows only this node's keys cannot judge rows that are bound for others.
	var passed []sieve
	for _, s := range sieves {
		if s.partial && n.Home && s.column == n.Keys[0].ID && s.ranges == n.Ranges {
			s.sparesLeast = true
		} else if s.partial {
			continue
		}
		passed = append(passed, s)
	}
	in := c.only(n.Input, needed.Union(plan.SetOf(n.Keys...)), passed)
	c.fragment.collectives++
	op := &exchange.Shuffle{Input: in.Input}
	if n.Kind == plan.Broadcast {
		return c.describe(in.with(op), n, "Broadcast", in)
	}
	op.Router = &exchange.Router{Ranges: c.fragment.rangesFor(n.Ranges)}
	var keys []*expr.Expr
	for _, k := range n.Keys {
		op.Router.Keys, keys = append(op.Router.Keys, in.position(k.ID)), append(keys, k.Expr())
	}
	title := "Shuffle by hash"
	if n.Ranges != nil {
		title = "Shuffle by the ranges of " + n.Ranges.View.Relation().Name
	}
	s := c.describe(in.with(op), n, title, in)
	c.detail(s, "Keys", keys...)
	return s
}

func (f *fragment) rangesFor(r *plan.Ranges) *exchange.Ranges {
	if r != nil && f.ranges[r] == nil {
		f.ranges[r] = new(exchange.Ranges)
		f.Ranges = append(f.Ranges, remote.Ranges{Ranges: f.ranges[r], View: r.View, Ordinal: r.Ordinal})
	}
	return f.ranges[r]
}

func (c *compiler) gather(n *plan.Exchange, needed plan.Set, sieves []sieve) stream {
	op := &remote.Gather{Service: c.cluster, InWaves: isPlainScan(n.Input)}
	outer := c.fragment
	c.fragment = &fragment{Gather: op, ranges: map[*plan.Ranges]*exchange.Ranges{}}
	in := c.only(n.Input, needed, settled(sieves))
	op.Input, c.fragment = in.Input, outer
	s := c.describe(in.with(op), n, "Gather", in)
	if c.measuring {
		s.description.outcome = func() (lines []string) {
			for _, u := range op.Usage() {
				lines = append(lines, fmt.Sprintf("Node %s: time=%.3f ms, sent=%d bytes, received=%d bytes", u.Node, 1000*u.Time.Seconds(), u.Sent, u.Received))
			}
			return lines
		}
	}
	return s
}

// isPlainScan reports whether each row of a plan comes from one row of one table.
func isPlainScan(node plan.Node) bool {
	switch n := node.(type) {
	case *plan.Filter:
		return isPlainScan(n.Input)
	case *plan.Project:
		return isPlainScan(n.Input)
	}
	_, ok := node.(*plan.Scan)
	return ok
}

func (c *compiler) given(n *plan.Exchange, needed plan.Set) stream {
	f := c.fragment
	c.fragment = nil
	in := c.only(n.Input, needed, nil)
	c.fragment = f
	op := &exchange.Given{Types: in.Types, Everywhere: n.Kind == plan.Publish}
	f.Given = append(f.Given, remote.Given{Given: op, Source: in.Input})
	if op.Everywhere {
		return c.describe(in.with(op), n, "Send from the SQL node to all", in)
	}
	return c.describe(in.with(op), n, "Send from the SQL node", in)
}

func (c *compiler) collectives() int {
	if c.fragment == nil {
		return 0
	}
	return c.fragment.collectives
}

// share is the part of a fragment's rows that one node has.
func (c *compiler) share() float64 {
	if c.fragment == nil {
		return 1
	}
	return 1 / float64(max(c.fragment.nodes, 1))
}

package plan

import (
	"cmp"
	"math"
	"slices"
)

const (
	// Nodes that differ by less than 1/slackShare of the fuller one are even.
	slackShare = 25
	// A gap must exceed the bytes that move across it by 1/gainShare, or it would only change sides.
	gainShare = 4
)

// space is the nodes, with the bytes that they will have after the jobs so far.
type space struct {
	groups  []Group
	nodes   map[string]*loaded
	targets []*loaded
}

type loaded struct {
	Node
	bytes int64
}

func newSpace(nodes []Node, groups []Group) *space {
	s := &space{groups: groups, nodes: make(map[string]*loaded, len(nodes))}
	for _, n := range nodes {
		s.nodes[n.Name] = &loaded{Node: n}
		if n.State == Up && n.Admitted {
			s.targets = append(s.targets, s.nodes[n.Name])
		}
	}
	for _, g := range groups {
		for _, m := range g.Members {
			if s.nodes[m.Node] == nil {
				s.nodes[m.Node] = &loaded{Node: Node{Name: m.Node}}
			}
			s.nodes[m.Node].bytes += m.Bytes
		}
	}
	return s
}

func (s *space) lost(m Member) bool {
	state := s.nodes[m.Node].State
	return state == Gone || state == Up && m.Condition != Intact
}

func (s *space) draining(m Member) bool {
	return s.nodes[m.Node].State == Up && !s.nodes[m.Node].Admitted
}

type groupState uint8

const (
	isWhole groupState = iota
	isWaiting
	wantsJob
)

// assess gives a group's job, as yet without moves.
func (s *space) assess(group int) (job Job, state groupState) {
	g := &s.groups[group]
	job = Job{Group: group, Reason: Drain, Margin: -g.Needed}
	for _, m := range g.Members {
		switch {
		case s.lost(m):
			job.Reason, state = Restore, wantsJob
		case s.nodes[m.Node].State == Away:
			state = max(state, isWaiting)
		case s.draining(m):
			job.Margin, state = job.Margin+1, wantsJob
		default:
			job.Margin++
		}
	}
	return job, state
}

// mend finds nodes for a group's lost members, and then for those on draining nodes.
func (s *space) mend(job Job, p *Plan) {
	g := &s.groups[job.Group]
	sources := 0
	for _, m := range g.Members {
		if s.nodes[m.Node].State == Up && m.Condition != Missing {
			sources++
		}
	}
	// Members that stay where they are count for their zones, and keep others off their nodes.
	l := s.layoutOf(g, func(m Member) bool { return !s.draining(m) && s.nodes[m.Node].State != Gone })
	reason := Drain
	for _, lost := range []bool{true, false} {
		for i, m := range g.Members {
			if s.lost(m) != lost || !lost && !s.draining(m) {
				continue
			}
			if lost && (sources < g.Needed || len(g.Members) == g.Needed) {
				p.Blocked = append(p.Blocked, Blocked{job.Group, i, TooFewSources})
			} else if to := s.destination(g, l, m); to == nil {
				p.Blocked = append(p.Blocked, Blocked{job.Group, i, NoSpareNode})
			} else {
				job.Moves = append(job.Moves, s.move(g, i, to))
				if lost {
					reason = Restore
				}
			}
		}
	}
	if job.Reason = reason; len(job.Moves) > 0 {
		p.Jobs = append(p.Jobs, job)
	}
}

// destination picks the node for a member that is lost or draining, and enters it in the layout.
func (s *space) destination(g *Group, l layout, m Member) *loaded {
	home := s.nodes[m.Node]
	mayStay := home.State == Up && s.lost(m)
	if mayStay && home.Admitted && !slices.Contains(g.Shunned, home.Name) {
		return home
	}
	to := s.best(g, l, func(*loaded) bool { return true })
	switch {
	case to != nil:
		l.taken[to.Name] = true
		l.zones[to.Zone]++
	case mayStay: // Redundancy on a node that is to be emptied is better than none.
		to = home
	}
	return to
}

// tidy moves one member of a whole group: to a zone that has too few, or else to an emptier node.
// Each move lowers the sum of the squares of the group's zone counts, or keeps that and lowers
// the sum of the squares of the nodes' bytes, which is why tidying ends.
func (s *space) tidy(group int, p *Plan) {
	g := &s.groups[group]
	l := s.layoutOf(g, func(Member) bool { return true })
	members := make([]int, len(g.Members))
	for i := range members {
		members[i] = i
	}
	home := func(i int) *loaded { return s.nodes[g.Members[i].Node] }
	slices.SortStableFunc(members, func(a, b int) int { return cmp.Compare(home(b).bytes, home(a).bytes) })
	// What the best spare nodes offer rules out most members without a search.
	fewest, least := len(g.Members), int64(math.MaxInt64)
	for _, n := range s.targets {
		if !l.taken[n.Name] {
			fewest, least = min(fewest, l.zones[n.Zone]), min(least, n.bytes)
		}
	}
	for _, reason := range []Reason{Spread, Balance} {
		for _, i := range members {
			from, bytes := home(i), g.Members[i].Bytes
			if reason == Spread && fewest+1 >= l.zones[from.Zone] || reason == Balance && !worthMoving(bytes, from.bytes, least) {
				continue
			}
			to := s.best(g, l, func(to *loaded) bool {
				if reason == Spread {
					return l.zones[to.Zone]+1 < l.zones[from.Zone]
				}
				return worthMoving(bytes, from.bytes, to.bytes) && (to.Zone == from.Zone || l.zones[to.Zone] < l.zones[from.Zone])
			})
			if to != nil {
				p.Jobs = append(p.Jobs, Job{group, reason, len(g.Members) - g.Needed, []Move{s.move(g, i, to)}})
				return
			}
		}
	}
}

// worthMoving reports whether bytes should go from a node that has one load to one that has another.
func worthMoving(bytes, from, to int64) bool {
	return bytes > 0 && from-to > max(from/slackShare, bytes+bytes/gainShare)
}

// layout is where a group lies.
type layout struct {
	taken map[string]bool
	zones map[string]int
}

func (s *space) layoutOf(g *Group, counts func(Member) bool) layout {
	l := layout{make(map[string]bool, len(g.Members)), map[string]int{}}
	for _, m := range g.Members {
		if l.taken[m.Node] = true; counts(m) {
			l.zones[s.nodes[m.Node].Zone]++
		}
	}
	return l
}

// best is the suitable spare node in the zone that has the least of a group, and the emptiest there.
func (s *space) best(g *Group, l layout, suits func(*loaded) bool) (best *loaded) {
	shunned := func(n *loaded) int { return slices.Index(g.Shunned, n.Name) }
	for _, n := range s.targets {
		if suits(n) && !l.taken[n.Name] && (best == nil || cmp.Or(
			cmp.Compare(shunned(n), shunned(best)), cmp.Compare(l.zones[n.Zone], l.zones[best.Zone]), cmp.Compare(n.bytes, best.bytes)) < 0) {
			best = n
		}
	}
	return best
}

func (s *space) move(g *Group, member int, to *loaded) Move {
	m := g.Members[member]
	s.nodes[m.Node].bytes -= m.Bytes
	to.bytes += m.Bytes
	return Move{member, to.Name}
}

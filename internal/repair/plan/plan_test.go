package plan

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
)

// world is a storage space on which jobs take effect at once.
type world struct {
	nodes  []Node
	groups []Group
	moved  int64
}

func newWorld(rng *rand.Rand, nodes, zones, groups, width, parity int) *world {
	w := new(world)
	for range nodes {
		w.addNode(fmt.Sprint("z", rng.IntN(zones)))
	}
	for range groups {
		g, members, bytes := Group{Needed: width - parity}, width, 500+rng.Int64N(1000)
		if rng.IntN(4) == 0 {
			g.Needed, members, bytes = 1, parity+1, bytes/10
		}
		for _, n := range rng.Perm(nodes)[:members] {
			g.Members = append(g.Members, Member{Node: w.nodes[n].Name, Bytes: bytes + rng.Int64N(10)})
		}
		w.groups = append(w.groups, g)
	}
	return w
}

func (w *world) addNode(zone string) {
	w.nodes = append(w.nodes, Node{Name: fmt.Sprint("n", len(w.nodes)), Zone: zone, State: Up, Admitted: true})
}

func (w *world) node(name string) Node {
	return w.nodes[slices.IndexFunc(w.nodes, func(n Node) bool { return n.Name == name })]
}

func (w *world) count(g Group, test func(Member, Node) bool) (n int) {
	for _, m := range g.Members {
		if test(m, w.node(m.Node)) {
			n++
		}
	}
	return n
}

func sound(m Member, n Node) bool { return n.State == Up && m.Condition == Intact }

func (w *world) spares(g Group) []Node {
	return slices.DeleteFunc(slices.Clone(w.nodes), func(n Node) bool {
		return n.State != Up || !n.Admitted || slices.ContainsFunc(g.Members, func(m Member) bool { return m.Node == n.Name })
	})
}

// settle runs plans until one is empty, checking each move. Some moves fail, as real ones do.
func (w *world) settle(t *testing.T, rng *rand.Rand) Plan {
	t.Helper()
	for range 200 {
		p := Make(w.nodes, w.groups)
		if !reflect.DeepEqual(p, Make(w.nodes, w.groups)) {
			t.Fatal("the same state gave another plan")
		}
		if len(p.Jobs) == 0 {
			return p
		}
		planned := map[int]bool{}
		for i, job := range p.Jobs {
			g := w.groups[job.Group]
			if margin := w.count(g, sound) - g.Needed; margin != job.Margin || planned[job.Group] || g.Held {
				t.Fatalf("job %+v for group %+v, whose margin is %d", job, g, margin)
			}
			if before := p.Jobs[max(i-1, 0)]; job.Reason == Restore && (before.Reason != Restore || before.Margin > job.Margin) {
				t.Fatalf("%+v comes before %+v", before, job)
			}
			planned[job.Group] = true
			for _, j := range rng.Perm(len(job.Moves)) {
				if rng.IntN(10) > 0 {
					w.apply(t, g, job.Moves[j])
				}
			}
		}
	}
	t.Fatal("the plans do not end")
	return Plan{}
}

func (w *world) apply(t *testing.T, g Group, move Move) {
	t.Helper()
	m, to := &g.Members[move.Member], w.node(move.To)
	inPlace := move.To == m.Node && m.Condition != Intact && to.State == Up
	sources := w.count(g, func(m Member, n Node) bool { return n.State == Up && m.Condition != Missing })
	switch {
	case !inPlace && !slices.Contains(w.spares(g), to):
		t.Fatalf("%+v of %+v goes to %+v, which is no spare", move, g, to)
	case w.node(m.Node).State == Away:
		t.Fatalf("%+v of %+v does not wait for the grace period", move, g)
	case !sound(*m, w.node(m.Node)) && sources < g.Needed:
		t.Fatalf("%+v of %+v has nothing to read", move, g)
	}
	m.Node, m.Condition = move.To, Intact
	w.moved += m.Bytes
}

func (w *world) loads() (least, most, total int64) {
	bytes := map[string]int64{}
	for _, g := range w.groups {
		for _, m := range g.Members {
			bytes[m.Node] += m.Bytes
			total += m.Bytes
		}
	}
	least = total
	for _, n := range w.nodes {
		if n.State == Up && n.Admitted {
			least, most = min(least, bytes[n.Name]), max(most, bytes[n.Name])
		}
	}
	return least, most, total
}

func (w *world) harm(rng *rand.Rand) (away bool) {
	for i := range w.nodes {
		switch rng.IntN(24) {
		case 0, 1:
			w.nodes[i].State = Gone
		case 2:
			w.nodes[i].State, away = Away, true
		case 3, 4:
			w.nodes[i].Admitted = false
		}
	}
	for i, g := range w.groups {
		w.groups[i].Held = rng.IntN(20) == 0
		for j := range g.Members {
			if rng.IntN(15) == 0 {
				g.Members[j].Condition = Damaged + Condition(rng.IntN(2))
			}
		}
	}
	return away
}

func TestWhatCanBeMendedIs(t *testing.T) {
	for seed := range uint64(400) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(seed, 0))
			width := 1 + rng.IntN(10)
			w := newWorld(rng, width+rng.IntN(6), 1+rng.IntN(4), 25, width, rng.IntN(min(width, 4)))
			away := w.harm(rng)
			viable := map[int]bool{}
			for i, g := range w.groups {
				viable[i] = w.count(g, sound) >= g.Needed
			}
			blocked := w.settle(t, rng).Blocked
			for i, g := range w.groups {
				wanting := w.count(g, func(m Member, n Node) bool {
					return n.State == Gone || n.State == Up && (m.Condition != Intact || !n.Admitted)
				})
				reported := len(slices.DeleteFunc(slices.Clone(blocked), func(b Blocked) bool { return b.Group != i }))
				switch {
				case g.Held:
				case wanting != reported:
					t.Fatalf("%+v has %d members to move, and %d are reported", g, wanting, reported)
				case viable[i] && w.count(g, func(m Member, n Node) bool { return n.State == Up && m.Condition != Intact }) > 0:
					t.Fatalf("%+v is still damaged", g)
				case viable[i] && wanting > 0 && len(w.spares(g)) > 0:
					t.Fatalf("%+v leaves %v unused", g, w.spares(g))
				case wanting == 0 && !away:
					w.checkZones(t, g)
				}
			}
		})
	}
}

func (w *world) checkZones(t *testing.T, g Group) {
	t.Helper()
	zones := map[string]int{}
	for _, m := range g.Members {
		zones[w.node(m.Node).Zone]++
	}
	for _, spare := range w.spares(g) {
		if zones[spare.Zone]+1 < slices.Max(slices.Collect(maps.Values(zones))) {
			t.Fatalf("zones have %v, although %+v is spare", zones, spare)
		}
	}
}

func TestNodesEvenOutWithLittleCopying(t *testing.T) {
	for seed := range uint64(20) {
		rng := rand.New(rand.NewPCG(seed, 1))
		w := newWorld(rng, 10, 1, 150, 10, 2)
		for step, change := range []func(){
			func() {},
			func() { w.addNode("z0"); w.addNode("z0"); w.addNode("z0") },
			func() { w.nodes[3].State = Gone },
			func() { w.nodes[5].Admitted = false },
		} {
			w.moved = 0
			change()
			blocked := w.settle(t, rng).Blocked
			least, most, total := w.loads()
			// The least that must move is the share of the nodes that came or went.
			due := []int64{total / 100, total * 3 / 13, total / 13, total / 12}[step]
			if len(blocked) > 0 || most > least*11/10 || w.moved > due*13/10 {
				t.Fatalf("seed %d, step %d: nodes have %d to %d bytes; %d moved, for %d due; blocked: %v", seed, step, least, most, w.moved, due, blocked)
			}
		}
	}
}

func TestChoices(t *testing.T) {
	nodes := []Node{{"a", "", Up, true}, {"b", "", Up, true}, {"c", "", Up, true}, {"d", "", Up, true}}
	pair := func(node string, condition Condition, shunned ...string) []Group {
		return []Group{{Needed: 1, Members: []Member{{"a", 10, Intact}, {node, 10, condition}}, Shunned: shunned}}
	}
	fresh := slices.Concat(pair("b", Intact), pair("b", Intact))
	fresh[0].Fresh, fresh[1].Fresh = true, true
	for name, c := range map[string]struct {
		groups []Group
		want   string
	}{
		"damage is mended in place":     {pair("b", Damaged), "[{0 restore 0 [{1 b}]}]"},
		"unless that has failed":        {pair("b", Damaged, "b"), "[{0 restore 0 [{1 c}]}]"},
		"a dropped node is gone":        {pair("x", Intact, "b", "c"), "[{0 restore 0 [{1 d}]}]"},
		"the oldest failure is retried": {pair("x", Intact, "d", "c", "b"), "[{0 restore 0 [{1 d}]}]"},
		"a swap gains nothing":          {pair("b", Intact), "[]"},
		"fresh groups stay":             {fresh, "[]"},
	} {
		if got := fmt.Sprint(Make(nodes, c.groups).Jobs); got != c.want {
			t.Errorf("%s: got %s", name, got)
		}
	}
}

func BenchmarkMake(b *testing.B) {
	w := newWorld(rand.New(rand.NewPCG(1, 2)), 100, 3, 25_000, 10, 2)
	w.nodes[0].State = Gone
	for b.Loop() {
		Make(w.nodes, w.groups)
	}
}

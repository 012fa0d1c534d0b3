package repair

import (
	"cmp"
	"slices"
	"time"

	"github.com/zeebo/xxh3"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/repair/plan"
	"github.com/basalt/basalt/internal/storage/foundation"
)

// groupKey names the members that protect each other, wherever they move: by the name under
// which their first segment was written.
type groupKey = foundation.FileID

func keyOf(h holding) groupKey { return h.part.Group.Segments[h.Segment].Identity() }

// record is what is remembered of a group between rounds.
type record struct {
	firstSeen time.Time
	// The rest describes the failures since the last success.
	failures int
	retryAt  time.Time
	shunned  []string
	err      error
}

// survey is the state of one storage space, and the plan for it.
type survey struct {
	space catalog.Space
	// urgent is set while REBUILD CLUSTER waits for the space.
	urgent bool
	nodes  []plan.Node
	// sets has the members of each of the plan's groups.
	sets [][]holding
	plan plan.Plan
	// stalePages lists the tables with pages that have lost a copy, or have one on a drained node.
	// A log is not mended: its rows are converted, which they would soon have been anyway.
	stalePages []catalog.ID
}

// protectingSets splits a group: coded segments protect each other, and so do a segment's copies.
func protectingSets(part *catalog.Part) (sets [][]holding) {
	for _, h := range holdingsOf(part) {
		if len(sets) == 0 || h.Holder == 0 && !part.Group.Stored().Coded() {
			sets = append(sets, nil)
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], h)
	}
	return sets
}

// survey plans the work on each storage space that has a cluster. The built-in one has nothing to
// rebuild from, and spreading it would only put it at the mercy of more disks.
func (t *term) survey(snapshot *catalog.Snapshot) map[catalog.ID]*survey {
	damaged, now := t.findings.damaged(), time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	condition := func(id fileID) plan.Condition {
		if damaged[id] {
			return max(t.faulty[id], plan.Damaged)
		}
		return t.faulty[id]
	}
	surveys := map[catalog.ID]*survey{}
	for _, cluster := range snapshot.Clusters() {
		s := &survey{urgent: t.urgent[cluster.SpaceID] > 0}
		s.space, _ = snapshot.SpaceByID(cluster.SpaceID)
		s.nodes = t.nodesOf(s, now)
		surveys[cluster.SpaceID] = s
	}
	records := map[groupKey]*record{}
	for relation, part := range parts(snapshot) {
		// A load that raced its table's move may have committed to a space that is gone.
		switch s := cmp.Or(surveys[part.SpaceID()], surveys[relation.SpaceID]); {
		case s == nil || part.SpaceID() == 0:
		case part.Group != nil:
			s.sets = append(s.sets, protectingSets(part)...)
		case !slices.Contains(s.stalePages, relation.ID) && slices.ContainsFunc(holdingsOf(part), func(h holding) bool {
			return condition(h.id()) != plan.Intact || !s.usable(h.Node)
		}):
			s.stalePages = append(s.stalePages, relation.ID)
		}
	}
	for _, s := range surveys {
		// In no order, so that a new node gets its share of every table and of every bucket.
		slices.SortFunc(s.sets, func(a, b []holding) int { return cmp.Compare(shuffled(keyOf(a[0])), shuffled(keyOf(b[0]))) })
		groups := make([]plan.Group, len(s.sets))
		for i, set := range s.sets {
			key := keyOf(set[0])
			records[key] = cmp.Or(t.records[key], &record{firstSeen: now})
			groups[i] = t.describe(s, set, records[key], now, condition)
		}
		s.plan = plan.Make(s.nodes, groups)
	}
	t.records = records
	return surveys
}

func shuffled(key groupKey) uint64 { return xxh3.HashSeed(nil, key.Sequence^uint64(key.Epoch)<<40) }

func (s *survey) usable(node string) bool {
	return slices.ContainsFunc(s.nodes, func(n plan.Node) bool { return n.Name == node && n.State == plan.Up && n.Admitted })
}

func (t *term) nodesOf(s *survey, now time.Time) (nodes []plan.Node) {
	grace := t.Settings().GracePeriod
	for _, m := range t.Store.Roster().Members() {
		if !m.Roles.Has(member.Foundation) {
			continue
		}
		node := plan.Node{Name: m.Name, Zone: m.Zone, State: plan.Up, Admitted: s.space.Admits(m.Name)}
		since, down := t.silent[m.Name]
		if !m.Up {
			since, down = m.Since, true
		}
		switch {
		case down && (s.urgent || now.Sub(since) >= grace):
			node.State = plan.Gone
		case down:
			node.State = plan.Away
		}
		nodes = append(nodes, node)
	}
	return nodes
}

func (t *term) describe(s *survey, set []holding, r *record, now time.Time, condition func(fileID) plan.Condition) plan.Group {
	g := plan.Group{Needed: 1, Shunned: r.shunned, Held: now.Before(r.retryAt), Fresh: now.Sub(r.firstSeen) < freshTime}
	if s.urgent {
		g.Held, g.Fresh = r.failures >= urgentAttempts, false
	}
	if stored := set[0].part.Group.Stored(); stored.Coded() {
		g.Needed = len(set) - stored.Code.Parity
	}
	for _, h := range set {
		g.Members = append(g.Members, plan.Member{Node: h.Node, Bytes: h.Bytes, Condition: conditionOf(h, condition)})
	}
	return g
}

package repair

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair/plan"
	"github.com/basalt/basalt/internal/sqlerr"
)

// urgentAttempts is how often REBUILD CLUSTER tries a group, each time on another node if it can.
const urgentAttempts = 3

// Written measures the members that were written again, with their parity.
type Written struct{ Segments, Bytes int64 }

func (w Written) plus(bytes int64) Written { return Written{w.Segments + 1, w.Bytes + bytes} }

// Rebuild does all the work on a storage space now, with no grace period and no throttle, and
// waits. It fails unless every group ends whole, on nodes that the cluster admits.
func (r *Repairer) Rebuild(ctx context.Context, space catalog.ID) (Written, error) {
	return awaitLeader(ctx, r, rebuildMethod, space)
}

func (t *term) rebuild(ctx context.Context, space catalog.ID) (Written, error) {
	if _, err := t.Store.Confirm(ctx); err != nil {
		return Written{}, err
	}
	// With no grace period, a node that has only just come up would be taken for lost.
	t.ConfirmRoster(ctx)
	before := t.countUrgent(space, 1)
	defer t.countUrgent(space, -1)
	// What is known to be lost comes before the search for more.
	if _, err := t.settle(ctx, space); err != nil {
		return Written{}, err
	}
	t.scrub(ctx, func(part *catalog.Part) bool { return part.SpaceID() == space }, func() (int64, bool) { return 0, true })
	s, err := t.settle(ctx, space)
	if err != nil {
		return Written{}, err
	}
	var rewriteErr error
	for attempt := range urgentAttempts {
		// A commit that was under way may add stale pages once more.
		tables := t.toRewrite(s)
		if len(tables) == 0 || attempt > 0 && len(s.stalePages) == 0 {
			break
		}
		rewriteErr = t.Maintainer.Vacuum(ctx, tables...)
		if s, err = t.settle(ctx, space); err != nil {
			return Written{}, err
		}
	}
	after := t.countUrgent(space, 0)
	if err := t.shortfall(s); err != nil {
		return Written{}, err
	}
	if rewriteErr == nil && len(s.stalePages) > 0 {
		rewriteErr = sqlerr.New(sqlerr.ObjectInUse, "cluster %q still has pages that lack a copy, or have one on a drained node", s.space.Cluster.Name).
			WithHint("A transaction that has truncated their table keeps them from being converted.")
	}
	return Written{after.Segments - before.Segments, after.Bytes - before.Bytes}, rewriteErr
}

// countUrgent changes the count of statements that wait for a space, and returns what has been
// written for it in this term. A new statement gives every group a new start.
func (t *term) countUrgent(space catalog.ID, change int) Written {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.urgent[space] += change; change > 0 {
		t.hurry()
		for _, r := range t.records {
			r.failures = 0
		}
	}
	return t.written[space]
}

// settle runs rounds until a space has no job left, and returns its last survey.
func (t *term) settle(ctx context.Context, space catalog.ID) (*survey, error) {
	t.lookAgain()
	for {
		o, err := t.round(ctx, func(surveys map[catalog.ID]*survey) bool {
			return surveys[space] == nil || len(surveys[space].plan.Jobs) == 0
		})
		switch {
		case err != nil:
			return nil, err
		case o.surveys[space] == nil:
			return nil, sqlerr.New(sqlerr.UndefinedObject, "the cluster was dropped by a concurrent transaction")
		case !o.again:
			return o.surveys[space], nil
		}
	}
}

// toRewrite lists the tables that need more than moves: those with stale pages, and those with
// groups that were written while nodes were down, or for another space.
func (t *term) toRewrite(s *survey) []catalog.ID {
	tables := slices.Clone(s.stalePages)
	for relation, part := range parts(t.Store.Catalog()) {
		if relation.SpaceID == s.space.ID && (part.SpaceID() != s.space.ID || part.Group != nil && part.Group.Narrow) {
			tables = append(tables, relation.ID)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(tables)))
}

// shortfall explains why a space that has no job left is not whole, if it is not.
func (t *term) shortfall(s *survey) error {
	for _, obstacle := range []plan.Obstacle{plan.TooFewSources, plan.NoSpareNode} {
		var nodes, tables []string
		groups := map[int]bool{}
		for _, b := range s.plan.Blocked {
			if h := s.sets[b.Group][b.Member]; b.Obstacle == obstacle {
				groups[b.Group], nodes = true, append(nodes, h.Node)
				if relation := t.Store.Catalog().RelationByID(h.part.Table); relation != nil {
					tables = append(tables, relation.Name)
				}
			}
		}
		if len(groups) == 0 {
			continue
		}
		err := sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "cluster %q has no spare node for the segments of %s", s.space.Cluster.Name, listed(nodes)).
			WithHint("Each segment of a group needs a node of its own. Start the nodes that are down, or add others.")
		if obstacle == plan.TooFewSources {
			err = sqlerr.New(sqlerr.DataCorrupted, "cluster %q has lost more than its parity can restore, on %s", s.space.Cluster.Name, listed(nodes)).
				WithHint("Start the nodes that are down. If their files are gone, drop the tables and load them again.")
		}
		return err.WithDetail("Segment groups: %d. Tables: %s. All that could be done was done.", len(groups), listed(tables))
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	var failures []error
	for _, set := range s.sets {
		if r := t.records[keyOf(set[0])]; r != nil && r.failures >= urgentAttempts {
			failures = append(failures, r.err)
		}
	}
	if len(failures) == 0 {
		return nil
	}
	// The cause is quoted, since a node that it could not reach is not the admin that was asked.
	return sqlerr.New(sqlerr.From(failures[0]).Code, "could not rebuild all of cluster %q: %v", s.space.Cluster.Name, failures[0]).
		WithDetail("Segment groups that failed: %d. The others were rebuilt.", len(failures))
}

func listed(names []string) string {
	const most = 20
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(names[:most], ", "), len(names)-most)
	}
	return strings.Join(names, ", ")
}

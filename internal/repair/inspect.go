package repair

import (
	"cmp"
	"context"
	"time"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/repair/plan"
)

// State is what is known of what a node holds of a part.
type State string

// A file is Damaged once a read or a scrub has found it so, and Missing while its node is down.
const (
	Intact     State = "intact"
	Damaged    State = "damaged"
	Missing    State = "missing"
	Rebuilding State = "rebuilding"
)

var states = [...]State{plan.Intact: Intact, plan.Damaged: Damaged, plan.Missing: Missing}

// statusTimeout bounds the wait for the admin, without which an inspection knows less.
const statusTimeout = 5 * time.Second

// status is what only the elected admin knows.
type status struct {
	Findings   []finding
	Rebuilding []fileID
	Failures   map[groupKey]string
}

func (t *term) status(context.Context, struct{}) (status, error) {
	s := status{Findings: t.findings.list(), Failures: map[groupKey]string{}}
	t.mu.Lock()
	defer t.mu.Unlock()
	for id, restoring := range t.moving {
		if restoring {
			s.Rebuilding = append(s.Rebuilding, id)
		}
	}
	for key, r := range t.records {
		if r.err != nil {
			s.Failures[key] = r.err.Error()
		}
	}
	return s, nil
}

// PartHealth describes a segment group, or a run of pages.
type PartHealth struct {
	Table   *catalog.Relation
	Part    *catalog.Part
	Members []MemberHealth
	// Failure is why the last attempt to repair the part failed, if it did.
	Failure string
}

// MemberHealth describes a member of a group, or a copy of a run.
type MemberHealth struct {
	catalog.Member
	State State
	// Path is the file's on its node, or only its name if the node does not answer.
	Path string
}

// Tolerance is how many more nodes a group can lose. It is negative if rows may be out of reach.
func (p *PartHealth) Tolerance() int {
	lost := map[catalog.Member]bool{}
	for _, m := range p.Members {
		lost[m.Member] = m.State != Intact
	}
	return p.Part.Group.Stored().Tolerance(func(m catalog.Member) bool { return lost[m] })
}

// Inspect describes the wanted parts of a snapshot, which must be pinned. It asks the nodes about
// their files, but reads none.
func (r *Repairer) Inspect(ctx context.Context, snapshot *catalog.Snapshot, wanted func(*catalog.Part) bool) (list []PartHealth) {
	// This node's findings are read first, since it forgets those that it has handed over.
	damaged := r.findings.damaged()
	bounded, cancel := context.WithTimeout(ctx, statusTimeout)
	defer cancel()
	known, _ := askLeader(bounded, r, statusMethod, struct{}{})
	for _, found := range known.Findings {
		damaged[found.fileID] = damaged[found.fileID] || !found.Absent
	}
	rebuilding := fileSet{}
	for _, id := range known.Rebuilding {
		rebuilding[id] = true
	}
	seen, _ := r.probe(ctx, snapshot, wanted)
	condition := func(id fileID) plan.Condition {
		switch s, answered := seen[id]; {
		case !answered:
			return plan.Missing
		case damaged[id]:
			return max(s.Condition, plan.Damaged)
		default:
			return s.Condition
		}
	}
	for relation, part := range parts(snapshot) {
		if !wanted(part) {
			continue
		}
		health := PartHealth{Table: relation, Part: part}
		for _, h := range holdingsOf(part) {
			m := MemberHealth{h.Member, states[conditionOf(h, condition)], cmp.Or(seen[h.id()].Path, h.File.String())}
			if m.State != Intact && rebuilding[h.id()] {
				m.State = Rebuilding
			}
			if health.Members = append(health.Members, m); part.Group != nil {
				health.Failure = cmp.Or(health.Failure, known.Failures[keyOf(h)])
			}
		}
		list = append(list, health)
	}
	return list
}

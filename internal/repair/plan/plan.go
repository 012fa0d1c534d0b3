// Package plan decides which files of a storage space to write again, and where. It does no I/O
// and reads no clock: the same nodes and groups always give the same jobs.
package plan

import (
	"cmp"
	"slices"
)

// Node is a Foundation node. A member whose node is not listed is on one that is Gone.
type Node struct {
	Name, Zone string
	State      NodeState
	// Admitted is set if the space's cluster may put files on it. Others are drained.
	Admitted bool
}

// NodeState says whether a node can be used, or is worth waiting for.
type NodeState uint8

// A node is Away during the grace period, and Gone after it.
const (
	Gone NodeState = iota
	Away
	Up
)

// Condition is what is known of a file.
type Condition uint8

// A Damaged file may still lend its sound blocks.
const (
	Intact Condition = iota
	Damaged
	Missing
)

// Member is a file of a group: a coded segment, or a copy.
type Member struct {
	Node      string
	Bytes     int64
	Condition Condition
}

// Group is files on distinct nodes, any Needed of which yield the rest.
type Group struct {
	Members []Member
	Needed  int
	// Held groups get no job. Fresh ones are not moved for the sake of zones or balance.
	Held, Fresh bool
	// Shunned nodes have failed to take a file of the group, and are chosen last.
	Shunned []string
}

// Reason is why a file is written again. The more pressing come first.
type Reason uint8

// The reasons.
const (
	Restore Reason = iota
	Drain
	Spread // over zones
	Balance
)

func (r Reason) String() string { return [...]string{"restore", "drain", "spread", "balance"}[r] }

// Move writes one member of a group anew, perhaps on the node that has it.
type Move struct {
	Member int
	To     string
}

// Job is moves that may be committed in any order, or only in part.
type Job struct {
	Group  int
	Reason Reason
	// Margin is how many more losses the group can take.
	Margin int
	Moves  []Move
}

// CompareUrgency orders jobs: the most endangered groups first, and tidying last.
func CompareUrgency(a, b Job) int {
	return cmp.Or(cmp.Compare(a.Reason, b.Reason), cmp.Compare(a.Margin, b.Margin))
}

// Obstacle is why a group that needs a job gets none.
type Obstacle uint8

// The obstacles.
const (
	// TooFewSources means that more members are out of reach than the group can take.
	TooFewSources Obstacle = iota
	// NoSpareNode means that every admitted node that is up has a member already.
	NoSpareNode
)

// Blocked is a group with a member that must be written again, and cannot be.
type Blocked struct {
	Group, Member int
	Obstacle      Obstacle
}

// Plan is at most one job for each group, most urgent first. Planning again after the jobs may
// give more, but not for ever.
type Plan struct {
	Jobs    []Job
	Blocked []Blocked
}

// Make plans the work on one storage space. Groups are tried for balance in the order given.
func Make(nodes []Node, groups []Group) (p Plan) {
	s := newSpace(nodes, groups)
	var whole []int
	var wanting []Job
	for i := range groups {
		switch job, state := s.assess(i); {
		case groups[i].Held:
		case state == wantsJob:
			wanting = append(wanting, job)
		case state == isWhole && !groups[i].Fresh:
			whole = append(whole, i)
		}
	}
	slices.SortStableFunc(wanting, CompareUrgency)
	for _, job := range wanting {
		s.mend(job, &p)
	}
	// A node that is away will bring its zone and its bytes back, so tidying waits for it.
	if !slices.ContainsFunc(nodes, func(n Node) bool { return n.Admitted && n.State == Away }) {
		for _, i := range whole {
			s.tidy(i, &p)
		}
	}
	slices.SortStableFunc(p.Jobs, CompareUrgency)
	return p
}

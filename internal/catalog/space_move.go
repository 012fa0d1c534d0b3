package catalog

import (
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
)

// ErrMemberChanged refuses the move of a member that its group no longer has.
var ErrMemberChanged = sqlerr.New(sqlerr.SerializationFailure, "a segment group changed while one of its members was being moved")

// SpaceID is the storage space that the part was written for.
func (p *Part) SpaceID() ID {
	if p.Run != nil {
		return p.Run.Space
	}
	return p.Group.Space
}

// Holding returns the unit, of the part at a position of a table, whose group has the given member.
func (s *Snapshot) Holding(table ID, position Position, m Member) *Part {
	if part := s.Contents(table).At(position); part != nil {
		for unit := range part.Units() {
			if unit.Group != nil && slices.Contains(unit.Group.Members(), m) {
				return unit
			}
		}
	}
	return nil
}

// MoveMember puts a durable copy of a group's member in its stead. The old files become garbage.
func (e *Edit) MoveMember(table ID, position Position, old, moved Member) error {
	unit := e.Holding(table, position, old)
	if unit == nil || slices.ContainsFunc(unit.Group.Stored().Peers(old), func(peer Member) bool { return peer != old && peer.Node == moved.Node }) {
		return ErrMemberChanged
	}
	next := *e.Contents(table).At(position)
	if unit.IsDelta {
		deltas := slices.Clone(next.Deltas())
		deltas[slices.IndexFunc(deltas, func(d Delta) bool { return d.File == unit.Group })].File = unit.Group.With(moved)
		next = *next.WithDeltas(deltas)
	} else {
		next.Group = unit.Group.With(moved)
	}
	e.setPart(table, position, &next)
	return nil
}

// Usage measures a storage space: the bytes of its rows, and what each node stores of it, with
// parity and copies.
func (s *Snapshot) Usage(space ID) (bytes int64, byNode map[string]int64) {
	byNode = map[string]int64{}
	for _, contents := range s.Stored() {
		for part := range contents.Units() {
			if part.SpaceID() != space {
				continue
			}
			bytes += part.Size().Bytes
			for _, m := range part.Members() {
				byNode[m.Node] += m.Bytes
			}
		}
	}
	return bytes, byNode
}

// Members lists what each node has of a part: a member of its group, or a copy of its run.
func (p *Part) Members() (members []Member) {
	if p.Group != nil {
		return p.Group.Members()
	}
	for i, node := range p.Run.Nodes {
		members = append(members, Member{Holder: i, Node: node, File: p.Run.Log, Bytes: p.Run.Live().Bytes})
	}
	return members
}

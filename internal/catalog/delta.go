package catalog

import (
	"iter"
	"slices"
)

// DeltaKind says what a delta adds to its part.
type DeltaKind string

// RowChanges deletes rows, and gives columns of others new values.
const RowChanges DeltaKind = "rows"

// Delta amends a part without rewriting it. Exactly one of File and Inline has its bytes.
type Delta struct {
	Kind DeltaKind
	// File is stored, protected and repaired as a group is.
	File   *Group `json:",omitempty"`
	Inline []byte `json:",omitempty"`

	// Serial counts the commits that have changed the part's rows, up to the last in this delta.
	Serial int64 `json:",omitempty"`
	// Deleted and Updated count rows. No row is deleted by two deltas, but it may be updated by several.
	Deleted int64 `json:",omitempty"`
	Updated int64 `json:",omitempty"`

	// Index is set if the kind is IndexRows.
	Index *IndexPiece `json:",omitempty"`
}

// Bytes is the size of one copy of the delta.
func (d *Delta) Bytes() int64 {
	if d.File == nil {
		return int64(len(d.Inline))
	}
	return (&Part{Group: d.File}).Size().Bytes
}

// ChangesRows reports whether the delta is of the kind RowChanges.
func (d Delta) ChangesRows() bool { return d.Kind == RowChanges }

// Deltas lists the part's deltas, oldest first.
func (p *Part) Deltas() []Delta {
	if p.Run != nil {
		return p.Run.Deltas
	}
	return p.Group.Deltas
}

// WithDeltas returns the part with other deltas.
func (p Part) WithDeltas(deltas []Delta) *Part {
	if p.Run != nil {
		p.Run = new(*p.Run)
		p.Run.Deltas = deltas
	} else {
		p.Group = new(*p.Group)
		p.Group.Deltas = deltas
	}
	return &p
}

// Serial counts the commits that have deleted or updated rows of the part.
func (p *Part) Serial() (serial int64) {
	for _, d := range p.Deltas() {
		serial = max(serial, d.Serial)
	}
	return serial
}

// Changed sums the counts of the part's deltas.
func (p *Part) Changed() (deleted, updated int64) {
	for _, d := range p.Deltas() {
		deleted, updated = deleted+d.Deleted, updated+d.Updated
	}
	return deleted, updated
}

// SameStorage reports whether another part, which may be nil, keeps the same rows in the same
// places. It may have other deltas, more pages, or files that repair has moved.
func (p *Part) SameStorage(other *Part) bool {
	switch {
	case other == nil || p.Position != other.Position || (p.Run == nil) != (other.Run == nil):
		return false
	case p.Run != nil:
		return p.Run.Log == other.Run.Log && p.Run.Truncated == other.Run.Truncated
	}
	// A segment's first name is never given to another.
	return p.Group.Segments[0].Identity() == other.Group.Segments[0].Identity()
}

// Units yields what is placed and repaired on its own: the part, and then each file of its deltas
// in the guise of a part with no rows.
func (p *Part) Units() iter.Seq[*Part] {
	return func(yield func(*Part) bool) {
		if !yield(p) {
			return
		}
		for _, d := range p.Deltas() {
			if d.File != nil && !yield(&Part{Table: p.Table, Position: p.Position, Group: d.File, IsDelta: true}) {
				return
			}
		}
	}
}

// Units yields the units of every part.
func (c *Contents) Units() iter.Seq[*Part] {
	return func(yield func(*Part) bool) {
		for part := range c.Parts() {
			for unit := range part.Units() {
				if !yield(unit) {
					return
				}
			}
		}
	}
}

// ChangeDeltas gives change a copy of the deltas that a part has now, and keeps what it returns.
// If the part has been rewritten or removed, the error is ErrInputsChanged.
func (e *Edit) ChangeDeltas(seen *Part, change func([]Delta) []Delta) error {
	now := e.Contents(seen.Table).At(seen.Position)
	if !seen.SameStorage(now) {
		return ErrInputsChanged
	}
	next := now.WithDeltas(change(slices.Clone(now.Deltas())))
	if next.Serial() != now.Serial() {
		next.ChangedAt = e.version + 1
	}
	e.setPart(now.Table, now.Position, next)
	return nil
}

package table

import (
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/vector"
)

// Savepoint is a state that a transaction can return to.
type Savepoint struct {
	changes int
	edits   edits
	tables  map[catalog.ID]savedRows
	// pages has the length of each, since later rows are appended to them.
	pages map[*vector.Batch]int
}

type savedRows struct {
	ownRows
	// states is parallel to the parts, which edits know by their addresses.
	states []ownPart
}

// Savepoint notes the transaction's state. No writer may be open.
func (t *Txn) Savepoint() *Savepoint {
	s := &Savepoint{changes: len(t.changes), edits: t.edits, tables: map[catalog.ID]savedRows{}, pages: map[*vector.Batch]int{}}
	for id, own := range t.tables {
		saved := savedRows{ownRows: *own}
		saved.view, saved.base, saved.parts = nil, nil, slices.Clone(own.parts)
		for _, part := range own.parts {
			kept := *part
			if kept.encoded = nil; kept.rows != nil {
				s.pages[kept.rows] = kept.rows.Len
			}
			saved.states = append(saved.states, kept)
		}
		s.tables[id] = saved
	}
	t.savepoints = append(t.savepoints, s)
	return s
}

// RollbackTo undoes all that followed a savepoint, which stays, and ends the later ones. The files
// of what is undone, and its locks, go when the transaction ends.
func (t *Txn) RollbackTo(s *Savepoint) {
	for len(t.writers) > 0 {
		t.writers[0].Abort()
	}
	for len(t.changers) > 0 {
		t.changers[0].Abort()
	}
	t.savepoints, t.edits = t.savepoints[:slices.Index(t.savepoints, s)+1], s.edits
	if len(t.changes) > s.changes {
		t.changes, t.preview, t.previewBase = t.changes[:s.changes], nil, nil
	}
	for id, own := range t.tables {
		for _, part := range own.parts {
			if part.rows != nil {
				t.retired = append(t.retired, part.rows)
			}
		}
		saved, ok := s.tables[id]
		if !ok {
			delete(t.tables, id)
			continue
		}
		*own = saved.ownRows
		own.parts = slices.Clone(saved.parts)
		for i, part := range own.parts {
			if *part = saved.states[i]; part.rows != nil {
				part.rows = t.firstRows(own.layout, part.rows, s.pages[part.rows])
			}
		}
	}
	t.freeRetired()
}

// firstRows returns a page as it was when it had fewer rows.
func (t *Txn) firstRows(l layout, page *vector.Batch, rows int) *vector.Batch {
	if page.Len == rows {
		t.retired = without(t.retired, page)
		return page
	}
	piece, first := vector.NewBatch(t.arena, l.relation.Types()), vector.NewBatch(t.arena, l.relation.Types())
	defer piece.Release()
	piece.Slice(page, 0, rows)
	first.Append(piece)
	return first
}

// Release ends a savepoint and the later ones, and keeps what followed them.
func (t *Txn) Release(s *Savepoint) {
	t.savepoints = t.savepoints[:slices.Index(t.savepoints, s)]
	t.freeRetired()
}

// retire frees a page as soon as no savepoint has it.
func (t *Txn) retire(page *vector.Batch) {
	if !t.releaseUnlessSaved(page) {
		t.retired = append(t.retired, page)
	}
}

func (t *Txn) freeRetired() { t.retired = slices.DeleteFunc(t.retired, t.releaseUnlessSaved) }

func (t *Txn) releaseUnlessSaved(page *vector.Batch) bool {
	for _, s := range slices.Backward(t.savepoints) {
		if _, saved := s.pages[page]; saved {
			return false
		}
	}
	page.Release()
	return true
}

package table

import (
	"context"
	"maps"
	"slices"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/delta"
	"github.com/basalt/basalt/internal/vector"
)

// edits is a transaction's deletes and updates. Neither the map nor its values ever change, so
// whoever keeps one can go back to it.
type edits map[editKey]edit

// editKey names a committed part, or one of the transaction's own.
type editKey struct {
	table    catalog.ID
	position catalog.Position
	own      *ownPart
}

func (o origin) key() editKey {
	if o.part == nil {
		return editKey{own: o.own}
	}
	return editKey{table: o.part.Table, position: o.part.Position}
}

type edit struct {
	origin
	// layers shrink from the oldest to the newest, so that there are few.
	layers []*delta.Changes
}

type partChanges struct {
	origin
	*delta.Changes
}

// without returns the edits, less those of some tables' committed parts.
func (e edits) without(gone func(table catalog.ID) bool) edits {
	rest := maps.Clone(e)
	maps.DeleteFunc(rest, func(key editKey, _ edit) bool { return gone(key.table) })
	return rest
}

// tables lists those whose committed parts are edited.
func (e edits) tables() (ids []catalog.ID) {
	for key := range e {
		if key.own == nil && !slices.Contains(ids, key.table) {
			ids = append(ids, key.table)
		}
	}
	return ids
}

// addEdits takes a statement's changes. The transaction has the table's lock.
func (t *Txn) addEdits(ctx context.Context, relation *catalog.Relation, added []partChanges) error {
	if len(added) == 0 {
		return nil
	}
	newest, err := t.newest()
	if err != nil {
		return err
	}
	if now, err := newest.Current(relation); err != nil {
		return err
	} else if now.Revision != relation.Revision || now.Truncations != relation.Truncations {
		return catalog.ConcurrentUpdate(relation, "altered or truncated")
	}
	next := edits{}
	maps.Copy(next, t.edits)
	for _, a := range added {
		if a.part != nil {
			if err := t.checkUnchanged(ctx, relation, a, newest.Contents(relation.ID)); err != nil {
				return err
			}
		} else if !slices.Contains(t.own(relation).parts, a.own) {
			return sqlerr.New(sqlerr.Internal, "the new rows of table %q have moved since the statement read them", relation.Name)
		}
		layers, last := next[a.key()].layers, a.Changes
		for len(layers) > 0 && layers[len(layers)-1].Count() <= mergeRatio*last.Count() {
			layers, last = layers[:len(layers)-1], delta.Merge(layers[len(layers)-1], last)
		}
		next[a.key()] = edit{a.origin, append(slices.Clip(layers), last)}
	}
	t.edits = next
	return nil
}

// newest returns the catalog as it is now, with the transaction's definitions. The parts of a table
// that it has locked can only grow from there.
func (t *Txn) newest() (*catalog.Snapshot, error) {
	return t.store.catalog.Preview(t.store.catalog.Snapshot(), t.changes...)
}

func errConcurrentChange(how string) error {
	return sqlerr.New(sqlerr.SerializationFailure, "could not serialize access due to concurrent %s", how)
}

// checkUnchanged fails if a commit since the snapshot has changed any of the same rows.
func (t *Txn) checkUnchanged(ctx context.Context, relation *catalog.Relation, ours partChanges, newest *catalog.Contents) error {
	now := newest.At(ours.part.Position)
	if !ours.part.SameStorage(now) {
		_, err := t.successors(relation, ours.part, newest)
		return err
	}
	seen := ours.part.Serial()
	if now.Serial() == seen {
		return nil
	}
	layers, err := t.store.layersOf(ctx, now)
	if err != nil {
		return err
	}
	rows := slices.Concat(ours.Deleted, ours.Updated())
	for layer, d := range rowDeltas(now) {
		if d.Serial <= seen {
			continue
		}
		theirs := layers[layer]
		serials := withSerials(theirs, d.Serial).Columns[serialColumn]
		for _, row := range rows {
			if _, deleted := slices.BinarySearch(theirs.Deleted, row); deleted {
				return errConcurrentChange("delete")
			}
			if serials == nil {
				continue
			}
			if i, updated := slices.BinarySearch(serials.Rows, row); updated && serials.Values.Words[i] > seen {
				return errConcurrentChange("update")
			}
		}
	}
	return nil
}

// edited returns a view with the transaction's deletes and updates.
func (t *Txn) edited(ctx context.Context, view *View, contents *catalog.Contents) (*View, error) {
	if len(t.edits) == 0 {
		return view, nil
	}
	all, err := t.carried(ctx, t.edits, view.relation, contents)
	if err != nil {
		return nil, err
	}
	l, sources, touched := layoutOf(view.relation), slices.Clone(view.sources), false
	for i := range sources {
		if e, ok := all[sources[i].key()]; ok {
			t.applyEdits(l, &sources[i], e.layers)
			touched = true
		}
	}
	if !touched {
		return view, nil
	}
	return newView(t.store, view.relation, sources, view), nil
}

func (t *Txn) applyEdits(l layout, s *source, own []*delta.Changes) {
	known := new(amendments)
	if s.part != nil {
		known = t.store.amendmentsOf(s.part)
	} else if s.own.group != nil {
		known = t.store.amendmentsOf(&catalog.Part{Group: s.own.group})
	}
	s.amend(t.store, l, known, slices.Concat(s.layers, own))
	// Other nodes know nothing of these changes, so only this one can scan their slabs.
	s.places = slices.Clone(s.places)
	for i := range s.places {
		from, to := s.positionOf(i), s.positionOf(i+1)
		if slices.ContainsFunc(own, func(c *delta.Changes) bool { return c.Touches(from, to) }) {
			s.places[i] = Place{}
		}
	}
}

// eachEditedRow gives the rows of one of the transaction's pages to add, as its edits leave them.
func (t *Txn) eachEditedRow(ctx context.Context, l layout, page *ownPart, add func(*vector.Batch) error) error {
	layers := t.edits[editKey{own: page}].layers
	if len(layers) == 0 {
		return add(page.rows)
	}
	sources := t.store.encodeInMemory(l, page.rows)
	locate(sources, origin{own: page}, 0)
	for i := range sources {
		t.applyEdits(l, &sources[i], layers)
	}
	return t.store.eachRow(ctx, l, slabsOf(sources), add)
}

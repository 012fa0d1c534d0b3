package table

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
)

// View is one table as one statement sees it. It is immutable and safe for concurrent use, and
// statements share the pointer while the table stays the same.
type View struct {
	store    *Store
	relation *catalog.Relation
	// contents is what the view shows, or nil if it has a transaction's own rows.
	contents *catalog.Contents
	sources  []source
	slabs    []segment.Slab
	places   func() []Place
	// rows counts the deleted ones too.
	rows, deleted int64
	amended       bool
	stats         []lazyStats
	estimates     *estimates
}

type lazyStats struct {
	once sync.Once
	ColumnStats
}

// ColumnStats describes a column over all of a view's slabs. Sorted promises that the whole
// column ascends in the order of Slabs.
type ColumnStats struct {
	encoding.Stats
	// Distinct estimates the number of different values.
	Distinct float64
}

// view returns the view of a table's committed parts.
func (s *Store) view(ctx context.Context, relation *catalog.Relation, contents *catalog.Contents) (*View, error) {
	earlier, _ := s.opened.views.get(relation.ID)
	if earlier != nil && earlier.contents == contents && earlier.relation == relation {
		return earlier, nil
	}
	parts := slices.Collect(contents.Parts())
	if !relation.Options.Ordered() {
		slices.SortStableFunc(parts, func(a, b *catalog.Part) int { return cmp.Compare(scanRank(a), scanRank(b)) })
	}
	var sources []source
	l := layoutOf(relation)
	if err := s.openGroups(ctx, l, parts); err != nil {
		return nil, err
	}
	if err := s.fetchDeltas(ctx, parts); err != nil {
		return nil, err
	}
	for _, part := range parts {
		var err error
		if sources, err = s.appendPart(ctx, sources, l, part); err != nil {
			return nil, err
		}
	}
	view := newView(s, relation, sources, earlier)
	view.contents = contents
	s.opened.views.set(relation.ID, view)
	return view, nil
}

// scanRank puts buckets in time order, and pages, which span buckets, last.
func scanRank(part *catalog.Part) catalog.Bucket {
	if part.Run != nil {
		return catalog.BucketNull
	}
	return part.Group.Bucket
}

// newView takes over the estimates of an earlier view, which may be nil, if they still serve.
func newView(store *Store, relation *catalog.Relation, sources []source, earlier *View) *View {
	v := &View{store: store, relation: relation, sources: sources, slabs: slabsOf(sources), stats: make([]lazyStats, len(relation.Columns))}
	v.places = sync.OnceValue(func() []Place { return placesOf(sources) })
	for _, slab := range v.slabs {
		v.rows += int64(slab.Rows())
	}
	for i := range sources {
		v.deleted, v.amended = v.deleted+sources[i].deleted, v.amended || len(sources[i].layers) > 0
	}
	if earlier != nil && earlier.estimates.serve(v) && layoutOf(earlier.relation).shape == layoutOf(relation).shape {
		v.estimates = earlier.estimates
	} else {
		v.estimates = newEstimates(v)
	}
	return v
}

// Relation is the table's definition. Ordinals are positions in its Columns.
func (v *View) Relation() *catalog.Relation { return v.relation }

// Rows is the exact number of rows that are not deleted.
func (v *View) Rows() int64 { return v.rows - v.deleted }

// Exact reports whether no row is deleted or updated. If one is, Stats also counts deleted rows,
// and its bounds may be wider than the values.
func (v *View) Exact() bool { return !v.amended }

// Slabs lists the rows: in load order, or by bucket and then pages if the table has a time key
// or clustering key. The caller must not change the result.
func (v *View) Slabs() []segment.Slab { return v.slabs }

// Places says where each of Slabs is stored. The caller must not change the result.
func (v *View) Places() []Place { return v.places() }

// Stats describes a column.
func (v *View) Stats(ordinal int) ColumnStats {
	lazy := &v.stats[ordinal]
	lazy.once.Do(func() {
		lazy.Stats = combine(v.relation.Columns[ordinal].Type, v.slabs, ordinal)
		values := float64(lazy.Rows - lazy.Nulls)
		lazy.Distinct = min(max(v.estimates.distinct(ordinal), 1), values)
	})
	return lazy.ColumnStats
}

func combine(t types.Type, slabs []segment.Slab, ordinal int) encoding.Stats {
	all := encoding.Stats{Min: types.Null, Max: types.Null, Sorted: true}
	for _, slab := range slabs {
		next := slab.Stats(ordinal)
		switch {
		case next.Nulls == next.Rows:
		case all.Nulls == all.Rows:
			all.Min, all.Max = next.Min, next.Max
		default:
			all.Sorted = all.Sorted && !all.Max.Null && !next.Min.Null && key.Compare(t, all.Max, next.Min) <= 0
			all.Min, all.Max = outer(t, all.Min, next.Min, -1), outer(t, all.Max, next.Max, 1)
		}
		all.Rows, all.Nulls, all.Sorted = all.Rows+next.Rows, all.Nulls+next.Nulls, all.Sorted && next.Sorted
	}
	return all
}

// outer picks the lower (-1) or higher (1) of two bounds. An unknown bound wins.
func outer(t types.Type, a, b types.Value, side int) types.Value {
	if a.Null || !b.Null && key.Compare(t, a, b)*side >= 0 {
		return a
	}
	return b
}

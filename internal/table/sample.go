package table

import (
	"context"
	"math/rand/v2"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/member"
	"github.com/basalt/basalt/internal/rpc"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
	"github.com/basalt/basalt/internal/wire"
)

const (
	sampleRows = vector.BatchRows
	// sampleSlabs bounds the chunks that a sample reads, however large the table.
	sampleSlabs = 64
	// sampleStringBytes bounds a sample, which is kept outside the memory budget.
	sampleStringBytes = 4 << 10
)

// sampleMethod has a Foundation node pick rows from its own segments, so that planning moves those
// rows and not their chunks. The reply is a wire frame of them all.
var sampleMethod = rpc.Method[sampleRequest, []byte]{Plane: rpc.Data, Name: "table.sample"}

type sampleRequest struct {
	Table  catalog.ID
	Column segment.Column
	Picks  []*pick
}

// pick is some rows of a slab.
type pick struct {
	// Segment has no Node if the slab is in memory.
	Segment catalog.Segment
	Slab    int
	Rows    []int

	slab   segment.Slab
	values *vector.Vector
}

// Sample returns a flat vector of up to 2,048 spread-out rows, the same rows for every column.
// The caller must not change it. It is for estimates only: it may miss the newest rows, and
// has only the start of a very long string.
func (v *View) Sample(ctx context.Context, ordinal int) (_ *vector.Vector, err error) {
	defer sqlerr.Recover(&err)
	column := &v.estimates.columns[ordinal]
	column.mu.Lock()
	defer column.mu.Unlock()
	if column.sample == nil {
		column.sample, err = v.store.sample(ctx, v.relation, ordinal, v.estimates.picks())
	}
	return column.sample, err
}

// picks fall evenly over the rows. In a large table each takes several rows of its slab.
func (e *estimates) picks() (list []*pick) {
	slabs, places := slabsOf(e.sources), placesOf(e.sources)
	picks, rowsPerPick := min(e.rows, sampleRows), 1
	if len(slabs) > sampleSlabs && e.rows > sampleRows {
		picks, rowsPerPick = sampleSlabs, sampleRows/sampleSlabs
	}
	random, before := rand.New(rand.NewPCG(1, 1)), int64(0)
	for number, slab := range slabs {
		rows, after := slab.Rows(), before+int64(slab.Rows())
		count := min(rows, int(after*picks/e.rows-before*picks/e.rows)*rowsPerPick)
		if before = after; count == 0 {
			continue
		}
		p := &pick{Slab: places[number].Slab, slab: slab}
		if ref := places[number].Segment; ref != nil {
			p.Segment = ref.Group.Segments[ref.Index]
		}
		for i := range count {
			// A random row of each stretch, so that periodic data cannot fall in step.
			from, to := i*rows/count, (i+1)*rows/count
			p.Rows = append(p.Rows, from+random.IntN(to-from))
		}
		list = append(list, p)
	}
	return list
}

func (s *Store) sample(ctx context.Context, relation *catalog.Relation, ordinal int, picks []*pick) (*vector.Vector, error) {
	column, byNode := layoutOf(relation).columns[ordinal], map[string][]*pick{}
	for _, p := range picks {
		byNode[p.Segment.Node] = append(byNode[p.Segment.Node], p)
	}
	var nodes errgroup.Group
	for node, picks := range byNode {
		nodes.Go(func() (err error) {
			defer sqlerr.Recover(&err)
			if node != s.endpoint.Name() && slices.Contains(member.Up(s.roster, member.Foundation), node) &&
				s.pickOn(ctx, node, sampleRequest{relation.ID, column, picks}) == nil {
				return nil
			}
			return s.pickHere(ctx, column.Type, ordinal, picks)
		})
	}
	if err := nodes.Wait(); err != nil {
		return nil, err
	}
	return joinPicks(column.Type, picks), nil
}

func joinPicks(t types.Type, picks []*pick) *vector.Vector {
	all := vector.New(t, 0)
	for _, p := range picks {
		all.Append(p.values)
	}
	return all
}

func (s *Store) pickHere(ctx context.Context, t types.Type, ordinal int, picks []*pick) error {
	arena := s.pool.NewArena()
	defer arena.Close()
	var (
		piece, flat = &vector.Vector{Arena: arena}, &vector.Vector{Arena: arena}
		decoder     = encoding.NewReader(arena)
		keep        vector.Mask
	)
	take := func(p *pick) error {
		keep = keep.None(p.slab.Rows())
		for _, row := range p.Rows {
			keep.Set(row)
		}
		chunk, release, err := p.slab.Chunk(ctx, ordinal)
		if err != nil {
			return err
		}
		defer release()
		if err := decoder.Reset(t, chunk); err != nil {
			return err
		}
		decoder.Decode(piece, 0, p.slab.Rows(), keep, len(p.Rows))
		p.values = vector.New(t, 0)
		p.values.Append(clipped(piece.Flat(flat)))
		return nil
	}
	for _, p := range picks {
		if err := take(p); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) pickOn(ctx context.Context, node string, request sampleRequest) error {
	frame, err := sampleMethod.Call(ctx, s.endpoint, node, request)
	if err != nil {
		return err
	}
	batch := vector.NewBatch(nil, []types.Type{request.Column.Type})
	if err := new(wire.Decoder).Decode(batch, frame); err != nil {
		return err
	}
	from := 0
	for _, p := range request.Picks {
		p.values = new(vector.Vector)
		p.values.Slice(batch.Columns[0], from, from+len(p.Rows))
		from += len(p.Rows)
	}
	return nil
}

// serveSample knows nothing of a segment's group, and so leaves damage to the asker.
func (s *Store) serveSample(ctx context.Context, request sampleRequest) ([]byte, error) {
	l := layout{relation: &catalog.Relation{ID: request.Table}, columns: []segment.Column{request.Column}}
	for _, p := range request.Picks {
		_, slabs, err := s.openSegment(ctx, l, &SegmentRef{Group: &catalog.Group{Segments: []catalog.Segment{p.Segment}}})
		if err != nil {
			return nil, err
		}
		p.slab = slabs[p.Slab]
	}
	if err := s.pickHere(ctx, request.Column.Type, 0, request.Picks); err != nil {
		return nil, err
	}
	all := joinPicks(request.Column.Type, request.Picks)
	return wire.Append(nil, &vector.Batch{Columns: []*vector.Vector{all}, Len: all.Len}), nil
}

// clipped shortens, in place, the strings of a flat vector that are too long for a sample.
func clipped(v *vector.Vector) *vector.Vector {
	if v.Type.Layout() != types.LayoutBytes {
		return v
	}
	for row, span := range v.Spans() {
		if end := sampleStringBytes; span.Len() > end {
			for end > 0 && !utf8.RuneStart(span.In(v.Data)[end]) {
				end--
			}
			v.Spans()[row] = vector.NewSpan(span.Offset(), end)
		}
	}
	return v
}

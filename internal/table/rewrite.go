package table

import (
	"bytes"
	"context"
	"slices"
	"sort"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/order"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

// Rewrite replaces parts of a table with new groups of the same rows, and commits that at once.
// The inputs come from the statement's snapshot, in load order. They are either sealed runs or
// groups of one bucket, or one group of an earlier layout, and in a table that keeps its order they are neighbours. If one changes
// meanwhile, the error is catalog.ErrInputsChanged, and if the table stays locked, ErrBusy.
// Deltas are folded in. Rewrites may run side by side.
func (s *Statement) Rewrite(ctx context.Context, relation *catalog.Relation, inputs []*catalog.Part) (err error) {
	defer sqlerr.Recover(&err)
	t := s.txn.store.Begin()
	defer t.Rollback()
	groups, err := t.rewriteOnLoader(ctx, layoutOf(relation), inputs)
	if err != nil {
		return err
	}
	// The rows must not move under a transaction that is changing them.
	if !s.txn.holds(relation.ID, true) {
		if err := t.Still(ctx, relation); err != nil {
			return err
		}
	}
	t.changes = []catalog.Change{func(e *catalog.Edit) error { return e.Replace(inputs, groups) }}
	return t.Commit(ctx)
}

// rewrite writes the rows of parts as new groups, on this node.
func (t *Txn) rewrite(ctx context.Context, l layout, inputs []*catalog.Part) ([]*catalog.Group, error) {
	var out sink
	if group := inputs[0].Group; group != nil && group.Layout == l.relation.Options.Layout {
		out = newStream(t.newTableOutput(ctx, l), group.Bucket)
	} else {
		out = t.newLocalSink(ctx, l)
	}
	return fill(out, func(add func(*vector.Batch) error) error { return t.store.readParts(ctx, l, inputs, add) })
}

// readParts gives the rows of runs or of groups to add, keeping the sort order of groups.
func (s *Store) readParts(ctx context.Context, l layout, parts []*catalog.Part, add func(*vector.Batch) error) (err error) {
	arena := s.pool.NewArena()
	defer arena.Close()
	var sources []source
	for _, part := range parts {
		switch {
		case part.Run == nil:
			sources, err = s.appendPart(ctx, sources, l, part)
		case part.Serial() == 0:
			err = s.readPages(ctx, arena, l, part.Run, part.Run.Live().Pages, add)
		default:
			var pieces []source
			if pieces, err = s.appendPart(ctx, nil, l, part); err == nil {
				err = s.eachRow(ctx, l, slabsOf(pieces), add)
			}
		}
		if err != nil {
			return err
		}
	}
	keys := clusteringKeys(l.relation)
	if len(keys) == 0 || len(sources) == 1 {
		reader := newSlabReader(ctx, arena, l)
		defer reader.close()
		return reader.copy(slabsOf(sources), add)
	}
	var cursors []*cursor
	for _, source := range sources {
		c := &cursor{reader: newSlabReader(ctx, arena, l), batch: vector.NewBatch(arena, l.relation.Types()), keys: vector.Vector{Arena: arena}}
		c.reader.start(source.slabs)
		defer c.reader.close()
		cursors = append(cursors, c)
	}
	return merge(arena, l, keys, cursors, add)
}

// cursorBytes bounds the rows that a merge takes from one segment at a time.
const cursorBytes = 128 << 10

// cursor is a place in a sorted segment.
type cursor struct {
	reader *slabReader
	// decoded is the reader's batch, whose first taken rows end with those of batch.
	decoded *vector.Batch
	taken   int
	batch   *vector.Batch // nil at the end
	keys    vector.Vector
	row     int
}

// advance moves to the next batch.
func (c *cursor) advance(encoder *order.Encoder) (err error) {
	if c.decoded == nil || c.taken == c.decoded.Len {
		if c.decoded, err = c.reader.next(); c.decoded == nil {
			c.batch = nil
			return err
		}
		c.taken = 0
	}
	rows := max(1, rowsWithin(c.decoded, c.taken, c.decoded.Len-c.taken, cursorBytes))
	c.batch.Slice(c.decoded, c.taken, c.taken+rows)
	c.taken, c.row = c.taken+rows, 0
	encoder.Encode(c.batch, &c.keys)
	return nil
}

// merge gives the rows of sorted segments to add, in order. It works a batch at a time: rows up
// to the least of the cursors' last keys precede all that are unread, so they can be sorted alone.
func merge(arena *memory.Arena, l layout, keys []order.Key, cursors []*cursor, add func(*vector.Batch) error) error {
	encoder, columns := order.NewEncoder(keys), l.relation.Types()
	ready, piece := vector.NewBatch(arena, columns), vector.NewBatch(arena, columns)
	for {
		for _, c := range cursors {
			if c.row < c.keys.Len {
				continue
			}
			if err := c.advance(encoder); err != nil {
				return err
			}
		}
		if cursors = slices.DeleteFunc(cursors, func(c *cursor) bool { return c.batch == nil }); len(cursors) == 0 {
			return nil
		}
		bound := slices.MinFunc(cursors, func(a, b *cursor) int { return bytes.Compare(a.lastKey(), b.lastKey()) }).lastKey()
		ready.Reset()
		for _, c := range cursors {
			end := sort.Search(c.keys.Len, func(row int) bool { return bytes.Compare(c.keys.Bytes(row), bound) > 0 })
			if end > c.row {
				piece.Slice(c.batch, c.row, end)
				ready.Append(piece)
				c.row = end
			}
		}
		sorted := order.Rows(arena, ready, keys)
		piece.Gather(ready, sorted)
		memory.Free(arena, sorted)
		if err := add(piece); err != nil {
			return err
		}
	}
}

func (c *cursor) lastKey() []byte { return c.keys.Bytes(c.keys.Len - 1) }

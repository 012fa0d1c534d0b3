// Package scan reads a table's slabs.
//
// A worker starts on a slab with a mask of all its rows. Each step narrows the mask, from the
// slab's statistics if it can, or else from zone maps and still-encoded values. Only the rows that
// are left are decoded, into full batches.
package scan

import (
	"cmp"
	"math/bits"
	"slices"
	"sync/atomic"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/storage/encoding"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Column is a column of the table that a scan reads. One whose Ordinal is table.RowID can be
// output, but not tested or sieved.
type Column struct {
	ID      expr.ColumnID
	Ordinal int
	Type    types.Type
}

// Sieve applies an exec.Sieve to the column at a position in Scan.Columns.
type Sieve struct {
	*exec.Sieve
	Column int
	// SparesLeast lets each slab's least value pass, for its rows may belong to another node,
	// whose mesh is another.
	SparesLeast bool
}

// Scan returns the columns at Output, for the rows where all Conditions are true.
type Scan struct {
	Slabs []segment.Slab `remote:"-"`
	// Positions has each slab's position in its view. Nil means that Slabs is the whole view.
	Positions  []int `remote:"-"`
	Columns    []Column
	Output     []int
	Conditions []*expr.Expr
	Sieves     []Sieve

	// Blocks counts the runs of encoding.ZoneRows rows, and Skipped those that statistics ruled out.
	// Bytes counts those of the chunks that were read.
	// Indexed counts the blocks whose rows an index narrowed.
	Blocks, Skipped, Bytes, Indexed atomic.Int64 `remote:"-"`

	morsels []morsel
}

// SlabOf returns the position in Slabs of a morsel of the running scan.
func (s *Scan) SlabOf(morsel int) int { return s.morsels[morsel].slab }

// morsel is some rows of a slab, from a multiple of encoding.ZoneRows.
type morsel struct{ slab, from, to int }

// Run implements exec.Operator.
func (s *Scan) Run(q *exec.Query, out exec.Sink) {
	morsels, backwards := s.cut(q)
	s.morsels = morsels
	readers, lookups := make([]*slabReader, q.Workers), lookupsOf(s)
	defer func() {
		for _, r := range readers {
			if r != nil {
				r.leave()
				s.Bytes.Add(r.bytes)
			}
		}
	}()
	q.Parallel(len(morsels), func(w *exec.Worker) func(int) {
		r := newSlabReader(q, w, s.Columns)
		readers[w.ID] = r
		sc := &scanner{scan: s, reader: r, push: out(w), result: w.Batch(len(s.Output)), backwards: backwards}
		sc.filter = newFilter(s, r, lookups)
		return func(i int) {
			m := morsels[i]
			sc.read(m)
			q.Progress.Advance(int64(m.to - m.from))
		}
	})
}

// cut lists the morsels. If the rows are wanted only for the first few in some order, it starts
// where those are likeliest to be, and says whether to read each morsel from its end.
func (s *Scan) cut(q *exec.Query) (morsels []morsel, backwards bool) {
	// A slab is split only if there are too few to keep every worker busy to the end.
	const slabsPerWorker, partRows = 4, 4 * encoding.ZoneRows
	step := segment.MaxSlabRows
	if q.Workers > 1 && len(s.Slabs) < slabsPerWorker*q.Workers {
		step = partRows
	}
	for i, slab := range s.Slabs {
		rows := slab.Rows()
		for from := 0; from < rows; from += step {
			morsels = append(morsels, morsel{i, from, min(from+step, rows)})
		}
		q.Progress.Expect(int64(rows))
		s.Blocks.Add(blocksOf(rows))
	}
	at := slices.IndexFunc(s.Sieves, func(sieve Sieve) bool { return sieve.Prefers != exec.Neither })
	if at < 0 {
		return morsels, false
	}
	column, backwards := s.Columns[s.Sieves[at].Column], s.Sieves[at].Prefers == exec.Greatest
	ranks := make([]int64, len(s.Slabs))
	for i, slab := range s.Slabs {
		if ranks[i] = key.Value(column.Type, slab.Stats(column.Ordinal).Min).Word; backwards {
			ranks[i] = ^key.Value(column.Type, slab.Stats(column.Ordinal).Max).Word
		}
	}
	if backwards {
		slices.Reverse(morsels)
	}
	slices.SortStableFunc(morsels, func(a, b morsel) int { return cmp.Compare(ranks[a.slab], ranks[b.slab]) })
	return morsels, backwards
}

func blocksOf(rows int) int64 { return int64((rows + encoding.ZoneRows - 1) / encoding.ZoneRows) }

// scanner is one worker's side of a scan.
type scanner struct {
	scan      *Scan
	reader    *slabReader
	filter    *filter
	push      exec.Consumer
	backwards bool

	keep   vector.Mask
	spans  []span
	result *vector.Batch
}

func (sc *scanner) read(m morsel) {
	r := sc.reader
	r.enter(sc.scan.Slabs[m.slab])
	if sc.filter.excludes() {
		sc.scan.Skipped.Add(blocksOf(m.to - m.from))
		return
	}
	if used, excludes := sc.filter.lookUp(); used {
		if sc.scan.Indexed.Add(blocksOf(m.to - m.from)); excludes {
			return
		}
	}
	sc.keep = sc.keep.All(r.rows)
	clear(sc.keep[:m.from>>6])
	clear(sc.keep[vector.MaskWords(m.to):])
	r.skipped = 0
	sc.keep.AndNot(r.slab.Deleted())
	sc.filter.narrow(sc.keep)
	sc.scan.Skipped.Add(int64(r.skipped))

	if sc.spans = appendSpans(sc.spans[:0], sc.keep, r.rows); sc.backwards {
		slices.Reverse(sc.spans)
	}
	for _, s := range sc.spans {
		r.worker.Check()
		part := s.of(sc.keep)
		if sc.filter.tighten(sc.keep) {
			if s.count = part.Count(); s.count == 0 {
				continue
			}
		}
		for i, column := range sc.scan.Output {
			if r.columns[column].Ordinal == table.RowID {
				sc.writeRowIDs(sc.result.Columns[i], m.slab, s)
				continue
			}
			r.column(column).Decode(sc.result.Columns[i], s.from, s.to, part, s.count)
		}
		sc.result.Len = s.count
		sc.push(sc.result)
	}
}

func (sc *scanner) writeRowIDs(out *vector.Vector, slab int, s span) {
	if sc.scan.Positions != nil {
		slab = sc.scan.Positions[slab]
	}
	out.ResetRaw(types.Int8, s.count)
	first, i := int64(slab)<<table.RowBits+int64(s.from), 0
	for row := range s.of(sc.keep).Rows() {
		out.Words[i] = first + int64(row)
		i++
	}
}

// span is a stretch of a slab, from a multiple of 64, in which up to a batch of rows are kept.
type span struct{ from, to, count int }

func (s span) of(keep vector.Mask) vector.Mask { return keep[s.from>>6 : vector.MaskWords(s.to)] }

// appendSpans covers the kept rows with as few spans as will do.
func appendSpans(spans []span, keep vector.Mask, rows int) []span {
	var s span
	for i, word := range keep {
		if word == 0 {
			continue
		}
		count := bits.OnesCount64(word)
		if s.count+count > vector.BatchRows {
			spans, s.count = append(spans, s), 0
		}
		if s.count == 0 {
			s.from = i << 6
		}
		s.to, s.count = min(i<<6+64, rows), s.count+count
	}
	if s.count > 0 {
		spans = append(spans, s)
	}
	return spans
}

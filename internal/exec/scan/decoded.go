package scan

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// rowsPerEntry is how many rows of a slab must be left, for each entry of its dictionary, before
// testing every entry is cheaper than testing the rows.
const rowsPerEntry = 0.5

// valueTest tests decoded values: a dictionary's entries if it can, and otherwise the rows.
type valueTest struct {
	reader  *slabReader
	columns []int
	test    func(b *vector.Batch, keep vector.Mask)
	// perEntry says that the test reads one column, rejects NULL and cannot fail.
	perEntry bool

	batch *vector.Batch
	// accepted has the passing entries of the dictionary whose ID is acceptedID.
	accepted   vector.Mask
	acceptedID uint64
}

func (t *valueTest) narrow(keep vector.Mask) {
	r := t.reader
	if t.batch == nil {
		t.batch = r.worker.Batch(len(t.columns))
	}
	if !t.perEntry {
		r.testDecoded(keep, t.columns, t.batch, t.test)
		return
	}
	decoder := r.column(t.columns[0])
	entries := decoder.DictionaryLen()
	if entries == 0 || float64(keep.Count()) < rowsPerEntry*float64(entries) {
		r.testDecoded(keep, t.columns, t.batch, t.test)
		return
	}
	if dict := decoder.Dictionary(); dict.ID != t.acceptedID {
		t.accepted, t.acceptedID = t.accepted.All(entries), dict.ID
		for from := 0; from < entries; from += vector.BatchRows {
			r.worker.Check()
			s := span{from: from, to: min(from+vector.BatchRows, entries)}
			t.batch.Columns[0].Slice(dict, s.from, s.to)
			t.batch.Len = s.to - s.from
			t.test(t.batch, s.of(t.accepted))
		}
	}
	if t.accepted.Any() {
		decoder.FilterCodes(keep, t.accepted)
	} else {
		clear(keep)
	}
}

// conditionStep evaluates any condition.
type conditionStep struct {
	valueTest
	// lo and hi, where they are not NULL, bound the one column's values that can pass.
	lo, hi types.Value
}

func newConditionStep(r *slabReader, e *expr.Expr) *conditionStep {
	s := &conditionStep{valueTest: valueTest{reader: r}, lo: types.Null, hi: types.Null}
	var layout []expr.ColumnID
	e.Walk(func(e *expr.Expr) {
		if column := r.position(e); column >= 0 && !slices.Contains(s.columns, column) {
			s.columns, layout = append(s.columns, column), append(layout, e.Column)
		}
	})
	ev := r.worker.Evaluator(layout)
	condition := ev.Condition(e)
	s.test = func(b *vector.Batch, keep vector.Mask) {
		ev.Load(b)
		condition(keep, nil)
	}
	if len(layout) == 1 {
		s.perEntry = e.IsTotal() && e.RejectsNulls(func(expr.ColumnID) bool { return true })
		s.lo, s.hi = e.ColumnBounds()
	}
	return s
}

func (s *conditionStep) excludes() bool {
	if s.lo.Null && s.hi.Null {
		return false
	}
	t, stats := s.reader.columns[s.columns[0]].Type, s.reader.stats(s.columns[0])
	below := func(a, b types.Value) bool { return !a.Null && !b.Null && key.Compare(t, a, b) < 0 }
	return stats.Nulls == stats.Rows || below(s.hi, stats.Min) || below(stats.Max, s.lo)
}

func (s *conditionStep) narrow(keep vector.Mask) {
	if !s.lo.Null || !s.hi.Null {
		s.reader.skipped += s.reader.column(s.columns[0]).FilterZones(keep, s.lo, s.hi)
	}
	s.valueTest.narrow(keep)
}

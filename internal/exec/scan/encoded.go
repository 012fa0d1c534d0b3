package scan

import (
	"slices"

	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// encodedStep returns a step that tests a condition without decoding, or nil if there is none.
func encodedStep(r *slabReader, e *expr.Expr) step {
	negated := e.Op == expr.OpNot
	if negated {
		e = e.Args[0]
	}
	if column := r.position(e); column >= 0 { // a boolean
		value := types.BoolValue(!negated).Word
		return &rangeStep{reader: r, column: column, lo: value, hi: value}
	}
	if len(e.Args) == 0 {
		return nil
	}
	column := r.position(e.Args[0])
	switch {
	case column < 0:
		return nil
	case e.Op == expr.OpIsNull:
		return &nullStep{reader: r, column: column, wantNull: !negated}
	case r.columns[column].Type.Layout() != types.LayoutInt64:
		return nil
	}
	found := &rangeStep{reader: r, column: column}
	switch {
	case e.Op == expr.OpIn:
		var ok bool
		if found.base, found.set, ok = expr.IntegerSet(e.Args[1:]); !ok {
			return nil
		}
		lo, hi := e.ColumnBounds()
		found.lo, found.hi = lo.Word, hi.Word
	case !e.Op.IsComparison() || e.Args[1].Op != expr.OpConst || e.Args[1].Value.Null:
		return nil
	case e.Op == expr.OpNe:
		found.lo, found.hi, negated = e.Args[1].Value.Word, e.Args[1].Value.Word, !negated
	default:
		found.lo, found.hi = e.Op.Range(e.Args[1].Value.Word)
	}
	switch {
	case negated:
		return &outsideStep{inside: found}
	case found.set != nil:
		return setStep{found}
	}
	return found
}

// position finds the column that e merely reads, or returns -1.
func (r *slabReader) position(e *expr.Expr) int {
	if e.Op != expr.OpColumn {
		return -1
	}
	return slices.IndexFunc(r.columns, func(c Column) bool { return c.ID == e.Column })
}

// rangeStep keeps the values of layout Int64 in [lo, hi], and if there is a set, in that.
type rangeStep struct {
	reader *slabReader
	column int
	lo, hi int64

	base int64
	set  vector.Mask
}

// setStep is a rangeStep that cannot be combined with others.
type setStep struct{ *rangeStep }

func (s *rangeStep) excludes() bool {
	stats := s.reader.stats(s.column)
	if stats.Nulls == stats.Rows {
		return true
	}
	return max(s.lo, stats.Min.Word) > min(s.hi, stats.Max.Word)
}

func (s *rangeStep) narrow(keep vector.Mask) {
	stats := s.reader.stats(s.column)
	covers := s.lo <= stats.Min.Word && stats.Max.Word <= s.hi
	if covers && s.set == nil && stats.Nulls == 0 {
		return
	}
	if !covers {
		s.reader.skipped += s.reader.column(s.column).FilterZones(keep, types.IntValue(s.lo), types.IntValue(s.hi))
	}
	s.narrowRows(keep)
}

func (s *rangeStep) narrowRows(keep vector.Mask) {
	if decoder := s.reader.column(s.column); s.set != nil {
		decoder.FilterSet(keep, s.base, s.set)
	} else {
		decoder.FilterRange(keep, s.lo, s.hi)
	}
}

// outsideStep keeps the values that a rangeStep does not.
type outsideStep struct {
	inside  *rangeStep
	matched vector.Mask
}

func (s *outsideStep) excludes() bool { return false }

func (s *outsideStep) narrow(keep vector.Mask) {
	s.matched = s.matched.CopyOf(keep)
	s.inside.narrowRows(s.matched)
	keep.AndNot(s.matched)
	s.inside.reader.column(s.inside.column).FilterNull(keep, false)
}

type nullStep struct {
	reader   *slabReader
	column   int
	wantNull bool
}

// passing counts the slab's rows that pass.
func (s *nullStep) passing() int {
	stats := s.reader.stats(s.column)
	if s.wantNull {
		return stats.Nulls
	}
	return stats.Rows - stats.Nulls
}

func (s *nullStep) excludes() bool { return s.passing() == 0 }

func (s *nullStep) narrow(keep vector.Mask) {
	if s.passing() < s.reader.rows {
		s.reader.column(s.column).FilterNull(keep, s.wantNull)
	}
}

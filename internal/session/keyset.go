package session

import (
	"math"

	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/bind"
	"github.com/basalt/basalt/internal/table"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// keySet numbers the values of a key that a statement writes, and marks some as taken.
type keySet struct {
	bind.Key
	arena *memory.Arena
	// values has every row that was added.
	values *vector.Batch
	table  *keytable.Table
	taken  vector.Mask
	// While the set is ascending, each value has been above last, which starts as the table's
	// greatest. Those are unique as they stand, so they are not numbered.
	ascending bool
	last      int64

	prober  keytable.Prober
	scratch []vector.Vector
	numbers []uint32
}

func newKeySet(arena *memory.Arena, relation *catalog.Relation, k bind.Key) *keySet {
	var stored, plain []types.Type
	for _, ordinal := range k.Ordinals {
		t := relation.Columns[ordinal].Type
		stored, plain = append(stored, t), append(plain, key.Type(t))
	}
	return &keySet{
		Key: k, arena: arena, values: vector.NewBatch(arena, stored),
		table: keytable.New(arena, plain, 0), scratch: make([]vector.Vector, len(stored)),
	}
}

// columnsOf picks the key's columns from a batch of the statement's query.
func (s *keySet) columnsOf(batch *vector.Batch) *vector.Batch {
	values := &vector.Batch{Len: batch.Len}
	for _, at := range s.At {
		values.Columns = append(values.Columns, batch.Columns[at])
	}
	return values
}

// expectAscent lets values that ascend from those of a view, as serial numbers and times do, go untested.
func (s *keySet) expectAscent(view *table.View) {
	if t := s.values.Columns[0].Type; len(s.Ordinals) > 1 || !t.Plain() || t.Layout() != types.LayoutInt64 {
		return
	}
	if s.ascending, s.last = true, math.MinInt64; view.Rows() > 0 {
		greatest := view.Stats(s.Ordinals[0]).Max
		s.ascending, s.last = !greatest.Null, greatest.Word
	}
}

// keepsAscending adds values if they go on ascending. If not, it numbers and takes all those before them.
func (s *keySet) keepsAscending(values *vector.Batch) bool {
	if !s.ascending {
		return false
	}
	v := values.Columns[0].Flat(&s.scratch[0])
	s.ascending = !v.Nulls.Any()
	for _, word := range v.Words[:values.Len] {
		s.ascending, s.last = s.ascending && word > s.last, word
	}
	if s.ascending {
		s.values.Append(values)
		return true
	}
	_ = eachPart(s.values, func(part *vector.Batch) error { // This cannot fail.
		s.takeAll(s.insert(part))
		return nil
	})
	return false
}

// needsProbe reports whether the table may already have had one of the values.
func (s *keySet) needsProbe() bool { return s.values.Len > 0 && !s.ascending }

// add returns each row's number, or keytable.Absent if a NULL makes it differ from all others.
// The numbers are valid until the next call of add or find.
func (s *keySet) add(values *vector.Batch) []uint32 {
	s.values.Append(values)
	return s.insert(values)
}

func (s *keySet) insert(values *vector.Batch) []uint32 {
	numbers := s.number(values, s.prober.Insert)
	s.taken = append(s.taken, make(vector.Mask, vector.MaskWords(s.table.Len())-len(s.taken))...)
	return numbers
}

// find is add for values that are not to be added. One that never was is Absent.
func (s *keySet) find(values *vector.Batch) []uint32 { return s.number(values, s.prober.Find) }

func (s *keySet) number(values *vector.Batch, look func(*keytable.Table, []*vector.Vector, []uint32)) []uint32 {
	keys := make([]*vector.Vector, len(values.Columns))
	for i, v := range values.Columns {
		keys[i] = key.Of(v, &s.scratch[i])
	}
	s.numbers = memory.Resize(s.arena, s.numbers, values.Len)
	look(s.table, keys, s.numbers)
	for _, v := range keys {
		if !s.NullsEqual {
			for row := range v.Nulls.Rows() {
				s.numbers[row] = keytable.Absent
			}
		}
	}
	return s.numbers
}

func (s *keySet) isTaken(number uint32) bool {
	return number != keytable.Absent && s.taken.Has(int(number))
}

func (s *keySet) take(number uint32) {
	if number != keytable.Absent {
		s.taken.Set(int(number))
	}
}

// takeAll returns the position of the first number that was taken already, or -1.
func (s *keySet) takeAll(numbers []uint32) (first int) {
	first = -1
	for row, number := range numbers {
		if first < 0 && s.isTaken(number) {
			first = row
		}
		s.take(number)
	}
	return first
}

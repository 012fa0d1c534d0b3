package session

import (
	"github.com/basalt/basalt/internal/catalog"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sql/bind"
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

// add returns each row's number, or keytable.Absent if a NULL makes it differ from all others.
// The numbers are valid until the next call of add or find.
func (s *keySet) add(values *vector.Batch) []uint32 {
	s.values.Append(values)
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

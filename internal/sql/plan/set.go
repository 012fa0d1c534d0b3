package plan

import (
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/expr"
)

// Set is a set of columns. Copies share their words, so Clone before adding to one.
type Set []uint64

// SetOf returns the set of some columns.
func SetOf(columns ...Column) (s Set) {
	for _, c := range columns {
		s.Add(c.ID)
	}
	return s
}

// Reads returns the columns that expressions without subqueries read. Any may be nil.
func Reads(exprs ...*expr.Expr) (s Set) {
	s.AddReads(exprs...)
	return s
}

// Has reports whether a column is in s.
func (s Set) Has(id expr.ColumnID) bool { return int(id>>6) < len(s) && s[id>>6]>>(id&63)&1 != 0 }

// Add adds a column.
func (s *Set) Add(id expr.ColumnID) {
	s.widen(int(id>>6) + 1)
	(*s)[id>>6] |= 1 << (id & 63)
}

func (s *Set) widen(words int) {
	if len(*s) < words {
		*s = append(*s, make(Set, words-len(*s))...)
	}
}

// AddReads adds what Reads returns.
func (s *Set) AddReads(exprs ...*expr.Expr) {
	for _, e := range exprs {
		if e != nil {
			e.Walk(func(e *expr.Expr) {
				if e.Op == expr.OpColumn {
					s.Add(e.Column)
				}
			})
		}
	}
}

// Clone returns a copy.
func (s Set) Clone() Set { return slices.Clone(s) }

// Union returns a new set of the columns of both.
func (s Set) Union(other Set) Set {
	s = s.Clone()
	s.widen(len(other))
	for i, word := range other {
		s[i] |= word
	}
	return s
}

// Overlaps reports whether the sets share a column.
func (s Set) Overlaps(other Set) bool {
	for i := range min(len(s), len(other)) {
		if s[i]&other[i] != 0 {
			return true
		}
	}
	return false
}

// Within reports whether other has every column of s.
func (s Set) Within(other Set) bool {
	for i, word := range s {
		if i < len(other) {
			word &^= other[i]
		}
		if word != 0 {
			return false
		}
	}
	return true
}

// Len is the number of columns.
func (s Set) Len() (n int) {
	for _, word := range s {
		n += bits.OnesCount64(word)
	}
	return n
}

// Empty reports whether s has no columns.
func (s Set) Empty() bool { return s.Within(nil) }

package catalog

import (
	"maps"
	"math/rand/v2"
	"slices"

	"github.com/basalt/basalt/internal/sqlerr"
)

// Generated says how a column takes the values of its sequence.
type Generated string

// A serial column is one whose default is the next value; the others are identity columns.
const (
	Serial    Generated = "SERIAL"
	ByDefault Generated = "BY DEFAULT"
	Always    Generated = "ALWAYS"
)

// Sequence numbers the rows of one column. Its table's Drawn says how far it has come.
type Sequence struct {
	// Key is random, and changes at each restart, so that no node goes on with values that it holds.
	Key       uint64
	Table     ID
	Name      string
	Generated Generated
	// First is the value since the last restart, which is Start unless that gave another.
	Start, First, Step, Min, Max int64
}

// Restarted returns the sequence with first as its next value.
func (s Sequence) Restarted(first int64) *Sequence {
	s.Key, s.First = rand.Uint64(), first
	return &s
}

// Values fills out with the values that follow the first skipped ones.
func (s *Sequence) Values(out []int64, skipped uint64) error {
	room, stride, end, limit := uint64(s.Max-s.First), uint64(s.Step), "maximum", s.Max
	if s.Step < 0 {
		room, stride, end, limit = uint64(s.First-s.Min), -stride, "minimum", s.Min
	}
	if len(out) > 0 && skipped+uint64(len(out))-1 > room/stride {
		return sqlerr.New(sqlerr.SequenceLimitExceeded, "nextval: reached %s value of sequence %q (%d)", end, s.Name, limit)
	}
	for i := range out {
		out[i] = s.First + (int64(skipped)+int64(i))*s.Step
	}
	return nil
}

// IsIdentity reports whether the column was declared GENERATED ... AS IDENTITY.
func (c *Column) IsIdentity() bool { return c.Sequence != nil && c.Sequence.Generated != Serial }

// HasSequence reports whether one of the columns of r, which may be nil, has the sequence of a key.
func (r *Relation) HasSequence(key uint64) bool {
	return r != nil && slices.ContainsFunc(r.Columns, func(c Column) bool { return c.Sequence != nil && c.Sequence.Key == key })
}

// RestartSequence gives a column of a revised table another next value.
func (r *Relation) RestartSequence(ordinal int, first int64) {
	r.Columns[ordinal].Sequence = r.Columns[ordinal].Sequence.Restarted(first)
	r.Rules++
}

// Draw takes the next values of a sequence, and returns how many were taken before.
func (e *Edit) Draw(s *Sequence, count uint64) (before uint64, err error) {
	table := e.RelationByID(s.Table)
	if !table.HasSequence(s.Key) {
		return 0, sqlerr.New(sqlerr.SerializationFailure, "sequence %q was dropped or restarted by a concurrent transaction", s.Name)
	}
	next := *table
	next.Drawn = map[uint64]uint64{}
	maps.Copy(next.Drawn, table.Drawn)
	maps.DeleteFunc(next.Drawn, func(key, _ uint64) bool { return !table.HasSequence(key) })
	before = next.Drawn[s.Key]
	next.Drawn[s.Key] = before + count
	return before, e.store(&next)
}

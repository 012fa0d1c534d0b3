package scan

import (
	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// sieveStep applies a sieve's latest mesh.
type sieveStep struct {
	reader  *slabReader
	sieve   Sieve
	t       types.Type
	applied *exec.Mesh
	spared  vector.Mask

	values valueTest
	hasher key.Hasher
	keys   [1]*vector.Vector
}

func newSieveStep(r *slabReader, sieve Sieve) *sieveStep {
	s := &sieveStep{reader: r, sieve: sieve, t: r.columns[sieve.Column].Type}
	scratch := r.worker.Vector()
	// Only a join gives a mesh for strings, and only one.
	s.values = valueTest{reader: r, columns: []int{sieve.Column}, perEntry: true, test: func(b *vector.Batch, keep vector.Mask) {
		s.keys[0] = key.Of(b.Columns[0], scratch)
		s.test(keep)
	}}
	return s
}

// mesh returns the mesh, or nil if there is none that serves this slab.
func (s *sieveStep) mesh() *exec.Mesh {
	m := s.sieve.Mesh()
	if m != nil && m.KeepNulls && s.reader.stats(s.sieve.Column).Nulls > 0 {
		return nil
	}
	return m
}

func (s *sieveStep) hasWordKeys() bool { return key.Type(s.t).Layout() == types.LayoutInt64 }

func (s *sieveStep) excludes() bool {
	m, stats := s.mesh(), s.reader.stats(s.sieve.Column)
	if m == nil || !s.hasWordKeys() || s.sieve.SparesLeast {
		return false
	}
	return stats.Nulls == stats.Rows || m.Hi < key.Value(s.t, stats.Min).Word || m.Lo > key.Value(s.t, stats.Max).Word
}

func (s *sieveStep) narrow(keep vector.Mask) {
	s.applied = s.sieve.Mesh()
	m := s.mesh()
	if m == nil {
		return
	}
	if s.sieve.SparesLeast {
		least := s.reader.stats(s.sieve.Column).Min.Word
		s.spared = s.spared.CopyOf(keep)
		s.reader.column(s.sieve.Column).FilterRange(s.spared, least, least)
		defer keep.Or(s.spared)
	}
	if s.applied = m; s.t.Layout() == types.LayoutInt64 {
		(&rangeStep{reader: s.reader, column: s.sieve.Column, lo: m.Lo, hi: m.Hi, base: m.Lo, set: m.Set}).narrow(keep)
		if m.Bloom == nil {
			return
		}
	}
	s.values.narrow(keep)
}

func (s *sieveStep) test(keep vector.Mask) {
	m, keys := s.applied, s.keys[0]
	switch keep.AndNot(keys.Nulls); {
	case m.Bloom != nil:
		kernel.FilterBloom(keep, s.hasher.Hash(s.keys[:]), m.Bloom)
	case m.Set != nil:
		kernel.FilterSet(keep, keys.Words, m.Lo, m.Set)
	default:
		kernel.FilterRange(keep, keys.Words, m.Lo, m.Hi)
	}
}

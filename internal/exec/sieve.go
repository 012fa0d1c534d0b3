package exec

import (
	"sync/atomic"

	"github.com/basalt/basalt/internal/vector"
)

// Sieve carries what an operator learns while it runs, such as a join's keys or a top-N's
// threshold, down to the scans that feed it. A scan may drop the rows that the sieve rejects,
// but need not.
type Sieve struct {
	// Used is set while compiling if any scan reads the sieve.
	Used bool
	// Prefers is set for a sieve that narrows as rows arrive, towards one end of a column whose
	// keys have layout Int64. A scan that reads it may return its rows in any order.
	Prefers End
	mesh    atomic.Pointer[Mesh]
}

// End is an end of a column's range.
type End uint8

// The ends.
const (
	Neither End = iota
	Least
	Greatest
)

// Mesh describes the values that may still matter. It does not change once it is set.
type Mesh struct {
	// Lo and Hi bound keys of layout Int64. Nothing passes if Lo is above Hi.
	Lo, Hi int64
	// Set, if not nil, has a bit for each value from Lo on.
	Set vector.Mask
	// Bloom, if not nil, holds the hashes of the values' keys, for a column of any type.
	Bloom []uint64
	// KeepNulls lets NULL pass.
	KeepNulls bool
}

// Set replaces the mesh.
func (s *Sieve) Set(m *Mesh) { s.mesh.Store(m) }

// Mesh returns the latest mesh, or nil.
func (s *Sieve) Mesh() *Mesh { return s.mesh.Load() }

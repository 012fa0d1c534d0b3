package index

import (
	"math"
	"slices"

	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types"
)

// mostTerms bounds the lists that a long pattern, or array, has read in each slab.
const mostTerms = 16

// Probe is a question for one kind of index.
type Probe struct {
	Kind Kind
	// A row must have a term in any one of the spans or, with each, in every one.
	spans []span
	each  bool
}

// span is the terms from lo to hi, both included.
type span struct{ lo, hi int64 }

// Lookups is how many places of an index the probe visits.
func (p *Probe) Lookups() int { return len(p.spans) }

// OneOf asks a Bitmap or Hash index for the rows that equal one of some values, none of them NULL.
func OneOf(kind Kind, t types.Type, values []types.Value) *Probe {
	terms := make([]int64, len(values))
	for i, value := range values {
		terms[i] = kind.termOf(t, value)
	}
	slices.Sort(terms)
	p := &Probe{Kind: kind}
	for _, term := range slices.Compact(terms) {
		p.spans = append(p.spans, span{term, term})
	}
	return p
}

// AllOf asks the Bitmap index of an array for the rows that have all of some elements, of type t.
// There is at least one, and none is NULL.
func AllOf(t types.Type, elements []types.Value) *Probe {
	p := OneOf(Bitmap, t, elements[:min(len(elements), mostTerms)])
	p.each = true
	return p
}

// Between asks a Bitmap index for the rows from lo to hi, both included. A NULL bound is open.
func Between(t types.Type, lo, hi types.Value) *Probe {
	s := span{math.MinInt64, math.MaxInt64}
	if !lo.Null {
		s.lo = Bitmap.termOf(t, lo)
	}
	if !hi.Null {
		s.hi = Bitmap.termOf(t, hi)
	}
	if key.Type(t).Layout() == types.LayoutBytes {
		s.lo, s.hi = s.lo&^suffixMask, s.hi|suffixMask
	}
	return &Probe{Kind: Bitmap, spans: []span{s}}
}

// Containing asks an Ngram index for the rows that contain all of some strings, whatever the case
// of ASCII letters. It returns nil if they are all too short to look up.
func Containing(literals []string) *Probe {
	var grams []span
	seen := map[uint32]bool{}
	for _, literal := range literals {
		var gram uint32
		for i := range len(literal) {
			if gram = nextGram(gram, literal[i]); i >= gramBytes-1 && !seen[gram] {
				seen[gram], grams = true, append(grams, span{int64(gram), int64(gram)})
			}
		}
	}
	if len(grams) == 0 {
		return nil
	}
	// The rare part of a pattern may be anywhere, so the grams are taken from all along it.
	p, n := &Probe{Kind: Ngram, each: true}, min(len(grams), mostTerms)
	for i := range n {
		p.spans = append(p.spans, grams[(len(grams)-1)*i/max(n-1, 1)])
	}
	return p
}

package encoding

import (
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// ints is an encoded run of integers. Every type is stored as one or more of them.
type ints interface {
	// decode fills dst with the rows of [from, to) that keep has, or with all if it is nil.
	// from is a multiple of 64, and keep starts there and has no words or bits to spare.
	decode(dst []int64, from, to int, keep vector.Mask)
	// filterRange and filterSet take a mask of every row. In a range, lo <= hi.
	filterRange(keep vector.Mask, lo, hi int64)
	filterSet(keep vector.Mask, set bitSet)
}

// scheme is the first byte of a stream. Schemes are stored: never renumber them.
type scheme byte

const (
	schemePacked scheme = 1 << iota
	schemeSequence
	schemeRuns
	schemeDictionary

	// The schemes that each use of a stream allows. Each level allows fewer, which bounds nesting.
	anyScheme   = schemePacked | schemeSequence | schemeRuns | schemeDictionary
	codeSchemes = schemePacked | schemeRuns
	leafSchemes = schemePacked | schemeSequence
)

// stream reads integers in whichever scheme they were stored. It has a reader of each, so that
// their buffers last from one chunk to the next.
type stream struct {
	ints
	packed     packed
	sequence   sequence
	runs       *runs
	dictionary *numberDictionary
}

func (s *stream) reset(r *field.Reader, rows int, allowed scheme, arena *memory.Arena) {
	switch stored := scheme(r.Byte()); {
	case stored == schemePacked:
		s.ints = &s.packed
		s.packed.reset(r, rows)
	case stored == allowed&schemeSequence && stored != 0:
		s.ints = &s.sequence
		s.sequence.reset(r, rows)
	case stored == allowed&schemeRuns && stored != 0:
		s.ints = made(&s.runs)
		s.runs.reset(r, rows, allowed&leafSchemes, arena)
	case stored == allowed&schemeDictionary && stored != 0:
		s.ints = made(&s.dictionary)
		s.dictionary.reset(r, rows, arena)
	default:
		r.Fail("integer scheme %d is unknown or out of place", stored)
	}
}

// made returns *p, allocating it on first use.
func made[T any](p **T) *T {
	if *p == nil {
		*p = new(T)
	}
	return *p
}

// decodeCodes is decode for a stream of codeSchemes whose values index the given number of entries.
func (s *stream) decodeCodes(dst []uint32, from, to int, keep vector.Mask, entries int) {
	if runs, ok := s.ints.(*runs); ok {
		runs.decode32(dst, from, to, keep)
	} else {
		s.packed.decode32(dst, from, to, keep)
	}
	if int(kernel.Max32(dst)) >= entries {
		panic(damaged("a code is past the end of its dictionary of %d entries", entries))
	}
}

// filterCodes keeps the rows whose value is a bit of accept.
func (s *stream) filterCodes(keep, accept vector.Mask) {
	switch first, last := maskBounds(accept); {
	case first > last:
		clear(keep)
	case accept.Count() == last-first+1:
		s.filterRange(keep, int64(first), int64(last))
	default:
		s.filterSet(keep, bitSet{words: accept})
	}
}

// filterDecoded is filterSet for streams that cannot test their encoded form.
func filterDecoded(s ints, rows int, keep vector.Mask, set bitSet, scratch *[]int64) {
	for from := 0; from < rows; from += vector.BatchRows {
		to := min(from+vector.BatchRows, rows)
		if part := maskOf(keep, from, to); part.Any() {
			*scratch = memory.Resize(nil, (*scratch)[:0], to-from)
			s.decode(*scratch, from, to, nil)
			kernel.FilterSet(part, *scratch, set.base, set.words)
		}
	}
}

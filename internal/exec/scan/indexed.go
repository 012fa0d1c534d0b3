package scan

import (
	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// An index pays while its lists cost less to read than the rows do to test. These are how many
// rows are tested in the time that a byte of a list, or finding a term, takes.
const (
	encodedRowsPerByte   = 256
	decodedRowsPerByte   = 16
	patternRowsPerByte   = 1
	encodedRowsPerLookup = 16 << 10
	decodedRowsPerLookup = 1 << 10
	// leastBudget is too few bytes to matter.
	leastBudget = 64
)

// indexStep narrows a slab's rows by a lookup, before any chunk is read. The rows that are left
// still go through every other step.
type indexStep struct {
	lookup
	reader   *slabReader
	searcher index.Searcher
	// slab was the last to be searched. If that was useful, only its candidates, nil for none, can pass.
	slab       segment.Slab
	useful     bool
	candidates vector.Mask
	// After a lookup that did not pay the step rests, for twice as many slabs each time.
	rest, resting int
}

// budget is how many bytes of lists are worth reading to spare some rows their tests.
func (s *indexStep) budget(rows int) int {
	perByte, perLookup := decodedRowsPerByte, decodedRowsPerLookup
	switch t := s.reader.columns[s.column].Type; {
	case s.Kind == index.Ngram:
		return leastBudget + rows/patternRowsPerByte
	case t.Kind.IsArray():
		perByte = patternRowsPerByte
	case t.Layout() == types.LayoutInt64:
		perByte, perLookup = encodedRowsPerByte, encodedRowsPerLookup
	case s.Kind == index.Bitmap && t.Layout() == types.LayoutBytes:
		perByte = encodedRowsPerByte // Strings that repeat are tested by their codes.
	}
	const freeLookups = 4
	if s.Lookups() > freeLookups+rows/perLookup {
		return 0
	}
	return leastBudget + rows/perByte
}

// applies reports whether the index is of use for the reader's slab.
func (s *indexStep) applies() bool {
	if s.slab != s.reader.slab {
		s.slab, s.useful = s.reader.slab, s.search()
	}
	return s.useful
}

// search finds the candidates of the reader's slab, if that pays.
func (s *indexStep) search() bool {
	r := s.reader
	indexed, ok := r.slab.(index.Indexed)
	if !ok {
		return false
	}
	slab, stale := indexed.Index(r.columns[s.column].Ordinal, s.Kind)
	budget := s.budget(r.rows)
	if slab == nil || budget == 0 {
		return false
	}
	if s.resting > 0 {
		s.resting--
		return false
	}
	rows, ok, err := s.searcher.Find(r.ctx, slab, s.Probe, budget)
	exec.Must(err)
	r.bytes, s.searcher.Bytes = r.bytes+s.searcher.Bytes, 0
	switch {
	case !ok:
		s.resting, s.rest = s.rest, min(2*s.rest+1, restMorsels)
		return false
	case rows == nil:
		rows = stale
	default:
		rows.Or(stale)
	}
	s.candidates, s.rest = rows, 0
	return true
}

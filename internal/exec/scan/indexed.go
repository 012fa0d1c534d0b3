package scan

import (
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/text"
	"github.com/basalt/basalt/internal/key"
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

// lookup is a question for a column's index, whose answer has every row that passes a condition.
type lookup struct {
	column int
	*index.Probe
}

// lookupsOf lists the ways in which indexes could narrow a scan, if its slabs have any.
func lookupsOf(s *Scan) (lookups []lookup) {
	if len(s.Conditions) == 0 || !slices.ContainsFunc(s.Slabs, isIndexed) {
		return nil
	}
	for i, column := range s.Columns {
		for _, probe := range probesOf(column, s.Conditions) {
			lookups = append(lookups, lookup{i, probe})
		}
	}
	return lookups
}

func isIndexed(slab segment.Slab) bool {
	_, ok := slab.(index.Indexed)
	return ok
}

func probesOf(column Column, conditions []*expr.Expr) (probes []*index.Probe) {
	lo, hi := types.Null, types.Null
	var literals []string
	for _, e := range conditions {
		if len(e.Args) < 2 || e.Args[0].Op != expr.OpColumn || e.Args[0].Column != column.ID {
			continue
		}
		switch least, most := e.ColumnBounds(); {
		case e.Op == expr.OpCall && e.Args[1].Op == expr.OpConst && !e.Args[1].Value.Null:
			literals = append(literals, text.Literals(e.Func, e.Args[1].Value.Bytes)...)
		case least.Null && most.Null:
		case e.Op == expr.OpEq || e.Op == expr.OpIn:
			values := make([]types.Value, len(e.Args)-1)
			for i, arg := range e.Args[1:] {
				values[i] = arg.Value
			}
			probes = append(probes, index.OneOf(index.Hash, column.Type, values), index.OneOf(index.Bitmap, column.Type, values))
			if len(values) == 1 && index.Ngram.Serves(column.Type) {
				literals = append(literals, values[0].Bytes)
			}
		default:
			lo, hi = inner(column.Type, lo, least, 1), inner(column.Type, hi, most, -1)
		}
	}
	if !lo.Null || !hi.Null {
		probes = append(probes, index.Between(column.Type, lo, hi))
	}
	if probe := index.Containing(literals); probe != nil {
		probes = append(probes, probe)
	}
	return probes
}

// inner picks the higher (1) or lower (-1) of two bounds, where NULL is open.
func inner(t types.Type, a, b types.Value, side int) types.Value {
	if b.Null || !a.Null && key.Compare(t, a, b)*side >= 0 {
		return a
	}
	return b
}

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
	switch {
	case s.Kind == index.Ngram:
		return leastBudget + rows/patternRowsPerByte
	case s.reader.columns[s.column].Type.Layout() == types.LayoutInt64:
		perByte, perLookup = encodedRowsPerByte, encodedRowsPerLookup
	case s.Kind == index.Bitmap && s.reader.columns[s.column].Type.Layout() == types.LayoutBytes:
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

package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"slices"
	"sort"

	"github.com/basalt/basalt/internal/vector"
)

// Searcher answers probes on one goroutine. The zero Searcher is ready.
type Searcher struct {
	// Bytes counts those of the directories and pages that were read.
	Bytes int64

	// found is empty until it has a row. shared has the rows of all the lists so far.
	found, shared vector.Mask
	visits        []visit
}

// visit is a span, and the pages [from, to) that may have its terms.
type visit struct {
	span
	from, to, bytes int
}

// Find returns the rows that may answer the probe, or nil if none does. They are the caller's
// until the next call. It reads lists of at most about budget bytes, where a row takes one to
// three, and returns false if those do not suffice.
func (s *Searcher) Find(ctx context.Context, slab *Slab, p *Probe, budget int) (rows vector.Mask, ok bool, err error) {
	stored, dir, release, err := slab.directory(ctx)
	if err != nil {
		return nil, false, err
	}
	defer release()
	s.Bytes += int64(len(dir))
	s.visits = s.visits[:0]
	for _, sp := range p.spans {
		v := visit{span: sp}
		v.from = sort.Search(dir.pages(), func(i int) bool { return dir.page(i).last >= sp.lo })
		v.to = sort.Search(dir.pages(), func(i int) bool { return dir.page(i).first > sp.hi })
		if v.from < v.to {
			v.bytes = dir.page(v.to-1).to - dir.page(v.from).from
		}
		s.visits = append(s.visits, v)
	}
	search := search{s, ctx, slab, stored, dir, budget}
	if p.each {
		return search.intersect()
	}
	return search.unite()
}

// search is one probe of one slab.
type search struct {
	*Searcher
	ctx    context.Context
	slab   *Slab
	stored *storedSlab
	dir    directory
	budget int
}

// mask returns found for writing. Most slabs lack a needle, so it is not cleared until then.
func (s *search) mask() vector.Mask {
	if len(s.found) == 0 {
		s.found = s.found.None(s.slab.rows)
	}
	return s.found
}

func (s *search) unite() (rows vector.Mask, ok bool, err error) {
	s.found = s.found[:0]
	for _, v := range s.visits {
		if whole, err := s.collect(v); !whole {
			return nil, false, err
		}
	}
	if len(s.found) == 0 {
		return nil, true, nil
	}
	return s.found, true, nil
}

// intersect starts with the shortest lists, and passes over those that it cannot afford.
func (s *search) intersect() (rows vector.Mask, ok bool, err error) {
	slices.SortStableFunc(s.visits, func(a, b visit) int { return cmp.Compare(a.bytes, b.bytes) })
	for _, v := range s.visits {
		s.found = s.found[:0]
		switch whole, err := s.collect(v); {
		case err != nil:
			return nil, false, err
		case !whole:
		case rows == nil && len(s.found) > 0:
			s.shared, s.found = s.found, s.shared
			rows = s.shared
		case len(s.found) == 0:
			return nil, true, nil
		default:
			if rows.And(s.found); !rows.Any() {
				return nil, true, nil
			}
		}
	}
	return rows, rows != nil, nil
}

// collect adds the rows of a span's terms to found, and reports whether it has them all.
func (s *search) collect(v visit) (whole bool, err error) {
	// The pages at either end may be mostly other terms.
	if v.bytes > s.budget+min(v.to-v.from, 2)*pageBytes {
		return false, nil
	}
	for i := v.from; i < v.to; i++ {
		data, release, err := s.slab.page(s.ctx, s.stored, s.dir, i)
		if err != nil {
			return false, err
		}
		s.Bytes += int64(len(data))
		whole, sound := s.collectPage(data, s.dir.page(i).first, v.span)
		if release(); !sound {
			return false, s.slab.malformed(i)
		}
		if !whole {
			return false, nil
		}
	}
	return true, nil
}

func (s *search) collectPage(data []byte, term int64, wanted span) (whole, sound bool) {
	for len(data) > 0 {
		step, n := binary.Uvarint(data)
		if n <= 0 {
			return false, false
		}
		if term += int64(step); term > wanted.hi {
			break
		}
		head, m := binary.Uvarint(data[n:])
		if m <= 0 {
			return false, false
		}
		data = data[n+m:]
		var gaps []byte
		if head&1 == 0 {
			if head>>1 > uint64(len(data)) {
				return false, false
			}
			gaps, data = data[:head>>1], data[head>>1:]
		}
		switch {
		case term < wanted.lo:
		case head == 0 || m+len(gaps) > s.budget:
			return false, true
		case head&1 == 1 && head>>1 < uint64(s.slab.rows):
			s.mask().Set(int(head >> 1))
			s.budget -= m
		case head&1 == 0 && setRows(s.mask(), gaps, s.slab.rows):
			s.budget -= m + len(gaps)
		default:
			return false, false
		}
	}
	return true, true
}

// setRows sets the rows of a list, and returns false if it is not a list of a slab's rows.
func setRows(found vector.Mask, gaps []byte, rows int) bool {
	for row := 0; len(gaps) > 0; row++ {
		gap, n := binary.Uvarint(gaps)
		if n <= 0 || gap >= uint64(rows-row) {
			return false
		}
		row, gaps = row+int(gap), gaps[n:]
		found.Set(row)
	}
	return true
}

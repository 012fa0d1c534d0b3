package encoding

import (
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// sparseRunsFactor is how many rows there must be for each kept one, before finding the kept rows'
// runs one by one beats expanding them all.
const sparseRunsFactor = 16

// runs is run-length coding with a bitmap in place of lengths, so that masks move between rows and
// runs a word at a time. Filters then test each run once.
type runs struct {
	arena  *memory.Arena
	starts vector.Mask // the first row of each run
	count  int
	values stream
	before []int32 // how many runs start before each block

	rowMask, runMask vector.Mask
	picks            []uint32
	lanes64          runLanes[int64]
	lanes32          runLanes[uint32]
}

// runLanes is what decoding needs for one type of output.
type runLanes[T any] struct {
	values, rows []T

	decode   func(dst []T, from, to int, keep vector.Mask)
	expand   func(dst, values []T, starts []uint64)
	compress func(dst, src []T, keep []uint64)
	gather   func(dst, src []T, rows []uint32)
}

func (s *runs) reset(r *field.Reader, rows int, allowed scheme, arena *memory.Arena) {
	if s.before == nil {
		s.lanes64 = runLanes[int64]{expand: kernel.ExpandRuns64, compress: kernel.Compress64, gather: kernel.Gather64}
		s.lanes32 = runLanes[uint32]{expand: kernel.ExpandRuns32, compress: kernel.Compress32, gather: kernel.Gather32}
		s.lanes64.decode = func(dst []int64, from, to int, keep vector.Mask) { s.values.decode(dst, from, to, keep) }
		s.lanes32.decode = s.values.packed.decode32
	}
	s.arena, s.starts, s.count, s.before = arena, readMask(r, rows), 0, s.before[:0]
	if r.Err() != nil || !s.starts.Has(0) {
		r.Fail("the first row starts no run")
		return
	}
	for at := 0; at < rows; at += blockRows {
		s.before = append(s.before, int32(s.count))
		s.count += maskOf(s.starts, at, min(at+blockRows, rows)).Count()
	}
	s.values.reset(r, s.count, allowed, arena)
}

// runOf returns the run that holds a row.
func (s *runs) runOf(row int) int {
	whole := s.starts[row&^(blockRows-1)>>6 : row>>6]
	return int(s.before[row>>blockShift]) + whole.Count() + bits.OnesCount64(s.starts[row>>6]<<(63-row&63)) - 1
}

func (s *runs) decode(dst []int64, from, to int, keep vector.Mask) {
	decodeRuns(s, &s.lanes64, dst, from, to, keep)
}

func (s *runs) decode32(dst []uint32, from, to int, keep vector.Mask) {
	decodeRuns(s, &s.lanes32, dst, from, to, keep)
}

func decodeRuns[T any](s *runs, l *runLanes[T], dst []T, from, to int, keep vector.Mask) {
	first, end := s.runOf(from), s.runOf(to-1)+1
	aligned := first &^ 63
	if keep != nil && len(dst)*sparseRunsFactor < to-from {
		wanted := s.pickRuns(len(dst), from, keep, first-aligned, end-aligned)
		l.values = memory.Resize(s.arena, l.values[:0], wanted)
		l.decode(l.values, aligned, end, s.runMask)
		l.gather(dst, l.values, s.picks)
		return
	}
	l.values = memory.Resize(s.arena, l.values[:0], end-aligned)
	l.decode(l.values, aligned, end, nil)
	if keep == nil {
		l.expand(dst, l.values[first-aligned:], maskOf(s.starts, from, to))
		return
	}
	l.rows = memory.Resize(s.arena, l.rows[:0], to-from)
	l.expand(l.rows, l.values[first-aligned:], maskOf(s.starts, from, to))
	l.compress(dst, l.rows, keep)
}

// pickRuns sets runMask to the runs that hold the count kept rows, where row from is in run first,
// and picks to each row's place among those runs. It returns how many there are.
func (s *runs) pickRuns(count, from int, keep vector.Mask, first, end int) int {
	s.runMask, s.picks = s.runMask.None(end), memory.Resize(s.arena, s.picks[:0], count)
	starts, wanted, picks := s.starts[from>>6:][:len(keep)], s.runMask, s.picks[:0]
	before, previous, picked := first-int(starts[0]&1), -1, uint32(0)
	for i, word := range keep {
		for ; word != 0; word &= word - 1 {
			run := before + bits.OnesCount64(starts[i]&(word^(word-1)))
			if run != previous {
				picked++
			}
			wanted.Set(run)
			picks, previous = append(picks, picked-1), run
		}
		before += bits.OnesCount64(starts[i])
	}
	return int(picked)
}

func (s *runs) filterRange(keep vector.Mask, lo, hi int64) {
	s.values.filterRange(s.keptRuns(keep), lo, hi)
	s.keepRows(keep)
}

func (s *runs) filterSet(keep vector.Mask, set bitSet) {
	s.values.filterSet(s.keptRuns(keep), set)
	s.keepRows(keep)
}

// keptRuns sets runMask to the runs that hold a kept row.
func (s *runs) keptRuns(keep vector.Mask) vector.Mask {
	s.rowMask, s.runMask = memory.Resize(s.arena, s.rowMask[:0], len(keep)), s.runMask.None(s.count)
	// Adding ones at the rows that start no run carries each kept row to the start of the next run.
	starts, reached := s.starts[:len(keep)], s.rowMask[:len(keep)]
	var carry, spill uint64
	for i, word := range keep {
		next, inside := word<<1|spill, ^starts[i]
		var sum uint64
		sum, carry = bits.Add64(next&inside, inside, carry)
		reached[i], spill = sum|next, word>>63
	}
	kernel.CompressBits(s.runMask, reached, starts)
	// Each bit now speaks of the run before its own, and the last run's has left the mask.
	wanted, above := s.runMask, uint64(0)
	for i := len(wanted) - 1; i >= 0; i-- {
		wanted[i], above = wanted[i]>>1|above, wanted[i]<<63
	}
	if carry|spill != 0 {
		wanted.Set(s.count - 1)
	}
	return wanted
}

// keepRows clears the rows of the runs that runMask lacks.
func (s *runs) keepRows(keep vector.Mask) {
	starts, passed := s.starts[:len(keep)], s.rowMask[:len(keep)]
	copy(passed, starts)
	kernel.DepositBits(passed, s.runMask)
	// A one added just after a run's start carries through the rest of the run, and flips it.
	var carry, spill uint64
	for i, word := range passed {
		inside := ^starts[i]
		var sum uint64
		sum, carry = bits.Add64(word<<1|spill, inside, carry)
		keep[i] &= word | inside&^sum
		spill = word >> 63
	}
}

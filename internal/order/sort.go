// Package order sorts rows, for ORDER BY and for clustering keys.
//
// The sort keys become a list of levels, each of which gives every row one unsigned word.
// Narrow columns share a level, and a string level yields seven more bytes each time that it is
// asked. A radix sort orders the rows by the first level, and then only the ties by the next.
package order

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// insertionRows is the most rows for which insertion beats another radix pass.
	insertionRows = 32
	// maxRadixBits keeps a pass's counters and write streams in the first-level cache.
	maxRadixBits = 11
	// parallelRows is the fewest rows that repay starting goroutines.
	parallelRows = 1 << 16
)

// Key is one term of a sort order.
type Key struct {
	Column                 int
	Descending, NullsFirst bool
}

// Rows returns the row numbers of b, which may be of any length, in order. The sort is stable.
func Rows(arena *memory.Arena, b *vector.Batch, keys []Key) []uint32 {
	return RowsParallel(context.Background(), arena, b, keys, 1)
}

// RowsParallel is Rows on several goroutines. If ctx ends, it unwinds as a refused allocation does.
func RowsParallel(ctx context.Context, arena *memory.Arena, b *vector.Batch, keys []Key, workers int) []uint32 {
	rows := memory.Raw[uint32](arena, b.Len)
	for i := range rows {
		rows[i] = uint32(i)
	}
	if b.Len < 2 {
		return rows
	}
	s := sorter{
		ctx: ctx, levels: newLevels(arena, b, keys),
		rows: rows, spareRows: memory.Raw[uint32](arena, b.Len),
		words: memory.Raw[uint64](arena, b.Len), spareWords: memory.Raw[uint64](arena, b.Len),
	}
	if len(s.levels) > 0 {
		s.sort(workers)
	}
	for i := range s.levels {
		s.levels[i].release(arena)
	}
	memory.Free(arena, s.spareRows)
	memory.Free(arena, s.words)
	memory.Free(arena, s.spareWords)
	if ctx.Err() != nil {
		panic(sqlerr.From(context.Cause(ctx)))
	}
	return rows
}

// run is rows that tie on everything before a level, and on its first depth bytes.
type run struct {
	from, to     int
	level, depth int
	loaded       bool // whether words holds the level's words
}

// sorter's slices are parallel, so disjoint runs can be sorted at the same time.
type sorter struct {
	ctx               context.Context
	levels            []level
	rows, spareRows   []uint32
	words, spareWords []uint64
}

func (s *sorter) sort(workers int) {
	runs := []run{{to: len(s.rows)}}
	if workers == 1 || len(s.rows) < parallelRows {
		s.finish(runs)
		return
	}
	// Split until no run is a large share of the work, then deal them out.
	var small []run
	for len(runs) > 0 {
		r := runs[len(runs)-1]
		if runs = runs[:len(runs)-1]; r.to-r.from > len(s.rows)/(2*workers) {
			runs = s.split(r, runs)
		} else {
			small = append(small, r)
		}
	}
	slices.SortFunc(small, func(a, b run) int { return cmp.Compare(b.to-b.from, a.to-a.from) })
	var next atomic.Int64
	var group sync.WaitGroup
	for range workers {
		group.Go(func() {
			var stack []run
			for i := next.Add(1) - 1; i < int64(len(small)); i = next.Add(1) - 1 {
				stack = s.finish(append(stack, small[i]))
			}
		})
	}
	group.Wait()
}

// finish sorts the runs on the stack, and returns it empty.
func (s *sorter) finish(stack []run) []run {
	for len(stack) > 0 {
		stack = s.split(stack[len(stack)-1], stack[:len(stack)-1])
	}
	return stack
}

// split makes one pass over r, and adds the runs that are still unordered to pending.
func (s *sorter) split(r run, pending []run) []run {
	if s.ctx.Err() != nil {
		return pending[:0]
	}
	words, rows := s.words[r.from:r.to], s.rows[r.from:r.to]
	if !r.loaded {
		s.levels[r.level].load(words, rows, r.depth)
	}
	if len(words) <= insertionRows {
		insertionSort(words, rows)
		return s.addTies(r, pending)
	}
	if slices.IsSorted(words) {
		return s.addTies(r, pending)
	}
	lo, hi := slices.Min(words), slices.Max(words)
	radixBits := min(bits.Len(uint(len(words)))-2, maxRadixBits)
	shift := uint(max(bits.Len64(hi-lo)-radixBits, 0)) & 63
	const digitMask = 1<<maxRadixBits - 1
	var starts [1 << maxRadixBits]uint32
	for _, w := range words {
		starts[(w-lo)>>shift&digitMask]++
	}
	at := 0
	for digit, count := range starts[:(hi-lo)>>shift+1] {
		if count > 1 {
			pending = append(pending, run{r.from + at, r.from + at + int(count), r.level, r.depth, true})
		}
		starts[digit] = uint32(at)
		at += int(count)
	}
	spareWords, spareRows := s.spareWords[r.from:r.to], s.spareRows[r.from:r.to]
	for i, w := range words {
		start := &starts[(w-lo)>>shift&digitMask]
		spareWords[*start], spareRows[*start] = w, rows[i]
		*start++
	}
	copy(words, spareWords)
	copy(rows, spareRows)
	return pending
}

// addTies adds the runs of equal words in r, which is sorted, if more can tell them apart.
func (s *sorter) addTies(r run, pending []run) []run {
	level, last := &s.levels[r.level], r.level == len(s.levels)-1
	if last && level.strings == nil {
		return pending
	}
	for to := r.from; to < r.to; {
		from := to
		to++
		for to < r.to && s.words[to] == s.words[from] {
			to++
		}
		switch {
		case to-from == 1:
		case level.continues(s.words[from]):
			pending = append(pending, run{from: from, to: to, level: r.level, depth: r.depth + stringStepBytes})
		case !last:
			pending = append(pending, run{from: from, to: to, level: r.level + 1})
		}
	}
	return pending
}

func insertionSort(words []uint64, rows []uint32) {
	for i := 1; i < len(words); i++ {
		word, row, j := words[i], rows[i], i
		for ; j > 0 && words[j-1] > word; j-- {
			words[j], rows[j] = words[j-1], rows[j-1]
		}
		words[j], rows[j] = word, row
	}
}

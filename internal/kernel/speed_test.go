package kernel

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

const benchRows = 2048

func filled[T any](n int, element func() T) []T {
	s := make([]T, n)
	for i := range s {
		s[i] = element()
	}
	return s
}

// masks cycles through more masks than the branch predictor can learn.
type masks struct {
	all     [][]uint64
	counts  []int
	scratch []uint64
	at      int
}

func newMasks(percent int) *masks {
	m := new(masks)
	for range 2048 {
		mask := make([]uint64, benchRows/64)
		for row := range benchRows {
			mask[row/64] |= boolBit(rand.IntN(100) < percent) << (row % 64)
		}
		m.all, m.counts = append(m.all, mask), append(m.counts, count(mask))
	}
	return m
}

// next returns a copy of the next mask, and its count.
func (m *masks) next() ([]uint64, int) {
	m.at = (m.at + 1) % len(m.all)
	m.scratch = append(m.scratch[:0], m.all[m.at]...)
	return m.scratch, m.counts[m.at]
}

func (m *masks) keep() []uint64 {
	keep, _ := m.next()
	return keep
}

// BenchmarkKernels times one batch, in cache, at each level.
func BenchmarkKernels(b *testing.B) {
	run := func(name string, kernel func()) {
		b.Run(name, func(b *testing.B) {
			atEachLevel(b, func(b *testing.B) {
				for b.Loop() {
					kernel()
				}
			})
		})
	}
	below := func(n int) []uint32 { return filled(benchRows, func() uint32 { return uint32(rand.IntN(n)) }) }
	x, y, out, out32 := filled(benchRows, rand.Int64), filled(benchRows, rand.Int64), make([]int64, benchRows), make([]uint32, benchRows)
	keys, rows, few, far := filled(benchRows, func() int64 { return rand.Int64N(1 << 20) }), below(benchRows), below(4), below(1<<14)
	packed, set, floats := view[byte](filled(benchRows+8, rand.Uint64)), filled(1<<14, rand.Uint64), filled(benchRows, rand.Float64)
	all, mask := newMasks(100), make([]uint64, benchRows)

	for _, width := range []int{4, 12, 20, 40} {
		run(fmt.Sprint("Unpack64,bits=", width), func() { Unpack64(out, packed, 1, width) })
		run(fmt.Sprint("Pack,bits=", width), func() { Pack(view[byte](mask), x, 1, width) })
		run(fmt.Sprint("FilterPacked,bits=", width), func() { FilterPacked(all.keep(), packed, width, 1, lowBits(width)/2) })
	}
	run("Unpack32,bits=12", func() { Unpack32(out32, packed, 1, 12) })
	for _, percent := range []int{2, 15, 50, 98} {
		m := newMasks(percent)
		runKept := func(name string, kernel func(keep []uint64, count int)) {
			run(fmt.Sprint(name, ",kept=", percent), func() { kernel(m.next()) })
		}
		for _, width := range []int{6, 20} {
			runKept(fmt.Sprint("UnpackKept64,bits=", width), func(keep []uint64, n int) { UnpackKept64(out[:n], packed, 1, width, keep) })
			runKept(fmt.Sprint("FilterPackedSet,bits=", width), func(keep []uint64, _ int) { FilterPackedSet(keep, packed, width, 0, set) })
		}
		runKept("Compress64", func(keep []uint64, n int) { Compress64(out[:n], x, keep) })
		runKept("Compress32", func(keep []uint64, n int) { Compress32(out32[:n], rows, keep) })
		runKept("MaskRows", func(keep []uint64, _ int) { MaskRows(out32, keep) })
		runKept("SumKept", func(keep []uint64, _ int) { SumKept(x, keep) })
		runKept("FilterRange", func(keep []uint64, _ int) { FilterRange(keep, x, 0, 1<<62) })
		runKept("FilterSet", func(keep []uint64, _ int) { FilterSet(keep, keys, 0, set) })
		runKept("FilterCodes", func(keep []uint64, _ int) { FilterCodes(keep, far, set[:256]) })
		runKept("FilterBloom", func(keep []uint64, _ int) { FilterBloom(keep, x, set) })
		runKept("ExpandRuns64", func(keep []uint64, _ int) { ExpandRuns64(out, x, keep) })
	}
	run("Gather64", func() { Gather64(out, x, rows) })
	run("Gather64,of=4", func() { Gather64(out, x[:4], few) })
	run("Gather32", func() { Gather32(out32, far, rows) })
	before := make([]uint32, len(set))
	run("Rank", func() { Rank(out32, keys, 0, set, before) })
	run("Prefetch", func() { Prefetch(unsafe.Pointer(&set[0]), far, 3) })
	run("Hash", func() { Hash(out, x) })
	run("Add", func() { Add(out, x, y) })
	run("Mul", func() { Mul(out, x, y) })
	run("AddKey", func() { AddKey(out32, x, 1, 3) })
	run("MinMax", func() { MinMax(x) })
	run("Max32", func() { Max32(rows) })
	run("Sum", func() { Sum(x) })
	run("MatchCodes", func() { MatchCodes(mask[:benchRows/64], few, 1) })
	run("Boundaries", func() { Boundaries(mask[:benchRows/64], x) })
	run("MulFloat", func() { MulFloat(view[float64](out), floats, floats) })
	run("SumFloat", func() { SumFloat(floats) })
	run("SpansFromLengths", func() { SpansFromLengths(out, 0) })

	text := filled(benchRows*100, func() byte { return "etaoinshrdlucpqf ,"[rand.IntN(18)] })
	copied := make([]byte, len(text))
	for _, longest := range []int{16, 100} {
		spans := filled(benchRows, func() int64 { return rand.Int64N(int64(longest)) + 1 })
		SpansFromLengths(spans, 0)
		spans64, moved := view[uint64](spans), slices.Clone(spans)
		run(fmt.Sprint("HashStrings,bytes=", longest/2), func() { HashStrings(out, spans64, text) })
		run(fmt.Sprint("CopyStrings,bytes=", longest/2), func() { CopyStrings(copied, 0, view[uint64](moved), text) })
		run(fmt.Sprint("FilterStringsEq,bytes=", longest/2), func() { FilterStringsEq(all.keep(), spans64, text, spans64, copied) })
		run(fmt.Sprint("MeasureSpans,bytes=", longest/2), func() { MeasureSpans(spans64) })
	}
	run("Index", func() { Index(text, []byte("special")) })
	run("IsASCII", func() { IsASCII(text) })
	run("FlipCase", func() { FlipCase(copied, text, 'a') })
	words := make([]uint64, len(text)/64)
	run("MatchBytes", func() { MatchBytes(words, text, ',') })
}

package encoding

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/vector"
)

// intEncoder writes streams. A scheme that nests a stream hands it to the next encoder down,
// which has buffers of its own.
type intEncoder struct {
	arena *memory.Arena
	inner *intEncoder

	// What measure found.
	base       int64
	step, span uint64
	quotients  []int64 // the values themselves if step is one, in which case they are offset by base
	frames     []frame // empty if one frame serves about as well
	packedBits int

	divided, nested []int64
	starts          vector.Mask
	distinct        distinctValues
}

// clearlySmaller reports whether a scheme that is slower to scan saves enough to be worth it.
func clearlySmaller(sizeBits, thanBits, rows int) bool {
	const leastBitsSavedPerRow = 3
	return sizeBits*3 <= thanBits*2 && thanBits-sizeBits >= rows*leastBitsSavedPerRow
}

func (e *intEncoder) next() *intEncoder {
	made(&e.inner).arena = e.arena
	return e.inner
}

// append writes values, of which about distinct differ, in the best of the allowed schemes.
// Codes, for which schemeSequence is never allowed, also keep a step of one.
func (e *intEncoder) append(dst []byte, values []int64, allowed scheme, distinct int) []byte {
	rows := len(values)
	e.measure(values, allowed&schemeSequence != 0)
	if allowed&schemeSequence != 0 && rows > 2 && e.span == uint64(rows-1) && e.isSequence() {
		return binary.AppendUvarint(binary.AppendVarint(append(dst, byte(schemeSequence)), e.base), e.step)
	}
	if allowed&schemeRuns == 0 || rows < smallRows || e.span == 0 {
		return e.appendPacked(dst)
	}
	e.starts = memory.Resize(e.arena, e.starts[:0], vector.MaskWords(rows))
	kernel.Boundaries(e.starts, values)
	e.starts.Set(0)
	runCount := e.starts.Count()
	// A block of runs covers more rows than a block of rows, and so a wider range.
	runWidth := min(e.packedBits/rows+bits.Len(uint(rows/runCount)), bits.Len64(e.span))
	best, useRuns := e.packedBits, clearlySmaller(rows+runCount*runWidth, e.packedBits, rows)
	if useRuns {
		best = rows + runCount*runWidth
	}
	if allowed&schemeDictionary != 0 {
		width := bits.Len(uint(distinct))
		if clearlySmaller(64*distinct+min(rows*width, rows+runCount*width), best, rows) {
			return e.appendDictionary(dst, values, distinct)
		}
	}
	if !useRuns {
		return e.appendPacked(dst)
	}
	e.nested = memory.Resize(e.arena, e.nested[:0], runCount)
	kernel.Compress64(e.nested, values, e.starts)
	return e.next().append(appendWords(append(dst, byte(schemeRuns)), e.starts), e.nested, allowed&leafSchemes, 0)
}

func (e *intEncoder) appendDictionary(dst []byte, values []int64, distinct int) []byte {
	e.nested = memory.Resize(e.arena, e.nested[:0], len(values))
	entries := e.distinct.numbers(e.arena, e.nested, values, distinct)
	dst = appendWords(field.AppendCount(append(dst, byte(schemeDictionary)), len(entries)), entries)
	return e.next().append(dst, e.nested, codeSchemes, 0)
}

// measure works out how values would be packed.
func (e *intEncoder) measure(values []int64, divide bool) {
	e.frames = e.frames[:0]
	least, most := int64(math.MaxInt64), int64(math.MinInt64)
	for part := range slices.Chunk(values, blockRows) {
		lo, hi := kernel.MinMax(part)
		e.frames = append(e.frames, frame{uint64(lo), uint64(hi - lo)})
		least, most = min(least, lo), max(most, hi)
	}
	e.base, e.step, e.quotients = least, 1, values
	if divide && least != most {
		e.divide(values, uint64(most-least))
	}
	e.span = uint64(most-least) / e.step
	blockBits := 0
	for i, f := range e.frames {
		e.frames[i] = frame{(f.low - uint64(least)) / e.step, f.span / e.step}
		blockBits += 128 + e.frames[i].width()*min(blockRows, len(values)-i*blockRows)
	}
	// One frame scans in one call, so blocks must save more than half a bit a row.
	e.packedBits = len(values) * bits.Len64(e.span)
	if len(e.frames) > 1 && blockBits+len(values)/2 < e.packedBits {
		e.packedBits = blockBits
	} else {
		e.frames = e.frames[:0]
	}
}

// divide finds the greatest step that divides every value's distance from the base.
func (e *intEncoder) divide(values []int64, span uint64) {
	step := span
	for i := 0; i < len(values) && step > 1; i += len(values)/16 + 1 {
		step = gcd(step, uint64(values[i]-e.base))
	}
	for step > 1 {
		e.divided = memory.Resize(e.arena, e.divided[:0], len(values))
		failed := divideExactly(e.divided, values, e.base, step)
		if failed < 0 {
			e.step, e.quotients = step, e.divided
			return
		}
		step = gcd(step, uint64(values[failed]-e.base))
	}
}

func gcd(a, b uint64) uint64 {
	for b != 0 {
		a, b = b, a%b
	}
	return a
}

// divideExactly sets dst to (values-base)/step, and returns the first row with a remainder, or -1.
// It multiplies by the inverse of step's odd part, which maps exactly the multiples to small numbers.
func divideExactly(dst, values []int64, base int64, step uint64) int {
	twos := bits.TrailingZeros64(step)
	odd, limit := step>>twos, math.MaxUint64/step
	inverse := odd
	for range 5 { // Newton's method doubles the correct bits, starting from three.
		inverse *= 2 - odd*inverse
	}
	for i, v := range values {
		quotient := bits.RotateLeft64(uint64(v-base)*inverse, -twos)
		if quotient > limit {
			return i
		}
		dst[i] = int64(quotient)
	}
	return -1
}

// origin is the element of quotients that stands for the base.
func (e *intEncoder) origin() int64 {
	if e.step == 1 {
		return e.base
	}
	return 0
}

func (e *intEncoder) isSequence() bool {
	origin := e.origin()
	for i, q := range e.quotients {
		if q-origin != int64(i) {
			return false
		}
	}
	return true
}

func (e *intEncoder) appendPacked(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendVarint(append(dst, byte(schemePacked)), e.base), e.span)
	if e.span == 0 {
		return dst
	}
	dst = binary.AppendUvarint(dst, e.step)
	if len(e.quotients) > blockRows {
		dst = field.AppendCount(dst, min(len(e.frames), 1))
	}
	if len(e.frames) == 0 {
		return appendBits(dst, e.quotients, e.origin(), bits.Len64(e.span))
	}
	dst = appendWords(dst, e.frames)
	for i, f := range e.frames {
		part := e.quotients[i*blockRows : min((i+1)*blockRows, len(e.quotients))]
		dst = appendBits(dst, part, e.origin()+int64(f.low), f.width())
	}
	return dst
}

// appendBits packs values, less base.
func appendBits(dst []byte, values []int64, base int64, width int) []byte {
	size := kernel.PackedBytes(len(values), width)
	dst = slices.Grow(dst, size+kernel.Padding)
	kernel.Pack(dst[len(dst):len(dst)+size+kernel.Padding], values, base, width)
	return dst[:len(dst)+size]
}

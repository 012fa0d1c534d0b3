package aggregate

import (
	"math"
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

var (
	errFloatOverflow = sqlerr.New(sqlerr.NumericValueOutOfRange, "value out of range: overflow")
	wideType         = types.Fixed(types.MaxDigitsInt128, 0)
)

// integerSum adds integers and fixed-point numerics, and counts. It keeps words for as long as no
// sum can have overflowed one, and 128 bits from then on.
type integerSum struct {
	arena *memory.Arena
	words []int64
	// reach bounds the magnitude of every word.
	reach  uint64
	wides  []types.Int128
	isWide bool
}

func (s *integerSum) grow(groups int) {
	if s.isWide {
		s.wides = memory.Extend(s.arena, s.wides, groups, types.Int128{})
	} else {
		s.words = memory.Extend(s.arena, s.words, groups, 0)
	}
}

func (s *integerSum) reset() {
	s.words, s.wides, s.reach, s.isWide = s.words[:0], s.wides[:0], 0, false
}

// count adds one for each row but those of skip. Counts never leave their words.
func (s *integerSum) count(to *assignment, skip vector.Mask) {
	words := s.words
	for _, subset := range to.few {
		words[subset.group] += int64(subset.count)
		for i, word := range skip {
			words[subset.group] -= int64(bits.OnesCount64(word & subset.rows[i]))
		}
	}
	if len(to.few) > 0 {
		return
	}
	prefetch(words, to)
	for _, group := range to.numbers {
		words[group]++
	}
	for row := range skip.Rows() {
		words[to.numbers[row]]--
	}
}

// batchReach bounds the magnitude of any sum of a vector's words, up to MaxUint64.
func batchReach(words []int64) uint64 {
	lo, hi := kernel.MinMax(words)
	over, reach := bits.Mul64(max(uint64(max(hi, 0)), -uint64(min(lo, 0))), uint64(len(words)))
	if over != 0 {
		return math.MaxUint64
	}
	return reach
}

func (s *integerSum) add(to *assignment, v *vector.Vector) {
	if v.Type.Words() == 2 {
		s.widen()
		for row, x := range v.Wides() {
			s.wides[to.numbers[row]] = s.wides[to.numbers[row]].Add(x)
		}
		return
	}
	reach := batchReach(v.Words)
	if !s.isWide && reach > math.MaxInt64-s.reach {
		s.widen()
	}
	s.reach += reach
	switch values := v.Words[:len(to.numbers)]; {
	case len(to.few) > 0 && reach <= math.MaxInt64:
		// The last group gets what the others leave, which needs no mask.
		rest := kernel.Sum(values)
		for _, subset := range to.few[1:] {
			sum := kernel.SumKept(values, subset.rows)
			s.addTo(subset.group, sum)
			rest -= sum
		}
		s.addTo(to.few[0].group, rest)
	case s.isWide:
		wides := s.wides
		for row, group := range to.numbers {
			wides[group] = wides[group].Add(types.Widen(values[row]))
		}
	default:
		words := s.words
		prefetch(words, to)
		for row, group := range to.numbers {
			words[group] += values[row]
		}
	}
}

func (s *integerSum) addTo(group uint32, x int64) {
	if s.isWide {
		s.wides[group] = s.wides[group].Add(types.Widen(x))
	} else {
		s.words[group] += x
	}
}

func (s *integerSum) widen() {
	if s.isWide {
		return
	}
	s.wides, s.isWide = memory.Resize(s.arena, s.wides, len(s.words)), true
	for group, word := range s.words {
		s.wides[group] = types.Widen(word)
	}
	memory.Free(s.arena, s.words)
	s.words = nil
}

func (s *integerSum) read(out *vector.Vector, groups []uint32) {
	if s.isWide {
		out.Gather(&vector.Vector{Type: wideType, Words: memory.View[int64](s.wides)}, groups)
	} else {
		out.Gather(&vector.Vector{Type: types.Int8, Words: s.words}, groups)
	}
}

// floatSum adds floats, and fails as PostgreSQL does where finite terms make an infinite sum.
type floatSum struct {
	arena *memory.Arena
	sums  []float64
	// careful is set once a term was large enough for a sum to overflow.
	careful bool
	keys    []int64
	kept    []int64
}

// minusZero changes no float that it is added to, whereas zero changes minus zero.
var minusZero = math.Copysign(0, -1)

func (s *floatSum) grow(groups int) { s.sums = memory.Extend(s.arena, s.sums, groups, minusZero) }

func sumFloats(values []float64) float64 {
	sum := kernel.SumFloat(values)
	if sum == 0 && !slices.ContainsFunc(values, func(x float64) bool { return !math.Signbit(x) }) {
		return minusZero
	}
	return sum
}

func (s *floatSum) reset() { s.sums, s.careful = s.sums[:0], false }

// safeTermBits is the float below which 2^64 terms cannot overflow.
var safeTermBits = int64(math.Float64bits(0x1p958))

func (s *floatSum) add(to *assignment, v *vector.Vector) {
	s.keys = memory.Resize(nil, s.keys, v.Len)
	kernel.FloatKeys(s.keys, v.Floats())
	lo, hi := kernel.MinMax(s.keys)
	s.careful = s.careful || lo < -safeTermBits || hi > safeTermBits
	switch sums, values := s.sums, v.Floats()[:len(to.numbers)]; {
	case s.careful:
		for row, group := range to.numbers {
			sum := sums[group] + values[row]
			if math.IsInf(sum, 0) && !math.IsInf(sums[group], 0) && !math.IsInf(values[row], 0) {
				panic(errFloatOverflow)
			}
			sums[group] = sum
		}
	case len(to.few) == 1:
		sums[to.few[0].group] += sumFloats(values)
	case len(to.few) > 0:
		for _, subset := range to.few {
			s.kept = memory.Resize(nil, s.kept, subset.count)
			kernel.Compress64(s.kept, v.Words, subset.rows)
			sums[subset.group] += sumFloats(memory.View[float64](s.kept))
		}
	default:
		prefetch(memory.View[int64](sums), to)
		for row, group := range to.numbers {
			sums[group] += values[row]
		}
	}
}

func (s *floatSum) read(out *vector.Vector, groups []uint32) {
	out.Gather(&vector.Vector{Type: types.Float8, Words: memory.View[int64](s.sums)}, groups)
}

type intervalSum struct {
	arena *memory.Arena
	sums  []types.Int128
}

func (s *intervalSum) grow(groups int) {
	s.sums = memory.Extend(s.arena, s.sums, groups, types.Int128{})
}

func (s *intervalSum) reset() { s.sums = s.sums[:0] }

func (s *intervalSum) add(to *assignment, v *vector.Vector) {
	for row, x := range v.Wides() {
		sum, err := datetime.AddIntervals(s.sums[to.numbers[row]], x)
		exec.Must(err)
		s.sums[to.numbers[row]] = sum
	}
}

func (s *intervalSum) read(out *vector.Vector, groups []uint32) {
	out.Gather(&vector.Vector{Type: types.Interval, Words: memory.View[int64](s.sums)}, groups)
}

// numericSum adds numerics whose sum may have any number of digits.
type numericSum struct {
	arena *memory.Arena
	sums  []numeric.Sum
	// charge stands in the memory budget for sums, which holds pointers and so is on the Go heap.
	charge []byte
}

func (s *numericSum) grow(groups int) {
	const bytesPerSum = 64
	if added := groups - len(s.sums); added > 0 {
		if groups*bytesPerSum > len(s.charge) {
			memory.Free(s.arena, s.charge)
			s.charge = memory.Raw[byte](s.arena, 2*groups*bytesPerSum)
		}
		s.sums = slices.Grow(s.sums, added)[:groups]
		clear(s.sums[groups-added:])
	}
}

func (s *numericSum) reset() { s.sums = s.sums[:0] }

func (s *numericSum) add(to *assignment, v *vector.Vector) {
	scale, layout := int(v.Type.Scale), v.Type.Layout()
	for row, group := range to.numbers {
		switch layout {
		case types.LayoutBytes:
			s.sums[group].Add(v.Bytes(row))
		case types.LayoutInt128:
			s.sums[group].AddFixed(v.Wides()[row], scale)
		default:
			s.sums[group].AddFixed(types.Widen(v.Words[row]), scale)
		}
	}
}

func (s *numericSum) read(out *vector.Vector, groups []uint32) {
	out.ResetRaw(types.Numeric, len(groups))
	var buf []byte
	for row, group := range groups {
		var err error
		buf, err = s.sums[group].Append(buf[:0])
		exec.Must(err)
		out.SetBytes(row, buf)
	}
}

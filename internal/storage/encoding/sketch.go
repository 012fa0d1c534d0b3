package encoding

import (
	"math"
	"math/bits"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// sketchBits gives a standard error of 1.6%, which is ample for planning.
const sketchBits = 12

// Sketch is a HyperLogLog estimate of how many distinct values a column has, NULL aside.
// The zero Sketch is empty.
type Sketch [1 << sketchBits]uint8

// Add counts values by their hashes, which come from kernel.Hash or kernel.HashStrings.
func (s *Sketch) Add(hashes []int64) {
	for _, h := range hashes {
		register := uint64(h) >> (64 - sketchBits)
		rank := uint8(bits.TrailingZeros64(uint64(h)|1<<(64-sketchBits))) + 1
		if rank > s[register] {
			s[register] = rank
		}
	}
}

// Merge adds the values that other has seen.
func (s *Sketch) Merge(other *Sketch) {
	for i, rank := range other {
		s[i] = max(s[i], rank)
	}
}

// Estimate is the number of distinct values.
func (s *Sketch) Estimate() float64 {
	const m = float64(len(s))
	var counts [64]int32
	for _, rank := range s {
		counts[rank&63]++
	}
	sum, empty := 0.0, float64(counts[0])
	for rank, count := range counts {
		sum += float64(count) / float64(uint64(1)<<rank)
	}
	estimate := 0.7213 / (1 + 1.079/m) * m * m / sum
	if estimate < 3*m && empty > 0 {
		return m * math.Log(m/empty) // Counting empty registers is more accurate for few values.
	}
	return estimate
}

// AddVector counts the values of a vector of any form.
func (s *Sketch) AddVector(v *vector.Vector) {
	v = v.Flat(new(vector.Vector))
	hashes := hashValues(make([]int64, len(v.Words)), v.Type, v.Words, v.Data)
	for row := range hashes {
		if !v.IsNull(row) {
			s.Add(hashes[row : row+1])
		}
	}
}

// hashValues returns a hash for each value, using dst, which is as long as words.
func hashValues(dst []int64, t types.Type, words []int64, data []byte) []int64 {
	if t.Layout() == types.LayoutBytes {
		kernel.HashStrings(dst, memory.View[uint64](words), data)
		return dst
	}
	kernel.Hash(dst, words)
	n := len(words) / t.Words()
	if t.Words() == 2 {
		for i := range n {
			dst[i] = dst[2*i] + 3*dst[2*i+1]
		}
	}
	return dst[:n]
}

// emptyRun marks a stored byte that stands for up to 128 empty registers.
const emptyRun = 0x80

// Append writes the registers, which take few bytes if the sketch has seen few values.
func (s *Sketch) Append(dst []byte) []byte {
	for i, rank := range s {
		switch {
		case rank != 0:
			dst = append(dst, rank)
		case i > 0 && s[i-1] == 0 && dst[len(dst)-1] != 0xff:
			dst[len(dst)-1]++
		default:
			dst = append(dst, emptyRun)
		}
	}
	return dst
}

// MergeStored is Merge for what Append wrote.
func (s *Sketch) MergeStored(stored []byte) {
	register := 0
	for _, b := range stored {
		if b >= emptyRun {
			register += int(b - emptyRun)
		} else if register < len(s) {
			s[register] = max(s[register], b)
		}
		register++
	}
}

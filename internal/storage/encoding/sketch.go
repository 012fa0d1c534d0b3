package encoding

import (
	"math"
	"math/bits"
)

// sketchBits gives a standard error of 1.6%, which is ample for planning.
const sketchBits = 12

// Sketch is a HyperLogLog estimate of how many distinct values a column has, NULL aside.
// The zero Sketch is empty. Its registers are stored as they are.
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
	var sum, empty float64
	for _, rank := range s {
		sum += 1 / float64(uint64(1)<<(rank&63))
		if rank == 0 {
			empty++
		}
	}
	estimate := 0.7213 / (1 + 1.079/m) * m * m / sum
	if estimate < 3*m && empty > 0 {
		return m * math.Log(m/empty) // Counting empty registers is more accurate for few values.
	}
	return estimate
}

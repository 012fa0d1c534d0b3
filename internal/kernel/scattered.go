package kernel

import (
	"math/bits"
	"sync"
)

// A gather costs as much for a vector with one kept row as for a full one. So filters that look
// values up first bring the rows of a thin mask together.

// scattered reports whether that pays: whether the words of keep that are not zero have, on
// average, few rows.
func scattered(keep []uint64) bool {
	const fewRows, samples = 24, 16
	if level == levelPortable {
		return false
	}
	rows, words := 0, 0
	for i, step := 0, max(len(keep)/samples, 1); i < len(keep); i += step {
		rows += bits.OnesCount64(keep[i])
		words += int(boolBit(keep[i] != 0))
	}
	return rows < fewRows*words
}

const denseWords = 32

type denseScratch struct {
	values [64 * denseWords]int64
	passed [denseWords]uint64
}

// denseScratches spare each call from clearing that much of its stack.
var denseScratches = sync.Pool{New: func() any { return new(denseScratch) }}

// filterDensely filters keep a part at a time. Fetch writes the kept values of the part that starts
// at a row; filter then sees them, followed by arbitrary ones up to a whole word of its mask.
func filterDensely[T int64 | uint32](keep []uint64, fetch func(dst []T, row int, part []uint64), filter func(passed []uint64, values []T)) {
	scratch := denseScratches.Get().(*denseScratch)
	values := view[T](scratch.values[:])
	for word := 0; word < len(keep); word += denseWords {
		part, count := keep[word:min(word+denseWords, len(keep))], 0
		for _, rows := range part {
			count += bits.OnesCount64(rows)
		}
		if count == 0 {
			continue
		}
		passed := scratch.passed[:(count+63)/64]
		keepFirst(passed, count)
		fetch(values[:count], 64*word, part)
		filter(passed, values[:64*len(passed)])
		DepositBits(part, passed)
	}
	denseScratches.Put(scratch)
}

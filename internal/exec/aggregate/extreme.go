package aggregate

import (
	"math"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// integerExtreme is the least or greatest value of layout Int64.
type integerExtreme struct {
	arena    *memory.Arena
	t        types.Type
	greatest bool
	words    []int64
}

func (e *integerExtreme) grow(groups int) {
	loser := int64(math.MaxInt64)
	if e.greatest {
		loser = math.MinInt64
	}
	e.words = memory.Extend(e.arena, e.words, groups, loser)
}

func (e *integerExtreme) reset() { e.words = e.words[:0] }

func (e *integerExtreme) add(to *assignment, v *vector.Vector) {
	words, numbers, values := e.words, to.numbers, v.Words
	if len(to.few) == 1 {
		lo, hi := kernel.MinMax(values)
		numbers, values = []uint32{numbers[0], numbers[0]}, []int64{lo, hi}
	}
	prefetch(words, to)
	if values = values[:len(numbers)]; e.greatest {
		for row, group := range numbers {
			words[group] = max(words[group], values[row])
		}
		return
	}
	for row, group := range numbers {
		words[group] = min(words[group], values[row])
	}
}

func (e *integerExtreme) read(out *vector.Vector, groups []uint32) {
	out.Gather(&vector.Vector{Type: e.t, Words: e.words}, groups)
}

// floatExtreme is the least or greatest float, where NaN is greater than any other.
type floatExtreme struct {
	arena    *memory.Arena
	t        types.Type
	greatest bool
	floats   []float64
}

func (e *floatExtreme) grow(groups int) {
	loser := math.NaN()
	if e.greatest {
		loser = math.Inf(-1)
	}
	e.floats = memory.Extend(e.arena, e.floats, groups, loser)
}

func (e *floatExtreme) reset() { e.floats = e.floats[:0] }

func (e *floatExtreme) add(to *assignment, v *vector.Vector) {
	floats, values := e.floats, v.Floats()[:len(to.numbers)]
	if e.greatest {
		for row, group := range to.numbers {
			if x, best := values[row], floats[group]; !(x <= best) && !math.IsNaN(best) {
				floats[group] = x
			}
		}
		return
	}
	for row, group := range to.numbers {
		if x := values[row]; !(x >= floats[group]) && !math.IsNaN(x) {
			floats[group] = x
		}
	}
}

func (e *floatExtreme) read(out *vector.Vector, groups []uint32) {
	out.Gather(&vector.Vector{Type: e.t, Words: memory.View[int64](e.floats)}, groups)
}

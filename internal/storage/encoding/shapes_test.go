package encoding

import (
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// source yields the value of each row in turn.
type source[T any] func(row int) T

// intShapes has data for every scheme, and for their limits.
var intShapes = map[string]func(r *rand.Rand) source[int64]{
	"constant": func(r *rand.Rand) source[int64] {
		v := int64(r.Uint64()) >> r.IntN(64)
		return func(int) int64 { return v }
	},
	"uniform": func(r *rand.Rand) source[int64] {
		base, shift := int64(r.Uint64())>>r.IntN(64), r.IntN(64)
		return func(int) int64 { return base + int64(r.Uint64()>>shift) }
	},
	"narrow": func(r *rand.Rand) source[int64] {
		span := 2 + r.Int64N(3000)
		return func(int) int64 { return r.Int64N(span) - 40 }
	},
	"extremes": func(r *rand.Rand) source[int64] {
		all := []int64{math.MinInt64, math.MaxInt64, 0, -1, math.MinInt64 + 1, math.MaxInt64 - 1}[:2+r.IntN(5)]
		return func(int) int64 { return all[r.IntN(len(all))] }
	},
	"multiples": func(r *rand.Rand) source[int64] {
		step, odd := 2+r.Int64N(1<<r.IntN(40)), r.IntN(6000)
		return func(row int) int64 {
			if row == odd {
				return 8
			}
			return 7 + step*(r.Int64N(5000)-100)
		}
	},
	"sequence": func(r *rand.Rand) source[int64] {
		base := []int64{1, -700, math.MinInt64, math.MaxInt64 - 2000}[r.IntN(4)]
		step := []int64{1, 1, 2, 86_400_000_000, -1}[r.IntN(5)]
		return func(row int) int64 { return base + step*int64(row) }
	},
	"sorted": func(r *rand.Rand) source[int64] {
		v, gap := int64(-5000), 2+r.Int64N(1<<r.IntN(20))
		return func(int) int64 { v += r.Int64N(gap); return v }
	},
	"sorted runs": func(r *rand.Rand) source[int64] {
		v, length, gap := int64(0), 2+r.IntN(1<<r.IntN(9)), 1+r.Int64N(3)*20
		return inRuns(r, length, func(int) int64 { v += 1 + r.Int64N(gap); return v })
	},
	"random runs": func(r *rand.Rand) source[int64] {
		return inRuns(r, 2+r.IntN(200), func(int) int64 { return r.Int64N(1 << 40) })
	},
	"few values": func(r *rand.Rand) source[int64] {
		all, shift := make([]int64, 2+r.IntN(1<<r.IntN(11))), r.IntN(56)
		for i := range all {
			all[i] = int64(r.Uint64()) >> shift
		}
		return inRuns(r, 1+r.IntN(2)*9, func(int) int64 { return all[r.IntN(len(all))] })
	},
	"outliers": func(r *rand.Rand) source[int64] {
		return func(int) int64 { return r.Int64N(100 << (40 * (r.IntN(3000) / 2999))) }
	},
}

func inRuns[T any](r *rand.Rand, length int, next source[T]) source[T] {
	v := next(0)
	return func(row int) T {
		if r.IntN(length) == 0 {
			v = next(row)
		}
		return v
	}
}

func pick[T any](r *rand.Rand, choices map[string]T) T {
	return choices[slices.Sorted(maps.Keys(choices))[r.IntN(len(choices))]]
}

var words = strings.Fields("the of quick furiously regular deposits sleep blithely über 日本語 among pending a packages " +
	"https://www.example.com/ ironic theodolites \x00 \xff\xff x\xff even dependencies-and-their-instructions")

func sentence(r *rand.Rand, length int) string {
	var b strings.Builder
	for range r.IntN(length + 1) {
		b.WriteString(words[r.IntN(len(words))] + " ")
	}
	return b.String()
}

var stringShapes = map[string]func(r *rand.Rand) source[string]{
	"prose": func(r *rand.Rand) source[string] { return func(int) string { return sentence(r, 9) } },
	"empty": func(*rand.Rand) source[string] { return func(int) string { return "" } },
	"fixed": func(r *rand.Rand) source[string] {
		prefix, ints := strings.Repeat("é", r.IntN(40)), pick(r, intShapes)(r)
		return func(row int) string { return fmt.Sprintf("%s%020d", prefix, uint64(ints(row))) }
	},
	"random bytes": func(r *rand.Rand) source[string] {
		return func(int) string {
			b := make([]byte, r.IntN(20))
			for i := range b {
				b[i] = byte(r.Uint32())
			}
			return string(b)
		}
	},
	"zeros": func(r *rand.Rand) source[string] {
		fill := []string{"\x00", "\xff"}[r.IntN(2)]
		return func(int) string { return strings.Repeat(fill, r.IntN(90)) }
	},
	"repeated": func(r *rand.Rand) source[string] {
		all := make([]string, 1+r.IntN(1<<r.IntN(13)))
		for i := range all {
			all[i] = "https://" + sentence(r, 12)
		}
		return inRuns(r, 1+r.IntN(2)*9, func(int) string { return all[r.IntN(len(all))] })
	},
	"one huge": func(r *rand.Rand) source[string] {
		return func(row int) string { return strings.Repeat(sentence(r, 4), 1+20_000*min(max(1-row*row, 0), 1)) }
	},
}

var floatShapes = map[string]func(r *rand.Rand) source[float64]{
	"bits": func(r *rand.Rand) source[float64] {
		return func(int) float64 { return math.Float64frombits(r.Uint64()) }
	},
	"random": func(r *rand.Rand) source[float64] { return func(int) float64 { return r.Float64() } },
	"decimals": func(r *rand.Rand) source[float64] {
		ints, power, rarity := pick(r, intShapes)(r), math.Pow10(r.IntN(6)), 1<<r.IntN(20)
		odd := []float64{math.NaN(), math.Inf(1), math.Inf(-1), math.Copysign(0, -1), math.Pi, 5e-324, 1e300}
		return func(row int) float64 {
			if r.IntN(rarity) == 0 {
				return odd[r.IntN(len(odd))]
			}
			return float64(ints(row)%100_000) / power
		}
	},
}

var allTypes = []types.Type{
	types.Int8, types.Int8, types.Int8, types.Float8, types.Float4, types.Text, types.Text, types.Numeric,
	types.Fixed(38, 2), types.UUID, types.Interval,
}

func randomValues(r *rand.Rand, t types.Type) source[types.Value] {
	switch t.Layout() {
	case types.LayoutFloat64:
		floats := pick(r, floatShapes)(r)
		if t == types.Float4 {
			return func(row int) types.Value { return types.FloatValue(float64(float32(floats(row)))) }
		}
		return func(row int) types.Value { return types.FloatValue(floats(row)) }
	case types.LayoutBytes:
		texts := pick(r, stringShapes)(r)
		return func(row int) types.Value { return types.BytesValue(texts(row)) }
	}
	lows, highs, narrow := pick(r, intShapes)(r), pick(r, intShapes)(r), r.IntN(2) == 0
	return func(row int) types.Value {
		switch {
		case t.Words() == 1:
			return types.IntValue(lows(row))
		case narrow:
			return types.WideValue(types.Widen(lows(row)))
		}
		return types.Value{Word: lows(row), High: highs(row)}
	}
}

// randomMask sets rows singly or in stretches, from none of them to all.
func randomMask(r *rand.Rand, rows int) vector.Mask {
	share := []float64{0, 0.001, 0.02, 0.1, 0.5, 0.9, 0.999, 1}[r.IntN(8)]
	set := inRuns(r, []int{1, 1, 100, 6000}[r.IntN(4)], func(int) bool { return r.Float64() < share })
	m := vector.Mask{}.None(rows)
	for row := range rows {
		if set(row) {
			m.Set(row)
		}
	}
	return m
}

func randomRows(r *rand.Rand) int {
	if r.IntN(60) == 0 {
		return MaxRows - r.IntN(2)
	}
	return []int{1 + r.IntN(100), 64 << r.IntN(8), 1 + r.IntN(3000), 1 + r.IntN(20_000)}[r.IntN(4)]
}

// randomVector leaves arbitrary values under its NULLs, as operators may.
func randomVector(r *rand.Rand, t types.Type, rows int) *vector.Vector {
	v, next := vector.New(t, rows), randomValues(r, t)
	for row := range rows {
		v.Set(row, next(row))
	}
	if r.IntN(3) == 0 {
		v.AddNulls(randomMask(r, rows))
	}
	return v
}

package kernel

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"testing"
)

func TestIntegerArithmetic(t *testing.T) {
	forSizes(t, func(c *trial) {
		a, b, dst, x, y := c.ints(), c.ints(), output[int64](c, c.n), int64(c.Uint64()), int64(c.Uint64())
		Add(dst, a, b)
		expect(c, "Add", dst, func(i int) int64 { return a[i] + b[i] })
		Sub(dst, dst, b)
		expect(c, "Sub", dst, func(i int) int64 { return a[i] })
		Mul(dst, a, b)
		expect(c, "Mul", dst, func(i int) int64 { return a[i] * b[i] })
		MulAdd(dst, a, x, y)
		AddKey64(dst, b, x, y)
		expect(c, "MulAdd and AddKey64", dst, func(i int) int64 { return a[i]*x + y + (b[i]-x)*y })

		keys, codes := output[uint32](c, c.n), guarded(c, c.n, func(int) uint32 { return c.Uint32() })
		AddKey(keys, a, x, uint32(y))
		AddKey32(keys, codes, uint32(x))
		expect(c, "AddKey", keys, func(i int) uint32 { return 0x55 + uint32(a[i]-x)*uint32(y) + codes[i]*uint32(x) })
	})
}

func TestReductions(t *testing.T) {
	forSizes(t, func(c *trial) {
		v, keep := guarded(c, c.n, func(int) int64 { return int64(c.Uint64()) }), c.mask(c.n)
		var sum, kept int64
		for i, x := range v {
			if sum += x; has(keep, i) {
				kept += x
			}
		}
		lo, hi := MinMax(v)
		expectValue(c, "min", lo, slices.Min(append([]int64{math.MaxInt64}, v...)))
		expectValue(c, "max", hi, slices.Max(append([]int64{math.MinInt64}, v...)))
		expectValue(c, "Sum", Sum(v), sum)
		expectValue(c, "SumKept", SumKept(v, keep), kept)
	})
}

var oddFloats = []float64{0, math.Copysign(0, -1), math.Inf(1), math.Inf(-1), math.NaN(), -math.NaN(), math.MaxFloat64, -5e-324}

func TestFloatArithmetic(t *testing.T) {
	forSizes(t, func(c *trial) {
		normal := func(int) float64 { return c.NormFloat64() }
		a, b, dst := guarded(c, c.n, normal), guarded(c, c.n, normal), output[float64](c, c.n)
		sum, was := SumFloat(a), level
		level = levelPortable
		expectValue(c, "SumFloat on every processor", sum, SumFloat(a))
		level = was
		for _, x := range a {
			sum -= x
		}
		expectValue(c, "SumFloat is near", math.Abs(sum) < 1e-9, true)

		if c.n > 0 {
			a[c.IntN(c.n)] = oddFloats[c.IntN(len(oddFloats))]
		}
		for op, kernel := range []func(dst, a, b []float64) bool{AddFloat, SubFloat, MulFloat, DivFloat} {
			got, want := kernel(dst, a, b), false
			for i := range a {
				r := []float64{a[i] + b[i], a[i] - b[i], a[i] * b[i], a[i] / b[i]}[op]
				expectValue(c, "float result", cmp.Compare(dst[i], r), 0)
				want = want || math.IsInf(r, 0) || math.IsNaN(r) || op >= 2 && r == 0
			}
			expectValue(c, "suspect", got, want)
		}
		ints := c.ints()
		IntToFloat(dst, ints)
		expect(c, "IntToFloat", dst, func(i int) float64 { return float64(ints[i]) })
	})
}

func TestFloatKeysKeepOrder(t *testing.T) {
	forSizes(t, func(c *trial) {
		v := guarded(c, c.n, func(int) float64 {
			return []float64{oddFloats[c.IntN(len(oddFloats))], math.Float64frombits(c.Uint64())}[c.IntN(2)]
		})
		keys := output[int64](c, c.n)
		FloatKeys(keys, v)
		for i := range v {
			j := c.IntN(c.n)
			want := cmp.Compare(v[i], v[j])
			if math.IsNaN(v[i]) || math.IsNaN(v[j]) {
				want = -want // cmp puts NaN first.
			}
			expectValue(c, "order", cmp.Compare(keys[i], keys[j]), want)
		}
	})
}

func TestHashes(t *testing.T) {
	forSizes(t, func(c *trial) {
		a, b, dst := c.ints(), c.ints(), output[int64](c, c.n)
		Hash(dst, a)
		HashMore(dst, b)
		expect(c, "Hash", dst, func(i int) int64 {
			return int64(mix(mix(uint64(a[i])+combineFactor) + uint64(b[i]) + combineFactor))
		})
		bloom := guarded(c, 1<<c.IntN(8), func(int) uint64 { return 0 })
		AddBloom(bloom, dst[:c.n/2])
		expectFilter(c, "FilterBloom", func(keep []uint64) { FilterBloom(keep, dst, bloom) }, func(i int) bool {
			word, pattern := bloomBits(dst[i], len(bloom))
			return i < c.n/2 || bloom[word]&pattern == pattern
		})
	})
}

func TestEachInputBitFlipsHalfTheHash(t *testing.T) {
	const trials = 512
	for bit := range 64 {
		flips := 0
		for x := range uint64(trials) {
			flips += bits.OnesCount64(mix(x) ^ mix(x^1<<bit))
		}
		if flips < 31*trials || flips > 33*trials {
			t.Errorf("bit %d flips %.1f bits", bit, float64(flips)/trials)
		}
	}
}

package kernel

import "math"

// Add sets dst[i] to a[i]+b[i]. Integer arithmetic wraps, and dst may be one of the inputs.
func Add(dst, a, b []int64) {
	for i := addSIMD(dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] + b[i]
	}
}

// Sub sets dst[i] to a[i]-b[i].
func Sub(dst, a, b []int64) {
	for i := subSIMD(dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] - b[i]
	}
}

// Mul sets dst[i] to a[i]*b[i].
func Mul(dst, a, b []int64) {
	for i := mulSIMD(dst, a, b); i < len(dst); i++ {
		dst[i] = a[i] * b[i]
	}
}

// MulAdd sets dst[i] to a[i]*mul+add.
func MulAdd(dst, a []int64, mul, add int64) {
	for i := mulAddSIMD(dst, a, mul, add); i < len(dst); i++ {
		dst[i] = a[i]*mul + add
	}
}

// AddKey adds one column to a composite key: dst[i] += (v[i]-base)*stride.
func AddKey(dst []uint32, v []int64, base int64, stride uint32) {
	for i := addKeySIMD(dst, v, base, int64(stride)); i < len(dst); i++ {
		dst[i] += uint32(v[i]-base) * stride
	}
}

// AddKey32 is AddKey for codes.
func AddKey32(dst, codes []uint32, stride uint32) {
	for i := addKey32SIMD(dst, codes, int64(stride)); i < len(dst); i++ {
		dst[i] += codes[i] * stride
	}
}

// AddKey64 is AddKey for a key of 64 bits.
func AddKey64(dst, v []int64, base, stride int64) {
	for i := addKey64SIMD(dst, v, base, stride); i < len(dst); i++ {
		dst[i] += (v[i] - base) * stride
	}
}

// MinMax returns the least and greatest value, or (MaxInt64, MinInt64) if there is none.
func MinMax(v []int64) (lo, hi int64) {
	lo, hi, done := minMaxSIMD(v)
	if done == 0 {
		lo, hi = math.MaxInt64, math.MinInt64
	}
	for _, x := range v[done:] {
		lo, hi = min(lo, x), max(hi, x)
	}
	return lo, hi
}

// Sum returns the wrapping sum.
func Sum(v []int64) (sum int64) {
	sum, done := sumSIMD(v)
	for _, x := range v[done:] {
		sum += x
	}
	return sum
}

// SumKept returns the wrapping sum of the rows of keep.
func SumKept(v []int64, keep []uint64) (sum int64) {
	sum, words := sumKeptSIMD(v, keep)
	eachKept(keep, words, func(i int) { sum += v[i] })
	return sum
}

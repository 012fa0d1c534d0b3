package kernel

import "math"

func notFinite(x float64) bool { return !(math.Abs(x) <= math.MaxFloat64) }

// AddFloat sets dst[i] to a[i]+b[i], and reports whether a result is infinite or NaN.
func AddFloat(dst, a, b []float64) (suspect bool) {
	signs, i := addFloatSIMD(dst, a, b)
	for suspect = signs < 0; i < len(dst); i++ {
		dst[i] = a[i] + b[i]
		suspect = suspect || notFinite(dst[i])
	}
	return suspect
}

// SubFloat sets dst[i] to a[i]-b[i], and reports whether a result is infinite or NaN.
func SubFloat(dst, a, b []float64) (suspect bool) {
	signs, i := subFloatSIMD(dst, a, b)
	for suspect = signs < 0; i < len(dst); i++ {
		dst[i] = a[i] - b[i]
		suspect = suspect || notFinite(dst[i])
	}
	return suspect
}

// MulFloat sets dst[i] to a[i]*b[i], and reports whether a result is infinite, NaN or zero.
func MulFloat(dst, a, b []float64) (suspect bool) {
	signs, i := mulFloatSIMD(dst, a, b)
	for suspect = signs < 0; i < len(dst); i++ {
		dst[i] = a[i] * b[i]
		suspect = suspect || notFinite(dst[i]) || dst[i] == 0
	}
	return suspect
}

// DivFloat sets dst[i] to a[i]/b[i], and reports whether a result is infinite, NaN or zero.
func DivFloat(dst, a, b []float64) (suspect bool) {
	signs, i := divFloatSIMD(dst, a, b)
	for suspect = signs < 0; i < len(dst); i++ {
		dst[i] = a[i] / b[i]
		suspect = suspect || notFinite(dst[i]) || dst[i] == 0
	}
	return suspect
}

// IntToFloat sets dst[i] to the float nearest a[i].
func IntToFloat(dst []float64, a []int64) {
	for i := intToFloatSIMD(dst, a); i < len(dst); i++ {
		dst[i] = float64(a[i])
	}
}

// SumFloat returns the sum, added in an order that is the same on every processor.
func SumFloat(v []float64) (sum float64) {
	var strands [16]float64
	for v = v[sumFloatSIMD(&strands, v):]; len(v) >= len(strands); v = v[len(strands):] {
		for i := range strands {
			strands[i] += v[i]
		}
	}
	for _, x := range strands {
		sum += x
	}
	for _, x := range v {
		sum += x
	}
	return sum
}

// FloatKeys maps floats to integers in the same order, with -0 equal to 0, and every NaN equal
// and greatest.
func FloatKeys(dst []int64, v []float64) {
	for i := floatKeysSIMD(dst, v); i < len(v); i++ {
		x := v[i]
		key := int64(math.Float64bits(x) & math.MaxInt64)
		switch {
		case x < 0:
			key = -key
		case math.IsNaN(x):
			key = math.MaxInt64
		}
		dst[i] = key
	}
}

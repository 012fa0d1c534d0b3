package kernel

import "math"

func floatOp(dst, a, b []float64, zeroIsSuspect bool, op func(a, b float64) float64) (suspect bool) {
	for i := range dst {
		r := op(a[i], b[i])
		dst[i] = r
		suspect = suspect || !(math.Abs(r) <= math.MaxFloat64) || zeroIsSuspect && r == 0
	}
	return suspect
}

// AddFloat sets dst[i] to a[i]+b[i], and reports whether a result is infinite or NaN.
func AddFloat(dst, a, b []float64) (suspect bool) {
	return floatOp(dst, a, b, false, func(a, b float64) float64 { return a + b })
}

// SubFloat sets dst[i] to a[i]-b[i], and reports whether a result is infinite or NaN.
func SubFloat(dst, a, b []float64) (suspect bool) {
	return floatOp(dst, a, b, false, func(a, b float64) float64 { return a - b })
}

// MulFloat sets dst[i] to a[i]*b[i], and reports whether a result is infinite, NaN or zero.
func MulFloat(dst, a, b []float64) (suspect bool) {
	return floatOp(dst, a, b, true, func(a, b float64) float64 { return a * b })
}

// DivFloat sets dst[i] to a[i]/b[i], and reports whether a result is infinite, NaN or zero.
func DivFloat(dst, a, b []float64) (suspect bool) {
	return floatOp(dst, a, b, true, func(a, b float64) float64 { return a / b })
}

// IntToFloat sets dst[i] to the float nearest a[i].
func IntToFloat(dst []float64, a []int64) {
	for i := range dst {
		dst[i] = float64(a[i])
	}
}

// SumFloat returns the sum, added in an order that is the same on every processor.
func SumFloat(v []float64) (sum float64) {
	for _, x := range v {
		sum += x
	}
	return sum
}

// FloatKeys maps floats to integers in the same order, with -0 equal to 0, and every NaN equal
// and greatest.
func FloatKeys(dst []int64, v []float64) {
	for i, x := range v {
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

package number

import (
	"math"
	"sync"
)

// Package math can be off by a digit that prints: its log10(1000) is 2.9999999999999996. The C
// library behind PostgreSQL nearly always rounds correctly, so these functions do too, by
// computing about 70 bits. Each leaves special and extreme arguments to package math.

// double is the sum of two floats, the second far the smaller.
type double struct{ hi, lo float64 }

func exactSum(a, b float64) double {
	sum := a + b
	fromB := sum - a
	return double{sum, (a - (sum - fromB)) + (b - fromB)}
}

func (a double) add(b double) double {
	sum := exactSum(a.hi, b.hi)
	return exactSum(sum.hi, sum.lo+a.lo+b.lo)
}

func (a double) neg() double { return double{-a.hi, -a.lo} }

func (a double) mul(b double) double {
	product := float64(a.hi * b.hi)
	return double{product, math.FMA(a.hi, b.hi, -product) + (a.hi*b.lo + a.lo*b.hi)}
}

func (a double) times(f float64) double { return a.mul(double{hi: f}) }

func (a double) div(b double) double {
	quotient := a.hi / b.hi
	return exactSum(quotient, a.add(b.times(-quotient)).hi/b.hi)
}

func (a double) float() float64 { return a.hi + a.lo }

// Constants are exact in the compiler, so subtracting a prefix of their bits leaves the rest.
var (
	ln2    = double{0x1.62e42fefa39efp-1, math.Ln2 - 0x1.62e42fefa39efp-1}
	ln10   = double{0x1.26bb1bbb55516p+1, math.Ln10 - 0x1.26bb1bbb55516p+1}
	halfPi = double{0x1.921fb54442d18p+0, math.Pi/2 - 0x1.921fb54442d18p+0}
)

// steps is how many entries the tables have for each unit of their argument.
const steps = 128

type preciseTables struct {
	exp2     [steps]double     // 2^(i/steps)
	ln       [2 * steps]double // ln(i/steps), from half way
	sin, cos [steps]double     // of i/steps
}

// taylor sums x^n/n! by n modulo 4, from which exp, sin and cos all follow.
func taylor(x double) (sums [4]double) {
	term := double{hi: 1}
	for n := range 32 {
		sums[n%4] = sums[n%4].add(term)
		term = term.mul(x).div(double{hi: float64(n + 1)})
	}
	return sums
}

var tables = sync.OnceValue(func() *preciseTables {
	exp := func(x double) double { s := taylor(x); return s[0].add(s[1]).add(s[2]).add(s[3]) }
	t := new(preciseTables)
	for i := range steps {
		x := float64(i) / steps
		s := taylor(double{hi: x})
		t.exp2[i], t.sin[i], t.cos[i] = exp(ln2.times(x)), s[1].add(s[3].neg()), s[0].add(s[2].neg())
		// One of Newton's steps doubles a logarithm's digits.
		rough := math.Log(x + 0.5)
		t.ln[i+steps/2] = double{hi: rough}.add(exp(double{hi: -rough}).times(x + 0.5).add(double{hi: -1}))
	}
	return t
})

func expOf(x double) float64 {
	if !(math.Abs(x.hi) < 800) {
		return math.Exp(x.hi)
	}
	k := math.RoundToEven(x.hi * (steps / math.Ln2))
	r := x.add(ln2.times(-k / steps))
	tail := r.hi * r.hi * (1./2 + r.hi*(1./6+r.hi*(1./24+r.hi*(1./120+r.hi/720))))
	entry := tables().exp2[int(k)&(steps-1)]
	return math.Ldexp(entry.add(entry.mul(exactSum(r.hi, r.lo+tail))).hi, int(math.Floor(k/steps)))
}

// lnOf takes a positive finite float.
func lnOf(x float64) double {
	m, e := math.Frexp(x)
	if m < 0.7 {
		m, e = 2*m, e-1
	}
	i := math.RoundToEven(m * steps)
	z := double{hi: m - i/steps}.div(double{hi: i / steps})
	square, w := z.mul(z), z.hi
	tail := square.hi * w * (1./3 - w*(1./4-w*(1./5-w*(1./6-w*(1./7-w*(1./8-w/9))))))
	return ln2.times(float64(e)).add(tables().ln[int(i)]).add(z.add(double{-square.hi / 2, tail - square.lo/2}))
}

func isOrdinary(x float64) bool { return x > 0 && x <= math.MaxFloat64 }

func preciseExp(x float64) float64 { return expOf(double{hi: x}) }

func preciseLn(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log(x)
	}
	return lnOf(x).hi
}

func preciseLog10(x float64) float64 {
	if !isOrdinary(x) {
		return math.Log(x)
	}
	return lnOf(x).div(ln10).hi
}

func precisePow(x, y float64) float64 {
	switch {
	case y == 2:
		return x * x
	case !isOrdinary(math.Abs(x)) || !isOrdinary(math.Abs(y)):
		return math.Pow(x, y)
	}
	result := expOf(lnOf(math.Abs(x)).times(y))
	if x < 0 && math.Mod(y, 2) != 0 {
		return -result
	}
	return result
}

// reducible reports whether sinCos takes x: halfPi's bits run out for a large one.
func reducible(x float64) bool { return x != 0 && math.Abs(x) < 1<<30 }

func sinCos(x float64) (sin, cos double) {
	quadrants := math.RoundToEven(x * (2 / math.Pi))
	whole := double{hi: halfPi.hi}.times(-quadrants)
	r := exactSum(x+whole.hi, whole.lo).add(double{hi: halfPi.lo}.times(-quadrants))
	i := math.RoundToEven(r.hi * steps)
	t := tables()
	s, c := t.sin[int(math.Abs(i))], t.cos[int(math.Abs(i))]
	if i < 0 {
		s = s.neg()
	}
	r = r.add(double{hi: -i / steps})
	square := r.hi * r.hi
	sinRest := exactSum(r.hi, r.lo-r.hi*square*(1./6-square*(1./120-square/5040)))
	cosRest := exactSum(1, -square*(1./2-square*(1./24-square/720)))
	sin, cos = s.mul(cosRest).add(c.mul(sinRest)), c.mul(cosRest).add(s.mul(sinRest).neg())
	for range int(quadrants) & 3 {
		sin, cos = cos, sin.neg()
	}
	return sin, cos
}

// circular makes a function precise, given its form in terms of sine and cosine.
func circular(rough func(float64) float64, of func(sin, cos double) double) func(float64) float64 {
	return func(x float64) float64 {
		if !reducible(x) {
			return rough(x)
		}
		return of(sinCos(x)).hi
	}
}

var (
	preciseSin = circular(math.Sin, func(sin, _ double) double { return sin })
	preciseCos = circular(math.Cos, func(_, cos double) double { return cos })
	preciseTan = circular(math.Tan, double.div)
)

// angle is atan2, corrected by how far the rough angle's direction is from the point.
func angle(y, x double) float64 {
	rough := math.Atan2(y.hi, x.hi)
	if size := math.Abs(x.hi) + math.Abs(y.hi); !reducible(rough) || !(size > 1e-250 && size < 1e250) {
		return rough
	}
	sin, cos := sinCos(rough)
	return rough + y.mul(cos).add(x.mul(sin).neg()).hi/(x.hi*cos.hi+y.hi*sin.hi)
}

func preciseAtan2(y, x float64) float64 { return angle(double{hi: y}, double{hi: x}) }
func preciseAtan(x float64) float64     { return preciseAtan2(x, 1) }
func preciseAsin(x float64) float64     { return angle(double{hi: x}, otherLeg(x)) }
func preciseAcos(x float64) float64     { return angle(otherLeg(x), double{hi: x}) }

// otherLeg is the square root of 1 - x².
func otherLeg(x float64) double {
	square := exactSum(1, -x).mul(exactSum(1, x))
	root := math.Sqrt(square.float())
	if root == 0 {
		return double{}
	}
	return double{root, (math.FMA(-root, root, square.hi) + square.lo) / (2 * root)}
}

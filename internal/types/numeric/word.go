package numeric

import (
	"encoding/binary"
	"math/bits"

	"github.com/basalt/basalt/internal/types"
)

// MaxWordScale is the greatest scale of a Word.
const MaxWordScale = types.MaxDigitsInt64

// Word is a number small enough for the processor's own arithmetic, as nearly all are. Its
// methods give what Number's do, several times faster: a coefficient and its scale, or false if
// the case is one for Number.
type Word struct {
	Coefficient int64
	Scale       int
}

// tens divides by 10^n, for n from 1.
var tens = func() (d [MaxWordScale + 1]Divisor) {
	for n := 1; n < len(d); n++ {
		d[n] = NewDivisor(powers[n].Lo)
	}
	return d
}()

func (w Word) magnitude() uint64 { return uint64(max(w.Coefficient, -w.Coefficient)) }

func (w Word) at(scale int) types.Int128 {
	return types.Widen(w.Coefficient).Mul(types.Int128{Lo: powers[scale-w.Scale].Lo})
}

// Add returns w + v.
func (w Word) Add(v Word) (_ types.Int128, scale int, ok bool) {
	scale = max(w.Scale, v.Scale)
	return w.at(scale).Add(v.at(scale)), scale, true
}

// Sub returns w - v.
func (w Word) Sub(v Word) (_ types.Int128, scale int, ok bool) {
	scale = max(w.Scale, v.Scale)
	return w.at(scale).Sub(v.at(scale)), scale, true
}

// Mul returns w * v.
func (w Word) Mul(v Word) (_ types.Int128, scale int, ok bool) {
	return types.Widen(w.Coefficient).Mul(types.Widen(v.Coefficient)), w.Scale + v.Scale, true
}

// groupShifts has, for each count of digits from -3 on, what drops that many. As there is no
// Divisor of 1, a number that gains digits is multiplied and divided by 8 too.
var groupShifts = func() (shifts [3 + maxPow10Word]struct {
	factor uint64
	Divisor
}) {
	for i := range shifts {
		if drop := i - 3; drop > 0 {
			shifts[i].factor, shifts[i].Divisor = 1, tens[drop]
		} else {
			shifts[i].factor, shifts[i].Divisor = 8*powers[-drop].Lo, NewDivisor(8)
		}
	}
	return shifts
}()

// leadingGroup is Number's for a magnitude that is not zero, with no branch to mispredict.
func leadingGroup(magnitude uint64, scale int) (weight int, lead uint64) {
	exponent := bits.Len64(magnitude) * 1233 >> 12
	exponent -= int((magnitude - powers[exponent].Lo) >> 63)
	weight = (exponent - scale) >> 2
	shift := &groupShifts[scale+4*weight+3]
	return weight, uint64(shift.unsigned(int64(magnitude * shift.factor)))
}

// Div returns w / v.
func (w Word) Div(v Word) (_ types.Int128, scale int, ok bool) {
	a, b := w.magnitude(), v.magnitude()
	if b == 0 || (a|b)>>63 != 0 {
		return types.Int128{}, 0, false
	}
	aWeight, aLead := 0, uint64(0)
	if a != 0 {
		aWeight, aLead = leadingGroup(a, w.Scale)
	}
	bWeight, bLead := leadingGroup(b, v.Scale)
	scale = quotientScale(aWeight-bWeight, aLead, bLead, max(w.Scale, v.Scale))
	shift := scale - w.Scale + v.Scale
	if shift >= len(powers) {
		return types.Int128{}, 0, false
	}
	dividend, ok := mulWord(powers[shift], a)
	// Half the divisor makes truncation round. The sum fits, as an unsigned number.
	q, _ := divWord(dividend.Add(types.Int128{Lo: b / 2}), b)
	sign := types.Widen((w.Coefficient ^ v.Coefficient) >> 63)
	return types.Int128{Lo: q.Lo ^ sign.Lo, Hi: q.Hi ^ sign.Hi}.Sub(sign), scale, ok
}

// AppendText appends the number as PostgreSQL prints it.
func (w Word) AppendText(dst []byte) []byte {
	if w.Coefficient < 0 {
		dst = append(dst, '-')
	}
	m := w.magnitude()
	if w.Scale == 0 {
		return appendWhole(dst, m)
	}
	whole := uint64(tens[w.Scale].unsigned(int64(m)))
	return appendPadded(append(appendWhole(dst, whole), '.'), m-whole*powers[w.Scale].Lo, w.Scale)
}

// ZeroDigits turns the result of SpreadDigits into characters.
const ZeroDigits = 0x3030303030303030

// SpreadDigits returns the digits of a number below 10^8, one in each byte, the first lowest.
// It halves every lane at once, three times.
func SpreadDigits(n uint64) uint64 {
	high := n * 109951163 >> 40 // n / 10000
	n = high | (n-high*10000)<<32
	high = n * 10486 >> 20 & 0x7f0000007f // n / 100
	n = high | (n-high*100)<<16
	high = n * 103 >> 10 & 0x000f000f000f000f // n / 10
	return high | (n-high*10)<<8
}

// appendLast appends the last count of eight spread digits.
func appendLast(dst []byte, digits uint64, count int) []byte {
	return binary.LittleEndian.AppendUint64(dst, digits>>(uint(-8*count)&63)|ZeroDigits)[:len(dst)+count]
}

func appendWhole(dst []byte, n uint64) []byte {
	if n >= 1e8 {
		return appendLast(appendWhole(dst, n/1e8), SpreadDigits(n%1e8), 8)
	}
	digits := SpreadDigits(n)
	return appendLast(dst, digits, 8-bits.TrailingZeros64(digits|1<<56)>>3)
}

func appendPadded(dst []byte, n uint64, count int) []byte {
	if count > 8 {
		dst, n, count = appendPadded(dst, n/1e8, count-8), n%1e8, 8
	}
	return appendLast(dst, SpreadDigits(n), count)
}

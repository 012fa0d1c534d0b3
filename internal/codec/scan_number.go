package codec

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// The scanners read eight characters in one word. Each starts at a row, and returns the first
// row that it leaves to the full parser, which alone reports errors.

const (
	eachByte  = 0x0101010101010101
	zeroChars = '0' * eachByte
)

func load(data []byte, at int) uint64 { return binary.LittleEndian.Uint64(data[at : at+8 : len(data)]) }

// loadDigits returns the values of size characters, 1 to 8, after leading zeros.
func loadDigits(data []byte, at, size int) uint64 {
	return (load(data, at) ^ zeroChars) << (uint(-8*size) & 63)
}

// nonDigits has the top bit of the first byte that is above 9, and perhaps of later ones.
func nonDigits(w uint64) uint64 { return (w + 0x76*eachByte | w) & (0x80 * eachByte) }

// eightDigits folds eight digits, the first in the lowest byte, into their number.
func eightDigits(w uint64) uint64 {
	w = w * (10<<8 + 1) >> 8 & 0x00ff00ff00ff00ff
	w = w * (100<<16 + 1) >> 16 & 0x0000ffff0000ffff
	return w * (10000<<32 + 1) >> 32
}

// noPoint is the scale of digits without a decimal point.
const noPoint = -1

// scanDecimal reads an optional minus and up to 19 characters: digits and at most one point.
func scanDecimal(data []byte, span vector.Span) (coefficient int64, scale int, ok bool) {
	at, n := span.Offset(), span.Len()
	if at+9 > len(data) {
		return 0, 0, false
	}
	var sign int64
	if data[at] == '-' {
		sign = -1
	}
	at, n = at-int(sign), n+int(sign)
	if n < 1 || n > 19 {
		return 0, 0, false
	}
	var value uint64
	scale = noPoint
	for left, size := n, (n-1)&7+1; left > 0; at, size = at+size, 8 {
		w, shift := loadDigits(data, at, size), uint64(1e8)
		left -= size
		if odd := nonDigits(w); odd != 0 {
			point := uint(bits.TrailingZeros64(odd)-7) & 63
			if odd&(odd-1) != 0 || byte(w>>point) != '.'^'0' || scale != noPoint || n == 1 {
				return 0, 0, false
			}
			before := uint64(1)<<point - 1
			w, shift, scale = w&before<<8|w&(^before<<8), 1e7, left+7-int(point>>3)
		}
		value = value*shift + eightDigits(w)
	}
	return int64(value) ^ sign - sign, scale, int64(value) >= 0
}

func scanIntegers(in, out *vector.Vector, from int) int {
	spans, data, words := in.Spans(), in.Data, out.Words
	limit := MaxInteger(out.Type.Kind)
	for row := from; row < len(spans); row++ {
		span := spans[row]
		if at, n := span.Offset(), span.Len(); uint(n-1) < 8 && at+8 <= len(data) {
			w := loadDigits(data, at, n)
			if value := int64(eightDigits(w)); nonDigits(w) == 0 && value <= limit {
				words[row] = value
				continue
			}
		}
		value, scale, ok := scanDecimal(data, span)
		if words[row] = value; (!ok || scale != noPoint || value > limit || value < -limit) && !in.IsNull(row) {
			return row
		}
	}
	return len(spans)
}

// MaxInteger is the greatest value of an integer kind. Its complement is the least.
func MaxInteger(k types.Kind) int64 { return math.MaxInt64 >> (64 - 8*k.Size()) }

var wordPowers = func() (p [types.MaxDigitsInt64 + 1]int64) {
	for i := range p {
		p[i] = int64(numeric.Pow10(i).Lo)
	}
	return p
}()

func scanNumerics(in, out *vector.Vector, from int) int {
	spans, data, t := in.Spans(), in.Data, out.Type
	digits, wide := min(int(t.Digits), types.MaxDigitsInt64), t.Layout() == types.LayoutInt128
	for row := from; row < len(spans); row++ {
		value, scale, ok := scanDecimal(data, spans[row])
		scale = max(scale, 0)
		shift := int(t.Scale) - scale
		switch {
		case ok && shift >= 0 && shift < digits && max(value, -value) < wordPowers[digits-shift]:
			if value *= wordPowers[shift]; wide {
				out.Wides()[row] = types.Widen(value)
			} else {
				out.Words[row] = value
			}
		case in.IsNull(row):
		case !ok || SetNumber(out, row, numeric.New(types.Widen(value), scale)) != nil:
			return row
		}
	}
	return len(spans)
}

func scanUnconstrained(in, out *vector.Vector, from int) int {
	spans, data, w := in.Spans(), in.Data, NewNumberWriter(out)
	defer w.Close()
	for row := from; row < len(spans); row++ {
		if value, scale, ok := scanDecimal(data, spans[row]); ok {
			w.Put(row, types.Widen(value), max(scale, 0))
		} else if !in.IsNull(row) {
			return row
		}
	}
	return len(spans)
}

func scanFloats(in, out *vector.Vector, from int) int {
	spans, data, floats := in.Spans(), in.Data, out.Floats()
	// Where both operands are exact in the type, one division rounds correctly.
	single, maxCoefficient, maxScale := out.Type.Kind == types.KindFloat4, int64(1<<53), len(wordPowers)
	if single {
		maxCoefficient, maxScale = 1<<24, 10
	}
	for row := from; row < len(spans); row++ {
		value, scale, ok := scanDecimal(data, spans[row])
		switch {
		case ok && max(value, -value) <= maxCoefficient && scale <= maxScale && (value != 0 || data[spans[row].Offset()] != '-'):
			f := float64(value) / float64(wordPowers[max(scale, 0)])
			if single {
				f = float64(float32(f))
			}
			floats[row] = f
		case !in.IsNull(row):
			return row
		}
	}
	return len(spans)
}

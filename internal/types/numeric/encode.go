package numeric

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/big"

	"github.com/basalt/basalt/internal/types"
)

// The tags are stored: never renumber them.
const (
	tagWord = iota
	tagWide
	tagPositive
	tagNegative
	tagNegativeInfinity
	tagPositiveInfinity
	tagNaN
)

// MaxFixedBytes is the most that AppendFixed appends.
const MaxFixedBytes = 18

// AppendFixed appends the encoding of coefficient / 10^scale, for a scale from 0 to 255.
func AppendFixed(dst []byte, coefficient types.Int128, scale int) []byte {
	var buf [MaxFixedBytes]byte
	return append(dst, buf[:PutFixed(&buf, coefficient, scale)]...)
}

// PutFixed is AppendFixed in place, and returns the size. It does not branch on the size, which
// for quotients is as good as random.
func PutFixed(dst *[MaxFixedBytes]byte, coefficient types.Int128, scale int) int {
	var tag byte = tagWide
	if coefficient.IsInt64() {
		tag = tagWord
	}
	dst[0], dst[1] = tag, byte(scale)
	binary.LittleEndian.PutUint64(dst[2:], coefficient.Lo)
	binary.LittleEndian.PutUint64(dst[10:], uint64(coefficient.Hi))
	return 10 + 8*int(tag)
}

// DecodeWord reads an encoding that is a Word.
func DecodeWord(encoded []byte) (_ Word, ok bool) {
	if len(encoded) < 10 || encoded[0] != tagWord || encoded[1] > MaxWordScale {
		return Word{}, false
	}
	return Word{int64(binary.LittleEndian.Uint64(encoded[2:])), int(encoded[1])}, true
}

// Append appends the number's encoding.
func (n Number) Append(dst []byte) []byte {
	switch {
	case n.form == finite && n.large == nil && n.scale <= math.MaxUint8:
		return AppendFixed(dst, n.small, n.Scale())
	case n.form == negativeInfinity:
		return append(dst, tagNegativeInfinity)
	case n.form == positiveInfinity:
		return append(dst, tagPositiveInfinity)
	case n.form == notANumber:
		return append(dst, tagNaN)
	case n.Sign() < 0:
		dst = append(dst, tagNegative)
	default:
		dst = append(dst, tagPositive)
	}
	return append(binary.LittleEndian.AppendUint16(dst, uint16(n.scale)), n.Big().Bytes()...)
}

// Decode reads an encoding. The empty string, which NULL rows hold, reads as zero.
func Decode(encoded []byte) Number {
	if len(encoded) == 0 {
		return Number{}
	}
	switch encoded[0] {
	case tagWord:
		return New(types.Widen(int64(binary.LittleEndian.Uint64(encoded[2:]))), int(encoded[1]))
	case tagWide:
		lo, hi := binary.LittleEndian.Uint64(encoded[2:]), binary.LittleEndian.Uint64(encoded[10:])
		return New(types.Int128{Lo: lo, Hi: int64(hi)}, int(encoded[1]))
	case tagNegativeInfinity:
		return Infinity(-1)
	case tagPositiveInfinity:
		return Infinity(1)
	case tagNaN:
		return NaN()
	}
	c := new(big.Int).SetBytes(encoded[3:])
	if encoded[0] == tagNegative {
		c.Neg(c)
	}
	return FromBig(c, int(binary.LittleEndian.Uint16(encoded[1:])))
}

// AppendKey appends bytes that sort and equal as the encoded numbers do: a class, then the
// position of the point, then the digits without trailing zeros. A negative number has all
// that inverted and ends in 0xff, so that the longer of two with a common prefix is the less.
func AppendKey(dst, encoded []byte) []byte {
	const zeroClass, exponentBias = 2, 1 << 23
	n := Decode(encoded)
	sign := n.Sign()
	dst = append(dst, byte(zeroClass+sign+int(n.form)))
	if n.form != finite || sign == 0 {
		return dst
	}
	start := len(dst)
	dst = n.appendDigits(append(dst, 0, 0, 0))
	exponent := len(dst) - start - 3 - n.Scale() + exponentBias
	dst[start], dst[start+1], dst[start+2] = byte(exponent>>16), byte(exponent>>8), byte(exponent)
	dst = bytes.TrimRight(dst, "0")
	if sign < 0 {
		dst = append(dst, 0)
		for i := start; i < len(dst); i++ {
			dst[i] = ^dst[i]
		}
	}
	return dst
}

// Sum is a running total. The zero Sum is 0.
type Sum struct{ total Number }

// Add adds an encoded number.
func (s *Sum) Add(encoded []byte) { s.total = s.total.add(Decode(encoded)) }

// AddFixed adds coefficient / 10^scale.
func (s *Sum) AddFixed(coefficient types.Int128, scale int) {
	s.total = s.total.add(New(coefficient, scale))
}

// Append appends the total's encoding.
func (s *Sum) Append(dst []byte) ([]byte, error) {
	n, err := s.total.checked()
	if err != nil {
		return dst, err
	}
	return n.Append(dst), nil
}

package codec

import (
	"encoding/hex"
	"math"
	"math/big"
	"strconv"

	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// Printer appends a row, which is not NULL, of a flat vector. It serves one goroutine at a time.
type Printer func(dst []byte, v *vector.Vector, row int) []byte

// TextPrinter prints values of a type as text.
func TextPrinter(t types.Type, env *types.Env) Printer {
	if t.Kind.IsNested() {
		return nestedTextPrinter(t, env)
	}
	switch t.Kind {
	case types.KindBool:
		return func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, "ft"[v.Words[row]&1]) }
	case types.KindInt2, types.KindInt4, types.KindInt8:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return numeric.Word{Coefficient: v.Words[row]}.AppendText(dst)
		}
	case types.KindFloat4, types.KindFloat8:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return appendFloat(dst, v.Floats()[row], 8*int(t.Kind.Size()), env.ExtraFloatDigits)
		}
	case types.KindNumeric:
		if scale := int(t.Scale); t.Layout() == types.LayoutInt64 && scale <= numeric.MaxWordScale {
			return func(dst []byte, v *vector.Vector, row int) []byte {
				return numeric.Word{Coefficient: v.Words[row], Scale: scale}.AppendText(dst)
			}
		}
		return func(dst []byte, v *vector.Vector, row int) []byte { return NumberAt(v, row).AppendText(dst) }
	case types.KindBytea:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return hex.AppendEncode(append(dst, `\x`...), v.Bytes(row))
		}
	case types.KindDate:
		return func(dst []byte, v *vector.Vector, row int) []byte { return datetime.AppendDate(dst, v.Words[row]) }
	case types.KindTime:
		return func(dst []byte, v *vector.Vector, row int) []byte { return datetime.AppendTime(dst, v.Words[row]) }
	case types.KindTimestamp, types.KindTimestampTZ:
		var zone *datetime.Zone
		if t.Kind == types.KindTimestampTZ {
			zone = datetime.NewZone(env.Zone)
		}
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return datetime.AppendTimestamp(dst, v.Words[row], zone)
		}
	case types.KindInterval:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return datetime.IntervalOf(v.Wides()[row]).AppendText(dst)
		}
	case types.KindUUID:
		return printUUID
	}
	return stringPrinter(t)
}

func printUUID(dst []byte, v *vector.Vector, row int) []byte {
	var buf [16]byte
	raw := appendRawUUID(buf[:0], v.Wides()[row])
	for _, size := range [...]int{4, 2, 2, 2} {
		dst, raw = append(hex.AppendEncode(dst, raw[:size]), '-'), raw[size:]
	}
	return hex.AppendEncode(dst, raw)
}

// FloatDigits is how many decimal digits always survive in a float of 32 or 64 bits.
func FloatDigits(bits int) int {
	if bits == 32 {
		return 6
	}
	return 15
}

func appendFloat(dst []byte, f float64, bits, extraDigits int) []byte {
	magnitude, smallestPlain := math.Abs(f), 1e-4
	if bits == 32 {
		smallestPlain = float64(float32(smallestPlain))
	}
	switch {
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case extraDigits <= 0:
		return strconv.AppendFloat(dst, f, 'g', max(FloatDigits(bits)+extraDigits, 1), 64)
	case f == 0 || magnitude >= smallestPlain && magnitude < math.Pow10(FloatDigits(bits)):
		return strconv.AppendFloat(dst, f, 'f', -1, bits)
	}
	// strconv may choose a decimal exactly between two floats, which PostgreSQL never does.
	start := len(dst)
	dst = strconv.AppendFloat(dst, f, 'e', -1, bits)
	for decimals := 0; isHalfway(dst[start:], f, bits); decimals++ {
		longer := strconv.AppendFloat(nil, f, 'e', decimals, bits)
		if back, _ := strconv.ParseFloat(borrowString(longer), bits); back == f {
			dst = append(dst[:start], longer...)
		}
	}
	return dst
}

// isHalfway reports whether decimal, which reads back as f, is as near to one of f's neighbours.
func isHalfway(decimal []byte, f float64, bits int) bool {
	mantissaBits := uint(53)
	if bits == 32 {
		mantissaBits = 24
	}
	// Below this range a halfway point is never the shorter, and above it none is short at all.
	if magnitude := math.Abs(f); !(magnitude >= float64(uint64(1)<<mantissaBits) && magnitude < 1e41) {
		return false
	}
	exact, _, _ := big.ParseFloat(string(decimal), 10, 256, big.ToZero)
	return exact.MinPrec() == mantissaBits+1
}

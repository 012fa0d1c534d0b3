package codec

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

var (
	errBinaryShort = sqlerr.New(sqlerr.ProtocolViolation, "insufficient data left in message")
	errBinaryLong  = sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format")
	errTimeRange   = sqlerr.New(sqlerr.DatetimeFieldOverflow, "time out of range")
)

func checkLength(b []byte, want int) error {
	switch {
	case len(b) < want:
		return errBinaryShort
	case len(b) > want:
		return errBinaryLong
	}
	return nil
}

// ParseBinary is ParseText for values in the binary format, which may be any bytes.
func ParseBinary(in, out *vector.Vector, env *types.Env) (badRow int, err error) {
	out.AddNulls(in.Nulls)
	if out.Type.Kind.IsNested() {
		return parseNested(in, out, env, true)
	}
	for row := range in.Len {
		if in.IsNull(row) {
			continue
		}
		if err := parseBinary(in.Bytes(row), out, row); err != nil {
			return row, err
		}
	}
	if out.Type.Layout() == types.LayoutBytes && out.Type.Kind != types.KindNumeric {
		return FitStrings(in, out, false)
	}
	roundTimes(out)
	return 0, nil
}

// parseBinary reads a value. It only checks a string, which the caller borrows.
func parseBinary(b []byte, out *vector.Vector, row int) error {
	kind := out.Type.Kind
	switch {
	case kind == types.KindBytea:
		return nil
	case kind == types.KindNumeric:
		n, err := parseBinaryNumber(b)
		if err != nil {
			return err
		}
		return SetNumber(out, row, n)
	case kind.Size() < 0:
		_, err := CheckUTF8(b)
		return err
	}
	if err := checkLength(b, int(kind.Size())); err != nil {
		return err
	}
	var word int64
	switch len(b) {
	case 1:
		word = int64(min(b[0], 1))
	case 2:
		word = int64(int16(binary.BigEndian.Uint16(b)))
	case 4:
		word = int64(int32(binary.BigEndian.Uint32(b)))
	default:
		word = int64(binary.BigEndian.Uint64(b))
	}
	switch kind {
	case types.KindUUID:
		out.Wides()[row] = UUIDOf(b)
	case types.KindInterval:
		days, months := binary.BigEndian.Uint32(b[8:]), binary.BigEndian.Uint32(b[12:])
		out.Wides()[row] = datetime.Interval{Months: int32(months), Days: int32(days), Micros: word}.Wide()
	case types.KindFloat4:
		out.Floats()[row] = float64(math.Float32frombits(uint32(word)))
	default:
		out.Words[row] = word
	}
	return CheckCalendarRange(kind, word)
}

// CheckCalendarRange refuses a word that is no value of a kind of date or time. Other kinds pass.
func CheckCalendarRange(kind types.Kind, word int64) error {
	switch kind {
	case types.KindDate:
		if !datetime.ValidDate(word) && word != datetime.PastDate && word != datetime.FutureDate {
			return datetime.ErrDateRange
		}
	case types.KindTime:
		if word < 0 || word > datetime.MicrosPerDay {
			return errTimeRange
		}
	case types.KindTimestamp, types.KindTimestampTZ:
		if !datetime.ValidTimestamp(word) && !datetime.Infinite(word) {
			return datetime.ErrTimestampRange
		}
	}
	return nil
}

// BinaryPrinter prints values of a type in the binary format.
func BinaryPrinter(t types.Type, env *types.Env) Printer {
	if t.Kind.IsNested() {
		return nestedBinaryPrinter(t, env)
	}
	switch t.Kind {
	case types.KindBool:
		return func(dst []byte, v *vector.Vector, row int) []byte { return append(dst, byte(v.Words[row])) }
	case types.KindInt2:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.BigEndian.AppendUint16(dst, uint16(v.Words[row]))
		}
	case types.KindInt4, types.KindDate:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.BigEndian.AppendUint32(dst, uint32(v.Words[row]))
		}
	case types.KindFloat4:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.BigEndian.AppendUint32(dst, math.Float32bits(float32(v.Floats()[row])))
		}
	case types.KindInt8, types.KindFloat8, types.KindTime, types.KindTimestamp, types.KindTimestampTZ:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			return binary.BigEndian.AppendUint64(dst, uint64(v.Words[row]))
		}
	case types.KindNumeric:
		var text []byte
		return func(dst []byte, v *vector.Vector, row int) []byte {
			n := NumberAt(v, row)
			text = n.AppendText(text[:0])
			return appendBinaryNumber(dst, n, bytes.TrimLeft(text, "-0"))
		}
	case types.KindInterval:
		return func(dst []byte, v *vector.Vector, row int) []byte {
			interval := datetime.IntervalOf(v.Wides()[row])
			dst = binary.BigEndian.AppendUint64(dst, uint64(interval.Micros))
			return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(interval.Days)), uint32(interval.Months))
		}
	case types.KindUUID:
		return func(dst []byte, v *vector.Vector, row int) []byte { return appendRawUUID(dst, v.Wides()[row]) }
	}
	return stringPrinter(t)
}

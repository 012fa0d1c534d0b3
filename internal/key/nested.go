package key

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/jsonb"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/types/numeric"
)

// AppendItem appends the key of a value in the form that a container holds it, which for a nested
// value is its only form. No key is a prefix of another, so keys may be joined. NULL is greatest.
func AppendItem(dst []byte, kind types.Kind, item []byte) []byte {
	const end, present, null = 0, 1, 2
	if item == nil {
		return append(dst, null)
	}
	dst = append(dst, present)
	if kind.IsContainer() {
		for list, i := nested.Open(item), 0; i < list.Len(); i++ {
			if kind.IsMap() && i%2 == 0 {
				dst = AppendItem(dst, types.KindText, list.At(i))
			} else {
				dst = AppendItem(dst, kind.Scalar(), list.At(i))
			}
		}
		return append(dst, end)
	}
	switch kind {
	case types.KindJSONB:
		if v := jsonb.Value(item); v.Kind() == jsonb.Array && v.Element(0) == nil {
			return append(dst, end) // PostgreSQL puts an empty array, at the top alone, before null.
		}
		return appendJSONB(dst, item)
	case types.KindNumeric:
		return append(numeric.AppendKey(dst, item), end)
	case types.KindChar:
		return appendString(dst, bytes.TrimRight(item, " "))
	case types.KindText, types.KindVarchar, types.KindBytea, types.KindJSON:
		return appendString(dst, item)
	case types.KindFloat4, types.KindFloat8:
		var keys [1]int64
		kernel.FloatKeys(keys[:], []float64{math.Float64frombits(uint64(nested.Word(item)))})
		return appendSigned(dst, keys[0])
	case types.KindInterval, types.KindUUID:
		wide := nested.Wide(item)
		if kind == types.KindInterval {
			wide = intervalMicros(wide)
		}
		return binary.BigEndian.AppendUint64(appendSigned(dst, wide.Hi), wide.Lo)
	}
	return appendSigned(dst, nested.Word(item))
}

func appendSigned(dst []byte, word int64) []byte {
	return binary.BigEndian.AppendUint64(dst, uint64(word^math.MinInt64))
}

// appendString ends a string with two zeros, and so follows each zero within it by a one.
func appendString(dst, s []byte) []byte {
	for at := bytes.IndexByte(s, 0); at >= 0; at = bytes.IndexByte(s, 0) {
		dst, s = append(append(dst, s[:at]...), 0, 1), s[at+1:]
	}
	return append(append(dst, s...), 0, 0)
}

// appendJSONB orders by kind, then containers by their length, then by their items as stored.
func appendJSONB(dst []byte, v jsonb.Value) []byte {
	kind := v.Kind()
	switch dst = append(dst, byte(kind)+1); kind {
	case jsonb.String:
		return appendString(dst, v.Body())
	case jsonb.Number:
		return append(numeric.AppendKey(dst, v.Body()), 0)
	case jsonb.Array, jsonb.Object:
		items := v.Items()
		dst = binary.BigEndian.AppendUint32(dst, uint32(items.Len()))
		for i := range items.Len() {
			if kind == jsonb.Object && i%2 == 0 {
				dst = appendString(dst, items.At(i))
			} else {
				dst = appendJSONB(dst, items.At(i))
			}
		}
	}
	return dst
}

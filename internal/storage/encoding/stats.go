package encoding

import (
	"encoding/binary"
	"unicode/utf8"

	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
)

// The units that a chunk is cut into.
const (
	// MaxRows is the most rows in a chunk.
	MaxRows = 1 << 17
	// ZoneRows is how many rows share a minimum and a maximum.
	ZoneRows = 1 << 13
)

// Stats describes the values of a chunk.
type Stats struct {
	Rows, Nulls int
	// Min and Max are Null if unknown, or if every row is NULL. They are exact for Int64, Float64
	// (NaN is greatest) and plain Int128. For plain strings they are outer bounds that may be
	// shortened. Other types have none.
	Min, Max types.Value
	// Sorted promises that the rows ascend, and that none is NULL.
	Sorted bool
}

// maxBoundBytes is where the bounds of strings are cut, so that long values do not swell footers.
const maxBoundBytes = 64

// stringBounds shortens the least and greatest strings to bounds that still enclose them.
// The bounds of UTF-8 are UTF-8.
func stringBounds(least, most []byte) (lower, upper types.Value) {
	lower = types.BytesValue(string(shorten(least)))
	head := shorten(most)
	if len(head) == len(most) {
		return lower, types.BytesValue(string(most))
	}
	for i := len(head) - 1; i >= 0; i-- {
		if head[i] < utf8.RuneSelf-1 {
			return lower, types.BytesValue(string(head[:i]) + string(rune(head[i]+1)))
		}
		if r, size := utf8.DecodeRune(head[i:]); size > 1 && utf8.ValidRune(r+1) {
			return lower, types.BytesValue(string(head[:i]) + string(r+1))
		}
	}
	return lower, types.Null
}

func shorten(s []byte) []byte {
	n := min(len(s), maxBoundBytes)
	for n > 0 && n < len(s) && !utf8.RuneStart(s[n]) {
		n--
	}
	return s[:n]
}

// The flags of stored Stats.
const (
	statsSorted = 1 << iota
	statsHasMin
	statsHasMax
	statsMaxIsMin
	statsFlags = 1<<iota - 1
)

// Append writes all but Rows, which a slab stores once for all its columns.
func (s *Stats) Append(dst []byte, t types.Type) []byte {
	dst = append(field.AppendCount(dst, s.Nulls), 0)
	at, flags := len(dst)-1, byte(0)
	if s.Sorted {
		flags |= statsSorted
	}
	if !s.Min.Null {
		dst, flags = appendValue(dst, t, s.Min), flags|statsHasMin
	}
	if s.Max == s.Min {
		flags |= statsMaxIsMin
	} else if !s.Max.Null {
		dst, flags = appendValue(dst, t, s.Max), flags|statsHasMax
	}
	dst[at] = flags
	return dst
}

// ReadStats reads what Stats.Append wrote.
func ReadStats(r *field.Reader, t types.Type, rows int) Stats {
	s := Stats{Rows: rows, Nulls: r.Count("the count of NULLs", 0, rows), Min: types.Null, Max: types.Null}
	flags := r.Count("the flags of statistics", 0, statsFlags)
	s.Sorted = flags&statsSorted != 0
	if flags&statsHasMin != 0 {
		s.Min = readValue(r, t)
	}
	if flags&statsMaxIsMin != 0 {
		s.Max = s.Min
	} else if flags&statsHasMax != 0 {
		s.Max = readValue(r, t)
	}
	return s
}

func appendValue(dst []byte, t types.Type, v types.Value) []byte {
	switch t.Layout() {
	case types.LayoutBytes:
		return field.AppendSized(dst, v.Bytes)
	case types.LayoutInt128:
		dst = binary.AppendVarint(dst, v.High)
	}
	return binary.AppendVarint(dst, v.Word)
}

func readValue(r *field.Reader, t types.Type) (v types.Value) {
	switch t.Layout() {
	case types.LayoutBytes:
		return types.BytesValue(string(r.Sized()))
	case types.LayoutInt128:
		v.High = r.Varint()
	}
	v.Word = r.Varint()
	return v
}

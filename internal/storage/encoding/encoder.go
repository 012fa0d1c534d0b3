// Package encoding turns a column's values into a chunk, and scans chunks without expanding them.
//
//	| rows | nulls | null bitmap, if some rows are NULL | zone map | form | body |
//
// Every body is built from streams of integers, which are bit-packed, a sequence, runs or a
// dictionary, and from lists of strings. docs/file-format.md has the bytes.
//
// A NULL row is stored as a copy of the row before it. It then widens no range and starts no run,
// so a column that is mostly NULL takes little more than its values.
package encoding

import (
	"math"
	"slices"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// form is how a chunk's body is laid out. Forms are stored: never renumber them.
type form byte

const (
	formNull       form = iota // no body: every row is NULL
	formInts                   // one stream: integers, the bits of floats, or Int128s that fit int64
	formWide                   // two streams: the low and high halves of Int128s
	formDecimals               // floats as a stream of scaled integers
	formText                   // a list of strings
	formDictionary             // a sorted list of strings, and a stream of codes
)

// smallRows is the size below which a chunk is simply packed: nothing cleverer repays its cost.
const smallRows = 256

// Encoder writes chunks on one goroutine, and keeps its buffers between them.
type Encoder struct {
	arena    *memory.Arena
	ints     intEncoder
	text     textEncoder
	distinct distinctValues
	sketch   *Sketch
	plan     chunkPlan

	// present has the rows that are not NULL, and values is those rows.
	present vector.Mask
	values  vector.Vector

	filled, hashes, keys, integers []int64
}

// chunkPlan is what is known of the chunk being written.
type chunkPlan struct {
	vector   *vector.Vector
	column   int
	stats    Stats
	distinct int // an estimate, or the count of rows in a small chunk
	zones    [MaxRows / ZoneRows]zone
}

// NewEncoder returns an encoder whose larger buffers come from arena, which may be nil.
func NewEncoder(arena *memory.Arena) *Encoder {
	e := &Encoder{arena: arena}
	e.ints.arena, e.values.Arena = arena, arena
	e.text = textEncoder{arena: arena, ints: intEncoder{arena: arena}, models: map[int]*textModel{}}
	return e
}

// AppendNulls writes a chunk, of any type, whose rows are all NULL.
func AppendNulls(dst []byte, rows int) []byte {
	return field.AppendCount(field.AppendCount(dst, rows), rows)
}

// Append writes a flat vector of 1 to MaxRows rows as a chunk, and adds its values to sketch unless
// that is nil. Chunks that are given the same column number are expected to resemble each other.
func (e *Encoder) Append(dst []byte, v *vector.Vector, column int, sketch *Sketch) ([]byte, Stats) {
	c := &e.plan
	c.vector, c.column, c.distinct = v, column, v.Len
	c.stats = Stats{Rows: v.Len, Nulls: v.Nulls.Count(), Min: types.Null, Max: types.Null}
	if c.stats.Nulls == v.Len {
		return AppendNulls(dst, v.Len), c.stats
	}
	dst = field.AppendCount(field.AppendCount(dst, v.Len), c.stats.Nulls)
	words := v.Words[:v.Len*v.Type.Words()]
	if c.stats.Nulls > 0 {
		dst = appendWords(dst, v.Nulls)
		words = e.dropNulls(v, c.stats.Nulls)
	}
	if v.Len >= smallRows || sketch != nil {
		e.hashes = memory.Resize(e.arena, e.hashes[:0], len(words))
		clear(made(&e.sketch)[:])
		e.sketch.Add(hashValues(e.hashes, v.Type, words, v.Data))
		c.distinct = int(math.Ceil(e.sketch.Estimate()))
		if sketch != nil {
			sketch.Merge(e.sketch)
		}
	}
	switch v.Type.Layout() {
	case types.LayoutInt64:
		dst = e.appendInts(dst, c, e.spread(words))
	case types.LayoutFloat64:
		dst = e.appendFloats(dst, c, e.spread(words))
	case types.LayoutInt128:
		dst = e.appendWides(dst, c, memory.View[types.Int128](words))
	case types.LayoutBytes:
		dst = e.appendStrings(dst, c, words)
	}
	return dst, c.stats
}

// dropNulls returns the words of the rows that are not NULL.
func (e *Encoder) dropNulls(v *vector.Vector, nulls int) []int64 {
	e.present = e.present.All(v.Len)
	e.present.AndNot(v.Nulls)
	e.values.Compress(v, e.present, v.Len-nulls)
	// The first value's run starts at row 0, whether or not that is NULL.
	first, _ := maskBounds(e.present)
	e.present.Clear(first)
	return e.values.Words
}

// spread turns one word for each value into one for each row, where a NULL row repeats the row
// before it. The result is valid until the next call.
func (e *Encoder) spread(words []int64) []int64 {
	if e.plan.stats.Nulls == 0 {
		return words
	}
	e.filled = memory.Resize(e.arena, e.filled[:0], e.plan.stats.Rows)
	kernel.ExpandRuns64(e.filled, words, e.present)
	return e.filled
}

func (e *Encoder) appendInts(dst []byte, c *chunkPlan, values []int64) []byte {
	zones := c.zonesOf(values)
	all := spanOf(zones)
	c.stats.Min, c.stats.Max = types.IntValue(all.min), types.IntValue(all.max)
	c.stats.Sorted = c.stats.Nulls == 0 && slices.IsSorted(values)
	return e.ints.append(append(c.appendZones(dst, zones, nil), byte(formInts)), values, anyScheme, c.distinct)
}

func spanOf(zones []zone) zone {
	all := emptyZone
	for _, z := range zones {
		all = zone{min(all.min, z.min), max(all.max, z.max)}
	}
	return all
}

func (e *Encoder) appendFloats(dst []byte, c *chunkPlan, words []int64) []byte {
	values := memory.View[float64](words)
	e.keys = memory.Resize(e.arena, e.keys[:0], len(values))
	kernel.FloatKeys(e.keys, values)
	zones := c.zonesOf(e.keys)
	all := spanOf(zones)
	c.stats.Min = types.FloatValue(values[slices.Index(e.keys, all.min)])
	c.stats.Max = types.FloatValue(values[slices.Index(e.keys, all.max)])
	c.stats.Sorted = c.stats.Nulls == 0 && slices.IsSorted(e.keys)
	dst = c.appendZones(dst, zones, nil)

	single := c.vector.Type.Kind == types.KindFloat4
	if len(values) >= alpSampleRows {
		if exponent, ok := chooseExponent(values, single); ok {
			e.integers = memory.Resize(e.arena, e.integers[:0], len(values))
			dst = appendDecimals(append(dst, byte(formDecimals)), e.integers, values, exponent, single)
			return e.ints.append(dst, e.integers, anyScheme, c.distinct)
		}
	}
	return e.ints.append(append(dst, byte(formInts)), words, anyScheme, c.distinct)
}

func (e *Encoder) appendWides(dst []byte, c *chunkPlan, values []types.Int128) []byte {
	e.keys = memory.Resize(e.arena, e.keys[:0], len(values))
	e.integers = memory.Resize(e.arena, e.integers[:0], 2*len(values))
	lows, highs := e.integers[:len(values)], e.integers[len(values):]
	least, most, narrow := values[0], values[0], true
	for i, w := range values {
		lows[i], highs[i], e.keys[i] = int64(w.Lo), w.Hi, wideKey(c.vector.Type.Kind, w)
		narrow = narrow && w.IsInt64()
		if w.Less(least) {
			least = w
		} else if most.Less(w) {
			most = w
		}
	}
	if c.vector.Type.Plain() {
		c.stats.Min, c.stats.Max = types.WideValue(least), types.WideValue(most)
		c.stats.Sorted = c.stats.Nulls == 0 && slices.IsSortedFunc(values, types.Int128.Compare)
		dst = c.appendZones(dst, c.zonesOf(e.spread(e.keys)), nil)
	}
	if narrow {
		return e.ints.append(append(dst, byte(formInts)), e.spread(lows), anyScheme, c.distinct)
	}
	dst = e.ints.append(append(dst, byte(formWide)), e.spread(lows), anyScheme, c.distinct)
	return e.ints.append(dst, e.spread(highs), anyScheme, c.distinct)
}

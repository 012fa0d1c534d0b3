package encoding

import (
	"bytes"
	"math"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/storage/field"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// zone bounds the keys of ZoneRows rows. A key is an int64 that never falls as the value rises, so
// one kind of zone map serves every type.
type zone struct{ min, max int64 }

// emptyZone holds only NULLs.
var emptyZone = zone{math.MaxInt64, math.MinInt64}

func zoneCount(rows int) int { return (rows + ZoneRows - 1) / ZoneRows }

// hasZones reports whether a chunk has a zone map. A single zone would only repeat the chunk's Stats.
func hasZones(t types.Type, rows int) bool {
	return rows > ZoneRows && (t.Plain() || t.Layout() == types.LayoutFloat64)
}

// wideKey is the top of a uuid, and a numeric clamped to the range of int64.
func wideKey(kind types.Kind, w types.Int128) int64 {
	switch {
	case kind == types.KindUUID:
		return w.Hi
	case w.IsInt64():
		return int64(w.Lo)
	}
	return math.MaxInt64 ^ w.Hi>>63
}

// zonesOf bounds keys, in which a NULL row repeats the row before it.
func (c *chunkPlan) zonesOf(keys []int64) []zone {
	zones := c.zones[:0]
	for from := 0; from < len(keys); from += ZoneRows {
		first, to := from, min(from+ZoneRows, len(keys))
		for first < to && c.vector.IsNull(first) {
			first++
		}
		z := emptyZone
		if first < to {
			z.min, z.max = kernel.MinMax(keys[first:to])
		}
		zones = append(zones, z)
	}
	return zones
}

// appendZones writes the zone map, if the chunk has one. The keys of strings start after prefix.
func (c *chunkPlan) appendZones(dst []byte, zones []zone, prefix []byte) []byte {
	if !hasZones(c.vector.Type, c.stats.Rows) {
		return dst
	}
	return field.AppendSized(appendWords(dst, zones), prefix)
}

// key maps a bound to the keys of the chunk's zones.
func (r *Reader) key(v types.Value) int64 {
	switch r.typ.Layout() {
	case types.LayoutFloat64:
		r.bound[0] = v.Float()
		kernel.FloatKeys(r.boundKey[:], r.bound[:])
		return r.boundKey[0]
	case types.LayoutInt128:
		return wideKey(r.typ.Kind, v.Wide())
	case types.LayoutBytes:
		head := []byte(v.Bytes[:min(len(v.Bytes), len(r.prefix)+8)])
		if rest, ok := bytes.CutPrefix(head, r.prefix); ok {
			return stringKey(rest)
		}
		if bytes.Compare(head, r.prefix) < 0 {
			return math.MinInt64
		}
		return math.MaxInt64
	}
	return v.Word
}

// FilterZones clears the zones of keep that cannot hold a value in [lo, hi], where a Null bound is
// open. It returns how many of them were not yet empty. A chunk of one zone is left to its Stats.
func (r *Reader) FilterZones(keep vector.Mask, lo, hi types.Value) (skipped int) {
	if len(r.zones) == 0 {
		return 0
	}
	least, most := int64(math.MinInt64), int64(math.MaxInt64)
	if !lo.Null {
		least = r.key(lo)
	}
	if !hi.Null {
		most = r.key(hi)
	}
	for i, z := range r.zones {
		if z != emptyZone && z.max >= least && z.min <= most {
			continue
		}
		if part := maskOf(keep, i*ZoneRows, min((i+1)*ZoneRows, r.rows)); part.Any() {
			clear(part)
			skipped++
		}
	}
	return skipped
}

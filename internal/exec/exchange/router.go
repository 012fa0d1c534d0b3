package exchange

import (
	"math/bits"
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/vector"
)

// Router sends rows with equal keys to the same node: by their hash, or by Ranges of the one key.
type Router struct {
	Keys   []int
	Ranges *Ranges
}

// Ranges divides integers as the slabs of a sorted column do, so that each value goes to the node
// that scans it. The rows of that column then hardly move.
type Ranges struct {
	// A value belongs to the first range whose last value is not less, and a greater one goes where
	// the greatest does. NULL belongs to the first range.
	Lasts  []int64
	Owners []int
}

// open returns a consumer that divides batches among one consumer for each node.
func (r *Router) open(w *exec.Worker, columns int, consumers []exec.Consumer) exec.Consumer {
	keys, scratch, part := make([]*vector.Vector, len(r.Keys)), w.Batch(len(r.Keys)), w.Batch(columns)
	var (
		hasher  key.Hasher
		finder  = rangeFinder{Ranges: r.Ranges}
		targets []uint32
		rows    vector.Mask
	)
	return func(b *vector.Batch) {
		for i, column := range r.Keys {
			keys[i] = key.Of(b.Columns[column], scratch.Columns[i])
		}
		if targets = memory.Resize(nil, targets, b.Len); r.Ranges == nil {
			nodes := uint32(len(consumers))
			for row, hash := range hasher.Hash(keys) {
				// Hash tables use the high half, and aggregates the lowest byte.
				targets[row] = uint32(uint16(hash>>8)) * nodes >> 16
			}
		} else if owner, whole := finder.route(targets, keys[0]); whole {
			consumers[owner](b)
			return
		}
		rows = rows.None(b.Len)
		for node, consume := range consumers {
			kernel.MatchCodes(rows, targets, uint32(node))
			if count := rows.Count(); count > 0 {
				part.Compress(b, rows, count)
				consume(part)
			}
		}
	}
}

// rangeFinder looks values up in Ranges.
type rangeFinder struct {
	*Ranges
	// firsts has, for each step of 1<<shift from Lasts[0], the first range that can hold its values.
	firsts []int32
	shift  uint
}

func (f *rangeFinder) search(value int64) int {
	i, _ := slices.BinarySearch(f.Lasts, min(value, f.Lasts[len(f.Lasts)-1]))
	return i
}

// route writes each key's node, unless all have the same, which it returns.
func (f *rangeFinder) route(targets []uint32, keys *vector.Vector) (owner int, whole bool) {
	lo, hi := kernel.MinMax(keys.Words)
	if first := f.search(lo); first == f.search(hi) && keys.Nulls == nil {
		return f.Owners[first], true
	}
	least, greatest := f.Lasts[0], f.Lasts[len(f.Lasts)-1]
	if f.firsts == nil {
		const stepsPerRange = 8
		f.shift = uint(bits.Len64(uint64(greatest-least) / uint64(stepsPerRange*len(f.Lasts))))
		for step := range uint64(greatest-least)>>f.shift + 1 {
			f.firsts = append(f.firsts, int32(f.search(least+int64(step<<f.shift))))
		}
	}
	for row, value := range keys.Words {
		value = min(max(value, least), greatest)
		i := f.firsts[uint64(value-least)>>f.shift]
		for f.Lasts[i] < value {
			i++
		}
		targets[row] = uint32(f.Owners[i])
	}
	for row := range keys.Nulls.Rows() {
		targets[row] = uint32(f.Owners[0])
	}
	return 0, false
}

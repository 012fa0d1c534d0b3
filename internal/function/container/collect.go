package container

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// An aggregate that makes an array is Assemble of the fold function.Concatenate of Entry. An entry
// is a sort key and an element, each after its length, which is zero for NULL and otherwise one more.
// Since entries carry their order, workers and nodes may join them in any.
var (
	// Entry takes the element, and then each sort key followed by its flags.
	Entry = syntax("array_entry", entry, true, true)
	// Assemble takes the entries, and whether to keep only one of those with equal keys.
	Assemble = syntax("array_of_entries", assemble, false, false)
)

// The flags of a sort key.
const (
	Descending = 1 << iota
	NullsFirst
)

func entry(*function.Call) (function.Kernel, error) {
	item, sortKey := []byte{}, []byte{}
	return function.Appending(func(dst []byte, args vectors, row int) ([]byte, error) {
		sortKey = sortKey[:0]
		for i := 1; i < len(args); i += 2 {
			flags, start := args[i+1].Words[row], len(sortKey)+1
			if args[i].IsNull(row) {
				sortKey = append(sortKey, byte(^flags&NullsFirst))
				continue
			}
			item = codec.AppendItem(item[:0], args[i], row)
			sortKey = key.AppendItem(append(sortKey, 1), args[i].Type.Kind, item)
			for at := start; flags&Descending != 0 && at < len(sortKey); at++ {
				sortKey[at] = ^sortKey[at]
			}
		}
		if dst = appendField(dst, sortKey); args[0].IsNull(row) {
			return append(dst, 0), nil
		}
		item = codec.AppendItem(item[:0], args[0], row)
		return appendField(dst, item), nil
	}), nil
}

func appendField(dst, field []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(field)+1)), field...)
}

func cutField(s []byte) (field, rest []byte) {
	size, n := binary.Uvarint(s)
	if size == 0 {
		return nil, s[n:]
	}
	return s[n:][:size-1], s[n:][size-1:]
}

func assemble(call *function.Call) (function.Kernel, error) {
	type keyed struct{ key, item []byte }
	var entries []keyed
	return building(func(b *nested.Builder, args vectors, _ *vector.Vector, row int) error {
		entries = entries[:0]
		for rest := args[0].Bytes(row); len(rest) > 0; {
			var e keyed
			e.key, rest = cutField(rest)
			if e.item, rest = cutField(rest); len(e.key) == 0 {
				b.Add(e.item)
			} else {
				entries = append(entries, e)
			}
		}
		slices.SortFunc(entries, func(x, y keyed) int { return bytes.Compare(x.key, y.key) })
		for i, e := range entries {
			if i == 0 || args[1].Words[row] == 0 || !bytes.Equal(e.key, entries[i-1].key) {
				b.Add(e.item)
			}
		}
		return nil
	})(call)
}

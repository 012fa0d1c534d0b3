package container

import (
	"bytes"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

// The outcomes of a comparison, of which Any takes a set.
const (
	Less = 1 << iota
	Equal
	Greater
)

// Any is "x op ANY (array)". Its arguments are x, an array of x's kind, and the outcomes for which op holds.
var Any = syntax("any", anyHolds, true, true)

func init() {
	function.Define("@>", "Whether the first array has every element of the second.", overlap(0, 1, true), types.Bool, anyArray, anyArray)
	function.Define("<@", "Whether the second array has every element of the first.", overlap(1, 0, true), types.Bool, anyArray, anyArray)
	function.Define("&&", "Whether two arrays have an element in common.", overlap(0, 1, false), types.Bool, anyArray, anyArray)
	for _, f := range []*function.Func{
		function.Define("array_position", "The subscript of the first element that is not distinct from a value.", position, types.Int4, anyArray, anyElement),
		function.Define("array_remove", "The elements that are distinct from a value.", remove, anyArray, anyArray, anyElement),
	} {
		f.Compatible, f.CalledOnNull = true, true
	}
}

func anyHolds(call *function.Call) (function.Kernel, error) {
	left, err := newKeyer(call.Args[1])
	right, _ := newKeyer(call.Args[1])
	return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
		list, outcomes, keyOf := listAt(args[1], row), args[2].Words[row], (*keyer).of
		if outcomes == Equal || outcomes == Less|Greater {
			keyOf = (*keyer).equalityKey
		}
		unknown := args[1].IsNull(row) || args[0].IsNull(row) && list.Len() > 0
		if out.Words[row] = 0; !unknown {
			x := keyOf(&left, left.itemAt(args[0], row))
			for i := range list.Len() {
				if item := list.At(i); item == nil {
					unknown = true
				} else if outcomes>>(bytes.Compare(x, keyOf(&right, item))+1)&1 != 0 {
					out.Words[row] = 1
					return nil
				}
			}
		}
		if unknown {
			out.SetNull(row)
		}
		return nil
	}), err
}

// finder looks for one value among elements. NULL finds NULL.
type finder struct {
	sought, seen keyer
	key          []byte
}

func newFinder(t types.Type) (*finder, error) {
	sought, err := newKeyer(t)
	return &finder{sought: sought, seen: sought}, err
}

func (f *finder) seek(item []byte) { f.key = f.sought.equalityKey(item) }

func (f *finder) matches(item []byte) bool {
	return (item == nil) == (f.key == nil) && bytes.Equal(f.key, f.seen.equalityKey(item))
}

func (f *finder) index(list *nested.List) int {
	if f.seen.plain && f.key != nil {
		return list.Index(f.key)
	}
	for i := range list.Len() {
		if f.matches(list.At(i)) {
			return i
		}
	}
	return -1
}

// maxSearched is the most elements that are each searched for, rather than looked up in a set.
const maxSearched = 16

// overlap tests whether all, or else any, of the elements of one argument are in the other.
func overlap(whole, part int, all bool) prepare {
	return func(call *function.Call) (function.Kernel, error) {
		f, err := newFinder(call.Args[0])
		var set map[string]bool
		return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
			haystack, needles := listAt(args[whole], row), listAt(args[part], row)
			constant := call.Consts[whole] != nil
			if !all && call.Consts[part] != nil {
				haystack, needles, constant = needles, haystack, true
			}
			hashed := haystack.Len() > maxSearched && (constant || needles.Len() > maxSearched)
			if hashed && (set == nil || !constant) {
				set = make(map[string]bool, haystack.Len())
				for i := range haystack.Len() {
					if item := haystack.At(i); item != nil {
						set[string(f.seen.equalityKey(item))] = true
					}
				}
			}
			found := all
			for i := 0; i < needles.Len() && found == all; i++ {
				f.seek(needles.At(i))
				found = f.key != nil && (hashed && set[string(f.key)] || !hashed && f.index(&haystack) >= 0)
			}
			out.Words[row] = types.BoolValue(found).Word
			return nil
		}), err
	}
}

func position(call *function.Call) (function.Kernel, error) {
	f, err := newFinder(call.Args[0])
	return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
		list := listAt(args[0], row)
		f.seek(f.sought.itemAt(args[1], row))
		if out.Words[row] = int64(f.index(&list) + 1); out.Words[row] == 0 {
			out.SetNull(row)
		}
		return nil
	}), err
}

func remove(call *function.Call) (function.Kernel, error) {
	f, err := newFinder(call.Args[0])
	if err != nil {
		return nil, err
	}
	return building(func(b *nested.Builder, args vectors, out *vector.Vector, row int) error {
		if args[0].IsNull(row) {
			out.SetNull(row)
		}
		f.seek(f.sought.itemAt(args[1], row))
		for list, i := listAt(args[0], row), 0; i < list.Len(); i++ {
			if item := list.At(i); !f.matches(item) {
				b.Add(item)
			}
		}
		return nil
	})(call)
}

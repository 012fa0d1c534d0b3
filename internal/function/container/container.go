// Package container has the functions and operators of arrays and maps.
package container

import (
	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/nested"
	"github.com/basalt/basalt/internal/vector"
)

type (
	vectors = []*vector.Vector
	prepare = func(*function.Call) (function.Kernel, error)
)

var (
	anyArray, anyMap, anyElement = types.AnyArray, types.AnyMap, types.AnyElement
	textArray                    = types.ArrayOf(types.Text)
)

// syntax declares a function that SQL reaches by syntax, and cannot name.
func syntax(name string, kernel prepare, calledOnNull, total bool) *function.Func {
	return function.Identify(name, &function.Func{Name: name, Kernel: kernel, CalledOnNull: calledOnNull, Total: total})
}

func eachRow(f func(args vectors, out *vector.Vector, row int)) prepare {
	return function.Stateless(function.EachRow(func(args vectors, out *vector.Vector, row int) error {
		f(args, out, row)
		return nil
	}))
}

// building makes each row a list of the items that f adds, unless f makes it NULL.
func building(f func(b *nested.Builder, args vectors, out *vector.Vector, row int) error) prepare {
	return func(*function.Call) (function.Kernel, error) {
		var b nested.Builder
		return function.EachRow(func(args vectors, out *vector.Vector, row int) error {
			mark := b.Start()
			if err := f(&b, args, out, row); err != nil || out.IsNull(row) {
				return err
			}
			if out.Type.Kind.IsMap() {
				b.ClosePairs(mark)
			} else {
				b.Close(mark)
			}
			return codec.SetBuilt(out, row, &b)
		}), nil
	}
}

// listAt opens a row, which is empty if it is NULL.
func listAt(v *vector.Vector, row int) nested.List {
	if v.IsNull(row) {
		return nested.List{}
	}
	return nested.Open(v.Bytes(row))
}

// lend makes a row of out an item of the same row of a container, without copying a string.
func lend(out, container *vector.Vector, row int, item []byte) {
	if item == nil || out.Type.Layout() != types.LayoutBytes {
		codec.SetItem(out, row, item)
		return
	}
	out.Data = container.Data
	out.Spans()[row] = vector.NewSpan(cap(container.Data)-cap(item), len(item))
}

// keyer gives elements the keys by which they compare. A key lasts until the next.
type keyer struct {
	kind      types.Kind
	plain     bool
	item, key []byte
}

func newKeyer(t types.Type) (keyer, error) {
	if !t.Kind.IsComparable() {
		return keyer{}, sqlerr.New(sqlerr.UndefinedFunction, "could not identify an equality operator for type %s", t.Kind.Scalar())
	}
	return keyer{kind: t.Kind.Scalar(), plain: t.Element().Plain(), item: []byte{}}, nil
}

func (k *keyer) of(item []byte) []byte {
	k.key = key.AppendItem(k.key[:0], k.kind, item)
	return k.key
}

// equalityKey is a key that need not sort, which for most kinds is the item itself. It is nil for NULL.
func (k *keyer) equalityKey(item []byte) []byte {
	if item == nil || k.plain {
		return item
	}
	return k.of(item)
}

// itemAt is a row of a vector as an element.
func (k *keyer) itemAt(v *vector.Vector, row int) []byte {
	if v.IsNull(row) {
		return nil
	}
	k.item = codec.AppendItem(k.item[:0], v, row)
	return k.item
}

package aggregate

import (
	"math"
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// maxMemoGroups is the most combinations of strings that are left to a keytable.Memo.
	maxMemoGroups = 1 << 16
	// A string is interned if it has at most maxInterned values, each shared by groupsPerInterned.
	maxInterned       = 1 << 16
	groupsPerInterned = 4
)

// keyFormat says how a grouping stores its keys: bounded integers packed into one word, and then
// each of the others.
type keyFormat struct {
	operands []Operand
	columns  []int

	packing keytable.Packing
	// packed and loose are positions in operands.
	packed, loose []int
	interners     []*keytable.Interner // by operand, mostly nil
	stored        []types.Type
	hasStrings    bool
}

func newKeyFormat(arena *memory.Arena, a *Aggregate) *keyFormat {
	f := &keyFormat{operands: a.Keys, interners: make([]*keytable.Interner, len(a.Keys))}
	combinations := 1.0
	for i, k := range a.Keys {
		f.columns = append(f.columns, k.Column)
		if k.Bounded && f.packing.Add(k.Bounds) {
			f.packed = append(f.packed, i)
		} else if combinations *= k.Distinct; k.Type.Layout() != types.LayoutBytes {
			combinations = math.Inf(1)
		}
	}
	memoServes := combinations*float64(f.packing.Span()) <= maxMemoGroups
	for i, k := range a.Keys {
		if slices.Contains(f.packed, i) {
			continue
		}
		if k.Type.Layout() == types.LayoutBytes && k.Type.Plain() && !memoServes &&
			k.Distinct <= maxInterned && k.Distinct*groupsPerInterned <= a.Groups {
			f.interners[i] = keytable.NewInterner(arena, k.Type)
			// A table numbers fewer than 2^31 keys.
			if f.packing.Add(keytable.Bounds{Hi: math.MaxInt32 - 1, Nullable: k.Nullable}) {
				f.packed = append(f.packed, i)
				continue
			}
		}
		f.loose = append(f.loose, i)
	}
	if f.hasPacked() {
		f.stored = append(f.stored, types.Int8)
	}
	for _, i := range f.loose {
		t := key.Type(a.Keys[i].Type)
		if f.interners[i] != nil {
			t = types.Int8
		}
		f.stored, f.hasStrings = append(f.stored, t), f.hasStrings || t.Layout() == types.LayoutBytes
	}
	return f
}

// hasPacked reports whether the first stored key is the packed word. With no keys it is zero.
func (f *keyFormat) hasPacked() bool { return len(f.packed) > 0 || len(f.loose) == 0 }

// keyEncoder brings one worker's keys into the stored form.
type keyEncoder struct {
	format  *keyFormat
	columns []int
	coders  []*keytable.Coder
	scratch *vector.Batch
	word    *vector.Vector

	fields, stored []*vector.Vector
}

func (f *keyFormat) newEncoder(w *exec.Worker, columns []int) *keyEncoder {
	e := &keyEncoder{format: f, columns: columns, coders: make([]*keytable.Coder, len(columns)), scratch: w.Batch(len(columns)), word: w.Vector()}
	for i, interner := range f.interners {
		if interner != nil {
			e.coders[i] = interner.NewCoder()
		}
	}
	return e
}

// encode returns a batch's stored keys, of which only the loose ones may have dictionaries.
func (e *keyEncoder) encode(b *vector.Batch) []*vector.Vector {
	f := e.format
	e.fields, e.stored = e.fields[:0], e.stored[:0]
	for _, i := range f.packed {
		e.fields = append(e.fields, e.key(b, i).Flat(e.scratch.Columns[i]))
	}
	if f.hasPacked() {
		f.packing.Pack(e.word, e.fields, b.Len)
		e.stored = append(e.stored, e.word)
	}
	for _, i := range f.loose {
		e.stored = append(e.stored, e.key(b, i))
	}
	return e.stored
}

func (e *keyEncoder) key(b *vector.Batch, i int) *vector.Vector {
	v := b.Columns[e.columns[i]]
	checkPromise(&e.format.operands[i], v)
	switch {
	case e.coders[i] != nil:
		return e.coders[i].Encode(v)
	case !v.Type.Plain():
		return key.Of(v, e.scratch.Columns[i])
	}
	return v
}

// decode points out's columns at the values of stored keys, using two scratch vectors for each.
// Keys that are not plain cannot be turned back, and are left as they are stored.
func (f *keyFormat) decode(out, stored, scratch []*vector.Vector) {
	for field, i := range f.packed {
		out[i] = scratch[2*i]
		t := f.operands[i].Type
		if f.interners[i] != nil {
			t = types.Int8
		}
		f.packing.Unpack(out[i], t, field, stored[0].Words)
	}
	for at, i := range f.loose {
		out[i] = stored[len(stored)-len(f.loose)+at]
	}
	for i, interner := range f.interners {
		if interner != nil {
			interner.Decode(scratch[2*i+1], out[i])
			out[i] = scratch[2*i+1]
		}
	}
}

// checkPromise turns a planner's mistake into an error rather than a wrong answer.
func checkPromise(o *Operand, v *vector.Vector) {
	if !o.Nullable && v.Nulls.Any() {
		panic("a column that was planned as never NULL has a NULL")
	}
}

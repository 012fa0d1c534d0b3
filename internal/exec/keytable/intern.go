package keytable

import (
	"sync"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Interner gives the strings of a column numbers on which all workers agree. It suits a column
// with few distinct values, whose numbers are cheaper to hash and store than the strings.
type Interner struct {
	arena  *memory.Arena
	column []types.Type

	mu     sync.Mutex
	table  *Table
	prober Prober
	dict   *vector.Vector
}

// NewInterner returns an empty interner for strings of type t.
func NewInterner(arena *memory.Arena, t types.Type) *Interner {
	column := []types.Type{t}
	return &Interner{arena: arena, column: column, table: New(arena, column, 0)}
}

// Decode resets out to the strings that numbers stand for. No coder may be used afterwards.
func (in *Interner) Decode(out, numbers *vector.Vector) {
	in.mu.Lock()
	if in.dict == nil {
		in.dict = AsDictionary(in.table.Keys().Columns[0])
	}
	in.mu.Unlock()
	out.ResetCodes(in.dict, numbers.Len)
	clear(out.Codes)
	kernel.AddKey(out.Codes, numbers.Words, 0, 1)
	for row := range numbers.Nulls.Rows() {
		out.Codes[row] = 0
	}
	out.AddNulls(numbers.Nulls)
}

// AsDictionary views a flat column of strings as a dictionary. Its NULLs, which Append left
// empty, become entries that no row uses.
func AsDictionary(v *vector.Vector) *vector.Vector {
	dict := new(vector.Vector)
	dict.Borrow(v)
	dict.Nulls, dict.ID = nil, vector.NewID()
	return dict
}

// Coder is one worker's side of an Interner. It takes the lock only for strings that are new to it.
type Coder struct {
	interner *Interner
	seen     *Table
	memo     Memo
	// shared is the interner's number for each of seen's.
	shared []int64

	numbers, agreed []uint32
	fresh, out      vector.Vector
}

// NewCoder returns a coder for one goroutine.
func (in *Interner) NewCoder() *Coder {
	return &Coder{interner: in, seen: New(in.arena, in.column, 0)}
}

// Encode returns the numbers of v's strings, NULL where v is, valid until the next call.
func (c *Coder) Encode(v *vector.Vector) *vector.Vector {
	c.numbers = memory.Resize(nil, c.numbers, v.Len)
	c.memo.Insert(c.seen, []*vector.Vector{v}, c.numbers)
	if known := len(c.shared); known < c.seen.Len() {
		c.fresh.Slice(c.seen.Keys().Columns[0], known, c.seen.Len())
		c.agreed = memory.Resize(nil, c.agreed, c.fresh.Len)
		c.interner.insert(&c.fresh, c.agreed)
		c.shared = memory.Resize(c.interner.arena, c.shared, c.seen.Len())
		for i, number := range c.agreed {
			c.shared[known+i] = int64(number)
		}
	}
	c.out.ResetRaw(types.Int8, v.Len)
	kernel.Gather64(c.out.Words, c.shared, c.numbers)
	c.out.Nulls = v.Nulls
	return &c.out
}

func (in *Interner) insert(v *vector.Vector, numbers []uint32) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.prober.Insert(in.table, []*vector.Vector{v}, numbers)
}

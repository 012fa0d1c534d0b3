package aggregate

import (
	"math"
	"unsafe"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/function/cast"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// scatteredGroups is the number of words from which states no longer fit the second-level cache.
const scatteredGroups = 1 << 17

// state is one fold's running value for each group.
type state interface {
	// grow adds groups that have had no values, to make the given number.
	grow(groups int)
	// reset leaves no groups.
	reset()
	// add takes a flat vector without NULLs, of either arguments or partial values.
	add(to *assignment, v *vector.Vector)
	// read resets out to some groups' partial values. It may borrow strings, and may be called
	// concurrently. A group without values reads as NULL, or as a value that changes no other.
	read(out *vector.Vector, groups []uint32)
}

// accumulator is a state, and the handling of NULL that all states share.
type accumulator struct {
	state
	fold  *Fold
	arena *memory.Arena
	// filled has the groups that have had a value, if tracksFilled.
	filled       vector.Mask
	tracksFilled bool

	flat, values vector.Vector
	valid        vector.Mask
	assigned     assignment
}

// states has an accumulator for each fold of a grouping.
type states []*accumulator

func newStates(arena *memory.Arena, folds []Fold) states {
	s := make(states, len(folds))
	for i := range folds {
		f := &folds[i]
		s[i] = &accumulator{state: newState(arena, f), fold: f, arena: arena, tracksFilled: f.Arg.Nullable && !f.counts()}
	}
	return s
}

func (f *Fold) counts() bool { return f.Func == function.CountRows || f.Func == function.Count }

func newState(arena *memory.Arena, f *Fold) state {
	switch layout := f.Arg.Type.Layout(); {
	case f.counts():
		return &integerSum{arena: arena}
	case f.Func == function.Concatenate:
		return &concatenation{arena: arena}
	case f.Func == function.Deviance:
		return &deviance{arena: arena}
	case f.Func == function.Sum && layout == types.LayoutFloat64:
		return &floatSum{arena: arena}
	case f.Func == function.Sum && f.Result.Kind == types.KindInterval:
		return &intervalSum{arena: arena}
	case f.Func == function.Sum && f.Result == types.Numeric:
		return &numericSum{arena: arena}
	case f.Func == function.Sum:
		return &integerSum{arena: arena}
	case f.Func == function.AnyRow || layout == types.LayoutInt128 || layout == types.LayoutBytes:
		return newPick(arena, f)
	case layout == types.LayoutFloat64:
		return &floatExtreme{arena: arena, t: f.Result, greatest: f.Func == function.Max}
	}
	return &integerExtreme{arena: arena, t: f.Result, greatest: f.Func == function.Max}
}

func (s states) grow(groups int) {
	for _, a := range s {
		if a.grow(groups); a.tracksFilled {
			a.filled = memory.Extend(a.arena, a.filled, vector.MaskWords(groups), 0)
		}
	}
}

func (s states) reset() {
	for _, a := range s {
		a.reset()
		a.filled = a.filled[:0]
	}
}

// feed folds in the rows of a batch.
func (s states) feed(to *assignment, b *vector.Batch, feeds []feed) {
	for _, f := range feeds {
		a := s[f.fold]
		if a.fold.Func == function.CountRows {
			a.state.(*integerSum).count(to, nil)
			continue
		}
		v := b.Columns[f.column]
		if checkPromise(&a.fold.Arg, v); a.fold.Func == function.Count {
			a.state.(*integerSum).count(to, v.Nulls)
		} else {
			a.take(to, v)
		}
	}
}

// merge folds in what read gave.
func (s states) merge(to *assignment, partials []*vector.Vector) {
	for i, a := range s {
		a.take(to, partials[i])
	}
}

func (a *accumulator) take(to *assignment, v *vector.Vector) {
	if v.Nulls.Any() {
		a.valid = a.valid.All(v.Len)
		a.valid.AndNot(v.Nulls)
		count := a.valid.Count()
		if count == 0 {
			return
		}
		a.assigned.compress(to, a.valid, count)
		a.values.Compress(v, a.valid, count)
		to, v = &a.assigned, &a.values
	}
	a.add(to, v.Flat(&a.flat))
	if a.tracksFilled {
		to.mark(a.filled)
	}
}

// read resets the columns of out to some groups' partial values.
func (s states) read(out *vector.Batch, groups []uint32) {
	for i, a := range s {
		v := out.Columns[i]
		if a.read(v, groups); a.tracksFilled {
			nullUnless(v, groups, a.filled)
		}
	}
	out.Len = len(groups)
}

// save is read for values that must outlive a reset.
func (s states) save(out *vector.Batch, groups []uint32) {
	s.read(out, groups)
	for i, v := range out.Columns {
		if v.Type.Layout() == types.LayoutBytes {
			out.Columns[i] = &vector.Vector{Type: v.Type, Arena: v.Arena}
			out.Columns[i].Append(v)
			v.Release()
		}
	}
}

// nullUnless makes NULL exactly the rows of v whose groups are not in a set.
func nullUnless(v *vector.Vector, groups []uint32, set vector.Mask) {
	nulls := v.OwnNulls().All(len(groups))
	kernel.FilterCodes(nulls, groups, set)
	if invert(nulls, len(groups)); !nulls.Any() {
		v.Nulls = nil
	}
}

func invert(m vector.Mask, rows int) {
	for i := range m {
		m[i] = ^m[i]
	}
	if rows&63 != 0 {
		m[len(m)-1] &= 1<<(rows&63) - 1
	}
}

// prefetch starts loading the words that a batch is about to update.
func prefetch(words []int64, to *assignment) {
	if to.scattered {
		kernel.Prefetch(unsafe.Pointer(&words[0]), to.numbers, 3)
	}
}

// finish returns a fold's results, which are its partial values in place or converted in scratch.
func finish(f *Fold, partial, scratch *vector.Vector) *vector.Vector {
	switch {
	case f.Func == function.Deviance && f.Result == types.Float8:
		finishDeviance(scratch, partial)
	case f.Func == function.Sum && f.Result.Kind == types.KindFloat4:
		for i, x := range partial.Floats() {
			if partial.Floats()[i] = float64(float32(x)); !math.IsInf(x, 0) && math.IsInf(partial.Floats()[i], 0) {
				panic(errFloatOverflow)
			}
		}
		fallthrough
	case partial.Type.Words() == f.Result.Words():
		partial.Type = f.Result
		return partial
	case f.Result.Words() == 2:
		scratch.ResetRaw(f.Result, partial.Len)
		wides := scratch.Wides()
		for i, word := range partial.Words {
			wides[i] = types.Widen(word)
		}
	default:
		scratch.ResetRaw(f.Result, partial.Len)
		for i, wide := range partial.Wides() {
			if scratch.Words[i] = int64(wide.Lo); !wide.IsInt64() {
				panic(cast.ErrOutOfRange(f.Result))
			}
		}
	}
	scratch.Nulls = partial.Nulls
	return scratch
}

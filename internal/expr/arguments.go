package expr

import "github.com/basalt/basalt/internal/vector"

// entriesPerRow says when to work on a whole dictionary: once it has at most this many entries
// for each row that has used it. Waiting bounds the waste on a dictionary that few rows use.
const entriesPerRow = 4

// arguments are the operands of a kernel.
type arguments struct {
	ev      *Evaluator
	exprs   []*Expr
	values  []*Value
	vectors []*vector.Vector
	scratch []vector.Vector

	// varying is the one operand that is not a constant, or -1.
	varying int
	dict    struct {
		id             uint64
		rows           int
		known, refused bool
	}
}

func (ev *Evaluator) arguments(exprs []*Expr) *arguments {
	a := &arguments{
		ev: ev, exprs: exprs, values: ev.Values(exprs), varying: -1,
		vectors: make([]*vector.Vector, len(exprs)), scratch: make([]vector.Vector, len(exprs)),
	}
	varying, nullConstant := 0, false
	for i, e := range exprs {
		a.scratch[i].Arena = ev.arena
		if e.Op != OpConst {
			a.varying = i
			varying++
		}
		nullConstant = nullConstant || e.Value.Null
	}
	if varying != 1 || nullConstant {
		a.varying = -1
	}
	return a
}

// flat evaluates the operands to flat vectors.
func (a *arguments) flat() []*vector.Vector {
	for i, v := range a.values {
		a.vectors[i] = v.Eval().Flat(&a.scratch[i])
	}
	return a.vectors
}

// perEntry returns the varying operand if it has a dictionary that compute has seen, and
// otherwise nil. It shows compute each new dictionary that is worth it, a batch at a time. An
// error only means falling back to rows, since no row may use the entry at fault.
func (a *arguments) perEntry(compute func(args []*vector.Vector, from int) error) *vector.Vector {
	if a.varying < 0 {
		return nil
	}
	coded := a.values[a.varying].Eval()
	dict, state := coded.Dict, &a.dict
	if dict == nil || dict.ID == 0 {
		return nil
	}
	if dict.ID != state.id {
		state.id, state.rows, state.known, state.refused = dict.ID, 0, false, false
	}
	if state.known {
		return coded
	}
	if state.rows += coded.Len; state.refused || state.rows*entriesPerRow < dict.Len {
		return nil
	}
	for from := 0; from < dict.Len; from += vector.BatchRows {
		to := min(from+vector.BatchRows, dict.Len)
		for i, e := range a.exprs {
			if a.vectors[i] = &a.scratch[i]; i == a.varying {
				a.scratch[i].Slice(dict, from, to)
				a.scratch[i].Type = e.Type
			} else {
				a.scratch[i].Fill(e.Type, e.Value, to-from)
			}
		}
		if compute(a.vectors, from) != nil {
			state.refused = true
			return nil
		}
	}
	state.known = true
	return coded
}

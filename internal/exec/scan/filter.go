package scan

import (
	"cmp"
	"slices"
	"time"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/vector"
)

const (
	// A sieve that passes more than uselessShare of its rows rests for restMorsels morsels.
	uselessShare = 0.85
	restMorsels  = 15
)

// step is a test of the rows of a slabReader's slab.
type step interface {
	// excludes reports whether the slab's statistics show that no row passes.
	excludes() bool
	narrow(keep vector.Mask)
}

// filter runs a scan's steps on one worker, the most profitable first.
type filter struct {
	indexed []*indexStep
	steps   []*timedStep
	// fallible steps may raise errors, so they run last and in the order written.
	fallible []step
	moving   []*sieveStep
}

// timedStep is a step and what it has lately done.
type timedStep struct {
	step
	optional bool
	resting  int

	nanos, rowsIn, rowsOut float64
}

// rank is the time taken for each row dropped.
func (t *timedStep) rank() float64 { return t.nanos / (t.rowsIn - t.rowsOut + 1) }

func newFilter(s *Scan, r *slabReader, lookups []lookup) *filter {
	f := new(filter)
	for _, l := range lookups {
		f.indexed = append(f.indexed, &indexStep{lookup: l, reader: r})
	}
	var general []*expr.Expr
	ranges := map[int]*rangeStep{}
	for _, condition := range s.Conditions {
		switch st := encodedStep(r, condition).(type) {
		case nil:
			general = append(general, condition)
		case *rangeStep:
			if earlier := ranges[st.column]; earlier != nil {
				earlier.lo, earlier.hi = max(earlier.lo, st.lo), min(earlier.hi, st.hi)
				continue
			}
			ranges[st.column], f.steps = st, append(f.steps, &timedStep{step: st})
		default:
			f.steps = append(f.steps, &timedStep{step: st})
		}
	}
	for _, sieve := range s.Sieves {
		st := newSieveStep(r, sieve)
		if f.steps = append(f.steps, &timedStep{step: st, optional: sieve.Prefers == exec.Neither}); sieve.Prefers != exec.Neither {
			f.moving = append(f.moving, st)
		}
	}
	for _, condition := range general {
		if st := newConditionStep(r, condition); condition.IsTotal() {
			f.steps = append(f.steps, &timedStep{step: st})
		} else {
			f.fallible = append(f.fallible, st)
		}
	}
	return f
}

func (f *filter) excludes() bool {
	return slices.ContainsFunc(f.steps, (*timedStep).excludes) || slices.ContainsFunc(f.fallible, step.excludes)
}

// lookUp reports whether one of the slab's indexes is of use, and whether it shows that no row passes.
func (f *filter) lookUp() (used, excludes bool) {
	for _, st := range f.indexed {
		if !st.applies() {
			continue
		}
		if used = true; st.candidates == nil {
			return true, true
		}
	}
	return used, false
}

func (f *filter) narrow(keep vector.Mask) {
	for _, st := range f.indexed {
		if st.applies() {
			keep.And(st.candidates)
		}
	}
	rows := keep.Count()
	for _, t := range f.steps {
		if rows == 0 {
			break
		}
		if t.resting > 0 {
			t.resting--
			continue
		}
		start, before := time.Now(), float64(rows)
		t.narrow(keep)
		rows = keep.Count()
		const memory = 0.75 // how much the past counts
		t.nanos = memory*t.nanos + float64(time.Since(start))
		t.rowsIn, t.rowsOut = memory*t.rowsIn+before, memory*t.rowsOut+float64(rows)
		if t.optional && t.rowsOut > uselessShare*t.rowsIn {
			t.resting = restMorsels
		}
	}
	if len(f.steps) > 1 && !slices.ContainsFunc(f.steps, func(t *timedStep) bool { return t.rowsIn == 0 }) {
		slices.SortStableFunc(f.steps, func(a, b *timedStep) int { return cmp.Compare(a.rank(), b.rank()) })
	}
	for _, st := range f.fallible {
		st.narrow(keep)
	}
}

// tighten applies the sieves that change as rows are pushed, and reports whether there are any.
func (f *filter) tighten(keep vector.Mask) bool {
	for _, st := range f.moving {
		if st.sieve.Mesh() != st.applied {
			st.narrow(keep)
		}
	}
	return len(f.moving) > 0
}

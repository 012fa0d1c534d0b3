package temporal

import (
	"strings"

	"github.com/basalt/basalt/internal/function"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/sqlerr"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/datetime"
	"github.com/basalt/basalt/internal/vector"
)

// maxSpecialisations bounds the kernels that one call keeps. It exceeds the count of zones.
const maxSpecialisations = 1024

// specialised builds a kernel for the values of a call's text arguments: a unit, a zone or a
// format. They are nearly always constants; where they are not, each row runs alone.
func specialised(build func(call *function.Call, texts []string) (function.Kernel, error)) prepare {
	return func(call *function.Call) (function.Kernel, error) {
		kernels, key := map[string]function.Kernel{}, []byte(nil)
		kernelAt := func(args []*vector.Vector, row int) (k function.Kernel, err error) {
			key = key[:0]
			for _, arg := range args {
				if arg.Type.IsString() {
					key = append(append(key, arg.Bytes(row)...), 0)
				}
			}
			if k = kernels[string(key)]; k != nil {
				return k, nil
			}
			if k, err = build(call, strings.Split(string(key), "\x00")); len(kernels) < maxSpecialisations {
				kernels[string(key)] = k
			}
			return k, err
		}
		constant, oneRow, result := true, make([]*vector.Vector, len(call.Args)), new(vector.Vector)
		for i, t := range call.Args {
			constant, oneRow[i] = constant && (!t.IsString() || call.Consts[i] != nil), new(vector.Vector)
		}
		if constant {
			return func(args []*vector.Vector, out *vector.Vector) error {
				if out.Nulls.Count() == out.Len {
					return nil
				}
				k, err := kernelAt(args, 0)
				if err != nil {
					return err
				}
				return k(args, out)
			}, nil
		}
		return function.EachRow(func(args []*vector.Vector, out *vector.Vector, row int) error {
			k, err := kernelAt(args, row)
			if err != nil {
				return err
			}
			for i, arg := range args {
				oneRow[i].Slice(arg, row, row+1)
			}
			result.Reset(out.Type, 1)
			if err = k(oneRow, result); err == nil {
				out.Set(row, result.Value(0))
			}
			return err
		}), nil
	}
}

func errUnknownUnit(name string, t types.Type) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `unit "%s" not recognized for type %s`, strings.ToLower(name), t.Kind)
}

func errUnsupportedUnit(name string, t types.Type) *sqlerr.Error {
	return sqlerr.New(sqlerr.FeatureNotSupported, `unit "%s" not supported for type %s`, strings.ToLower(name), t.Kind)
}

// steadyOffset returns the zone's offset if a batch has only one. No zone has offset zero.
func steadyOffset(zone *datetime.Zone, instants []int64) (offset int64, ok bool) {
	if zone == nil {
		return 0, true
	}
	if offset, ok = zone.Fixed(); ok {
		return offset, true
	}
	lo, hi := kernel.MinMax(instants)
	offset, _, last := zone.Span(lo)
	return offset, hi <= last
}

// localTimes returns what the zone's clock reads at each row, in scratch if that is not the row
// itself. Infinite rows give arbitrary values.
func localTimes(scratch []int64, in *vector.Vector, zone *datetime.Zone) []int64 {
	offset, steady := steadyOffset(zone, in.Words)
	switch {
	case steady && offset == 0:
		return in.Words
	case steady:
		kernel.MulAdd(scratch, in.Words, 1, offset)
		return scratch
	}
	for row, instant := range in.Words {
		if !in.IsNull(row) {
			scratch[row] = zone.Local(instant)
		}
	}
	return scratch
}

// dateMemo computes a function of dates once for each. Real data spans few enough of them that
// a look-up beats the calendar's arithmetic.
type dateMemo struct {
	compute func(date int64) int64
	slots   *[memoDates]memoSlot
}

type memoSlot struct{ date, result int32 }

const (
	memoDates = 1 << 13 // 22 years
	// minMemoRows is the least batch that repays the making of a memo.
	minMemoRows = 64
)

// apply maps dates to results. The slices may be the same.
func (m *dateMemo) apply(dst, dates []int64) {
	if m.slots == nil && len(dates) < minMemoRows {
		for row, date := range dates {
			dst[row] = m.compute(date)
		}
		return
	}
	if m.slots == nil {
		// An empty slot claims date 0, which only the first can be asked for.
		m.slots = &[memoDates]memoSlot{{0, int32(m.compute(0))}}
	}
	slots, dst := m.slots, dst[:len(dates)]
	for row, date := range dates {
		slot := &slots[date&(memoDates-1)]
		if slot.date != int32(date) {
			// The arbitrary value of a NULL must not file a wrong result under a real date.
			*slot = memoSlot{int32(date), int32(m.compute(int64(int32(date))))}
		}
		dst[row] = int64(slot.result)
	}
}

// applyToTimestamps maps the dates of timestamps.
func (m *dateMemo) applyToTimestamps(dst, timestamps []int64) {
	dst = dst[:len(timestamps)]
	for row, ts := range timestamps {
		dst[row], _ = datetime.Split(ts)
	}
	m.apply(dst, dst)
}

// infinityAt is the sign of a row that is infinite, and otherwise zero.
func infinityAt(v *vector.Vector, row int) int {
	if v.Type.Kind == types.KindInterval {
		return datetime.IntervalOf(v.Wides()[row]).Infinity()
	}
	return infinityOf(v.Type, v.Words[row])
}

func infinityOf(t types.Type, word int64) int {
	future := int64(datetime.FutureTimestamp)
	if t.Kind == types.KindDate {
		future = datetime.FutureDate
	}
	switch {
	case word >= future:
		return 1
	case word <= ^future:
		return -1
	}
	return 0
}

// mayBeInfinite reports whether a batch needs to be searched for infinities.
func mayBeInfinite(v *vector.Vector) bool {
	if v.Type.Kind == types.KindInterval {
		return true
	}
	lo, hi := kernel.MinMax(v.Words)
	return infinityOf(v.Type, lo) != 0 || infinityOf(v.Type, hi) != 0
}

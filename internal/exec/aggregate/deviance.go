package aggregate

import (
	"math"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// moments describes some floats by their count, their sum and their squared deviations from the
// mean, which unlike a sum of squares loses no digits to cancellation (Youngs and Cramer, 1971).
type moments struct{ count, sum, deviance float64 }

func (m *moments) merge(other moments) {
	if m.count == 0 {
		*m = other
		return
	}
	if other.count == 0 {
		return
	}
	merged := moments{count: m.count + other.count, sum: m.sum + other.sum}
	gap := other.sum*m.count - m.sum*other.count
	merged.deviance = m.deviance + other.deviance + gap*gap/(merged.count*m.count*other.count)
	if math.IsInf(merged.sum, 0) || math.IsInf(merged.deviance, 0) {
		if !math.IsInf(m.sum, 0) && !math.IsInf(other.sum, 0) {
			panic(errFloatOverflow)
		}
		merged.deviance = math.NaN()
	}
	*m = merged
}

// deviance keeps moments. Its partial values are their bytes.
type deviance struct {
	arena  *memory.Arena
	groups []moments
}

func (d *deviance) grow(groups int) { d.groups = memory.Extend(d.arena, d.groups, groups, moments{}) }

func (d *deviance) reset() { d.groups = d.groups[:0] }

func (d *deviance) add(to *assignment, v *vector.Vector) {
	if v.Type.Layout() == types.LayoutBytes {
		for row, group := range to.numbers {
			d.groups[group].merge(momentsAt(v, row))
		}
		return
	}
	for row, x := range v.Floats() {
		// The deviance of one value is zero, or NaN if the value is not finite.
		d.groups[to.numbers[row]].merge(moments{1, x, 0 * math.Abs(x)})
	}
}

func (d *deviance) read(out *vector.Vector, groups []uint32) {
	out.ResetRaw(types.Bytea, len(groups))
	for row, group := range groups {
		out.SetBytes(row, memory.View[byte](d.groups[group:group+1]))
	}
}

func momentsAt(v *vector.Vector, row int) moments {
	var m [1]moments
	copy(memory.View[byte](m[:]), v.Bytes(row))
	return m[0]
}

func finishDeviance(out, partials *vector.Vector) {
	out.ResetRaw(types.Float8, partials.Len)
	for row := range partials.Len {
		out.Floats()[row] = momentsAt(partials, row).deviance
	}
}

package scan

import (
	"slices"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/expr"
	"github.com/basalt/basalt/internal/function/container"
	"github.com/basalt/basalt/internal/function/text"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/storage/index"
	"github.com/basalt/basalt/internal/storage/segment"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// lookup is a question for a column's index, whose answer has every row that passes a condition.
type lookup struct {
	column int
	*index.Probe
}

// lookupsOf lists the ways in which indexes could narrow a scan, if its slabs have any.
func lookupsOf(s *Scan) (lookups []lookup) {
	if len(s.Conditions) == 0 || !slices.ContainsFunc(s.Slabs, isIndexed) {
		return nil
	}
	for i, column := range s.Columns {
		for _, probe := range probesOf(column, s.Conditions) {
			lookups = append(lookups, lookup{i, probe})
		}
	}
	return lookups
}

func isIndexed(slab segment.Slab) bool {
	_, ok := slab.(index.Indexed)
	return ok
}

func probesOf(column Column, conditions []*expr.Expr) (probes []*index.Probe) {
	if column.Type.Kind.IsArray() {
		for _, e := range conditions {
			if probe := elementProbe(column, e); probe != nil {
				probes = append(probes, probe)
			}
		}
		return probes
	}
	if !index.Bitmap.Serves(column.Type) {
		return nil
	}
	lo, hi := types.Null, types.Null
	var literals []string
	for _, e := range conditions {
		if len(e.Args) < 2 || e.Args[0].Op != expr.OpColumn || e.Args[0].Column != column.ID {
			continue
		}
		switch least, most := e.ColumnBounds(); {
		case e.Op == expr.OpCall && e.Args[1].Op == expr.OpConst && !e.Args[1].Value.Null:
			literals = append(literals, text.Literals(e.Func, e.Args[1].Value.Bytes)...)
		case least.Null && most.Null:
		case e.Op == expr.OpEq || e.Op == expr.OpIn:
			values := make([]types.Value, len(e.Args)-1)
			for i, arg := range e.Args[1:] {
				values[i] = arg.Value
			}
			probes = append(probes, index.OneOf(index.Hash, column.Type, values), index.OneOf(index.Bitmap, column.Type, values))
			if len(values) == 1 && index.Ngram.Serves(column.Type) {
				literals = append(literals, values[0].Bytes)
			}
		default:
			lo, hi = inner(column.Type, lo, least, 1), inner(column.Type, hi, most, -1)
		}
	}
	if !lo.Null || !hi.Null {
		probes = append(probes, index.Between(column.Type, lo, hi))
	}
	if probe := index.Containing(literals); probe != nil {
		probes = append(probes, probe)
	}
	return probes
}

// elementProbe returns nil unless e asks whether a column of arrays has some constants.
func elementProbe(column Column, e *expr.Expr) *index.Probe {
	if e.Op != expr.OpCall || len(e.Args) < 2 {
		return nil
	}
	array, sought, element := e.Args[1], e.Args[0], column.Type.Element()
	if e.Func.Name == "@>" || e.Func.Name == "&&" && array.Op == expr.OpConst {
		array, sought = sought, array
	}
	if array.Op != expr.OpColumn || array.Column != column.ID || sought.Op != expr.OpConst || sought.Value.Null {
		return nil
	}
	if e.Func == container.Any {
		if outcomes := e.Args[2]; outcomes.Op != expr.OpConst || outcomes.Value.Word != container.Equal ||
			sought.Type.Layout() != element.Layout() || sought.Type.Plain() != element.Plain() {
			return nil
		}
		return index.OneOf(index.Bitmap, element, []types.Value{sought.Value})
	}
	if sought.Type.Kind != column.Type.Kind || !slices.Contains([]string{"@>", "<@", "&&"}, e.Func.Name) {
		return nil
	}
	var unpacked vector.Vector
	codec.Unpack(&unpacked, sought.Type, []byte(sought.Value.Bytes))
	var values []types.Value
	for i := range unpacked.Len {
		if !unpacked.IsNull(i) {
			values = append(values, unpacked.Value(i))
		}
	}
	switch {
	case len(values) == 0:
		return nil
	case e.Func.Name == "&&":
		return index.OneOf(index.Bitmap, element, values)
	}
	return index.AllOf(element, values)
}

// inner picks the higher (1) or lower (-1) of two bounds, where NULL is open.
func inner(t types.Type, a, b types.Value, side int) types.Value {
	if b.Null || !a.Null && key.Compare(t, a, b)*side >= 0 {
		return a
	}
	return b
}

package values_test

import (
	"slices"
	"testing"

	"github.com/basalt/basalt/internal/codec"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/types/numeric"
	"github.com/basalt/basalt/internal/vector"
)

// TestBatchesAgreeWithRows checks what a single row cannot show: fast paths, dictionaries, NULLs
// that hold arbitrary values, and the promises of Total, Bounds and Digits.
func TestBatchesAgreeWithRows(t *testing.T) {
	g := newGenerator()
	for round := range max(*rounds/4, 1) {
		env := newEnv(t, zones[round%len(zones)])
		for _, shape := range append(g.shapes(), g.castShapes()...) {
			checkBatch(t, g, env, g.fill(shape))
		}
	}
}

func checkBatch(t *testing.T, g generator, env *types.Env, first call) {
	constants := int(g.Uint32())
	batch, err := first.bind(env, constants)
	if err != nil {
		return
	}
	columns := make([][]types.Value, len(first.args))
	var want []string
	for range pick(g, 2, 2, 6, 12) {
		c := g.fill(first)
		for i := range c.args {
			if batch.call.Consts[i] != nil {
				c.args[i] = first.args[i]
			}
		}
		b, err := c.bind(env, constants)
		if err != nil {
			continue
		}
		out, err := b.alone()
		if err != nil {
			if b.IsTotal(b.call) {
				t.Errorf("%s is total, but fails: %v", c, err)
			}
			continue
		}
		for i, value := range b.values {
			columns[i] = append(columns[i], value)
		}
		want = append(want, show(out, 0, env))
	}
	if len(want) == 0 {
		return
	}
	// A field's memo needs a long batch.
	repeats := 1
	if slices.Contains(batch.call.Args, types.Text) {
		repeats = pick(g, 1, 70)
	}
	rows, args := len(want)*repeats, make([]*vector.Vector, len(columns))
	for i, column := range columns {
		args[i] = vector.Of(batch.call.Args[i], slices.Repeat(column, repeats)...)
		args[i].Const = batch.call.Consts[i] != nil
	}
	lo, hi := argumentBounds(args)
	widen(g, args, lo, hi)
	var spoilt map[int]bool
	if !batch.CalledOnNull {
		spoilt = spoilRows(g, args)
	}
	for i, arg := range args {
		if !arg.Const && g.IntN(2) == 0 {
			args[i] = encode(g, arg)
		}
	}
	out, err := batch.run(args, rows)
	if err != nil {
		t.Errorf("a batch like %s: %v", first, err)
		return
	}
	for row := range rows {
		if got := show(out, row, env); spoilt[row] != (spoilt[row] && out.IsNull(row)) || !spoilt[row] && got != want[row%len(want)] {
			t.Errorf("a batch like %s: row %d is %s, but alone %s", first, row, got, want[row%len(want)])
		}
	}
	checkPromises(t, first, batch, out, lo, hi)
}

// spoilRows makes some rows NULL, with any bits under them.
func spoilRows(g generator, args []*vector.Vector) map[int]bool {
	spoilt := map[int]bool{}
	for _, v := range args {
		if v.Const || g.IntN(2) == 0 {
			continue
		}
		row := g.IntN(v.Len)
		v.SetNull(row)
		spoilt[row] = true
		for i := range v.Type.Words() {
			if v.Words[row*v.Type.Words()+i] = 0; v.Type.Layout() != types.LayoutBytes {
				v.Words[row*v.Type.Words()+i] = pick(g, 0, -1, -1<<63, 1<<63-1, int64(g.Uint64()))
			}
		}
	}
	return spoilt
}

// encode returns the same rows as codes into a shuffled dictionary.
func encode(g generator, flat *vector.Vector) *vector.Vector {
	order, dict, coded := make([]uint32, flat.Len), new(vector.Vector), new(vector.Vector)
	for entry, row := range g.Perm(flat.Len) {
		order[entry] = uint32(row)
	}
	dict.Gather(flat, order)
	// An entry that no row uses is a value of its type, though perhaps one that the function refuses.
	for entry := range dict.Nulls.Rows() {
		unused, _ := codec.Parse(flat.Type, g.text(flat.Type), types.DefaultEnv())
		if flat.Type.Layout() != types.LayoutBytes {
			copy(dict.Words[entry*flat.Type.Words():], []int64{unused.Word, unused.High}[:flat.Type.Words()])
		}
	}
	dict.Nulls, dict.ID = nil, pick(g, 0, vector.NewID(), vector.NewID())
	coded.ResetCodes(dict, flat.Len)
	for entry, row := range order {
		coded.Codes[row] = uint32(entry)
	}
	coded.AddNulls(flat.Nulls)
	return coded
}

// widen loosens some bounds, as statistics that know little would.
func widen(g generator, args []*vector.Vector, lo, hi []int64) {
	for i := range lo {
		if !args[i].Const {
			lo[i] = min(lo[i], pick(g, lo[i], lo[i], lo[i], 0, -1<<31, -1<<63))
			hi[i] = max(hi[i], pick(g, hi[i], hi[i], hi[i], 0, 1<<31-1, 1<<63-1))
		}
	}
}

// argumentBounds returns nil if Bounds may not be asked.
func argumentBounds(args []*vector.Vector) (lo, hi []int64) {
	for _, v := range args {
		if v.Type.Layout() != types.LayoutInt64 && !v.Const {
			return nil, nil
		}
		lo, hi = append(lo, slices.Min(v.Words)), append(hi, slices.Max(v.Words))
	}
	return lo, hi
}

func checkPromises(t *testing.T, like call, b bound, out *vector.Vector, lo, hi []int64) {
	var least, greatest int64
	bounded := false
	if b.Bounds != nil && lo != nil {
		least, greatest, bounded = b.Bounds(b.call, lo, hi)
	}
	for row := range out.Len {
		switch {
		case out.IsNull(row):
		case bounded && (out.Words[row] < least || out.Words[row] > greatest):
			t.Errorf("a batch like %s: %d is outside its bounds, %d to %d", like, out.Words[row], least, greatest)
		case out.Type.IsFixed() && numeric.Digits(codec.NumberAt(out, row).Coefficient()) > int(out.Type.Digits):
			t.Errorf("a batch like %s: %s has more than %d digits", like, codec.NumberAt(out, row), out.Type.Digits)
		}
	}
}

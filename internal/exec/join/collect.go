package join

import (
	"slices"

	"github.com/basalt/basalt/internal/exec"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// collect returns the build side's rows. Repetitive columns come as codes into one small
// dictionary, which saves copying their strings and lets later operators work on the codes.
func collect(q *exec.Query, j *Join, arena *memory.Arena) *vector.Batch {
	stored := slices.Clone(j.Build.Types)
	for _, column := range j.Repetitive {
		stored[column] = types.Int8
	}
	parts, coders := make([]*vector.Batch, q.Workers), make([][]coder, q.Workers)
	for id := range parts {
		parts[id], coders[id] = vector.NewBatch(arena, stored), make([]coder, len(j.Repetitive))
		for i, column := range j.Repetitive {
			coders[id][i].table = keytable.New(arena, j.Build.Types[column:column+1], 0)
		}
	}
	j.Build.Run(q, func(w *exec.Worker) exec.Consumer {
		var coded vector.Batch
		return func(b *vector.Batch) {
			coded.Columns, coded.Len = append(coded.Columns[:0], b.Columns...), b.Len
			for i, column := range j.Repetitive {
				coded.Columns[column] = coders[w.ID][i].encode(b.Columns[column])
			}
			parts[w.ID].Append(&coded)
		}
	})
	for i, column := range j.Repetitive {
		for id := 1; id < len(parts); id++ {
			coders[0][i].adopt(&coders[id][i], parts[id].Columns[column].Words)
		}
	}
	rows := exec.Concat(q, parts)
	for i, column := range j.Repetitive {
		rows.Columns[column] = coders[0][i].finish(rows.Columns[column], j.Build.Types[column], arena)
	}
	return rows
}

// coder numbers the distinct strings of one column on one worker.
type coder struct {
	table   *keytable.Table
	memo    keytable.Memo
	numbers []uint32
	codes   vector.Vector
}

func (c *coder) encode(v *vector.Vector) *vector.Vector {
	c.numbers = memory.Resize(nil, c.numbers, v.Len)
	c.memo.Insert(c.table, []*vector.Vector{v}, c.numbers)
	c.codes.ResetRaw(types.Int8, v.Len)
	for i, number := range c.numbers {
		c.codes.Words[i] = int64(number)
	}
	c.codes.Nulls = v.Nulls
	return &c.codes
}

// adopt renumbers another coder's codes as this one's.
func (c *coder) adopt(other *coder, codes []int64) {
	if len(codes) == 0 {
		return
	}
	renumbered := c.encode(other.table.Keys().Columns[0]).Words
	for i, code := range codes {
		codes[i] = renumbered[code]
	}
}

func (c *coder) finish(codes *vector.Vector, t types.Type, arena *memory.Arena) *vector.Vector {
	v := &vector.Vector{Type: t, Arena: arena}
	if codes.Len == 0 {
		return v
	}
	v.ResetCodes(asDictionary(c.table.Keys().Columns[0]), codes.Len)
	clear(v.Codes)
	kernel.AddKey(v.Codes, codes.Words, 0, 1)
	v.AddNulls(codes.Nulls)
	codes.Release()
	return v
}

// asDictionary views a flat column of strings as a dictionary. Its NULLs, which Append left
// empty, become entries that no row uses.
func asDictionary(v *vector.Vector) *vector.Vector {
	dict := new(vector.Vector)
	dict.Borrow(v)
	dict.Nulls, dict.ID = nil, vector.NewID()
	return dict
}

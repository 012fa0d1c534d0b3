package keytable_test

import (
	"math/rand/v2"
	"testing"

	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/exec/keytable"
	"github.com/basalt/basalt/internal/types"
	"github.com/basalt/basalt/internal/vector"
)

// Aggregates and joins test this package further, but cannot make hashes collide at will.
func TestKeysWithOneHashStayApart(t *testing.T) {
	exectest.Seeds(t, 20, func(t *testing.T, rng *rand.Rand, _ int) {
		rows := exectest.NewTable(rng, 3000, exectest.RandomColumn(rng, types.Int8, 30), exectest.RandomColumn(rng, exectest.Pick(rng, types.Text, exectest.Wide), 10))
		table, numberOf := keytable.New(nil, rows.Types, 0), map[string]uint32{}
		var prober keytable.Prober
		for from := 0; from < len(rows.Rows); from += 100 {
			hashes, numbers := make([]int64, 100), make([]uint32, 100)
			for i := range hashes {
				hashes[i] = -(rows.Rows[from+i][0].Word & 1) // the first slot or the last
			}
			prober.InsertHashed(table, rows.Batch(from, from+100).Columns, hashes, numbers)
			stored := &exectest.Table{Types: rows.Types}
			stored.Add(table.Keys())
			for i, number := range numbers {
				key := rows.Key(rows.Rows[from+i], 0, 1)
				if numberOf[key] = number; stored.Key(stored.Rows[number], 0, 1) != key {
					t.Fatalf("row %d got the number of another key", from+i)
				}
			}
		}
		if table.Len() != len(numberOf) {
			t.Fatalf("the table has %d keys, want %d", table.Len(), len(numberOf))
		}
	})
}

// A slot keeps 32 bits of a hash, so among this many keys some absent ones match by chance.
func TestFindIsNotFooledByHalfAHash(t *testing.T) {
	const keys = 200 * vector.BatchRows
	rng, table := rand.New(rand.NewPCG(1, 0)), keytable.New(nil, []types.Type{types.Int8}, 0)
	v, numbers := vector.New(types.Int8, vector.BatchRows), make([]uint32, vector.BatchRows)
	var prober keytable.Prober
	for from := 0; from < 2*keys; from += v.Len {
		for i := range v.Words {
			v.Words[i] = rng.Int64()
		}
		if from < keys {
			prober.Insert(table, []*vector.Vector{v}, numbers)
		}
		prober.Find(table, []*vector.Vector{v}, numbers)
		for i, number := range numbers {
			if from < keys && table.Keys().Columns[0].Words[number] != v.Words[i] || from >= keys && number != keytable.Absent {
				t.Fatalf("key %d was found as %d", from+i, number)
			}
		}
	}
}

package key_test

import (
	"math/rand/v2"
	"testing"

	"github.com/basalt/basalt/internal/exec/exectest"
	"github.com/basalt/basalt/internal/key"
	"github.com/basalt/basalt/internal/vector"
)

func TestOrderEqualityAndHashesAgreeWithJudge(t *testing.T) {
	exectest.Seeds(t, 70, func(t *testing.T, rng *rand.Rand, _ int) {
		c := exectest.RandomColumn(rng, exectest.Pick(rng, exectest.Types...), 10)
		var scratch [2]vector.Vector
		var hashers [2]key.Hasher
		for _, b := range exectest.NewTable(rng, 1000, c, c).Batches(rng) {
			left, right := key.Of(b.Columns[0], &scratch[0]), key.Of(b.Columns[1], &scratch[1])
			leftHashes, rightHashes := hashers[0].Hash([]*vector.Vector{left}), hashers[1].Hash([]*vector.Vector{right})
			same := vector.Mask(nil).All(b.Len)
			key.FilterSame(same, left, right, nil)
			for row := range b.Len {
				x, y := b.Columns[0].Value(row), b.Columns[1].Value(row)
				plainX, plainY := exectest.Plain(c.Type, x), exectest.Plain(c.Type, y)
				if want := plainX == plainY; same.Has(row) != want || (leftHashes[row] == rightHashes[row]) != want {
					t.Fatalf("%v: %+v and %+v are the same: %v; their hashes are %x and %x", c.Type, x, y, same.Has(row), leftHashes[row], rightHashes[row])
				}
				if !x.Null && !y.Null && key.Compare(c.Type, x, y) != exectest.Compare(c.Type, plainX, plainY) {
					t.Fatalf("%v: %+v and %+v compare as %d", c.Type, x, y, key.Compare(c.Type, x, y))
				}
			}
		}
	})
}

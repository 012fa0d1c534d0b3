package memory_test

import (
	"bytes"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
)

const limit = 1 << 20

func newPool(t *testing.T) *memory.Pool {
	pool, err := memory.NewPool(limit)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		// Only free runs that were joined again can hold the whole budget.
		if _, err := pool.Alloc(limit); err != nil {
			t.Errorf("%d bytes are in use at the end: %v", pool.Used(), err)
		}
		_ = pool.Close()
	})
	return pool
}

func attempt(f func()) (err error) {
	defer sqlerr.Recover(&err)
	f()
	return nil
}

func TestBuffersNeverOverlapOrPassTheLimit(t *testing.T) {
	pool := newPool(t)
	var group sync.WaitGroup
	for seed := range uint64(4) {
		group.Go(func() {
			rng := rand.New(rand.NewPCG(seed, 0))
			var held [][]byte
			for step := 0; step < 5000 || len(held) > 0; step++ {
				if len(held) > 0 && (step >= 5000 || rng.IntN(2) == 0) {
					i := rng.IntN(len(held))
					if bytes.Count(held[i], held[i][:1]) != len(held[i]) {
						t.Error("a buffer was overwritten")
					}
					pool.Free(held[i])
					held = slices.Delete(held, i, i+1)
				} else if buf, err := pool.Alloc(1 + rng.IntN(1<<rng.IntN(17))); err == nil {
					memory.Fill(buf, byte(rng.Uint32()))
					held = append(held, buf)
				} else if !sqlerr.Is(err, sqlerr.OutOfMemory) {
					t.Error(err)
				}
				if used := pool.Used(); used > limit {
					t.Errorf("%d bytes are in use", used)
				}
			}
		})
	}
	group.Wait()
}

func TestCachesGiveWayOnlyToWhatCanFit(t *testing.T) {
	pool, cached := newPool(t), int64(limit)
	if err := pool.Reserve(cached); err != nil {
		t.Fatal(err)
	}
	pool.OnPressure(func(int64) int64 {
		freed := min(cached, limit/4)
		cached -= freed
		pool.Release(freed)
		return freed
	})
	if err := pool.Reserve(limit + 1); !sqlerr.Is(err, sqlerr.OutOfMemory) || cached != limit {
		t.Errorf("too much gave %v, and left %d bytes cached", err, cached)
	}
	if err := pool.Reserve(limit / 2); err != nil || cached != limit/2 {
		t.Errorf("half gave %v, and left %d bytes cached", err, cached)
	}
	pool.Release(limit / 2)
}

func TestAnArenaKeepsValuesUntilItIsRefused(t *testing.T) {
	pool := newPool(t)
	for _, arena := range []*memory.Arena{pool.NewArena(), memory.NewHeapArena(limit)} {
		var values []int64
		err := attempt(func() {
			for {
				values = memory.Extend(arena, values, len(values)+100, int64(len(values)))
			}
		})
		if !sqlerr.Is(err, sqlerr.OutOfMemory) || len(values) < limit/8/4 {
			t.Errorf("got %v after %d values", err, len(values))
		}
		for i, value := range values {
			if value != int64(i-i%100) {
				t.Fatalf("value %d is %d", i, value)
			}
		}
		used := pool.Used()
		if memory.Free(arena, make([]byte, 1<<16)); pool.Used() != used {
			t.Error("a slice of the heap was freed")
		}
		arena.Close()
	}
}

package blob

import (
	"bytes"
	"context"
	"errors"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/basalt/basalt/internal/memory"
	"github.com/basalt/basalt/internal/sqlerr"
)

const rangeBytes = 8000

// newCache has room for the given number of ranges.
func newCache(t *testing.T, ranges int) (*Cache, *memory.Pool) {
	pool, err := memory.NewPool(int64(ranges) * 8192)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pool.Close() })
	return NewCache(pool), pool
}

func fillWith(b byte) func([]byte) error {
	return func(data []byte) error {
		memory.Fill(data, b)
		return nil
	}
}

func load(t *testing.T, c *Cache, s *Slot, b byte) (release func()) {
	t.Helper()
	_, release, err := c.Load(t.Context(), s, rangeBytes, fillWith(b))
	if err != nil {
		t.Fatal(err)
	}
	return release
}

func isCached(s *Slot) bool {
	_, release, ok := s.Get()
	if ok {
		release()
	}
	return ok
}

func TestConcurrentMissesLoadOnce(t *testing.T) {
	cache, _ := newCache(t, 4)
	var slot Slot
	var loads atomic.Int32
	var started, finished sync.WaitGroup
	started.Add(16)
	for range 16 {
		finished.Go(func() {
			started.Done()
			data, release, err := cache.Load(t.Context(), &slot, rangeBytes, func(data []byte) error {
				started.Wait()
				loads.Add(1)
				return fillWith(7)(data)
			})
			if err != nil || data[rangeBytes-1] != 7 {
				t.Errorf("the load gave other bytes, or %v", err)
				return
			}
			release()
		})
	}
	if finished.Wait(); loads.Load() != 1 {
		t.Errorf("loaded %d times", loads.Load())
	}
}

func TestFailedLoadIsNotKept(t *testing.T) {
	cache, pool := newCache(t, 4)
	var slot Slot
	fault := errors.New("fault")
	_, _, err := cache.Load(t.Context(), &slot, rangeBytes, func([]byte) error {
		// Meanwhile, one who waits for this load can still give up.
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, _, err := cache.Load(ctx, &slot, rangeBytes, nil); !errors.Is(err, context.Canceled) {
			t.Errorf("waiting gave %v", err)
		}
		return fault
	})
	if !errors.Is(err, fault) || isCached(&slot) || pool.Used() != 0 {
		t.Fatalf("got %v, with %d bytes in use", err, pool.Used())
	}
	if load(t, cache, &slot, 1)(); !isCached(&slot) {
		t.Error("the next load was not kept")
	}
}

func TestPressureEvictsColdRangesFirstAndPinnedOnesNever(t *testing.T) {
	cache, pool := newCache(t, 3)
	var pinned, hot, cold Slot
	release := load(t, cache, &pinned, 1)
	load(t, cache, &hot, 2)()
	load(t, cache, &cold, 3)()
	isCached(&hot)
	if err := pool.Reserve(rangeBytes); err != nil || isCached(&cold) || !isCached(&hot) {
		t.Fatalf("the cold range should have gone: %v", err)
	}
	if err := pool.Reserve(2 * rangeBytes); !sqlerr.Is(err, sqlerr.OutOfMemory) || isCached(&hot) || !isCached(&pinned) {
		t.Fatalf("only the pinned range should be left: %v", err)
	}
	pool.Release(rangeBytes)
	if cache.Drop(&pinned); pool.Used() == 0 || isCached(&pinned) {
		t.Fatal("a dropped range should be gone, but not yet freed")
	}
	if release(); pool.Used() != 0 {
		t.Errorf("%d bytes are still in use", pool.Used())
	}
}

func TestBytesHoldAmidEviction(t *testing.T) {
	const workers = 4
	cache, pool := newCache(t, 3*workers)
	slots := make([]Slot, 40)
	var all sync.WaitGroup
	for worker := range workers {
		all.Go(func() {
			r := rand.New(rand.NewPCG(1, uint64(worker)))
			for range 5000 {
				i := r.IntN(len(slots))
				data, release, err := cache.Load(t.Context(), &slots[i], rangeBytes, fillWith(byte(i)))
				if err != nil {
					t.Error(err)
					return
				}
				if r.IntN(20) == 0 {
					cache.Drop(&slots[i])
				}
				if bytes.Count(data, []byte{byte(i)}) != rangeBytes {
					t.Errorf("range %d was overwritten", i)
				}
				release()
			}
		})
	}
	all.Wait()
	for i := range slots {
		cache.Drop(&slots[i])
	}
	if pool.Used() != 0 {
		t.Errorf("%d bytes leaked", pool.Used())
	}
}

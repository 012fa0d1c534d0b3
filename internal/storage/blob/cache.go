package blob

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/basalt/basalt/internal/kernel"
	"github.com/basalt/basalt/internal/memory"
)

// Cache keeps verified byte ranges in a pool's memory, and gives it back when the pool runs short.
// It is safe for concurrent use.
//
// There is no table to search: whoever knows a file's ranges keeps a Slot for each. A hit therefore
// takes no lock and allocates nothing.
type Cache struct {
	pool *memory.Pool

	mu sync.Mutex
	// hand is the next entry to consider for eviction, in a ring of them all.
	hand    *entry
	entries int
}

// Slot is the place of one range in a Cache. The zero Slot is empty; it must not be copied.
type Slot struct {
	entry   atomic.Pointer[entry]
	loading atomic.Pointer[chan struct{}] // closed when the load under way ends
}

type entry struct {
	// refs counts the users, and the cache while the entry is in its ring. Zero is final.
	refs    atomic.Int32
	used    atomic.Bool // since the hand last passed
	data    []byte
	release func()

	slot           *Slot
	previous, next *entry // guarded by Cache.mu; nil once out of the ring
}

// NewCache returns an empty cache that may grow to fill whatever of the pool is not otherwise used.
func NewCache(pool *memory.Pool) *Cache {
	c := &Cache{pool: pool}
	pool.OnPressure(c.evict)
	return c
}

// Get returns the slot's bytes if they are cached. They stay until release is called, exactly once.
func (s *Slot) Get() (data []byte, release func(), ok bool) {
	e := s.entry.Load()
	for e != nil {
		refs := e.refs.Load()
		if refs == 0 {
			break
		}
		if e.refs.CompareAndSwap(refs, refs+1) {
			e.used.Store(true)
			return e.data, e.release, true
		}
	}
	return nil, nil, false
}

// Load is Get, but on a miss has fill read and verify the size bytes. Of concurrent misses only one
// fills; if it fails, the next tries. The bytes have kernel.Padding of spare capacity.
func (c *Cache) Load(ctx context.Context, s *Slot, size int, fill func([]byte) error) (data []byte, release func(), err error) {
	done := make(chan struct{})
	for !s.loading.CompareAndSwap(nil, &done) {
		if other := s.loading.Load(); other != nil {
			select {
			case <-*other:
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
		}
	}
	defer func() {
		s.loading.Store(nil)
		close(done)
	}()
	if data, release, ok := s.Get(); ok {
		return data, release, nil
	}
	buf, err := c.pool.Alloc(size + kernel.Padding)
	if err != nil {
		return nil, nil, err
	}
	e := &entry{data: buf[:size], slot: s}
	e.release = func() {
		if e.refs.Add(-1) == 0 {
			c.pool.Free(buf)
		}
	}
	e.refs.Store(1)
	defer e.release()
	if err := fill(e.data); err != nil {
		return nil, nil, err
	}
	e.refs.Add(2) // The cache's and the caller's.
	c.insert(e)
	return e.data, e.release, nil
}

// insert puts e just behind the hand.
func (c *Cache) insert(e *entry) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.hand == nil {
		c.hand, e.previous, e.next = e, e, e
	} else {
		e.previous, e.next = c.hand.previous, c.hand
		e.previous.next, e.next.previous = e, e
	}
	c.entries++
	e.slot.entry.Store(e)
}

func (c *Cache) remove(e *entry) {
	e.previous.next, e.next.previous = e.next, e.previous
	if c.entries--; c.entries == 0 {
		c.hand = nil
	} else if c.hand == e {
		c.hand = e.next
	}
	e.previous, e.next = nil, nil
	e.slot.entry.CompareAndSwap(e, nil)
}

// Drop empties a slot. Its memory is freed when the last user releases it.
func (c *Cache) Drop(s *Slot) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if e := s.entry.Load(); e != nil {
		c.remove(e)
		e.release()
	}
}

// evict frees at least bytes, if that many are not in use. An entry that was hit since the hand
// last passed is spared once, so that a range read only once goes first.
func (c *Cache) evict(bytes int64) (freed int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	lap := c.entries
	for step := 0; step < 2*lap && freed < bytes && c.hand != nil; step++ {
		e := c.hand
		c.hand = e.next
		if spared := e.used.Swap(false) && step < lap; !spared && e.refs.CompareAndSwap(1, 0) {
			c.remove(e)
			c.pool.Free(e.data)
			freed += int64(cap(e.data))
		}
	}
	return freed
}

package memory

import (
	"sync"
	"sync/atomic"
	"unsafe"

	"github.com/basalt/basalt/internal/sqlerr"
)

// heapBytes is the size below which the Go heap is the cheaper source.
const heapBytes = 2048

// Arena owns the buffers of one job, and frees them together. It is safe for concurrent use.
// A nil Arena allocates from the Go heap.
//
// Allocation sits in the innermost loops of operators, so a refusal unwinds as a panic with a
// *sqlerr.Error, which the sqlerr.Recover at the top of each goroutine turns into an error.
type Arena struct {
	// pool is nil for an arena from NewHeapArena, which has only heapLeft bytes to give.
	pool     *Pool
	heapLeft atomic.Int64

	mu         sync.Mutex
	buffers    map[unsafe.Pointer][]byte
	used, peak int64
}

// NewArena starts a job's allocations.
func (p *Pool) NewArena() *Arena { return &Arena{pool: p} }

// NewHeapArena allocates from the Go heap, outside any budget, and refuses once it has given out
// limit bytes. It suits work that is optional, and needs no closing.
func NewHeapArena(limit int64) *Arena {
	a := new(Arena)
	a.heapLeft.Store(limit)
	return a
}

// Close frees every buffer. The arena may be used again.
func (a *Arena) Close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, buf := range a.buffers {
		a.pool.Free(buf)
	}
	a.buffers, a.used = nil, 0
}

// Peak is the most bytes that the arena has held at once.
func (a *Arena) Peak() int64 {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.peak
}

// Raw returns n elements of arbitrary content. T must hold no pointers.
func Raw[T any](a *Arena, n int) []T {
	size := int(unsafe.Sizeof(*new(T)))
	if a == nil || n*size < heapBytes {
		return make([]T, n)
	}
	if a.pool == nil {
		if a.heapLeft.Add(-int64(n*size)) < 0 {
			panic(sqlerr.New(sqlerr.OutOfMemory, "out of memory"))
		}
		return make([]T, n)
	}
	buf, err := a.pool.Alloc(n * size)
	if err != nil {
		panic(sqlerr.From(err))
	}
	start := unsafe.Pointer(&buf[0])
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.buffers == nil {
		a.buffers = map[unsafe.Pointer][]byte{}
	}
	a.buffers[start] = buf
	a.used += int64(cap(buf))
	a.peak = max(a.peak, a.used)
	return unsafe.Slice((*T)(start), cap(buf)/size)[:n]
}

// Make returns n zeroed elements.
func Make[T any](a *Arena, n int) []T {
	s := Raw[T](a, n)
	clear(s)
	return s
}

// Free returns a slice before the arena closes. It ignores slices that the arena does not own.
func Free[T any](a *Arena, s []T) {
	if a == nil || cap(s)*int(unsafe.Sizeof(*new(T))) < heapBytes {
		return
	}
	start := unsafe.Pointer(unsafe.SliceData(s))
	a.mu.Lock()
	defer a.mu.Unlock()
	if buf, ok := a.buffers[start]; ok {
		delete(a.buffers, start)
		a.used -= int64(cap(buf))
		a.pool.Free(buf)
	}
}

// Resize returns s with length n and its old elements, moving it if need be.
// New elements have arbitrary content.
func Resize[T any](a *Arena, s []T, n int) []T {
	if n <= cap(s) {
		return s[:n]
	}
	grown := Raw[T](a, max(n, 2*cap(s)))
	copy(grown, s)
	Free(a, s)
	return grown[:n]
}

// Extend returns s with a length of at least n, where new elements are fill.
func Extend[T any](a *Arena, s []T, n int, fill T) []T {
	old := len(s)
	if n <= old {
		return s
	}
	s = Resize(a, s, n)
	Fill(s[old:], fill)
	return s
}

// Fill sets every element of s, at the speed of copy.
func Fill[T any](s []T, value T) {
	const cachedElements = 1024 // a source that stays in the first-level cache
	if len(s) == 0 {
		return
	}
	s[0] = value
	for done := 1; done < len(s); {
		done += copy(s[done:], s[:min(done, cachedElements)])
	}
}

// View reinterprets a slice's bytes as elements of another pointer-free type.
func View[To, From any](s []From) []To {
	n := uintptr(len(s)) * unsafe.Sizeof(*new(From)) / unsafe.Sizeof(*new(To))
	return unsafe.Slice((*To)(unsafe.Pointer(unsafe.SliceData(s))), n)
}

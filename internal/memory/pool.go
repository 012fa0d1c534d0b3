// Package memory is the one budget that queries, loads and caches share.
//
// Large buffers come from a region outside the Go heap that is backed by huge pages, so they
// cost neither page faults nor garbage collection. They must hold no Go pointers. The region
// stays mapped until the pool closes, so a stale read sees wrong bytes but never faults.
package memory

import (
	"fmt"
	"slices"
	"sort"
	"sync"
	"unsafe"

	"github.com/dustin/go-humanize"
	"golang.org/x/sys/unix"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// grainBytes is the unit of allocation: a multiple of the cache line, and small enough
	// that cached chunks waste little.
	grainBytes = 1024
	// regionFactor is how much more address space than budget the pool maps, so that
	// fragmentation does not refuse what the budget allows.
	regionFactor = 4
)

// extent is a free run of the region.
type extent struct{ start, size int }

// Pool hands out memory up to a limit. It is safe for concurrent use.
type Pool struct {
	limit  int64
	region []byte

	mu         sync.Mutex
	used       int64
	free       []extent // sorted by start, never adjacent
	reclaimers []func(bytes int64) int64
}

// NewPool makes a budget of limit bytes. Nothing is resident until it is used.
func NewPool(limit int64) (*Pool, error) {
	region, err := unix.Mmap(-1, 0, roundUp(int(limit))*regionFactor,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_ANON|unix.MAP_NORESERVE)
	if err != nil {
		return nil, fmt.Errorf("reserving address space for %s: %w", humanize.IBytes(uint64(limit)), err)
	}
	adviseHugePages(region)
	return &Pool{limit: limit, region: region, free: []extent{{0, len(region)}}}, nil
}

// Close unmaps the region. Nothing may use the pool's buffers afterwards.
func (p *Pool) Close() error { return unix.Munmap(p.region) }

// Limit is the budget in bytes.
func (p *Pool) Limit() int64 { return p.limit }

// Used is how many bytes are allocated or reserved.
func (p *Pool) Used() int64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.used
}

// OnPressure registers a cache. When the budget is short, reclaim is asked to free some bytes,
// and returns how many it freed. It runs without the pool's lock.
func (p *Pool) OnPressure(reclaim func(bytes int64) int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.reclaimers = append(p.reclaimers, reclaim)
}

// Reserve counts memory that the caller takes from the Go heap.
func (p *Pool) Reserve(bytes int64) error {
	return p.admit(bytes, func() bool { return true })
}

// Release undoes Reserve.
func (p *Pool) Release(bytes int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used -= bytes
}

// Alloc returns n bytes of arbitrary content, aligned to a cache line.
func (p *Pool) Alloc(n int) (buf []byte, err error) {
	size := roundUp(n)
	err = p.admit(int64(size), func() bool {
		// The lowest fit keeps the resident part of the region small.
		i := slices.IndexFunc(p.free, func(e extent) bool { return e.size >= size })
		if i < 0 {
			return false
		}
		e := &p.free[i]
		buf = p.region[e.start : e.start+n : e.start+size]
		e.start, e.size = e.start+size, e.size-size
		if e.size == 0 {
			p.free = slices.Delete(p.free, i, i+1)
		}
		return true
	})
	return buf, err
}

// Free takes back a buffer from Alloc, which must have its original start and capacity.
func (p *Pool) Free(buf []byte) {
	start := int(uintptr(unsafe.Pointer(unsafe.SliceData(buf))) - uintptr(unsafe.Pointer(&p.region[0])))
	e := extent{start, cap(buf)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.used -= int64(e.size)
	from := sort.Search(len(p.free), func(i int) bool { return p.free[i].start > start })
	to := from
	if to < len(p.free) && p.free[to].start == e.start+e.size {
		e.size += p.free[to].size
		to++
	}
	if from > 0 && p.free[from-1].start+p.free[from-1].size == e.start {
		from--
		e = extent{p.free[from].start, p.free[from].size + e.size}
	}
	p.free = slices.Replace(p.free, from, to, e)
}

// admit charges bytes once they fit the budget and take succeeds, evicting caches as needed.
func (p *Pool) admit(bytes int64, take func() bool) error {
	for bytes <= p.limit {
		p.mu.Lock()
		if p.used+bytes <= p.limit && take() {
			p.used += bytes
			p.mu.Unlock()
			return nil
		}
		reclaimers := p.reclaimers
		p.mu.Unlock()
		if !slices.ContainsFunc(reclaimers, func(reclaim func(int64) int64) bool { return reclaim(bytes) > 0 }) {
			break
		}
	}
	return sqlerr.New(sqlerr.OutOfMemory, "out of memory").
		WithDetail("A request for %s does not fit the limit of %s.", humanize.IBytes(uint64(bytes)), humanize.IBytes(uint64(p.limit))).
		WithHint("Start the server with a larger --memory.")
}

func roundUp(n int) int { return (max(n, 1) + grainBytes - 1) &^ (grainBytes - 1) }

// Package catalogtest makes a catalog's backend fail as a network can.
package catalogtest

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/basalt/basalt/internal/catalog"
)

// Fault is what becomes of one Swap.
type Fault int

// The faults. All but None give the caller an error.
const (
	None Fault = iota
	LoseRequest
	LoseReply
	// Repeat delivers the request twice, and loses both replies.
	Repeat
	// Delay delivers the request just after the next one.
	Delay
)

// ErrLost is the error of a Swap that met a fault.
var ErrLost = errors.New("the connection was lost")

// Flaky is a Backend whose swaps can be made to fail.
type Flaky struct {
	catalog.Backend
	// Cut loses every request, reads included.
	Cut atomic.Bool
	// Reads and Swaps count the requests.
	Reads, Swaps atomic.Int64

	lag atomic.Pointer[func()]

	mu      sync.Mutex
	next    func() Fault
	delayed func()
}

// SetFault has next called before each Swap, unless it is nil.
func (f *Flaky) SetFault(next func() Fault) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.next = next
}

// SetLag has wait called as each request leaves, and as its reply arrives.
func (f *Flaky) SetLag(wait func()) { f.lag.Store(&wait) }

func (f *Flaky) travel() {
	if wait := f.lag.Load(); wait != nil {
		(*wait)()
	}
}

// Read implements catalog.Backend.
func (f *Flaky) Read(ctx context.Context, from string) (map[string][]byte, error) {
	if f.Reads.Add(1); f.Cut.Load() {
		return nil, ErrLost
	}
	f.travel()
	defer f.travel()
	return f.Backend.Read(ctx, from)
}

// Swap implements catalog.Backend.
func (f *Flaky) Swap(ctx context.Context, swap catalog.Swap) (map[string][]byte, error) {
	if f.Swaps.Add(1); f.Cut.Load() {
		return nil, ErrLost
	}
	f.travel()
	defer f.travel()
	f.mu.Lock()
	defer f.mu.Unlock()
	if late := f.delayed; late != nil {
		f.delayed = nil
		defer late()
	}
	fault := None
	if f.next != nil {
		fault = f.next()
	}
	deliver := func() { _, _ = f.Backend.Swap(context.WithoutCancel(ctx), swap) }
	switch fault {
	case None:
		return f.Backend.Swap(ctx, swap)
	case LoseReply:
		deliver()
	case Repeat:
		deliver()
		deliver()
	case Delay:
		f.delayed = deliver
	}
	return nil, ErrLost
}

package catalog

import (
	"math"
	"sync"

	"github.com/basalt/basalt/internal/sqlerr"
)

// reservedIDs is how many IDs a node takes at a time. A restart loses those that are left.
const reservedIDs = 256

// ids gives out object IDs. A transaction needs them long before it commits, so each node
// reserves its own.
type ids struct {
	mu        sync.Mutex
	last, end ID
}

func (r *ids) take() (id ID, ok bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.last == r.end {
		return 0, false
	}
	r.last++
	return r.last, true
}

// next returns an ID. It has commit make a reservation if need be.
func (r *ids) next(commit func(Change) error) (ID, error) {
	for {
		if id, ok := r.take(); ok {
			return id, nil
		}
		var end ID
		if err := commit(func(e *Edit) error {
			if e.LastID > math.MaxInt32-reservedIDs {
				return sqlerr.New(sqlerr.ProgramLimitExceeded, "the cluster has run out of object IDs")
			}
			e.LastID += reservedIDs
			end = e.LastID
			return nil
		}); sqlerr.Is(err, sqlerr.TransactionResolutionUnknown) {
			return 0, sqlerr.New(sqlerr.IOError, "could not reserve object IDs: the metadata cannot be reached")
		} else if err != nil {
			return 0, err
		}
		r.mu.Lock()
		if end > r.end {
			r.last, r.end = end-reservedIDs, end
		}
		r.mu.Unlock()
	}
}

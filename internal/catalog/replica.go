package catalog

import (
	"bytes"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/basalt/basalt/internal/sqlerr"
)

const (
	// A request to the backend is given up after requestTimeout. One that is safe to repeat is
	// tried again until outageTimeout, which outlasts etcd's elections, after a pause that doubles.
	requestTimeout = 5 * time.Second
	outageTimeout  = 20 * time.Second
	leastPause     = 5 * time.Millisecond
	longestPause   = 500 * time.Millisecond
	// loadTimeout is for reading every record.
	loadTimeout = 2 * time.Minute
)

// replica is a node's copy of a Backend. It advances by the entries that come back with each read
// or write, and so depends on no watch. It is safe for concurrent use.
type replica struct {
	backend Backend
	current atomic.Pointer[state]

	// reading lets one confirmation run at a time. Of those that were started, the number of the
	// last to succeed is confirmed, which reading guards.
	reading   chan struct{}
	started   atomic.Uint64
	confirmed uint64

	// mu guards what follows, and orders the stores to current.
	mu      sync.Mutex
	sums    checksums
	tickets map[string]ticket
	// replaced is set for good once the backend is found not to continue what the replica holds.
	replaced error
}

// persist repeats a request until it succeeds, or ctx ends, and returns its last error.
func persist(ctx context.Context, request func(context.Context) (map[string][]byte, error)) (map[string][]byte, error) {
	for pause := leastPause; ; pause = min(2*pause, longestPause) {
		attempt, cancel := context.WithTimeout(ctx, requestTimeout)
		records, err := request(attempt)
		if cancel(); err == nil {
			return records, nil
		}
		select {
		case <-ctx.Done():
			return nil, err
		case <-time.After(pause):
		}
	}
}

func (r *replica) unreachable(cause error) error {
	// The cause is not wrapped, lest a timeout of ours pass for the statement's.
	return sqlerr.New(sqlerr.IOError, "the metadata in %q cannot be reached: %v", r.backend.Name(), cause)
}

// load reads the whole backend.
func (r *replica) load(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, loadTimeout)
	defer cancel()
	before := r.current.Load()
	records, err := r.backend.Read(ctx, "")
	if err != nil {
		return r.unreachable(err)
	}
	loaded, sums, err := decodeAll(records, r.backend.Name())
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if before != nil && r.diverges(before, loaded.head, loaded.rawHead) {
		return r.replaced
	}
	if now := r.current.Load(); now == nil || now.head.Version < loaded.head.Version {
		r.sums = sums
		r.current.Store(loaded)
	}
	return nil
}

// confirm brings in every commit that was decided before the call. Calls that wait together
// share one read.
func (r *replica) confirm(ctx context.Context) error {
	arrival := r.started.Load()
	patient, cancel := context.WithTimeout(ctx, outageTimeout)
	defer cancel()
	select {
	case r.reading <- struct{}{}:
		defer func() { <-r.reading }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if r.confirmed > arrival {
		return nil
	}
	number, before := r.started.Add(1), r.current.Load()
	tail, err := persist(patient, func(ctx context.Context) (map[string][]byte, error) {
		return r.backend.Read(ctx, commitKey(before.head.Version+1))
	})
	if ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		return r.unreachable(err)
	}
	if err = r.absorb(ctx, before, tail); err == nil {
		r.confirmed = number
	}
	return err
}

// absorb advances to the head of a tail, which was asked for when the replica was at before.
func (r *replica) absorb(ctx context.Context, before *state, tail map[string][]byte) error {
	if done, err := r.replay(before, tail); done || err != nil {
		return err
	}
	return r.load(ctx)
}

// replay reports false if an entry that it needs is gone or of no use.
func (r *replica) replay(before *state, tail map[string][]byte) (done bool, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now, rawHead := r.current.Load(), tail[headKey]
	target := now.head
	if !bytes.Equal(rawHead, now.rawHead) {
		if target = (head{}); rawHead != nil && decode(headKey, rawHead, &target) != nil {
			return false, nil
		}
	}
	if r.diverges(before, target, rawHead) {
		return false, r.replaced
	}
	if target.Version >= now.head.Version {
		r.tickets = ticketsOf(tail)
	}
	for now.head.Version < target.Version {
		e, ok := entryOf(tail, now.head.Version+1)
		if ok && e.Previous != checksumOf(now.rawHead) {
			return false, r.condemn()
		}
		if !ok || e.Omitted {
			return false, nil
		}
		if now, _ = now.replay(e.Head, e.Writes, r.sums); now == nil {
			return false, nil
		}
		r.current.Store(now)
	}
	return true, nil
}

func entryOf(tail map[string][]byte, version uint64) (e entry, ok bool) {
	key := commitKey(version)
	return e, decode(key, tail[key], &e) == nil
}

// diverges reports whether a head, which was read after before was known, cannot have followed it.
func (r *replica) diverges(before *state, h head, rawHead []byte) bool {
	if before.rawHead != nil && (h.Cluster != before.head.Cluster || h.Version <= before.head.Version && !bytes.Equal(rawHead, before.rawHead)) {
		_ = r.condemn()
	}
	return r.replaced != nil
}

func (r *replica) condemn() error {
	r.replaced = sqlerr.New(sqlerr.ObjectNotInPrerequisiteState, "the metadata in %q was replaced by an older copy, or by another cluster's", r.backend.Name()).
		WithHint("Nothing was deleted. Restore the metadata and the data files from the same copy, and restart every node.")
	return r.replaced
}

// digestAfter is the digest once writes follow base. It fails if the replica has moved on.
func (r *replica) digestAfter(base *state, writes []Write) (uint64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.replaced != nil:
		return 0, r.replaced
	case r.current.Load().head.Version != base.head.Version:
		return 0, errOvertaken
	}
	return base.head.Digest + r.sums.change(writes), nil
}

// advance records a write of our own, unless a read has brought it in already.
func (r *replica) advance(base, next *state, writes []Write) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current.Load().head.Version == base.head.Version {
		r.sums.apply(writes)
		r.current.Store(next)
	}
}
